"""A table is found by its first rows and its names, floods no result, and has no vectors for its figures."""

from dataclasses import replace

import pytest

from dropdex import readers
from dropdex.api import prompt
from dropdex.api.tools import NAMES
from dropdex.chunking import chunk
from dropdex.ledger.pipeline import records
from dropdex.model.content.blocks import ChunkKind
from dropdex.model.results.tables import TableCard
from dropdex.text.cells import has_words
from tests.unit.search.indexed_project import IndexedProject, embed, model

SALES = "Day,Item,Revenue\n" + "".join(f"{day},SKU-{{0}}{day},{day}.50\n" for day in range(1, 29))
STAFF = "Name,Team,Joined\n" + "".join(f"Person number {n},Sales,2019\n" for n in range(150))


@pytest.fixture
def embedded():
    return []


@pytest.fixture
def project(tmp_path, embedded):
    def record(text):
        embedded.append(text)
        return embed("Name: Ann | Team: Sales | Joined: 2019" if "Team" in text else "Day: 1 | Revenue: 2")

    return IndexedProject(tmp_path, embed=record)


def put_months(project, name="sales/2019-{:02}.csv", months=4):
    for month in range(1, months + 1):
        project.put_file(name.format(month), SALES.format(month))


@pytest.mark.parametrize(
    "cell", ["12.50", "(45)", "31 Jan 2024", "INV-1001", "EUR", "2019-01-01 10:00", "n/a"]
)
def test_figures_dates_and_codes_have_no_words(cell):
    assert not has_words(cell)


@pytest.mark.parametrize("cell", ["Oslo", "917 Main Street", "2019年销售额增长", "Room 12"])
def test_other_cells_have_words(cell):
    assert has_words(cell)


def test_only_the_first_rows_of_figures_are_embedded_and_all_are_found(project, embedded):
    project.put_file("a.csv", "Invoice,Sum\n" + "".join(f"INV-{n},{n}.25\n" for n in range(1000, 1500)))
    assert [text[:17] for text in embedded] == ["Invoice: INV-1000"]
    hit = project.hits("INV-1444")[0]
    assert "INV-1444 | Sum: 1444.25" in hit.text and not hit.provisional
    assert project.ledger.read(lambda db: records.count_stored(db, project.index.id)) == 1


def test_in_an_export_a_repeated_word_is_a_code_and_a_new_one_is_embedded(project, embedded):
    rows = [f"{n},{'disputed' if n == 900 else 'paid'}\n" for n in range(1000)]
    project.put_file("a.csv", "Id,State\n" + "".join(rows))
    assert "Id: 900 | State: disputed" in "".join(embedded) and "Id: 600 " not in "".join(embedded)


def test_a_row_that_becomes_the_first_gets_a_vector(project, embedded):
    rows = [f"{n},{','.join(['123456.78'] * 70)}\n" for n in range(3)]
    header = f"Id,{','.join(f'c{n}' for n in range(70))}\n"
    project.put_file("a.csv", header + "".join(rows))
    embedded.clear()
    project.put_file("a.csv", header + "".join(rows[1:]))
    assert embedded and all(text.startswith("Id: 1") for text in embedded)


def test_rows_that_an_earlier_release_embedded_stay_in_chroma_and_become_rows(project):
    blocks = readers.read(SALES.format(1).encode(), "a.csv", project.settings.reading).blocks
    chunks = list(chunk(blocks, model()[1]))
    project.put_chunks("a.csv", [replace(each, kind=ChunkKind.TEXT) for each in chunks])
    project.put_chunks("a.csv", chunks)
    kinds = project.ledger.db.execute("SELECT kind FROM records WHERE state = 'stored' ORDER BY id")
    assert [kind for (kind,) in kinds] == [ChunkKind.TEXT, *[ChunkKind.ROWS] * (len(chunks) - 1)] != [0]


def test_monthly_files_are_found_beside_a_table_that_has_the_querys_words(project):
    put_months(project, months=12)
    project.put_file("staff.csv", STAFF)
    result = project.view.search("What were our total sales in 2019?", limit=12)
    sources = [hit.source for hit in result.hits]
    assert sources[0].startswith("sales/") and sources.count("staff.csv") <= 4
    assert result.hits[0].table == TableCard("t1", 28, ("Day", "Item", "Revenue"), "sales/*.csv", 12)
    text = prompt.passages(result, NAMES).text
    assert text.count('FROM "sales/*.csv"') == 1 and "use query_table" in text


def test_a_table_that_is_all_there_is_may_fill_the_result(project):
    project.put_file("staff.csv", STAFF)
    assert len(project.hits("Sales 2019", limit=9, expand=False)) == 9


@pytest.mark.parametrize(
    ("name", "other", "pattern"),
    [
        ("d/sales_{:02}_eu.csv", "d/staff.csv", "d/sales_*_eu.csv"),
        ("2019/{:02}/sales.csv", "2019/01/staff.csv", "2019/*/sales.csv"),
        ("sales/{:02}.csv", "sales/staff.csv", None),
    ],
)
def test_a_pattern_has_no_file_with_other_columns(project, name, other, pattern):
    put_months(project, name)
    project.put_file(other, "Name,Team\nAnn,Support\n")
    table = project.hits("sales revenue")[0].table
    assert (table.pattern, table.files) == (pattern, 4)


@pytest.mark.parametrize(("name", "month"), [("sales/2019-04-old.csv", 5), ("sales/april.csv", 4)])
def test_no_pattern_is_given_that_would_count_a_month_twice(project, name, month):
    put_months(project)
    project.put_file(name, SALES.format(month))
    assert not any(hit.table and hit.table.pattern == "sales/*.csv" for hit in project.hits("sales revenue"))


def test_a_month_with_one_more_column_is_in_the_pattern(project):
    put_months(project)
    project.put_file("sales/2019-05.csv", "Day,Item,Revenue,Tax\n1,SKU-1,5.50,1.10\n2,SKU-2,6.50,1.30\n")
    assert ("sales/*.csv", 5) in [(h.table.pattern, h.table.files) for h in project.hits("sales") if h.table]


def test_a_pattern_counts_only_the_files_of_the_view(project):
    put_months(project)
    view = project.view.scoped("sales", exclude="sales/2019-04.csv")
    assert view.search("sales revenue").hits[0].table.files == 3


@pytest.mark.parametrize("query", ["sales in March 2019", "march sales", "Mar 2019 sales"])
def test_a_months_name_finds_the_file_with_its_number(project, query):
    put_months(project, months=6)
    assert project.sources(query)[0] == "sales/2019-03.csv"


def test_a_table_is_not_far_off_if_a_short_question_names_its_column(tmp_path):
    project = IndexedProject(tmp_path)
    project.put("note.txt", "The office is closed on the first Monday of the month.")
    project.put_file("a.csv", "Day,Region,Units\n" + "".join(f"{day},N{day},4\n" for day in range(1, 99)))
    assert "a.csv" in project.sources("Which region is strongest?")
    assert project.sources("How do I bake sourdough bread?") == []
