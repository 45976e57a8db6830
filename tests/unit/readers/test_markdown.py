import pytest

from dropdex.model.content.blocks import Link, Properties


@pytest.mark.parametrize(
    "header",
    [
        "---\n# draft\ntitle: 'Bikes: a guide'\ndate: 2025-03-04T10:00:00Z\ntags: [no, 4.10]\nby:\n  name: Ola\n---",
        '+++\ntitle = "Bikes: a guide"\ndate = "2025-03-04T10:00:00Z"\ntags = ["no", 4.10]\n[by]\nname = "Ola"\n+++',
    ],
    ids=["yaml", "toml"],
)
def test_front_matter_becomes_properties(read, header):
    result = read(f"{header}\nOil it.", "a.md")
    metadata = (("date", "2025-03-04T10:00:00Z"), ("tags", "no"), ("tags", "4.10"), ("by.name", "Ola"))
    assert result.document.properties == Properties("Bikes: a guide", "2025-03-04", metadata)
    assert result.texts == ["Oil it."]


@pytest.mark.parametrize(
    ("typed", "day"),
    [
        ("March 4, 2025", "2025-03-04"),
        ("4 Mar 2025", "2025-03-04"),
        ("03/04/2025", None),
        ("2025-13-01", None),
    ],
)
def test_only_an_unambiguous_date_is_the_documents_date(read, typed, day):
    assert read(f"---\nlast_updated: {typed}\n---\nText", "a.md").document.properties.date == day


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\ntitle: a: b\n---\nText", ["title: a: b", "Text"]),
        ("---\ntitle: Open\n\nText", ["title: Open", "Text"]),
        ("---\nJust words\n\n---\nText", ["Just words", "Text"]),
        ("---\nanswer: Ring twice\n---\n", ["answer: Ring twice"]),
    ],
    ids=["invalid", "unclosed", "rules", "no body"],
)
def test_other_front_matter_stays_as_text(read, text, expected):
    assert read(text, "a.md").texts == expected


def test_yaml_aliases_are_not_multiplied(read):
    levels = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60))
    assert read(f"---\nk0: &k0 [x]\n{levels}---\nText", "a.md").document.properties.metadata == (("k0", "x"),)


@pytest.mark.parametrize(
    ("link", "url"),
    [
        ('[the form](https://x.example/a_(b) "Title")', "https://x.example/a_(b)"),
        ("[the\nform](<my form.pdf>)", "my form.pdf"),
        ("[the form][F]", "/f"),
        ("[the form][]", "/g"),
        ("[the form]", "/g"),
        ("![the form](form.png)", "form.png"),
        ('<a class="x"\nhref="/f?a=1&amp;b=2">the form</a>', "/f?a=1&b=2"),
        ('[the form]({% page "/f/" %})', "/f/"),
        ('[the form]({{< ref "f.md" >}})', "f.md"),
        ("[the form]({{ site.baseurl }}{% link f.md %})", "f.md"),
        ("[the form]({{ '/f' | relative_url }})", "/f"),
        ('{{< figure src="f.png" class="wide tall" caption="the form" >}}', "f.png"),
    ],
)
def test_an_address_leaves_the_text_and_is_kept_as_a_link(read, link, url):
    [block] = read(f'Use {link} today.\n\n[f]: /f "Form"\n[The Form]:\n  </g>', "a.md").blocks
    assert (block.text, block.links) == ("Use the form today.", (Link("the form", url),))


def test_a_link_may_be_wrapped_before_a_capital(read):
    assert read("Ask [the\nMain\nOffice](/o).", "a.md").texts == ["Ask the Main Office."]


def test_a_linked_image_gives_both_addresses(read):
    [block] = read("[![Build](b.svg)](/ci)", "a.md").blocks
    assert (block.text, block.links) == ("Build", (Link("Build", "b.svg"), Link("Build", "/ci")))


@pytest.mark.parametrize(
    "text",
    [
        "Type `[a](b) {% if x %} <b>&amp;</b>` there.",
        "Pass a List<String> and <your name> if a < b and c > d.",
        "See [1] and [2](not a link), or m[i][j].",
        "Dear {{ customer }}, 5% is {free}.",
        "[Ola]: agreed",
        "An open <!-- comment and {% tag",
    ],
)
def test_text_that_only_looks_like_markup_stays(read, text):
    assert read(text, "a.md").texts == [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{% alert "Careful" %}\nIt is hot.\n{% endalert %}', ["Careful", "It is hot."]),
        ('{{% notice title="Careful" type="x" %}}It is hot.{{% /notice %}}', ["Careful It is hot."]),
        ('Ask in {% channel "bikes" %}.', ["Ask in bikes."]),
        ('{% include "steps.html"\nsteps: a.b\n\n- x %}\n\nGo.', ["Go."]),
        ("{% if site.open %}Open{% endif %} at {{ site.hour }}noon", ["Open at noon"]),
        ("---\ntitle: Bikes\n---\nAbout {{ page.title }}.", ["About Bikes."]),
        ("Write {% raw %}{% if a %}{% endraw %}.", ["Write {% if a %}."]),
        ("{{< highlight sh >}}\n# [a](b)\n{{< /highlight >}}", ["# [a](b)"]),
        (
            'import Tabs from \'@theme/Tabs\';\n\n<Tabs>\n  <Tab\n value="m"\n label="Mac">\n\n'
            "    Use [brew](/b). {/* old */}\n\n  </Tab>\n</Tabs>",
            ["Mac", "Use brew."],
        ),
        (
            "<details><summary>Why?</summary>So<br>it <del>was</del> is.</details>",
            ["Why?\nSo\nit ~~was~~ is."],
        ),
        ('<div\n  class="box"\n>\n[ Add [it](/a) here ]\n</div>', ["[ Add it here ]"]),
        ("```\n[a](b) {% c %}\n```\n\n    [d](e)", ["[a](b) {% c %}", "    [d](e)"]),
    ],
)
def test_a_tag_gives_the_text_that_it_displays(read, text, expected):
    assert read(text, "a.mdx").texts == expected


@pytest.mark.parametrize("indent", ["  ", "   ", "    ", "\t"])
def test_a_nested_list_keeps_its_depth(read, indent):
    blocks = read(f"- a\n{indent}1. b\n\n{indent * 2}- c\n{indent}2. d\n- e", "a.md").blocks
    assert [block.text for block in blocks] == ["- a", "  1. b", "    - c", "  2. d", "- e"]
    assert {block.kind for block in blocks} == {"line"}


def test_a_wrapped_list_item_is_one_block(read):
    long = "- Send the form to the office, where it is handled within a week of day"
    assert read(f"1. Ask\n   Ola Berg or\nTam.\n{long}\n  30. Then wait.", "a.md").texts == [
        "1. Ask Ola Berg or Tam.",
        f"{long} 30. Then wait.",
    ]


def test_an_items_later_paragraph_stays_in_the_list(read):
    blocks = read("1. Ask.\n\n    Use [this](/f).\n\nDone.", "a.md").blocks
    assert [(block.kind, block.text) for block in blocks] == [
        ("line", "1. Ask."),
        ("line", "  Use this."),
        ("paragraph", "Done."),
    ]


def test_a_quotation_keeps_its_list_and_code(read):
    assert read("> Bring:\n> - a pump\n> ```\n> [a](b)\n> ```\nDone.", "a.md").texts == [
        "> Bring:",
        "> - a pump",
        "[a](b)",
        "Done.",
    ]


@pytest.mark.parametrize("before", ["", "<html><body>", "<div>\n  "])
def test_an_html_table_is_a_table(read, before):
    rows = "<tr><td>Part</td><td>Stock</td></tr>\n\n<tr><td>[Bell](/b)</td><td>4</td></tr><tr><td>Pump<td>7"
    *_, bell, pump, last = read(f"# Shop\n{before}<table>{rows}</table>\n\nEnd *here*.", "a.md").blocks
    assert (bell.cells, bell.links) == ((("Part", "Bell"), ("Stock", "4")), (Link("Bell", "/b"),))
    assert (pump.headings, pump.table.columns, last.text) == (("Shop",), ("Part", "Stock"), "End *here*.")


def test_an_unclosed_html_table_ends_at_the_next_heading(read):
    assert read("<table><tr><td>Bell\n\n# Next\nText", "a.md").blocks[-1].headings == ("Next",)


def test_each_row_of_a_table_has_its_own_links(read):
    text = "| Form | Get |\n|--|--|\n| A | [here](/a) |\n| B | here |\n| C | [here](/c) |"
    assert [block.links for block in read(text, "a.md").blocks] == [
        (Link("here", "/a"),),
        (),
        (Link("here", "/c"),),
    ]


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("# Gifts\n\n**Effective date:** 1 March 2018\n", "2018-03-01"),
        ("Version 2 | Last updated March 4, 2021\n", "2021-03-04"),
        ("---\ndate: 2020-01-02\n---\nEffective date: 1 March 2018\n", "2020-01-02"),
        ("The law became effective 1 March 2018.\n", None),
        ("Effective date: 03/04/2018\n", None),
        ("Text.\n\n" * 20 + "Effective date: 1 March 2018\n", None),
    ],
)
def test_a_line_near_the_top_may_give_the_date(read, text, day):
    assert read(text, "a.md").document.properties.date == day


def test_the_indented_text_of_an_admonition_is_not_code(read):
    text = "!!! note\n\n    Use [this](/f)\n    form:\n    ```\n    [a](b)\n    ```\n\nDone.\n\n    [c](d)"
    assert read(text, "a.md").texts == ["!!! note", "Use this form:", "[a](b)", "Done.", "    [c](d)"]


@pytest.mark.parametrize("start", ["> ", "- "])
def test_deep_nesting_loses_no_text(read, start):
    assert read(start * 500 + "End", "a.md").texts[-1].endswith("End")


@pytest.mark.parametrize(
    "text",
    [
        "# Title\n\nSome\ntext.\n\n- a\n  - b\n\n<!-- c\n\nd -->\n\n" * 20,
        "".join(f"{number}. a\n   - b\n" for number in range(1, 100)),
        "```\n" + "# a\n\n" * 200 + "```\n# End",
        "(in millions)\n\n| A | B |\n|-|-|\n"
        + "".join(f"| a | {number} |\n" for number in range(200))
        + "\nEnd",
        "<table><tr><th>A<th>B\n" + "<tr><td>a<td>1\n" * 200 + "</table>\n\nEnd",
    ],
    ids=["blocks", "list", "code", "table", "html"],
)
def test_a_text_reads_the_same_in_pieces(read, monkeypatch, text):
    def shown():
        return [(block.text, block.cells, block.headings) for block in read(text, "a.md").blocks]

    whole = shown()
    monkeypatch.setattr("dropdex.readers.formats.text.markdown.structure._PIECE", 300)
    monkeypatch.setattr("dropdex.readers.formats.text.markdown.structure._AHEAD", 300)
    assert shown() == whole
