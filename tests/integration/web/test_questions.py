import dropdex
from tests.unit.search.indexed_project import IndexedProject


def test_a_token_sees_and_dismisses_only_its_own_questions(serve, tmp_path):
    IndexedProject(tmp_path).put("hr/travel.md", "Trains are booked in second class.")
    served = serve()
    served.kb.search("zebra crossings")
    hr = dropdex.connect(served.url, token=served.tokens.create("hr", ("hr",), ("hr",))[0])
    hr.search("<b>jury duty</b>")
    (gap,) = hr.questions().topics
    assert (
        hr.questions()
        == dropdex.connect(tmp_path).scoped("hr").questions()
        == hr.status(since="1h").questions
    )
    page = served.http.get("/", headers=served.bearer("reader", ("hr",))).text
    assert "&lt;b&gt;jury duty" in page and "zebra" not in page and f"dismiss-{gap.id}" not in page
    hr.dismiss(gap.id)
    assert [gap.question for gap in served.kb.questions().gaps] == ["zebra crossings"]


def test_a_search_on_the_page_is_not_recorded(serve, tmp_path):
    IndexedProject(tmp_path)
    served = serve()
    assert served.http.post("/page/search", json={"query": "jury duty"}).status_code == 200
    assert not served.kb.questions().topics
