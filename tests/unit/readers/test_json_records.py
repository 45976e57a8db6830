import base64
import json
import random

import pytest

from dropdex.model.content.blocks import Link

PICTURE = base64.b64encode(random.Random(1).randbytes(600)).decode()


@pytest.mark.parametrize("count", [2, 3_000], ids=["short", "streamed"])
def test_each_nested_record_is_a_row_that_names_its_parent(read, count):
    stops = [{"town": f"T{n}", "minutes": n} for n in range(count)]
    texts = read(json.dumps([{"note": "slow", "id": 7, "name": "Coast", "stops": stops}]), "a.json").texts
    assert texts == [
        "note: slow | id: 7 | name: Coast",
        *(f"id: 7 | name: Coast | stops.town: T{n} | stops.minutes: {n}" for n in range(count)),
    ]


def test_identity_passes_through_every_level(read):
    record = {"id": 1, "legs": [{"code": "a", "stops": [{"at": 2}, {"at": 3}]}, {"code": "b"}]}
    assert read(json.dumps([record]), "a.json").texts == [
        "id: 1 | legs.code: a | legs.stops.at: 2",
        "id: 1 | legs.code: a | legs.stops.at: 3",
        "id: 1 | legs.code: b",
    ]


def test_a_file_that_is_one_record_names_it_above_its_rows(read):
    text = json.dumps({"invoice": "R-20", "lines": [{"part": "Bell"}, {"part": "Pump"}]})
    last = read(text, "a.json").blocks[-1]
    assert (last.headings, last.cells) == (("invoice: R-20", "lines"), (("part", "Pump"),))


def test_records_under_their_own_keys_are_separate_rows(read):
    text = json.dumps({"staff": {"ola": {"desk": 1}, "tam": {"desk": 2}}})
    assert read(text, "a.json").texts == ["staff.ola.desk: 1", "staff.tam.desk: 2"]


@pytest.mark.parametrize(
    "export",
    [
        {"headers": ["Town", "Bikes"], "rows": [["Ely", 4], ["Rye", 7]]},
        {"rows": [["Ely", 4], ["Rye", 7]], "columns": ["Town", "Bikes"]},
        {"meta": {"fields": [{"name": "Town"}, {"name": "Bikes"}]}, "data": [["Ely", 4], ["Rye", 7]]},
        {"values": [["Town", "Bikes"], ["Ely", "4"], ["Rye", "7"]]},
    ],
)
def test_arrays_of_values_take_their_column_names(read, export):
    texts = read(json.dumps(export), "a.json").texts
    assert {"Town: Ely | Bikes: 4", "Town: Rye | Bikes: 7"} <= set(texts)


def test_columns_inside_a_record_name_its_rows(read):
    text = json.dumps([{"columns": ["Town", "Bikes"], "values": [["Ely", 4], ["Rye", 7]]}])
    assert read(text, "a.json").texts[-1].endswith("values.Town: Rye | values.Bikes: 7")


def test_other_arrays_do_not_take_the_column_names(read):
    assert read('{"fields": ["Town", "Bikes"], "corners": [[1, 2]]}', "a.json").texts[-1] == "1, 2"


def test_arrays_of_words_get_no_guessed_header(read):
    assert read('[["Ely", "Fen"], ["Rye", "Coast"]]', "a.json").texts == ["Ely, Fen", "Rye, Coast"]


@pytest.mark.parametrize("text", ['[{"a": 1}, {"b": 2, "a": 3}]', '{"a": 1}\n{"b": 2, "a": 3}'])
def test_records_are_one_table(read, text):
    blocks = read(text, "a.json").blocks
    assert [block.values for block in blocks] == [("1", ""), ("3", "2")]
    assert blocks[0].table is blocks[1].table
    assert blocks[0].table.columns == ("a", "b")


def test_a_late_key_adds_a_column_to_the_same_table(read):
    last = read(json.dumps([{"a": 1}] * 2_000 + [{"b": 2}]), "a.json").blocks[-1]
    assert (last.table.columns, last.table.continues, last.values) == (("a", "b"), True, ("", "2"))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('<p class="x">Salt&nbsp;&amp; oil</p><ul><li>Stir</li></ul>', "Salt & oil\nStir"),
        ("It&#8217;s <b>on</b>", "It’s on"),
        ("Ola&#8217;s /a?b=1&copy=2", "Ola’s /a?b=1&copy=2"),
        ("Put <b>it</b> in a List<String>", "Put <b>it</b> in a List<String>"),
        ("&lt;p&gt;Salt &amp;amp; oil&lt;/p&gt;", "Salt & oil"),
        ("Use the <p> tag", "Use the <p> tag"),
        (f"Logo: data:image/png;base64,{PICTURE} end", "Logo:  end"),
        (
            base64.b64encode(b"The gate opens at 9. " * 9).decode(),
            "The gate opens at 9. " * 8 + "The gate opens at 9.",
        ),
        ("ACGT" * 100, "ACGT" * 100),
        ("9f3a" * 32, "9f3a" * 32),
    ],
)
def test_a_string_reads_as_it_is_shown(read, value, expected):
    assert read(json.dumps([{"a": value}]), "a.json").texts == [f"a: {expected}"]


@pytest.mark.parametrize("data", [PICTURE, base64.encodebytes(base64.b64decode(PICTURE)).decode()])
def test_binary_data_is_left_out(read, data):
    assert read(json.dumps([{"name": "Ola", "photo": data}]), "a.json").texts == ["name: Ola"]


def test_links_in_html_strings_are_kept(read):
    assert read(json.dumps([{"a": '<a href="/f">Form</a>'}]), "a.json").blocks[0].links == (
        Link("Form", "/f"),
    )
