"""A table is found by its labels, and read as it looks."""

import pytest

from dropdex.model.content.blocks import GAP, Block, Shown
from dropdex.model.search_request import fitting, size
from tests.unit.test_chunk_extras import chunks

HEAD = "Depot            Pallets\n"


def table(count, cell="Depot{}"):
    return [
        Block(
            "row",
            cells=(("Depot", cell.format(n)), ("Pallets", str(n))),
            shown=Shown(f"Depot{n:<12}{n:>7}", HEAD + f"{GAP}\n" * bool(n), begins=not n),
        )
        for n in range(count)
    ]


def read(found):
    return found[0].shown + "".join(each.gap + each.shown[each.repeated :] for each in found[1:])


def test_a_chunk_is_found_by_its_labels_and_shows_its_lines():
    (found,) = chunks(*table(1))
    assert (found.text, found.shown) == ("Depot: Depot0 | Pallets: 0", f"{HEAD}Depot0{0:>18}")


def test_a_later_chunk_shows_the_header_and_marks_the_gap():
    _, *later = chunks(*table(60))
    assert later and all(each.shown.startswith(f"{HEAD}{GAP}\nDepot") for each in later)


@pytest.mark.parametrize("cell", ["Depot{}", "{} " + "word " * 400], ids=["short rows", "split rows"])
def test_joined_chunks_are_the_whole_table_once(cell):
    rows = table(40, cell)
    assert read(chunks(*rows)) == HEAD + "\n".join(row.shown.text for row in rows)


def test_a_run_of_spaces_counts_as_one_character_of_a_budget():
    assert (size("Rent        900"), fitting("Rent        900", 6)) == (8, "Rent        9")
