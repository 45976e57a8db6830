"""Reads each member of a zip in memory."""

import io
import zipfile
from collections.abc import Iterator
from functools import partial

from dropdex.readers import containers
from dropdex.readers.document import Document, Source
from dropdex.readers.items import Item


def read(source: Source, document: Document) -> Iterator[Item]:
    if not source.depth:  # A zip inside a container was surveyed with it.
        containers.survey(source.data, source, 0)
    archive = zipfile.ZipFile(io.BytesIO(source.data))
    members = list(containers.members(archive, source))
    document.details["members"] = str(len(members))
    for name, info in members:
        yield containers.file_part(name, partial(containers.unpack, archive, info, source), source)
