import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from dropdex.errors import Unavailable, UsageError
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
def test_a_wrong_request_makes_no_token_and_leaves_the_api_as_it_was(tokens, name, scopes, write, code):
    with pytest.raises(UsageError) as refusal:
        tokens.create(name, scopes, write)
    assert refusal.value.problem.code == code
    assert not tokens.ever_made()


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
    assert tokens.grants() == [] and tokens.ever_made()
    with pytest.raises(UsageError) as refusal:
        tokens.revoke(token)
    assert token not in str(refusal.value)


def test_revoking_nothing_does_not_close_the_api(tokens):
    with pytest.raises(UsageError, match="no token named"):
        tokens.revoke("nobody")
    assert not tokens.ever_made()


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
    assert tokens.ever_made() and tokens.path.read_bytes() == damage
