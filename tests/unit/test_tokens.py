import json
import os
import shutil
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from dropdex.config.state_dir import hold_lock, make_state
from dropdex.errors import Unavailable, UsageError
from dropdex.web import owner
from dropdex.web.tokens import TokenStore


@pytest.fixture
def tokens(tmp_path):
    return TokenStore(tmp_path / "state")


def test_a_token_reads_everything_and_writes_nothing_unless_made_otherwise(tokens):
    token, _ = tokens.create("crew")
    grant = tokens.find(token)
    assert (grant.name, grant.scopes, grant.write) == ("crew", None, ())
    assert tokens.find(token[:-1]) is tokens.find("") is tokens.find("\ud800") is None


@pytest.mark.parametrize(
    ("scopes", "write", "expected"),
    [
        (["/hr", "customer/asha"], ["customer/asha"], (("customer/asha", "hr"), ("customer/asha",))),
        (["hr"], None, (("hr",), ("hr",))),
        (None, ["notes"], (None, ("notes",))),
        (None, None, (None, None)),
    ],
)
def test_reading_and_writing_are_bound_apart(tokens, scopes, write, expected):
    grant = tokens.find(tokens.create("crew", scopes, write)[0])
    assert (grant.scopes, grant.write) == expected


@pytest.mark.parametrize(
    ("name", "scopes", "write", "code"),
    [
        ("", None, (), "bad_token_name"),
        ("two\nlines", None, (), "bad_token_name"),
        ("crew", [], (), "bad_scope"),
        ("crew", ["customer/"], (), "bad_scope"),
        ("crew", None, [""], "bad_scope"),
        ("crew", ["customer/asha"], ["customer/ashagrace"], "scope_denied"),
    ],
)
def test_a_wrong_request_makes_no_token(tokens, name, scopes, write, code):
    with pytest.raises(UsageError) as refusal:
        tokens.create(name, scopes, write)
    assert refusal.value.problem.code == code
    assert tokens.grants() == []


def test_tokens_are_stored_hashed_and_private(tokens):
    token, _ = tokens.create("crew")
    folder = tokens.path.parent
    assert not any(token[4:] in path.read_text() for path in folder.iterdir())
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, tokens.path)] == [0o700, 0o600]


def test_a_name_is_used_once_at_a_time(tokens):
    first, _ = tokens.create("crew")
    with pytest.raises(UsageError, match="already"):
        tokens.create("crew")
    tokens.revoke("crew")
    second, _ = tokens.create("crew")
    assert (tokens.find(first), tokens.find(second).name) == (None, "crew")


def test_a_leaked_token_is_revoked_by_its_value_and_never_echoed(tokens):
    token, _ = tokens.create("crew")
    assert tokens.revoke(token).name == "crew"
    assert tokens.grants() == []
    with pytest.raises(UsageError) as refusal:
        tokens.revoke(token)
    assert token not in str(refusal.value)


def test_an_unknown_name_is_neither_revoked_nor_confirmed(tokens):
    for attempt in (lambda: tokens.revoke("nobody"), lambda: tokens.confirm(["nobody"])):
        with pytest.raises(UsageError, match="no token named"):
            attempt()


def test_tokens_made_at_once_are_all_kept(tokens):
    tokens.create("first")
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda number: tokens.create(f"crew{number}")[0], range(16)))
    assert all(map(tokens.find, made))


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"a": {"name": "crew"}}', b'{"\xff": 1}'])
def test_a_damaged_file_accepts_nothing_and_is_not_overwritten(tokens, damage):
    token, _ = tokens.create("crew")
    tokens.path.write_bytes(damage)
    for attempt in (lambda: tokens.find(token), lambda: tokens.create("other")):
        with pytest.raises(Unavailable, match="backup"):
            attempt()
    assert tokens.path.read_bytes() == damage


def waiting(tokens):
    return {grant.name for grant in tokens.grants() if grant.waiting}


def into_an_empty_folder(backup, state):
    shutil.rmtree(state)
    shutil.copytree(backup, state)


def over_the_files(backup, state):
    shutil.copytree(backup, state, copy_function=shutil.copyfile, dirs_exist_ok=True)


def by_moving_the_backup(backup, state):
    shutil.rmtree(state)
    backup.rename(state)


@pytest.mark.parametrize("restore", [into_an_empty_folder, over_the_files, by_moving_the_backup])
def test_after_a_restore_each_token_waits_until_it_is_confirmed(tokens, tmp_path_factory, restore):
    state, backup = tokens.path.parent, tmp_path_factory.mktemp("backup") / "state"
    tokens.create("leaked")
    tokens.create("crew")
    shutil.copytree(state, backup)
    tokens.revoke("leaked")
    time.sleep(0.02)  # An inode may be given out again, and creation times advance in ticks.
    tokens.create("later")
    assert waiting(tokens) == set()
    restore(backup, state)
    assert waiting(tokens) == {"leaked", "crew"}
    tokens.create("new")
    assert [grant.name for grant in tokens.confirm(["crew"])] == ["crew"]
    assert waiting(tokens) == {"leaked"}
    tokens.confirm(None)
    assert waiting(tokens) == set()


def test_renaming_the_project_or_changing_its_mode_is_no_restore(tokens):
    tokens.create("crew")
    tokens.path.chmod(0o400)
    assert waiting(TokenStore(tokens.path.parent.rename(tokens.path.parent.with_name("other")))) == set()


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copyfile])
def test_a_token_of_the_first_format_waits_only_in_a_copy(tokens, tmp_path_factory, monkeypatch, copy):
    make_state(state := tokens.path.parent)
    stored = {"name": "crew", "scopes": None, "write": [], "created_at": datetime.now(UTC).isoformat()}
    tokens.path.write_text(json.dumps({"digest": stored}))
    assert waiting(tokens) == set()
    monkeypatch.setattr("dropdex.web.tokens._WRITE_SECONDS", 0.05)
    time.sleep(0.1)
    state = shutil.copytree(state, tmp_path_factory.mktemp("restored") / "state", copy_function=copy)
    assert waiting(TokenStore(state)) == {"crew"}


def test_a_file_of_the_first_format_that_appears_after_the_migration_is_a_backup(tokens):
    make_state(tokens.path.parent)
    stored = {"name": "crew", "scopes": None, "write": [], "created_at": datetime.now(UTC).isoformat()}
    tokens.path.write_text(backup := json.dumps({"digest": stored}))
    tokens.migrate()
    assert waiting(tokens) == set()
    tokens.path.unlink()
    tokens.path.write_text(backup)
    assert waiting(tokens) == {"crew"}


def test_a_backup_of_hard_links_is_a_backup_too(tokens, tmp_path_factory):
    tokens.create("crew")
    backup = shutil.copytree(
        tokens.path.parent, tmp_path_factory.mktemp("links") / "state", copy_function=os.link
    )
    assert (waiting(tokens), waiting(TokenStore(backup))) == (set(), {"crew"})


def test_the_owners_link_is_that_of_the_watcher_that_is_starting_and_not_an_earlier_one(
    tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: 1)
        earlier = owner.issue(tmp_path, "http://127.0.0.1:1", restarted=False)
    assert owner.of_running_watcher(tmp_path) is None
    issued = []
    monkeypatch.setattr(
        time, "sleep", lambda _: issued.append(owner.issue(tmp_path, earlier.address, restarted=False))
    )
    with hold_lock(tmp_path, "watch"):
        assert [owner.of_running_watcher(tmp_path)] == issued and issued[0].token != earlier.token
