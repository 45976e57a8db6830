"""A model that follows a script and records its prompts, and functions that build a minimal crew."""

import json
import re
from typing import Any

from crewai import Agent, BaseLLM, Crew, Task

DONE = "Final Answer: done"


class Scripted(BaseLLM):
    """Gives its replies in turn, and then DONE. CrewAI's shallow copies share its lists."""

    replies: list = []  # noqa: RUF012 (pydantic copies defaults)
    prompts: list = []  # noqa: RUF012
    rewrites: list = []  # noqa: RUF012
    requests: list = []  # noqa: RUF012 (the whole prompts that asked for a query)
    rewrite: Any = None  # What writes the search query. By default, the task's first line is the query.

    def __init__(self, **script):
        super().__init__(model="scripted", **script)

    def call(self, messages, *arguments, **options):
        text = "\n".join(str(message["content"]) for message in messages)
        if asked := re.search(r"The original query is: (.*)", text):
            self.requests.append(text)
            self.rewrites.append(asked[1])
            return self.rewrite(asked[1]) if self.rewrite else asked[1]
        self.prompts.append(text)
        return self.replies.pop(0) if self.replies else DONE

    async def acall(self, messages, *arguments, **options):
        return self.call(messages)

    def supports_function_calling(self):
        return False


def use(tool, **arguments):
    return f"Thought: I need a tool.\nAction: {tool}\nAction Input: {json.dumps(arguments)}"


def agent(llm, role="Clerk", **options):
    return Agent(role=role, goal="Answer.", backstory="Careful.", llm=llm, max_retry_limit=0, **options)


def task(question, member=None, **options):
    return Task(description=question, expected_output="An answer.", agent=member, **options)


def crew(member, question, **options):
    return Crew(agents=[member], tasks=[task(question, member)], **options)
