import json

import pytest

COMMENTS = [
    "<!-- {} -->",
    "{{% comment %}}{}{{% endcomment %}}",
    "{{%- comment -%}} {} {{%- endcomment -%}}",
    "{{# {} #}}",
    "{{{{/* {} */}}}}",
    "{{{{< comment >}}}}{}{{{{< /comment >}}}}",
    "{{/* {} */}}",
    "%% {} %%",
    "[//]: # ({})",
    '[comment]: <> "{}"',
]


@pytest.mark.parametrize("inside", ["Too low", "Too\n\n# low\n\n```\n- by far\n"])
@pytest.mark.parametrize("form", COMMENTS)
def test_a_comment_is_left_out(read, form, inside):
    result = read(f"Before.\n\n{form.format(inside)}\n\nAfter.", "a.md")
    assert (result.texts, result.left_out) == (["Before.", "After."], {"COMMENT": 1})


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("dropdex.readers.formats.text.markdown.structure._PIECE", 100)
    monkeypatch.setattr("dropdex.readers.formats.text.markdown.structure._AHEAD", 100)


@pytest.mark.parametrize("form", COMMENTS)
def test_a_comment_may_be_longer_than_a_piece(read, small_pieces, form):
    comment = form.format("Too low\n\n" * 200)
    result = read(f"Before.\n\n{comment}\n\nAfter.", "a.md")
    assert (result.texts, result.left_out) == (["Before.", "After."], {"COMMENT": 1})


def test_the_pieces_after_a_start_with_no_end_are_read(read, small_pieces):
    assert read("See {# this.\n\n" + "Text\n\n" * 200, "a.md").texts == ["See {# this.", *["Text"] * 200]


def test_a_comment_may_follow_a_placeholder(read):
    assert read("Dear %%NAME%%, %% too low %% pay.", "a.md").texts == ["Dear %%NAME%%, pay."]


@pytest.mark.parametrize("code", ["`{}`", "```\n{}\n```", "    {}", "<pre>{}</pre>"])
def test_a_comment_in_code_is_code(read, code):
    typed = "{# a #} %% b %% {% comment %}c{% endcomment %}"
    result = read(code.format(typed), "a.md")
    assert (typed in result.texts[0], result.left_out) == (True, {})


@pytest.mark.parametrize(
    "text",
    [
        "Use %%time and %%bash.",
        "%%NAME%%, your %%order_id%% is in %%CITY%% now.",
        "From 5%% to 10%% of it.",
        "See {#one} and ${#list} or {# this.",
        "The <template> tag is inert.",
    ],
)
def test_text_that_only_looks_like_a_comment_stays(read, text):
    assert read(text, "a.md").texts == [text]


def test_a_comment_may_hold_rows_of_a_table(read):
    text = "| A | B |\n|-|-|\n<!-- | x | y |\n| z | w | -->\n| 1 | 2 {# old #} |"
    assert read(text, "a.md").texts == ["A: 1 | B: 2"]


@pytest.mark.parametrize(
    "text",
    [
        'Ask <span style="display:none">for *60*</span> now.',
        "Ask <span style={{fontSize: 0}}>60</span> now.",
        'Ask <font color="white">60</font> now.',
        "Ask <b class=x>60</b> now.\n\n<style>.x{display:none}</style>",
        "<div hidden>\n\n# Floor\n\n```\n60\n```\n\n| A | B |\n|-|-|\n| 6 | 0 |\n\n</div>\n\nAsk now.",
        "<div hidden><table><tr><td>60</table></div>\n\nAsk now.",
        "<p hidden>60\n\nAsk now.\n\n<p></p>",
    ],
)
def test_a_hidden_element_is_left_out(read, text):
    result = read(text, "a.md")
    assert (result.texts, set(result.left_out)) == (
        ["Ask now."],
        {"HIDDEN_TEXT"},
    )


@pytest.mark.parametrize(
    "text",
    [
        '<div style="background:navy">\n\n<font color="white">Word</font>\n\n</div>',
        "<details>\n\nWord\n\n</details>",
        "<div hidden={false}>Word</div>",
        '<div role="tabpanel" hidden>Word</div>',
    ],
)
def test_an_element_that_is_seen_is_kept(read, text):
    assert read(text, "a.md").texts == ["Word"]


def test_what_is_included_follows_its_paragraph_with_a_label(read):
    result = read("Ask {# Too low #} now.<i hidden>60</i>\n\nNext", "a.md", include=("hidden", "comments"))
    assert result.texts == ["Ask now.", "Comment: Too low", "Hidden text: 60", "Next"]


def notebook(*texts, **metadata):
    return json.dumps(
        {"cells": [{"cell_type": "markdown", "source": text, "metadata": metadata} for text in texts]}
    )


@pytest.mark.parametrize("name", ["a.md", "a.html", "a.ipynb"])
@pytest.mark.parametrize(
    "front",
    [
        "---\npublished: false\n---",
        "---\nPrivate: Yes # for now\n---",
        "+++\nprivate = true\n+++",
        "---\ntitle: a: b\npublished: no\n---",
    ],
)
def test_an_unpublished_page_is_left_out(read, front, name):
    result = read(notebook(front, "Text") if name == "a.ipynb" else f"{front}\n<p>Text</p>", name)
    assert (result.texts, result.left_out) == ([], {"UNPUBLISHED": 1})


@pytest.mark.parametrize(
    "line", ["draft: true", "published: 2025-03-04", "private: false", "repo:\n  private: true"]
)
def test_other_pages_are_read(read, line):
    assert read(f"---\n{line}\n---\nText", "a.md").texts == ["Text"]


def test_an_unpublished_page_is_labelled_when_it_is_included(read):
    [block] = read("---\ntitle: Pay\npublished: false\n---\nText", "a.md", include=("hidden",)).blocks
    assert (block.text, block.headings) == ("Text", ("Unpublished page", "Pay"))


def test_a_cell_that_only_the_published_notebook_lacks_is_read(read):
    assert read(notebook("Text", tags=["remove-cell"], jupyter={"source_hidden": True}), "a.ipynb").texts == [
        "Text"
    ]


def test_an_element_that_a_cell_leaves_open_ends_with_it(read):
    assert read(notebook("<div></div><div hidden>60", "Text"), "a.ipynb").texts == ["Text"]
