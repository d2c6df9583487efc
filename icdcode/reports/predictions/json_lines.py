"""One JSON object a line: a prediction, or a step of a running stay."""

from typing import BinaryIO

import orjson

from icdcode.reports.predictions.answered import Results


def write(results: Results, file: BinaryIO) -> None:
    for coded in results.coded:
        audit = {} if coded.audit is None else {"audit": coded.audit}
        for line in [*coded.predictions[:-1], {**coded.prediction, **audit}]:
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
