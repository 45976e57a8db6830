"""The container of an Office 97-2003 file: reads its properties, and writes one."""

import codecs
import io
import struct
from contextlib import suppress

import olefile

from dropdex.model.content.blocks import Properties
from dropdex.readers import metadata

_CODE_PAGE, _TITLE, _CREATED, _SAVED = 1, 2, 12, 13
_SECTOR = 4096  # In bytes. Also the size below which a stream would be stored in another way.
_TABLE_SECTORS = 109  # As many as the header can list, which is enough for 450 MB.
_TABLE, _END, _FREE = 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF


def properties(data: bytes) -> Properties:
    """Missing or damaged properties must not make the text unreadable."""
    with suppress(Exception):
        found = olefile.OleFileIO(io.BytesIO(data)).getproperties("\x05SummaryInformation", convert_time=True)
        title = found.get(_TITLE)
        if isinstance(title, bytes):
            title = title.decode(codec(found.get(_CODE_PAGE, 1252) & 0xFFFF) or "cp1252", "replace")
        return metadata.saved(title, str(found.get(_SAVED)), str(found.get(_CREATED)))
    return Properties()


def codec(code_page: int) -> str | None:
    """Python's name for a Windows code page."""
    named = {10000: "mac-roman", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 51932: "euc-jp"}
    named |= {51949: "euc-kr", 54936: "gb18030"} | dict.fromkeys((50220, 50221, 50222), "iso2022-jp")
    name = f"iso8859-{code_page - 28590}" if 28590 < code_page <= 28606 else f"cp{code_page}"
    with suppress(LookupError):
        return codecs.lookup(named.get(code_page, name)).name
    return None


def written(streams: dict[str, bytes]) -> bytes:
    """A container of these streams, each padded with zeros. olefile cannot write one."""
    chains: list[int] = []
    sectors: list[bytes] = []

    def add(data: bytes) -> tuple[int, int]:
        start, count = len(chains), max(-(-len(data) // _SECTOR), 1)
        chains.extend([*range(start + 1, start + count), _END])
        sectors.append(data.ljust(count * _SECTOR, b"\0"))
        return start, count * _SECTOR

    def entry(name: str, kind: int, following: int, child: int, place: tuple[int, int]) -> bytes:
        encoded = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", encoded, len(encoded), kind, 1, _FREE, following, child, *place)

    entries = [entry("Root Entry", 5, _FREE, 1, (_END, 0))]
    for number, name in enumerate(sorted(streams, key=lambda name: (len(name), name.upper())), 2):
        entries.append(entry(name, 2, number if number <= len(streams) else _FREE, _FREE, add(streams[name])))
    unused = struct.pack("<68x3I48x", _FREE, _FREE, _FREE)
    directory, _ = add(b"".join(entries) + unused * (_SECTOR // len(unused) - len(entries)))
    count = len(chains) // (_SECTOR // 4 - 1) + 1
    places = [*range(len(chains), len(chains) + count), *[_FREE] * (_TABLE_SECTORS - count)]
    table = struct.pack(f"<{len(chains) + count}I", *chains, *[_TABLE] * count).ljust(
        count * _SECTOR, b"\xff"
    )
    settings = (62, 4, 0xFFFE, 12, 6, 1, count, directory, 0, _SECTOR, _END, 0, _END, 0)
    header = olefile.MAGIC + struct.pack(f"<16x5H6x9I{_TABLE_SECTORS}I", *settings, *places)
    return b"".join([header.ljust(_SECTOR, b"\0"), *sectors, table])
