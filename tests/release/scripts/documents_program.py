"""A user's program that lists, reads, queries, filters and uploads, written from the manual of release 624f253.

It takes the arguments of program.py, and must keep running unchanged.
"""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import asdict, is_dataclass
from pathlib import Path

import httpx

import dropdex
from dropdex.crewai import document_tools

URL, TOKEN, MODE = sys.argv[1:]
REMOTE = MODE == "remote"
TRAVEL, OLD, SPENDING = "library/travel.md", "library/archive/travel.md", "library/spending.csv"
FILES = {
    TRAVEL: "---\ntitle: Travel\ndate: 2026-03-01\ntags: [travel]\n---\n"
    "# Taxis\n\nTaxis need a receipt.\n\n# Hotels\n\nHotels may cost 140 a night.\n",
    OLD: "---\ndate: 2019-05-01\nstatus: superseded\n---\n# Hotels\n\nRooms may cost 90 a night.\n",
    SPENDING: 'Supplier,Date,Amount\nAllen,31/01/2014,"£1,000.50"\nBaker,14/02/2014,£25\nAllen,15/03/2014,£300\n',
}
HOTELS, TOTAL = (
    "What may hotels cost a night?",
    """SELECT sum("Amount") AS total FROM t1 WHERE "Supplier" = 'Allen'""",
)

kb = dropdex.connect(URL, token=TOKEN) if REMOTE else dropdex.connect()
results = {"python": {}, "crewai": {}, "commands": {}, "routes": {}}


def keep(part, name, value):
    assert name not in results[part], name
    results[part][name] = value
    return value


def code_of(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except dropdex.DropdexError as raised:
        return raised.problem.code
    raise AssertionError(f"{call} did not raise")


def use_python():
    def note(name, value):
        return keep("python", name, value)

    def sources(view=kb, **filters):
        return {hit.source for hit in view.search(HOTELS, scopes="library", **filters).hits} - {SPENDING}

    for path, text in FILES.items():
        assert note(f"upload {path}", kb.upload(text.encode(), path)).state == "indexed"
    assert kb.upload(io.BytesIO(FILES[OLD].encode()), OLD, overwrite=True, wait=True).state == "indexed"

    assert sources() == {TRAVEL, OLD}
    assert sources(where={"tags": "travel"}) == sources(since="2026-01-01") == {TRAVEL}
    current = kb.scoped("library", exclude="library/archive")
    assert sources(exclude="library/archive") == sources(current) == {TRAVEL}
    assert note("chunk", kb.search(HOTELS, scopes=OLD, expand=False)).hits[0].outdated

    first = note("documents", kb.documents("library", limit=2))
    assert first.total == 3 and len(kb.documents("library", limit=2, cursor=first.next).documents) == 1
    assert (
        note("about", current.documents(query="hotels", where={"format": "md"})).documents[0].title
        == "Travel"
    )
    assert [section.heading for section in note("outline", kb.outline(TRAVEL)).sections][-1].endswith(
        "Hotels"
    )
    assert note("tables", kb.outline(SPENDING)).tables[0].rows == 3
    assert "140" in note("section", kb.read(TRAVEL, heading="Hotels")).passages[0].text
    start = note("read", kb.read(TRAVEL, budget=40)).next
    assert "140" in kb.read(TRAVEL, start=start).passages[-1].text
    assert note("query", kb.query(SPENDING, TOTAL, limit=10)).rows == [[1300.5]]
    assert TRAVEL in kb.status("library", since="7d").changes.added
    refusals = {
        "no_such_document": code_of(current.read, OLD),
        "no_such_page": code_of(kb.read, TRAVEL, page=9),
        "no_such_heading": code_of(kb.read, TRAVEL, heading="Ferries"),
        "bad_sql": code_of(kb.query, SPENDING, "SELECT nothing FROM t1"),
        "file_exists": code_of(kb.upload, b"Other text.", TRAVEL),
    }
    assert list(note("errors", refusals).values()) == list(refusals)


def use_crewai():
    tools = {tool.name: tool for tool in document_tools(kb.scoped("library"))}
    keep("crewai", "tools", list(tools))
    assert "140 a night" in tools["search_knowledge"].run(query=HOTELS)
    assert TRAVEL in tools["list_documents"].run()
    assert "Taxis need a receipt." in tools["read_document"].run(source=TRAVEL, heading="Taxis")
    assert "1300.5" in tools["query_table"].run(source=SPENDING, sql=TOTAL)


def use_commands():
    def command(name, *arguments):
        target = ["--url", URL, "--token", TOKEN] if REMOTE else []
        words = [Path(sys.executable).with_name("dropdex"), *target, name, *arguments, "--json"]
        return keep(
            "commands", name, json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
        )

    filters = ["--where", "tags=travel", "--since", "2026-01-01", "--exclude", "library/archive"]
    assert command("search", HOTELS, "--scope", "library", "--no-expand", "--limit", "1", *filters)["hits"]
    assert command("ls", "library", *filters)["total"] == 1
    assert command("outline", TRAVEL)["sections"]
    assert command("read", TRAVEL, "--heading", "Taxis")["passages"]
    assert command("query", SPENDING, TOTAL)["rows"] == [[1300.5]]


def use_routes():
    client = httpx.Client(
        base_url=URL, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False
    )

    def ask(method, path, **options):
        reply = client.request(method, path, **options).raise_for_status()
        return keep("routes", reply.url.path, reply.json())

    assert ask("PUT", "/v1/files/library/ferries.txt?overwrite=true", content=b"Ferries sail at six.")[
        "chunks"
    ]
    body = {"query": HOTELS, "expand": False, "where": {"tags": ["travel"]}, "exclude": ["library/archive"]}
    assert ask("POST", "/v1/search", json={**body, "limit": 1})["hits"][0]["source"] == TRAVEL
    assert ask("GET", "/v1/documents?scope=library&where=tags=travel")["total"] == 1
    ask("GET", "/v1/outline", params={"source": SPENDING})
    ask("GET", "/v1/read", params={"source": TRAVEL, "heading": "Hotels"})
    assert ask("POST", "/v1/query", json={"source": SPENDING, "sql": TOTAL})["rows"] == [[1300.5]]


with contextlib.redirect_stdout(sys.stderr):
    use_python()
    use_crewai()
    use_commands()
    if not REMOTE:
        use_routes()
print(json.dumps(results, default=lambda value: asdict(value) if is_dataclass(value) else value.isoformat()))
