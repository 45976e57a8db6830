"""Finds comments, and tags that run over several lines. Neither starts inside code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# What is shown as it is typed.
VERBATIM = re.compile(
    r"`(?<![`\\]`)(?P<ticks>`{0,2})(?!`)(?:(?!\n\n).)+?(?<!`)`(?P=ticks)(?!`)|\\[\[\]<{&]|<code>(?P<code>[^<]*+)</code>"
    r"|\{%-? *raw *-?%\}(?P<raw>(?:(?!\{%-? *(?:end)?raw).)*+)\{%-? *endraw *-?%\}",
    re.S,
)
_RAW_HTML = r"<(?:pre|code|style|script)[\s>](?:(?!</?(?:pre|code|style|script)[\s>]).)*+(?=</)"
_PLACEHOLDER = r"%%(?:[A-Z][A-Z\d]*+|[^\W_]*+_\w*+)%%"  # As in %%NAME%%, which is not a comment.
_EMPTY_LINK = r"(?<!\S)\[[^\[\]\n]*+\]: *+(?:#|<>)"


class _Span(NamedTuple):
    start: str
    end: str
    # If this comes before the end, the start was only text. None stands for a second start.
    cancel: str | None = None


_NEVER = "(?!)"
_COMMENTS = (
    _Span(r"^<!--", r"-->", _NEVER),
    _Span(r"<!--", r"-->"),
    _Span(r"\{%[-+]?\s*+comment\b[^{}]*?%\}", r"\{%[-+]?\s*+endcomment\s*+[-+]?%\}", _NEVER),  # Liquid.
    _Span(r"\{%-?\s*+#", r"-?%\}"),
    _Span(r"(?<!\$)\{#(?![^{}\n]*+(?<!#)\})", r"#\}"),  # Jinja, but not a heading's {#id}.
    _Span(r"\{\{-?\s*+/\*", r"\*/\s*+-?\}\}"),  # Hugo.
    _Span(r"\{\{[<%] *+comment *+[>%]\}\}", r"\{\{[<%] *+/ *+comment *+[>%]\}\}", _NEVER),
    _Span(r"\{\{!--", r"--\}\}"),  # Handlebars.
    _Span(r"\{\{!", r"\}\}"),
    _Span(r"<%#", r"%>"),  # ERB and EJS.
    _Span(r"\{ ?/\*", r"\*/ ?\}"),  # MDX.
    # Obsidian. A notebook's %%time and a printf's 5%% are text.
    _Span(r"^%%(?!%)", r"%%(?!\w)", r"%%\w"),
    _Span(r"(?<![\d%])%%(?!%)", r"%%(?!\w)", r"%%\w|\n\n"),
    # A link definition that leads nowhere, as in [//]: # (text).
    _Span(rf"{_EMPTY_LINK}\s\((?=[^()\n]*+$)", r"\)$"),
    _Span(rf'{_EMPTY_LINK}\s"(?=[^"\n]*+$)', r'"$'),
    _Span(rf"""{_EMPTY_LINK}\s++[("']""", r"""[)"']?$"""),
    _Span(r"(?<!\S)\[(?://|comment)\]: *+(?:#|<>)", r"$"),
    _Span(r"(?<!\S)\[(?=[^\[\]\n]*+\]: *+<>$)", r"\]: *+<>"),
)
_TAGS = (
    _Span(r"\{\{[<%]", r"[>%]\}\}"),
    _Span(r"\{%", r"%\}"),
    _Span(r"<(?:(?:[A-Z][a-z]\w*+|div|span|img|a|iframe|video)$|[A-Za-z]\w*+(?= ++[\w-]++=))", r">"),
)
_FIRST = re.compile(r"[`\\<{%\[]")  # A search for these is much faster than one for all the starts.
_ENDS = {
    f"span{at}": re.compile(f"(?P<end>{span.end})|{span.cancel or span.start}", re.M)
    for at, span in enumerate(_COMMENTS + _TAGS)
}


def _has_sign(text: str) -> bool:
    return "<" in text or "{" in text or "%%" in text or "]:" in text


def _starts(spans: tuple[_Span, ...]) -> re.Pattern[str]:
    starts = "|".join(f"(?P<span{at}>{span.start})" for at, span in enumerate(spans))
    return re.compile(rf"(?:{VERBATIM.pattern}|{_RAW_HTML}|{_PLACEHOLDER}|{starts})", re.S | re.M)


_COMMENT_STARTS, _ALL_STARTS = _starts(_COMMENTS), _starts(_COMMENTS + _TAGS)


def _spans(text: str, starts: re.Pattern[str]) -> Iterator[tuple[re.Match[str], re.Match[str] | None]]:
    """Yield the start and the end of each. Of those that are left open, only the first of a kind is given."""
    at, endless = 0, set[str]()
    while first := _FIRST.search(text, at):
        if not (found := starts.match(text, first.start())):
            at = first.end()
            continue
        at = found.end()
        if (name := found.lastgroup or "") not in _ENDS or name in endless:
            continue
        if not (end := _ENDS[name].search(text, at)):
            endless.add(name)
            yield found, None
        elif end["end"] is not None:
            at = end.end()
            yield found, end


def bare(text: str) -> str:
    return VERBATIM.sub("", text)


def left_open(text: str) -> list[re.Pattern[str]]:
    """For each comment or tag that the text leaves open, the pattern whose group "end" ends it."""
    found = _spans(text, _ALL_STARTS) if _has_sign(text) else ()
    return [_ENDS[start.lastgroup or ""] for start, end in found if not end]


def on_one_line(text: str) -> str:
    """The text with no line break inside a tag."""
    if "\n" not in text or not _has_sign(text):
        return text
    parts, done = list[str](), 0
    for start, end in _spans(text, _ALL_STARTS):
        if end:
            inside = text[start.start() : end.end()].split("\n")
            parts += text[done : start.start()], " ".join(map(str.strip, inside))
            done = end.end()
    return "".join([*parts, text[done:]])


def without_comments(text: str) -> tuple[str, list[str]]:
    """The text, and the comments that were in it."""
    if not _has_sign(text):
        return text, []
    parts, comments, done = [], [], 0
    for start, end in _spans(text, _COMMENT_STARTS):
        if end:
            parts.append(text[done : start.start()])
            comments.append(text[start.end() : end.start()].strip("-"))
            done = end.end() + (text.startswith(" ", end.end()) and parts[-1].endswith(" "))
    return "".join([*parts, text[done:]]), comments
