"""Reads the settings from dropdex.toml and the DROPDEX_* variables, and refuses wrong ones."""

import codecs
import dataclasses
import difflib
import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints
from urllib.parse import urlsplit

import msgspec

from dropdex.errors import Problem, UsageError
from dropdex.scopes import parse_scope, parse_scopes
from dropdex.settings import Settings

FILE_NAME = "dropdex.toml"
PREFIX = "DROPDEX_"


def load_settings(root: str | os.PathLike[str] = ".", environ: Mapping[str, str] = os.environ) -> Settings:
    folder = Path(os.path.abspath(os.path.expanduser(root)))
    if not folder.is_dir():
        raise UsageError("no_project", f"{folder} is not a folder.", "Name a project, or run `dropdex init`.")
    values = _read(folder / FILE_NAME)
    _refuse_unknown(values, Settings, "")
    for name in sorted(environ):
        if name.startswith(PREFIX):
            _override(values, Settings, name[len(PREFIX) :].lower().split("__"), name, environ[name])
    try:
        settings = msgspec.convert({**values, "root": folder}, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise _wrong(f"A setting is wrong: {str(error).replace('`$.', '`')}.") from None
    _check(settings)
    return settings


class LiveSettings:
    """The settings as the file has them now. While it is wrong, the last good ones hold."""

    def __init__(self, settings: Settings) -> None:
        self.problem: Problem | None = None
        self._settings = settings
        self._stamp = self._look()

    def __call__(self) -> Settings:
        if (stamp := self._look()) != self._stamp:
            try:
                self._settings, self.problem = load_settings(self._settings.root), None
            except UsageError as error:
                self.problem = error.problem
            self._stamp = stamp
        return self._settings

    def _look(self) -> tuple[int, int] | None:
        try:
            stat = os.stat(self._settings.root / FILE_NAME)
        except OSError:
            return None
        return stat.st_size, stat.st_ctime_ns


def _read(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
        utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return tomllib.loads(data.decode("utf-16" if utf16 else "utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError("bad_settings", f"{path} cannot be read: {error}.", "Correct the file.") from None


def _keys(section: Any) -> dict[str, Any]:
    """Each key of a section with its type, less the `| None`."""
    return {
        key: get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint
        for key, hint in get_type_hints(section).items()
        if key != "root"
    }


def _refuse_unknown(value: object, hint: Any, prefix: str) -> None:
    if isinstance(value, list) and get_origin(hint) is tuple:
        for item in value:
            _refuse_unknown(item, get_args(hint)[0], prefix)
    elif isinstance(value, dict) and dataclasses.is_dataclass(hint):
        keys = _keys(hint)
        for key, item in value.items():
            if key not in keys:
                raise UsageError(
                    "bad_settings",
                    f"{FILE_NAME} has an unknown key, {prefix}{key}.",
                    _hint(key, hint, prefix),
                )
            _refuse_unknown(item, keys[key], f"{prefix}{key}.")


def _hint(key: str, section: Any, prefix: str) -> str:
    if prefix and key in _keys(Settings):
        return f"Move {key} above the first [section]."
    nearest = difflib.get_close_matches(key.lower(), _keys(section), n=1, cutoff=0)[0]
    return f"Did you mean {prefix}{nearest}?"


def _override(values: dict[str, Any], section: Any, keys: list[str], name: str, text: str) -> None:
    key, *rest = keys
    free = get_origin(section) is dict
    hint = str if free else _keys(section).get(key)
    # The environment is shared, so a variable that names no setting is not ours to refuse.
    if hint is None or not text:
        return
    if rest:
        if dataclasses.is_dataclass(hint) or get_origin(hint) is dict:
            if not isinstance(inner := values.get(key, {}), dict):
                raise _wrong(f"{key} must be a section.")
            _override(inner, hint, rest, name, text)
            if inner:
                values[key] = inner
    elif hint == tuple[str, ...] and not text.startswith('["'):
        values[key] = text.split()
    elif get_origin(hint) in (tuple, dict) or dataclasses.is_dataclass(hint):
        try:
            values[key] = json.loads(text)
        except ValueError:
            raise _wrong(f"{name} must hold JSON.") from None
        _refuse_unknown(values[key], hint, f"{key}.")
    else:
        values[key] = text


def _check(settings: Settings) -> None:
    _check_url("broker_url", settings.broker_url, ("redis", "rediss"))
    if broker := settings.broker_url:
        parts = urlsplit(broker)
        if not re.fullmatch(r"(/[0-9]*)?", parts.path) or "@" in parts.query + parts.fragment:
            raise _wrong("broker_url's path must be a database number. Percent-encode / ? # in a password.")
    _check_url("chroma_url", settings.chroma_url, ("http", "https"))
    _check_url("heartbeat_url", settings.heartbeat_url, ("http", "https"))
    for channel in settings.channels:
        parse_scopes(channel.scopes)
        if "://" not in channel.url:
            raise _wrong("An alert URL has no scheme, such as https:// or slack://.")
        if channel.url.lower().startswith(("http://", "https://")):
            _check_url("An alert URL", channel.url, ("http", "https"))
    for scope in settings.facts.scopes:
        parse_scope(scope)
    for rule in settings.files:
        try:
            "".encode(rule.encoding or "utf-8")
        except LookupError:
            raise _wrong(f"The encoding {rule.encoding!r} for {rule.glob} is unknown.") from None
    if settings.listen is not None:
        host, _, port = settings.listen.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise _wrong(f"listen is {settings.listen!r}, not host:port.")
    if os.path.normpath(settings.state) == os.path.normpath(settings.knowledge):
        raise _wrong("state_dir and knowledge_dir are the same folder.")


def _check_url(key: str, url: str | None, schemes: tuple[str, ...]) -> None:
    try:
        parts = urlsplit(url or "")
        sound = url is None or (parts.scheme in schemes and bool(parts.hostname) and parts.port != 0)
    except ValueError:
        sound = False
    if not sound:  # The URL itself stays out of the message: it may hold a password.
        raise _wrong(f"{key} must look like {' or '.join(f'{scheme}://host:port' for scheme in schemes)}.")


def _wrong(message: str) -> UsageError:
    return UsageError("bad_settings", message, f"Correct it in {FILE_NAME} or in its {PREFIX}* variable.")
