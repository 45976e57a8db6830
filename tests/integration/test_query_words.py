"""No word of a query and no file of a view is lost, and what is in no file is said to be."""

import pytest

from dropdex.api import prompt
from dropdex.crewai.policy import enforce
from dropdex.model.content.blocks import Chunk
from tests.unit.search.indexed_project import IndexedProject

CLAUSE = "The supplier shall not sell the goods to any competitor of the buyer during the term."
CONTRACTS = [f"contracts/{firm}.txt" for firm in ("acme", "globex", "hooli")]


def fill(project):
    for percent, path in enumerate(CONTRACTS, 2):
        fee = f"{path[10:-4].title()} pays a late fee of {percent}% on invoice INV-10{percent}."
        project.put_chunks(path, [Chunk(fee), Chunk(CLAUSE)])
    project.put_file(
        "hr/policies.md",
        "# Remote work policy\n\nWork from home on two days.\n\n# Return to work policy\n\nMeet your manager first."
        "\n\n# Travel\n\nWe cover accommodation and reimbursement of meals around the globe, near any blue harbor.",
    )
    project.put("secret/plan.txt", "We will buy Vandelay.")
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return fill(IndexedProject(tmp_path_factory.mktemp("words")))


def unknown(view, query):
    return [warning.message for warning in view.search(query).warnings if warning.code == "unknown_name"]


def test_a_word_that_could_be_an_instruction_still_counts(project):
    assert project.hits("Return to work policy")[0].heading == "Return to work policy"


def test_a_documents_name_counts_towards_its_hits_not_being_weak(tmp_path):
    project = fill(IndexedProject(tmp_path))
    project.put("airtable.txt", "Airtable is a cloud tool for tables. Ask for an editor license.")
    first = project.hits("I can only view things in Airtable. How can I change them?")[0]
    assert (first.source, first.weak) == ("airtable.txt", False)


@pytest.mark.parametrize("budget", [None, 4000])
def test_a_shared_clause_is_shown_once_and_alone_with_its_other_files(project, budget):
    hits = project.hits("May the supplier sell to a competitor?", budget=budget)
    [hit] = [hit for hit in hits if CLAUSE in hit.text]
    assert (hit.text, sorted([hit.source, *hit.also_in])) == (CLAUSE, CONTRACTS)
    assert not any(hit.also_in for hit in hits if "late fee" in hit.text)


def test_each_file_with_a_shared_clause_is_listed(project):
    found = project.view.documents(query="selling to a competitor").documents[:3]
    assert sorted(document.source for document in found if document.score) == CONTRACTS


def test_also_in_names_only_files_that_answer_in_the_view(tmp_path):
    project = fill(IndexedProject(tmp_path))
    for number in range(9):
        project.put(f"copies/{number}.txt", CLAUSE)
    assert len(project.hits(CLAUSE)[0].also_in) == 11
    (project.settings.knowledge / CONTRACTS[0]).unlink()
    hit = project.hits(CLAUSE, exclude="copies")[0]
    assert sorted([hit.source, *hit.also_in]) == CONTRACTS[1:]


@pytest.mark.parametrize("query", ["acomodation", "Reimbursment", "rembursement", "accommdoation"])
def test_a_word_in_no_file_is_tried_as_its_nearest_spelling(project, query):
    result = project.view.search(query)
    assert (result.hits[0].heading, result.hits[0].weak, result.warnings) == ("Travel", False, [])


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("Initech late fee", "Initech"),
        ("Initech Late Fee", "Initech"),
        ("initech late fee", "initech"),
        ("Umbrella late fee", "Umbrella"),
        ("umbrella corp late fee", "umbrella"),
        ("What is Umbrella's late fee?", "Umbrella"),
        ("Stark Industries late fee", "Stark Industries"),
        ("late fee of Acme Harbor Ltd", "Acme Harbor Ltd"),
        ("Compare the late fees of Acme and IBM", "IBM"),
        ("late fee on INV-109", "INV-109"),
        ("Wie hoch ist die Gebühr der Müller GmbH?", "Müller GmbH"),
    ],
)
def test_a_name_in_no_file_is_said_to_be_in_none(project, query, name):
    assert unknown(project.view, query) == [f'No searchable file has "{name}".']


@pytest.mark.parametrize(
    "query",
    [
        "Bereavement leave",
        "Gross late fee",
        "Compute the late fee",
        "Quarterly late fee",
        "late fee on invioce",
        "Terms of Parental Leave",
        "Offboarding checklist. Summarize it: Be brief.",
        "What is Acme Corp's late fee on inv102 for Q3 FY2022, in USD?",
        "Does HR give PTO on Monday, 5 March?",
        "Wie hoch ist die Gebühr bei Verzug?",
        "Urlaubsanspruch Teilzeit",
    ],
)
def test_an_ordinary_word_is_no_unknown_name(project, query):
    assert unknown(project.view, query) == []


def test_other_firms_clauses_are_weak_when_the_firm_is_in_no_file(project):
    assert {hit.weak for hit in project.hits("Initech late fee")} == {True}
    assert not project.hits("late fee")[0].weak


@pytest.mark.parametrize("query", ["Tell Priya about the return to work policy", "late fees of Acme and IBM"])
def test_an_unknown_name_does_not_weaken_the_answer_to_the_rest(project, query):
    result = project.view.search(query)
    assert [warning.code for warning in result.warnings] == ["unknown_name"] and not result.hits[0].weak


def test_a_respelt_name_is_told(project):
    assert project.sources("Globax late fee")[0] == CONTRACTS[1]
    assert unknown(project.view, "Globax late fee") == [
        'No searchable file has "Globax", so "Globex" was searched for.'
    ]
    assert unknown(project.view.scoped("hr"), "Globex late fee")


def test_a_name_outside_the_view_is_unknown_and_is_not_suggested(project):
    for name in ("Vandelay", "Vandeley", "Hooli"):
        assert unknown(project.view.scoped("hr"), f"{name} travel") == [f'No searchable file has "{name}".']


def test_an_unknown_name_is_told_to_the_model_and_stops_no_crew(project):
    result = project.view.search("Initech late fee")
    text = prompt.passages(result).text
    assert "do not give another's details" in text and "incomplete" not in text
    enforce("strict", result.warnings)


@pytest.mark.parametrize("query", ["How do I bake sourdough bread?", "Сколько весит слон?"])
def test_there_are_no_hits_when_all_are_far_off(project, query):
    assert project.hits(query) == []
