"""Fixed texts whose vectors tell whether the model behind a name is still the same."""

import math
import struct

# Indexes store the vectors of exactly these.
PROBES: tuple[str, ...] = (
    "Parental leave lasts sixteen weeks and may be taken in two parts.",
    "Invoice: 2041-77\nAmount: 1,250.00 EUR\nStatus: overdue",
    "The enzyme unwinds the double helix ahead of the replication fork.",
    "Der Zug nach Hamburg fällt wegen eines Sturms aus.",
)
# Rounding, as between int8 and fp32, stays above 0.99. Even a closely related model falls below 0.75.
LEAST_COSINE = 0.97


def probes_agree(stored: bytes, fresh: bytes) -> bool:
    """Compare two sets of the probes' vectors, each as little-endian float32 rows."""
    if not stored or len(stored) != len(fresh) or len(stored) % (4 * len(PROBES)):
        return False
    row = struct.Struct(f"<{len(stored) // (4 * len(PROBES))}f")
    return all(
        sum(x * y for x, y in zip(old, new, strict=True)) > LEAST_COSINE * math.hypot(*old) * math.hypot(*new)
        for old, new in zip(row.iter_unpack(stored), row.iter_unpack(fresh), strict=True)
    )
