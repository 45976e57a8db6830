"""Fixed texts whose vectors show whether a model has changed while keeping its name."""

import math
import struct

# Never edit these: existing indexes store their vectors.
PROBES: tuple[str, ...] = (
    "Parental leave lasts sixteen weeks and may be taken in two parts.",
    "Invoice: 2041-77\nAmount: 1,250.00 EUR\nStatus: overdue",
    "The enzyme unwinds the double helix ahead of the replication fork.",
    "Der Zug nach Hamburg fällt wegen eines Sturms aus.",
)
# The int8 and fp32 forms of one model score above 0.99. Even a closely related model scores below 0.75.
MIN_COSINE = 0.97


def probes_agree(stored: bytes, fresh: bytes) -> bool:
    """Compare two sets of the probes' vectors, each as little-endian float32 rows."""
    if not stored or len(stored) != len(fresh) or len(stored) % (4 * len(PROBES)):
        return False
    row = struct.Struct(f"<{len(stored) // (4 * len(PROBES))}f")
    return all(
        sum(x * y for x, y in zip(old, new, strict=True)) > MIN_COSINE * math.hypot(*old) * math.hypot(*new)
        for old, new in zip(row.iter_unpack(stored), row.iter_unpack(fresh), strict=True)
    )
