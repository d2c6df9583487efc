"""One JSON object a line: a prediction, or a step of a running stay."""

from typing import Any, BinaryIO

import orjson

from icdcode.reports.predictions.answered import Results


def write(results: Results, file: BinaryIO) -> None:
    for answer in results.answers:
        last: dict[str, Any] = {**answer.prediction}
        if answer.audit is not None:
            last["audit"] = answer.audit
        # Offsets count in the extracted text, which the user has nowhere else.
        if extracted := [note for note in answer.admission.notes if note.extracted]:
            last["notes"] = [{"id": note.id, "text": note.text} for note in extracted]
        for line in [*answer.predictions[:-1], last]:
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
