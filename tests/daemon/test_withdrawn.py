"""Text that the owner has deleted, replaced, moved or ignored is in no answer."""

import os
import re
import shutil
import threading
import time
from types import SimpleNamespace

import pytest

from dropdex import freshness
from dropdex.crewai import policy
from dropdex.errors import DropdexError
from dropdex.folder import timeouts
from dropdex.folder.mounts import FolderIdentity
from dropdex.freshness import inspection
from dropdex.ledger import keyvalue
from dropdex_workers.messaging.messages import EmbedJob
from tests.parts import pdf, zip_of

TERMS, FACT = "hr/terms.md", "hr/_facts/refund.md"
OLD = {
    TERMS: "---\ntitle: Thirty\n---\n# Thirty\n\nRefunds take thirty days.\n\n|Plan|Days|\n|-|-|\n|Basic|thirty|\n",
    FACT: "Refunds take thirty days.",
}
ANSWERS = {
    "search": lambda kb: kb.search("refunds days"),
    "documents": lambda kb: kb.documents(),
    "documents about": lambda kb: kb.documents(query="refunds"),
    "outline": lambda kb: kb.outline(TERMS),
    "read": lambda kb: kb.read(TERMS),
    "a wrong heading": lambda kb: kb.read(TERMS, heading="Nothing"),
    "query": lambda kb: kb.query(TERMS, "SELECT * FROM t1"),
    "a pattern": lambda kb: kb.query(None, 'SELECT * FROM "hr/*.md"'),
    "wrong SQL": lambda kb: kb.query(TERMS, "SELECT wrong FROM t1"),
    "recall": lambda kb: kb.recall("How many days do refunds take?", scope="hr"),
    "facts": lambda kb: kb.facts(),
    "status": lambda kb: kb.status(TERMS),
}


def saying(watcher, word="thirty"):
    """The kinds of answer that have the word, in their result or in their error."""

    def text(ask):
        try:
            return repr(ask(watcher.kb))
        except DropdexError as error:
            return str(error)

    return {name for name, ask in ANSWERS.items() if word in text(ask).lower()}


def sources(kb, query="refunds days", **options):
    return {hit.source for hit in kb.search(query, **options).hits}


def warnings(kb, query="refunds days"):
    return {warning.code: warning.paths for warning in kb.search(query).warnings}


@pytest.fixture
def indexed(watcher):
    for path, text in {**OLD, "other.txt": "Bicycles are parked for some days."}.items():
        watcher.write(path, text)
    watcher.settle()
    return watcher


@pytest.fixture
def stopped(indexed):
    indexed.is_stopped = True
    return indexed


def edit(watcher, word="twenty"):
    for path, text in OLD.items():
        watcher.write(path, text.replace("thirty", word).replace("Thirty", word))


WITHDRAWALS = {
    "deleted": lambda watcher: [watcher.delete(path) for path in OLD],
    "edited, to the same size": edit,
    "edited": lambda watcher: edit(watcher, "fourteen"),
    "moved": lambda watcher: watcher.move("hr", "board"),
    "ignored": lambda watcher: watcher.configure('ignore = ["terms.md", "hr/**/refund*"]'),
    "made a link to nothing": lambda watcher: [
        (watcher.delete(path), (watcher.knowledge / path).symlink_to("nothing")) for path in OLD
    ],
}


@pytest.mark.parametrize("how", WITHDRAWALS)
def test_with_no_watcher_a_withdrawn_file_is_in_no_answer(stopped, how):
    WITHDRAWALS[how](stopped)
    assert saying(stopped) - {"status"} == set()
    assert sources(stopped.kb) == {"other.txt"}
    assert "thirty" not in repr(stopped.status()).lower() and "status" not in saying(stopped)


def test_with_no_watcher_no_warning_names_a_newly_ignored_file(watcher):
    files = {
        "hr/terms.txt": "Refunds take some days.",
        "hr/_facts/refund.md": "Refunds take some days.",
        "hr/secret.pdf": b"%PDF-1.4 cut short",
        "hr/secret.exe": b"MZ\0\0\0\1",
        "hr/secret.md": "---\nsecret_band: 4\n---\nBicycles are parked.",
        "hr/_facts/secret.md": "---\nimportance: [\n---\nRefunds.",
    }
    for path, content in files.items():
        watcher.write(path, content)
    watcher.settle()
    watcher.is_stopped = True
    kb = watcher.kb
    asks = {
        "search": lambda: kb.search("refunds").warnings,
        "a skipped name": lambda: [gap for gap in kb.search("secret").warnings if gap.code == "unsupported"],
        "a wrong key": lambda: [gap.remedy for gap in kb.search("refunds", where={"x": "y"}).warnings],
        "documents": lambda: kb.documents(),
        "recall": lambda: kb.recall("refunds", scope="hr").warnings,
        "a crew": lambda: policy.collect_gaps(kb, "strict", 0, time.monotonic()),
    }

    def naming():
        return {name for name, ask in asks.items() if "secret" in repr(ask())}

    assert naming() == asks.keys()
    watcher.configure('ignore = ["secret.*"]')
    assert naming() == set()
    assert sources(kb) == {"hr/terms.txt"}
    waiting = {file.path: file.problem.code for file in kb.status().files if file.problem}
    assert waiting == {path: "ignored" for path in files if "secret" in path}


def test_with_no_watcher_a_list_does_not_name_an_excluded_file_that_was_deleted(watcher):
    watcher.write("terms.txt", "Refunds take some days.")
    watcher.write("hr/secret.pdf", b"%PDF-1.4 cut short")
    watcher.settle()
    watcher.is_stopped = True
    watcher.delete("hr/secret.pdf")
    found = watcher.kb.scoped(exclude="hr").documents()
    assert [document.source for document in found.documents] == ["terms.txt"] and not found.warnings


def test_a_file_that_was_only_touched_or_changed_back_is_in_every_answer(stopped):
    edit(stopped)
    assert not saying(stopped)
    edit(stopped, "thirty")
    for path, text in OLD.items():
        stopped.write(path, text)
    assert saying(stopped) == ANSWERS.keys() - {"status"}
    result = stopped.kb.search("refunds")
    assert not result.warnings and not any(hit.stale for hit in result.hits)


def test_a_table_that_gained_rows_gives_no_total_until_they_are_read(watcher):
    rows, total = "Item,Amount\nLamp,10\nDesk,20\n", 'SELECT sum("Amount") FROM t1'
    watcher.write("sales.csv", rows)
    watcher.settle()
    watcher.is_stopped = True
    watcher.write("sales.csv", rows + "Chair,5\n")
    with pytest.raises(DropdexError, match="new lines") as refusal:
        watcher.kb.query("sales.csv", total)
    assert refusal.value.problem.code == "not_indexed"
    assert sources(watcher.kb, "lamp") == {"sales.csv"}
    watcher.is_stopped = False
    watcher.settle()
    assert [list(row) for row in watcher.kb.query("sales.csv", total).rows] == [[35]]


def test_an_unchanged_file_is_in_every_answer(stopped):
    assert saying(stopped) == ANSWERS.keys()


def test_a_search_names_the_file_that_it_left_out_but_not_an_ignored_one(stopped):
    edit(stopped)
    assert warnings(stopped.kb) == {"changed": (TERMS,)}
    assert [warning.paths for warning in stopped.kb.recall("refunds days", scope="hr").warnings] == [(FACT,)]
    stopped.delete(TERMS)
    assert warnings(stopped.kb) == {"deleted": (TERMS,)}
    stopped.configure('ignore = ["hr"]')
    assert warnings(stopped.kb) == {}


def test_the_places_of_withheld_hits_are_filled_however_many_they_are(watcher):
    many = watcher.fill("old", 40) | watcher.fill("hidden", 3)
    watcher.write("kept.txt", "One crate.")
    watcher.settle()
    watcher.is_stopped = True
    for path in many:
        watcher.write(path, (watcher.knowledge / path).read_text().replace("lanterns", "blankets"))
    result = watcher.kb.scoped(exclude="hidden").search("Which crate holds lanterns?", limit=2)
    assert [hit.source for hit in result.hits] == ["kept.txt"]
    assert [warning.count for warning in result.warnings] == [40] and "hidden" not in repr(result)


def test_a_list_counts_no_deleted_file_even_beyond_its_page(stopped):
    stopped.delete("other.txt")
    assert stopped.kb.documents(limit=1).total == 1


def test_a_view_whose_files_are_all_withdrawn_is_empty(stopped):
    assert not stopped.kb.scoped("hr").readiness().empty
    stopped.delete(TERMS)
    assert stopped.kb.scoped("hr").readiness().empty and not stopped.kb.readiness().empty


def test_a_file_leaves_a_view_as_soon_as_its_metadata_is_edited(watcher):
    watcher.write("a.md", "---\naudience: public\n---\nRefunds take days.")
    watcher.settle()
    watcher.is_stopped, public = True, watcher.kb.scoped(where={"audience": "public"})
    assert public.documents().total == 1
    watcher.write("a.md", "---\naudience: secret\n---\nRefunds take days.")
    assert not sources(public) and not public.documents().total


def test_while_the_embedder_is_down_an_edit_answers_with_its_new_text(indexed):
    indexed.worker.failing = EmbedJob
    edit(indexed)
    indexed.run(5)
    assert not saying(indexed)
    assert saying(indexed, "twenty") == ANSWERS.keys() - {"recall"}


def test_while_no_worker_runs_an_edit_is_withheld(indexed):
    indexed.worker.is_running = False
    edit(indexed)
    indexed.run(5)
    assert not saying(indexed) and warnings(indexed.kb) == {"pending": (TERMS,)}
    indexed.knowledge.rename(indexed.root / "away")  # The ledger knows of the edit.
    assert not saying(indexed) and indexed.kb.facts() == []


def test_when_the_new_version_fails_the_old_one_does_not_answer(indexed):
    indexed.write(TERMS, b"%PDF-1.4 and nothing else")
    indexed.write(FACT, "---\nimportance: high\n---\nRefunds take fourteen days.")
    indexed.settle()
    assert indexed.states() == {TERMS: "corrupt", FACT: "bad_fact", "other.txt": "indexed"}
    assert not saying(indexed) and not any(file.stale for file in indexed.status().files)


@pytest.mark.parametrize("is_read_first", [True, False])
def test_a_pdf_that_is_locked_and_then_moved_has_no_text_at_its_new_path(watcher, is_read_first):
    watcher.write("hr/pay.pdf", pdf("Refunds take thirty days."))
    watcher.settle()
    watcher.worker.is_running = is_read_first
    watcher.write("hr/pay.pdf", pdf("Refunds take thirty days.", password="sesame"))
    watcher.run(8)
    watcher.move("hr/pay.pdf", "public/pay.pdf")
    watcher.run(2)
    assert not sources(watcher.kb.scoped("public")) and not watcher.searchable()


def test_the_same_bytes_answer_while_they_are_read_with_other_settings(indexed):
    indexed.worker.is_running = False
    indexed.configure('[[files]]\nglob = "*.md"\nencoding = "cp1252"')
    indexed.run(5)
    assert {hit.source: hit.stale for hit in indexed.kb.search("refunds days").hits} == {
        TERMS: True,
        "other.txt": False,
    }


def test_files_of_a_mass_deletion_do_not_answer_and_return_for_free(watcher):
    paths = sorted(watcher.fill("depot", 24))
    watcher.settle()
    contents, jobs = (
        {path: (watcher.knowledge / path).read_text() for path in paths[2:]},
        len(watcher.broker.jobs),
    )
    for path in contents:
        watcher.delete(path)
    watcher.run_until(lambda: "mass_delete" in watcher.alerts())
    assert (
        sources(watcher.kb, "crate", limit=50)
        == {d.source for d in watcher.kb.documents().documents}
        == {*paths[:2]}
    )
    assert list(warnings(watcher.kb, "crate")) == ["mass_delete"]
    watcher.knowledge.rename(watcher.root / "away")
    assert sources(watcher.kb, "crate", limit=50) == {*paths[:2]}
    (watcher.root / "away").rename(watcher.knowledge)
    for path, text in contents.items():
        watcher.write(path, text)
    watcher.run_until(lambda: not watcher.alerts() and not watcher.status().counts["pending"])
    assert sources(watcher.kb, "crate", limit=50) == {*paths} and len(watcher.broker.jobs) == jobs


@pytest.mark.parametrize("is_unmounted", [False, True])
def test_a_folder_that_cannot_be_reached_still_answers_with_a_warning(stopped, is_unmounted):
    stopped.knowledge.rename(stopped.root / "away")
    if is_unmounted:  # That leaves an empty folder, on another device than the one that was scanned.
        stopped.knowledge.mkdir()
        with stopped.ledger.transaction() as db:
            keyvalue.FOLDER_IDENTITY.set(db, FolderIdentity("999 1 1", []))
    assert saying(stopped) == ANSWERS.keys()
    assert list(warnings(stopped.kb)) == ["folder_missing"]


@pytest.mark.parametrize("seconds", [0, 5])
def test_a_folder_that_was_deleted_and_made_again_does_not_answer(indexed, seconds):
    indexed.knowledge.rename(indexed.root / "trash")
    indexed.knowledge.mkdir()
    indexed.is_stopped = not seconds
    indexed.run(seconds)
    assert saying(indexed) <= {"status"} and "deleted" in warnings(indexed.kb)


def test_a_deleted_folder_does_not_answer_through_a_link_to_it(watcher):
    watcher.write("2026/terms.md", OLD[TERMS])
    (watcher.knowledge / "current").symlink_to("2026")
    watcher.settle()
    assert watcher.kb.read("current/terms.md").passages
    shutil.rmtree(watcher.knowledge / "2026")
    assert not sources(watcher.kb)
    watcher.run(40)
    assert not watcher.searchable()


def test_an_edited_fact_is_listed_as_it_is_now(stopped):
    edit(stopped)
    assert [fact.text for fact in stopped.kb.facts()] == ["Refunds take twenty days."]


def test_a_new_ignore_rule_applies_although_another_setting_is_wrong(indexed):
    indexed.configure('ignore = ["hr"]\nno_such_key = 1')
    assert saying(indexed) == set()


def test_an_error_suggests_no_file_that_is_deleted_or_ignored(stopped):
    stopped.delete("other.txt")
    stopped.configure('ignore = ["terms.md"]')
    for source in ("hr", "other", "terms"):
        with pytest.raises(DropdexError) as refusal:
            stopped.kb.read(source)
        assert not {"terms.md", "other.txt"} & set(re.findall(r"\w+\.\w+", str(refusal.value)))


def test_a_hung_share_delays_one_search_and_the_other_folders_are_still_checked(stopped, monkeypatch):
    released, stuck, scan = threading.Event(), [], inspection.scan_folder

    def hanging(settings, name, progress):
        if name.startswith(b"hr/"):
            stuck.append(name)
            released.wait()
        return scan(settings, name, progress)

    monkeypatch.setattr(inspection, "scan_folder", hanging)
    monkeypatch.setattr(timeouts, "FILE_SECONDS", 0.5)
    stopped.delete("other.txt")
    try:
        for _ in range(3):
            assert sources(stopped.kb) == {TERMS}
        assert warnings(stopped.kb) == {"deleted": ("other.txt",), "folder_missing": (TERMS,)}
        assert len(stuck) == 1
    finally:
        released.set()


def test_a_file_that_is_swapped_for_one_with_its_size_and_times_is_withheld(stopped):
    before = os.stat(file := stopped.knowledge / "other.txt")
    file.write_text(file.read_text().replace("Bicycles", "Scooters"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "other.txt" not in sources(stopped.kb, "Bicycles")


@pytest.mark.parametrize(
    ("path", "text", "answers"),
    [
        ("a.log", "Refunds take 3\n", True),
        ("a.csv", "Item,Days\nRefunds,3\n", True),
        ("a.txt", "Refunds take 3", False),
        ("a.html", "<html><body><p>Refunds take 3\n", False),
    ],
)
def test_only_a_file_of_lines_that_gained_whole_lines_still_answers(watcher, path, text, answers):
    watcher.write(path, text)
    watcher.settle()
    watcher.is_stopped = True
    watcher.write(path, text + "0\n")
    assert [hit.stale for hit in watcher.kb.search("refunds").hits] == [True] * answers


ARCHIVE = zip_of({"menu.txt": "Soup is served.", "pay/salaries, 2026.txt": "Salaries are secret."})


def salaries(watcher):
    return {hit.source for hit in watcher.kb.search("salaries secret").hits if "Salaries" in hit.text}


@pytest.mark.parametrize("paths", [["hr/a.zip", "public/a.zip"], ["public/a.zip", "hr/a.zip"]])
@pytest.mark.parametrize("seconds_apart", [0, 5])
def test_each_copy_of_an_archive_follows_the_rules_of_its_own_path(watcher, paths, seconds_apart):
    watcher.configure('ignore = ["public/**/salaries*"]')
    for path in paths:
        watcher.write(path, ARCHIVE)
        watcher.run(seconds_apart)
    watcher.run(3)
    assert {path: "Salaries" in text for path, text in watcher.live().items()} == {
        "hr/a.zip": True,
        "public/a.zip": False,
    }


def test_an_archive_that_is_moved_under_a_rule_loses_its_member(watcher):
    watcher.configure('ignore = ["public/**/salaries*"]')
    watcher.write("hr/a.zip", ARCHIVE)
    watcher.settle()
    watcher.move("hr", "public")
    for _ in range(10):
        watcher.run(0.5)
        assert not salaries(watcher)
    assert sources(watcher.kb, "soup") == {"public/a.zip"}


@pytest.mark.parametrize("pattern", ["salaries, *", "pay", "hr/a.zip/inner.zip/pay/*", "inner.zip"])
def test_a_member_that_is_newly_ignored_does_not_answer_while_its_archive_waits(watcher, pattern):
    watcher.write("hr/a.zip", zip_of({"inner.zip": ARCHIVE, "more.txt": "Soup is hot."}))
    watcher.write("b.zip", zip_of({"soup.txt": "Soup is cold."}))
    watcher.settle()
    assert salaries(watcher)
    watcher.worker.is_running = False
    watcher.configure(f'ignore = ["{pattern}"]')
    for seconds in (0, 5):
        watcher.run(seconds)
        assert not salaries(watcher) and sources(watcher.kb, "soup") == {"b.zip"}
    watcher.worker.is_running = True
    watcher.settle()
    assert not salaries(watcher) and sources(watcher.kb, "soup") == {"b.zip", "hr/a.zip"}


def test_a_copied_project_answers_before_its_first_sync(stopped):
    stopped.knowledge.rename(stopped.root / "original")
    shutil.copytree(stopped.root / "original", stopped.knowledge)
    assert saying(stopped) == ANSWERS.keys() - {"status"}


def test_an_answer_that_finds_an_edit_has_the_watcher_scan_that_file(indexed, monkeypatch):
    """A share may send no events. The watcher is stepped while the search sleeps."""
    indexed.sends_events = False
    edit(indexed)
    monkeypatch.setattr(freshness.Freshness, "_is_watched", lambda *_: True)
    clock = SimpleNamespace(monotonic=indexed.clock.monotonic, sleep=lambda _: indexed.run(0.25, 0.25))
    monkeypatch.setattr(freshness, "time", clock)
    assert "twenty days" in indexed.kb.search("refunds").hits[0].text
    assert "twenty days" in indexed.kb.recall("refunds", scope="hr").facts[0].text

    indexed.worker.is_running, began = False, indexed.clock.elapsed
    edit(indexed, "eleven")
    for _ in range(3):  # Only the first waits.
        assert TERMS not in sources(indexed.kb)
    assert indexed.clock.elapsed - began == pytest.approx(freshness.WAIT_SECONDS, abs=0.5)
