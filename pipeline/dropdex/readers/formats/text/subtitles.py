"""Reads SubRip and WebVTT subtitles as speech: a paragraph for each speaker's turn, with no ids or timings."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from dropdex.readers.items import Paragraph
from dropdex.text.cleaning import line_separator, squeeze

_TIME = r"((?:\d{1,3}:){1,2}\d\d?(?:[.,]\d{1,3})?)"
_TIMING = re.compile(rf" *{_TIME} *--> *{_TIME}(?: +[\w-]+:\S+)*$")
_START = re.compile(rf"\s*+(?:WEBVTT(?: .*)?\n|(?:\d+ *\n\s*+)?{_TIME} *--> *{_TIME}(?: +[\w-]+:\S+)* *\n)")
_NOT_SPEECH = re.compile(r"WEBVTT\b|NOTE(?: |$)|STYLE$|REGION$")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)? ([^<>]*+)>")
_NAME = re.compile(r"((?:[^\W\d_][\w.'’-]*,?)(?: [\w(][\w.'’()/-]*){0,3}): +")
_NEW_TURN = re.compile(r">>+ *|[-–] ?(?=[^\W\d])")
_MARKUP = re.compile(
    r"</?(?:[biucv]|font|lang|ruby|rt)(?:[ .][^<>]*+)?>|<[\d:.]++>|\{\\[^{}]*+\}|\{/?[biu]\}", re.I
)
_SENTENCE_ENDS = tuple(".?!。？！…")
_TURN_LENGTH = 250  # A longer turn is cut at a sentence's end, so that each chunk names its speaker.
_MAX_TURN_LENGTH = 2_000
_MAX_CUE_LINES = 20
_ROLLING_GAP = 0.05  # Seconds. After a longer pause, the same words were said again.


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def is_subtitles(head: str) -> bool:
    return _START.match(head.replace("\xa0", " ")) is not None


def turns(lines: Iterable[str]) -> Iterator[Paragraph]:
    speaker, text = "", ""
    for name, words in _speech(_cues(lines)):
        # A new sentence in a cue with no name may be another speaker's.
        ended = text.endswith(_SENTENCE_ENDS) and (len(text) > _TURN_LENGTH or (speaker and name is None))
        if text and (ended or len(text) > _MAX_TURN_LENGTH or name == "" or name not in (None, speaker)):
            yield _turn(speaker, text)
            speaker, text = "", ""
        speaker = speaker if name is None else name
        text += line_separator(text, words) + words if text else words
    if text:
        yield _turn(speaker, text)


def _turn(speaker: str, text: str) -> Paragraph:
    return Paragraph(f"{speaker}: {text}" if speaker else text)


def _cues(lines: Iterable[str]) -> Iterator[_Cue]:
    cue, after_blank, skipping = _Cue(0, 0, []), True, False
    for line, following in pairwise(chain(map(squeeze, lines), [""])):
        if timing := _TIMING.match(line):
            yield cue
            cue, skipping = _Cue(_seconds(timing[1]), _seconds(timing[2]), []), False
        elif not line or skipping or (after_blank and _NOT_SPEECH.match(line)):
            skipping = bool(line)
        elif not ((after_blank or line.strip().isdecimal()) and _TIMING.match(following)):  # Not a cue's id.
            cue.lines.append(line)
            if len(cue.lines) == _MAX_CUE_LINES:
                yield cue
                cue = _Cue(float("inf"), 0, [])
        after_blank = not line
    yield cue


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**power for power, part in enumerate(parts))


def _speech(cues: Iterable[_Cue]) -> Iterator[tuple[str | None, str]]:
    """Yield (speaker, words). The speaker is None if the cue names nobody, and "" for a new turn with no name."""
    shown: list[tuple[str | None, str]] = []
    end = 0.0
    for cue in cues:
        said, speaker = [], None
        for name, words in chain.from_iterable(map(_voices, cue.lines)):
            speaker = (speaker or None) if name is None else name
            said += [(speaker, words)] * bool(words)
        yield from _unseen(shown, said) if cue.start <= end + _ROLLING_GAP else said
        shown, end = said or shown, cue.end


def _voices(line: str) -> Iterator[tuple[str | None, str]]:
    first, *rest = _VOICE.split(line)
    text, name = _plain(first), None
    if turn := _NEW_TURN.match(text):
        text, name = text[turn.end() :], ""
    if (named := _NAME.match(text)) and not any(word.islower() for word in named[1].split()):
        text, name = text[named.end() :], named[1]
    yield name, text
    yield from zip(map(_plain, rest[::2]), map(_plain, rest[1::2]), strict=True)


def _plain(text: str) -> str:
    return squeeze(html.unescape(_MARKUP.sub("", text)))


def _unseen(
    shown: list[tuple[str | None, str]], said: list[tuple[str | None, str]]
) -> list[tuple[str | None, str]]:
    """Rolling captions repeat the last lines of the previous cue, and may add words to the last of them."""
    for count in range(min(len(shown), len(said), _MAX_CUE_LINES), 0, -1):
        (name, before), (same_name, now) = shown[-1], said[count - 1]
        if shown[-count:-1] == said[: count - 1] and name == same_name and f"{now} ".startswith(f"{before} "):
            added = now[len(before) + 1 :]
            return [(name or None, added)] * bool(added) + said[count:]
    return said
