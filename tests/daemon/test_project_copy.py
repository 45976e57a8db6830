"""Which state folders keep the project's id."""

import shutil
from dataclasses import replace

import pytest

from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.ledger.keyvalue import Home
from dropdex_workers.watcher.project_copy import is_copy
from dropdex_workers.watcher.startup import open_ledger


def start(root):
    """The id with which a watcher would run."""
    settings = Settings(root)
    with state_dir.hold_lock(settings.state, "watch"):
        open_ledger(settings, check=False).close()
    return state_dir.project_id(settings.state)


@pytest.fixture
def original(tmp_path):
    start(tmp_path / "original")
    return tmp_path / "original"


@pytest.mark.parametrize("without", ["nothing", "ledger.sqlite3*", "home"])
def test_a_copy_gets_its_own_id_once(original, tmp_path, without):
    first = start(original)
    copy = shutil.copytree(original, tmp_path / "copy", ignore=shutil.ignore_patterns(without))
    assert start(copy) == start(copy) != first == start(original)


def test_a_moved_project_keeps_its_id(original, tmp_path):
    assert start(original) == start(original.rename(tmp_path / "moved"))


def test_a_backup_that_is_restored_at_its_place_keeps_its_id(original, tmp_path):
    first, aside = start(original), original.rename(tmp_path / "aside")
    (original / ".dropdex").mkdir(parents=True)
    for name in ("id", "ledger.sqlite3"):
        shutil.copy(aside / ".dropdex" / name, original / ".dropdex")
    assert start(original) == first != start(aside)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"host": "a new container"}, False),
        ({"machine": ""}, False),
        ({"host": "another host", "inode": 8}, True),
        ({"machine": "a clone"}, True),
    ],
)
def test_another_host_with_the_same_path(tmp_path, changes, expected):
    before = Home("id", "machine", "host", bytes(tmp_path), 7)
    assert is_copy(before, replace(before, **changes)) == expected
