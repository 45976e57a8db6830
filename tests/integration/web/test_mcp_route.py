import asyncio

import httpx
import pytest
from mcp import ClientSession
from mcp.client.streamable_http import streamablehttp_client

from tests.unit.search.indexed_project import IndexedProject

pytestmark = pytest.mark.filterwarnings("ignore:.*streamable_http_client:DeprecationWarning")
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def test_the_sdks_client_gets_the_tools_and_scopes_of_its_token(serve, tmp_path):
    project = IndexedProject(tmp_path)
    project.put("hr/leave.md", "Parental leave lasts sixteen weeks.")
    project.put("board/leave.md", "The chair takes leave in May.")
    served = serve()

    async def talk(headers):
        def direct(**options):
            return httpx.AsyncClient(**options, trust_env=False)

        async with (
            streamablehttp_client(f"{served.url}/mcp", headers, httpx_client_factory=direct) as (
                read,
                write,
                _,
            ),
            ClientSession(read, write) as session,
        ):
            await session.initialize()
            found = await session.call_tool("search", {"query": "leave"})
            outside = await session.call_tool("read_document", {"source": "board/leave.md"})
            names = {tool.name for tool in (await session.list_tools()).tools}
            return (
                {hit["source"] for hit in found.structuredContent["hits"]},
                outside.isError,
                "remember" in names,
            )

    assert asyncio.run(talk(served.bearer("admin", None, None))) == (
        {"hr/leave.md", "board/leave.md"},
        False,
        False,
    )
    hiding = {"authorization": f"Bearer {served.tokens.create('staff', exclude=('board',))[0]}"}
    assert asyncio.run(talk(hiding)) == ({"hr/leave.md"}, True, False)
    assert asyncio.run(talk(served.bearer("reader", ("hr",)))) == ({"hr/leave.md"}, True, False)
    assert asyncio.run(talk(served.bearer("writer", ("hr",), ("hr",)))) == ({"hr/leave.md"}, True, True)


def test_it_is_under_the_token_and_origin_checks(served):
    bearer = served.bearer()
    assert served.without_token("POST", "/mcp", json=PING).status_code == 401
    assert (
        served.http.post("/mcp", json=PING, headers={**bearer, "origin": "http://other.test"}).status_code
        == 403
    )
    assert served.http.get("/mcp", headers=bearer).status_code == 405
