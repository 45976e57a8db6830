"""Judges whether an answer cites a passage."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from dropdex.model.results.reports import Hit
from dropdex.text.terms import normal

_QUOTED_CHARACTERS = 40  # About seven words. A shorter run, such as a policy's name, is also in a refusal.
_BREAKS = re.compile(r"[\W_]+")


def cites(answer: str, hits: Iterable[Hit], questions: Sequence[str]) -> bool:
    """Whether it has a passage's file name or title, or quotes it. What only repeats the question does not count."""
    said, asked = _flat(unquote(answer)), _flat(" ".join(questions))
    own = _runs(said) - _runs(asked)
    for hit in hits:
        names = [path.rpartition("/")[2] for path in (hit.source, *hit.also_in, hit.part or "")]
        if any(name and _flat(name) in said for name in names):
            return True
        # One word, such as "Leave", is no more than the subject.
        if " " in (title := _flat(hit.title)).strip() and title in said and title not in asked:
            return True
        if not own.isdisjoint(_runs(_flat(hit.text))):
            return True
    return False


def _flat(text: str) -> str:
    # A script without spaces may run straight into a file's name.
    spaced = re.sub(r"(?<=[^\0-\u024f])(?=[a-z])|(?<=[a-z])(?=[^\0-\u024f])", " ", normal(text))
    return f" {_BREAKS.sub(' ', spaced).strip()} "


def _runs(text: str) -> set[str]:
    return {text[at : at + _QUOTED_CHARACTERS] for at in range(len(text) - _QUOTED_CHARACTERS + 1)}
