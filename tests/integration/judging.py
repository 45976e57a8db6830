"""Judges passages by the rules that the test data gives for `unseen` and `everyday`."""

import re

_CELL = re.compile(r"\S+(?: \S+)*")


def folded(text):
    """Not NFKC, which would make a superscript a plain digit."""
    return re.sub(r"\s+", " ", text).casefold()


def has(passage, phrase):
    """`Name: value` also holds where the value stands under that name, or right after it."""
    fields = [field.rpartition(": ")[::2] for field in phrase.casefold().split(" | ")]
    lines = passage.casefold().splitlines()
    return folded(phrase) in folded(passage) or any(
        all(_stands(name, value, lines[:at], line) for name, value in fields) for at, line in enumerate(lines)
    )


def has_wrongly(passage, phrase):
    """Two or more spaces part two cells."""
    return folded(phrase) in folded(re.sub("  +", " ¦ ", passage))


def _stands(name, value, above, line):
    if not name or re.search(rf"{re.escape(name)}[\s:|]+{re.escape(value)}", line):
        return bool(name)
    if "|" in line:
        columns = [[cell.strip() for cell in row.split("|")] for row in (line, *above)]
        under = [
            " ".join(row[at] for row in columns[1:] if at < len(row))
            for at, c in enumerate(columns[0])
            if c == value
        ]
    else:
        under = [
            " ".join(
                c[0]
                for row in above
                for c in _CELL.finditer(row)
                if c.start() < own.end() and own.start() < c.end()
            )
            for own in _CELL.finditer(line)
            if own[0] == value
        ]
    return any(name in names for names in under)
