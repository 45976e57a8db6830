"""API tokens. They are kept hashed, in a file of their own, since the ledger is disposable.

Each token is stored with the identity of the file that it was written to. A restored backup is another file, and may
hold tokens that were revoked since, so its tokens wait until the owner confirms them.
"""

import hashlib
import os
import re
import secrets
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import msgspec

from dropdex.config.state_dir import lock_folder, make_state
from dropdex.errors import Unavailable, UsageError
from dropdex.folder.identity import Identity, identity_of
from dropdex.model.paths.scopes import Scopes, parse_scopes, within
from dropdex.model.results.reports import to_datetime

FILE_NAME = "tokens.json"
CONFIRM = (
    "Check `dropdex token list`, revoke any that should not be there, and run `dropdex token confirm --all`."
)

_NAME = re.compile(r"\w[\w.@-]{0,63}")
_WRITE_SECONDS = 2  # Far longer than writing a file of the state folder takes.


@dataclass(frozen=True)
class Grant:
    """What a token's holder may do. None is everywhere, and () nowhere."""

    name: str
    scopes: Scopes
    write: Scopes
    created_at: datetime
    exclude: tuple[str, ...] = ()
    waiting: bool = False  # It came from a backup, and is refused until the owner confirms it.
    originals: bool = False  # It may download files, which hold what the index leaves out.


@dataclass(frozen=True)
class _Stored(Grant):
    file: str | None = None  # Tokens of formats up to 10 have none.


def new_token() -> str:
    return f"ddx_{secrets.token_urlsafe(32)}"


class TokenStore:
    """The file is read on every call, so a change by another process takes effect at once."""

    def __init__(self, state: Path) -> None:
        self.path = state / FILE_NAME
        self._marker = state / "tokens.migrated"  # Once it exists, a token with no identity is from a backup.

    def find(self, token: str) -> Grant | None:
        return self._read().get(_digest(token))

    def grants(self) -> list[Grant]:
        return sorted(self._read().values(), key=lambda grant: grant.name)

    def create(
        self,
        name: str,
        scopes: Iterable[str] | None = None,
        write: Iterable[str] | None = (),
        exclude: tuple[str, ...] = (),
        originals: bool = False,
    ) -> tuple[str, Grant]:
        """Make a token, which is returned once and never stored. With `write=None` it writes wherever it reads."""
        if not _NAME.fullmatch(name):
            raise UsageError(
                "bad_token_name",
                f"{name!r} cannot name a token.",
                "Use up to 64 letters, digits and . _ @ -, and start with a letter or a digit.",
            )
        reads = parse_scopes(scopes)
        writes = reads if write is None else parse_scopes(write) if write else ()
        named = writes if writes and write else ()
        if outside := [scope for scope in named if not within(scope, reads) or within(scope, exclude)]:
            raise UsageError(
                "scope_denied",
                f"The token would write to {outside[0]!r}, which it may not read.",
                "Give that scope with --scope too, and do not exclude it.",
            )
        token, grant = (
            new_token(),
            Grant(name, reads, writes, to_datetime(time.time()), exclude, originals=originals),
        )
        with self._edit() as grants:
            if any(other.name == name for other in grants.values()):
                raise UsageError(
                    "token_exists",
                    f"There is a token named {name!r} already.",
                    f"Choose another name, or run `dropdex token revoke {name}` first.",
                )
            grants[_digest(token)] = grant
        return token, grant

    def revoke(self, name: str) -> Grant:
        """Revoke a token by its name, or by its value, for example after a leak."""
        with self._edit() as grants:
            for digest, grant in grants.items():
                if grant.name == name or digest == _digest(name):
                    return grants.pop(digest)
            raise _no_such_token(name)

    def confirm(self, names: Collection[str] | None) -> list[Grant]:
        """Accept these tokens of a restored backup again, or all of them."""
        with self._edit() as grants:
            if unknown := sorted({*(names or ())} - {grant.name for grant in grants.values()}):
                raise _no_such_token(unknown[0])
            chosen = [
                key
                for key, grant in grants.items()
                if grant.waiting and (names is None or grant.name in names)
            ]
            grants.update({key: replace(grants[key], waiting=False) for key in chosen})
            return sorted((grants[key] for key in chosen), key=lambda grant: grant.name)

    def migrate(self) -> None:
        """Give an earlier format's tokens their file's identity."""
        if not self._marker.exists() and self.path.exists():
            with self._edit():
                pass

    def _read(self) -> dict[str, Grant]:
        try:
            with self.path.open("rb") as file:
                stored = msgspec.json.decode(file.read(), type=dict[str, _Stored])
                identity, status = identity_of(file.fileno()), os.fstat(file.fileno())
                place = self._place(identity)
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError, UnicodeError):
            raise Unavailable(
                "tokens_damaged",
                f"{FILE_NAME} in the state folder cannot be read, so no token is accepted.",
                "Restore it from a backup, or write {} into it and make the tokens again.",
            ) from None
        grants = {}
        for key, each in stored.items():
            is_original = each.file == place if each.file else self._is_original(each, identity, status)
            rights = {name: value for name, value in vars(each).items() if name != "file"}
            grants[key] = replace(Grant(**rights), waiting=each.waiting or not is_original)
        return grants

    def _place(self, file: Identity) -> str:
        """The folder counts too, because a backup of hard links keeps the file's identity."""
        return f"{identity_of(self.path.parent).lasting} {file.lasting}"

    def _is_original(self, grant: Grant, identity: Identity, status: os.stat_result) -> bool:
        """For a token that was stored without its file's identity, the times show a copy.

        A copy that keeps them was created after it was modified. One that does not has a newer `id` than the token.
        """
        try:
            project_made_at = self.path.with_name("id").stat().st_mtime
        except OSError:
            return False
        if self._marker.exists():
            return False
        written_once = abs((identity.created_at or status.st_ctime) - status.st_mtime) < _WRITE_SECONDS
        return written_once and project_made_at < grant.created_at.timestamp() + _WRITE_SECONDS

    @contextmanager
    def _edit(self) -> Iterator[dict[str, Grant]]:
        make_state(self.path.parent)
        try:
            with lock_folder(self.path.parent) as folder:
                grants = self._read()
                yield grants
                self._write(grants, folder)
        except OSError as error:
            raise Unavailable(
                "tokens_unwritable",
                f"{self.path} cannot be written: {error.strerror}.",
                "Make room on its disk, and run this as the user that runs the watcher.",
            ) from None

    def _write(self, grants: dict[str, Grant], folder: int) -> None:
        temporary = self.path.with_suffix(".temporary")
        temporary.unlink(missing_ok=True)
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if os.geteuid() == 0:  # Made through sudo, it must still be the watcher's to read.
                os.fchown(file.fileno(), os.fstat(folder).st_uid, os.fstat(folder).st_gid)
            place = self._place(identity_of(file.fileno()))
            stored = {key: _Stored(**vars(grant), file=place) for key, grant in grants.items()}
            file.write(msgspec.json.format(msgspec.json.encode(stored)) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(self.path)
        self._marker.touch()
        os.fsync(folder)


def _no_such_token(name: str) -> UsageError:
    named = "such token" if name.startswith("ddx_") else f"token named {name!r}"
    return UsageError("no_such_token", f"There is no {named}.", "`dropdex token list` lists them.")


def _digest(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing, and a lookup's time tells nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
