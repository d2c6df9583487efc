import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from icdcode.web.app import create_app
from icdcode.web.settings import Serving
from tests.keyword_coder import KeywordCoder


@pytest.fixture
def serve():
    """Starts a server on a free loopback port, and gives a client of it."""
    with ExitStack() as stack:

        def start(coder=None, token=None, **settings):
            serving = Serving(port=0, **settings)
            listener = stack.enter_context(serving.bind())
            listener.listen()
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            app = create_app(coder or KeywordCoder(), serving, token)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 10)
            stack.callback(setattr, server, "should_exit", True)
            client = httpx.Client(base_url=address, trust_env=False, verify=False, timeout=60)
            return stack.enter_context(client)

        yield start
