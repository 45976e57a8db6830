"""Reads the members of an archive or a message, and holds the limits for the container as a whole."""

import io
import posixpath
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from dropdex.errors import Unreadable
from dropdex.model.paths.ignores import ignores_member
from dropdex.readers import zip_names
from dropdex.readers.decoding import Encoding
from dropdex.readers.dispatch import implied_format, open_document, rule_for
from dropdex.readers.document import OverLimit, Source, check_unpacked, locked, too_large
from dropdex.readers.items import Part

_ZIP = b"PK\x03\x04"
_ENCRYPTED = 0x1
# zipfile unpacks all the bzip2 or LZMA data that it has read, whatever size the member declares.
_READ_SIZES = {zipfile.ZIP_BZIP2: 64, zipfile.ZIP_LZMA: 4096}


def file_part(name: str, load: Callable[[], bytes], source: Source) -> Part:
    """A member, to be read with the reader for its format."""
    member = member_source(name, source)
    return Part(name, lambda: open_document(replace(member, data=load())))


def member_source(name: str, source: Source) -> Source:
    """With the settings for the member's path, and no data."""
    _check_depth(source.depth + 1, source)
    path, reading = f"{source.path}/{name}", source.reading
    implied, rule = implied_format(path, reading), rule_for(path, reading)
    return replace(
        source, data=b"", implied=implied, rule=rule, first_page=1, path=path, depth=source.depth + 1
    )


def distinct(name: str, seen: Counter[str]) -> str:
    """Numbers a name that has been seen, as in "note (2).txt"."""
    seen[name] += 1
    if seen[name] == 1:
        return name
    stem, extension = posixpath.splitext(name)
    return f"{stem} ({seen[name]}){extension}"


def is_left_out(name: str, source: Source) -> bool:
    return ignores_member(source.reading.ignore, source.path, name)


def members(archive: zipfile.ZipFile, source: Source) -> tuple[list[tuple[str, zipfile.ZipInfo]], Encoding]:
    """The files that are read, and the encoding of their names."""
    paths, encoding = zip_names.decoded(archive, source.rule.encoding)
    found = []
    for segments, info in zip(paths, archive.infolist(), strict=True):
        name = "/".join(segment for segment in segments if segment not in ("", ".", ".."))
        if segments[-1] and not is_left_out(name, source):
            found.append((name, info))
    return found, encoding


def unpack(
    archive: zipfile.ZipFile, info: zipfile.ZipInfo, source: Source, limit: int | None = None
) -> bytes:
    """The member's bytes, or its first `limit` bytes."""
    if info.flag_bits & _ENCRYPTED:
        raise locked()
    if limit is None and info.file_size > (most := source.reading.limits.file_mb) * 1e6:
        raise too_large(f"is larger than {most:g} MB", "file_mb")
    wanted, data = info.file_size + 1 if limit is None else limit, bytearray()
    with archive.open(info) as stream:
        if (step := _READ_SIZES.get(info.compress_type)) is None:
            return stream.read(wanted)
        stream.MIN_READ_SIZE = step  # type: ignore[attr-defined]
        while len(data) < wanted and (piece := stream.read1(step)):  # type: ignore[attr-defined]
            data += piece
    return bytes(data[:wanted])


def count_members(count: int, source: Source) -> None:
    source.unpacked.members += count
    if source.unpacked.members > (limit := source.reading.limits.members):
        with _whole_container():
            raise too_large(f"holds more than {limit:,} files", "members")


def survey(data: bytes, source: Source, depth: int) -> None:
    """Add up what a zip and the zips inside it declare, so that a bomb is refused before any text is read."""
    if not data.startswith(_ZIP):
        return
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except Exception:  # It is named as damaged when it is read.
        return
    is_document = not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    found = [info for _, info in members(archive, source)[0]]
    if not is_document:
        _check_depth(depth + 1, source)
        count_members(len(found), source)
    for info in found:
        source.unpacked.size += info.file_size
        with _whole_container():
            check_unpacked(source.unpacked.size, info.file_size, info.compress_size, source.reading)
    for info in found:
        inner = b""
        with suppress(Exception):  # It is named when it is read.
            if unpack(archive, info, source, len(_ZIP)) == _ZIP:
                inner = unpack(archive, info, source)
        if inner:
            _check_depth(depth + 1, source)
            survey(inner, source, depth + 1)


def _check_depth(depth: int, source: Source) -> None:
    if depth > (limit := source.reading.limits.container_depth):
        with _whole_container():
            raise too_large(f"holds archives or messages more than {limit} levels deep", "container_depth")


@contextmanager
def _whole_container() -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise OverLimit(error.problem.code, error.problem.message, error.problem.remedy) from None
