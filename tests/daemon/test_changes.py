import csv
import io
import re
import time
from dataclasses import replace
from datetime import UTC, datetime

from dropdex.cli import status_formats
from dropdex.model.results.report_text import describe_alert, describe_paths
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
        assert ["not being watched" in show(replace(status, watching=each)) for each in (False, True)] == [
            True,
            False,
        ]
        scoped = show(report(("other",)))
        assert "covers other." in scoped and "no changes" in scoped and "broken" not in scoped


def report_since(watcher, since, *scopes):
    since, now = datetime.fromtimestamp(since, UTC), watcher.clock.now()
    return build_status(watcher.context.settings, watcher.ledger, scopes or None, since=since, now=now)


def changes(*arguments):
    return {kind: paths for kind, paths in describe_paths(report_since(*arguments).changes).items() if paths}


def test_a_file_that_is_moved_out_of_a_scope_is_removed_from_it(watcher):
    watcher.fill("hr/old", 2)
    watcher.run(120)
    since = watcher.clock.now()
    watcher.move("hr/old/0.txt", "hr/new/0.txt")
    watcher.move("hr/old/1.txt", "it/1.txt")
    watcher.run(120)
    assert changes(watcher, since) == {"moved": ["hr/old/0.txt → hr/new/0.txt", "hr/old/1.txt → it/1.txt"]}
    assert changes(watcher, since, "it") == {"moved": ["it/1.txt"]}
    assert changes(watcher, since, "hr") == {
        "moved": ["hr/old/0.txt → hr/new/0.txt"],
        "removed": ["hr/old/1.txt"],
    }
    assert changes(watcher, since, "hr/old") == {"removed": ["hr/old/0.txt", "hr/old/1.txt"]}


def test_a_file_that_new_settings_read_again_has_not_changed(watcher):
    watcher.write("broken.pdf", "%PDF-1.7 cut")
    watcher.run(120)
    since = watcher.clock.now()
    watcher.configure('[pdf]\npasswords = ["open"]')
    watcher.run(120)
    assert changes(watcher, since) == {"failed": ["broken.pdf"]}


def test_a_file_that_comes_back_elsewhere_and_moves_on_is_one_move(watcher):
    watcher.write("a.txt", "The lantern.")
    watcher.run(120)
    since = watcher.clock.now()
    watcher.delete("a.txt")
    watcher.run(60)
    watcher.write("b.txt", "The lantern.")
    watcher.run(60)
    watcher.move("b.txt", "c.txt")
    watcher.run(60)
    assert changes(watcher, since) == {"moved": ["a.txt → c.txt"]}


def test_an_alert_that_opens_again_is_reported_from_its_first_opening(watcher):
    watcher.run(5)
    since = watcher.clock.now()
    for _ in range(2):
        watcher.configure("workers = -1")
        watcher.run(60)
        watcher.configure("")
        watcher.run(100)
    (alert,) = report_since(watcher, since).changes.alerts
    assert alert.opened_at.timestamp() - since < 5 and 110 < alert.seconds < 130
    assert "opened 2 times" in describe_alert(alert)


def test_every_format_says_when_the_period_is_longer_than_the_history(watcher):
    status = report_since(watcher, watcher.clock.now() - 90 * 86_400)
    for show in (status_formats.as_csv, status_formats.as_markdown, render_html):
        assert "kept for 30 days" in show(status)


def test_the_report_of_a_stopped_watcher_says_so_and_tells_past_failures_from_present_ones(watcher):
    since = watcher.clock.now()
    watcher.write("mended.pdf", "%PDF-1.7")
    watcher.settle()
    watcher.delete("mended.pdf")
    watcher.fill("new", 11)
    watcher.run_until(lambda: set(watcher.states().values()) == {"indexed"})
    html = render_html(replace(report_since(watcher, since), watching=False))
    assert "<h1>Not watching</h1>" in html and 'class="verdict warning"' in html
    assert "1 failed earlier, not now" in html
    assert re.search(r"<details>\s*<summary>12 added", html)
    assert html.index('id="problems"') < html.index('id="changes"')


def test_the_report_has_one_time_zone(watcher, monkeypatch):
    watcher.write("broken.pdf", "%PDF-1.7")
    watcher.settle()
    status = report_since(watcher, watcher.clock.now() - 1000)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        html = render_html(status)
    time.tzset()
    assert set(re.findall(r"\d-\d\d \d\d:\d\d ?(\w*)", html)) == {"JST"}
