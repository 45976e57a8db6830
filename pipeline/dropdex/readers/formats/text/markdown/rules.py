"""markdown-it's block parser, with rules for what site generators add and for what authors commonly type."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from dropdex.readers.formats.text.markdown import spans
from dropdex.readers.formats.text.plain import LIST_ITEM

_HEADING = re.compile(r"#{1,6}(?:\s|$)")
_UNDERLINE = re.compile(r"\n[ >]*+(?:=++|--++)$", re.M)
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
_CODE_INDENT = 4
_MAX_LEVEL = 60  # Of lists, items and quotations. markdown-it drops what is deeper than its own limit.


class Stop(Exception):
    """A block begins at this line, which is left for the next piece."""

    def __init__(self, line: int) -> None:
        self.line = line


@dataclass
class Context:
    stop: int = 0  # The piece ends at the first block from this line on that is not indented,
    last_stop: int = 0  # or at any block from this line on.
    # Indented text is not code inside tags such as <Tabs>, or below a line such as "!!! note".
    wrappers: int = 0
    in_admonition: bool = False
    ends: dict[re.Pattern[str], re.Match[str] | None] = field(default_factory=dict)


def parse(text: str, context: Context, tokens: list[Token]) -> None:
    context.ends.clear()
    _PARSER.block.parse(text, _PARSER, {"context": context}, tokens)


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _leaf(state: StateBlock, kind: str, start: int, end: int) -> Token:
    token = state.push(kind, "", 0)
    token.map, token.content, state.line = (
        [start, end],
        state.getLines(start, end, state.blkIndent, False),
        end,
    )
    return token


def _find(state: StateBlock, pattern: re.Pattern[str], line: int) -> re.Match[str] | None:
    """The first match from this line on. No text is searched twice."""
    ends, start = state.env["context"].ends, state.eMarks[line - 1]
    if pattern not in ends or (ends[pattern] and ends[pattern].start() < start):
        ends[pattern] = pattern.search(state.src, start)
    return ends[pattern]  # type: ignore[no-any-return]


def _line_after(state: StateBlock, found: re.Match[str], line: int) -> int:
    return line + state.src.count("\n", state.eMarks[line - 1], found.end())


def _limits(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    context = state.env["context"]
    if start >= context.stop:
        first = state.src.rfind("\n", 0, state.eMarks[start]) + 1
        if start >= context.last_stop or state.src[first] != " ":
            raise Stop(start)
    return state.level >= _MAX_LEVEL and _paragraph(state, start, end, silent)


def _tagged_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not _CODE_TAG.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start]):
        return False
    if (found := _find(state, _CODE_TAG_END, start + 1)) and not silent:
        token = _leaf(state, "code_block", start + 1, _line_after(state, found, start + 1))
        token.content = _CODE_TAG_END.sub("", token.content).rstrip()
    return found is not None


def _indented_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    least, context = state.blkIndent + _CODE_INDENT, state.env["context"]
    if state.sCount[start] < least or context.wrappers or context.in_admonition:
        return False
    # A list or a table is more often indented than shown as code.
    if LIST_ITEM.match(line := _line(state, start)) or line.startswith("<table"):
        return False
    after = start + 1
    while after < end and state.sCount[after] >= least:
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
        _complete(state, state.tokens[-2])
        state.env["context"].in_admonition &= state.sCount[start] > 0
    return found


def _paragraph(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    rules_block.paragraph(state, start, end, silent)
    token, context = state.tokens[-2], state.env["context"]
    # The rule for underlined headings reads every paragraph a second time, so it is tried only where it may apply.
    if not _complete(state, token) and _UNDERLINE.search(
        state.src, state.eMarks[start], state.eMarks[state.line]
    ):
        tokens, after = state.tokens[-3:], state.line
        del state.tokens[-3:]
        if not rules_block.lheading(state, start, end, silent):
            state.tokens += tokens
            state.line = after
    if "<" in token.content:
        for slash in _WRAPPER.findall(token.content):
            context.wrappers = max(0, context.wrappers + (-1 if slash else 1))
    is_inside = context.in_admonition and state.sCount[start] >= _CODE_INDENT
    context.in_admonition = is_inside or token.content.startswith(_ADMONITION)
    return True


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


def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"maxNesting": 2 * _MAX_LEVEL}).enable(
        ["fence", "blockquote", "hr", "list", "heading"]
    )
    ruler, ends_text = parser.block.ruler, ["paragraph", "blockquote"]
    ruler.before("fence", "limits", _limits)
    ruler.after("fence", "indented_code", _indented_code)
    ruler.after("fence", "tagged_code", _tagged_code, {"alt": ends_text})
    ruler.at("heading", _heading, {"alt": ends_text})
    ruler.after("heading", "html", _html, {"alt": ends_text})
    ruler.after("html", "pipe_table", _table, {"alt": ["paragraph"]})
    ruler.at("paragraph", _paragraph)
    return parser


_PARSER = _parser()
