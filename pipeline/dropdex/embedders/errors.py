"""The errors of an embedder: bad settings, an outage, and a model that does not match the index."""

from dropdex.errors import Unavailable, UsageError


class Rejected(Unavailable):
    """A failed request that one of its texts may have caused. `cause` does not name the embedder."""

    cause = ""


def config_error(
    message: str, remedy: str = "Correct it under [embedder.config] in dropdex.toml."
) -> UsageError:
    return UsageError("bad_settings", message, remedy)


def unavailable(message: str, remedy: str) -> Unavailable:
    return Unavailable("embedder_unavailable", message, remedy)


def rejected(message: str, remedy: str, cause: str) -> Rejected:
    error = Rejected("embedder_unavailable", message, remedy)
    error.cause = cause
    return error


def mismatch(message: str, remedy: str) -> Unavailable:
    return Unavailable("embedder_mismatch", message, remedy)
