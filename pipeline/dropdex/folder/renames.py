"""The folders that were renamed, so that an excluded one stays excluded. The ledger can be lost, so they have a file.

Each line is a JSON object of old and new paths, which changed at one time, as in a swap.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from dropdex.folder.writer import write_private
from dropdex.model.paths.scopes import ancestors

FILE_NAME = "renames.jsonl"
_decoder = msgspec.json.Decoder(dict[str, str])


def record(state: Path, renamed: Mapping[str, str]) -> None:
    """Only the watcher calls this. A folder that only moved with its parent is left out."""
    own = {old: new for old, new in renamed.items() if _moved(old, renamed, by_parent=True) != new}
    if own:
        write_private(state / FILE_NAME, _content(state) + msgspec.json.encode(own) + b"\n")


def followed(state: Path, paths: Iterable[str]) -> set[str]:
    """The present paths of all that was ever at one of these paths, and was moved from there with a folder."""
    start, away = set(paths), set[str]()
    for renamed in _parsed(_content(state)):
        away = {_moved(path, renamed) for path in start | away} - start
    return away


def _moved(path: str, renamed: Mapping[str, str], *, by_parent: bool = False) -> str:
    for folder in reversed(ancestors(path)[: -1 if by_parent else None]):
        if folder in renamed:
            return renamed[folder] + path[len(folder) :]
    return path


def _content(state: Path) -> bytes:
    with suppress(FileNotFoundError):
        return (state / FILE_NAME).read_bytes()
    return b""


@lru_cache(maxsize=4)
def _parsed(content: bytes) -> list[dict[str, str]]:
    return _decoder.decode_lines(content)
