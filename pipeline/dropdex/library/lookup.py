"""Finds one document in a view, and says what is wrong with it."""

from dataclasses import dataclass
from difflib import get_close_matches

from dropdex.errors import DropdexError, Problem, Unavailable, UsageError
from dropdex.freshness.findings import Finding, Findings
from dropdex.ledger import Db
from dropdex.ledger.answers import document_cards
from dropdex.ledger.answers.document_cards import Card
from dropdex.ledger.answers.filtered_files import is_hidden
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, within
from dropdex.search.passages.successors import Successors
from dropdex.search.warnings.gaps import SCANNING, gaps
from dropdex.text.phrases import listed

_LIST = "Give its path under knowledge/, as a search or the list of documents shows it."


@dataclass(frozen=True)
class Found:
    card: Card
    version_id: int
    warnings: list[Problem]  # Such as that a part of the file could not be read.
    has_unread_lines: bool


def card(db: Db, findings: Findings, source: str, scopes: Scopes, filter: Filter) -> Card | None:
    """A file outside the view is the same as one that does not exist."""
    index = indexes.live(db)
    card = (
        next(iter(findings.amend(document_cards.cards(db, index.id, [source]).values())), None)
        if index
        else None
    )
    if index is None or card is None or not is_shown(card, scopes, filter):
        return None
    return Successors(db, index.id, scopes, filter, findings).marked(card)


def opened(db: Db, findings: Findings, card: Card) -> Found:
    source, index = card.path, indexes.active(db)[0]
    faults = [gap for gap in gaps(db, index.id, (source,)) if gap.code not in (SCANNING.code, "no_knowledge")]
    faults = findings.added_to(faults, (source,))
    if card.version_id is None:
        raise _unread(source, card.problem, faults[0] if faults else None)
    # A file that only waits for its vectors is read in its current version.
    faults = [gap for gap in faults if card.stale or card.state == "indexed"]
    warnings = [Problem(gap.code, gap.message, gap.remedy) for gap in faults]
    return Found(
        card,
        card.version_id,
        warnings + document_cards.warnings(db, card),
        findings.get(source) == Finding.GROWN,
    )


def missing(db: Db, findings: Findings, source: str, scopes: Scopes, filter: Filter) -> UsageError:
    others = (
        findings.amend(document_cards.cards_in(db, index.id, scopes)) if (index := indexes.live(db)) else []
    )
    remedy = _remedy(source, [other.path for other in others if is_shown(other, scopes, filter)])
    return UsageError("no_such_document", f"There is no document {source}.", remedy)


def is_shown(card: Card, scopes: Scopes, filter: Filter) -> bool:
    return not card.is_fact and within(card.path, scopes) and not is_hidden(card, filter)


def _unread(source: str, problem: Problem | None, fault: Problem | None) -> DropdexError:
    if problem:
        return UsageError(problem.code, problem.message, problem.remedy)
    return Unavailable(
        "not_indexed", f"{source} has not been read in its current version.", (fault or SCANNING).remedy
    )


def _remedy(source: str, paths: list[str]) -> str:
    wanted = source.casefold().replace("\\", "/").strip("/ ")
    if inside := sorted(path for path in paths if path.startswith(f"{source.rstrip('/')}/")):
        return f"It is a folder, which holds {listed(inside, len(inside))}."
    if "*" in wanted:  # The same files in the folders that are nearest by name.
        folder = wanted.rpartition("/")[0]
        folders = get_close_matches(folder, {path.rpartition("/")[0] for path in paths}, n=3, cutoff=0.5)
        endings = {
            f"{path.rpartition('/')[0]}/*.{path.rpartition('.')[2]}".lstrip("/")
            for path in paths
            if path.rpartition("/")[0] in folders
        }
        close = get_close_matches(wanted, endings, n=3, cutoff=0)
        return f"Did you mean {' or '.join(close)}?" if close else _LIST
    folded = {path.casefold(): path for path in sorted(paths)}
    # The name without its folder or extension, or with more around it, as in a citation.
    near = [
        name
        for name in folded
        if f"/{name}," in f"/{wanted},"
        or f"/{name}".endswith(f"/{wanted}")
        or f"/{name}".rpartition(".")[0].endswith(f"/{wanted}")
    ]
    if not near:
        names = {name.rpartition("/")[2] for name in folded}
        close = get_close_matches(wanted.rpartition("/")[2][:100], names, n=3, cutoff=0.8)
        near = get_close_matches(wanted, [n for n in folded if n.rpartition("/")[2] in close][:100], cutoff=0)
    return f"Did you mean {' or '.join(folded[name] for name in near[:3])}?" if near else _LIST
