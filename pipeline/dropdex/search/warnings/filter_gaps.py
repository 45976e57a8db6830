"""The warnings of a search that has a filter."""

from dropdex.ledger import Db, keyvalue
from dropdex.ledger.answers.filtered_files import Selection
from dropdex.model.paths.scopes import ancestors, overlaps
from dropdex.model.results.reports import Gap, no_knowledge
from dropdex.search.warnings.empty_scopes import empty_scopes
from dropdex.search.warnings.gaps import SCANNING, gaps


def filter_gaps(db: Db, index_id: int, selection: Selection) -> list[Gap]:
    """As `gaps`, for the files that the filter leaves. A hidden file is treated as one that does not exist."""
    if not selection.filter:
        return gaps(db, index_id, selection.within)
    scopes, scanning = selection.within, keyvalue.SCANNING.get(db)
    found = gaps(db, index_id, selection.warning_scopes)
    found = [gap for gap in found if gap.code not in ("no_knowledge", SCANNING.code)]
    if scanning is not None and overlaps(scanning, scopes):
        found.append(SCANNING)
    elif not selection.filter.hides:
        found += empty_scopes(db, index_id, scopes, scanning) if scopes else []
    elif empty := _empty(selection):
        found.append(no_knowledge(empty))  # Without the nearest scopes, which may be hidden ones.
    return found + selection.warnings


def _empty(selection: Selection) -> list[str]:
    if not selection.within:
        return []
    shown = [card.path for card in selection.passed + selection.unmatched]
    folders = {path.rpartition("/")[0] for path in shown}
    filled = {*shown, *(scope for folder in folders for scope in ancestors(folder))}
    return [scope for scope in selection.within if scope not in filled]
