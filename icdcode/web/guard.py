"""What a request must pass before any of it is parsed: host, token, type, size and load."""

import asyncio
import contextlib
import logging
import secrets
import traceback
from urllib.parse import urlsplit

import orjson
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icdcode.web.settings import Serving

BODY_SECONDS = 60  # For a body to arrive, so that stalled clients cannot hold every place.
DRAIN_SECONDS = 5
REVIEWS = "/v1/reviews"
UPLOAD = f"{REVIEWS}/batches"
LARGEST_WAITING = 6  # The bodies in progress may add up to this many of the largest size.

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """ASGI middleware. The page and /healthz hold no notes, and need no token.

    Stored reviews always need theirs. The rest of /v1/ needs a token if the server was given one.
    """

    def __init__(
        self, app: ASGIApp, serving: Serving, token: str | None, reviews_token: str
    ) -> None:
        self.app = app
        self.serving = serving
        self.hosts = serving.hosts()
        self.token, self.reviews_token = token, reviews_token
        self.max_bytes = serving.max_megabytes * 2**20
        self.requests = 0
        self.bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        try:
            headers = Headers(scope=scope)
            self._check_caller(scope["path"], headers)
            if scope["method"] == "POST" and scope["path"] == UPLOAD:
                self._check_upload(headers)  # It is too large to hold, so its route streams it.
                await self.app(scope, receive, send_with_headers)
            elif scope["method"] == "POST" and scope["path"].startswith("/v1/"):
                await self._admit(scope, headers, receive, send_with_headers)
            else:
                await self.app(scope, receive, send_with_headers)
        except HTTPException as refusal:
            await _refuse(refusal, receive, send_with_headers)
        except Exception as error:
            # The error's own message may quote a note, so only its kind and place are logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger(__name__).error("A request failed: %s\n%s", type(error), place)

    def _check_caller(self, path: str, headers: Headers) -> None:
        if self.hosts is not None and _host_name(headers.get("host", "")) not in self.hosts:
            raise HTTPException(
                400, "This Host header is not allowed. Use localhost, or see --allowed_hosts."
            )
        token = self.reviews_token if path.startswith(REVIEWS) else self.token
        if token is not None and path.startswith("/v1/"):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = secrets.compare_digest(given.encode(), token.encode())
            if not (matches and scheme.lower() == "bearer"):
                raise HTTPException(
                    401,
                    "Send the server's token in the header Authorization: Bearer TOKEN.",
                    {"www-authenticate": "Bearer"},
                )

    def _check_upload(self, headers: Headers) -> None:
        if "content-length" not in headers or "transfer-encoding" in headers:
            raise HTTPException(411, "An upload needs the header Content-Length.")
        if int(headers["content-length"]) > self.serving.max_upload_megabytes * 2**20:
            raise HTTPException(
                413,
                f"The files are larger than {self.serving.max_upload_megabytes:,} MB. Open fewer "
                "at a time, or ask whoever runs the server to load them there.",
            )

    async def _admit(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        self._check_size(int(headers.get("content-length", 0)))
        # A page on another site can post any type but JSON without the browser asking us first.
        if headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
        body = bytearray()
        self.requests += 1
        try:
            self._check_load()
            if await self._read(receive, body):
                await self.app(scope, _replay(bytes(body), receive), send)
        finally:
            self.requests -= 1
            self.bytes -= len(body)

    async def _read(self, receive: Receive, body: bytearray) -> bool:
        """Fills `body`, and says whether the client is still there."""
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += message["body"]
                    self.bytes += len(message["body"])
                    self._check_size(len(body))
                    if not message.get("more_body"):
                        return True
                    self._check_load()
        except TimeoutError:
            raise HTTPException(408, f"The request took over {BODY_SECONDS} s to arrive.") from None
        return False

    def _check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise HTTPException(
                413,
                f"The request is larger than {self.serving.max_megabytes} MB. "
                "Send fewer notes at a time, or raise --max_megabytes.",
            )

    def _check_load(self) -> None:
        if (
            self.requests > self.serving.max_waiting
            or self.bytes > LARGEST_WAITING * self.max_bytes
        ):
            raise HTTPException(503, "The server is busy. Try again.", {"retry-after": "1"})


def _host_name(header: str) -> str | None:
    try:
        return None if "@" in header else urlsplit(f"//{header}").hostname
    except ValueError:
        return None


def _replay(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


async def _refuse(refusal: HTTPException, receive: Receive, send: Send) -> None:
    body = orjson.dumps({"detail": refusal.detail})
    headers = {"content-type": "application/json", "content-length": str(len(body))}
    raw = Headers(headers | dict(refusal.headers or {})).raw
    await send({"type": "http.response.start", "status": refusal.status_code, "headers": raw})
    await send({"type": "http.response.body", "body": body, "more_body": True})
    # Closing on a client that is still sending would show it a broken pipe, not the answer.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            while (await asyncio.wait_for(receive(), 0.25)).get("more_body"):
                pass
    await send({"type": "http.response.body"})
