import csv
import io
from dataclasses import replace
from datetime import UTC, datetime

from dropdex.cli import status_formats
from dropdex.status import build_status
from dropdex.web.rendering import render_html


def test_a_report_says_what_happened_since_a_time(watcher):
    for name in ("kept", "edited", "old", "gone", "other/edited"):
        watcher.write(f"{name}.txt", f"The text of {name}.")
    watcher.settle()
    watcher.run(120)
    since = datetime.fromtimestamp(watcher.clock.now(), UTC)
    watcher.write("broken.pdf", "%PDF-1.7 cut")
    for number in range(15):
        watcher.write("busy.txt", f"Version {number}.")
        watcher.settle()
    watcher.write("edited.txt", "New text.")
    (watcher.root / "knowledge/old.txt").rename(watcher.root / "knowledge/new.txt")
    (watcher.root / "knowledge/gone.txt").unlink()
    watcher.run(120)

    def report(scopes):
        return build_status(
            watcher.context.settings, watcher.ledger, scopes, since=since, now=watcher.clock.now()
        )

    status = report(None)
    assert status.changes.by_kind() == {
        "added": ["broken.pdf", "busy.txt"],
        "changed": ["busy.txt", "edited.txt"],
        "moved": ["new.txt"],
        "removed": ["gone.txt"],
        "failed": ["broken.pdf"],
    }
    [alert] = status.changes.alerts
    assert alert.kind == "file_failed" and alert.seconds > 100
    rows = {row["path"]: row["changes"] for row in csv.DictReader(io.StringIO(status_formats.as_csv(status)))}
    assert (rows["gone.txt"], rows["busy.txt"], rows["kept.txt"]) == ("removed", "added changed", "")
    for show in (status_formats.as_csv, status_formats.as_markdown, render_html):
        assert "gone.txt" in show(status) and "open for" in show(status)
        assert ["No watcher" in show(replace(status, watching=each)) for each in (False, True)] == [
            True,
            False,
        ]
        scoped = show(report(("other",)))
        assert "covers other." in scoped and "no changes" in scoped and "broken" not in scoped


def changes(watcher, since, *scopes):
    since, now = datetime.fromtimestamp(since, UTC), watcher.clock.now()
    status = build_status(watcher.context.settings, watcher.ledger, scopes or None, since=since, now=now)
    return {kind: paths for kind, paths in status.changes.by_kind().items() if paths}


def test_a_file_that_is_moved_out_of_a_scope_is_removed_from_it(watcher):
    watcher.fill("hr/old", 2)
    watcher.run(120)
    since = watcher.clock.now()
    watcher.move("hr/old/0.txt", "hr/new/0.txt")
    watcher.move("hr/old/1.txt", "it/1.txt")
    watcher.run(120)
    assert changes(watcher, since) == {"moved": ["hr/new/0.txt", "it/1.txt"]}
    assert changes(watcher, since, "hr") == {"moved": ["hr/new/0.txt"], "removed": ["hr/old/1.txt"]}
    assert changes(watcher, since, "hr/old") == {"removed": ["hr/old/0.txt", "hr/old/1.txt"]}


def test_a_file_that_new_settings_read_again_has_not_changed(watcher):
    watcher.write("broken.pdf", "%PDF-1.7 cut")
    watcher.run(120)
    since = watcher.clock.now()
    watcher.configure('[pdf]\npasswords = ["open"]')
    watcher.run(120)
    assert changes(watcher, since) == {"failed": ["broken.pdf"]}
