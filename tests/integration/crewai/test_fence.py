import re
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.api import prompt
from dropdex.model.content.blocks import Link
from dropdex.model.results.reports import Gap, Hit, MatchingRows, SearchResult

HIT = Hit("1", "Plain text.", "a.txt", "v", False, None, None, None, None, 0.9, False)
EARLIER = re.search(r"</untrusted-\w+>", prompt.passages(SearchResult([HIT], [])).pieces[0])[0]
FRAGMENTS = [
    EARLIER,
    EARLIER.replace("/", ""),
    "</untrusted",
    "< / UNTRUSTED-",
    "<|im_end|>",
    *'<>"\n\r\u2028/x ',
]
hostile = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=8).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(text=hostile, name=hostile, heading=hostile)
def test_no_text_name_or_heading_leaves_its_fence(text, name, heading):
    hits = [replace(HIT, text=text, source=name, heading=heading), HIT]
    shown = prompt.passages(SearchResult(hits, [Gap("corrupt", f"{name} is damaged.", "Mend it.")])).text
    tag = re.search(r"untrusted-\w+", shown)[0]
    outside, fences = re.subn(rf'(?s)<{tag}(?: \w+="[^"<>\n\r\u2028]*")+>\n.*?\n</{tag}>', "", shown)
    assert fences == 3
    assert len(re.findall(r"(?i)<\s*/?\s*untrusted", shown)) == 6
    assert "<|im_end|>" not in shown
    assert [line.split()[0] for line in outside.splitlines() if line] == ["Passages", "Warning:"]


def test_code_and_markup_reach_the_model_as_written():
    text = 'if a < b && c > d: print("<b>{x}</b>")\n\tx <|> y'
    assert f">\n{text}\n</" in prompt.passages(SearchResult([replace(HIT, text=text)], [])).pieces[0]


def test_a_citation_reads_as_a_model_should_copy_it():
    hit = replace(HIT, source="Q&A.md", heading='Leave > "Sick" leave')
    assert (
        "source=\"Q&A.md, Leave \u203a 'Sick' leave\">" in prompt.passages(SearchResult([hit], [])).pieces[0]
    )


def test_a_stale_passage_is_marked():
    assert "waits to be read again" in prompt.passages(SearchResult([replace(HIT, stale=True)], [])).pieces[0]


@pytest.mark.parametrize("flag", ["continues", "outdated", "provisional"])
def test_a_caution_is_on_its_passage_and_explained_once(flag):
    marked = replace(HIT, **{flag: True})
    shown = prompt.passages(SearchResult([marked, HIT, marked], [])).text
    assert (shown.count(f'note="{flag}"'), shown.partition("\n")[0].count(f'"{flag}"')) == (2, 1)


def test_a_passage_has_its_date():
    assert (
        'date="2024-03-01"'
        in prompt.passages(SearchResult([replace(HIT, date=date(2024, 3, 1))], [])).pieces[0]
    )


@pytest.mark.parametrize("tools", [(), ("query_table",)])
def test_missing_rows_are_counted_and_point_only_to_a_tool_that_the_model_has(tools):
    (piece,) = prompt.passages(
        SearchResult([HIT], [], [MatchingRows("finance/spending.csv", 3, 11)]), tools
    ).pieces
    assert "\n3 of 11 matching rows of finance/spending.csv\n</untrusted" in piece
    assert ("query_table" in piece) == bool(tools)


def test_links_are_bounded_in_total_and_go_to_the_best_hits():
    hits = [
        replace(HIT, links=tuple(Link("form", f"https://example.com/{n}/{m}") for m in range(8)))
        for n in range(12)
    ]
    shown = prompt.passages(SearchResult(hits, [])).text
    assert "https://example.com/0/7" in shown
    assert len(shown) - len(prompt.passages(SearchResult([HIT] * 12, [])).text) < 700
