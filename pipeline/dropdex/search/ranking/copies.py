"""Orders scored chunks so that current files come first, and leaves out what only repeats."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache

from dropdex.ledger.answers.document_cards import Card
from dropdex.model.content import editions
from dropdex.search.ranking.scoring import Scored, split_sentences

_NEAR_COPY = 0.6  # The share of their words that two texts have in common.
_SAME_MATCH = 0.05  # A copy that has this much more of the query's words differs in what was asked for.
_REPEAT_PENALTY = 0.5  # The share of its score that a chunk loses if better ones contain all its text.
_BEHIND = 0.95  # The score of the best outdated hit, as a share of that of the last current one.
# What the score is multiplied by in a folder such as `archive`, also for a file that is not marked.
_ARCHIVED = 0.9
_WINDOW = 30  # Near copies have similar scores, so they are no further apart than this.

_Recency = tuple[bool, bool, date, tuple[int, ...]]


def order(
    scored: Sequence[Scored], cards: Mapping[str, Card], asked: Collection[str], count: int
) -> list[Scored]:
    """The best `count` chunks. `asked` are the outdated files that the query asks for."""
    old = {path for path, card in cards.items() if card.outdated and path not in asked}
    archived = {path for path in cards if editions.is_in_archive(path) and path not in asked}
    scored = [s._replace(score=s.score * _ARCHIVED) if s.chunk.path in archived else s for s in scored]
    ranked = _best_first(each for each in scored if each.chunk.path not in old)[:count]
    recency = {each.chunk.path: _recency(cards[each.chunk.path], asked) for each in ranked}
    if len(set(recency.values())) > 1:
        _promote_recent(ranked, recency)
    outdated = _best_first(each for each in scored if each.chunk.path in old)[:count]
    kept = _without_repeats([*ranked, *outdated], old)
    return sorted(_current_first(kept, cards, old), key=lambda each: -each.score)


def _best_first(scored: Iterable[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda s: (-round(s.score, 6), s.chunk.stale, len(s.chunk.text), s.chunk.path))


def _recency(card: Card, asked: Collection[str]) -> _Recency:
    """A guess, which only orders near copies. A year in a name says more than a time that any copying changes."""
    own = editions.of_path(card.path)
    day = date(own.period[0], 1, 1) if own.period and not card.own_date else card.day
    return card.path in asked, not own.mark, day, own.version


def _promote_recent(ranked: list[Scored], recency: Mapping[str, _Recency]) -> None:
    """Swap each chunk with a lower near copy from a more recent file. The scores stay in place."""
    words = lru_cache(maxsize=None)(lambda text: frozenset(text.lower().split()))
    for at in range(len(ranked)):
        for later in range(at + 1, min(at + _WINDOW, len(ranked))):
            old, new = ranked[at], ranked[later]
            age, other_age = recency[old.chunk.path], recency[new.chunk.path]
            if other_age > age and (other_age[0] > age[0] or new.words >= old.words - _SAME_MATCH):
                one, other = words(old.chunk.text), words(new.chunk.text)
                if (shared := len(one & other)) >= _NEAR_COPY * (len(one) + len(other) - shared):
                    ranked[at] = new._replace(score=old.score, weak=old.weak)
                    ranked[later] = old._replace(score=new.score)


def _without_repeats(ranked: Sequence[Scored], old: Collection[str]) -> list[Scored]:
    """Drop a chunk that a better one names in `also_in`, or that adds nothing to its own file's better ones.

    Any other chunk stays, with a lower score if better ones contain some of its sentences.
    """
    kept: dict[tuple[int, str | None], Scored] = {}
    shown: dict[str, set[str]] = {}  # The files of each sentence.
    for scored in ranked:
        chunk, key = scored.chunk, (scored.chunk.text_id, scored.chunk.shown)
        units = {" ".join(unit.split()) for unit in split_sentences(chunk.text)}
        if key in kept and chunk.path not in old:
            kept[key] = kept[key]._replace(copies=(*kept[key].copies, chunk.path))
        elif key not in kept and not all(chunk.path in shown.get(unit, ()) for unit in units):
            repeated = sum(map(len, units & shown.keys())) / max(1, sum(map(len, units)))
            kept[key] = scored._replace(score=scored.score * (1 - _REPEAT_PENALTY * repeated))
        for unit in units:
            shown.setdefault(unit, set()).add(chunk.path)
    return [*kept.values()]


def _current_first(
    ranked: Sequence[Scored], cards: Mapping[str, Card], old: Collection[str]
) -> Iterator[Scored]:
    """Put outdated hits behind each current one that is not weak, and behind the best of their later version."""
    outdated = [each for each in ranked if each.chunk.path in old]
    current = sorted((each for each in ranked if each.chunk.path not in old), key=lambda each: -each.score)
    floor = min((each.score for each in current if not each.weak), default=1)
    top = max((each.score for each in outdated), default=0)
    scale = _BEHIND * min(1, floor / top) if top else 1
    lifted: dict[str | None, float] = {}
    for each in sorted(outdated, key=lambda each: each.score):
        lifted[cards[each.chunk.path].superseded_by] = each.score * scale / _BEHIND
        yield each._replace(score=each.score * scale)
    # Even if the later version has nothing on the subject: that shows that a benefit was dropped.
    yield from (each._replace(score=max(each.score, lifted.pop(each.chunk.path, 0))) for each in current)
