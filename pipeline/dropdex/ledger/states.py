"""The states of the ledger's rows. The values are stored, and SQL text spells them out."""

from enum import StrEnum


class Stage(StrEnum):
    """Of a file. Reports show the first two as `pending`."""

    READ = "read"  # It waits for a read job.
    WRITE = "write"  # It waits for its chunks to be embedded and upserted.
    INDEXED = "indexed"
    FAILED = "failed"
    SKIPPED = "skipped"


class RecordState(StrEnum):
    UNEMBEDDED = "unembedded"
    READY = "ready"  # It has a vector, and waits to be upserted.
    STORED = "stored"
    RETIRED = "retired"  # No version needs it, and it waits to be deleted from Chroma.


class IndexState(StrEnum):
    LIVE = "live"
    BUILDING = "building"
    RETIRED = "retired"
