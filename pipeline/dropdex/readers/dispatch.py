"""Chooses the reader and the settings for a file, or for a member of a container."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.model.content.blocks import Block, Properties
from dropdex.model.content.left_out import LeftOut
from dropdex.model.paths.globs import matches
from dropdex.readers import formats, metadata
from dropdex.readers.document import ParsedFile, Source, parser_errors
from dropdex.readers.secrets import key_files

if TYPE_CHECKING:
    from dropdex.readers.items import Item

NO_RULE = FileRule("")


def open_document(source: Source) -> ParsedFile:
    from dropdex.readers.sniffing import identify

    document = ParsedFile()
    if keys := key_files.recognise(source.data, source.path):
        if not (keys.is_text and source.includes(LeftOut.SECRET)):
            raise keys.refusal()
        source = replace(source, implied="text") if source.implied == formats.UNKNOWN else source
    with parser_errors("cannot be opened"):
        document.format = identify(source, document)
    document.blocks = _blocks(source, document)
    return document


def items_of(format: str, source: Source, document: ParsedFile) -> "Iterator[Item]":
    reader = importlib.import_module(f"{formats.__name__}.{formats.FORMATS[format].module}")
    yield from reader.read(source, document)


def _blocks(source: Source, document: ParsedFile) -> Iterator[Block]:
    from dropdex.readers.builder import build

    with parser_errors(f"cannot be read as {formats.FORMATS[document.format].label}"):
        blocks, first = build(items_of(document.format, source, document), source, document), []
        for block in islice(blocks, metadata.FIRST_BLOCKS):
            first.append(block)
            yield block
        yield from blocks
    # Later pages would replace those from the first. A file that shows nothing has no title to show either.
    if source.first_page > 1 or (document.left_out and not first and document.next_page is None):
        document.properties = Properties()
    else:
        document.properties = metadata.with_stated_date(document.properties, first)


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
            stated = {key: value for key, value in vars(rule).items() if value is not None and key != "glob"}
            found = replace(found, **stated)
    return found
