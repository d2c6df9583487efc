"""CSV that is safe to open in a spreadsheet."""

import codecs
import csv
from typing import BinaryIO

from icdcode.reports.cells import safe_cell
from icdcode.reports.predictions.answered import Results
from icdcode.reports.predictions.rows import columns, table_rows


def write(results: Results, file: BinaryIO) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    table = csv.writer(codecs.getwriter("utf-8-sig")(file))
    names = columns(results)
    table.writerow(names)
    for answer in results.answers:
        table.writerows(map(safe_cell, row) for row in table_rows(answer, names))
