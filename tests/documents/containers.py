"""Writes the containers that several formats are stored in."""

import io
import struct
import zipfile

_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def saved(thing, *arguments, **options):
    """The bytes of anything with a `save` method."""
    thing.save(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def compound(streams):
    """An OLE compound file of at most 60 KB, from a dict of streams, which are padded to 4 KB or more."""
    chains, sectors = [0xFFFFFFFD], []

    def add(data):
        start, count = len(chains), -(-len(data) // 512)
        chains.extend([*range(start + 1, start + count), _END])
        sectors.append(data.ljust(count * 512, b"\0"))
        return start

    entries = [_entry("Root Entry", 5, _FREE, 1, _END, 0)]
    for number, (name, data) in enumerate(streams.items(), 1):
        data, right = data.ljust(4096, b"\0"), number + 1 if number < len(streams) else _FREE
        entries.append(_entry(name, 2, right, _FREE, add(data), len(data)))
    directory = add(b"".join(entries))
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9I", 62, 3, 0xFFFE, 9, 6, 1, directory, 0, 4096, _END, 0, _END, 0, 0
    )
    table = struct.pack(f"<{len(chains)}I", *chains)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + b"".join(sectors)


def _entry(name, kind, right, child, start, size):
    name = f"{name}\0".encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, _FREE, right, child, start, size)
