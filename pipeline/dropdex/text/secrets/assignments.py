"""Finds the values of secret fields in text that is written as YAML, JSON, XML, INI or a connection string."""

import re
from collections.abc import Iterator

from dropdex.text.secrets.fields import MAX_NAME, NAME_END, is_secret, test_for
from dropdex.text.secrets.spans import Scanner, Span

CUE = rf"{NAME_END}(?:\\?[\"']?[ \t]*(?:[:=>\n]|$)|\\?[\"'][\s,/]| \w+=[\"']|</)"
REACH = 1_000  # In characters: how far before a value the text that makes it a secret is looked for.

_CUES = Scanner(CUE)
_NAME = re.compile(rf"[\w.-]{{0,{MAX_NAME}}}")
_QUOTES = "\"'“”‘’"
_QUOTE = rf"\\?[{_QUOTES}]"
_SIGN = re.compile(rf"(?P<quote>{_QUOTE})?(?P<before>[ \t]*+)(?P<sign>=>|:=|=(?!=)|:)(?P<after>[ \t]*+)")
_ELEMENT = re.compile(
    r"(?: [^<>]{0,200})?>\s{0,200}+(?:<value>)?(?:<!\[CDATA\[(?P<data>[^\n]{0,500}?)\]\]>|(?P<text>[^<]{0,5000}+)</)"
)
_NAMES_A_PAIR = re.compile(r"\b(?:name|key)\\?[\"']?(?: ?[:=] ?\\?[\"']?|>)$", re.I)
_PAIRED_VALUE = re.compile(
    rf"(?:{_QUOTE}|</\w+>)?[\s,]{{1,200}}+(?:{_QUOTE})?value(?:{_QUOTE})? ?(?P<sign>[:=]) ?", re.I
)
_PAIRED_ELEMENT = re.compile(r"[\"']|</\w+>\s{0,200}+<(?:value|string)", re.I)
_QUOTED = re.compile(
    r'\\"((?:[^\\\n]|\\[^"\n])*+)|"""\s*+([^"]*+)|"((?:[^"\\\n]|\\.)*+)|\'((?:[^\'\n]|\'\')*+)|[“‘]([^”’\n]*+)'
)
_YAML_TAGS = re.compile(r"(?:(?:!!\w+|&\w+) +)*+")
_YAML_BLOCK = re.compile(r"[|>][-+\d]{0,2}(?: +#[^\n]*+)?(?=\n)|(?=\n)")
_YAML_KEY = re.compile(r"\s*+(?:#|```|~~~|---|[\"']?[\w./ -]{1,100}+[\"']?:(?:\s|$))")
_YAML_PLAIN = re.compile(r"(?![*!\[{]\w*+(?:\s|$)|[\[{])(?:[^\s]| ++(?!#|[\w-]++: )(?=\S))*+")
_YAML_FLOW = re.compile(r"(?![\[{])[^\n,}]*+")
_LINE = re.compile(r"\n++( *+)([^\n]*+)")
_LINE_START = re.compile(r"[\s>#]*+(?:- +)?")
_SETTING = re.compile(r"\S++(?=[ \t]*+(?:[#;][^\n]*+)?(?:\n|$)| [\w.-]++ ?=)")
_WORD = re.compile(
    r"\$?\{[^}\n]{0,100}\}++|(?:(?!\)\]|</?\w{1,9} ?/?>)[^\s;&\"'`\\]|[;&](?![\w ]{1,30}=)(?=[^\s\"'`]))*+"
)
_UP_TO_SEMICOLON = re.compile(r"[^;\n\"'`=]{1,60}+(?=;)")
# A call, an attribute or a variable, as in `password=args.password`.
_CODE = re.compile(
    r"[a-z_][A-Za-z_.]*+[(\[](?=[^\n]{0,200}?[)\]]|\n)|(?:None|null)[,)]|[a-z_.]*(?:password|passwd|secret|token|key)[,)]|(?:self|args|os|process|config|settings|var)\.\w"
)
_MAX_REJECTED = 200  # In characters. A longer value that is no secret is not searched again for other fields.

_Value = tuple[int, int]


def spans(text: str, is_config: bool) -> Iterator[Span]:
    done = 0
    for start, _ in _CUES.matches(text):
        if start < done:
            continue
        end = _end(_NAME, text, start)
        start -= _end(_NAME, text[max(0, start - MAX_NAME) : start][::-1], 0)
        name = text[start:end]
        if test_for(name) and (value := _value(text, start, end, is_config)):
            written = text[value[0] : value[1]]
            if is_secret(name, "".join(map(str.strip, written.split("\n")))):
                yield Span(value[0], value[0] + len(written.rstrip()), start)
                done = value[1]
            elif len(written) > _MAX_REJECTED:
                done = value[1]


def _value(text: str, start: int, end: int, is_config: bool) -> _Value | None:
    """The value of the field whose name is between `start` and `end`."""
    above, _, line = text[max(0, start - REACH) : start].rpartition("\n")
    if _NAMES_A_PAIR.search(line[-12:]) and (value := _paired(text, end, line)):
        return value
    if line.endswith("<") or re.search(r"<\w+:$", line[-20:]):
        return _element(text, end)
    if not (sign := _SIGN.match(text, end)):
        return None
    at, name = sign.end(), text[start:end]
    if sign["sign"] != ":":
        return _quoted(text, at) or _assigned(text, sign, line)
    if sign["quote"]:
        if not line.endswith(tuple(_QUOTES)):  # As in `-v "$PWD":/app`.
            return None
        return _quoted(text, at) or _yaml(text, at, line[:-1], is_config)
    if not sign["after"] and not text.startswith("\n", at):
        return None
    # "Password: maple" in a notice is meant for its readers. A program's keys are not capitalised words.
    is_label = name.isalpha() and (name.istitle() or (name.isupper() and not line))
    is_config = is_config or above.rpartition("```")[2].startswith(("yaml", "yml"))
    is_key = not is_label and (_LINE_START.fullmatch(line) or "_" in name or _is_in_braces(line))
    return _yaml(text, at, line, is_config) if is_config or is_key else None


def _paired(text: str, at: int, line: str) -> _Value | None:
    """The name is itself a value, as in `<add key="password" value="…"/>` and in Kubernetes' `env`."""
    if found := _PAIRED_VALUE.match(text, at):
        own_line = found[0].rpartition("\n")[2] if "\n" in found[0] else line
        return _quoted(text, found.end()) or _yaml(text, found.end(), own_line, True)
    return _element(text, found.end()) if (found := _PAIRED_ELEMENT.match(text, at)) else None


def _element(text: str, at: int) -> _Value | None:
    return found.span(found.lastgroup or 0) if (found := _ELEMENT.match(text, at)) else None


def _quoted(text: str, at: int) -> _Value | None:
    at += text.startswith(("b'", 'b"', "r'", 'r"'), at)
    return found.span(found.lastindex or 0) if (found := _QUOTED.match(text, at)) else None


def _assigned(text: str, sign: re.Match[str], line: str) -> _Value | None:
    """A value without quotes after an equals sign."""
    at = sign.end()
    if _CODE.match(text, at) or (sign["after"] and not sign["before"]):
        return None
    if line.rstrip().endswith(";") and (found := _UP_TO_SEMICOLON.match(text, at)):
        return found.span()
    if sign["after"]:
        is_setting = _LINE_START.fullmatch(line) or "=" in line
        return found.span() if is_setting and (found := _SETTING.match(text, at)) else None
    word = text[at : _end(_WORD, text, at)]
    return at, at + len(word.rstrip(".,)") if line.strip() else word)


def _yaml(text: str, at: int, line: str, is_config: bool) -> _Value | None:
    at = _end(_YAML_TAGS, text, at)
    if value := _quoted(text, at):
        return value
    if block := _YAML_BLOCK.match(text, at):
        indent = len(line) - len(line.lstrip(" -"))
        return _indented(text, block.end(), indent, bool(block[0])) if block[0] or is_config else None
    if not is_config and _CODE.match(text, at):
        return None
    return at, _end(_YAML_FLOW if _is_in_braces(line) else _YAML_PLAIN, text, at)


def _indented(text: str, at: int, indent: int, is_block: bool) -> _Value | None:
    """The lines below a key. A reader drops the indentation of a long line, so that alone does not end them."""
    value = None
    while found := _LINE.match(text, at):
        is_deeper = len(found[1]) > indent
        is_unindented = is_block and not found[1] and (value is None or " " not in found[2])
        if not (is_block and is_deeper) and (_YAML_KEY.match(found[2]) or not (is_deeper or is_unindented)):
            break
        value, at = (value[0] if value else found.start(2), found.end()), found.end()
    return value


def _is_in_braces(line: str) -> bool:
    return line.count("{") > line.count("}")


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at
