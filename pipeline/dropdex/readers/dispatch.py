"""Chooses the reader and the settings for a file, or for a member of a container."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.errors import DropdexError
from dropdex.model.blocks import Block, Properties
from dropdex.model.globs import matches
from dropdex.readers import formats, metadata
from dropdex.readers.document import Document, Source, corrupt, too_large

NO_RULE = FileRule("")


def open_document(source: Source, format: str | None = None) -> Document:
    """Without a format, it is detected."""
    from dropdex.readers.sniffing import identify

    document = Document()
    with parser_errors("cannot be opened"):
        document.format = format or identify(source, document)
    document.blocks = _blocks(source, document)
    return document


def _blocks(source: Source, document: Document) -> Iterator[Block]:
    format = formats.FORMATS[document.format]
    reader = importlib.import_module(f"{formats.__name__}.{format.module}")
    with parser_errors(f"cannot be read as {format.label}"):
        blocks, first = iter(reader.blocks(source, document)), []
        for block in islice(blocks, metadata.FIRST_BLOCKS):
            first.append(block)
            yield block
        yield from blocks
    if source.first_page == 1:
        document.properties = metadata.with_stated_date(document.properties, first)
    else:  # They would replace those from the first pages.
        document.properties = Properties()


@contextmanager
def parser_errors(what: str) -> Iterator[None]:
    try:
        yield
    except (DropdexError, MemoryError, ImportError):
        raise
    except RecursionError:
        raise too_large("is nested too deeply", "nesting") from None
    except Exception as error:  # Parsers raise many undocumented exception classes on bad input.
        raise corrupt(what, error) from error


def implied_format(path: str, reading: ReaderSettings) -> str:
    """The format that the file's name implies. Source code and the like may hold keys, so it must be asked for."""
    implied = formats.implied(path)
    if implied == formats.UNKNOWN and any(matches(glob, path) for glob in reading.read_as_text):
        return "text"
    return implied


def rule_for(path: str, reading: ReaderSettings) -> FileRule:
    """Merge the matching rules; later ones win. The glob is dropped, so editing it causes no re-read."""
    found = NO_RULE
    for rule in reading.files:
        if matches(rule.glob, path):
            header = found.header if rule.header is None else rule.header
            found = FileRule("", rule.encoding or found.encoding, rule.delimiter or found.delimiter, header)
    return found
