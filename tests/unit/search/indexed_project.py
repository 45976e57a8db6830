"""Fills a real ledger through its own write path, with the real chunker and model and no daemons."""

import hashlib
import re
import time
from functools import cache
from pathlib import Path

import dropdex
from dropdex import embedders, readers
from dropdex.chunking import chunk
from dropdex.config.settings import Settings
from dropdex.folder.scan import scan_folder
from dropdex.ledger import Ledger
from dropdex.ledger.pipeline import files, indexes, observations, records, versions
from dropdex.model.content.blocks import Block, Properties


@cache
def model():
    settings = Settings(Path())
    pin = embedders.describe(settings)
    return pin, embedders.token_counter(pin, settings), embedders.load(pin, settings)


@cache
def embed(text):
    return model()[2].embed([text], "document")[0].tobytes()


class IndexedProject:
    def __init__(self, root, embed=embed):
        self.settings, self.embed = Settings(root), embed
        self.settings.state.mkdir(parents=True, exist_ok=True)
        self.ledger = Ledger(self.settings.state)
        self.ledger.create()
        self.store = None
        self.begin_index(model()[0])
        self.view = dropdex.connect(root)

    def begin_index(self, pin):
        with self.ledger.transaction() as db:
            self.index = indexes.add(db, pin, "test")
            indexes.set_probes(db, self.index.id, b"".join(map(embed, embedders.PROBES)))

    def put(self, path, content, publish=True):
        """Index paragraphs or blocks under a path. Unpublished, they are stored but not live."""
        if isinstance(content, str):
            content = [Block("paragraph", text) for text in re.split(r"\n\s*\n", content)]
        return self.put_chunks(path, list(chunk(content, model()[1])), publish)

    def put_file(self, path, content):
        """Index a file's text or bytes through its real reader."""
        document = readers.read(
            content.encode() if isinstance(content, str) else content, path, self.settings.reading
        )
        chunks = list(chunk(document.blocks, model()[1]))
        self.put_chunks(path, chunks, properties=document.properties, format=document.format, read=document)

    def put_original(self, path, data):
        """As `put_file`, with the bytes themselves in the folder, and the counts of what was left out."""
        document = readers.read(data, path, self.settings.reading)
        chunks = list(chunk(document.blocks, model()[1]))
        self.put_chunks(path, chunks, True, document.properties, document.format, document, data)

    def put_chunks(self, path, chunks, publish=True, properties=None, format="text", read=None, data=None):
        now, content = time.time(), data or repr((chunks, properties)).encode()
        digest, file = hashlib.sha256(content).hexdigest(), self.settings.knowledge / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        entry = scan_folder(self.settings, path.encode()).files[path.encode()]
        with self.ledger.transaction() as db:
            seen = observations.Observation(path.encode(), entry, digest, None, now, now)
            observations.observe(db, self.index, seen, self.settings.reading, now)
            for version in list(versions.unread(db, 1)):
                versions.put_chunks(db, version.id, 0, chunks)
                versions.put_properties(db, version.id, properties or Properties())
                versions.end_part(db, version.id, len(chunks), 1, [], read.details if read else {})
                versions.add_left_out(db, version.id, read.counts if data else {})
                versions.finish(db, version.id, lambda *_: "test", format, None)
                files.advance_version(db, version.id, now)
            while texts := list(records.unembedded(db, self.index.id)):
                records.put_vectors(db, self.index.id, [(t.text_id, self.embed(t.text)) for t in texts])
            while ready := records.ready(db, self.index.id, 1000):
                if self.store:
                    self.store.upsert([record for record in ready if record.vector])
                written = records.mark_stored(db, self.index.id, ready)
                if publish:
                    files.publish(db, written, now)

    def remove(self, path):
        (self.settings.knowledge / path).unlink()
        with self.ledger.transaction() as db:
            files.remove(db, [path.encode()], time.time(), confirmed=True)

    def hits(self, query, **options):
        return self.view.search(query, **options).hits

    def sources(self, query, **options):
        return [hit.source for hit in self.hits(query, **options)]
