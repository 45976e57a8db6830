import shutil
import sqlite3
import time
from contextlib import closing

import pytest

import dropdex
from dropdex.errors import Problem
from dropdex.ledger import alerts, keyvalue
from dropdex.ledger.pipeline import keywords
from dropdex.search.ranking import candidates
from tests.unit.search.indexed_project import IndexedProject


@pytest.fixture
def project(tmp_path):
    project = IndexedProject(tmp_path / "project")
    for path in ("handbook/leave.md", "customer/asha/a.md", "customer/ben/b.md"):
        project.put(path, f"Parental leave, as {path} has it.")
    return project


def codes(result):
    return [warning.code for warning in result.warnings]


def scanning(project, folder):
    with project.ledger.transaction() as db:
        keyvalue.SCANNING.set(db, folder)


@pytest.mark.parametrize(
    ("scope", "nearest"),
    [
        ("handbok", ("handbook",)),
        ("HANDBOOK", ("handbook",)),
        ("Customers/ahsa", ("customer/asha",)),
        ("handbook/leave.txt", ("handbook/leave.md",)),
        ("invoices", ()),
    ],
)
def test_an_empty_scope_beside_one_that_answers_is_named_with_the_nearest(project, scope, nearest):
    result = project.view.search("leave", scopes=["customer/ben", scope])
    (gap,) = result.warnings
    assert result.hits and (gap.code, gap.paths, gap.nearest) == ("no_knowledge", (scope,), nearest)
    assert all(name in gap.remedy and name not in gap.message for name in nearest)


def test_the_nearest_scope_is_never_outside_the_view(project):
    view = project.view.scoped("handbook", "customer/ash")
    found = view.search("leave").warnings + view.readiness().gaps
    assert [gap.paths for gap in found] == [("customer/ash",)] * 2
    assert "asha" not in repr(found)


def test_a_scope_with_only_a_pending_file_gets_that_warning_alone(project):
    project.put("new/a.md", "Not live yet.", publish=False)
    assert codes(project.view.search("leave", scopes=["handbook", "new"])) == ["pending"]


def test_a_scope_with_only_facts_is_no_mistake_beside_one_that_answers(project):
    project.put("customer/cleo/_facts/mail.md", "Prefers email.")
    assert codes(project.view.search("leave", scopes=["handbook", "customer/cleo"])) == []


@pytest.mark.parametrize("folder", ["", "new", "new/deep", "new/deep/deeper"])
def test_a_scan_that_overlaps_the_scopes_is_a_warning(project, folder):
    scanning(project, folder)
    view = project.view.scoped("new/deep")
    assert codes(view.search("leave")) == codes(view.recall("leave", scope="new/deep")) == ["scanning"]
    assert [gap.code for gap in view.readiness().gaps] == ["scanning"]


def test_a_scan_elsewhere_is_no_warning(project):
    scanning(project, "new")
    assert codes(project.view.search("leave", scopes=["handbook", "newer"])) == ["no_knowledge"]


def test_recall_and_readiness_warn_when_there_is_no_ledger(tmp_path):
    (tmp_path / "knowledge").mkdir()
    view = dropdex.connect(tmp_path)
    assert codes(view.recall("leave", scope="hr")) == [gap.code for gap in view.readiness().gaps]
    assert codes(view.recall("leave", scope="hr")) == ["not_indexed"]


@pytest.mark.parametrize("kind", ["mass_delete", "folder_missing"])
def test_files_that_an_alert_holds_are_named_in_their_own_scopes_only(project, kind):
    with project.ledger.transaction() as db:
        held = ["customer/asha/a.md", "customer/ben/b.md"]
        alerts.open_fault(db, Problem(kind, "customer/ben is gone.", "Put it back."), time.time(), paths=held)
    (gap,) = project.view.search("leave", scopes="customer/asha").warnings
    assert (gap.code, gap.count, gap.paths) == (kind, 1, ("customer/asha/a.md",))
    assert "ben" not in repr(gap)
    assert codes(project.view.search("leave", scopes="handbook")) == []
    with project.ledger.transaction() as db:
        alerts.resolve(db, kind, time.time())
    assert codes(project.view.search("leave")) == []


def test_thousands_of_scopes_give_the_results_of_the_one_that_has_files(project):
    view = project.view.scoped("handbook", *(f"customer/{number}" for number in range(5000)))
    result = view.search("leave")
    assert result.hits == project.hits("leave", scopes="handbook")
    assert [(gap.code, gap.count) for gap in result.warnings] == [("no_knowledge", 5000)]


@pytest.mark.parametrize("in_place", [False, True])
def test_after_a_restore_no_cached_vector_of_another_chunk_is_used(project, tmp_path, monkeypatch, in_place):
    monkeypatch.setattr(candidates, "BY_VECTOR", 1)
    question, backup = "When do I get my money back?", tmp_path / "backup"
    with closing(sqlite3.connect(backup)) as copy:
        project.ledger.db.backup(copy)
    texts = ["Refunds are paid within 14 days of the return.", "Otters sleep in rivers."]
    for name, text in zip("ab", texts, strict=True):
        project.put(f"{name}.md", text)
    assert project.sources(question, limit=1) == ["a.md"]

    if in_place:
        with closing(sqlite3.connect(backup)) as copy:
            copy.backup(project.ledger.db)
    else:
        shutil.rmtree(project.settings.state)
        project.settings.state.mkdir()
        shutil.copy(backup, project.ledger.path)
    monkeypatch.setattr(keywords, "_WRITER", "restarted")
    for name, text in zip("cd", reversed(texts), strict=True):
        project.put(f"{name}.md", text)
    assert project.sources(question, limit=1) == ["d.md"]
