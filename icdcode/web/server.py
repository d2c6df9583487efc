"""Loads and warms a model, then runs the application under uvicorn."""

import gc
import logging
import socket
import ssl

import uvicorn

import icdcode
from icdcode.config.choice import ModelChoice
from icdcode.reports.predictions.answered import SYNTHETIC
from icdcode.web.app import create_app
from icdcode.web.settings import Serving

_log = logging.getLogger(__name__)


def serve(
    use: ModelChoice,
    serving: Serving,
    token: str | None,
    tls: ssl.SSLContext | None,
    listener: socket.socket,
) -> None:
    _log.info("Loading and warming the model.")
    coder = icdcode.load(use.run_dir, use.threshold, use.target_precision)
    coder.warm()
    config = uvicorn.Config(
        create_app(coder, serving, token),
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
    if coder.run.synthetic:
        _log.warning(SYNTHETIC)
    if not (serving.on_loopback or tls):
        _log.warning("Notes and the token cross the network in the clear. See --tls_certificate.")
    listener.listen()
    host = f"[{serving.host}]" if ":" in serving.host else serving.host
    address = f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}/"
    print(f"Ready. Open {address} to review notes; the API is described at /docs.", flush=True)
    uvicorn.Server(config).run([listener])
