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
    """An OLE compound file of at most 60 KB, from a dict of streams, which are padded to 4 KB or more.

    A value that is a dict is a storage.
    """
    chains, sectors = [0xFFFFFFFD], []

    def add(data):
        start, count = len(chains), -(-len(data) // 512)
        chains.extend([*range(start + 1, start + count), _END])
        sectors.append(data.ljust(count * 512, b"\0"))
        return start

    def add_entries(children):
        first = len(entries)
        entries.extend(children)
        for number, (name, data) in enumerate(children.items(), first):
            right = number + 1 if number + 1 < first + len(children) else _FREE
            if isinstance(data, dict):
                entries[number] = _entry(name, 1, right, add_entries(data), 0, 0)
            else:
                data = data.ljust(4096, b"\0")
                entries[number] = _entry(name, 2, right, _FREE, add(data), len(data))
        return first

    entries = [_entry("Root Entry", 5, _FREE, 1, _END, 0)]
    add_entries(streams)
    directory = add(b"".join(entries))
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9I", 62, 3, 0xFFFE, 9, 6, 1, directory, 0, 4096, _END, 0, _END, 0, 0
    )
    table = struct.pack(f"<{len(chains)}I", *chains)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + b"".join(sectors)


def _entry(name, kind, right, child, start, size):
    name = f"{name}\0".encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, _FREE, right, child, start, size)
