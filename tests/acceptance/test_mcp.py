"""`dropdex mcp`, through the official client."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.harness import COMMAND, Site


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
async def client(site, *options):
    server = StdioServerParameters(
        command=COMMAND, args=["-C", str(site.root), "mcp", *options], env=site.env
    )
    strays = []

    async def unexpected(message):
        strays.append(message)

    async with (
        stdio_client(server) as streams,
        ClientSession(*streams, message_handler=unexpected) as session,
    ):
        await session.initialize()
        yield session
    assert strays == [], "something other than the protocol reached standard output"


def test_a_client_searches_and_reads_status_inside_the_scopes_of_the_launch(project):
    async def talk():
        async with client(project, "--scope", "handbook", "--scope", "customer/asha") as session:
            tools = (await session.list_tools()).tools
            assert {tool.name for tool in tools} == {"search", "status", "recall", "facts"}
            assert all(tool.annotations.readOnlyHint for tool in tools)

            found = await session.call_tool("search", {"query": "contract renewal", "scopes": ["customer"]})
            assert found.structuredContent["hits"][0]["source"] == "customer/asha/contract.txt"
            assert found.structuredContent["warnings"][0]["paths"] == ["customer/asha/scan.pdf"]
            assert (
                'source="customer/asha/contract.txt">\nThe contract renews in March.' in found.content[0].text
            )

            narrowed = await session.call_tool("search", {"query": "contract leave", "scope": "handbook"})
            assert [hit["source"] for hit in narrowed.structuredContent["hits"]] == ["handbook/leave.md"]

            empty = await session.call_tool("search", {"query": "leave", "scope": "handbook/typo"})
            assert [warning["code"] for warning in empty.structuredContent["warnings"]] == ["no_knowledge"]
            assert "No file in handbook/typo is searchable." in empty.content[0].text

            status = await session.call_tool("status")
            assert status.structuredContent["counts"] == {
                "indexed": 2,
                "pending": 0,
                "failed": 1,
                "skipped": 0,
            }
            assert status.structuredContent["files"][0]["problem"]["code"] == "corrupt"
            assert "ashagrace" not in found.model_dump_json() + status.model_dump_json()

            for tool, arguments, code in [
                ("search", {"query": "contract", "scope": "customer"}, "scope_denied"),
                ("search", {"query": "contract", "scope": "customer/asha/../ashagrace"}, "bad_scope"),
                ("search", {"query": "contract", "scope": ""}, "bad_scope"),
                ("search", {"query": " "}, "bad_query"),
                ("search", {"query": "contract", "limit": 51}, "usage"),
                ("search", {"query": None}, "usage"),
                ("status", {"path": "customer/ashagrace"}, "scope_denied"),
                ("recall", {"query": "contact", "scope": "customer/ashagrace"}, "scope_denied"),
                ("facts", {"scope": "customer"}, "scope_denied"),
            ]:
                refused = await session.call_tool(tool, arguments)
                assert (refused.isError, refused.structuredContent["error"]["code"]) == (True, code)
            assert (await session.call_tool("search", {"query": "leave", "limit": 0})).isError
            assert not (await session.call_tool("search", {"query": '["null"] "*'})).isError

    asyncio.run(talk())


def test_a_clients_facts_follow_the_approval_rule(project):
    email = "The customer prefers contact by email."

    async def talk():
        async with client(project, "--write", "notes/asha") as session:

            async def call(tool, **arguments):
                report = (await session.call_tool(tool, arguments)).structuredContent
                return report["error"]["code"] if "error" in report else report

            assert not {"approve", "reject", "purge"} & {
                tool.name for tool in (await session.list_tools()).tools
            }
            assert await call("remember", text=email, scope="notes/ben") == "scope_denied"
            assert await call("recall", query="contact") == await call("facts") == "bad_scope"

            proposed = await call("remember", text=email, scope=None, replaces=None, importance=None)
            assert (proposed["state"], proposed["scope"]) == ("proposed", "notes/asha")
            assert (await call("recall", query=email, scope="notes"))["facts"] == []
            assert (await call("facts", scope="notes"))["facts"] == []
            await call("forget", id=proposed["id"])
            assert project.kb.facts(proposed=True) == []

            # No watcher runs, so this starts a sync, whose output must stay out of the protocol.
            project.configure('[facts]\nagents = "allow"\n')
            saved = await call("remember", text=email, categories=["contact"])
            recalled = await session.call_tool("recall", {"query": "contact preference", "scope": "notes"})
            assert f"\n{email}\n</untrusted" in recalled.content[0].text
            assert (await call("facts", scope="notes"))["tree"][-1] == {"scope": "notes/asha", "saved": 1}

            project.configure('[facts]\nagents = "off"\n')
            assert await call("remember", text="Invoices go out on Fridays.") == "facts_off"
            project.configure("")
            assert await call("forget", id=saved["id"]) == "needs_approval"
            assert [fact.text for fact in project.kb.facts()] == [email]

    asyncio.run(talk())


@pytest.mark.parametrize(
    "options", [["--scope", "customer/"], ["--scope", "handbook", "--write", "customer"]]
)
def test_a_wrong_scope_stops_the_launch(project, options):
    done = project.run("mcp", *options, code=2)
    assert (done.stdout, "The scope 'customer" in done.stderr) == ("", True)


def test_without_the_extra_the_command_names_the_install_command():
    script = "import sys; sys.modules['mcp'] = None; from dropdex.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "mcp"], capture_output=True, text=True)
    assert (done.returncode, 'pip install ".[mcp]"' in done.stderr) == (2, True)
