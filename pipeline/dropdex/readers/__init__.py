"""Turns a file's bytes into blocks. A format's module and library are imported when a file needs them."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from dropdex.blocks import Block
from dropdex.errors import DropdexError, Problem
from dropdex.globs import matches
from dropdex.readers import formats
from dropdex.readers.document import Document, Notice, Source, conclude, corrupt, too_large
from dropdex.readers.formats import ocr_installed
from dropdex.scopes import is_fact
from dropdex.settings import FileRule, Limits, Reading

__all__ = ["Document", "Notice", "conclude", "ocr_installed", "read", "recipe", "refusal"]

_NO_RULE = FileRule("")


def read(data: bytes, path: str, reading: Reading, first_page: int = 1) -> Document:
    """Open a file. `Unreadable` comes from here or from its blocks, and never names the file."""
    if len(data) > reading.limits.file_mb * 1e6:
        raise too_large(f"is larger than {reading.limits.file_mb:g} MB", "file_mb")
    source = Source(data, formats.implied(path), _rule(path, reading), reading, first_page)
    if is_fact(path):
        from dropdex.facts import reader

        return reader.read(source, path)
    from dropdex.readers.sniffing import identify

    document = Document()
    with _parser_errors("cannot be opened"):
        document.format = identify(source, document)
    document.blocks = _blocks(source, document)
    return document


def refusal(path: str, size: int, reading: Reading) -> Problem | None:
    """What can be said of a file without its bytes."""
    if size <= reading.limits.file_mb * 1e6:
        return None
    implied = formats.implied(path)
    if implied not in formats.FORMATS and implied != formats.UNNAMED:
        return formats.unsupported(implied).problem
    return too_large(f"is larger than {reading.limits.file_mb:g} MB", "file_mb").problem


def recipe(path: str, format: str | None, troubled: bool, reading: Reading) -> str:
    """A short string that changes exactly when the file should be read again."""
    known = formats.FORMATS.get(format or "")
    parts = f"{formats.implied(path)}:{known.revision if known else formats.REVISION}"
    if is_fact(path):
        from dropdex.facts import reader

        parts = reader.recipe(path)
    if reading.files and (rule := _rule(path, reading)) != _NO_RULE:
        parts += f":{_digest(rule)}"
    return f"{parts}:{_allowances(reading.limits, reading.pdf.passwords)}" if troubled else parts


def _blocks(source: Source, document: Document) -> Iterator[Block]:
    format = formats.FORMATS[document.format]
    reader = importlib.import_module(f"{__name__}.{format.module}")
    with _parser_errors(f"cannot be read as {format.label}"):
        yield from reader.blocks(source, document)


@contextmanager
def _parser_errors(what: str) -> Iterator[None]:
    try:
        yield
    except (DropdexError, MemoryError, ImportError):
        raise
    except RecursionError:
        raise too_large("is nested too deeply", "nesting") from None
    except Exception as error:  # Parsers raise whatever they trip over, so no list of classes is complete.
        raise corrupt(what, error) from error


def _rule(path: str, reading: Reading) -> FileRule:
    """Each setting from the last matching rule that gives it. The glob is left out: it decides nothing."""
    found = _NO_RULE
    for rule in reading.files:
        if matches(rule.glob, path):
            header = found.header if rule.header is None else rule.header
            found = FileRule("", rule.encoding or found.encoding, rule.delimiter or found.delimiter, header)
    return found


@lru_cache(maxsize=8)
def _allowances(limits: Limits, passwords: tuple[str, ...]) -> str:
    # Free disk space is the one limit that no reading depends on.
    values = [float(value) for key, value in vars(limits).items() if key != "free_disk_mb"]
    return _digest((*values, *sorted(passwords)))


@lru_cache(maxsize=256)
def _digest(value: object) -> str:
    import hashlib

    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
