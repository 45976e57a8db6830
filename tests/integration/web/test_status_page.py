import re

from dropdex.errors import Problem
from dropdex.folder import scan
from dropdex.ledger import alerts
from dropdex.model.results.reports import FileReport
from dropdex.web.view_models import FILES_SHOWN, PageQuery, chart, file_page

LOCKED = Problem("needs_password", "", "")


def test_files_with_problems_come_first_and_the_filter_matches_words_and_codes():
    files = [
        FileReport("a/Café.txt", "indexed"),
        FileReport("b/part.pdf", "indexed", warnings=(LOCKED,)),
        FileReport("c/café.pdf", "failed", problem=LOCKED),
    ]

    def found(**query):
        return "".join(file.path[0] for file in file_page(files, PageQuery(**query)).files)

    assert (found(), found(state="indexed"), found(find="needs_password")) == ("cba", "ba", "cb")
    assert (found(find="CAFE\u0301"), found(find=" pdf café "), found(find=".*")) == ("ca", "c", "")


def test_a_page_number_past_the_end_gives_the_last_page():
    files = [FileReport(f"{number:03}", "pending") for number in range(FILES_SHOWN + 1)]
    last = file_page(files, PageQuery(page=9))
    assert (last.page.number, last.page.first, last.files) == (2, FILES_SHOWN + 1, files[-1:])


def test_the_chart_has_every_minute_and_a_rounded_y_axis():
    drawn = chart({6000: {"stored": 2340, "failed": 1, "upsert_failures": 2}, 5880: {"stored": 5}}, now=6030)
    assert [(minute.chunks, minute.failures) for minute in drawn.minutes[-3:]] == [(5, 0), (0, 0), (2340, 3)]
    assert (len(drawn.minutes), drawn.top, chart({}, 0).top) == (30, 3000, 10)


def test_the_page_and_the_metrics_never_scan_the_folder(served, monkeypatch):
    scans, scan_folder = [], scan.scan_folder
    monkeypatch.setattr(scan, "scan_folder", lambda *arguments: scans.append(1) or scan_folder(*arguments))
    for path in ("/", "/page/dashboard", "/page/dashboard?fresh=1&page=x&state=y", "/metrics"):
        assert served.http.get(path).status_code == 200
    assert not scans


def test_the_page_offers_to_acknowledge_only_what_the_token_can(served):
    with served.transaction() as db:
        alerts.open_fault(db, Problem("no_workers", "", ""), 1, paths=["hr/a.txt"])
        alerts.set_file(db, "hr/b.pdf", 1, ("file_failed", LOCKED, "version"))

    def offered(*grant):
        page = served.http.get("/page/dashboard", headers=served.bearer(*grant)).text
        return re.findall(r'"Acknowledge (\w+)"', page)

    assert offered("admin", None, None) == ["no_workers", "file_failed"]
    assert offered("hr", ["hr"], None) == ["file_failed"]
    assert offered("notes", None, ["notes"]) == offered("reader") == []


def test_open_alerts_come_before_acknowledged_ones_and_link_to_their_file(served):
    with served.transaction() as db:
        alerts.open_fault(db, Problem("no_workers", "", ""), 1)
        alerts.acknowledge(db, alerts.select(db)[0].id, None, 2)
        alerts.set_file(db, "hr/b.pdf", 3, ("file_failed", LOCKED, "version"))
    problems = (
        served.http.get("/page/dashboard").text.partition('id="problems"')[2].partition("</section>")[0]
    )
    assert re.findall(r"<code>(\w+)</code>", problems) == ["file_failed", "no_workers"]
    assert 'href="?file=hr/b.pdf"' in problems


def test_later_pages_reuse_the_report_and_a_first_page_is_current(served):
    knowledge = served.project.settings.current().knowledge
    for name in "abc":
        (knowledge / f"{name}.txt").write_text(name)
    first = served.http.get("/v1/status?limit=2").json()
    (knowledge / "d.txt").write_text("d")
    second = served.http.get("/v1/status", params={"limit": 2, "cursor": first["next"]}).json()
    assert ([file["path"] for file in second["files"]], second["next"]) == (["c.txt"], None)
    assert served.http.get("/v1/status").json()["counts"]["pending"] == 4


def test_the_filter_takes_a_state():
    files = [FileReport("a.txt", "indexed"), FileReport("b.txt", "pending")]
    assert file_page(files, PageQuery(find="indexed")).files == files[:1]


def test_retry_all_is_offered_only_for_the_files_that_the_token_may_write(served, monkeypatch):
    failed = [FileReport(path, "failed", problem=LOCKED) for path in ("hr/a.pdf", "hr/b.pdf", "legal/c.pdf")]
    monkeypatch.setattr("dropdex.status.file_reports", lambda *_: failed)

    def offered(*grant):
        page = served.http.get("/page/dashboard", headers=served.bearer(*grant)).text
        return re.findall(r'id="all-retry"[^>]*>([^<]*)', page)

    assert offered("admin", None, None) == ["Retry all failed"]
    assert offered("hr", None, ["hr"]) == ["Retry your 2 failed"]
    assert offered("notes", None, ["notes"]) == []


def test_a_read_only_token_cannot_undo_an_approval(served):
    response = served.http.post("/page/undo", json={"id": "x"}, headers=served.bearer())
    assert response.json()["error"]["code"] == "read_only"


def test_a_command_in_a_remedy_is_shown_as_code(served):
    assert "<code>dropdex alerts test</code>" in served.http.get("/page/dashboard").text
