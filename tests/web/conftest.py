import json
import shutil
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from icdcode.web.app import create_app
from icdcode.web.reviews import open_reviews
from icdcode.web.search import CodeSearch
from icdcode.web.settings import Serving
from tests.keyword_coder import KeywordCoder
from tests.web.ward_coder import WardCoder

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
QUIET = [f"--disable-{part}" for part in ("gpu", "quic", "background-networking", "sync")]


@pytest.fixture
def serve():
    """Starts a server on a free loopback port, and gives a client of it."""
    with ExitStack() as stack:

        def start(coder=None, token=None, reviews=None, search=None, **settings):
            serving = Serving(**{"port": 0} | settings)
            listener = stack.enter_context(serving.bind())
            listener.listen()
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            app = create_app(coder or KeywordCoder(), serving, token, reviews, search=search)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 10)
            stack.callback(setattr, server, "should_exit", True)
            client = httpx.Client(base_url=address, trust_env=False, verify=False, timeout=60)
            return stack.enter_context(client)

        yield start


@pytest.fixture(scope="session")
def ward_search():
    """Indexing all of ICD-10-CM takes seconds, so the tests share one index."""
    return CodeSearch(WardCoder())


@pytest.fixture(scope="session")
def icd9_search():
    return CodeSearch(KeywordCoder())


class Team:
    """A client of the stored reviews, with their token."""

    def __init__(self, client, reviews):
        self.client, self.folder, self.token = client, reviews.database.folder, reviews.token
        self.link = f"{client.base_url}/#token={self.token}"

    def ask(self, path, body=None, method=None, **more):
        method = method or ("POST" if body or more else "GET")
        headers = {"authorization": f"Bearer {self.token}"}
        return self.client.request(
            method, f"/v1/reviews/{path}", json=body, headers=headers, **more
        )

    def upload(self, files, codes=(), **options):
        both = [(name, data, "notes") for name, data in files.items()]
        both += [(name, data, "codes") for name, data in dict(codes).items()]
        listed = [{"name": name, "size": len(data), "holds": holds} for name, data, holds in both]
        listing = json.dumps({"batch": both[0][0], "files": listed, "options": options})
        body = listing.encode() + b"\n" + b"".join(data for _, data, _ in both)
        return self.ask("batches", content=body)

    def add(self, *notes):
        lines = "".join(json.dumps(note) + "\n" for note in notes)
        return self.upload({"notes.jsonl": lines.encode()}).raise_for_status().json()

    def worklist(self, **query):
        return self.ask("worklist", {"coder": "Zoe", **query}).json()

    def admission(self, number=1):
        return self.ask(f"admissions/{number}").json()

    def verdicts(self, number=1):
        decisions = self.admission(number)["review"]["codes"]
        return {key.split()[1]: decision["verdict"] for key, decision in decisions.items()}


@pytest.fixture
def team_of(serve, tmp_path, ward_search):
    def start(coder=None, folder=tmp_path / "reviews", **settings):
        reviews, search = open_reviews(folder, None), None if coder else ward_search
        return Team(serve(coder or WardCoder(), None, reviews, search, **settings), reviews)

    return start


@pytest.fixture
def team(team_of):
    return team_of()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, which must then raise no error and ask nothing of any other server."""
    problems = []
    with ExitStack() as stack:

        def open_page(link, name="Ana", **window):
            context = browser.new_context(**{"viewport": {"width": 1440, "height": 860}} | window)
            stack.callback(context.close)
            page = context.new_page()
            address = "/".join(link.split("/")[:3])
            own = (address, f"blob:{address}", "data:")
            page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
            page.on("pageerror", lambda error: problems.append(error.stack))
            page.on("console", lambda line: "Security Pol" in line.text and problems.append(line))
            page.goto(link)
            if name:
                page.get_by_label("Your name").fill(name)
                page.keyboard.press("Enter")
                page.locator("#codes:focus, textarea:focus").wait_for()
            return page

        yield open_page
    assert not problems
