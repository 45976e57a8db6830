"""Writes an Office equation on one line, as in "(a+1)/2" and "√(x^2+1)"."""

import re
from collections.abc import Callable

from dropdex.readers.formats.office.markup import Element, attribute, tag

_ONE_TERM = re.compile(r"[\d.,]++|[^\W\d]|\([^()]*+\)|[^\w\s]")
_STRUCTURES = {"oMath", "oMathPara", "f", "rad", "d", "nary", "func", "sSub", "sSup", "sSubSup", "sPre"}
_STRUCTURES |= {"limLow", "limUpp", "acc", "bar", "m", "eqArr", "box", "borderBox", "groupChr", "phant"}
_STRUCTURES |= {"e", "num", "den", "sub", "sup", "deg", "lim", "fName"}


def equation(element: Element, text_of: Callable[[Element], str]) -> str:
    """`text_of` reads what is not a structure of the equation, such as a run."""
    name = tag(element)
    if name not in _STRUCTURES:
        return "" if name.endswith("Pr") else text_of(element)

    def parts(kind: str, parent: Element = element) -> list[str]:
        return [equation(child, text_of).strip() for child in parent.iterfind(f"{{*}}{kind}")]

    def term(kind: str, prefix: str = "") -> str:
        text = "".join(parts(kind))
        return text and prefix + (text if _ONE_TERM.fullmatch(text) else f"({text})")

    def setting(kind: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{kind}")
        return default if found is None else attribute(found) or ""

    match name:
        case "f":
            return term("num") + term("den", " " if setting("type", "") == "noBar" else "/")
        case "rad":
            return f"{term('e')}^(1/{degree})" if (degree := term("deg")) else term("e", "√")
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(parts("e")) + setting("endChr", ")")
        case "nary":
            return f"{setting('chr', '∫')}{term('sub', '_')}{term('sup', '^')} {''.join(parts('e'))}"
        case "func":
            return " ".join(parts("fName") + parts("e"))
        case "sSub" | "sSup" | "sSubSup":
            return "".join(parts("e")) + term("sub", "_") + term("sup", "^")
        case "sPre":
            return f"{term('sub', '_')}{term('sup', '^')} {''.join(parts('e'))}"
        case "limLow" | "limUpp":
            return "".join(parts("e")) + term("lim", "_" if name == "limLow" else "^")
        case "acc" | "bar":
            return term("e") + setting("chr", "\u0302" if name == "acc" else "\u0305")
        case "m":
            return "; ".join(", ".join(parts("e", row)) for row in element.iterfind("{*}mr"))
        case "eqArr":
            return "; ".join(parts("e"))
        case "oMathPara":
            return "\n".join(equation(child, text_of) for child in element).strip()
    return _sequence(element, text_of)


def _sequence(element: Element, text_of: Callable[[Element], str]) -> str:
    """A space keeps 3 and 1/2 from reading 31/2, and x^2 and y from reading x^2y."""
    texts, previous = [""], "r"
    for child in element:
        if text := equation(child, text_of):
            joins = texts[-1][-1:].isalnum() and text[0].isalnum()
            apart = previous in _STRUCTURES or tag(child) in ("f", "func")
            texts.append(f" {text}" if joins and apart else text)
            previous = tag(child)
    return "".join(texts)
