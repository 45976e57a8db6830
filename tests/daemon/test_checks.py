"""checks.jsonl under a watcher. The child process is replaced by a call of what it runs."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from dropdex.checks import keeping, running
from dropdex.errors import Unavailable, UsageError
from dropdex.freshness import Freshness
from dropdex.mcp import build_server
from dropdex.search.evaluation import read_questions
from dropdex.search.searcher import Searcher
from dropdex_workers.watcher import check_trigger
from tests import word_embedder

LEAVE = "# Leave\n\nParental leave lasts sixteen weeks."
CHECK = {"question": "How long is parental leave?", "file": "hr/leave.md", "evidence": "sixteen weeks"}


@pytest.fixture
def site(watcher, monkeypatch):
    def child(*_):
        watcher.runs += 1
        try:
            running.run(watcher.settings.current(), watcher.ledger, watcher.clock.now, lambda: None)
        except Unavailable:
            return SimpleNamespace(exit_code=1, lower_priority=lambda: None)
        return SimpleNamespace(exit_code=0, lower_priority=lambda: None)

    monkeypatch.setattr(check_trigger, "ChildProcess", child)
    watcher.runs, watcher.file = 0, watcher.root / "checks.jsonl"
    watcher.write("hr/leave.md", LEAVE)
    watcher.write("legal/case.md", "The parental leave case is closed.")
    save(watcher, CHECK)
    assert not watcher.alerts()
    return watcher


def next_run(site):
    runs = site.runs
    site.run_until(lambda: site.runs > runs, tick=1)


def save(site, *lines):
    site.file.write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
    next_run(site)


def lose(site):
    site.write("hr/leave.md", LEAVE.replace("sixteen", "twelve"))
    next_run(site)
    return site.alerts()["answer_lost"]


def test_an_edit_opens_the_alert_and_undoing_it_resolves_it(site):
    alert = lose(site)
    assert (alert.severity, alert.paths) == ("warning", ["hr/leave.md"])
    for part in (CHECK["question"], "hr/leave.md was edited", "Returned now: legal/case.md"):
        assert part in alert.message
    site.write("hr/leave.md", LEAVE)
    next_run(site)
    assert not site.alerts()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda site: site.delete("hr/leave.md"), "hr/leave.md is gone."),
        (lambda site: site.move("hr/leave.md", "old/leave.md"), "It was moved to old/leave.md."),
        (lambda site: site.configure('ignore = ["hr"]'), "left out by `ignore`"),
        (lambda site: site.write("hr/leave.md", "refuses this-text"), "embed"),
    ],
)
def test_the_alert_says_what_became_of_the_file(site, change, words):
    change(site)
    site.run_until(lambda: "answer_lost" in site.alerts(), tick=1)
    assert words in site.alerts()["answer_lost"].message


def test_an_acknowledged_alert_stays_so_until_its_check_is_deleted(site):
    id = lose(site).id
    assert site.kb.writing("hr").acknowledge(id).state == "acknowledged"
    save(site, "", CHECK)
    assert (site.alerts()["answer_lost"].id, site.status().healthy) == (id, True)
    site.file.unlink()
    next_run(site)
    assert not site.alerts()


def test_a_view_is_told_only_of_files_that_it_may_see(site):
    both = CHECK | {"question": "And the case?", "also": [{"file": "legal/case.md"}]}
    save(site, CHECK, both, "{")
    lose(site)
    assert (len(site.kb.alerts()), site.kb.scoped("legal").alerts()) == (3, [])
    for view in (site.kb.scoped("hr"), site.kb.hiding("legal", None, None)):
        [alert] = view.alerts()
        assert "Returned now: hr/leave.md" in alert.message and "legal" not in repr(alert)


def test_an_agents_status_tool_shows_no_question(site):
    lose(site)
    report = repr(asyncio.run(build_server(site.kb).call_tool("status", {})))
    assert "hr/leave.md" in report and CHECK["question"] not in report


def test_nothing_runs_after_a_restart_or_a_new_fact(site):
    site.restart()
    site.write("hr/_facts/0123456789ab.md", "Asha likes tea.")
    site.run(8, tick=1)
    assert (site.runs, site.kb.questions().topics) == (1, [])


def test_an_upgrade_runs_the_checks(site, monkeypatch):
    monkeypatch.setattr("dropdex.checks.due.__version__", "9.0")
    next_run(site)


def test_no_check_fails_while_its_file_waits_in_an_outage(site):
    site.broker.is_down = True
    site.write("hr/leave.md", LEAVE + " Ask early.")
    site.run(30, tick=2)
    running.run(site.settings.current(), site.ledger, site.clock.now, lambda: None)
    assert site.runs == 1 and "answer_lost" not in site.ever_alerted()


def test_a_file_that_the_watcher_has_not_seen_yet_fails_no_check(site):
    site.sends_events = False
    site.write("hr/pay.md", "Pay day is Friday.")
    save(site, {"question": "When is pay day?", "file": "hr/pay.md"})
    assert "hr/pay.md" not in site.live() and not site.alerts()


@pytest.mark.slow
def test_a_file_that_keeps_changing_does_not_put_the_checks_off(site):
    site.delete("hr/leave.md")
    for second in range(24):
        site.write("log.txt", f"Line {second}")
        site.run(1, tick=1)
    assert "answer_lost" in site.alerts()


@pytest.mark.slow
def test_a_failing_embedder_fails_no_check_and_is_reported(site, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(word_embedder, "zlib", None)
        save(site, CHECK | {"evidence": "a year"})
        site.run_until(site.alerts, tick=2)
        assert [*site.alerts()] == ["bad_checks"]
    next_run(site)
    assert [*site.alerts()] == ["answer_lost"]


def test_bad_lines_are_reported_by_number_and_stop_no_other(site):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    lost = CHECK | {"question": f"Is leave {secret}?", "evidence": "a year"}
    save(site, "{oops", "", CHECK | {"question": "It refuses this-text"}, lost)
    message = site.alerts()["bad_checks"].message
    assert "Line 1 of checks.jsonl is not JSON. Line 3 of checks.jsonl could not be run" in message
    assert "Is leave" in site.alerts()["answer_lost"].message and secret not in repr(site.alerts())


@pytest.mark.slow
def test_an_acknowledgement_does_not_cover_a_further_bad_line(site):
    save(site, "{")
    site.kb.acknowledge(site.alerts()["bad_checks"].id)
    save(site, "{", CHECK)
    assert site.alerts()["bad_checks"].state == "acknowledged"
    save(site, "{", "[]")
    assert site.alerts()["bad_checks"].state == "open"


def test_checks_past_the_limit_are_reported(site, monkeypatch):
    monkeypatch.setattr(running, "MAX_CHECKS", 1)
    save(site, CHECK, CHECK | {"evidence": "a year"})
    [alert] = site.kb.alerts()
    assert alert.message.startswith("Line 2 of checks.jsonl and later ones are past the limit")


@pytest.mark.slow
def test_many_losses_at_once_give_eleven_alerts(site):
    many = [CHECK | {"evidence": f"{n} years"} for n in range(14)]
    save(site, *many)
    save(site, "", *many)
    assert len(site.kb.alerts()) == 11
    save(site, CHECK)
    assert not site.alerts()


def keep(site, question, scopes=None, selected=""):
    settings = site.settings.current()
    [hit] = [hit for hit in site.kb.search(question, budget=4_000).hits if hit.source == "hr/leave.md"]
    searcher = Searcher(settings, site.ledger, Freshness(settings, site.ledger))
    return keeping.keep(settings, searcher, question, scopes, hit.source, hit.id, selected)


def test_a_kept_search_holds_until_its_answer_is_edited_out(site):
    site.file.unlink()
    assert [keep(site, asked, ("hr",)).new for asked in ("Parental leave?", "parental  leave?")] == [
        True,
        False,
    ]
    next_run(site)
    assert not site.alerts()
    assert "Parental leave?" in lose(site).message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_keeping_appends_in_the_files_own_encoding(site, encoding):
    site.file.write_bytes(f"\r\n{json.dumps(CHECK)}".encode(encoding))
    assert keep(site, "Parental leave, s’il vous plaît", selected="sixteen weeks").line == 3
    assert [check.evidence for check in read_questions(site.file)] == ["sixteen weeks", ("sixteen weeks",)]


def test_a_file_that_cannot_be_written_gives_the_line_to_add(site):
    site.file.unlink()
    site.file.mkdir()
    with pytest.raises(UsageError, match=r'cannot be written.*add this line yourself: {"question"'):
        keep(site, "Parental leave?")
