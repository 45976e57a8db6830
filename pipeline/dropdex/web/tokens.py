"""API tokens. They are kept hashed, in a file of their own, since the ledger is disposable."""

import fcntl
import hashlib
import os
import re
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from dropdex.config.state_dir import make_state
from dropdex.errors import Unavailable, UsageError
from dropdex.model.reports import to_datetime
from dropdex.model.scopes import Scopes, parse_scopes, within

FILE_NAME = "tokens.json"
FIRST_TOKEN = "dropdex token create admin --write-all"

_NAME = re.compile(r"\w[\w.@-]{0,63}")
_seen: set[Path] = set()


@dataclass(frozen=True)
class Grant:
    """What a token's holder may do. None is everywhere, and () nowhere."""

    name: str
    scopes: Scopes
    write: Scopes
    created_at: datetime


class TokenStore:
    """The file is read on every call, so a change by another process takes effect at once."""

    def __init__(self, state: Path) -> None:
        self.path = state / FILE_NAME

    def ever_made(self) -> bool:
        """Revoking the last token leaves the file, and so leaves the API closed."""
        try:
            os.lstat(self.path)
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        _seen.add(self.path)
        return True

    def ever_seen(self) -> bool:
        """Whether any thread of this process has found the file, even if it is gone now."""
        return self.ever_made() or self.path in _seen

    def close_api(self) -> None:
        """Create the file with no token in it, so that the API accepts nobody."""
        with self._edit():
            pass

    def find(self, token: str) -> Grant | None:
        return self._read().get(_digest(token))

    def grants(self) -> list[Grant]:
        return sorted(self._read().values(), key=lambda grant: grant.name)

    def create(
        self, name: str, scopes: Iterable[str] | None = None, write: Iterable[str] | None = ()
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
        if outside := [scope for scope in writes or () if not within(scope, reads)]:
            raise UsageError(
                "scope_denied",
                f"The token would write to {outside[0]!r}, which it may not read.",
                "Give that scope with --scope too.",
            )
        token, grant = (
            f"ddx_{secrets.token_urlsafe(32)}",
            Grant(name, reads, writes, to_datetime(time.time())),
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
            named = "such token" if name.startswith("ddx_") else f"token named {name!r}"
            raise UsageError("no_such_token", f"There is no {named}.", "`dropdex token list` lists them.")

    def _read(self) -> dict[str, Grant]:
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=dict[str, Grant])
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError, UnicodeError):
            raise Unavailable(
                "tokens_damaged",
                f"{FILE_NAME} in the state folder cannot be read, so no token is accepted.",
                "Restore it from a backup, or write {} into it and make the tokens again.",
            ) from None

    @contextmanager
    def _edit(self) -> Iterator[dict[str, Grant]]:
        make_state(self.path.parent)
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            grants = self._read()
            yield grants
            self._write(grants, folder)
        except OSError as error:
            raise Unavailable(
                "tokens_unwritable",
                f"{self.path} cannot be written: {error.strerror}.",
                "Make room on its disk, and run this as the user that runs the watcher.",
            ) from None
        finally:
            os.close(folder)

    def _write(self, grants: dict[str, Grant], folder: int) -> None:
        temporary = self.path.with_suffix(".temporary")
        with open(temporary, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if os.geteuid() == 0:  # Made through sudo, it must still be the watcher's to read.
                os.fchown(file.fileno(), os.fstat(folder).st_uid, os.fstat(folder).st_gid)
            file.write(msgspec.json.format(msgspec.json.encode(grants)) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(self.path)
        os.fsync(folder)


def _digest(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing, and a lookup's time tells nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
