"""One run of a crew with memory, for a process of its own."""

import dropdex
from dropdex.crewai import memory, remember_tool
from tests.integration.crewai.scripted import Scripted, agent, crew


def run(root, customer, replies):
    """Returns the first prompt."""
    view = dropdex.connect(root).scoped(f"customer/{customer}", write=f"customer/{customer}")
    llm = Scripted(replies=replies)
    member = agent(llm, tools=[remember_tool(view)])
    crew(member, "How should we contact the customer?", memory=memory(view)).kickoff()
    return llm.prompts[0]
