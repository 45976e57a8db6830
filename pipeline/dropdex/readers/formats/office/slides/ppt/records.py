"""The records of a PowerPoint 97-2003 file, as [MS-PPT] describes them."""

import struct
from typing import NamedTuple

_HEADER = struct.Struct("<HHI")


class Record(NamedTuple):
    kind: int
    instance: int
    data: memoryview

    def children(self, *kinds: int) -> list["Record"]:
        data, offset, found = self.data, 0, []
        last = len(data) - 8
        while offset <= last:
            flags, kind, size = _HEADER.unpack_from(data, offset)
            offset += 8 + size
            if not kinds or kind in kinds:
                found.append(Record(kind, flags >> 4, data[offset - size : offset]))
        return found

    def below(self, *path: int) -> list["Record"]:
        """The records that are reached through one of each of these kinds in turn."""
        found = [self]
        for kind in path:
            found = [child for record in found for child in record.children(kind)]
        return found

    def number(self, offset: int = 0) -> int:
        return int.from_bytes(self.data[offset : offset + 4], "little")

    def text(self) -> str:
        return str(self.data, "utf-16-le", "replace").partition("\0")[0]


def record_at(data: memoryview, offset: int) -> Record:
    flags, kind, size = _HEADER.unpack_from(data, offset)
    return Record(kind, flags >> 4, data[offset + 8 : offset + 8 + size])


def object_offsets(stream: memoryview, edit: int) -> dict[int, int]:
    """Where each object is. The file keeps earlier saves, and the latest edit of an object counts."""
    offsets: dict[int, int] = {}
    seen = set()
    while edit and edit not in seen:
        seen.add(edit)
        record = record_at(stream, edit)
        numbers = (
            number for (number,) in struct.iter_unpack("<I", record_at(stream, record.number(12)).data)
        )
        for run in numbers:
            for index, offset in zip(range(run >> 20), numbers, strict=False):
                offsets.setdefault((run & 0xFFFFF) + index, offset)
        edit = record.number(8)
    return offsets
