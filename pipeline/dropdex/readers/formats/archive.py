"""Reads each member of a zip in memory."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import partial

from dropdex.readers import containers, decoding
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.items import Item


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    if not source.depth:  # A zip inside a container was surveyed with it.
        containers.survey(source.data, source, 0)
    archive = zipfile.ZipFile(io.BytesIO(source.data))
    members, encoding = containers.members(archive, source)
    document.details["members"] = str(len(members))
    if encoding.doubtful:
        document.warn(decoding.uncertain(encoding.name, "the encoding of its file names"))
    seen = Counter[str]()
    for name, info in members:
        part = containers.file_part(name, partial(containers.unpack, archive, info, source), source)
        yield part._replace(name=containers.distinct(name, seen))
