import re
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest

import dropdex
from dropdex.errors import UsageError
from tests.parts import pdf
from tests.unit.search.indexed_project import IndexedProject

pytestmark = pytest.mark.slow

NAME = 'hr/Café "1" & co?.pdf'
DATA = pdf("The first page.", "Hotels cost up to 140 a night.")


@pytest.fixture
def project(tmp_path):
    project = IndexedProject(tmp_path)
    project.put_original(NAME, DATA)
    project.put_original("board/pay.html", b"<p>The chair earns most.</p>")
    return project


def token(served, **rights):
    return served.tokens.create("crew", **rights)[0]


def panel(served, hit, **options):
    link = parse_qs(urlsplit(hit.url).query)
    return served.http.get("/page/file", params={"path": link["file"], "mark": link["mark"]}, **options).text


def test_a_url_gives_the_picture_and_the_original_that_a_folder_gives(project, served):
    (hit,) = served.kb.read(NAME, page=2).passages
    assert served.kb.page_image(NAME, 2, mark=hit) == project.view.page_image(NAME, 2, mark=hit)
    assert served.kb.download(NAME) == project.view.download(NAME) == DATA


def test_a_hit_has_a_link_only_while_the_page_is_served(project, served):
    assert project.hits("hotels")[0].url is None
    hit = served.kb.search("hotels").hits[0]
    assert hit.url.startswith(f"{served.url}/?file=") and served.token not in hit.url
    assert 'data-cited="2"' in panel(served, hit)


def test_a_link_over_http_has_the_address_that_was_asked(project, served):
    for headers, address in (
        ({"host": "docs.test:8080"}, "http://docs.test:8080"),
        ({"x-forwarded-host": "docs.test", "x-forwarded-proto": "https"}, "https://docs.test"),
    ):
        hits = served.http.post("/v1/search", json={"query": "hotels"}, headers=headers).json()["hits"]
        assert hits[0]["url"].startswith(f"{address}/?file=")


def test_after_an_edit_a_link_marks_nothing_and_says_why(project, served):
    project.put_file("a.md", "# Trains\n\nSecond class.")
    (hit,) = served.kb.read("a.md").passages
    assert re.search(r"marked.*Second class", panel(served, hit), re.S)
    project.put_file("a.md", "# Taxis\n\nKeep the receipt.\n\n# Trains\n\nSecond class.")
    assert "passage marked" not in (html := panel(served, hit)) and "has changed since" in html


def test_an_original_is_an_attachment_with_a_safe_name(project, served):
    headers = served.http.get("/v1/files/hr/Caf%C3%A9 %221%22 & co%3F.pdf").headers
    assert headers["content-disposition"] == (
        "attachment; filename=\"Caf_ _1_ _ co_.pdf\"; filename*=UTF-8''Caf%C3%A9%20_1_%20%26%20co%3F.pdf"
    )
    headers = served.http.get("/v1/files/board/pay.html").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == (
        "application/octet-stream",
        "nosniff",
    )


@pytest.mark.parametrize("originals", [True, False])
def test_only_a_token_with_the_right_is_offered_and_sent_the_original(project, served, originals):
    bearer = {"authorization": f"Bearer {token(served, write=None, originals=originals)}"}
    assert served.http.get("/v1/files/board/pay.html", headers=bearer).status_code == (
        200 if originals else 403
    )
    assert ("data-download" in panel(served, served.kb.read(NAME).passages[0], headers=bearer)) == originals


def test_a_token_of_an_earlier_release_has_no_such_right(served):
    value, stored = token(served, originals=True), msgspec.json.decode(served.tokens.path.read_bytes())
    for each in stored.values():
        del each["originals"]
    served.tokens.path.write_bytes(msgspec.json.encode(stored))
    assert not served.tokens.find(value).originals


@pytest.mark.parametrize("path", ["board/pay.html", "hr/../board/pay.html", "..", "../dropdex.toml"])
def test_a_download_stays_inside_the_tokens_scopes(project, served, path):
    kb = dropdex.connect(served.url, token=token(served, scopes=["hr"], originals=True))
    with pytest.raises(UsageError, match="There is no document"):
        kb.download(path)
