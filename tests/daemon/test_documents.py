"""What the ledger keeps of a file beside its text."""

import dropdex
from dropdex.api import prompt
from dropdex.ledger.answers import cells, version_properties
from dropdex.ledger.pipeline.requests import Audit


def live_version(watcher, path):
    return watcher.ledger.db.execute("SELECT live FROM files WHERE path = ?", (path,)).fetchone()[0]


def test_a_tables_cells_are_kept_exactly(watcher):
    rows = [(f"Depot {n}", "" if n % 3 else "007", f"{n},50 €") for n in range(300)]
    watcher.write("a.csv", "Depot;Code;Rent\n" + "".join(f"{';'.join(row)}\n" for row in rows))
    watcher.settle()
    stored = list(cells.table_rows(watcher.ledger.db, live_version(watcher, "a.csv")))
    assert {(part.table, part.head.columns) for part in stored} == {(1, ("Depot", "Code", "Rent"))}
    assert [row for part in stored for row in part.rows] == rows


def test_the_cells_are_deleted_with_their_version(watcher):
    watcher.write("a.csv", "Depot,Rent\nElmwick,400\n")
    watcher.settle()
    assert watcher.ledger.db.execute("SELECT count(*) FROM cells").fetchone() == (1,)
    watcher.delete("a.csv")
    watcher.run(3)
    watcher.clock.epoch += 700
    watcher.run(125, tick=4)
    assert watcher.ledger.db.execute("SELECT count(*) FROM cells").fetchone() == (0,)


def test_rows_of_figures_go_live_and_are_removed_without_reaching_chroma(watcher):
    watcher.write("a.csv", "Invoice,Sum\n" + "".join(f"INV-{n},{n}.25\n" for n in range(300)))
    watcher.settle()
    watcher.request(Audit(deep=True))
    watcher.run(5)
    assert watcher.states() == {"a.csv": "indexed"} and len(watcher.chroma.records()) == 1
    assert watcher.status().chunks > 5 and not watcher.ever_alerted()
    watcher.delete("a.csv")
    watcher.run(10)
    assert watcher.ledger.db.execute("SELECT count(*) FROM records").fetchone() == (0,)


PAGE = "---\ntitle: Travel policy\ndate: 2026-03-01\ntags: [travel]\n---\nBook through [the portal](https://example.com/book).\n"


def test_front_matter_becomes_the_title_and_date(watcher):
    watcher.write("a.md", PAGE)
    watcher.settle()
    details = dropdex.connect(watcher.root).status("a.md").files[0].details
    assert (details["title"], details["date"]) == ("Travel policy", "2026-03-01")
    assert ("tags", "travel") in version_properties.properties(
        watcher.ledger.db, live_version(watcher, "a.md")
    ).metadata


def test_the_front_matters_title_is_cited_and_searched(watcher):
    watcher.write("a.md", PAGE)
    watcher.write("b.md", "Book through the portal.")
    watcher.settle()
    assert dropdex.connect(watcher.root).search("travel policy").hits[0].citation == "a.md, Travel policy"


def test_an_agent_sees_where_a_link_leads_though_the_address_is_not_embedded(watcher):
    watcher.write("a.md", PAGE)
    watcher.settle()
    result = dropdex.connect(watcher.root).search("book through the portal")
    assert "example.com" not in result.hits[0].text
    assert "[the portal]: https://example.com/book" in prompt.passages(result).pieces[0]
