from dropdex.crewai import QueryTableTool, SearchTool, document_tools, knowledge
from tests.integration.crewai.scripted import Scripted, agent, crew, use


def test_a_crew_lists_a_folder_summarises_a_file_and_totals_a_column(kb):
    calls = [
        use("list_documents", scope="handbook"),
        use("read_document", source="handbook/travel.md"),
        use("query_table", source="handbook/prices.csv", sql='SELECT sum("Cost") FROM t1'),
        use("query_table", source="handbook/prices.csv", sql='SELECT sum("Price") AS total FROM t1'),
        use("read_document", source="customer/ben/contract.txt"),
    ]
    llm = Scripted(replies=calls)
    crew(agent(llm, tools=document_tools(lambda inputs: kb.scoped("handbook"))), "Help.").kickoff()
    _, listed, read, mistaken, totalled, outside = llm.prompts
    assert "All 3 documents" in listed and "handbook/leave.md" in listed and "customer/" not in listed
    assert "Taxis need a receipt." in read and "end of the document" in read
    assert '"Price" number' in mistaken and "total\n350\n" in totalled
    assert "no_such_document" in outside and "July" not in outside


def test_a_passage_points_to_the_reading_tool_only_if_the_agent_has_it(kb):
    view, told = kb.scoped("long"), []
    for tools in (document_tools(view), []):
        llm = Scripted()
        crew(
            agent(llm, knowledge=knowledge(view, budget=200), tools=tools), "Service step 3 of pump 4?"
        ).kickoff()
        told.append("call read_document" in llm.prompts[0])
    assert told == [True, False]


def test_the_metadata_filter_is_where(kb):
    found = knowledge(kb.scoped("handbook")).storage.search(["plans"], metadata_filter={"format": "csv"})
    assert {each["metadata"]["source"] for each in found} == {"handbook/prices.csv"}


def test_a_tool_made_from_its_class_finds_the_project(synced, monkeypatch):
    monkeypatch.chdir(synced.knowledge / "handbook")
    assert "sixteen weeks" in SearchTool().run(query="parental leave")
    assert "55" in QueryTableTool().run(source="handbook/prices.csv", sql="SELECT sum(Seats) FROM t1")
