"""The warning `no_knowledge`, for scopes that hold nothing, with the nearest scopes that exist."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice

from dropdex.ledger import Db
from dropdex.ledger.answers import coverage
from dropdex.model.paths.scopes import FACTS_FOLDER, overlaps
from dropdex.model.results.reports import Gap, no_knowledge

_MAX_COMPARED = 500  # Names in one folder, so that a folder with a million costs no more.


def empty_scopes(db: Db, index_id: int, scopes: Sequence[str], scanning: str | None) -> list[Gap]:
    """`scanning` is a folder whose files are not all in the ledger, so nothing is said about it.

    The nearest scopes may be anywhere. `KnowledgeBase` removes those that its caller may not read.
    """
    # A scope with a failed or pending file is not named, since that file has a more exact warning.
    empty = coverage.scopes_without(db, index_id, scopes, skipped=False, facts=False)
    if 0 < len(empty) < len(scopes):  # Beside a scope that answers, one that holds only facts is no mistake.
        empty = coverage.scopes_without(db, index_id, empty, skipped=False, facts=True)
    empty = [scope for scope in empty if scanning is None or not overlaps(scanning, (scope,))]
    if not empty:
        return []
    unknown = coverage.scopes_without(db, index_id, empty[:5], skipped=True, facts=True)
    nearest = filter(
        None, (_nearest(db, index_id, each) or coverage.folder_named(db, index_id, each) for each in unknown)
    )
    return [replace(no_knowledge(empty), nearest=tuple(dict.fromkeys(nearest)))]


def _nearest(db: Db, index_id: int, scope: str) -> str | None:
    """Replace each segment that does not exist by the most similar name in its folder."""
    prefix = ""
    for segment in scope.split("/"):
        if coverage.scopes_without(db, index_id, [prefix + segment], skipped=True, facts=True):
            # In a large folder, also compare the names that begin as the segment does.
            starts = {"", segment[:1].swapcase(), segment[:-2].lower(), segment[:-2], segment[:2]}
            names = {
                name.casefold(): name
                for start in sorted(starts)
                for name in islice(coverage.names_in(db, index_id, prefix, start), _MAX_COMPARED)
                if name != FACTS_FOLDER
            }
            if not (close := get_close_matches(segment.casefold(), names, n=1)):
                return None
            segment = names[close[0]]
        prefix += f"{segment}/"
    return prefix.removesuffix("/")
