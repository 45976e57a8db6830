"""What a hit holds, and which of several files it comes from."""

import re
from datetime import date

import pytest

from dropdex.api import prompt
from dropdex.errors import UsageError
from dropdex.model.content.blocks import Block, Chunk
from dropdex.model.results.reports import MatchingRows, SearchResult
from tests.unit.search.indexed_project import IndexedProject

STEPS = [f"{n}. {step}, and note in the team calendar that this has been done well in time." for n, step in enumerate(
    ["Ask your manager for the days", "Book them in the portal", "Name a deputy", "Hand over open tickets",
     "Set an automatic reply", "Decline meetings", "Lock your laptop away"], 1)]  # fmt: skip
POLICY = """---
date: {}
status: {}
---
# Records

## Retention

Customer invoices and contracts are kept in the archive for {} years after the end of the financial year.

## Disposal

Paper is shredded on site by a certified contractor, who signs a receipt for each load.
"""


@pytest.fixture
def project(tmp_path):
    project = IndexedProject(tmp_path)
    project.put_file("other.md", "# Otters\n\nOtters sleep in rivers.\n\n# Boats\n\nFerries leave at nine.")
    return project


def numbered(count, topic="pump"):
    return [
        f"Check {n} of the {topic} is to inspect valve {n * 7} and to log what was found in the binder."
        for n in range(count)
    ]


def test_a_procedure_comes_whole_with_its_introduction_and_no_other_section(project):
    steps = "\n".join(STEPS)
    project.put_file("leave.md", f"# Holiday\n\nBefore you go:\n\n{steps}\n\n# Sickness\n\nCall in by nine.")
    hit = project.hits("Who do I hand my open tickets to?")[0]
    assert (hit.text, hit.continues, hit.position) == (f"Holiday\n\nBefore you go:\n\n{steps}", False, 0)
    assert len(project.hits("Who do I hand my open tickets to?", expand=False)[0].text) <= 450


@pytest.mark.parametrize("budget", [None, 60, 700, 4000])
def test_passages_keep_within_every_bound_and_never_overlap(project, budget):
    lines = numbered(200)
    project.put("pump.pdf", [Block("paragraph", line, page=1 + n // 50) for n, line in enumerate(lines)])
    hits = project.hits("inspect the pump's valve 350", limit=8, budget=budget)
    assert 0 < len(hits) <= 8 and max(len(hit.text) for hit in hits) <= 3000
    assert sum(len(hit.text) for hit in hits) <= (budget or 10**6)
    shown = [
        (lines.index(line), hit.page) for hit in hits for line in hit.text.split("\n\n") if line in lines
    ]
    assert len(shown) == len(set(shown)) and all(page == 1 + n // 50 for n, page in shown)
    assert hits[0].continues and "continues" in prompt.passages(SearchResult(hits, [])).pieces[0]


def test_a_heading_counts_in_meaning(project):
    for name, heading in (("a.md", "Jury service"), ("b.md", "Bereavement"), ("c.md", "Moving house")):
        project.put_chunks(name, [Chunk("You get paid days off for it.", heading=heading)])
    assert project.sources("How many paid days off do I get when my father dies?")[0] == "b.md"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("status", ["superseded", "approved"])
def test_the_current_copy_comes_first_and_is_cited_for_what_is_unchanged(project, order, status):
    files = [
        ("a.md", POLICY.format("2019-01-01", status, 10)),
        ("b.md", POLICY.format("2026-03-01", "approved", 6)),
    ]
    for name, text in files[::order]:
        project.put_file(name, text)
    new, old = (hit for hit in project.hits("For how many years are invoices kept?") if "years" in hit.text)
    assert (new.source, new.date, new.outdated, "6 years" in new.text) == (
        "b.md",
        date(2026, 3, 1),
        False,
        True,
    )
    assert (old.source, old.outdated) == ("a.md", status == "superseded")
    assert ("outdated" in prompt.passages(SearchResult([new, old], [])).pieces[1]) == old.outdated
    assert [hit.source for hit in project.hits("Who shreds paper?") if "shredded" in hit.text] == ["b.md"]


def test_a_file_name_decides_even_if_the_rest_of_the_query_says_little(project):
    project.put("speeches.md", "What does a speaker say? Say what the agency does.")
    assert project.sources("what does other.md say")[0] == "other.md"


def test_a_newer_copy_does_not_displace_the_one_that_was_asked_about(project):
    for city, day in (("lisbon", "2020-01-01"), ("oslo", "2026-01-01")):
        project.put_file(
            f"{city}.md", f"---\ndate: {day}\n---\nThe office opens at nine and the door code is at the desk."
        )
    assert project.sources("when does the lisbon office open")[0] == "lisbon.md"


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("How many employees did Northwind Traders have in FY2021?", "NORTHWINDTRADERS_2021.txt"),
        ("How many employees did Contoso have in 2020?", "contoso/report-2020.txt"),
        ("how many employees did contoso have in 2021", "contoso/report-2021.txt"),
        ("In report-2020.txt, how many employees are there?", "contoso/report-2020.txt"),
    ],
)
def test_a_named_document_answers_and_not_with_its_boilerplate(project, question, source):
    reports = {
        "NORTHWINDTRADERS_2021.txt": ("Northwind Traders", 2021, 310),
        "contoso/report-2020.txt": ("Contoso", 2020, 95),
        "contoso/report-2021.txt": ("Contoso", 2021, 120),
    }
    for path, (company, year, staff) in reports.items():
        cover = f"This is the report of {company} for {year}. In {year}, {company} did what {company} had planned."
        project.put(
            path,
            [Block("paragraph", t, page=n) for n, t in enumerate([cover, f"We have {staff} employees."], 1)],
        )
    hits = project.hits(question)
    assert (hits[0].source, hits[0].page) == (source, 2)
    assert project.sources("Where do otters sleep, according to Contoso?")[0] == "other.md"


@pytest.mark.parametrize(
    "query",
    [
        "Find detailed information on {}",
        "Search the knowledge base for: {}. Cite your sources.",
        "Please provide specific details and steps about {} as described in the documentation.",
        "{} Provide a detailed and accurate answer with sources.",
    ],
)
def test_instructions_around_a_question_count_less_than_its_subject(project, query):
    project.put("help.md", "Find detailed information and specific sources in the documentation.")
    assert "Ferries" in project.hits(query.format("ferry departure times"))[0].text


def test_search_says_how_many_matching_rows_are_missing(project):
    rows = "".join(f"{'Novartis Ltd' if n % 20 == 3 else f'Supplier {n}'},{n}.50\n" for n in range(220))
    project.put_file("spending.csv", f"Supplier,Amount\n{rows}")
    result = project.view.search("How much did we pay Novartis?", limit=3)
    assert result.matching_rows == [MatchingRows("spending.csv", 3, 11)]
    text = prompt.passages(result, ["query_table"]).text
    assert "3 of 11 matching rows of spending.csv" in text and "use query_table" in text
    assert project.view.search("How much did we pay Novartis?", limit=30).matching_rows == []


@pytest.mark.parametrize("budget", [None, 300])
def test_steps_that_are_headings_come_in_order_or_say_that_they_go_on(project, budget):
    steps = "".join(f"## Step {step[0]}\n\n{step[3:]}\n\n" for step in STEPS)
    project.put_file("leave.md", f"# Holiday\n\n{steps}# Sickness\n\nCall in by nine.")
    hit = project.view.search("Who do I hand my open tickets to?", budget=budget).hits[0]
    if budget:
        assert "tickets" in hit.text and hit.continues
    else:
        assert (re.findall(r"Step (\d)", hit.text), hit.continues) == (list("1234567"), False)


def holiday_page(project, filler=3):
    sections = {
        "Booking": "Book your holiday in the portal.",
        "Cover": "Name a deputy.",
        "Kit": "Lock it away.",
    }
    text = "".join(
        f"## {name}\n\n{line} {' '.join(numbered(filler, name))}\n\n" for name, line in sections.items()
    )
    project.put_file("away.md", f"# Away\n\n{text}")
    project.put_file("rooms.md", "# Rooms\n\nMeeting rooms are booked in the portal, for an hour.")


def test_the_best_hits_page_comes_whole_before_a_weaker_hit_and_each_part_keeps_its_citation(project):
    holiday_page(project)
    best, rest, other, *_ = project.hits("How do I book my holiday?", budget=4000)
    assert (best.heading, rest.heading, other.source) == ("Away > Booking", "Away", "rooms.md")
    assert "Name a deputy" in rest.text and "Lock it away" in rest.text


def test_a_page_that_does_not_fit_is_not_given_in_part_before_other_hits(project):
    holiday_page(project, filler=30)
    assert "Lock it away" not in "".join(hit.text for hit in project.hits("book my holiday", budget=4000))


def test_a_page_leaves_room_for_a_hit_that_is_as_good(project):
    for firm, fee in (("alder", 2), ("birch", 3)):
        terms = "\n\n".join(numbered(40, firm))
        project.put_file(f"{firm}.md", f"# Fees\n\nThe late fee is {fee}% a month.\n\n# Upkeep\n\n{terms}")
    whole = sum(len(passage.text) for passage in project.view.read("alder.md").passages)
    text = "".join(hit.text for hit in project.hits("What is the late fee?", budget=whole + 10))
    assert "2% a month" in text and "3% a month" in text


@pytest.mark.parametrize("step", ["{n}. {line}\n", "## Step {n}\n\n{line}\n\n"])
def test_a_long_procedure_that_fits_the_budget_is_one_passage(project, step):
    lines = numbered(35)
    steps = "".join(step.format(n=n, line=line) for n, line in enumerate(lines, 1))
    project.put_file("pump.md", f"# Service\n\n{steps}\n# Boiler\n\n{' '.join(numbered(30, 'boiler'))}")
    text = project.hits("pump valve 140", budget=4000)[0].text
    assert re.findall(r"Check \d+ of the pump[^\n]*", text) == lines


@pytest.mark.parametrize("budget", [None, 100, 900, 4000])
def test_each_query_has_its_own_room_and_no_text_comes_twice(project, budget):
    project.put_file("pump.md", "\n\n".join(numbered(200)))
    queries = ["pump valve 350", "When do ferries leave?", "inspect the pump's valve 350"]
    hits = project.view.search(queries, limit=2, budget=budget).hits
    assert [hit.source for hit in hits[:2]] == ["pump.md", "other.md"]
    assert len(hits) <= 6 and sum(len(hit.text) for hit in hits) <= (budget or 10**6)
    checks = re.findall(r"Check \d+ ", "".join(hit.text for hit in hits))
    assert len(checks) == len(set(checks))


def test_a_chunk_that_was_cut_to_one_querys_share_is_not_made_whole_by_another(project):
    long = Chunk(f"Herons nest in trees. {'They are grey. ' * 20}")
    project.put_chunks("birds.md", [long, Chunk("Puffins dive.", gap="\n")])
    hits = project.view.search(["herons nest", "puffins dive"], budget=200).hits
    assert hits[0].text.endswith("…") and sum(len(hit.text) for hit in hits) <= 200


def test_a_list_of_one_query_is_that_query(project):
    assert project.view.search(["ferries", "ferries"]) == project.view.search("ferries")


def test_the_model_is_told_which_of_its_searches_found_nothing(project):
    result = project.view.search(["ferries", "?!"])
    assert result.unanswered == ["?!"]
    assert 'note="searches that found nothing">\n?!\n' in prompt.passages(result).pieces[-1]


@pytest.mark.parametrize("queries", [[], ["ferries", " "], ["ferries", 7], list("abcdef")])
def test_no_queries_a_blank_one_or_too_many_are_refused(project, queries):
    with pytest.raises(UsageError) as raised:
        project.view.search(queries)
    assert raised.value.problem.code == "bad_query"
