"""Marks text that has a line through it as ~~struck out~~, as the other readers do."""

from bisect import bisect
from dataclasses import replace
from itertools import groupby

from dropdex.readers.formats.pdf.drawings import Rule
from dropdex.readers.formats.pdf.geometry import ASCENT, upright
from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.layout import Piece, Word
from dropdex.readers.visibility import WHITE, blends_in

_Span = tuple[float, float]
_HIGHEST = 0.3  # In ems below the top of the text.
_LOWEST = 0.65  # In ems below the top of the text.
_TOUCHING = 0.5  # In points, between the parts of one line.
_MAX_THICKNESS = 0.22  # In ems. Fonts strike with about 0.05. Anything thicker is a band behind the text.
_THICKEST = 8  # The same for the largest text, in points.
_MAX_LINES = 2  # Across the letters, as in a double strike. More are the stripes of a shading.


def mark_struck(pieces: list[Piece], rules: list[Rule], glyphs: Glyphs, turn: int) -> None:
    lines = sorted(
        ((rule.top + rule.bottom) / 2, at)
        for at, rule in enumerate(rules)
        if rule.kind != "vertical" and rule.bottom - rule.top < _THICKEST
    )
    heights = [height for height, _ in lines]
    rows: dict[tuple[int, int], list[Piece]] = {}
    for piece in pieces if lines else ():
        # From 0.5 to 0.15 em above the baseline. An underline is lower, and a border is higher.
        first = bisect(heights, piece.top + _HIGHEST * piece.size)
        last = bisect(heights, piece.top + _LOWEST * piece.size)
        if first < last:
            rows.setdefault((first, last), []).append(piece)
    for (first, last), row in rows.items():
        thickest = _MAX_THICKNESS * max(piece.size for piece in row)
        thin = [at for _, at in lines[first:last] if rules[at].bottom - rules[at].top < thickest]
        spans = [span for span in _joined([rules[at] for at in thin]) if _fits(span, row)]
        for piece in row:
            own = [span for span in spans if span[0] < piece.right and piece.left < span[1]]
            own = [span for span in own if _cuts_letters(span, heights[first], piece, glyphs, turn)]
            own = [span for span in own if _stands_out(span, piece, rules, max(thin))]
            # White text stands on a dark band, of which the line may be a part.
            if own and not blends_in(glyphs.colour(piece.order), WHITE):
                piece.rewrite([_marked(word, own, piece, glyphs, turn) for word in piece.words])


def _stands_out(span: _Span, piece: Piece, rules: list[Rule], drawn: int) -> bool:
    """Whether the line is neither one stripe of many, nor hidden by a label's box that is drawn after it."""
    x, top = (max(span[0], piece.left) + min(span[1], piece.right)) / 2, piece.top
    here = [(at, rule) for at, rule in enumerate(rules) if rule.left < x < rule.right]
    stripes = {round(rule.top, 1) for _, rule in here if top < rule.top < top + ASCENT * piece.size}
    high, low = top + _HIGHEST * piece.size, top + _LOWEST * piece.size
    is_hidden = any(at > drawn and rule.top < high and low < rule.bottom for at, rule in here)
    return len(stripes) <= _MAX_LINES and not is_hidden


def _joined(rules: list[Rule]) -> list[_Span]:
    spans: list[_Span] = []
    for rule in sorted(rules, key=lambda rule: rule.left):
        if spans and rule.left < spans[-1][1] + _TOUCHING:
            spans[-1] = spans[-1][0], max(spans[-1][1], rule.right)
        else:
            spans.append((rule.left, rule.right))
    return spans


def _fits(span: _Span, row: list[Piece]) -> bool:
    """Whether both ends of the line are at the text. A chart's grid line, or a border, runs on."""
    return all(any(piece.left - piece.size < x < piece.right + piece.size for piece in row) for x in span)


def _cuts_letters(span: _Span, y: float, piece: Piece, glyphs: Glyphs, turn: int) -> bool:
    """A fraction's bar is at the same height, but runs between its characters."""
    inks = (upright(glyphs.ink(index), turn) for index in _indexes(piece, glyphs))
    cut = [
        top < y < bottom
        for left, top, right, bottom in inks
        if bottom - top > piece.size / 4
        and span[0] < (left + right) / 2 < span[1]
        and abs(bottom - y) < piece.size
    ]
    return sum(cut) * 2 > len(cut)


def _indexes(piece: Piece, glyphs: Glyphs) -> range:
    """The piece's characters, and some after them."""
    return range(piece.order, min(piece.order + 2 * len(piece.text), glyphs.count))


def _marked(word: Word, spans: list[_Span], piece: Piece, glyphs: Glyphs, turn: int) -> Word:
    width = word.right - word.left
    covered = sum(max(0, min(right, word.right) - max(left, word.left)) for left, right in spans)
    if covered < min(width / 2, piece.size / 5) or not word.text.strip("_.-"):
        return word
    letters = _letters(word, piece, glyphs, turn) if width - covered > piece.size / 8 else []
    if len(letters) == len(word.text):
        # A strike begins and ends with a letter. A line that ends inside one is part of a drawing.
        ends = [x for span in spans for x in span]
        if any(left + piece.size / 8 < x < right - piece.size / 8 for left, right in letters for x in ends):
            return word
        struck = [any(start < (left + right) / 2 < end for start, end in spans) for left, right in letters]
    else:
        struck = [covered > width / 2] * len(word.text)
    runs = groupby(zip(struck, word.text, strict=True), lambda pair: pair[0])
    parts = (("~~" * is_struck, "".join(character for _, character in run)) for is_struck, run in runs)
    return replace(word, text="".join(mark + text + mark for mark, text in parts))


def _letters(word: Word, piece: Piece, glyphs: Glyphs, turn: int) -> list[_Span]:
    return [
        (left, right)
        for left, top, right, bottom in glyphs.upright_boxes(_indexes(piece, glyphs), turn)
        if right > left and word.left < (left + right) / 2 < word.right and top < piece.middle < bottom
    ]
