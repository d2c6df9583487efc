"""Loads and warms a model, then runs the application under uvicorn."""

import gc
import hashlib
import logging
import socket
import ssl
import sys
from pathlib import Path

import uvicorn

from icdcode.codes.tabular import using
from icdcode.config.choice import ModelChoice
from icdcode.inference.loading import load_coder
from icdcode.reports.predictions.answered import SYNTHETIC
from icdcode.web.app import create_app
from icdcode.web.reviews import Reviews
from icdcode.web.search import CodeSearch
from icdcode.web.settings import Serving

# How long a busy thread may keep Python from a short request, each time that one needs it back.
_SWITCH_SECONDS = 0.0005

_log = logging.getLogger(__name__)


def serve(
    use: ModelChoice,
    serving: Serving,
    token: str | None,
    tls: ssl.SSLContext | None,
    listener: socket.socket,
    reviews: Reviews,
) -> None:
    _log.info("Loading and warming the model.")
    coder = load_coder(use)
    coder.warm()
    search = CodeSearch(coder)
    with using(coder.code_set):
        search.index()
    # Whatever changes the model's answers changes its name.
    settings = (coder.run.checksums, coder.run.threshold, coder.rules.checks, coder.rules.setting)
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:8]
    model = f"{Path(use.run_dir).expanduser().resolve().name} {coder.run.model} {digest}"
    config = uvicorn.Config(
        create_app(coder, serving, token, reviews, model, search),
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
        ssl_context_factory=(lambda *_: tls) if tls else None,
    )
    gc.freeze()  # Otherwise a full collection walks all of TensorFlow's objects, mid-request.
    sys.setswitchinterval(_SWITCH_SECONDS)
    if coder.run.synthetic:
        _log.warning(SYNTHETIC)
    if not (serving.on_loopback or tls):
        _log.warning("Notes and the token cross the network in the clear. See --tls_certificate.")
    listener.listen()
    host = f"[{serving.host}]" if ":" in serving.host else serving.host
    address = f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}/"
    if not token:  # A browser sends nothing after the # to a server, so no log on the way has it.
        address += f"#token={reviews.token}"
    print(f"Ready. Open {address} to review notes; the API is described at /docs.", flush=True)
    uvicorn.Server(config).run([listener])
