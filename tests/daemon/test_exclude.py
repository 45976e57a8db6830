"""What a view or a token excludes stays hidden, or the call fails."""

import pytest

from dropdex.api.access import Access
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.errors import UsageError
from dropdex.folder import renames
from dropdex.folder.identity import identity_of
from tests.harness import require

CALLS = {
    "search": lambda kb: kb.search("salaries"),
    "documents": lambda kb: kb.documents(),
    "read": lambda kb: kb.read("menu.txt"),
    "status": lambda kb: kb.status(),
    "alerts": lambda kb: kb.alerts(),
    "recall": lambda kb: kb.recall("salaries", scope="staff"),
    "facts": lambda kb: kb.facts(),
    "readiness": lambda kb: kb.readiness(),
    "propose": lambda kb: kb.propose("Tea is free.", scope="staff"),
    "upload": lambda kb: kb.upload(b"Tea is free.", "staff/tea.txt", wait=False),
}


@pytest.fixture
def indexed(watcher):
    watcher.write("staff/hr/pay.txt", "Salaries are secret.")
    watcher.write("staff/hr/_facts/pay.md", "Salaries rise in secret.")
    watcher.write("menu.txt", "Salaries buy soup.")
    watcher.settle()
    return watcher


def code(call, *arguments, **options):
    with pytest.raises(UsageError) as refusal:
        call(*arguments, **options)
    return refusal.value.problem.code


def lose_the_ledger(watcher):
    watcher.ledger.set_aside()
    watcher.restart()
    watcher.settle()


def secrets(view):
    return {name for name, call in CALLS.items() if "secret" in (text := repr(call(view))) or "pay" in text}


@pytest.mark.parametrize("exclude", ["staff/HR", "hr", "knowledge/staff/hr", ["staff/hr", "board"]])
def test_an_exclude_that_names_nothing_fails_every_call(indexed, exclude):
    view = indexed.kb.hiding(exclude)
    assert {code(call, view) for call in CALLS.values()} == {"unknown_exclude"}
    assert code(indexed.kb.search, "salaries", exclude=exclude) == "unknown_exclude"


def test_an_exclude_may_name_a_file_an_empty_folder_or_one_that_is_not_indexed_yet(indexed):
    (indexed.knowledge / "empty").mkdir()
    indexed.write("cafe\u0301/a.txt", "Salaries are secret.")
    assert not secrets(indexed.kb.hiding(["staff/hr", "empty", "caf\u00e9", "staff/hr/pay.txt"]))
    assert secrets(indexed.kb) >= {"search", "documents", "recall", "facts", "status"}


def test_an_exclude_holds_while_the_folder_cannot_be_reached(indexed):
    indexed.knowledge.rename(indexed.root / "away")
    assert [hit.source for hit in indexed.kb.search("salaries", exclude="staff/hr").hits] == ["menu.txt"]
    assert code(indexed.kb.search, "salaries", exclude="staff/HR") == "unknown_exclude"


@pytest.mark.parametrize("seconds", [0, 5])
def test_renaming_an_excluded_folder_stops_the_view(indexed, seconds):
    view = indexed.kb.scoped(exclude="staff/hr")
    indexed.move("staff/hr", "staff/people")
    indexed.run(seconds)
    assert code(view.search, "salaries") == "unknown_exclude"


@pytest.mark.parametrize(("old", "new"), [("staff/hr", "staff/hr-2026"), ("staff", "former")])
def test_a_renamed_folder_stays_excluded_when_a_new_one_takes_its_name(indexed, old, new):
    require(identity_of(indexed.knowledge).created_at, "a file system with creation times")
    view, moved = indexed.kb.hiding("staff/hr"), "staff/hr".replace(old, new)
    indexed.move(old, new)
    indexed.write("staff/hr/pay.txt", "Next year's salaries are secret.")
    indexed.settle()
    assert not secrets(view) and code(view.read, f"{moved}/pay.txt") == "no_such_document"
    assert code(view.upload, b"None.", f"{moved}/pay.txt", overwrite=True) == "scope_denied"
    lose_the_ledger(indexed)
    assert not secrets(view)
    indexed.move(f"{moved}/pay.txt", "public/pay.txt")  # Moving a file out is how it is published.
    indexed.settle()
    assert view.read("public/pay.txt").passages


@pytest.mark.parametrize("seconds_apart", [0, 5])
def test_a_folder_that_is_renamed_file_by_file_stays_excluded(indexed, seconds_apart):
    for path in ("pay.txt", "_facts/pay.md"):
        indexed.move(f"staff/hr/{path}", f"staff/people/{path}")
        indexed.run(seconds_apart)
    indexed.settle()
    assert not secrets(indexed.kb.hiding("staff/hr"))


def test_moving_the_last_draft_to_a_folder_with_other_files_publishes_it(watcher):
    watcher.write("drafts/2027/plan.txt", "Salaries rise.")
    watcher.write("published/menu.txt", "Soup is served.")
    watcher.settle()
    watcher.move("drafts/2027/plan.txt", "published/2027/plan.txt")
    watcher.settle()
    assert watcher.kb.scoped(exclude="drafts").documents().total == 2


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([{"hr": "tmp"}, {"tmp": "people"}], {"people"}),
        ([{"hr": "old"}, {"old": "hr"}], set()),
        ([{"hr": "public", "public": "hr"}], {"public"}),
        ([{"hr": "2025"}, {"hr": "2026"}], {"2025", "2026"}),
        ([{"hr": "staff/hr"}, {"staff": "all", "staff/hr": "all/hr"}], {"all/hr"}),
        ([{"hr/forms": "forms"}, {"hrx": "y"}], set()),
    ],
)
def test_a_folder_is_followed_through_its_renames(tmp_path, steps, expected):
    for renamed in steps:
        renames.record(tmp_path, renamed)
    assert renames.followed(tmp_path, ["hr"]) == expected


def test_an_excluded_fact_cannot_be_approved_replaced_or_deleted_by_its_id(indexed):
    view, proposal = indexed.kb.hiding("staff/hr"), indexed.kb.propose("Bonuses too.", scope="staff/hr")
    for call, id in ((view.approve, proposal.id), (view.reject, proposal.id), (view.forget, "pay")):
        assert code(call, id) == "no_such_fact"
    assert code(view.propose, "Salaries fall.", scope="staff", replaces="pay") == "no_such_fact"
    assert code(view.purge, "staff") == "scope_denied"
    assert view.facts(proposed=True) == []


def test_an_exclude_does_not_tell_a_token_what_exists_outside_its_scopes(indexed):
    token = KnowledgeBase(indexed.kb._backend, Access(("menu.txt",), ()))
    assert {code(token.search, "soup", exclude=name) for name in ("staff", "nothing")} == {"unknown_exclude"}
    assert indexed.kb.scoped("menu.txt").search("soup", exclude="staff").hits
