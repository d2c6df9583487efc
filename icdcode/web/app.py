"""The HTTP API, its OpenAPI page and the review page, around one loaded model."""

import functools
import itertools
import mimetypes
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from icdcode.codes.label import Label
from icdcode.codes.tabular import using
from icdcode.corpus.demo import generate
from icdcode.corpus.read import group_notes
from icdcode.review.changes import Conflict
from icdcode.review.rows import Gone
from icdcode.storage.errors import InputError
from icdcode.text.notes import Admission
from icdcode.web import schema
from icdcode.web.adviser import Adviser
from icdcode.web.answers import check_rereading, json_answer
from icdcode.web.family import family
from icdcode.web.guard import REVIEWS, Guard
from icdcode.web.lanes import LANE_STARTS, Lanes
from icdcode.web.review_routes import batch_routes, coding_routes
from icdcode.web.reviews import Reviews, open_reviews
from icdcode.web.search import CodeSearch
from icdcode.web.settings import Serving

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder
    from icdcode.inference.run_folder import RunInfo

STATIC = Path(__file__).parent / "static"
MOST_LISTED = 200_000  # Codes in one answer: some 50 MB of JSON.
_FEW_NOTES = 20  # Grouping no more than these is quicker than handing them to a thread.

_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": schema.Refusal, "description": cause}
    for status, cause in {
        401: "The token is missing or wrong.",
        413: "The request is too large.",
        422: "The request is malformed.",
        503: "The server is busy.",
    }.items()
}
# FastAPI would otherwise hand requests and errors to any OpenTelemetry exporter on the machine.
_NO_TELEMETRY: Any = dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False)


def create_app(
    coder: "Coder",
    serving: Serving,
    token: str | None = None,
    reviews: Reviews | None = None,
    model: str = "",
    search: CodeSearch | None = None,
) -> Guard:
    """Without `reviews`, they are held in memory. `model` is the name that decisions record."""
    reviews = reviews or open_reviews(None, token)
    lanes, search = Lanes(coder.predict), search or CodeSearch(coder)
    adviser = Adviser(coder, model or coder.run.model, reviews.database, lanes)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        adviser.start()
        yield
        adviser.stop()
        reviews.database.close()

    app = FastAPI(
        title="icdcode",
        summary="Assigns ICD codes to clinical notes and shows the words behind each code.",
        version="1",
        docs_url=None,
        redoc_url=None,
        telemetry=_NO_TELEMETRY,
        lifespan=lifespan,
    )
    app.include_router(_prediction_routes(coder, serving, lanes), prefix="/v1", responses=_REFUSALS)
    app.include_router(_model_routes(coder.run, search, lanes), prefix="/v1", responses=_REFUSALS)
    for routes in (coding_routes(adviser, search), batch_routes(adviser, search)):
        app.include_router(routes, prefix=REVIEWS, tags=["reviews"], responses=_REFUSALS)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded and warm."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def review_page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def api_page() -> FileResponse:
        return FileResponse(STATIC / "api.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say text/plain.
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))

    _word_errors(app)
    app.add_middleware(_in_code_set, coder)

    # The guard checks the token. This gives the OpenAPI page its Authorize button.
    described = app.openapi()
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    described["security"] = [{"token": []}] if token else [{}, {"token": []}]
    return Guard(app, serving, token, reviews.token)


def _in_code_set(app: ASGIApp, coder: "Coder") -> ASGIApp:
    """Titles, search and rules follow the release of ICD-10-CM that the model was trained on."""

    async def within(scope: Scope, receive: Receive, send: Send) -> None:
        with using(coder.code_set):
            await app(scope, receive, send)

    return within


def _word_errors(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return json_answer({"detail": schema.explain(error.errors()[0])}, 422)

    @app.exception_handler(400)
    async def undecodable(_: Request, error: Exception) -> Response:
        return json_answer(
            {"detail": "The body is not JSON in UTF-8, or is nested too deeply."}, 400
        )

    @app.exception_handler(500)
    async def failed(_: Request, error: Exception) -> Response:
        return json_answer({"detail": "The server failed. Its log says where."}, 500)

    @app.exception_handler(InputError)
    async def unusable(_: Request, error: InputError) -> Response:
        return json_answer({"detail": str(error)}, 422)

    @app.exception_handler(Conflict)
    async def overtaken(_: Request, error: Conflict) -> Response:
        return json_answer({"detail": str(error)}, 409)

    @app.exception_handler(Gone)
    async def gone(_: Request, error: Gone) -> Response:
        return json_answer(
            {"detail": "There is no such admission. Its batch may have been deleted."}, 404
        )

    @app.exception_handler(sqlite3.OperationalError)
    @app.exception_handler(OSError)
    async def unwritable(_: Request, error: Exception) -> Response:
        cause = getattr(error, "strerror", error)
        return json_answer({"detail": f"The server cannot use its reviews folder: {cause}."}, 503)


def _prediction_routes(coder: "Coder", serving: Serving, lanes: Lanes) -> APIRouter:
    routes = APIRouter()

    async def asked(body: schema.Notes) -> tuple[list[Admission], int]:
        top_k = min(serving.top_k if body.top_k is None else body.top_k, len(coder.run.labels))
        if len(body.notes) > serving.max_notes:
            raise HTTPException(
                413,
                f"The request has {len(body.notes):,} notes, and the limit is "
                f"{serving.max_notes:,}. Send fewer at a time, or raise --max_notes.",
            )
        if len(body.notes) * top_k > MOST_LISTED:
            raise HTTPException(
                413, f"The answer would list over {MOST_LISTED:,} codes. Lower top_k."
            )
        group = functools.partial(group_notes, map(vars, body.notes))
        small = (
            len(body.notes) <= _FEW_NOTES and sum(len(n.text) for n in body.notes) < LANE_STARTS[0]
        )
        return group() if small else await run_in_threadpool(group), top_k

    @routes.post("/predict", response_model=schema.Predictions)
    async def predict(body: schema.Notes) -> Response:
        """Codes each admission, or each note that names none, in the order given."""
        return json_answer({"predictions": await lanes.predict(*await asked(body))})

    @routes.post("/stay", response_model=schema.Steps)
    async def stay(body: schema.Notes) -> Response:
        """The codes as they stand after each note. Notes that name no admission are one stay."""
        if not any(note.admission for note in body.notes):
            for note in body.notes:
                note.admission = "stay"
        admissions, top_k = await asked(body)
        work = check_rereading(coder, admissions, "Use /v1/predict, or icdcode.predict --stay.")
        steps = itertools.chain.from_iterable(coder.stay(one, top_k) for one in admissions)
        return json_answer({"steps": await lanes.run(work, lambda: list(steps))})

    return routes


def _model_routes(run: "RunInfo", codes: CodeSearch, lanes: Lanes) -> APIRouter:
    routes = APIRouter()

    @routes.get("/model")
    async def model() -> schema.Model:
        """What the model is, and whether it was trained on synthetic notes."""
        return schema.Model(
            model=run.model,
            labels=len(run.labels),
            level=run.level,
            systems=list(run.systems),
            threshold=run.threshold,
            synthetic=run.synthetic,
        )

    @routes.post("/codes/search")
    def search_codes(body: schema.Query) -> schema.Codes:
        """Finds codes by number or in clinicians' words, among all of the model's systems'."""
        with lanes.short_request():
            return schema.Codes(codes=codes.search(body.query, body.limit))

    @routes.post("/codes/lookup")
    def look_up_codes(body: schema.Spellings) -> schema.Codes:
        """The usual spelling, system and description of each code as it was typed."""
        typed = [(c, None) if isinstance(c, str) else (c.code, c.system) for c in body.codes]
        return schema.Codes(codes=[codes.look_up(*spelling) for spelling in typed])

    @routes.post("/codes/family")
    def code_family(body: schema.SystemCode) -> schema.Family:
        """A code's ancestors and neighbours, with the tabular list's notes that hold for it."""
        return family(Label(body.system, body.code), codes)

    @routes.get("/example", include_in_schema=False)
    def example(seed: Annotated[int, Query(ge=0, le=10**6)] = 0) -> Response:
        (note,) = generate(1, seed + 1)  # The demo trains on seed 0.
        return json_answer({"notes": [{"id": note["id"], "text": note["text"]}]})

    return routes
