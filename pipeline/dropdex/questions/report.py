"""Builds the report for one view. It writes nothing: a gap is closed for as long as a file answers it."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from dropdex.errors import DropdexError, UsageError
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db
from dropdex.ledger.answers.document_cards import Card, cards_in
from dropdex.ledger.answers.filtered_files import select_among
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.questions import FileUse, Questions, Reason, Topic
from dropdex.model.results.reports import SearchResult, to_datetime
from dropdex.model.search_request import SearchRequest
from dropdex.questions import gaps
from dropdex.questions.journal import Asked, Dismissal, Journal, Outcome
from dropdex.questions.topics import Group, grouped, wording
from dropdex.questions.visibility import Visibility
from dropdex.search.evaluation import require_embedder

_SEARCHES = 200  # For one report, to see whether gaps have closed. They take about three seconds.
_WORDINGS = 3  # Of one gap, to search for.
_NAMED = 100  # Files that were never used.


class _History:
    """The questions that a view sees, and what became of them."""

    def __init__(self, journal: Journal, visibility: Visibility) -> None:
        lines = journal.read()
        self._cited = {line.task: line.cited for line in lines if isinstance(line, Outcome)}
        shown = (line for line in lines if isinstance(line, Asked) and visibility.shows(line))
        self.topics = grouped(shown, lambda asked: bool(self.reason(asked)))
        # A dismissal holds for the topic's later questions in the same scopes.
        ids = {id for line in lines if isinstance(line, Dismissal) for id in line.ids}
        groups = (misses for topic in self.topics for misses in self.misses(topic)) if ids else ()
        self.dismissed = {a.id for misses in groups if any(a.id in ids for a in misses) for a in misses}

    def reason(self, asked: Asked) -> Reason | None:
        return gaps.reason(asked, self._cited.get(asked.task))

    def misses(self, topic: Group) -> list[Group]:
        """For each set of scopes. A cited answer makes up for misses in its task, and earlier ones of its wording."""
        missed: dict[object, Group] = defaultdict(list)
        good = [asked for asked in topic if self._cited.get(asked.task) and not self.reason(asked)]
        tasks, last = {a.task for a in good}, {(wording(a), a.scopes, a.filter): a.at for a in good}
        for asked in filter(self.reason, topic):
            cited_at = last.get((wording(asked), asked.scopes, asked.filter), 0)
            if asked.task not in tasks and cited_at < asked.at:
                missed[asked.scopes, asked.filter].append(asked)
        return [*missed.values()]


def dismiss(journal: Journal, id: str, view: Visibility, writes: Visibility) -> None:
    history = _History(journal, view)
    topic = next((topic for topic in history.topics if any(asked.id == id for asked in topic)), [])
    if not (ids := [asked.id for asked in topic if history.reason(asked) and writes.touches(asked)]):
        message = f"There is no unanswered question {id[:50]!r} in the scopes that this view may write."
        raise UsageError("no_such_question", message, "`dropdex questions` lists them.")
    journal.append(Dismissal(time.time(), ids))


class Reporter:
    def __init__(
        self, journal: Journal, freshness: Freshness, search: Callable[[SearchRequest], SearchResult]
    ) -> None:
        self._journal, self._freshness = journal, freshness

        # `files` changes with the view's files. A hosted embedder charges for each search.
        @lru_cache(2 * _SEARCHES)
        def search_once(request: SearchRequest, files: int) -> SearchResult:
            require_embedder((result := search(request)).warnings)
            return result

        self._search = search_once

    def report(
        self, view: Visibility, scopes: Scopes, filter: Filter, unanswered: bool, since: datetime | None
    ) -> Questions:
        history, start = _History(self._journal, view), since.timestamp() if since else 0
        topics = [recent for topic in history.topics if (recent := [a for a in topic if a.at >= start])]
        topics.sort(key=lambda topic: (-_count(topic), -topic[-1].at))
        kept = self._journal.settings.questions.keep_days
        if not topics:
            return Questions([], [], [], 0, 0, kept)
        returned = {key for topic in topics for asked in topic for file in asked.files for key in file[:2]}
        files, searches, found = _Files(self._cards(scopes, filter, returned)), iter(range(_SEARCHES)), []
        for topic in topics:
            misses = [(each, self._closing_file(each, files, searches)) for each in history.misses(topic)]
            missed = sorted((a for each, path in misses if not path for a in each), key=lambda a: a.at)
            waiting = [asked for asked in missed if asked.id not in history.dismissed]
            closed_by = None if missed else next((path for _, path in misses), None)
            described = _describe(topic, waiting or missed, history, files)
            found.append(replace(described, closed_by=closed_by, dismissed=bool(missed and not waiting)))
        used = files.uses((asked for topic in topics for asked in topic), weak=False)
        unused = sorted(files.indexed_at.keys() - used.keys() - {topic.closed_by for topic in found})
        return Questions(
            [topic for topic in found if topic.is_gap or not unanswered],
            [FileUse(*use) for use in used.most_common(10)],
            unused[:_NAMED],
            len(unused),
            sum(topic.count for topic in found),
            kept,
        )

    def _closing_file(self, misses: Group, files: "_Files", searches: Iterator[int]) -> str | None:
        """A file that was there at the last miss is not the answer. Each search takes one of `searches`."""
        after = max((asked.at for asked in misses if not asked.by_keywords), default=0)
        latest = sorted({wording(asked): asked for asked in misses}.values(), key=lambda asked: -asked.at)
        for asked, _ in zip(latest[:_WORDINGS] if after < files.changed_at else (), searches, strict=False):
            request = SearchRequest((asked.text,), asked.scopes, asked.filter, expand=False, record=False)
            with suppress(DropdexError):  # The gap stays open, as when a folder that it excluded is gone.
                for path in gaps.better_files(asked, self._search(request, files.state)):
                    if files.indexed_at.get(path, 0) > after:
                        return path
        return None

    def _cards(self, scopes: Scopes, filter: Filter, returned: set[str]) -> list[Card]:
        """`returned` has paths and versions. The files that the report may name are checked against the folder."""

        def attempt(db: Db, findings: Findings) -> tuple[list[Card], list[str]]:
            index = indexes.live(db)
            cards = findings.amend(cards_in(db, index.id, scopes)) if index else []
            shown = [card for card in select_among(cards, scopes, filter).passed if not card.is_fact]
            named = {c.path for c in shown if not c.digest or c.path in returned or c.digest[:12] in returned}
            return shown, [*named, *sorted({card.path for card in shown} - named)[:_NAMED]]

        with self._freshness.checked(scopes, attempt, counts_files=True) as (_, cards, _):
            return cards


class _Files:
    """The view's files as they are now. The report names no other."""

    def __init__(self, cards: list[Card]) -> None:
        self.indexed_at = {card.path: card.seen_at for card in cards if card.version_id}
        self.changed_at = max(self.indexed_at.values(), default=0)
        self.state = hash(frozenset(cards))
        self.unread = gaps.UnreadFiles(card.path for card in cards if card.state in ("failed", "skipped"))
        self._by_version = {card.digest[:12]: card.path for card in cards if card.digest}

    def uses(self, questions: Iterable[Asked], weak: bool) -> Counter[str]:
        """How many asked for each file. One that was moved counts under its new path."""
        pairs = dict.fromkeys(
            (file.path if file.path in self.indexed_at else self._by_version.get(file.version), asked.asker)
            for asked in questions
            for file in asked.files
            if weak or not file.weak
        )
        return Counter(path for path, _ in pairs if path)


def _describe(topic: Group, missed: Group, history: _History, files: _Files) -> Topic:
    wordings = Counter(map(wording, missed or topic))
    shown = max(reversed(missed or topic), key=lambda asked: wordings[wording(asked)])
    others = {wording(asked): asked.text for asked in reversed(topic) if wording(asked) != wording(shown)}
    sources = files.uses(topic, weak=False) or files.uses(topic, weak=True)
    return Topic(
        id=topic[0].id,
        question=shown.text,
        count=_count(topic),
        last_asked=to_datetime(topic[-1].at),
        answered=not missed,
        sources=[path for path, _ in sources.most_common(5)],
        wordings=[*others.values()][:5],
        missed=_count(missed),
        reason=history.reason(shown) if missed else None,
        scopes=sorted({s for a in missed for s in a.scopes or ()}) if all(a.scopes for a in missed) else [],
        unread=files.unread.likely(shown, topic) if missed else [],
    )


def _count(questions: Group) -> int:
    return len({asked.asker for asked in questions})
