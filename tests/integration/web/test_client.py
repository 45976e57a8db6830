import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import dropdex
from dropdex.api import schema
from dropdex.config.state_dir import hold_lock
from dropdex.errors import Unavailable, UsageError
from dropdex.ledger import keyvalue


@pytest.mark.parametrize(
    "url",
    [
        "http://",
        "http://127.0.0.1:port",
        "http://[::1",
        "http://me:secret@127.0.0.1",
        "http://127.0.0.1?token=secret",
    ],
)
def test_a_wrong_url_is_refused_and_not_echoed(url):
    with pytest.raises(UsageError) as refusal:
        dropdex.connect(url)
    assert refusal.value.problem.code == "bad_url" and "secret" not in str(refusal.value)


@pytest.mark.parametrize("token", ["", " ", "a\r\nx: y", "ddx_…"])
def test_a_malformed_token_is_refused_before_any_request(served, token):
    with pytest.raises(UsageError, match="token"):
        dropdex.connect(served.url, token=token)


def test_status_follows_every_page(served, monkeypatch):
    monkeypatch.setattr(schema, "MAX_PAGE_SIZE", 2)
    for name in "abcde":
        (served.project.settings.current().knowledge / f"{name}.txt").write_text(name)
    status = served.kb.status()
    assert ("".join(file.path[0] for file in status.files), status.next) == ("abcde", None)


def test_status_gives_the_address_by_which_the_watcher_was_reached(served):
    with hold_lock(served.project.settings.current().state, "up"):
        with served.transaction() as db:
            keyvalue.ADDRESS.set(db, "http://127.0.0.1:1")  # As inside a container.
        assert dropdex.connect(f"{served.url}/", token=served.token).status().address == served.url


def test_a_tls_failure_says_how_to_configure_a_private_ca(served):
    with pytest.raises(Unavailable, match="SSL_CERT_FILE"):
        dropdex.connect(served.url.replace("http:", "https:")).status()


def test_a_scoped_token_cannot_be_widened_by_its_holder(served):
    kb = dropdex.connect(served.url, token=served.tokens.create("crew", ["hr"])[0])
    for call, code in [(kb.scoped("legal").status, "scope_denied"), (kb.retry, "read_only")]:
        with pytest.raises(UsageError) as refusal:
            call()
        assert refusal.value.problem.code == code


def test_a_view_of_very_many_scopes_works_or_is_refused_clearly(served):
    def view(count):
        return served.kb.scoped(*(f"customer/{number}" for number in range(count)))

    assert view(2_000).status().healthy
    with pytest.raises(UsageError, match="too many"):
        view(5_000).status()


@pytest.mark.parametrize(
    ("status", "body"), [(200, b"<html>"), (200, b"{}"), (502, b"\xff"), (404, b'{"error": 1}')]
)
def test_another_server_at_the_address_raises_unavailable(status, body):
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        with pytest.raises(Unavailable, match=f"HTTP {status}"):
            dropdex.connect(f"http://127.0.0.1:{other.server_port}").alerts()


def test_a_models_scope_outside_the_token_is_told_to_the_model(served):
    pytest.importorskip("crewai")
    from dropdex.crewai import search_tool

    kb = dropdex.connect(served.url, token=served.tokens.create("crew", ("hr",), ())[0])
    assert (
        "scope_denied"
        in search_tool(kb, policy="warn").run(query="leave", scope="legal").partition("Correct it")[2]
    )
