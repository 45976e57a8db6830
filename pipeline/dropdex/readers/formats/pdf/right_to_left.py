"""Reads lines with Arabic or Hebrew by where their glyphs are, because PDFium's order is unreliable."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise

from dropdex.readers.formats.pdf.geometry import ASCENT, SLANT
from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.layout import Piece, Word
from dropdex.readers.layout.bidi import reading_order, with_brackets_turned
from dropdex.readers.layout.pieces import RIGHT_TO_LEFT, WIDE_GAP

_WORD = re.compile("[^\\s\u200b-\u200f\u202a-\u202e\u2066-\u2069]+")
_LINE = re.compile("[^\r\n]+")
_LIGATURE = re.compile("ل[اأإآ]|ا?لله")
_MARK_REACH = 12  # How far from its letter, in characters, PDFium may put a vowel mark.
_SPACE_IN_WORD = 0.28  # In ems: a gap that is a space although PDFium saw none.
_SPACE = 0.14  # In ems: a gap that is a space where PDFium saw one too.


@dataclass(slots=True)
class _Glyph:
    text: str
    index: int
    word: int  # The index at which PDFium's word starts.
    left: float
    right: float
    baseline: float
    size: float
    marks: str = ""


def take_lines(glyphs: Glyphs, text: str) -> tuple[str, dict[int, list[Piece]]]:
    """Return the text with those lines blanked out, and their pieces by rotation."""
    if text.isascii() or not RIGHT_TO_LEFT.search(text):
        return text, {}
    mostly = len(RIGHT_TO_LEFT.findall(text)) * 2 > sum(map(str.isalpha, text))
    rest = list(text)
    turns: defaultdict[int, list[_Glyph]] = defaultdict(list)
    for line in _LINE.finditer(text):
        angle = glyphs.setting(line.start())[0]
        if (mostly or RIGHT_TO_LEFT.search(line[0])) and abs(angle - round(angle)) < SLANT:
            rest[line.start() : line.end()] = "\n" * len(line[0])
            turns[round(angle) % 4] += _glyphs(glyphs, text, line, round(angle) % 4)
    return "".join(rest), {
        turn: [_piece(glyphs, run, mostly) for run in _runs(_with_marks(found))]
        for turn, found in turns.items()
    }


def _glyphs(glyphs: Glyphs, text: str, line: re.Match[str], turn: int) -> list[_Glyph]:
    found = []
    for word in _WORD.finditer(text, *line.span()):
        indexes = range(*word.span())
        # The letters of a ligature share one box.
        for box, same in groupby(
            zip(glyphs.upright_boxes(indexes, turn), indexes, strict=True), lambda x: x[0]
        ):
            index, *more = (index for _, index in same)
            letters = text[index : index + 1 + len(more)].replace("\ufffe", "-").replace("\x02", "-")
            if RIGHT_TO_LEFT.search(letters):
                # PDFium reverses a ligature's letters with the rest of the line.
                letters = letters if _LIGATURE.fullmatch(letters) else letters[::-1]
                letters = unicodedata.normalize("NFKC", letters).strip() or letters
            size = glyphs.setting(index)[1] or box[3] - box[1] or 1.0
            found.append(
                _Glyph(letters, index, word.start(), box[0], box[2], glyphs.baseline(index, turn), size)
            )
    return found


def _with_marks(found: list[_Glyph]) -> list[_Glyph]:
    """Give each vowel mark to the letter that it stands on."""
    is_mark = [all(unicodedata.category(part) == "Mn" for part in glyph.text) for glyph in found]
    for at, mark in enumerate(found):
        if is_mark[at]:
            reach = range(max(0, at - _MARK_REACH), min(len(found), at + _MARK_REACH))
            near = [
                found[i]
                for i in reach
                if not is_mark[i] and abs(found[i].baseline - mark.baseline) < mark.size
            ]
            x = (mark.left + mark.right) / 2
            if near:
                min(near, key=lambda glyph: max(glyph.left - x, x - glyph.right)).marks += mark.text
    return [glyph for glyph, mark in zip(found, is_mark, strict=True) if not mark]


def _runs(found: list[_Glyph]) -> list[list[_Glyph]]:
    """Glyphs on one baseline with no wide gap between them, from left to right."""
    lines: list[list[_Glyph]] = []
    for glyph in sorted(found, key=lambda glyph: glyph.baseline):
        if not lines or glyph.baseline - lines[-1][0].baseline > glyph.size / 2:
            lines.append([])
        lines[-1].append(glyph)
    runs = []
    for line in lines:
        line.sort(key=lambda glyph: glyph.left + glyph.right)
        runs.append(line[:1])
        for before, glyph in pairwise(line):
            if glyph.left - before.right > WIDE_GAP * max(glyph.size, before.size):
                runs.append([])
            runs[-1].append(glyph)
    return runs


def _is_space(glyphs: Glyphs, a: _Glyph, b: _Glyph) -> bool:
    gap = (b.left - a.right) / a.size
    if a.word == b.word or a.text in "()[]" or b.text in "()[]":
        return gap > _SPACE_IN_WORD
    # A letter's tail may reach across the space after it.
    letters = a.text.isalpha() and b.text.isalpha()
    return gap > _SPACE or (letters and not glyphs.is_generated(max(a.word, b.word) - 1))


def _piece(glyphs: Glyphs, run: list[_Glyph], mostly: bool) -> Piece:
    seen: list[_Glyph | None] = [run[0]]
    for before, glyph in pairwise(run):
        seen += [None, glyph] if _is_space(glyphs, before, glyph) else [glyph]
    read = (seen[index] for index in reading_order([glyph.text if glyph else " " for glyph in seen], mostly))
    groups = [list(filter(None, group)) for filled, group in groupby(read, bool) if filled]
    texts = ["".join(glyph.text + glyph.marks for glyph in group) for group in groups]
    if any(map(RIGHT_TO_LEFT.search, texts)):
        texts = with_brackets_turned(texts)
    words = [
        Word(text, min(glyph.left for glyph in group), max(glyph.right for glyph in group))
        for text, group in zip(texts, groups, strict=True)
    ]
    usual = sorted(run, key=lambda glyph: glyph.size)[len(run) // 2]
    top, order = usual.baseline - ASCENT * usual.size, min(glyph.index for glyph in run)
    return Piece(" ".join(texts), run[0].left, top, run[-1].right, top + usual.size, usual.size, order, words)
