import csv
import io
import json
import os
import time
from unittest import mock
from uuid import uuid4

import pytest

import dropdex
from dropdex.cli import build, status_formats
from dropdex.cli import questions as command
from dropdex.errors import Problem, Unavailable
from dropdex.folder import renames
from dropdex.search.searcher import Searcher
from dropdex.web.rendering import render_html
from tests.unit.search.indexed_project import IndexedProject

LEAVE, JURY = "How long is parental leave?", "Do I get paid for jury duty?"
JURY_TEXT = "Staff who are called for jury duty are paid in full while they serve."
KEY = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def project(tmp_path):
    project = IndexedProject(tmp_path)
    project.put("handbook/leave.md", "Parental leave lasts sixteen weeks.")
    project.put("handbook/travel.md", "Trains are booked in second class.")
    project.put("customer/asha/contract.md", "The contract with Acme renews in March.")
    return project


@pytest.fixture
def kb(project):
    return project.view


@pytest.fixture
def outage():
    down = Problem("embedder_unavailable", "It is down.", "Wait.")
    return lambda: mock.patch.object(Searcher, "_embed", return_value=({}, down))


def asked(view, **options):
    return [topic.question for topic in view.questions(**options).topics]


def stored(project):
    return b"".join(file.read_bytes() for file in project.settings.state.glob("questions/*"))


def as_crew(view, query, cited):
    view.search(query, record=(task := f"{uuid4().hex}/task"))
    view.record_outcome(task, cited)


def test_paraphrases_are_one_topic_and_the_most_asked_comes_first(kb):
    for query in (LEAVE, JURY, "Is jury duty paid?", JURY.lower()):
        kb.search(query)
    report = kb.questions()
    jury, leave = report.topics
    assert (jury.count, jury.answered, jury.reason) == (3, False, "nothing_near")
    assert jury.wordings == ["Is jury duty paid?"]
    assert (leave.count, leave.answered, leave.sources) == (1, True, ["handbook/leave.md"])
    assert [(use.source, use.count) for use in report.most_used] == [("handbook/leave.md", 1)]
    assert report.never_used == ["customer/asha/contract.md", "handbook/travel.md"]
    assert kb.questions(unanswered=True).topics == [jury]


def test_each_query_of_a_call_is_judged_alone_and_a_topic_counts_once(kb):
    kb.search([LEAVE, JURY, "Is jury duty paid?"])
    assert sorted((topic.answered, topic.count) for topic in kb.questions().topics) == [(False, 1), (True, 1)]


def test_an_unknown_name_is_a_gap_of_its_own_until_a_file_has_it(project, kb):
    for name in ("Acme", "Globex"):
        kb.search(f"When does the contract with {name} renew?")
    (gap,) = kb.questions().gaps
    assert (gap.reason, gap.count) == ("unknown_name", 1)
    project.put("customer/ben/contract.md", "The contract with Initech renews in May.")
    assert kb.questions().gaps
    project.put("customer/cy/contract.md", "The contract with Globex renews in July.")
    assert not kb.questions().gaps


def test_only_searches_for_an_answer_are_recorded(kb):
    kb.search(JURY, record=False)
    kb.documents(query=JURY)
    assert not asked(kb)


def test_a_gap_is_closed_only_while_a_file_answers_it(project, kb):
    kb.search(JURY)
    project.put("handbook/parking.md", "The garage closes at nine.")
    assert asked(kb, unanswered=True) == [JURY]
    project.put("handbook/jury.md", JURY_TEXT)
    (topic,) = kb.questions().topics
    assert (topic.answered, topic.closed_by, topic.count) == (True, "handbook/jury.md", 1)
    project.remove("handbook/jury.md")
    assert asked(kb, unanswered=True) == [JURY]


def test_a_file_outside_the_questions_scopes_closes_nothing(project, kb):
    kb.search(JURY, scopes="customer/asha")
    project.put("handbook/jury.md", JURY_TEXT)
    assert [gap.scopes for gap in kb.questions().gaps] == [["customer/asha"]]


def test_an_uncited_passage_that_comes_back_closes_nothing(project, kb):
    as_crew(kb, "Does parental leave cover adoption?", cited=False)
    project.put("handbook/leave.md", "Parental leave lasts twenty weeks.")
    assert [gap.reason for gap in kb.questions().gaps] == ["not_cited"]
    project.put("handbook/leave.md", "Parental leave lasts twenty weeks, and covers adoption too.")
    assert not kb.questions().gaps


def test_a_gap_opens_again_if_it_is_missed_with_the_new_file_there(project, kb):
    as_crew(kb, JURY, cited=False)
    project.put("handbook/jury.md", "Jury duty: we have not yet decided whether it is paid.")
    assert not kb.questions().gaps
    as_crew(kb, "Is jury duty paid?", cited=False)
    project.put("handbook/parking.md", "The garage closes at nine.")
    assert [(gap.missed, gap.closed_by) for gap in kb.questions().gaps] == [(2, None)]


def test_what_was_missed_only_for_an_outage_closes_after_it(kb, outage):
    with outage():
        kb.search("time off for a new mother or father")
        assert kb.questions().gaps
    assert [topic.closed_by for topic in kb.questions().topics] == ["handbook/leave.md"]


def test_eval_gives_no_verdict_in_an_outage(project, outage):
    (project.settings.root / "checks.jsonl").write_text(
        json.dumps({"question": LEAVE, "file": "handbook/leave.md"})
    )
    with outage(), pytest.raises(Unavailable):
        build("eval")(["-C", str(project.settings.root), "eval", "--min", "0.9"], standalone_mode=False)


def test_a_later_cited_answer_closes_the_gap_and_a_bare_search_does_not(kb):
    as_crew(kb, LEAVE, cited=False)
    kb.search(LEAVE)
    assert [(gap.missed, gap.count) for gap in kb.questions().gaps] == [(1, 2)]
    as_crew(kb, LEAVE, cited=True)
    assert not kb.questions().gaps


def test_a_dismissal_holds_for_its_scopes_and_needs_the_right_to_write(kb):
    (handbook := kb.scoped("handbook")).search(JURY)
    (gap,) = kb.questions().gaps
    for view in (handbook, kb.scoped("handbook", "customer", write="customer")):
        with pytest.raises(dropdex.DropdexError, match="may"):
            view.dismiss(gap.id)
    kb.dismiss(gap.id)
    handbook.search(JURY)
    assert [topic.dismissed for topic in kb.questions().topics] == [True]
    kb.search(JURY, scopes="customer")
    assert [gap.scopes for gap in kb.questions().gaps] == [["customer"]]


def test_a_view_sees_only_what_was_asked_wholly_inside_it(kb):
    views = {
        "everything": kb,
        "apples": kb.scoped("handbook"),
        "bridges": kb.scoped("handbook", "customer/asha"),
        "candles": kb.scoped(exclude="customer"),
        "dolphins": kb.scoped(where={"format": "text"}),
        "engines": kb.scoped(since="2020-01-01"),
    }
    for word, view in views.items():
        view.search(word)
    assert {word: sorted(asked(view)) for word, view in views.items()} == {
        "everything": sorted(views),
        "apples": ["apples"],
        "bridges": ["apples", "bridges"],
        "candles": ["apples", "candles"],
        "dolphins": ["dolphins"],
        "engines": ["engines"],
    }
    assert views["candles"].questions().never_used == ["handbook/leave.md", "handbook/travel.md"]


def test_questions_follow_a_renamed_folder_into_an_exclusion_and_a_purge(project, kb):
    kb.search(JURY, scopes="clients/asha")
    renames.record(project.settings.state, {"clients": "customer"})
    assert not asked(kb.scoped(exclude="customer"))
    kb.purge("customer")
    assert not asked(kb)


def test_a_withdrawn_file_is_not_named(project, kb):
    kb.search(LEAVE)
    for name in ("leave.md", "travel.md"):
        (project.settings.knowledge / "handbook" / name).unlink()
    assert "handbook/" not in repr(kb.questions())


def test_purge_deletes_a_scopes_questions_from_the_disk(project, kb):
    kb.search(JURY, scopes=["handbook", "customer/asha"])
    kb.search(LEAVE, scopes="handbook")
    kb.purge("customer")
    assert asked(kb) == [LEAVE] and b"jury" not in stored(project)


def test_purge_fails_if_it_cannot_list_the_questions(project, kb):
    (project.settings.state / "questions").touch()
    with pytest.raises(dropdex.DropdexError, match="cannot be written"):
        kb.purge("customer")


def test_a_secret_never_reaches_the_disk(project, kb):
    kb.search(f"Why is {KEY} refused?")
    assert asked(kb) == ["Why is [secret] refused?"]
    assert KEY[4:].encode() not in stored(project) and b"vector" not in stored(project)


def test_a_search_deletes_what_has_expired(project, kb, monkeypatch):
    kb.search(JURY)
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    kb.search(LEAVE)
    assert b"jury" not in stored(project) and asked(kb) == [LEAVE]


def test_keeping_no_days_records_nothing_and_deletes_the_rest(project, kb):
    kb.search(JURY)
    (project.settings.root / "dropdex.toml").write_text("[questions]\nkeep_days = 0\n")
    dropdex.connect(project.settings.root).search(LEAVE)
    assert not stored(project)


def test_since_leaves_out_earlier_questions(kb, monkeypatch):
    kb.search(JURY)
    later = time.time() + 3 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    kb.search(LEAVE)
    assert asked(kb, since="1d") == [LEAVE]


def test_a_search_answers_when_it_cannot_be_recorded(project, kb, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", full)
        assert kb.search(LEAVE).hits
    assert not asked(kb)


def test_a_question_stays_text_in_every_report_and_is_in_none_without_since(kb, capsys):
    kb.search("=zebra()\n# <script>[x](y)\x1b[2J")
    status = kb.status(since="1h")
    command.show(status.questions, False)
    assert "=zebra() # <script>[x](y)\\x1b[2J" in capsys.readouterr().out
    assert "=zebra() # &lt;script&gt;" in render_html(status)
    assert r'- "=zebra() \# \<script\>\[x\](y)' in status_formats.as_markdown(status)
    rows = csv.DictReader(io.StringIO(status_formats.as_csv(status)))
    assert [row["message"][:9] for row in rows if row["state"] == "question"] == ["'=zebra()"]
    assert "zebra" not in repr(kb.status())
