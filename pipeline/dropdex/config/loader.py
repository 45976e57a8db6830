"""Reads the settings from dropdex.toml and the DROPDEX_* variables, and validates them."""

import dataclasses
import difflib
import json
import os
import re
import stat
import time
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints
from urllib.parse import urlsplit

import msgspec

from dropdex.config.settings import Settings
from dropdex.errors import Problem, UsageError
from dropdex.model.paths.filters import Value, fold
from dropdex.model.paths.scopes import parse_scope, parse_scopes

FILE_NAME = "dropdex.toml"
PREFIX = "DROPDEX_"
_REWRITE_NS = 2 * 10**9


def find_project(given: str | os.PathLike[str] = ".") -> Path:
    """The given folder. For ".", the nearest project at or above it, if there is one."""
    if Path(given) != Path():
        return Path(given)
    here = Path.cwd()
    if (here / Settings.knowledge_dir).exists() or os.environ.keys() & {
        f"{PREFIX}KNOWLEDGE_DIR",
        f"{PREFIX}STATE_DIR",
    }:
        return here
    for folder in (here, *here.parents):
        has = {
            name
            for name in (FILE_NAME, Settings.state_dir, Settings.knowledge_dir, "pyproject.toml")
            if os.path.lexists(folder / name)
        }
        # A folder named knowledge is common, so alone it marks only a Python project, such as a new crew.
        if has & {FILE_NAME, Settings.state_dir} or has == {Settings.knowledge_dir, "pyproject.toml"}:
            # Settings can name code to run, so those that anybody could have put in /tmp are not picked up.
            return here if folder.stat().st_mode & stat.S_ISVTX else folder
    return here


def load_settings(root: str | os.PathLike[str] = ".", environ: Mapping[str, str] = os.environ) -> Settings:
    folder = Path(os.path.abspath(os.path.expanduser(root)))
    if not folder.is_dir():
        raise UsageError("no_project", f"{folder} is not a folder.", "Name a project, or run `dropdex init`.")
    values, stamp = _read(folder / FILE_NAME)
    _reject_unknown(values, Settings, "")
    for name in sorted(environ):
        if name.startswith(PREFIX):
            _override(values, Settings, name[len(PREFIX) :].lower().split("__"), name, environ[name])
    try:
        settings = msgspec.convert({**values, "root": folder, "file_stamp": stamp}, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid(f"A setting is wrong: {str(error).replace('`$.', '`')}.") from None
    _check(settings)
    return settings


class LiveSettings:
    """Reloads the settings when the file changes. While it is invalid or gone, keeps the last valid settings.

    A program that rewrites the file empties it first. With `skip_empty`, which is for the watcher, an empty file
    counts only after two seconds, so that the defaults never expose an ignored folder.
    """

    def __init__(self, settings: Settings, *, skip_empty: bool = False) -> None:
        self._skip_empty = skip_empty
        self.problem: Problem | None = None
        self._settings, self._stamp = settings, settings.file_stamp
        self._path = str(settings.root / FILE_NAME)

    def current(self) -> Settings:
        try:
            stamp = _stamp(os.stat(self._path))
        except OSError:
            stamp = None
        if stamp != self._stamp:
            self._reload(stamp)
        return self._settings

    def _reload(self, stamp: tuple[int, int] | None) -> None:
        try:
            loaded = load_settings(self._settings.root)
            if loaded.file_stamp is None and self._settings.file_stamp:
                raise missing_file(loaded.root)
            size, changed_at = loaded.file_stamp or (1, 0)
            if self._skip_empty and not size and 0 <= time.time_ns() - changed_at < _REWRITE_NS:
                return
            self._settings, self.problem = loaded, None
        except UsageError as error:
            self.problem = error.problem
            self._add_ignores()
        self._stamp = stamp

    def _add_ignores(self) -> None:
        """A mistake in another setting must not keep a newly ignored file answering."""
        with suppress(UsageError, msgspec.ValidationError):
            given = msgspec.convert(_read(Path(self._path))[0].get("ignore", ()), tuple[str, ...])
            if added := [pattern for pattern in given if pattern not in self._settings.ignore]:
                self._settings = dataclasses.replace(self._settings, ignore=(*self._settings.ignore, *added))


def missing_file(root: Path) -> UsageError:
    remedy = "Put it back. To use the defaults, create an empty file of that name."
    return UsageError("bad_settings", f"{root / FILE_NAME} is gone.", remedy)


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_ctime_ns


def _read(path: Path) -> tuple[dict[str, Any], tuple[int, int] | None]:
    try:
        with path.open("rb") as file:
            stamp, data = _stamp(os.fstat(file.fileno())), file.read()
        # Notepad may write UTF-16 or a BOM.
        return tomllib.loads(data.decode(json.detect_encoding(data))), stamp
    except FileNotFoundError:
        return {}, None
    except (OSError, ValueError) as error:
        raise UsageError("bad_settings", f"{path} cannot be read: {error}.", "Correct the file.") from None


def _keys(section: Any) -> dict[str, Any]:
    """Each key of a section with its type, without `| None`."""
    return {
        key: get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint
        for key, hint in get_type_hints(section).items()
        if key not in ("root", "file_stamp")
    }


def _reject_unknown(value: object, hint: Any, prefix: str) -> None:
    if isinstance(value, list) and get_origin(hint) is tuple:
        for item in value:
            _reject_unknown(item, get_args(hint)[0], prefix)
    elif get_origin(hint) is Literal and value not in get_args(hint):
        choices = ", ".join(f'"{choice}"' for choice in get_args(hint))
        raise UsageError(
            "bad_settings", f"{FILE_NAME} has {value!r} for {prefix[:-1]}.", f"Use one of {choices}."
        )
    elif isinstance(value, dict) and dataclasses.is_dataclass(hint):
        keys = _keys(hint)
        for key, item in value.items():
            if key not in keys:
                raise UsageError(
                    "bad_settings",
                    f"{FILE_NAME} has an unknown key, {prefix}{key}.",
                    _suggestion(key, hint, prefix),
                )
            _reject_unknown(item, keys[key], f"{prefix}{key}.")


def _suggestion(key: str, section: Any, prefix: str) -> str:
    if prefix and key in _keys(Settings):
        return f"Move {key} above the first [section]."
    for name, hint in _keys(Settings).items():
        if dataclasses.is_dataclass(hint) and key in _keys(hint):
            return f"Put {key} below a line that reads [{name}]."
    nearest = difflib.get_close_matches(key.lower(), _keys(section), n=1, cutoff=0)[0]
    return f"Did you mean {prefix}{nearest}?"


def _override(values: dict[str, Any], section: Any, keys: list[str], name: str, text: str) -> None:
    key, *rest = keys
    any_key = get_origin(section) is dict
    hint = str if any_key else _keys(section).get(key)
    # Ignore unknown variables: some DROPDEX_* names, such as DROPDEX_URL, are not settings.
    if hint is None or not text:
        return
    if rest:
        if dataclasses.is_dataclass(hint) or get_origin(hint) is dict:
            if not isinstance(inner := values.get(key, {}), dict):
                raise _invalid(f"{key} must be a section.")
            _override(inner, hint, rest, name, text)
            if inner:
                values[key] = inner
    elif hint == tuple[str, ...] and not text.startswith('["'):
        values[key] = text.split()
    elif get_origin(hint) in (tuple, dict) or dataclasses.is_dataclass(hint):
        try:
            values[key] = json.loads(text)
        except ValueError:
            raise _invalid(f"{name} must hold JSON.") from None
        _reject_unknown(values[key], hint, f"{key}.")
    else:
        values[key] = text


def _check(settings: Settings) -> None:
    _check_url("broker_url", settings.broker_url, ("redis", "rediss"))
    if broker := settings.broker_url:
        parts = urlsplit(broker)
        if not re.fullmatch(r"(/[0-9]*)?", parts.path) or "@" in parts.query + parts.fragment:
            raise _invalid("broker_url's path must be a database number. Percent-encode / ? # in a password.")
    _check_url("chroma_url", settings.chroma_url, ("http", "https"))
    _check_url("heartbeat_url", settings.heartbeat_url, ("http", "https"))
    for channel in settings.channels:
        parse_scopes(channel.scopes)
        if "://" not in channel.url:
            raise _invalid("An alert URL has no scheme, such as https:// or slack://.")
        if channel.url.lower().startswith(("http://", "https://")):
            _check_url("An alert URL", channel.url, ("http", "https"))
    for scope in settings.facts.scopes:
        parse_scope(scope)
    for rule in settings.files:
        try:
            "".encode(rule.encoding or "utf-8")
        except LookupError:
            raise _invalid(f"The encoding {rule.encoding!r} for {rule.glob} is unknown.") from None
        for key, value in (rule.metadata or {}).items():
            items = value if isinstance(value, list) else [value]
            if fold(key) in ("", "format", "readable") or not all(isinstance(item, Value) for item in items):
                raise _invalid(
                    f"The metadata {key!r} for {rule.glob} is reserved, or is no plain value or list."
                )
    if settings.listen is not None:
        host, _, port = settings.listen.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise _invalid(f"listen is {settings.listen!r}, not host:port.")
    if os.path.normpath(settings.state) == os.path.normpath(settings.knowledge):
        raise _invalid("state_dir and knowledge_dir are the same folder.")


def _check_url(key: str, url: str | None, schemes: tuple[str, ...]) -> None:
    try:
        parts = urlsplit(url or "")
        valid = url is None or (parts.scheme in schemes and bool(parts.hostname) and parts.port != 0)
    except ValueError:
        valid = False
    if not valid:  # The message omits the URL, which may contain a password.
        raise _invalid(f"{key} must look like {' or '.join(f'{scheme}://host:port' for scheme in schemes)}.")


def _invalid(message: str) -> UsageError:
    return UsageError("bad_settings", message, f"Correct it in {FILE_NAME} or in its {PREFIX}* variable.")
