"""Exponential back-off, for everything that is retried."""


def backoff(failures: int, *, first: float = 0.25, limit: float = 15) -> float:
    """Seconds to wait after this many failures in a row: `first`, doubled each time, up to `limit`."""
    return min(limit, first * 2.0 ** min(failures - 1, 30))
