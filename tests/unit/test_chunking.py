import random
import statistics
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex import embedders
from dropdex.chunking import chunk, packing
from dropdex.chunking.boundaries import sentences
from dropdex.config.settings import Settings
from dropdex.model.content.blocks import Block

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


class NonAdditiveCounter:
    """A narrow window, and a whole that is more than the sum of its parts, as with BPE."""

    window = 126

    def count(self, texts):
        return [len(text.encode()) // 3 + text.count(" ") + 4 * text.count("\n") for text in texts]


@pytest.fixture(scope="module")
def counter():
    settings = Settings(Path())
    return embedders.token_counter(embedders.describe(settings), settings)


@pytest.fixture(scope="module", params=["default", "non-additive"])
def any_counter(request, counter):
    return counter if request.param == "default" else NonAdditiveCounter()


WORDS = "harbour crane tide ledger pilot cargo berth signal winter permit night gate fuel crew storm the of a"


def sentence(rng):
    return " ".join(rng.choices(WORDS.split(), k=rng.randint(5, 30))).capitalize() + " again."


def prose(seed, length):
    rng = random.Random(seed)
    return [sentence(rng) for _ in range(length)]


def paragraph(text, **place):
    return Block("paragraph", text, **place)


def heading(*trail, **place):
    return Block("heading", trail[-1], headings=trail, **place)


def table(rows):
    return [Block("row", cells=tuple(row.items()), row=number) for number, row in enumerate(rows, 2)]


def texts(blocks, counter):
    return [found.text for found in chunk(blocks, counter)]


def bare(text):
    return "".join(text.split())


fragments = st.one_of(
    st.text(max_size=20),
    st.sampled_from([". ", "。", "\n", " ", ", ", "Dr. ", "e\u0301", "กำลัง ", "।", "\u200b", " " * 2500]),
    st.builds(str.__mul__, st.text(min_size=1, max_size=6), st.integers(1, 300)),
    st.builds(lambda seed, length: " ".join(prose(seed, length)), st.integers(0, 99), st.integers(1, 8)),
)
any_text = st.lists(fragments, max_size=6).map("".join)
text_blocks = st.lists(
    st.one_of(
        st.builds(
            Block, st.sampled_from(["paragraph", "line"]), any_text, page=st.sampled_from([1, 1, 1, 2])
        ),
        st.builds(heading, any_text),
    ),
    max_size=6,
)
filled = any_text.filter(str.strip)
rows = st.lists(st.dictionaries(any_text, filled, min_size=1, max_size=3), min_size=1, max_size=2).map(table)


@seeded
@given(blocks=text_blocks)
def test_no_text_is_lost_or_beyond_the_window(any_counter, blocks):
    found = texts(blocks, any_counter)
    whole, ends = bare("".join(block.text for block in blocks)), {0}
    for text in map(bare, found):  # Each goes on where the last one ended, or by an overlap earlier.
        starts = {end - back for end in ends for back in range(min(end, packing.OVERLAP) + 1)}
        ends = {start + len(text) for start in starts if whole.startswith(text, start)}
    assert len(whole) in ends
    assert all(tokens <= any_counter.window for tokens in any_counter.count(found))
    assert all(text.strip() and len(text) <= packing.MAX_LENGTH for text in found)
    assert texts(iter(blocks), any_counter) == found


@pytest.mark.slow
@settings(seeded, max_examples=30)
@given(blocks=rows)
def test_no_cell_is_lost_or_beyond_the_window(any_counter, blocks):
    found = list(chunk(blocks, any_counter))
    assert all(tokens <= any_counter.window for tokens in any_counter.count([c.text for c in found]))
    assert all(len(c.text) <= packing.MAX_LENGTH for c in found)
    for block in blocks:
        given = iter("".join(c.text for c in found if c.rows[0] <= block.row <= c.rows[1]))
        assert all(letter in given for letter in bare("".join(map("".join, block.cells))))


def test_cuts_are_the_same_in_every_process_and_release(counter):
    """If this fails by design, raise REVISION, so that indexed files are cut again."""
    found = texts([paragraph(" ".join(prose(1, 30)))], counter)
    assert list(map(len, found)) == [264, 340, 423, 369, 411, 393, 200, 406, 352]


def similar_row(rng):
    return {"Order": f"A-{rng.randint(1000, 1999)}", "State": "shipped", "Note": "left at the gate"}


def repetitive_row(rng):
    return {"Size": rng.choice("SML"), "State": rng.choice(["open", "shut"])}


def ideographs(rng):
    return "".join(rng.choices("港口起重机潮汐货物信号冬天许可", k=rng.randint(10, 60)))


EDITABLE = {
    "one paragraph": (sentence, lambda units: [paragraph(" ".join(units))]),
    "short paragraphs": (sentence, lambda units: list(map(paragraph, units))),
    "similar rows": (similar_row, table),
    "repetitive rows": (repetitive_row, table),
    "no full stops": (sentence, lambda units: [paragraph(" ".join(units).replace(".", ""))]),
    "chinese": (ideographs, lambda units: [paragraph("。".join(units))]),
    "no spaces": (ideographs, lambda units: [paragraph("".join(units))]),
}
COSTLY = ("no full stops", "no spaces", "chinese", "similar rows", "repetitive rows")


class CachingCounter:
    def __init__(self, counter):
        self.window, self._counter, self._known = counter.window, counter, {}

    def count(self, texts):
        new = [text for text in texts if text not in self._known]
        self._known.update(zip(new, self._counter.count(new), strict=True))
        return [self._known[text] for text in texts]


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.slow) if kind in COSTLY else kind for kind in EDITABLE]
)
def test_an_insertion_costs_at_most_three_chunks(counter, kind):
    make, lay_out = EDITABLE[kind]
    rng, counter = random.Random(kind), CachingCounter(counter)
    costs = []
    for _ in range(20):
        units = [make(rng) for _ in range(200 if "rows" in kind else 50)]
        before = set(texts(lay_out(units), counter))
        for at in rng.sample(range(len(units)), 10):
            costs.append(len(set(texts(lay_out([*units[:at], make(rng), *units[at:]]), counter)) - before))
    assert sum(cost <= 3 for cost in costs) >= 0.95 * len(costs)


def test_streaming_gives_the_cuts_of_the_whole(counter, monkeypatch):
    blocks = [paragraph(" ".join(prose(2, 1500)))]
    streamed = texts(blocks, counter)
    monkeypatch.setattr(packing, "_BUFFER_LENGTH", 10**9)
    assert texts(blocks, counter) == streamed


def test_chunks_come_before_the_blocks_end(counter):
    numbers = count(2)
    endless = (Block("row", cells=(("Id", str(number)),), row=number) for number in numbers)
    assert len(list(islice(chunk(endless, counter), 10))) == 10
    assert next(numbers) < 10_000


def test_prose_is_cut_between_sentences_into_passages(counter):
    given = prose(3, 200)
    found = texts([paragraph(" ".join(given))], counter)
    assert [text for passage in found for _, text in sentences(passage)] == given
    assert statistics.median(map(len, found)) >= 300


def test_a_long_sentence_stays_whole_while_it_fits_the_window(counter):
    long = "The pilot " + "and the crew " * 60 + "left."
    assert any(long in text for text in texts([paragraph(f"It rained. {long} It cleared.")], counter))


@pytest.mark.parametrize("unit", ["word{}", "ท่าเรือ{}ปิด"])
def test_a_phrase_across_a_cut_inside_a_sentence_is_whole_in_one_chunk(unit):
    class WideCounter(NonAdditiveCounter):
        window = 1000

    words = [unit.format(number) for number in range(600)]
    found = texts([paragraph(" ".join(words))], WideCounter())
    assert len(found) > 5
    assert all(any(" ".join(words[at : at + 3]) in text for text in found) for at in range(len(words)))


def test_the_space_between_sentences_is_kept(counter):
    text = "One came.  Two left.\nThree stayed. 第四。第五。"
    assert texts([paragraph(text)], counter) == [text]


@pytest.mark.parametrize(
    "expected",
    [
        [
            "Dr. Okafor read Fig. 2 of J. Lin et al. (2020), e.g. the map.",
            'She said "Go."',
            "Why?",
            "It paid.",
        ],
        ["Version 4.2 is out.[3]", "Es kam am 3. Mai."],
        ["港口关了。", "他说：“走吧！”", "为什么？"],
        ["बंदरगाह बंद है।", "जहाज़ रुका है।"],
        ["هل الميناء مغلق؟", "نعم هو مغلق.", "شكرا"],
        ["Порт закрыт.", "Судно ждёт."],
        ["ท่าเรือปิดแล้ว", "เรือกำลังรอ"],
    ],
)
def test_sentence_ends_are_known_in_many_scripts(expected):
    assert [text for _, text in sentences(" ".join(expected))] == expected


def test_an_accent_is_not_cut_from_its_letter():
    rng = random.Random(4)
    text = "".join(letter + "\u0301" for letter in rng.choices("aeiou", k=3000))
    found = texts([paragraph(text)], NonAdditiveCounter())
    assert len(found) > 1 and not any(text.startswith("\u0301") for text in found)


def test_no_chunk_spans_pages_sheets_or_sections(counter):
    blocks = [
        paragraph("One.", page=1),
        paragraph("Two.", page=2),
        Block("row", cells=(("A", "1"),), sheet="North", row=2),
        Block("row", cells=(("A", "2"),), sheet="South", row=2),
        heading("Notes"),
        paragraph("Three.", headings=("Notes",)),
        heading("Notes"),
        paragraph("Four.", headings=("Notes",)),
    ]
    assert [(c.text, c.page, c.sheet, c.rows, c.heading) for c in chunk(blocks, counter)] == [
        ("One.", 1, None, None, None),
        ("Two.", 2, None, None, None),
        ("A: 1", None, "North", (2, 2), None),
        ("A: 2", None, "South", (2, 2), None),
        ("Notes\n\nThree.", None, None, None, "Notes"),
        ("Notes\n\nFour.", None, None, None, "Notes"),
    ]


@pytest.mark.parametrize("text", [" ".join(prose(5, 20)), "word " * 900, "港" * 900])
def test_headings_stay_with_the_text_after_them(counter, text):
    blocks = [heading("Port"), heading("Port", "Fees"), paragraph(text, headings=("Port", "Fees"))]
    found = list(chunk(blocks, counter))
    assert found[0].text.startswith("Port\n\nFees\n\n" + text[:5])
    assert {c.heading for c in found} == {"Port > Fees"}


def test_an_empty_section_does_not_join_its_sibling(counter):
    blocks = [heading("Fees"), heading("Hours"), paragraph("Nine to five.", headings=("Hours",))]
    assert texts(blocks, counter) == ["Fees", "Hours\n\nNine to five."]


def test_rows_name_their_columns_and_keep_their_numbers_out_of_the_text(counter):
    [found] = chunk(table([{"Code": "007", "Price": "4,50"}, {"Code": "008", "": "loose"}]), counter)
    assert (found.text, found.rows) == ("Code: 007 | Price: 4,50\nCode: 008 | loose", (2, 3))


def test_each_piece_of_a_long_row_says_which_row_and_column_it_is(any_counter):
    notes = prose(6, 40)
    wide = {f"Field {number}": f"value {number}" for number in range(120)}
    blocks = table(
        [{"Ticket": "T-1"}, {"Ticket": "T-2", "Notes": " ".join(notes), **wide}, {"Ticket": "T-3"}]
    )
    first, *pieces, last = chunk(blocks, any_counter)
    assert (first.text, last.text) == ("Ticket: T-1", "Ticket: T-3")
    assert all(c.rows == (3, 3) and c.text.startswith("Ticket: T-2 | ") for c in pieces)
    for note in notes:
        assert any(note in c.text and c.text.startswith("Ticket: T-2 | Notes: ") for c in pieces)
    for column, value in wide.items():
        assert any(f"{column}: {value}" in c.text for c in pieces)
