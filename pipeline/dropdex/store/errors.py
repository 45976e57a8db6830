"""The ways in which a request to Chroma fails, each with its remedy."""

import re

import msgspec

from dropdex.errors import Unavailable
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.text.redaction import describe_error

KEEPS_TRYING = "Nothing is lost; dropdex keeps trying."
_CORRUPT = re.compile(r"executing plan|hnsw|segment", re.IGNORECASE)
_TRANSIENT = re.compile(r"timed? ?out|locked|unavailable|too many", re.IGNORECASE)
_BATCH_QUOTA = re.compile(r"'(?:Number of records|Number of results|Limit value)'.*limit of (\d+)")


class StoreError(Unavailable):
    """Chroma could not be reached, refused, or did not keep what it acknowledged."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(AlertKind.UPSERT_FAILED, message, remedy)


class RequestRefused(StoreError):
    """Chroma, or a proxy in front of it, does not allow this request."""


class CollectionMissing(StoreError):
    pass


class ChromaServerError(StoreError):
    """A single-node Chroma answered with an internal error."""

    def __init__(self, message: str, remedy: str, reason: str) -> None:
        super().__init__(message, remedy)
        self.reason = reason

    @property
    def is_corrupt(self) -> bool:
        """Whether the error is about the collection's files, so that recreating the collection would help."""
        return bool(_CORRUPT.search(self.reason)) and not _TRANSIENT.search(self.reason)


class _ErrorReply(msgspec.Struct):
    error: str
    message: str = ""


def error_from(where: str, status: int, phrase: str, content: bytes, *, is_distributed: bool) -> StoreError:
    try:
        error = msgspec.json.decode(content, type=_ErrorReply)
    except (msgspec.DecodeError, UnicodeError):
        error = _ErrorReply("")
    reason = describe_error(Exception(error.message or error.error or phrase))
    message = f"{where} refused a request with HTTP {status}: {reason}."
    remedy = f"See Chroma's log and its disk. {KEEPS_TRYING}"
    if status in (401, 403, 407):
        remedy = "Check chroma_headers, chroma_tenant, chroma_database and any proxy in front of Chroma."
    elif status == 429:
        remedy = f"Lower chroma_writes, or have Chroma's rate limit raised. {KEEPS_TRYING}"
    elif quota := _BATCH_QUOTA.search(reason):
        remedy = f"Set chroma_batch to {quota[1]}. {KEEPS_TRYING}"
    elif reason.startswith("Quota exceeded"):
        remedy = f"Have this quota raised, or split the folder into several projects. {KEEPS_TRYING}"
    elif error.error == "NotFoundError":
        return CollectionMissing(message, remedy)
    # A cluster reports the failure of one node in the same words as damage. It must not cost the collection.
    elif error.error and status == 500 and not is_distributed:
        return ChromaServerError(message, remedy, reason)
    return (RequestRefused if 400 <= status < 500 and status != 429 else StoreError)(message, remedy)


def shared_id_remedy(project_id: str) -> str:
    return (
        f"A clone of this whole machine would have the same project id, {project_id}, and collection: "
        "stop the clone, and delete the file `id` in its state folder."
    )
