"""Judges whether a question went unanswered, whether a file has answered it since, and which unread file might."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from dropdex.model.paths.scopes import within
from dropdex.model.results.questions import Reason
from dropdex.model.results.reports import UNKNOWN_NAME, SearchResult
from dropdex.questions.journal import Asked
from dropdex.search.query.parsing import parse
from dropdex.search.warnings.skipped import name_words
from dropdex.text.terms import words

# In a hit's score. An edit that does not add the answer changes it by less.
_BETTER = 0.03


def reason(asked: Asked, cited: bool | None) -> Reason | None:
    """`cited` is None unless a crew has finished the task that it searched for."""
    if asked.names:
        return "unknown_name"
    if all(file.weak for file in asked.files):
        return "nothing_near"
    return "not_cited" if cited is False else None


def closing_file(asked: Asked, now: SearchResult, indexed_at: Mapping[str, float]) -> str | None:
    """A file that is new or changed since the question, and that gives a better passage than it got then."""
    if any(warning.code == UNKNOWN_NAME for warning in now.warnings):
        return None
    versions = {file.version for file in asked.files}
    earlier = [] if asked.names else asked.files  # A passage about another name scores well too.
    best = max((file.score for file in earlier if not file.weak), default=0)
    own = {file.path: file.score + _BETTER for file in earlier if file.version}
    for hit in now.hits:
        is_new = hit.version not in versions and indexed_at.get(hit.source, 0) > asked.at
        if is_new and not hit.weak and hit.score >= max(best, own.get(hit.source, 0)):
            return hit.source
    return None


class UnreadFiles:
    """The failed and skipped files, of which only the names are known."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._sizes: dict[str, int] = {}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            stems = {word[0] for each in name_words(path) for word in [*words(each)][:1]}
            self._sizes[path] = len(stems)
            for stem in stems:
                self._by_stem[stem].append(path)

    def likely(self, missed: Asked, topic: Sequence[Asked]) -> list[str]:
        """Those that the topic once returned, and then those with two words, or half their name, in the question."""
        stems = {word[0] for word in parse(missed.text).words} if self._sizes else ()
        matches = Counter(path for stem in stems for path in self._by_stem.get(stem, ()))
        named = [path for path, count in matches.items() if count >= min(2, self._sizes[path] / 2)]
        named.sort(key=lambda path: (-matches[path], self._sizes[path], path))
        once = [f.path for asked in topic for f in asked.files[:1] if not f.weak and f.path in self._sizes]
        searched = (
            p for p in once + named if within(p, missed.scopes) and not within(p, missed.filter.exclude)
        )
        return [*dict.fromkeys(searched)][:3]
