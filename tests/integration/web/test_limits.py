import socket
import threading

import pytest

import dropdex
from dropdex.errors import UsageError
from dropdex.web import connections, guard


def raw(served, request=b""):
    connection = socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2])), timeout=30)
    connection.sendall(request)
    return connection


def test_a_wrong_request_gets_a_problem_that_names_the_fault(served):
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


def test_a_slip_in_the_query_string_is_never_a_wider_scope(served):
    for query in ("scopes=hr", "scope=", "path=hr/", "cursor=x", "cursor=é", "limit=0"):
        assert served.http.get(f"/v1/status?{query}").status_code == 400, query
    assert served.http.post("/v1/search?scope=hr", json={"query": "a"}).status_code == 400
    assert served.http.post("/v1/retry?scope=hr").status_code == 400


def test_a_wrong_route_or_method_gets_a_problem(served):
    assert served.http.get("/v2/status").json()["error"]["code"] == "no_such_route"
    assert "takes POST" in served.http.get("/v1/search").json()["error"]["message"]


def test_a_large_body_is_refused_whether_or_not_it_is_declared(served):
    with raw(
        served, b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n"
    ) as early:
        assert early.recv(100).startswith(b"HTTP/1.1 413")
    response = served.http.post("/v1/search", content=(b" " * 100_000 for _ in range(30)))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "request_too_large")


def test_a_document_may_be_larger_and_the_client_hears_when_it_is_too_large(served, monkeypatch):
    text = "word " * 1_000_000
    response = served.http.post("/v1/documents", json={"text": text, "scope": ""})
    assert response.json()["error"]["code"] == "bad_scope"  # It has got past the limit on size.
    monkeypatch.setattr(guard, "MAX_DOCUMENT_BYTES", 1_000)
    with pytest.raises(UsageError, match="over 1,000 bytes"):
        dropdex.connect(served.url).add(text, scope="hr")


def test_the_longest_query_fits_in_a_request_however_it_is_spelt(served):
    body = b'{"query": "%s"}' % (b"\\ud83d\\ude00" * 100_000)
    assert served.http.post("/v1/search", content=body).status_code == 200


def test_a_body_that_stops_coming_times_out(served, monkeypatch):
    monkeypatch.setattr(guard, "BODY_SECONDS", 0.1)
    with raw(served, b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{") as slow:
        assert slow.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("sent", [b"", b"GET / HTTP/1.1\r\nHost: loc"])
def test_a_connection_that_asks_nothing_is_closed(served, monkeypatch, sent):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.1)
    with raw(served, sent) as silent:
        assert silent.recv(100) == b""


def test_a_hung_request_times_out_and_holds_up_no_other(served, monkeypatch):
    monkeypatch.setattr(served.project, "readiness", lambda scopes: release.wait())
    release = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(guard, "ANSWER_SECONDS", 0.1)
        assert served.http.get("/v1/readiness").json()["error"]["code"] == "timed_out"
    assert served.http.get("/v1/alerts").status_code == 200
    release.set()


def test_an_unexpected_error_is_logged_and_not_sent(served, monkeypatch, caplog):
    monkeypatch.setattr(served.project, "readiness", lambda scopes: {}["secret"])
    response = served.http.get("/v1/readiness")
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal_error")
    assert "secret" in caplog.text and "secret" not in response.text
