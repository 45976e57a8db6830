from dataclasses import replace

import pytest

from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import UsageError
from dropdex.model.content.blocks import Block, TableHead
from tests.unit.search.indexed_project import IndexedProject, embed


def row(head, page, *values):
    return Block("row", cells=tuple(("", value) for value in values), page=page, table=head, values=values)


@pytest.fixture
def view(tmp_path):
    guessed, sure = TableHead(("Item", "Guessed")), TableHead(("Item", "Cost"))
    later = replace(guessed, continues=True, unsure=True)
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    project.put("a.pdf", [row(guessed, 2, "Pen", "4"), row(later, 3, "Ink", "5"), row(sure, 4, "Cup", "6")])
    project.put("b.pdf", [Block("paragraph", "No table.", page=1)])
    return project.view


@pytest.mark.parametrize(
    "sql", ["SELECT count(*) FROM t1", 'SELECT sum("Cost") FROM t2 JOIN T1 USING (Item)']
)
def test_a_table_that_turns_out_unsure_is_refused_with_its_page(view, sql):
    with pytest.raises(UsageError, match="Read page 2") as caught:
        view.query("a.pdf", sql)
    assert caught.value.problem.code == "unclear_table"


def test_the_next_table_keeps_its_number(view):
    assert view.query("a.pdf", 'SELECT sum("Cost") FROM t2').rows == [[6]]


def test_guessed_names_are_told_nowhere(view):
    with pytest.raises(UsageError) as caught:
        view.query("a.pdf", "SELECT x FROM t9")
    told = [caught.value, view.outline("a.pdf"), DocumentTools(view, NAMES).read_document("a.pdf")]
    assert "Guessed" not in repr(told) and "not for SQL" in told[-1].text


def test_a_file_without_tables_is_to_be_read(view):
    with pytest.raises(UsageError, match="Read the page"):
        view.query("b.pdf", "SELECT * FROM t1")
