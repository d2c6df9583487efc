"""The routes of stored reviews. The guard lets nobody reach them without a token."""

import dataclasses
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from icdcode.review import batches, changes, rows, worklist
from icdcode.review.case import Case, label_of
from icdcode.review.finished import finished_cases
from icdcode.storage.errors import InputError
from icdcode.web import exports, review_schema, upload
from icdcode.web.adviser import Adviser
from icdcode.web.answers import check_rereading, json_answer
from icdcode.web.intake import take_in
from icdcode.web.search import CodeSearch
from icdcode.web.seats import Seats
from icdcode.web.sheet import sheet, statuses

TYPED = "Typed notes"  # The batch of admissions that were typed on the page.
Number = Annotated[int, Path(ge=1, lt=2**63)]
Batch = Annotated[int | None, Query(ge=1, lt=2**63)]


def coding_routes(adviser: Adviser, search: CodeSearch) -> APIRouter:
    """What a coder waits for, to which all other work gives way."""
    database, seats = adviser.database, Seats()

    async def short_request() -> AsyncIterator[None]:
        with adviser.lanes.short_request():
            yield

    routes = APIRouter(dependencies=[Depends(short_request)])

    def shown(case: Case, edition: int | None = None) -> dict[str, Any]:
        return sheet(adviser.advised(case), adviser, search, edition)

    def listed(body: review_schema.Worklist) -> list[dict[str, Any]]:
        return worklist.admissions(database, body.show, body.batch, body.search.strip(), body.limit)

    @routes.post("/worklist")
    def list_admissions(body: review_schema.Worklist) -> Response:
        """Batches with their counts, admissions by priority, and who has which `open`."""
        if body.open:
            seats.sit(body.coder, body.open)
        return json_answer(
            {
                "folder": database.folder and str(database.folder),
                "batches": worklist.batch_list(database),
                "admissions": listed(body),
                "open": {str(number): name for number, name in seats.others(body.coder).items()},
            }
        )

    @routes.post("/next")
    def take_next(body: review_schema.Worklist) -> Response:
        """The first admission after the `open` one that no other coder has open."""
        numbers = [row["number"] for row in listed(body)]
        if body.open in numbers:
            at = numbers.index(body.open)
            numbers = numbers[at + 1 :] + numbers[:at]
        return json_answer({"number": seats.take_first(body.coder, numbers, body.open)})

    @routes.get("/admissions/{number}")
    def open_admission(number: Number, edition: int | None = None) -> Response:
        """Its notes, codes and review. The notes are left out if they are of this `edition`."""
        return json_answer(shown(_load(adviser, number), edition))

    @routes.post("/admissions")
    def add_admission(body: review_schema.Typed) -> Response:
        """Stores notes that were typed or pasted."""
        notes = [note.stored() for note in body.notes]
        namesakes = worklist.admissions(database, "all", None, body.id, 1) if body.id else []
        if any(row["id"] == body.id for row in namesakes):
            raise changes.Conflict("This id is taken. Give another, or edit that admission.")
        arrival = batches.Arrival(body.id or "typed", notes, body.patient, numbered=not body.id)
        return json_answer({"number": batches.add(database, TYPED, [arrival]).first})

    @routes.post("/admissions/{number}/changes")
    def save_change(number: Number, body: review_schema.Saving) -> Response:
        """Saves a change, or answers 409 if it would overwrite one that the coder has not seen."""
        case, change = _load(adviser, number), body.change()
        offered = {
            *case.recorded,
            *case.review["codes"],
            *(case.advice["codes"] if case.advice else ()),
        }
        for key, decision in change["after"].get("codes", {}).items():
            if decision and key not in offered and not search.exists(label_of(key)):
                raise InputError("There is no such code. Choose one that the search offers.")
        case, whole = changes.save(database, number, change, body.edition, body.coder)
        return json_answer({"admission": shown(case, body.edition), "change": whole})

    return routes


def batch_routes(adviser: Adviser, search: CodeSearch) -> APIRouter:
    """What may take long."""
    routes = APIRouter()
    database, lanes, coder = adviser.database, adviser.lanes, adviser.coder

    def read_upload(body: IO[bytes]) -> dict[str, Any]:
        with upload.unpacked(body, database.make()) as (name, source, scratch):
            intake = take_in(database, name, source, coder.run.systems, lanes.giving_way)
        adviser.wake()
        remarks = [upload.for_the_page(remark, scratch) for remark in intake.remarks]
        return dataclasses.asdict(intake) | {"remarks": remarks}

    @routes.post("/batches")
    async def add_batch(request: Request) -> Response:
        """Takes a line of JSON with the `batch`'s name and its `files`, and then their bytes."""
        with tempfile.TemporaryFile() as body:
            async for part in request.stream():
                body.write(part)
            body.seek(0)
            return json_answer(await run_in_threadpool(read_upload, body))

    @routes.delete("/batches/{number}")
    def delete_batch(number: Number) -> Response:
        """Deletes the batch's notes, decisions and history for good."""
        batches.delete(database, number, lanes.give_way)
        return json_answer({})

    @routes.get("/export")
    def export(format: Literal["xlsx", "csv", "jsonl"], batch: Batch = None) -> Response:
        """The finished admissions, as `icdcode.train --notes` reads them."""
        used = {label_of(key).system for key in worklist.outcomes(database, batch)}
        systems = sorted({*used, *coder.run.systems})
        cases = lanes.giving_way(finished_cases(database, batch))
        file = tempfile.TemporaryFile()  # noqa: SIM115
        exports.WRITERS[format](cases, systems, search.describe, file)
        disposition = {"content-disposition": f'attachment; filename="reviewed.{format}"'}
        return StreamingResponse(_contents(file), 200, disposition, "application/octet-stream")

    @routes.get("/acceptance")
    def acceptance(batch: Batch = None) -> Response:
        """How many suggestions were `accepted` and `rejected`, and how many codes `added`."""
        outcomes = worklist.outcomes(database, batch)
        codes = [search.found(label_of(key)) | _rated(own) for key, own in outcomes.items()]
        codes.sort(key=lambda code: (-code["rejected"], -code["added"], -code["accepted"]))
        return json_answer(_rated(sum(outcomes.values(), Counter())) | {"codes": codes})

    @routes.get("/admissions/{number}/history")
    def history(number: Number) -> Response:
        """Every saved change, with who made it, when and beside which model."""
        return json_answer({"history": changes.history(database, number)})

    @routes.post("/admissions/{number}/statuses")
    def read_statuses(number: Number, body: review_schema.Marked) -> Response:
        """The `status` and `section` of each of these spans of its notes."""
        return json_answer({"statuses": statuses(_load(adviser, number), body.spans)})

    @routes.get("/admissions/{number}/stay")
    async def stay(number: Number) -> Response:
        """The codes as they stand after each note, in the order in which the notes are stored."""
        admission = (await run_in_threadpool(_load, adviser, number)).admission
        work = check_rereading(coder, [admission], "The stay is too long to follow note by note.")
        return json_answer({"steps": await lanes.run(work, lambda: coder.stay(admission, 10))})

    return routes


def _load(adviser: Adviser, number: int) -> Case:
    with adviser.database.reading() as sql:
        return rows.load(sql, number)


def _rated(counts: Counter[str]) -> Any:
    decided = counts["accepted"] + counts["rejected"]
    figures = {outcome: counts[outcome] for outcome in ("accepted", "rejected", "added")}
    return figures | {"rate": counts["accepted"] / decided if decided else None}


def _contents(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")
