"""A bicycle shop's support crew. One definition serves every customer, and none sees another's files.

dropdex -C examples/support_crew sync
MODEL=… python examples/support_crew/crew.py asha "When does my agreement renew?"

MODEL names any model that CrewAI knows; set its provider's key too.
"""

import logging
import sys
from pathlib import Path

from crewai import Agent, Crew, Task

import dropdex
from dropdex.crewai import document_tools, knowledge


def support_crew(kb: dropdex.KnowledgeBase) -> Crew:
    def view(inputs):
        return kb.scoped("handbook", f"customer/{inputs['customer']}")

    agent = Agent(
        role="Support agent",
        goal="Answer from the shop's documents, and say so when they hold no answer.",
        backstory="You work at a bicycle shop, and you never guess.",
        knowledge=knowledge(view),
        tools=document_tools(view),
    )
    task = Task(
        description="{question}",
        expected_output="A short answer that names its sources.",
        agent=agent,
    )
    return Crew(agents=[agent], tasks=[task])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: crew.py CUSTOMER QUESTION")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dropdex.crewai").setLevel(logging.INFO)  # Shows what the agent reads.
    try:
        crew = support_crew(dropdex.connect(Path(__file__).parent))
        print(crew.kickoff({"customer": sys.argv[1], "question": sys.argv[2]}))
    except dropdex.DropdexError as error:
        sys.exit(str(error))
