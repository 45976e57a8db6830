import re
import shutil

import pytest

from dropdex.errors import UsageError


def code(response):
    return response.status_code, response.json()["error"]["code"]


def every_route(served):
    """From the OpenAPI document, so that a new route cannot be forgotten."""
    paths = served.http.get("/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "x", path)) for path in paths for method in paths[path]]
    others = [
        "/",
        "/openapi.json",
        "/page/dashboard",
        "/page/file?path=a",
        "/no/such",
        "/healthz/",
        "/healthz/x",
    ]
    routes += [("post", "/page/search"), *(("get", path) for path in others)]
    return [route for route in routes if route[1] != "/healthz"]


def test_pages_of_other_sites_are_refused(served):
    for headers in (
        {"origin": "https://site.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "document"},
    ):
        for method, path in (("post", "/v1/retry"), ("get", "/v1/status"), ("options", "/v1/search")):
            response = served.http.request(method, path, headers=headers)
            assert code(response) == (403, "foreign_origin")
            assert "access-control-allow-origin" not in response.headers
    assert served.http.post("/v1/retry", headers={"origin": served.url}).status_code == 200


def test_another_site_may_link_to_the_page_but_not_embed_it(served):
    def fetch(kind):
        return served.http.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": kind})

    assert (fetch("document").status_code, fetch("iframe").status_code) == (200, 403)


def test_a_request_through_a_proxy_is_accepted_with_its_token(served):
    proxied = {"x-forwarded-for": "192.0.2.1", "host": "kb.site.test", "origin": "https://kb.site.test"}
    assert served.http.get("/v1/status", headers=proxied | served.bearer()).status_code == 200


def test_every_route_but_healthz_needs_a_token_before_any_is_created(served):
    for method, path in every_route(served):
        wrong = ("Bearer ddx_wrong", "Bearer", "Basic YTpi", f"Basic {served.token}", "Bearer é".encode())
        responses = [served.http.request(method, path, headers={"authorization": each}) for each in wrong]
        for response in (*responses, served.without_token(method, path)):
            assert response.status_code == 401, path
            assert response.headers["www-authenticate"].startswith("Bearer")
    assert served.without_token("GET", "/healthz").json() == {"ok": False}  # No watcher runs here.


def test_a_refusal_says_how_to_get_a_token(served):
    for path in ("/v1/status", "/"):
        text = served.without_token("GET", path).text
        assert "dropdex open" in text and "dropdex token create" in text


def test_revoking_the_last_token_or_losing_the_file_opens_nothing(served):
    bearer = served.bearer()
    served.tokens.revoke("crew")
    assert code(served.http.get("/v1/status", headers=bearer)) == (401, "bad_token")
    served.tokens.path.write_text("{")
    assert code(served.http.get("/v1/status", headers=bearer)) == (503, "tokens_damaged")
    shutil.rmtree(served.tokens.path.parent)
    assert code(served.without_token("GET", "/v1/status")) == (401, "token_required")


def test_the_owners_token_ends_with_its_watcher(serve):
    first, second = serve(), serve()
    earlier = {"authorization": f"Bearer {first.token}"}
    assert code(second.http.get("/v1/status", headers=earlier)) == (401, "bad_token")


def test_a_restored_token_is_refused_until_it_is_confirmed(served):
    bearer, backup = served.bearer(), served.tokens.path.read_bytes()
    served.tokens.revoke("crew")
    served.tokens.path.write_bytes(backup)
    assert code(served.http.get("/v1/status", headers=bearer)) == (401, "token_waiting")
    served.tokens.confirm(["crew"])
    assert served.http.get("/v1/status", headers=bearer).status_code == 200


def test_the_sign_in_page_reveals_nothing_about_the_project(serve, tmp_path):
    (root := tmp_path / "merger").mkdir()
    served = serve(root)
    assert "merger" in served.http.get("/").text
    assert "merger" not in served.without_token("GET", "/").text


def test_a_read_only_token_changes_nothing(served):
    posts = {path for method, path in every_route(served) if method == "post"}
    bearer = served.bearer()
    fact, run = {"text": "Prefers email.", "scope": "hr"}, {"key": "k" * 32}
    bodies = {"/retry": {}, "/alerts/x/acknowledge": {}, "/facts/purge": {"scope": "hr"}}
    bodies |= dict.fromkeys(("/remember", "/documents"), fact)
    bodies |= {
        path: {"id": "x"} for path in ("/forget", "/facts/approve", "/facts/reject", "/questions/dismiss")
    }
    bodies |= {"/remove": (file := {"source": "a"}), "/restore": file, "/move": file | {"target": "b"}}
    bodies |= dict.fromkeys(("/runs/begin", "/runs/renew", "/runs/end"), run)
    for path in posts - {
        "/v1/search",
        "/v1/recall",
        "/v1/find",
        "/v1/query",
        "/v1/questions/outcome",
        "/page/search",
    }:
        assert code(served.http.post(path, json=bodies[path[3:]], headers=bearer)) == (403, "read_only")


def test_a_read_only_token_may_use_every_route_that_reads(served):
    reads = [route for route in every_route(served) if route[0] == "get" and route[1] != "/v1/files/x"]
    bearer = served.bearer()
    reads += [("post", path) for path in ("/v1/search", "/v1/recall", "/v1/find", "/v1/query")]
    assert [route for route in reads if served.http.request(*route, headers=bearer).status_code == 403] == []
    assert served.http.get("/v1/documents", headers=bearer).status_code == 200


def test_two_projects_run_side_by_side_unless_both_set_the_same_port(serve):
    first, second = serve(listen=""), serve(listen="")
    assert first.url != second.url and second.url.startswith("http://127.0.0.1:")
    assert first.http.get("/v1/alerts").json() == second.http.get("/v1/alerts").json() == {"alerts": []}
    with pytest.raises(UsageError, match=r"in use.*another port"):
        serve(listen=first.url.removeprefix("http://"))
