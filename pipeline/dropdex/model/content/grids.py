"""The lines of a pipe grid. No cell can shift the columns, so a line can be parted into its cells again."""

import re
from collections.abc import Iterable

_BREAK = re.compile(r"[\n\r\v\f\x85\u2028\u2029]+")


def escaped(cell: str) -> str:
    """As in Markdown."""
    cell = cell.replace("|", "\\|")
    return cell if cell.isprintable() else _BREAK.sub(" <br> ", cell)


def unescaped(text: str) -> str:
    return text.replace("\\|", "|").replace(" <br> ", " ")


def line_of(escaped_cells: Iterable[str]) -> str:
    return f"| {' | '.join(escaped_cells)} |"


def cells_of(line: str) -> list[str]:
    """Empty for a line that is not a row, such as a title."""
    return line[2:-2].split(" | ") if line.startswith("| ") else []
