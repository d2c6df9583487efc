import json
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from icdcode.storage.errors import InputError
from icdcode.web import guard
from icdcode.web.settings import TOKEN_VARIABLE, Serving
from tests.keyword_coder import KeywordCoder

BODY = {"notes": [{"id": "a", "text": "Sepsis."}]}
JSON = {"content-type": "application/json"}
TOKEN = "a-token-for-tests"


def test_foreign_host_headers_are_refused(serve):
    client = serve()
    statuses = {"localhost:1": 200, "[::1]:1": 200, "example.test": 400, "localhost.test": 400}
    statuses |= {"example.test@localhost": 400, "[": 400}
    for host, status in statuses.items():
        assert client.get("/", headers={"host": host}).status_code == status, host


def test_the_api_needs_the_token_and_the_page_does_not(serve):
    client = serve(token=TOKEN, allowed_hosts=("coding.test",))
    for given, status in {"": 401, "Bearer wrong": 401, TOKEN: 401, f"Bearer {TOKEN}": 200}.items():
        headers = {"authorization": given, "host": "coding.test"}
        assert client.post("/v1/predict", json=BODY, headers=headers).status_code == status
    assert [client.get(p).status_code for p in ("/v1/model", "/", "/healthz")] == [401, 200, 200]


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"host": ""}, {"allowed_hosts": ("x",)}])
def test_a_server_that_others_can_reach_needs_a_token(settings, monkeypatch, tmp_path):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    with pytest.raises(InputError, match="needs a token"):
        Serving(**settings).token()
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(InputError, match="at least 16"):
        Serving(**settings).token()
    (tmp_path / "token").write_text(TOKEN + "\n")
    assert Serving(**settings, token_file=str(tmp_path / "token")).token() == TOKEN


def test_a_port_in_use_is_named(serve):
    with pytest.raises(InputError, match="Choose another --port"):
        Serving(port=serve().base_url.port).bind()


def test_other_sites_cannot_post_or_frame(serve):
    client = serve()
    plain = {"content-type": "text/plain"}
    assert client.post("/v1/predict", content=json.dumps(BODY), headers=plain).status_code == 415
    headers = client.get("/").headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"


def test_oversized_requests_are_told_the_limit(serve):
    client = serve(max_megabytes=1, max_notes=2)
    many = client.post("/v1/predict", json={"notes": [{"text": "a"}] * 3})
    chunked = client.post("/v1/predict", content=iter([b" " * 2**19] * 3), headers=JSON)
    assert (many.status_code, chunked.status_code) == (413, 413)
    assert "--max_notes" in many.text
    assert "1 MB" in chunked.text
    # urllib sends everything before it reads, and asks for the connection to be closed.
    request = urllib.request.Request(f"{client.base_url}/v1/predict", b" " * 2**25, JSON)
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


@pytest.mark.parametrize(("length", "status"), [(10**10, b" 413 "), (100, b" 408 ")])
def test_a_body_that_never_comes_is_refused(serve, monkeypatch, length, status):
    monkeypatch.setattr(guard, "BODY_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", serve().base_url.port), 10) as connection:
        connection.sendall(
            b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n" % length
        )
        assert status in connection.recv(100)


def test_overload_gets_a_503_and_then_passes(serve):
    entered, release = threading.Event(), threading.Event()

    class Held(KeywordCoder):
        def predict(self, admissions, top_k):
            entered.set()
            release.wait(30)
            return super().predict(admissions, top_k)

    client = serve(Held(), max_waiting=1)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.post, "/v1/predict", json=BODY)
        entered.wait(30)
        refused, health = client.post("/v1/predict", json=BODY), client.get("/healthz")
        release.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert (health.status_code, first.result().status_code) == (200, 200)
    assert client.post("/v1/predict", json=BODY).status_code == 200
