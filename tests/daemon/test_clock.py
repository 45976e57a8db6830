import pytest

DAY = 86_400
BAD_PDF = "%PDF-1.4 and nothing else"


@pytest.mark.parametrize("seconds", [6, 26, DAY])
def test_a_sleep_opens_no_alert(watcher, seconds):
    watcher.fill("a", 3)
    watcher.run(3)
    for first in watcher.watcher.loops:  # Any thread may be the first to wake.
        watcher.clock.elapsed += seconds
        first.run_once(watcher.context)
        watcher.run(3)
    assert not watcher.ever_alerted() and len(watcher.status().workers) == 1


@pytest.mark.parametrize("jump", [-DAY, DAY])
def test_work_goes_on_after_the_clock_is_set(watcher, jump):
    watcher.write("half.pdf", BAD_PDF)
    watcher.run(2)
    watcher.clock.epoch += jump
    watcher.sends_events = False
    watcher.write("a.txt", "Only a periodic scan finds this.")
    assert watcher.settle() < 32
    assert watcher.states() == {"a.txt": "indexed", "half.pdf": "corrupt"}


def test_notifications_go_on_after_the_clock_is_set_back(watcher, hook):
    watcher.configure(f"alert_urls = ['{hook.url}']")
    watcher.write("one.pdf", BAD_PDF)
    watcher.run_until(lambda: hook.heard("file_failed"))
    watcher.clock.epoch -= DAY
    watcher.write("two.pdf", BAD_PDF + ".")
    watcher.run_until(lambda: len(hook.heard("file_failed")) == 2, limit=30)
    watcher.delete("one.pdf")
    watcher.delete("two.pdf")
    watcher.run_until(lambda: hook.heard("file_failed", "resolved"), limit=30)
