import json

import pytest


def test_a_page_is_read_without_its_furniture(read):
    page = """<!doctype html><title>Leave</title><style>p {}</style><script>let a = "<p>";</script>
        <header><a href="/">Home</a></header><nav>Sections</nav>
        <div class="sidebar"><a href="/x">Archive</a> | <a href="/y">Tags</a></div>
        <main><h1>Leave</h1><p>Ask <a href="/hr">H<b>R</b></a>
        &amp; wait.<br>Then go.<p hidden>Draft<!-- old -->
        <h2>Lunch</h2><ul class="menu"><li>Soup<li>Pie</ul><pre>if x:\n  go()</pre></main>
        <footer>All rights reserved</footer></body></html>Added late"""
    result = read(page, "a.html")
    assert result.texts == [
        "Leave",
        "Ask HR & wait.\nThen go.",
        "Lunch",
        "Soup",
        "Pie",
        "if x:",
        "  go()",
        "Added late",
    ]
    assert result.blocks[3].headings == ("Leave", "Lunch")


def test_content_that_looks_like_furniture_is_kept(read):
    page = """<div id="nav-wrapper">See <a href="/g">the guide</a> for all of the details.</div>
        <h2><button>Can I cancel?</button></h2><div role="region" hidden>Yes, at any time.</div>"""
    assert read(page, "a.html").texts == [
        "See the guide for all of the details.",
        "Can I cancel?",
        "Yes, at any time.",
    ]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<tr><th>Site<th>Grade<th>Days<tr><td rowspan=2>Leeds<td>A<td>25<tr><td colspan=2>Ask",
            ["Site: Leeds | Grade: A | Days: 25", "Site: Leeds | Grade: Ask | Days: Ask"],
        ),
        ("<tr><th>Owner<td>Ann<tr><th>Site:<td>Leeds", ["Owner: Ann", "Site: Leeds"]),
        ("<tr><td>Logo<td>Intro<h1>News</h1><p>Body<tr><td>End", ["Logo", "Intro", "News", "Body", "End"]),
    ],
    ids=["data", "labels", "layout"],
)
def test_a_table_is_read_for_what_it_is(read, rows, expected):
    assert read(f"<table>{rows}</table>", "a.html").texts == expected


@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("koi8-r", "koi8-r", "Да"),
        ("iso-8859-1", "cp1252", "5 €"),
        ("iso-8859-1", "utf-8", "é"),
        ("hex", "utf-8", "é"),
    ],
)
def test_a_declared_charset_counts_unless_the_bytes_are_utf8(read, declared, actual, text):
    assert read(f'<meta charset="{declared}"><p>{text}'.encode(actual), "a.html").texts == [text]


def test_unclosed_inline_tags_are_read(read):
    assert read("<font>word " * 600 + "end", "a.html").texts[-1].endswith("end")


def test_deeply_nested_html_is_refused(problem):
    assert problem("<div>" * 5000, "a.html").code == "too_large"


def test_deeply_nested_json_is_refused(problem):
    assert problem("[" * 50_000, "a.json").code == "too_large"
    assert problem('[{"a":' * 60 + "1" + "}]" * 60, "a.json").code == "too_large"


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_json_records_are_rows_named_by_their_keys(read, indent):
    items = [{"sku": "007", "size": {"cm": 4}, "tags": ["a", "é"], "note": None}, {"sku": "008", "new": True}]
    result = read(json.dumps({"shop": "Nuts", "items": items, "count": 2}, indent=indent), "a.json")
    assert result.texts == [
        "shop: Nuts",
        "sku: 007 | size.cm: 4 | tags: a, é",
        "sku: 008 | new: true",
        "count: 2",
    ]
    assert result.blocks[1].headings == ("items",)


def test_json_loses_no_digit_or_repeated_key_and_allows_comments(read):
    text = '```json\n// prices\n[{"a": 4.50, "a": 123456789012345678901234, /* odd */ "b": NaN,},]'
    assert read(text, "a.json").texts == ["a: 4.50 | a: 123456789012345678901234 | b: NaN"]


def test_a_long_record_reads_like_a_short_one(read):
    [block] = read(json.dumps([{"id": 1, "body": {"text": "x" * 100_000}, "tags": [1, 2]}]), "a.json").blocks
    assert block.cells == (("id", "1"), ("body.text", "x" * 100_000), ("tags", "1, 2"))


def test_broken_json_names_the_line(problem):
    found = problem('{\n "a": 1,\n "b": [2', "a.json")
    assert (found.code, "line 3" in found.message) == ("corrupt", True)


def test_json_lines_are_numbered_and_a_bad_one_is_kept_with_a_warning(read):
    text = '{"a": 1}\n\n{"a": 2\n{"a": 3}\n'
    result = read(text, "a.jsonl")
    assert (result.texts, result.warnings) == (["a: 1", '{"a": 2', "a: 3"], ["corrupt"])
    assert [block.row for block in result.blocks] == [1, 3, 4]


def test_too_many_json_records_are_refused(problem):
    text = '{"a": 1}\n\n{"a": 2\n{"a": 3}\n'
    assert (
        problem(text, "a.jsonl", rows=2).code == problem("[{}, {}, {}]", "a.json", rows=2).code == "too_large"
    )


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            '<div aria-hidden="true"><p>Behind a dialog<i aria-hidden="true">icon</i></div>',
            ["Behind a dialog"],
        ),
        ("<p>10<sup>6</sup> m<sup>2</sup> at <del>$30</del> $20", ["10⁶ m2 at ~~$30~~ $20"]),
        (
            "<ol start=3><li><p>Open</p><li>Click <button>Save</button><ol type=a><li>Wait</ol></ol>",
            ["3. Open", "4. Click Save", "  a. Wait"],
        ),
        ("<div><span>Seats</span><span>5</span></div><p><span>W</span><span>ord</span>", ["Seats 5", "Word"]),
        (
            '<div class="faq"><button>When?</button><div style="display:none">Now.</div></div>',
            ["When?", "Now."],
        ),
        (
            '<button aria-expanded="false" aria-controls="a">Why?</button><p id="a" hidden>So.',
            ["Why?", "So."],
        ),
        ("<table><thead><tr><td>Word<td>Sense</thead><tr><td>Oak<td>Tree", ["Word: Oak | Sense: Tree"]),
        ('<table><tr><td><th>Pro<tr><td><h3>SSO</h3><td><img alt="Yes">', ["SSO | Pro: Yes"]),
        (
            "<table><tr><th colspan=2>Acme<tr><th>Type<td>Public<tr><th>Seat<td>York",
            ["Acme", "Type: Public", "Seat: York"],
        ),
        (
            "<table><tr><th>Name<td>Ann<th>Team<td>HR<tr><th>Site<td>York<th>Boss<td>Bo",
            ["Name: Ann | Team: HR", "Site: York | Boss: Bo"],
        ),
    ],
    ids=["modal", "figures", "steps", "boxes", "faq", "fold", "thead", "ticks", "infobox", "form"],
)
def test_a_page_reads_as_it_is_shown(read, page, expected):
    assert read(page, "a.html").texts == expected


def test_null_keeps_its_place_in_a_list(read):
    assert read('{"a": [1, null, 2], "b": [[null, 3]]}', "a.json").texts == ["a: 1, null, 2", "null, 3"]


@pytest.mark.parametrize("indent", [None, 1])
def test_json_reads_the_same_whatever_the_window(read, problem, monkeypatch, indent):
    items = [{"n" * size: 'é"😀' * size, "at": [size, 1.5]} for size in range(1, 150)]
    text = json.dumps({"items": items}, indent=indent).replace('"at"', f'/*{" " * 300}*/"at"')
    broken = text[:-900] + text[-900:].replace("1.5", "?")
    whole = read(text, "a.json").texts, problem(broken, "a.json")
    monkeypatch.setattr("dropdex.readers.formats.data.json.parser._WINDOW", 32)
    assert (read(text, "a.json").texts, problem(broken, "a.json")) == whole
