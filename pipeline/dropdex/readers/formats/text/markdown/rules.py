"""markdown-it's block parser, with rules for what site generators add and for what authors commonly type."""

import re
import sys
from dataclasses import dataclass, field

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from dropdex.readers.formats.text.markdown import spans
from dropdex.readers.formats.text.plain import LIST_ITEM

_HEADING = re.compile(r"#{1,6}(?:\s|$)")
_UNDERLINE = re.compile(r"=++|--++")
_CODE_TAG = re.compile(r"\{(?:%-?|\{[<%]) *(?:highlight|raw)\b[^{}]*+\}\}?$")
_CODE_TAG_END = re.compile(r"\{(?:%-?|\{[<%]) *(?:end|/ *)(?:highlight|raw)\b[^{}]*+\}\}?$", re.M)
_TABLE_RULE = re.compile(r"(?=.*\|)\|?(?: *+:?-++:?+ *+(?:\||$))++$")
_HTML_BLOCK = re.compile(
    r"(?:<(?:html|body|div|center|figure|p)\b[^<>]*+>\s*+)*+<(table|[oud]l|pre|h[1-6]|style|script|svg)(?:[\s>]|$)",
    re.I,
)
_HTML_TABLE = re.compile(r"<(table)\b[^<>]*+>\s*+<(?:t[rh]|tbody|caption)", re.I)
_WRAPPER = re.compile(r"^ *+<(/?)(?:div|details|section|[A-Z][a-z]\w*+)\b[^<>]*+(?<!/)>$", re.M)
_ADMONITION = ("!!! ", "??? ", "???+ ", '=== "')
_INDENTED_BLOCKS = ("<table", "```", "~~~")
_CODE_INDENT = 4
_MAX_LEVEL = 60  # Of lists, items and quotations. markdown-it drops what is deeper than its own limit.


class Stop(Exception):
    """A block begins at this line, which is left for the next piece."""

    def __init__(self, line: int) -> None:
        self.line = line


class LeftOpen(Exception):
    """A comment or a tag does not end in this piece."""

    def __init__(self, end: re.Pattern[str]) -> None:
        self.end = end


@dataclass
class Context:
    stop: int = 0  # The piece ends at the first block from this line on that is not indented,
    last_stop: int = 0  # or at any block from this line on.
    # Indented text is not code inside tags such as <Tabs>, or below a line such as "!!! note".
    wrappers: int = 0
    in_admonition: bool = False
    endless: set[re.Pattern[str]] = field(default_factory=set)  # Ends that the rest of the text lacks.
    ends: dict[re.Pattern[str], re.Match[str] | None] = field(default_factory=dict)


def parse(text: str, context: Context, tokens: list[Token]) -> None:
    context.ends.clear()
    _PARSER.block.parse(text, _PARSER, {"context": context}, tokens)


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _leaf(state: StateBlock, kind: str, start: int, end: int) -> Token:
    token = state.push(kind, "", 0)
    token.map, state.line = [start, end], end
    token.content = state.getLines(start, end, state.blkIndent, False)
    return token


def _find(state: StateBlock, pattern: re.Pattern[str], line: int) -> re.Match[str] | None:
    """The first match from this line on. No text is searched twice."""
    context, start = state.env["context"], state.eMarks[line - 1]
    ends = context.ends
    if pattern not in ends or (ends[pattern] and ends[pattern].start() < start):
        ends[pattern] = pattern.search(state.src, start)
    if not ends[pattern] and context.stop < sys.maxsize and pattern not in context.endless:
        raise LeftOpen(pattern)
    return ends[pattern]  # type: ignore[no-any-return]


def _line_after(state: StateBlock, found: re.Match[str], line: int) -> int:
    return line + state.src.count("\n", state.eMarks[line - 1], found.end())


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    context = state.env["context"]
    if start >= context.stop:
        first = state.src.rfind("\n", 0, state.eMarks[start]) + 1
        if start >= context.last_stop or state.src[first] != " ":
            raise Stop(start)
    if state.level >= _MAX_LEVEL or not (_indented(state, start, end) or _starts(state, start, end, False)):
        _paragraph(state, start)
    return True


def _starts(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Any block but a paragraph. If `silent`, a rule only says whether its block starts here."""
    for rule in _BY_FIRST_CHARACTER.get(state.src[state.bMarks[start] + state.tShift[start]], ()):
        if rule(state, start, end, silent):
            return True
    return _html(state, start, end, silent) or _table(state, start, end, silent)


def _quotation(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The rule is given only the lines with a ">", since it would else read ahead again for each quotation."""
    after = start + 1
    while (
        not silent
        and after < end
        and _line(state, after).startswith(">")
        and state.sCount[after] >= state.blkIndent
    ):
        after += 1
    return rules_block.blockquote(state, start, after, silent)


def _tagged_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not _CODE_TAG.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start]):
        return False
    if (found := _find(state, _CODE_TAG_END, start + 1)) and not silent:
        token = _leaf(state, "code_block", start + 1, _line_after(state, found, start + 1))
        token.content = _CODE_TAG_END.sub("", token.content).rstrip()
    return found is not None


def _indented(state: StateBlock, start: int, end: int) -> bool:
    outer, context = state.blkIndent, state.env["context"]
    if state.sCount[start] < outer + _CODE_INDENT:
        return False
    # A list, a table or fenced code is more often indented than shown as code.
    line = _line(state, start)
    is_wrapped = context.wrappers or context.in_admonition
    if is_wrapped or LIST_ITEM.match(line) or line.startswith(_INDENTED_BLOCKS):
        state.blkIndent, state.level = state.sCount[start], state.level + 1
        _PARSER.block.tokenize(state, start, end)
        state.blkIndent, state.level = outer, state.level - 1
        return True
    after = start + 1
    while after < end and state.sCount[after] >= outer + _CODE_INDENT:
        after += 1
    _leaf(state, "code_block", start, after)
    return True


def _html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """An element that the HTML reader reads, up to its closing tag or else the next Markdown heading.

    CommonMark ends it at a blank line, and would also take the Markdown inside a <div> for HTML.
    """
    if "<" not in (line := _line(state, start)):
        return False
    found = _HTML_BLOCK.match(line) or (_HTML_TABLE.search(line) and _HTML_TABLE.search(spans.bare(line)))
    if not found or silent:
        return bool(found)
    tags, is_raw = re.compile(rf"<(/?){found[1]}\b", re.I), found[1].lower() in ("pre", "style", "script")
    depth = 0
    for number in range(start, end):
        line = _line(state, number)
        depth += sum(-1 if slash else 1 for slash in tags.findall(line))
        if depth <= 0 or (not line and not is_raw and _HEADING.match(_line(state, number + 1))):
            break
    _complete(state, _leaf(state, "html_block", start, number + 1))
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it's own rule drops the cells beyond the header's, and makes three tokens of each cell."""
    after = start + 1
    if after >= end or not _TABLE_RULE.match(
        state.src, state.bMarks[after] + state.tShift[after], state.eMarks[after]
    ):
        return False
    if not silent:
        while after < end and "|" in (line := _line(state, after)) and not _HEADING.match(line):
            after += 1
        _complete(state, _leaf(state, "table", start, after))
    return True


def _heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if (found := rules_block.heading(state, start, end, silent)) and not silent:
        state.tokens[-2].tag = state.tokens[-1].tag
        _complete(state, state.tokens[-2])
        state.env["context"].in_admonition &= state.sCount[start] > 0
    return found


def _paragraph(state: StateBlock, start: int) -> None:
    """Or an underlined heading. Unlike in CommonMark, a block ends it however far that block is indented."""
    after, outer, context = start + 1, state.parentType, state.env["context"]
    state.parentType, underline = "paragraph", ""
    while after < state.lineMax and (line := _line(state, after)):
        if _UNDERLINE.fullmatch(line) and state.sCount[after] >= state.blkIndent:
            underline = line
            break
        if _starts(state, after, state.lineMax, True):
            break
        after += 1
    state.parentType = outer
    token = _leaf(state, "paragraph", start, after)
    if not _complete(state, token) and underline:
        token.type, token.tag, state.line = "inline", "h1" if "=" in underline else "h2", after + 1
    if "<" in token.content:
        for slash in _WRAPPER.findall(token.content):
            context.wrappers = max(0, context.wrappers + (-1 if slash else 1))
    is_inside = context.in_admonition and state.sCount[start] >= _CODE_INDENT
    context.in_admonition = is_inside or token.content.startswith(_ADMONITION)


def _complete(state: StateBlock, token: Token) -> bool:
    """Add the rest of a comment or a tag that the block leaves open, in which a "#" or a "-" starts nothing."""
    first, text = state.line, token.content
    while ends := [
        found
        for span in spans.left_open(text)
        if (found := _find(state, span, state.line)) and found["end"] is not None
    ]:
        after = _line_after(state, ends[0], state.line)
        text, state.line = state.src[ends[0].end() : state.eMarks[after - 1]], after
    if state.line > first:
        token.content += "\n" + state.getLines(first, state.line, state.blkIndent, False)
    return state.line > first


_BY_FIRST_CHARACTER = {
    **dict.fromkeys("`~", (rules_block.fence,)),
    **dict.fromkeys("-*_", (rules_block.hr, rules_block.list_block)),
    **dict.fromkeys("+0123456789", (rules_block.list_block,)),
    ">": (_quotation,),
    "#": (_heading,),
    "{": (_tagged_code,),
}
# One rule chooses the others, which is faster than trying each of them on every line.
_PARSER = MarkdownIt("zero", {"maxNesting": 2 * _MAX_LEVEL})
_PARSER.block.ruler.at("paragraph", _block)
_PARSER.block.ruler.push("ends_list", rules_block.hr, {"alt": ["list"]})
