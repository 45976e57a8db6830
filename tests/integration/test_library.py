"""Listing, outlining and reading documents, and the filters."""

import re

import pytest

from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import UsageError
from dropdex.model.content.blocks import Block, TableHead
from tests.unit.search.indexed_project import IndexedProject

LINES = [
    f"Clause {n} says that the supplier delivers {n * 3} crates within {n + 1} days of the order."
    for n in range(90)
]
TRAVEL = "---\ntitle: Travel\ndate: 2026-02-01\ntags: [travel, money]\n---\n"
TRAVEL += "## Trains\n\nBook second class.\n\n## Rates\n\n"


@pytest.fixture
def project(tmp_path):
    project = IndexedProject(tmp_path)
    project.put("contract.pdf", [Block("paragraph", line, page=1 + n // 30) for n, line in enumerate(LINES)])
    project.put_file(
        "hr/travel.md", TRAVEL + "| City | Night |\n|--|--|\n| Oslo | 190 € |\n| Rome | 140 € |\n"
    )
    project.put_file("hr/old/flights.md", "---\ndate: 2019-01-01\ntags: Travel\n---\nFly in economy class.")
    return project


def sources(found):
    return [document.source for document in found.documents]


def test_documents_are_listed_by_page_folder_filter_and_subject(project):
    view = project.view
    first = view.documents(limit=2)
    assert (first.total, sources(first)) == (3, ["contract.pdf", "hr/old/flights.md"])
    assert sources(view.documents(cursor=first.next)) == ["hr/travel.md"]
    assert sources(view.documents("hr", where={"tags": "TRAVEL"}, since="2020-01-01")) == ["hr/travel.md"]
    assert [view.documents("hr/old", since=since).total for since in ("2000w", "52w")] == [1, 0]
    assert sources(view.documents(query="deliveries of crates"))[0] == "contract.pdf"
    [travel] = view.documents("hr/travel.md").documents
    assert (travel.title, str(travel.date), travel.metadata["tags"]) == (
        "Travel",
        "2026-02-01",
        ["travel", "money"],
    )


def test_the_outline_has_sections_and_typed_tables(project):
    outline = project.view.outline("hr/travel.md")
    assert [section.heading for section in outline.sections] == ["Travel > Trains", "Travel > Rates"]
    [table] = outline.tables
    assert (table.name, table.rows) == ("t1", 2)
    assert [(c.name, c.type, c.unit) for c in table.columns] == [
        ("City", "text", None),
        ("Night", "number", "€"),
    ]


@pytest.mark.parametrize("budget", [50, 700, 8000])
def test_reading_on_gives_all_of_the_text_once(project, budget):
    texts, start = [], 0
    while start is not None:
        reading = project.view.read("contract.pdf", start=start, budget=budget)
        assert sum(len(passage.text) for passage in reading.passages) <= budget and not reading.warnings
        texts += [passage.text for passage in reading.passages]
        start = reading.next
    assert " ".join(texts).split() == " ".join(LINES).split()


def test_reading_by_page_by_heading_and_from_a_hit(project):
    view = project.view
    assert [p.text for p in view.read("contract.pdf", page=2).passages] == ["\n\n".join(LINES[30:60])]
    assert [p.text for p in view.read("hr/travel.md", heading="trains").passages] == [
        "Trains\n\nBook second class."
    ]
    hit = project.hits("Clause 44")[0]
    assert view.read(hit.source, start=hit.position).passages[0].text.startswith(hit.text)


def test_a_reader_is_told_that_the_file_changed(project):
    start = project.view.read("contract.pdf", budget=500).next
    project.put("contract.pdf", "\n\n".join(reversed(LINES)))
    assert [warning.code for warning in project.view.read("contract.pdf", start=start).warnings] == [
        "document_changed"
    ]


@pytest.mark.parametrize(
    "options", [{"exclude": "hr/old"}, {"where": {"tags": "money"}}, {"since": "2020-01-01"}]
)
def test_a_views_filter_holds_for_every_method(project, options):
    view, hidden = project.view.scoped("hr", **options), "hr/old/flights.md"
    assert {hit.source for hit in view.search("Fly in economy class").hits} == {"hr/travel.md"}
    assert sources(view.documents()) == [file.path for file in view.status().files] == ["hr/travel.md"]
    for source in (hidden, "contract.pdf"):
        for call in (view.read, view.outline, lambda source: view.query(source, "SELECT 1")):
            with pytest.raises(UsageError) as caught:
                call(source)
            assert (
                caught.value.problem.code == "no_such_document" and source not in caught.value.problem.remedy
            )


def test_a_key_that_no_document_has_gives_a_warning(project):
    result = project.view.search("trains", where={"tag": "travel"})
    assert result.hits == [] and "tag" in result.warnings[0].message


def test_a_tool_points_only_to_tools_that_the_model_has(project):
    texts = [DocumentTools(project.view, names).read_document("hr/travel.md").text for names in (NAMES, ())]
    assert ["query_table" in text for text in texts] == [True, False]


def test_a_document_whose_name_or_title_has_the_subject_is_listed_before_one_that_mentions_it(project):
    project.put("tolls.md", "Travel by car costs tolls. Travel light, and travel early.")
    project.put("travel_card.md", "Apply for the card online, and pay its balance each month.")
    listed = sources(project.view.documents(query="travel"))
    assert max(listed.index("hr/travel.md"), listed.index("travel_card.md")) < listed.index("tolls.md")


def test_a_long_list_says_how_to_find_the_files_that_could_not_be_read(project):
    for number in range(45):
        project.put(f"notes/{number}.md", LINES[0])
    project.put("scans/late.pdf", "It is stored, and has no version yet.", publish=False)
    with project.ledger.transaction() as db:
        db.execute("UPDATE files SET provisional = NULL WHERE path = 'scans/late.pdf'")
    tools = DocumentTools(project.view, NAMES)
    first = tools.list_documents().text
    assert "late.pdf" not in first and '1 could not be read: list them with where=["readable=false"]' in first
    assert "scans/late.pdf" in tools.list_documents(where=["readable=false"]).text
    assert project.view.documents(where={"readable": True}).total == 48


def test_a_model_is_told_the_keys_that_documents_have(project):
    assert "tags" in DocumentTools(project.view, NAMES).list_documents(where=["topic=travel"]).text


def test_a_list_leaves_out_metadata_that_configures_a_web_site(project):
    front = "redirect_from: [/old/]\nsidebar: {open: true}\nowner: Finance"
    project.put_file("site/a.md", f"---\n{front}\n---\nText.")
    text = DocumentTools(project.view, NAMES).list_documents("site").text
    assert "owner=Finance" in text and "redirect_from" not in text and "sidebar" not in text


def test_a_long_outline_keeps_every_chapter_and_counts_what_it_leaves_out(project):
    parts = "".join(f"### Rule number {n} of the chapter\n\nText.\n\n" for n in range(30))
    project.put_file("rules.md", "".join(f"## Chapter {n}\n\n{parts}" for n in range(20)))
    text = DocumentTools(project.view, NAMES).read_document("rules.md", budget=100).text
    left_out = [int(count) for count in re.findall(r"^Chapter \d+ \+(\d+)$", text, re.M)]
    assert len(left_out) == 20 and sum(left_out) + text.count("\n  Rule") == 600 and len(text) < 4_000


@pytest.mark.parametrize(("format", "codes"), [("notes", ["unknown_format"]), ("xlsx", []), (".htm", [])])
def test_a_format_that_does_not_exist_gives_a_warning_with_those_that_do(project, format, codes):
    found = project.view.documents(where={"format": format})
    assert (found.total, [warning.code for warning in found.warnings]) == (0, codes)
    text = DocumentTools(project.view, NAMES).list_documents(where=[f"format={format}"]).text
    assert ("markdown" in text) == bool(codes)


def test_a_list_shows_each_sender_once(project):
    headers = "From: Alexandra Example <alexandra.example@example.com>\nTo: bo@example.com\nSubject: Rates"
    project.put_file("mail/a.eml", f"{headers}\n\nThe rates are up.")
    text = DocumentTools(project.view, NAMES).list_documents("mail").text
    assert "from=Alexandra Example <alexandra.example@example.com>; to=bo@example.com" in text


def test_a_model_is_told_the_path_of_a_folder_that_it_named_only_if_it_is_in_its_view(project):
    assert "Did you mean hr/old?" in DocumentTools(project.view, NAMES).list_documents("old").text
    assert "hr/old" not in DocumentTools(project.view.scoped("old"), NAMES).list_documents().text


def test_a_folder_that_a_filter_hides_looks_like_one_that_does_not_exist(project):
    tools = DocumentTools(project.view.scoped("hr", where={"tags": "money"}), NAMES)
    hidden, missing = (tools.list_documents(f"hr/{name}").structured["warnings"] for name in ("old", "new"))
    assert str(hidden).replace("hr/old", "hr/new") == str(missing)
    assert "'tag'" in project.view.scoped("hr", where={"tag": "money"}).documents().warnings[-1].message


def test_a_table_is_cited_with_all_of_its_pages(project):
    head = TableHead(("Depot", "Pallets"))
    rows = [(f"Depot {page}", str(page * 7)) for page in (3, 4, 5)]
    blocks = [
        Block("row", cells=tuple(zip(head.columns, row, strict=True)), page=page, table=head, values=row)
        for page, row in enumerate(rows, 3)
    ]
    project.put("depots.pdf", blocks)
    answer = DocumentTools(project.view, NAMES).query_table("depots.pdf", "SELECT sum(Pallets) FROM t1")
    assert answer.structured["citation"] == "depots.pdf, pages 3-5"
