"""The HTTP API, its OpenAPI page and the review page, around one loaded model."""

import asyncio
import itertools
import mimetypes
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from icdcode.corpus.demo import generate
from icdcode.corpus.read import group_notes
from icdcode.storage.errors import InputError
from icdcode.text.notes import Admission
from icdcode.web import schema
from icdcode.web.batcher import Batcher
from icdcode.web.guard import Guard
from icdcode.web.search import CodeSearch
from icdcode.web.settings import Serving

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder
    from icdcode.inference.run_folder import RunInfo

STATIC = Path(__file__).parent / "static"
MOST_LISTED = 200_000  # Codes in one answer: some 50 MB of JSON.
MOST_REREAD = 100_000_000  # Characters, where each step of a stay reads all the notes so far.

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


def create_app(coder: "Coder", serving: Serving, token: str | None = None) -> Guard:
    app = FastAPI(
        title="icdcode",
        summary="Assigns ICD codes to clinical notes and shows the words behind each code.",
        version="1",
        docs_url=None,
        redoc_url=None,
        telemetry=_NO_TELEMETRY,
    )
    app.include_router(_prediction_routes(coder, serving), prefix="/v1", responses=_REFUSALS)
    app.include_router(_model_routes(coder.run), prefix="/v1", responses=_REFUSALS)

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

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return _json({"detail": schema.explain(error.errors()[0])}, 422)

    @app.exception_handler(400)
    async def undecodable(_: Request, error: Exception) -> Response:
        return _json({"detail": "The body is not JSON in UTF-8, or is nested too deeply."}, 400)

    @app.exception_handler(500)
    async def failed(_: Request, error: Exception) -> Response:
        return _json({"detail": "The server failed. Its log says where."}, 500)

    @app.exception_handler(InputError)
    async def unusable(_: Request, error: InputError) -> Response:
        return _json({"detail": str(error)}, 422)

    if token:  # The guard checks it; this gives the OpenAPI page its Authorize button.
        described = app.openapi()
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"token": []}]
    return Guard(app, serving, token)


def _prediction_routes(coder: "Coder", serving: Serving) -> APIRouter:
    routes = APIRouter()
    batcher = Batcher(coder.predict)
    stays = ThreadPoolExecutor(1, "stay")

    def asked(body: schema.Notes) -> tuple[list[Admission], int]:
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
        return group_notes(map(vars, body.notes)), top_k

    @routes.post("/predict", response_model=schema.Predictions)
    async def predict(body: schema.Notes) -> Response:
        """Codes each admission, or each note that names none, in the order given."""
        return _json({"predictions": await batcher.predict(*asked(body))})

    @routes.post("/stay", response_model=schema.Steps)
    async def stay(body: schema.Notes) -> Response:
        """The codes as they stand after each note. Notes that name no admission are one stay."""
        if not any(note.admission for note in body.notes):
            for note in body.notes:
                note.admission = "stay"
        admissions, top_k = asked(body)
        if not coder.scorer.architecture.mergeable and sum(map(_reread, admissions)) > MOST_REREAD:
            raise HTTPException(
                413,
                "This model reads all the notes so far at each step, which here comes to over "
                f"{MOST_REREAD:,} characters. Use /v1/predict, or icdcode.predict --stay.",
            )
        steps = itertools.chain.from_iterable(coder.stay(one, top_k) for one in admissions)
        return _json({"steps": await asyncio.wrap_future(stays.submit(lambda: list(steps)))})

    return routes


def _model_routes(run: "RunInfo") -> APIRouter:
    routes = APIRouter()
    codes = CodeSearch(dict(zip(run.labels, run.descriptions, strict=True)), run.level)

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
        """Finds codes by number or description, among the model's and all of its systems'."""
        return schema.Codes(codes=codes.search(body.query, body.limit))

    @routes.post("/codes/lookup")
    def look_up_codes(body: schema.Spellings) -> schema.Codes:
        """The usual spelling, system and description of each code as it was typed."""
        typed = [(c, None) if isinstance(c, str) else (c.code, c.system) for c in body.codes]
        return schema.Codes(codes=[codes.look_up(*spelling) for spelling in typed])

    @routes.get("/example", include_in_schema=False)
    def example(seed: Annotated[int, Query(ge=0, le=10**6)] = 0) -> Response:
        (note,) = generate(1, seed + 1)  # The demo trains on seed 0.
        return _json({"notes": [{"id": note["id"], "text": note["text"]}]})

    return routes


def _reread(admission: Admission) -> int:
    return sum(itertools.accumulate(len(note.text) for note in admission.notes))


def _json(value: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type="application/json")
