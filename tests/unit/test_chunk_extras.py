"""What a chunk carries beside its text: links, a table's cells, and a repeated header line."""

from dropdex.chunking import chunk
from dropdex.model.content.blocks import Block, Link, TableHead


class WordCounter:
    window = 100

    def count(self, texts):
        return [len(text.split()) for text in texts]


def chunks(*blocks):
    return list(chunk(blocks, WordCounter()))


def row(head, *values):
    cells = tuple((name, value) for name, value in zip(head.columns, values, strict=True) if value)
    return Block("row", cells=cells, table=head, values=values)


def stored_rows(found):
    return [values for piece in found for table in piece.tables for values in table.rows]


def test_each_link_goes_to_the_chunk_that_has_its_text():
    text = " ".join(f"Form number {n} is described here, at some length and in detail." for n in range(40))
    links = tuple(Link("here", f"https://example.com/{n}") for n in range(40))
    found = chunks(Block("paragraph", text, links=links))
    assert len(found) > 3 and tuple(link for piece in found for link in piece.links) == links
    for piece in found:
        assert all(f"number {link.url.rpartition('/')[2]} is" in piece.text for link in piece.links)


def test_a_link_in_a_line_that_is_split_stays_with_its_words():
    link = Link("w250", "https://example.com")
    found = chunks(Block("line", " ".join(f"w{n}" for n in range(400)), links=(link,)))
    (owner,) = [piece for piece in found if piece.links]
    assert "w250" in owner.text


def test_a_link_without_text_is_kept():
    image = Link("", "https://example.com/chart.png")
    assert chunks(Block("paragraph", "See the chart.", links=(image,)))[0].links == (image,)


def test_every_row_is_kept_once_as_cells_and_the_head_only_with_the_first():
    head = TableHead(("Name", "Paid in", "Paid out"))
    rows = [(f"Person {n}", "", f"{n}.00") for n in range(100)]
    found = chunks(*(row(head, *values) for values in rows))
    assert stored_rows(found) == rows
    assert [table.head for piece in found for table in piece.tables] == [head] + [None] * (len(found) - 1)


def test_a_row_that_is_split_keeps_its_cells_once():
    values = ("Ann", "word " * 500)
    found = chunks(row(TableHead(("Name", "Notes")), *values))
    assert len(found) > 3 and stored_rows(found) == [values]


def test_two_tables_with_equal_heads_stay_two():
    (found,) = chunks(row(TableHead(("Year",)), "2025"), row(TableHead(("Year",)), "2026"))
    assert [table.head is not None for table in found.tables] == [True, True]


def test_each_chunk_of_a_table_without_columns_begins_with_its_header_line():
    header = "Depot Pallets in Pallets out"
    lines = [Block("line", f"Depot{n} 400 {n}", topic=header) for n in range(200)]
    *table, after = chunks(*lines, Block("paragraph", "The figures are estimates."))
    assert len(table) > 3 and all(piece.text.startswith(f"{header}\nDepot") for piece in table)
    assert after.text == "The figures are estimates."


def rejoined(found):
    return found[0].text + "".join(piece.gap + piece.text[piece.repeated :] for piece in found[1:])


def test_chunks_can_be_joined_again_without_their_overlap():
    sentence = " ".join(f"word{n}" for n in range(330))
    prose = " ".join(f"Sentence number {n} is here." for n in range(60))
    items = [f"- Item number {n} of the list" for n in range(60)]
    found = chunks(
        Block("paragraph", sentence), Block("paragraph", prose), *(Block("line", i) for i in items)
    )
    assert any(piece.repeated for piece in found)
    assert rejoined(found) == "\n\n".join([sentence, prose, "\n".join(items)])


def test_joined_chunks_have_a_header_line_once():
    lines = [f"Region{n} {n} {n + 1}" for n in range(90)]
    found = chunks(*(Block("line", line, topic="Region 2024 2025") for line in lines))
    assert len(found) > 2 and rejoined(found) == "\n".join(["Region 2024 2025", *lines])
