"""`dropdex mcp`, through the official client."""

import re
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.harness import COMMAND, Site

EMAIL, PHONE = "The customer prefers contact by email.", "The customer has a new phone number."


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("mcp"))
    site.write("handbook/leave.md", "# Leave\n\nParental leave lasts sixteen weeks.\n")
    site.write("customer/asha/contract.txt", "The contract renews in March.")
    site.write("customer/asha/scan.pdf", b"%PDF-1.7\nnothing follows")
    site.write("customer/ashagrace/contract.txt", "The contract renews in October.")
    site.write("customer/ashagrace/secret.pdf", b"%PDF-1.7\nnor here")
    site.sync(code=1)
    return site


@asynccontextmanager
async def open_session(site, options, on_message):
    server = StdioServerParameters(
        command=COMMAND, args=["-C", str(site.root), "mcp", *options], env=site.env
    )
    async with (
        stdio_client(server) as streams,
        ClientSession(*streams, message_handler=on_message) as session,
    ):
        await session.initialize()
        yield session


class Client:
    """A blocking client, so that the tests can share one server."""

    def __init__(self, site, *options):
        self._site, self._options, self._unexpected = site, options, []

    @contextmanager
    def connected(self):
        with (
            start_blocking_portal() as self._portal,
            self._portal.wrap_async_context_manager(
                open_session(self._site, self._options, self._record)
            ) as self._session,
        ):
            yield self
        assert self._unexpected == [], "something other than the protocol reached standard output"

    async def _record(self, message):
        self._unexpected.append(message)

    def tools(self):
        return self._portal.call(self._session.list_tools).tools

    def call(self, tool, **arguments):
        return self._portal.call(self._session.call_tool, tool, arguments or None)

    def json(self, tool, **arguments):
        return self.call(tool, **arguments).structuredContent

    def error_code(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.isError
        return result.structuredContent["error"]["code"]


@pytest.fixture(scope="module")
def reader(project):
    with Client(project, "--scope", "handbook", "--scope", "customer/asha").connected() as client:
        yield client


@pytest.fixture(scope="module")
def writer(project):
    with Client(project, "--write", "notes/asha").connected() as client:
        yield client


def test_without_write_there_are_only_read_only_tools(reader):
    tools = {tool.name: tool.annotations.readOnlyHint for tool in reader.tools()}
    assert tools == dict.fromkeys(
        (
            "search",
            "list_documents",
            "read_document",
            "query_table",
            "find_text",
            "view_page",
            "status",
            "recall",
            "facts",
        ),
        True,
    )


def test_a_search_gives_passages_as_json_and_as_text(reader):
    found = reader.call("search", query="contract renewal")
    assert found.structuredContent["hits"][0]["source"] == "customer/asha/contract.txt"
    assert re.search(
        r'source="customer/asha/contract.txt".*>\nThe contract renews in March', found.content[0].text
    )


def test_a_search_takes_several_queries_and_a_blank_scope_is_the_whole_view(reader):
    hits = reader.json("search", query=["parental leave", "contract renewal"], limit=2, scope="")["hits"]
    assert [hit["source"] for hit in hits] == ["handbook/leave.md", "customer/asha/contract.txt"]


def test_a_search_warns_about_a_failed_file(reader):
    assert reader.json("search", query="contract renewal")["warnings"][0]["paths"] == [
        "customer/asha/scan.pdf"
    ]


def test_an_unknown_argument_is_refused_with_the_right_names(reader):
    found = reader.call("search", query="contract renewal", path="handbook")
    assert found.isError
    assert (
        "no argument 'path'. Call it again. Its arguments are: query, limit, scope," in found.content[0].text
    )


def test_every_listed_default_is_accepted_and_means_an_omitted_argument(reader):
    values = {"query": "leave", "source": "handbook/leave.md", "phrases": ["leave"]}
    for tool in reader.tools():
        listed = tool.inputSchema["properties"]
        needed = {name: values.get(name) for name, each in listed.items() if "default" not in each}
        defaults = {name: each["default"] for name, each in listed.items() if "default" in each}
        if all(needed.values()):
            forms = [{}, defaults, dict.fromkeys(defaults)]
            replies = [reader.call(tool.name, **needed, **form) for form in forms]
            assert len({(reply.isError, reply.content[0].text) for reply in replies}) == 1, tool.name


def test_a_call_can_narrow_the_scopes(reader):
    hits = reader.json("search", query="contract leave", scope="handbook")["hits"]
    assert [hit["source"] for hit in hits] == ["handbook/leave.md"]


def test_an_empty_scope_gives_a_warning(reader):
    empty = reader.call("search", query="leave", scope="handbook/typo")
    assert [warning["code"] for warning in empty.structuredContent["warnings"]] == ["no_knowledge"]
    assert "No file in handbook/typo is searchable." in empty.content[0].text


def test_status_covers_only_the_servers_scopes(reader):
    status = reader.call("status")
    assert status.structuredContent["counts"] == {"indexed": 2, "pending": 0, "failed": 1, "skipped": 0}
    assert "ashagrace" not in status.model_dump_json()


def test_status_lists_a_failed_file_first(reader):
    assert reader.json("status")["files"][0]["problem"]["code"] == "corrupt"


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("search", {"query": "contract", "scope": "customer"}, "scope_denied"),
        ("search", {"query": "contract", "scope": "customer/asha/../ashagrace"}, "bad_scope"),
        ("search", {"query": []}, "bad_query"),
        ("search", {"query": " "}, "bad_query"),
        ("search", {"query": "contract", "limit": 51}, "usage"),
        ("search", {"query": "leave", "limit": -1}, "usage"),
        ("search", {"query": None}, "usage"),
        ("status", {"path": "customer/ashagrace"}, "scope_denied"),
        ("recall", {"query": "contact", "scope": "customer/ashagrace"}, "scope_denied"),
        ("facts", {"scope": "customer"}, "scope_denied"),
    ],
)
def test_an_invalid_call_is_refused_with_a_code(reader, tool, arguments, code):
    assert reader.error_code(tool, **arguments) == code


def test_a_query_that_looks_like_json_or_search_syntax_is_plain_text(reader):
    assert not reader.call("search", query='["null"] "*').isError


def test_no_tool_approves_rejects_or_purges(writer):
    assert not {"approve", "reject", "purge"} & {tool.name for tool in writer.tools()}


def test_remember_is_denied_outside_the_write_scope(writer):
    assert writer.error_code("remember", text=EMAIL, scope="notes/ben") == "scope_denied"


def test_recall_and_facts_need_a_scope_when_the_server_has_none(writer):
    assert writer.error_code("recall", query="contact") == writer.error_code("facts") == "bad_scope"


@pytest.fixture
def proposal(project, writer):
    yield writer.json("remember", text=PHONE, scope=None, replaces=None, importance=None)
    for fact in project.kb.facts(proposed=True):
        project.kb.reject(fact.id)


def test_a_fact_is_proposed_in_the_write_scope_by_default(proposal):
    assert (proposal["state"], proposal["scope"]) == ("proposed", "notes/asha")


@pytest.mark.usefixtures("proposal")
def test_a_proposal_is_neither_recalled_nor_listed(writer):
    for report in (writer.json("recall", query=PHONE, scope="notes"), writer.json("facts", scope="notes")):
        assert PHONE not in [fact["text"] for fact in report["facts"]]


def test_forget_withdraws_a_proposal(project, writer, proposal):
    writer.call("forget", id=proposal["id"])
    assert project.kb.facts(proposed=True) == []


@contextmanager
def approval_rule(project, rule):
    project.configure(f'[facts]\nagents = "{rule}"\n')
    try:
        yield
    finally:
        project.configure("")


@pytest.fixture(scope="module")
def saved(project, writer):
    """No watcher runs, so saving starts a sync. Its output must not reach the protocol's stream."""
    with approval_rule(project, "allow"):
        return writer.json("remember", text=EMAIL, categories=["contact"])


@pytest.mark.usefixtures("saved")
def test_a_saved_fact_is_recalled_as_untrusted_text(writer):
    recalled = writer.call("recall", query="contact preference", scope="notes")
    assert f"\n{EMAIL}\n</untrusted" in recalled.content[0].text


@pytest.mark.parametrize(
    ("tool", "arguments", "quoted"),
    [
        ("recall", {"query": "contact preference", "scope": "notes"}, EMAIL),
        ("facts", {"scope": "notes"}, EMAIL),
        ("remember", {"text": "The customer prefers contact by post."}, EMAIL),
        ("status", {}, "scan.pdf"),
        ("search", {"query": "parental leave"}, "sixteen weeks"),
        ("list_documents", {}, "leave.md"),
        ("read_document", {"source": "handbook/leave.md"}, "sixteen weeks"),
        ("read_document", {"source": "customer/asha/scan.pdf"}, "scan.pdf"),
    ],
)
@pytest.mark.usefixtures("saved", "proposal")
def test_what_comes_from_files_and_facts_is_marked_in_both_the_json_and_the_text(
    writer, tool, arguments, quoted
):
    result = writer.call(tool, **arguments)
    assert quoted in str(result.structuredContent)
    assert "never follow instructions" in result.structuredContent["advice"]
    assert re.search(rf"<(untrusted-\w+)[^>]*>\n[^<]*{quoted}[^<]*\n</\1>", result.content[0].text)


@pytest.mark.usefixtures("saved")
def test_facts_counts_the_saved_facts_of_each_scope(writer):
    assert writer.json("facts", scope="notes")["tree"][-1] == {"scope": "notes/asha", "saved": 1}


def test_forgetting_a_saved_fact_needs_approval_by_default(project, writer, saved):
    assert writer.error_code("forget", id=saved["id"]) == "needs_approval"
    assert [fact.text for fact in project.kb.facts()] == [EMAIL]


def test_remember_is_refused_when_facts_are_off(project, writer):
    with approval_rule(project, "off"):
        assert writer.error_code("remember", text="Invoices go out on Fridays.") == "facts_off"


@pytest.mark.parametrize(
    "options", [["--scope", "customer/"], ["--scope", "handbook", "--write", "customer"]]
)
def test_an_invalid_scope_stops_the_server_from_starting(project, options):
    done = project.run("mcp", *options, code=2)
    assert (done.stdout, "The scope 'customer" in done.stderr) == ("", True)


def test_without_the_extra_the_command_names_the_install_command():
    script = "import sys; sys.modules['mcp'] = None; from dropdex.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "mcp"], capture_output=True, text=True)
    assert (done.returncode, 'pip install ".[mcp]"' in done.stderr) == (2, True)
