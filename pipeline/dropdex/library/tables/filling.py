"""The SQL that fills the sandbox's tables from the files' typed copies."""

from dropdex.library.tables.columns import IN_LIST, affinity
from dropdex.library.tables.copies import uri
from dropdex.library.tables.stacks import Field, Part, Stack
from dropdex.library.tables.statement import literal
from dropdex.library.tables.totals import OddRow
from dropdex.library.tables.uses import Rows, Uses
from dropdex.model.results.tables import quoted

Step = tuple[str, list[object]]  # SQL of our own, with its values.
PART = 10**9  # A row's rowid is its number in its file, plus this for each earlier file.


def filling(name: str, stack: Stack, fields: list[Field], asked: Rows | None, uses: Uses) -> list[Step]:
    """The steps that copy the stack's rows into a table of this name."""
    names = ", ".join(["_rowid_", *(quoted(each.name) for each in fields)])
    definitions = ", ".join(f"{quoted(each.name)} {_declared(each, uses)}" for each in fields)
    steps: list[Step] = [(f"CREATE TABLE {quoted(name)} ({definitions or '_'})", [])]
    places = [{member.part: member for member in each.members} for each in fields]
    dropped = ("total", "note", "doubt") if "drop" in stack.options else ("total", "note")
    for number, part in enumerate(stack.parts):
        table, members = part.loaded.table.name, [each.get(part) for each in places]
        cells = (
            f"c{member.at}" if member else "NULL" if each.members else literal(part.label)
            for each, member in zip(fields, members, strict=True)
        )
        values = ", ".join([f"rowid + {number * PART}", *cells])
        rows = [row.number for row in unasked(part, asked) if row.kind in dropped]
        insert = f"INSERT INTO {quoted(name)} ({names}) SELECT {values} FROM copy.{table} WHERE rowid NOT {IN_LIST}"
        steps += [("ATTACH ? AS copy", [uri(part.path)]), (insert, [str(rows)])]
        for each, member in zip(fields, members, strict=True):
            if member and member.profile.readings:
                select = f"SELECT ?, ?, reading, row + {number * PART}, value FROM copy.readings"
                select += " WHERE name = ? AND col = ?"
                steps.append((f"INSERT INTO _readings {select}", [name, each.name, table, member.at]))
        steps.append(("DETACH copy", []))
    return steps


def _declared(each: Field, uses: Uses) -> str:
    if each.type != "text":
        return affinity(each.type, each.decimals)
    return f"TEXT COLLATE {'_order' if each.stands_for_order and each in uses.ordered else 'NOCASE'}"


def unasked(part: Part, asked: Rows | None) -> list[OddRow]:
    return (
        []
        if asked is None
        else [row for row in part.loaded.odd_rows if row.number not in asked.get(part, ())]
    )
