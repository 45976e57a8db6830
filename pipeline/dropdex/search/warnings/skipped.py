"""Warns of skipped files whose names match the query, so that an agent knows of a document that it cannot see."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from dropdex.ledger import Db
from dropdex.ledger.answers import coverage
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.reports import Gap
from dropdex.text.phrases import listed
from dropdex.text.stopwords import STOPWORDS
from dropdex.text.terms import Word, normal, terms

# These say what kind of file it is, and not what it is about. They count only in a name that has nothing else.
_GENERIC = terms(
    "copy data doc document draft file final form guide handbook image img info list manual new note old photo "
    "policy report scan template test untitled version"
)
_WORD_BREAK = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])")


class SkippedNames:
    """Thread-safe. The names are analysed again only when the set of skipped files changes."""

    def __init__(self) -> None:
        self._cached: tuple[object, dict[str, list[str]]] = None, {}

    def gaps(self, db: Db, index_id: int, scopes: Scopes, words: Sequence[Word]) -> list[Gap]:
        paths_by_term = self._paths_by_term(db, index_id)
        matches: Counter[str] = Counter()
        for word in words if paths_by_term else ():
            matches.update({path for term in word for path in paths_by_term.get(term, ())})
        paths = sorted(
            (path for path in matches if within(path, scopes)), key=lambda path: (-matches[path], path)
        )
        if not (problem := paths and coverage.problem_of(db, index_id, paths[0])):
            return []
        message = f"Not searched, though the name matches the query: {listed(paths, len(paths))}."
        cause = problem.about(paths[0]).message
        return [
            Gap(problem.code, f"{message} {cause}", problem.remedy, len(paths), tuple(paths[:5]), len(paths))
        ]

    def _paths_by_term(self, db: Db, index_id: int) -> dict[str, list[str]]:
        key, (cached_key, found) = (index_id, coverage.skipped_checksum(db)), self._cached
        if key != cached_key:
            found = defaultdict(list)
            for path in coverage.unsupported_paths(db, index_id):
                for term in terms(" ".join(name_words(path))):
                    found[term].append(path)
            self._cached = key, found
        return found


def name_words(path: str) -> list[str]:
    """The words of a file's name that say what it is about."""
    name = os.path.splitext(os.path.basename(path))[0]
    words = [
        word for word in _WORD_BREAK.split(name) if len(word) > 1 and normal(word) not in STOPWORDS["en"]
    ]
    specific = [word for word in words if _GENERIC.keys().isdisjoint(terms(word))]
    return specific or words
