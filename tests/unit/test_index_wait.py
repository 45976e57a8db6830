from types import SimpleNamespace

import pytest

from dropdex.api import index_wait
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.ledger import Ledger


@pytest.mark.parametrize("timeout", [10, float("inf")])
def test_a_wait_for_a_stalled_watcher_ends_when_the_clock_is_set_back(tmp_path, monkeypatch, timeout):
    settings, slept = Settings(tmp_path), []
    settings.knowledge.mkdir()
    (settings.knowledge / "a.md").write_text("Never indexed.")

    def sleep(seconds):
        slept.append(seconds)
        assert len(slept) < 100

    clock = SimpleNamespace(sleep=sleep, monotonic=lambda: len(slept), time=lambda: 1e9 - 3600 * len(slept))
    monkeypatch.setattr(index_wait, "time", clock)
    with state_dir.hold_lock(settings.state, "watch"):
        problem = index_wait._Wait(settings, Ledger(settings.state), b"a.md").wait_for_watcher(timeout)
    assert problem.code == "watcher_stalled"
