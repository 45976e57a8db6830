"""JSON responses, and the HTTP status for each problem code."""

import msgspec
from starlette.responses import Response

from dropdex.api.schema import Refusal
from dropdex.errors import DropdexError, Problem, Unavailable
from dropdex.text.redaction import printable

# Replaces the message of `KnowledgeBase`, which says "view" where an HTTP caller has a token.
_READ_ONLY_TOKEN = Problem(
    "read_only", "This token may not write.", "Use a token created with --write or --write-all."
)
_STATUS = {
    "token_required": 401,
    "bad_token": 401,
    "token_waiting": 401,
    "foreign_origin": 403,
    "read_only": 403,
    "scope_denied": 403,
    "originals_denied": 403,
    "facts_off": 403,
    "needs_approval": 403,
    "folder_read_only": 403,
    "wrong_method": 405,
    "request_too_slow": 408,
    "ambiguous_fact": 409,
    "file_exists": 409,
    "document_changed": 409,
    "request_too_large": 413,
    "too_large": 413,
    "internal_error": 500,
    "timed_out": 504,
}


def reply(report: object, status: int = 200) -> Response:
    """Uses the same encoder as the commands, so that a route and its command give identical JSON."""
    return Response(msgspec.json.encode(report), status, media_type="application/json")


def status_of(error: DropdexError) -> int:
    code = error.problem.code
    return _STATUS.get(code, 503 if isinstance(error, Unavailable) else 404 if "no_such" in code else 400)


def error_response(error: DropdexError) -> Response:
    problem = _READ_ONLY_TOKEN if error.problem.code == "read_only" else error.problem
    problem = Problem(problem.code, printable(problem.message), printable(problem.remedy))
    return reply(Refusal(problem), status_of(error))
