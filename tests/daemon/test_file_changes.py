"""What the watcher makes of `move`, `remove` and `restore`."""

import pytest

from dropdex.errors import UsageError
from dropdex.folder import drafts, trash
from dropdex.ledger.pipeline.requests import Compact, Scan


@pytest.fixture
def kb(watcher):
    watcher.write("hr/a.md", "---\ntags: public\n---\nThe lighthouse is painted every spring.")
    watcher.write("hr/b.md", "Salaries are secret.")
    watcher.settle()
    return watcher.kb


def kept(watcher):
    return list((watcher.root / ".dropdex/trash").iterdir())


def test_a_removed_file_leaves_the_index_at_once(watcher, kb):
    kb.remove("hr/a.md")
    assert (set(watcher.searchable()), kb.find("lighthouse").total) == ({"hr/b.md"}, 0)


def test_removing_most_files_opens_no_alert(watcher, kb):
    paths = watcher.fill("old", 21)
    watcher.settle()
    for path in paths:
        kb.remove(path)
    watcher.event(*paths)
    watcher.run(5)
    assert (watcher.ever_alerted(), set(watcher.searchable())) == (set(), {"hr/a.md", "hr/b.md"})


def test_a_moved_file_is_searchable_with_no_worker(watcher, kb):
    watcher.workers.clear()
    kb.move("hr/a.md", "it/new.md", wait=False)
    watcher.request(Scan(("hr/a.md", "it/new.md")))
    watcher.settle()
    assert set(watcher.live()) == {"it/new.md", "hr/b.md"}


def test_a_view_with_conditions_cannot_touch_or_detect_a_hidden_file(watcher, kb):
    view = kb.scoped("hr", write="hr", where={"tags": "public"})

    def code(call, *arguments, **options):
        with pytest.raises(UsageError) as caught:
            call(*arguments, **options)
        return caught.value.problem.code

    for path in ("hr/b.md", "hr/none.md"):
        assert (code(view.remove, path), code(view.move, "hr/a.md", path)) == ("no_such_file", "scope_denied")
    assert code(view.upload, b"x", "hr/b.md", overwrite=True) == "scope_denied"
    assert (view.remove("hr/a.md").path, view.trash()) == ("hr/a.md", [])


def test_the_trash_expires_after_30_days(watcher, kb):
    at, settings = kb.remove("hr/a.md").trashed_at.timestamp(), watcher.settings.current()
    (watcher.root / ".dropdex/trash/1-unfinished").touch()
    trash.sweep(settings, at + 29 * 86_400)
    assert (len(kept(watcher)), trash.notes(settings, at + 31 * 86_400)) == (2, [])
    trash.sweep(settings, at + 31 * 86_400)
    assert kept(watcher) == []


def test_compacting_empties_the_trash(watcher, kb):
    kb.remove("hr/a.md")
    watcher.request(Compact())
    assert kept(watcher) == []


def test_a_scan_removes_the_draft_of_a_killed_upload_and_not_that_of_a_running_one(watcher):
    watcher.write("hr/.dropdex-upload-killed", "half")
    with drafts.written(watcher.settings.current(), b"hr/a.txt", [b"half"], 0) as running:
        watcher.request(Scan())
        assert [path.name.encode() for path in (watcher.knowledge / "hr").iterdir()] == [running.name]
