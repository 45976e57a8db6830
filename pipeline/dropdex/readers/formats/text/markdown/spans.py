"""Finds code spans, and the comments and tags that run over several lines."""

import re
from collections.abc import Iterator

CODE_SPAN = r"(?<![`\\])(?P<ticks>`{1,3})(?!`)(?:(?!\n\n).)+?(?<!`)(?P=ticks)(?!`)"
# What is shown as it is typed.
VERBATIM = re.compile(
    rf"{CODE_SPAN}|\\[\[\]<{{&]|<code>(?P<code>[^<]*+)</code>"
    r"|\{%-? *raw *-?%\}(?P<raw>(?:(?!\{%-? *(?:end)?raw).)*+)\{%-? *endraw *-?%\}",
    re.S,
)
# How each starts and ends.
_COMMENTS = [(r"<!--", r"-->"), (r"\{/\*", r"\*/\}")]
_TAGS = [
    (r"\{\{[<%]", r"[>%]\}\}"),
    (r"\{%", r"%\}"),
    (r"<(?:[A-Z][a-z]\w*+|div|span|img|a|iframe|video)(?:\n|\Z| +[\w-]+=)", r">"),
]
_SIGN = re.compile("[<{]")
_SPANS = _COMMENTS + _TAGS
_START = re.compile(
    "|".join([VERBATIM.pattern, *(f"(?P<s{at}>{start})" for at, (start, _) in enumerate(_SPANS))]), re.S
)
# A second start before the end shows that the first was only text.
_ENDS = {f"s{at}": re.compile(f"(?P<end>{end})|{start}") for at, (start, end) in enumerate(_SPANS)}


def _closed(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the name, start and end of each comment or tag. The end is 0 for one that is left open."""
    at = 0
    while found := _START.search(text, at):
        at = found.end()
        if (name := found.lastgroup or "") in _ENDS:
            if not (end := _ENDS[name].search(text, at)):
                yield name, found.start(), 0
            elif end["end"]:
                yield name, found.start(), (at := end.end())


def on_one_line(text: str) -> str:
    """The text with no line break inside a comment or a tag."""
    if "\n" not in text or not _SIGN.search(text):
        return text
    parts, done = [], 0
    for _, start, end in _closed(text):
        if end:
            parts += text[done:start], " ".join(map(str.strip, text[start:end].split("\n")))
            done = end
    return "".join([*parts, text[done:]])


def bare(text: str) -> str:
    return VERBATIM.sub("", text)


def left_open(text: str) -> re.Pattern[str] | None:
    """The pattern whose group "end" ends the comment or tag that the text leaves open."""
    names = (name for name, _, end in _closed(text) if not end) if _SIGN.search(text) else iter(())
    return _ENDS.get(next(names, ""))
