import pytest

from tests.daemon.stepped import SteppedWatcher


@pytest.fixture
def watcher(tmp_path):
    watcher = SteppedWatcher(tmp_path / "project")
    yield watcher
    watcher.close()
