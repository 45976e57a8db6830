"""The three ways in which an embedder fails."""

from dropdex.errors import Unavailable, UsageError


def wrong(message: str, remedy: str = "Correct it under [embedder.config] in dropdex.toml.") -> UsageError:
    return UsageError("bad_settings", message, remedy)


def unavailable(message: str, remedy: str) -> Unavailable:
    return Unavailable("embedder_unavailable", message, remedy)


def mismatch(message: str, remedy: str) -> Unavailable:
    return Unavailable("embedder_mismatch", message, remedy)
