"""Lists a folder's tables under the names that SQL takes. Files with the same columns are one entry."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from dropdex.ledger import Db
from dropdex.ledger.answers import cells
from dropdex.ledger.answers.document_cards import Card
from dropdex.library.table_names import matches
from dropdex.library.tables.copies import open_copies
from dropdex.model.results.tables import Table

_MAX_LISTED = 40


def listed_tables(db: Db, state: Path, cards: list[Card]) -> tuple[list[Table], int]:
    """The first entries, and how many there are. Only the first file of each is typed."""
    groups = defaultdict[object, list[tuple[Card, int, str]]](list)
    for card in cards:
        heads = {part.table: part for part in cells.table_rows(db, card.version_id or 0, only_first=True)}
        sheets = {
            number: cells.place(db, card.version_id or 0, part.position).sheet
            for number, part in heads.items()
        }
        for number, part in heads.items():
            is_alone = sheets[number] and [*sheets.values()].count(sheets[number]) == 1
            suffix = "" if len(heads) == 1 else f"#{sheets[number]}" if is_alone else f"#t{number}"
            names = frozenset(map(str.lower, part.head.columns))
            groups[os.path.dirname(card.path), suffix, names].append((card, number, suffix))
    entries: list[tuple[str, int, Card, int]] = []
    for members in groups.values():
        pattern = _pattern([card.path for card, *_ in members]) if len(members) > 1 else ""
        # A pattern that also has a few other files is given, since a query then names those that do not fit.
        if pattern and len(members) <= (
            count := sum(matches(pattern, card.path) for card in cards)
        ) < 1.5 * len(members):
            entries.append((pattern + members[0][2], count, *members[0][:2]))
        else:
            entries += [(card.path + suffix, 1, card, number) for card, number, suffix in members]
    entries.sort(key=lambda entry: (-entry[1], "#t" in entry[0]))  # The many tables of a report come last.
    shown = entries[:_MAX_LISTED]
    copies = open_copies(db, state, {card.version_id or 0 for _, _, card, _ in shown})
    tables = [
        replace(
            copies[card.version_id or 0].tables[number - 1].table, name=name, source=card.path, files=files
        )
        for name, files, card, number in shown
    ]
    return tables, len(entries)


def _pattern(paths: list[str]) -> str:
    """What they begin with, without a part of a number, and their extension."""
    start, extensions = (
        os.path.commonprefix(paths).rstrip("0123456789"),  # noqa: RUF071 (the names' start is meant)
        {os.path.splitext(path)[1] for path in paths},
    )
    start = start.rpartition(".")[0] if start.endswith((".", *extensions)) else start
    return f"{start.replace('[', '[[]')}*{extensions.pop() if len(extensions) == 1 else ''}"
