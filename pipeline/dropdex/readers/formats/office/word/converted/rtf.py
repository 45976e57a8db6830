"""Marks the text of an RTF file for anydoc, takes out tracked deletions, and translates symbol fonts."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from typing import Any, NamedTuple

from dropdex.model.content.left_out import LeftOut
from dropdex.readers import symbol_fonts
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.word import fields
from dropdex.readers.formats.office.word.converted import marks
from dropdex.readers.formats.office.word.converted.marks import effect_of
from dropdex.readers.formats.office.word.looks import MIN_RISE, judge, may_blend
from dropdex.readers.visibility import Fill, Paint

# Groups whose text anydoc reads as data, in which a mark would do harm.
_DATA = (
    "fonttbl|colortbl|stylesheet|listtable|listoverridetable|fldinst|pict|listtext|pntext|bkmkstart|objdata"
)
_TABLE_WORDS = ("trowd", "trcbpat", "clcbpat", "clshdng", "cellx", "cell", "row")
_WORDS = (
    "v|c?s|deleted|mvf|plain|pard|f|deff|fs|cf|highlight|cb|chcbpat|chshdng|cbpat|shading|outl|shad|embo|impr|"
    "super|sub|nosupersub|up|dn|intbl|itap|"
    "footnote|shptxt|mmath|[hf](?:ead|oot)er[fl]|uc|bin"
)
_HIDDEN_SHAPE = r"\{\\sp\s*+\{\\sn fHidden\}\s*+\{\\sv 1\}\s*+\}"
_COMMENT = r"\{\s*+(?:\\\*\s*+)?\\annotation\b ?"
_TOKEN = re.compile(
    rf"(?=[\\{{}}])(?:\\(?:"
    rf"(?P<word>{_WORDS}|{'|'.join(_TABLE_WORDS)}|{_DATA})(?![a-zA-Z])(?P<number>-?\d{{1,10}})? ?|[\\{{}}])|"
    rf"\}}|(?P<shape>{_HIDDEN_SHAPE})|(?P<comment>{_COMMENT})|\{{)"
)
_DATA_WORDS = frozenset(_DATA.split("|"))
_BRACE = re.compile(r"[{}]|\\(?:[\\{}]|bin(\d{1,10}) ?)")
_SIGN = r"\\(?:tab|e[mn]dash|[lr](?:dbl)?quote|bullet)(?![a-zA-Z]) ?"
_TEXT = re.compile(rf"((?:[^\\]|\\'..|\\u-?\d+ ?|\\[~_\\{{}}-]|{_SIGN})++)|\\[a-zA-Z]++-?\d*+ ?|\\.", re.S)
_BREAK = re.compile(r"(\\\\)|\\(?:par|sect)(?![a-zA-Z]) ?|\\[\r\n]")
_CODE = r"\\'[0-9a-fA-F]{2}|\\[\\{}]|[^\\\r\n]"
_FONT = re.compile(r"\\f(\d{1,9})(?!\d)((?:(?!\\f\d)[^;])*+)")
_STYLE = re.compile(r"\\c?s(\d{1,9})(?!\d)([^;]*+)")
_HIDES = re.compile(r"\\v1?(?![a-zA-Z\d])")
_MAX_EMPTY_RESULT = 1_000  # In characters. The empty result of a field holds only its format.
_CACHED_CHANGES = 4_096
_NOT_NAME = re.compile(r"\{\\\*[^{}]*+\}|\\[a-z]++-?\d*+|[{}]")
_TABLE = re.compile(r"\{(?:\\\*)?\\(fonttbl|colortbl|stylesheet|listtable)")
_CHANGES_TEXT = re.compile(
    r"\\(?:(?:v|deleted|mvf|super|up|highlight)(?![a-zA-Z]|0(?!\d))|fs0*+[12](?!\d)|annotation|"
    r"[hf](?:ead|oot)er[fl]|sn fHidden|fldinst(?![\s{]*+(?:HYPERLINK|PAGE))|fonttbl|colortbl|stylesheet)"
)
_FONT_OR_COLOUR = re.compile(r"\\(f|deff|cf|cb|(?:c[hl]|tr)?cbpat)(?![a-zA-Z])(\d{0,10})")
_BACKDROP = re.compile(r"\\(?:shpinst|background|do)(?![a-zA-Z])")


class _Group(NamedTuple):
    look: Look = Look()
    deleted: bool = False
    has_hidden_style: bool = False  # The paragraph has.
    fill: Paint | None = None  # The paragraph's.
    depth: int = 0  # How many tables the paragraph is in.
    fallback: int = 1  # How many characters follow a Unicode character, for programs that do not know it.
    within: LeftOut | None = None  # What the whole group is, whatever its format.
    floats: bool = False
    is_math: bool = False


def prepared(data: bytes) -> bytes:
    source = data[data.index(b"{") :].decode("latin-1")
    return (source if _is_plain(source) else _Marker(source).marked()).encode("latin-1")


def _is_plain(source: str) -> bool:
    """A quick test that no text needs a change. The tables list much that the text does not use."""
    tables, parts, at = defaultdict[str, str](str), [], 0
    while found := _TABLE.search(source, at):
        parts.append(source[at : found.start()])
        if found[1] in tables:
            return False
        tables[found[1]] = source[found.end() : (at := _group_end(source, found.end()))]
    if _CHANGES_TEXT.search(text := "".join([*parts, source[at:]])) or _HIDES.search(tables["stylesheet"]):
        return False
    used = {(word, int(number or 1)) for word, number in set(_FONT_OR_COLOUR.findall(text))} | {("f", 0)}
    if any(("f", font) in used or ("deff", font) in used for font in _symbol_fonts(tables["fonttbl"])):
        return False
    colours = dict(enumerate(map(_colour, tables["colortbl"].split(";"))))
    inks = {colours.get(number) for word, number in used if word == "cf"}
    return not may_blend(inks, {colours.get(number) for word, number in used if "cb" in word})


class _Marker:
    def __init__(self, source: str) -> None:
        self._source, self._written, self._parts = source, 0, list[str]()
        self._group, self._outer = _Group(), list[_Group]()
        self._fonts: dict[int, str] = {}  # Only the symbol fonts.
        self._default_font = 0
        self._hidden_styles: set[int] = set()
        self._colours: list[Paint | None] = []
        self._cells: list[Paint | None] = []  # The fills of the row's cells that have not ended.
        self._cell_fill: Paint | None = None
        self._row_fill: Paint | None = None
        self._after = lru_cache(_CACHED_CHANGES)(self._changed)
        unseen = judge(lambda: _BACKDROP.search(source))
        self._effect = lru_cache(_CACHED_CHANGES)(lambda look, fill: effect_of(look.on(fill), unseen))
        self._has = cache(lambda word: f"\\{word}" in source)

    def marked(self) -> str:
        source, start, position = self._source, 0, 0
        while token := _TOKEN.search(source, position):
            position, word = token.end(), token["word"]
            if not word and token[0][0] == "\\":  # An escaped character is part of the text.
                continue
            if start < token.start():
                self._text(start, token.start())
            if word in _DATA_WORDS:
                position = self._data(word, position)
            elif word == "bin":
                position += max(int(token["number"] or 0), 0)
            elif word in _TABLE_WORDS:
                self._table_word(word, int(token["number"] or 1))
            elif word:
                self._group = self._after(self._group, word, token["number"])
            elif token[0] == "}":
                self._close(token.start())
            elif token["shape"]:
                self._group = self._group._replace(within=LeftOut.HIDDEN_SHAPE)
            else:
                self._outer.append(self._group)
                if token["comment"] and self._group.within is not LeftOut.COMMENT:
                    self._replace(token.start(), position, "{" + _escaped(marks.STARTS[LeftOut.COMMENT]))
                    self._group = self._group._replace(within=LeftOut.COMMENT)
            start = position
        self._text(start, len(source))
        del self._after  # It refers to this object, and would keep the file in memory.
        return "".join([*self._parts, source[self._written :]])

    def _replace(self, start: int, end: int, text: str) -> None:
        self._parts += self._source[self._written : start], text
        self._written = end

    def _close(self, position: int) -> None:
        if self._outer:
            inner, self._group = self._group, self._outer.pop()
            if inner.within is LeftOut.COMMENT and self._group.within is not LeftOut.COMMENT:
                self._replace(position, position, _escaped(marks.END))

    def _data(self, word: str, start: int) -> int:
        """Read the rest of the group, and return where it ends."""
        end = _group_end(self._source, start)
        if word in ("fonttbl", "colortbl", "stylesheet"):
            self._after.cache_clear()
        if word == "fonttbl":
            self._fonts = _symbol_fonts(self._source[start:end])
        elif word == "colortbl":
            self._colours = list(map(_colour, self._source[start:end].split(";")))
        elif word == "stylesheet":
            styles = _STYLE.findall(self._source, start, end)
            self._hidden_styles = {int(number) for number, style in styles if _HIDES.search(style)}
        elif word == "fldinst" and self._outer and not (self._group.look.hidden or self._group.deleted):
            instruction = _TEXT.sub(lambda found: found[1] or "", self._source[start:end])
            symbol = fields.symbol(re.sub(r"[{}]|\\(?=\\)", "", instruction), self._group.look.font)
            if symbol and not _has_result(self._source[end + 1 : end + _MAX_EMPTY_RESULT]):
                self._replace(end + 1, end + 1, _escaped(symbol))
        return end

    def _text(self, start: int, end: int) -> None:
        group = self._group
        if group.within is LeftOut.COMMENT:
            one_line = _BREAK.sub(lambda found: found[1] or "{ }", self._source[start:end])
            return self._replace(start, end, one_line)
        look = group.look
        effect = group.within or self._effect(look, group.fill or self._fill_around(group))
        font = "" if group.is_math else look.font
        if not (effect or font or group.deleted) or (group.is_math and effect == "raised"):
            return None

        def shown(found: re.Match[str]) -> str:
            if not found[1] or not found[1].strip("\r\n"):
                return found[0]
            if group.deleted:
                return "{}"
            text = _translated(found[1], font, group.fallback) if font else found[1]
            return _escaped(marks.STARTS[effect]) + text + _escaped(marks.END) if effect else text

        return self._replace(start, end, _TEXT.sub(shown, self._source[start:end]))

    def _fill_around(self, group: _Group) -> Paint | None:
        if group.floats or group.depth > 1 or (group.depth and not self._cells):
            return Fill.UNKNOWN
        return self._cells[0] if group.depth else None

    def _changed(self, group: _Group, word: str, digits: str | None) -> _Group:
        number = int(digits or 1)
        hides = word == "s" and number in self._hidden_styles
        if word == "deff":
            self._default_font = number
        elif word == "plain":
            return group._replace(look=Look(font=self._fonts.get(self._default_font, "")), deleted=False)
        elif word in ("s", "pard") and group.has_hidden_style != hides:
            group = group._replace(look=group.look._replace(hidden=hides), has_hidden_style=hides)
        elif changes := self._look_changes(word, number):
            return group._replace(look=group.look._replace(**changes))
        return group._replace(**self._group_changes(word, number))

    def _look_changes(self, word: str, number: int) -> dict[str, Any]:
        match word:
            case "f":
                return {"font": self._fonts.get(number, "")}
            case "fs" if number > 0:
                return {"points": number / 2}
            case "cf":
                return {"ink": self._paint(number)}
            case "v":
                return {"hidden": bool(number)}
            case "s" | "cs" if number in self._hidden_styles:
                return {"hidden": True}
            case "highlight":
                return {"highlight": self._paint(number)}
            case "cb" | "chcbpat" if self._group.look.shading is not Fill.UNKNOWN:
                return {"shading": self._paint(number)}
            case "chshdng":
                return {"shading": Fill.UNKNOWN if number else None}
            case "outl" | "shad" | "embo" | "impr":
                return {"outlined": bool(number)}
            case "super" | "sub" | "nosupersub" | "dn" if word != "dn" or number:
                return {"raised": word == "super" and bool(number)}
            case "up":
                return {"raised": number == 1 or number / 2 >= MIN_RISE}  # Without a number, it is 3 points.
        return {}

    def _group_changes(self, word: str, number: int) -> dict[str, Any]:
        group = self._group
        match word:
            case "pard":
                return {"fill": None, "depth": 0}
            case "deleted" | "mvf":
                return {"deleted": bool(number)}
            case "cbpat" if group.fill is not Fill.UNKNOWN:
                return {"fill": self._paint(number)}
            case "shading" if number:
                return {"fill": Fill.UNKNOWN}
            case "intbl" | "itap":
                return {"depth": number if word == "itap" else group.depth or 1}
            case "uc":
                return {"fallback": min(max(number, 0), 9)}
            case "mmath":
                return {"is_math": True}
            case "footnote" | "shptxt":
                is_gone = group.look.hidden or group.deleted
                within = group.within or (LeftOut.HIDDEN_TEXT if is_gone else None)
                return {"within": within, "floats": word == "shptxt"}
            # anydoc reads no header, but it reads the text boxes in one.
            case "headerf" | "footerf" if not self._has("titlepg"):
                return {"within": LeftOut.UNUSED_HEADER}
            case "headerl" | "footerl" if not self._has("facingp"):
                return {"within": LeftOut.UNUSED_HEADER}
        return {}

    def _table_word(self, word: str, number: int) -> None:
        if word in ("trowd", "row"):
            self._cells, self._cell_fill, self._row_fill = [], None, None
        elif word == "trcbpat":
            self._row_fill = self._paint(number)
        elif word == "clcbpat":
            self._cell_fill = self._cell_fill or self._paint(number)
        elif word == "clshdng" and number:
            self._cell_fill = Fill.UNKNOWN
        elif word == "cellx":
            self._cells.append(self._cell_fill or self._row_fill)
            self._cell_fill = None
        elif word == "cell":
            del self._cells[:1]

    def _paint(self, number: int) -> Paint | None:
        if not number:
            return None
        return self._colours[number] if 0 < number < len(self._colours) else Fill.UNKNOWN


def _symbol_fonts(table: str) -> dict[int, str]:
    names = {int(number): _NOT_NAME.sub("", entry).strip() for number, entry in _FONT.findall(table)}
    return {number: name for number, name in names.items() if symbol_fonts.is_symbol_font(name)}


def _group_end(source: str, position: int) -> int:
    depth = 1
    while found := _BRACE.search(source, position):
        if not (depth := depth + (found[0] == "{") - (found[0] == "}")):
            return found.start()
        position = found.end() + int(found[1] or 0)
    return len(source)


def _has_result(rest: str) -> bool:
    """Whether the rest of a field holds text."""
    return any(text.strip("{}\r\n") for text in _TEXT.findall(rest[: _group_end(rest, 0)]))


def _colour(entry: str) -> Paint | None:
    found = [re.search(rf"\\{name}(\d{{1,3}})", entry) for name in ("red", "green", "blue")]
    red, green, blue = (int(each[1]) if each else 0 for each in found)
    return (red, green, blue) if any(found) else None


def _escaped(text: str) -> str:
    return "{\\uc0" + "".join(f"\\u{ord(each)} " for each in text) + "}"


def _translated(text: str, font: str, fallback: int) -> str:
    def shown(found: re.Match[str]) -> str:
        if found[1]:
            code = int(found[1]) & 0xFFFF
        elif found[2]:
            code = int(found[2][2:], 16) if found[2].startswith("\\'") else ord(found[2][-1])
        else:
            return found[0]
        symbol = symbol_fonts.symbol(chr(code), font)
        return _escaped(symbol) if symbol else found[0]

    return re.sub(
        rf"\\u(-?\d{{1,6}}) ?(?:[\r\n]*+(?:{_CODE})){{0,{fallback}}}|{_SIGN}|\\[~_-]|({_CODE})", shown, text
    )
