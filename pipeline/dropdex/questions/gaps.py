"""Judges whether a question went unanswered, whether a file has answered it since, and which unread file might."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from dropdex.model.paths.scopes import within
from dropdex.model.results.questions import Reason
from dropdex.model.results.reports import UNKNOWN_NAME, SearchResult
from dropdex.questions.journal import Asked
from dropdex.search.query.parsing import parse
from dropdex.search.warnings.skipped import name_words
from dropdex.text.terms import words

# The margin in score over a weak hit, or over the file's own earlier version. Less is often a chance match.
_BETTER = 0.05


def reason(asked: Asked, cited: bool | None) -> Reason | None:
    """`cited` is None unless a crew has finished the task that it searched for."""
    if asked.names:
        return "unknown_name"
    if all(file.weak for file in asked.files):
        return "nothing_near"
    return "not_cited" if cited is False else None


def better_files(asked: Asked, now: SearchResult) -> list[str]:
    """Those that give a better passage than any that the question got, in a version that it did not get."""
    if any(warning.code == UNKNOWN_NAME for warning in now.warnings):
        return []
    # A passage about another name scores well too, and one that was not embedded had another kind of score.
    earlier = [] if asked.names else [file for file in asked.files if file.version or not file.weak]
    return [
        hit.source
        for hit in now.hits
        if not hit.weak
        and all(hit.version != file.version for file in asked.files)
        and all(hit.score >= f.score + _BETTER * (f.weak or f.path == hit.source) for f in earlier)
    ]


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
