"""The tools' schemas as CrewAI sends them to Anthropic, and calls that do not follow them."""

import asyncio
import inspect

import pytest
from crewai.mcp.tool_resolver import MCPToolResolver
from crewai.tools import BaseTool
from crewai.tools.mcp_native_tool import MCPNativeTool
from crewai.utilities.agent_utils import convert_tools_to_openai_schema
from crewai.utilities.pydantic_schema_utils import sanitize_tool_params_for_anthropic_strict

import dropdex.crewai
from dropdex.crewai import document_tools, remember_tool, search_tool
from dropdex.mcp import build_server
from tests.integration.crewai.scripted import Scripted, agent, crew, use

# Anthropic's limits for one request are 20 strict tools, 16 parameters with a union type, and 24 optional ones.
OUR_SHARE = {"tools": 12, "unions": 10, "optional": 0}


def native_tools(view):
    """Whatever the exported functions named `…_tool` and `…_tools` make."""
    made = [
        function(view)
        for name, function in inspect.getmembers(dropdex.crewai, inspect.isfunction)
        if name.endswith(("_tool", "_tools"))
    ]
    tools = [tool for each in made for tool in ([each] if isinstance(each, BaseTool) else each)]
    return [*{tool.name: tool for tool in tools}.values()]


def mcp_tools(view):
    schemas = {tool.name: tool.inputSchema for tool in asyncio.run(build_server(view, "notes").list_tools())}
    models = {name: MCPToolResolver._json_schema_to_pydantic(name, each) for name, each in schemas.items()}
    return [MCPNativeTool(None, name, {"args_schema": model}, "dropdex") for name, model in models.items()]


@pytest.mark.parametrize("tools_of", [native_tools, mcp_tools])
def test_all_our_tools_together_leave_room_within_anthropics_limits(kb, tools_of):
    sent, *_ = convert_tools_to_openai_schema(tools_of(kb.scoped("notes", write="notes")))
    schemas = [sanitize_tool_params_for_anthropic_strict(tool["function"]["parameters"]) for tool in sent]
    parameters = [parameter for schema in schemas for parameter in schema["properties"].values()]
    used = {
        "tools": len(schemas),
        "unions": sum("anyOf" in each or isinstance(each["type"], list) for each in parameters),
        "optional": len(parameters) - sum(len(schema["required"]) for schema in schemas),
    }
    assert used["tools"] >= 7
    assert {name: count for name, count in used.items() if count > OUR_SHARE[name]} == {}


def test_a_null_and_a_plain_default_both_mean_an_omitted_argument(kb):
    (read,) = (tool for tool in document_tools(kb) if tool.name == "read_document")
    nulls = read.run(source="handbook/leave.md", page=None, heading=None, start=None, budget=None)
    plain = read.run(source="handbook/leave.md", page=0, heading="", start=0, budget=0)
    assert "sixteen weeks" in plain and nulls == plain == read.run(source="handbook/leave.md")


def test_every_tool_refuses_an_unknown_argument(kb):
    for tool in native_tools(kb.scoped("notes", write="notes")):
        known = ", ".join(tool.args_schema.model_fields)
        with pytest.raises(ValueError, match=f"no argument 'folder'.* are: {known}"):
            tool.run(folder="hr")


def test_a_model_without_function_calling_is_told_of_an_unknown_argument(kb):
    llm = Scripted(replies=[use("search_knowledge", query="contract renewal", path="handbook")])
    crew(agent(llm, tools=[search_tool(kb)]), "Help.").kickoff()
    assert "no argument 'path'. Call it again. Its arguments are: query, scope." in llm.prompts[1]
    assert "renews" not in llm.prompts[1]


def test_a_fact_with_an_unknown_argument_is_not_proposed(kb):
    view = kb.scoped("unknown", write="unknown")
    llm = Scripted(replies=[use("remember", text="The desk is booked today.", expires="1d")])
    crew(agent(llm, tools=[remember_tool(view)]), "Help.").kickoff()
    assert view.facts(proposed=True) == []
