"""A tool's text and its JSON each stay near its budget, since a client may show a model either."""

import json

import pytest

from dropdex.api.tools import NAMES, DocumentTools
from tests.unit.search.indexed_project import IndexedProject, embed

RULES = [f"Rule {n} says that crate {n * 7} is checked at gate {n % 9}." for n in range(400)]


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    project = IndexedProject(tmp_path_factory.mktemp("sizes"), lambda text: embed(text[:4]))
    project.put_file("rules.md", "".join(f"## Gate rule {n}\n\n{rule}\n\n" for n, rule in enumerate(RULES)))
    header = ",".join(f"Measure number {n}" for n in range(60))
    for n in range(12):
        project.put_file(f"wide/{n}.csv", f"{header},Only in {n}\n" + f"{'1,' * 60}2\n")
    return DocumentTools(project.view, NAMES)


def largest(answer):
    return max(len(answer.text), len(json.dumps(answer.structured, separators=(",", ":"))))


@pytest.mark.parametrize("budget", [8_000, 40_000])
def test_a_document_of_short_sections_is_read_whole_in_calls_near_the_budget(tools, budget):
    answers = [tools.read_document("rules.md", budget=budget)]
    while start := answers[-1].structured["next"]:
        answers.append(tools.read_document("rules.md", budget=budget, start=start))
    read = "".join(passage["text"] for answer in answers for passage in answer.structured["passages"])
    assert [read.count(rule) for rule in RULES] == [1] * len(RULES)
    assert largest(answers[0]) < 1.1 * budget + 6_500  # It has the outline too.
    assert max(map(largest, answers[1:])) < 1.1 * budget + 2_000


def test_a_list_of_wide_tables_is_cut_and_says_how_many_there_are(tools):
    answer = tools.query_table("wide")
    assert largest(answer) < 13_000 and answer.structured["total"] >= len(answer.structured["tables"])


def test_a_list_beside_the_result_says_how_much_is_omitted(tools):
    found = tools.read_document("rules.md").structured
    assert len(found["sections"]) + found["omitted"]["sections"] == len(RULES)
