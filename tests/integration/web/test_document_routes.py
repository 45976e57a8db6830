import pytest

from tests.unit.search.indexed_project import IndexedProject

CALLS = {
    "documents": lambda kb: kb.documents(
        "hr", where={"tags": ["travel", "x"]}, since="2020-01-01", query="hotels"
    ),
    "find": lambda kb: kb.find(["oslo", "ROME"], where={"tags": "travel"}, since="2020-01-01", limit=1),
    "outline": lambda kb: kb.outline("hr/Café & co.md"),
    "read": lambda kb: kb.read("hr/Café & co.md", heading="Rates", budget=30),
    "query": lambda kb: kb.query("hr/Café & co.md", "SELECT City, Night FROM t1"),
    "pattern": lambda kb: kb.query(None, 'SELECT sum(Night) FROM "hr/*.md"'),
    "tables": lambda kb: kb.tables(),
    "search": lambda kb: kb.search("Oslo", expand=False, where={"format": "markdown"}, exclude="board"),
    "view": lambda kb: kb.scoped("hr", "board", where={"tags": "travel"}).documents(),
    "changes": lambda kb: kb.status("hr", since="2026-01-01T00:00:00+00:00").changes,
}


@pytest.fixture
def views(serve, tmp_path):
    project = IndexedProject(tmp_path)
    table = "| City | Night |\n|--|--|\n| Oslo | 190,50 € |\n| Rome | 140 € |\n"
    project.put_file("hr/Café & co.md", f"---\ntags: travel\ndate: 2026-02-01\n---\n# Rates\n\n{table}")
    project.put_file("board/pay.md", "The chair lives in Oslo.")
    served = serve()
    return project.view, served


@pytest.mark.parametrize("name", CALLS)
def test_a_url_gives_what_a_folder_gives(views, name):
    local, served = views
    result = CALLS[name](served.kb)
    assert result == CALLS[name](local) and "pay.md" not in repr(result)
    assert "Caf" in repr(result) or "190.5" in repr(result)


@pytest.mark.parametrize("route", ["outline", "read"])
def test_a_document_outside_the_token_is_like_one_that_does_not_exist(views, route):
    _, served = views
    bearer = served.bearer(scopes=("hr",))
    outside, absent = (
        served.http.get(f"/v1/{route}", params={"source": f"board/{name}.md"}, headers=bearer)
        for name in ("pay", "xyz")
    )
    assert (outside.status_code, outside.text) == (404, absent.text.replace("xyz", "pay"))
