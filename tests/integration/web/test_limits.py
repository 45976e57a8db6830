import asyncio
import socket
import threading
from contextlib import ExitStack
from select import select

import pytest

from dropdex.errors import Unavailable, UsageError
from dropdex.web import connections, limits, middleware
from tests.harness import until


def raw(served, request=b""):
    request = request.replace(
        b"Host: localhost", f"Host: localhost\r\nAuthorization: Bearer {served.token}".encode()
    )
    connection = socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2])), timeout=30)
    connection.sendall(request)
    return connection


def test_an_invalid_request_gets_an_error_that_names_the_cause(served):
    for body, code, word in [
        (b"", "bad_request", "JSON"),
        (b"[1]", "bad_request", "JSON"),
        (b"\xff{", "bad_request", "JSON"),
        (b"[" * 100_000, "bad_request", "JSON"),
        (b"{}", "bad_request", "query"),
        (b'{"query": "a", "limit": true}', "bad_request", "limit"),
        (b'{"query": "a", "limit": NaN}', "bad_request", "limit"),
        (b'{"query": "a", "scope": "hr"}', "bad_request", "scope"),
        (b'{"query": "a", "scopes": [null]}', "bad_request", "scopes"),
        (b'{"query": "a", "\\ud800": 1}', "bad_request", ""),
        (b'{"query": " "}', "bad_query", "empty"),
        (b'{"query": "a", "limit": 1001}', "bad_query", "1001"),
        (b'{"query": "a", "scopes": []}', "bad_scope", "empty"),
        (b'{"query": "a", "scopes": ["../x"]}', "bad_scope", ".."),
        (b'{"query": "a", "scopes": ["\\ud800"]}', "bad_scope", "character"),
    ]:
        response = served.http.post("/v1/search", content=body)
        problem = response.json()["error"]
        assert (response.status_code, problem["code"]) == (400, code), body[:50]
        assert word in problem["message"] and problem["remedy"]


def test_a_typo_in_the_query_string_is_an_error_and_does_not_widen_the_scope(served):
    for query in ("scopes=hr", "scope=", "path=hr/", "cursor=x", "cursor=é", "limit=0"):
        assert served.http.get(f"/v1/status?{query}").status_code == 400, query
    assert served.http.post("/v1/search?scope=hr", json={"query": "a"}).status_code == 400
    assert served.http.post("/v1/retry?scope=hr").status_code == 400


def test_an_unknown_route_gets_a_json_error(served):
    assert served.http.get("/v2/status").json()["error"]["code"] == "no_such_route"


def test_a_wrong_method_gets_an_error_that_names_the_right_one(served):
    assert "takes POST" in served.http.get("/v1/search").json()["error"]["message"]


def test_a_large_declared_body_is_refused_before_it_is_sent(served):
    with raw(
        served, b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n"
    ) as early:
        assert early.recv(100).startswith(b"HTTP/1.1 413")


def test_a_large_streamed_body_is_refused(served):
    response = served.http.post("/v1/search", content=(b" " * 100_000 for _ in range(30)))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "request_too_large")


def test_a_document_may_be_larger_than_other_bodies(served):
    response = served.http.post("/v1/documents", json={"text": "word " * 1_000_000, "scope": ""})
    assert response.json()["error"]["code"] == "bad_scope"  # The size check has passed.


def test_the_client_reports_a_document_that_is_too_large(served, monkeypatch):
    monkeypatch.setattr(middleware, "MAX_DOCUMENT_BYTES", 1_000)
    with pytest.raises(UsageError, match="over 1,000 bytes"):
        served.kb.add("word " * 1_000_000, scope="hr")


def test_the_longest_query_fits_in_a_request_even_when_fully_escaped(served):
    body = b'{"query": "%s"}' % (b"\\ud83d\\ude00" * 100_000)
    assert served.http.post("/v1/search", content=body).status_code == 200


def test_a_stalled_body_times_out(served, monkeypatch):
    monkeypatch.setattr(limits, "MIN_BYTES_PER_SECOND", 20_000_000)
    with raw(served, b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{") as slow:
        assert slow.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("sent", [b"", b"GET / HTTP/1.1\r\nHost: loc"])
def test_a_connection_without_a_complete_request_is_closed(served, monkeypatch, sent):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.1)
    with raw(served, sent) as silent:
        assert silent.recv(100) == b""


def test_a_hung_request_times_out_and_does_not_block_others(served, monkeypatch):
    monkeypatch.setattr(served.project, "readiness", lambda scopes, filter: release.wait())
    release = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(middleware, "RESPONSE_SECONDS", 0.1)
        assert served.http.get("/v1/readiness").json()["error"]["code"] == "timed_out"
    assert served.http.get("/v1/alerts").status_code == 200
    release.set()


def test_an_unexpected_error_is_logged_and_not_sent(served, monkeypatch, caplog):
    monkeypatch.setattr(served.project, "readiness", lambda scopes, filter: {}["secret"])
    response = served.http.get("/v1/readiness")
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal_error")
    assert "secret" in caplog.text and "secret" not in response.text


LARGE_SEARCH = b'{"query": "a"}'.ljust(limits.SMALL_BODY_BYTES + 1)


def upload(path, sent, declared=1_000_000):
    """The start of a request whose body never ends."""
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {declared}\r\n\r\n"
    return head.encode() + b" " * sent


@pytest.fixture
def full(serve, monkeypatch):
    """A server whose only slot for a large body is held by a stalled upload, and that upload's socket."""
    monkeypatch.setattr(middleware, "MAX_LARGE_BODIES", 1)
    monkeypatch.setattr(limits, "MIN_BYTES_PER_SECOND", 1_000)
    served = serve()
    with raw(served, upload("/v1/search", len(LARGE_SEARCH))) as stalled:
        served.http.get("/healthz")  # The upload must start before the timeout is shortened.
        with monkeypatch.context() as patch:
            patch.setattr(middleware, "RESPONSE_SECONDS", 0.05)
            until(lambda: served.http.post("/v1/search", content=LARGE_SEARCH).status_code == 503)
        yield served, stalled


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_that_gets_no_slot_in_time_is_refused(full, monkeypatch, chunked):
    monkeypatch.setattr(middleware, "RESPONSE_SECONDS", 0.05)
    response = full[0].http.post("/v1/search", content=iter([LARGE_SEARCH]) if chunked else LARGE_SEARCH)
    assert (response.status_code, response.json()["error"]["code"]) == (503, "server_busy")


def test_a_small_request_does_not_wait_for_large_ones(full):
    assert full[0].http.post("/v1/search", content=LARGE_SEARCH[:-1]).status_code == 200


def test_a_large_body_waits_and_runs_when_a_slot_is_free(full):
    served, stalled = full
    with raw(served, upload("/v1/search", 0, len(LARGE_SEARCH)) + LARGE_SEARCH) as waiting:
        served.http.post("/v1/search", json={"query": "a"})
        assert not select([waiting], [], [], 0)[0]
        stalled.close()
        assert waiting.recv(100).startswith(b"HTTP/1.1 200")


def test_large_documents_have_slots_of_their_own(full):
    response = full[0].http.post("/v1/documents", json={"text": "word " * 20_000, "scope": ""})
    assert response.json()["error"]["code"] == "bad_scope"  # The body was read.


def test_a_full_queue_refuses_at_once(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING", 1)
    limit = limits.ConcurrencyLimit(1)

    async def request():
        async with limit.slot():
            await asyncio.sleep(0)

    async def three_requests():
        return await asyncio.gather(request(), request(), request(), return_exceptions=True)

    assert list(map(type, asyncio.run(three_requests()))) == [type(None), type(None), Unavailable]


@pytest.mark.parametrize(("path", "status"), [("/v1/documents", b"401"), ("/healthz", b"405")])
def test_the_body_of_a_caller_without_a_token_is_not_read(served, path, status):
    with raw(served) as caller:
        caller.sendall(upload(path, 1))
        assert caller.recv(100).startswith(b"HTTP/1.1 " + status)


@pytest.mark.parametrize("sent", [b"", b"GET / HT", upload("/v1/search", 1), upload("/healthz", 1)])
def test_slow_clients_on_every_connection_do_not_lock_out_a_request(served, monkeypatch, sent):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 6)
    served.http.get("/healthz", headers={"connection": "close"})  # Wait until the server has started.
    with ExitStack() as stack:
        for _ in range(12):
            stack.enter_context(raw(served, sent))
        assert served.http.post("/v1/search", json={"query": "a"}).status_code == 200


def test_a_flood_of_idle_connections_does_not_interrupt_an_upload(full, monkeypatch):
    served, stalled = full
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 6)
    with ExitStack() as stack:
        oldest, *_ = [stack.enter_context(raw(served)) for _ in range(12)]
        assert oldest.recv(1) == b""
        stalled.sendall(b'{"query": "a"}'.ljust(1_000_000 - len(LARGE_SEARCH)))
        assert stalled.recv(100).startswith(b"HTTP/1.1 200")


def test_a_client_that_sends_far_ahead_of_the_responses_is_disconnected(served, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(served.project, "readiness", lambda scopes, filter: release.wait())
    monkeypatch.setattr(connections, "MAX_HEAD_BYTES", 1_000)
    with raw(served, b"GET /v1/readiness HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100) as client:
        try:
            assert client.recv(100) == b""
        finally:
            release.set()
