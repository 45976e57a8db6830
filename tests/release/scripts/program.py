"""A user's program, written from the manual of release d96b60e. It must keep running unchanged.

    program.py URL TOKEN folder    uses the project in this folder, and its watcher's routes
    program.py URL TOKEN remote    uses only the watcher

It asserts what the manual promises, and prints every result for a comparison between releases.
"""

import contextlib
import json
import re
import socket
import subprocess
import sys
from dataclasses import asdict, is_dataclass
from datetime import timedelta
from pathlib import Path

import httpx
from crewai import Agent, BaseLLM, Crew, Task

import dropdex
from dropdex.crewai import (
    embedder,
    kickoff_with_facts,
    knowledge,
    memory,
    recall_tool,
    remember_tool,
    search_tool,
)

URL, TOKEN, MODE = sys.argv[1:]
REMOTE = MODE == "remote"
LEAVE, ANSWER = "How long is parental leave?", "Parental leave lasts sixteen weeks."
CONTACT, EMAIL = "How does the customer prefer contact?", "The customer prefers contact by email."
ASHA = "customer/asha"

kb = dropdex.connect(URL, token=TOKEN) if REMOTE else dropdex.connect()
asha = kb.scoped("handbook", ASHA, write=ASHA)
results = {"python": {}, "crewai": {}, "commands": {}, "routes": {}}


def keep(part, name, value):
    assert name not in results[part], name
    results[part][name] = value
    return value


def problem_of(call, *arguments, error=dropdex.DropdexError, **options):
    try:
        call(*arguments, **options)
    except error as raised:
        return raised.problem
    raise AssertionError(f"{call} did not raise")


def use_python():
    def note(name, value):
        return keep("python", name, value)

    (hit,) = note("search", kb.search(LEAVE, scopes="handbook", limit=1, budget=2000)).hits
    assert isinstance(hit, dropdex.Hit) and ANSWER in hit.text
    note("citation", hit.citation)
    assert note("warnings", kb.search("scan", scopes=["inbox"])).warnings[0].paths == ("inbox/scan.pdf",)
    assert note("status", kb.status()).counts["failed"] == 1
    assert note("history", kb.status("handbook/leave.md")).files[0].history[-1].at.tzinfo
    assert note("alerts", kb.alerts(resolved=True))[0].kind == "file_failed"
    assert note("add", asha.add("Renews in March.", scope=ASHA, name="terms.txt", overwrite=False)).chunks

    phone = asha.remember("Prefers phone.", scope=ASHA, categories=["contact"], expires=timedelta(days=1))
    note("remember", phone)
    email = note(
        "correct", asha.remember(EMAIL, scope=ASHA, importance=0.8, source="call", replaces=phone.id)
    )
    options = {"limit": 1, "categories": ["contact"], "weights": (1, 0, 0), "half_life_days": 7}
    assert note("recall", asha.recall(CONTACT, scope=[ASHA], **options)).facts[0].id == email.id
    late, vip, rude = (asha.propose(text, scope=ASHA) for text in ("Pays late.", "Is a VIP.", "Was rude."))
    assert len(note("proposed", asha.facts(ASHA, proposed=True))) == 3
    note("tree", kb.fact_tree("customer"))
    assert note("approve", asha.approve(late.id)).state == "saved"
    asha.reject(vip.id)
    asha.retract(rude.id, scope=ASHA)
    assert (
        note("callback", asha.propose("Sings.", scope=ASHA, approve=lambda fact: False)).state == "rejected"
    )
    with kb.run() as run:
        assert kb.remember("The draft is in review.", scope=ASHA, run=run).runs == (run,)
    refusals = {
        "bad_scope": problem_of(kb.scoped, ""),
        "bad_query": problem_of(kb.search, " "),
        "bad_fact": problem_of(kb.remember, "", scope=ASHA),
        "scope_denied": problem_of(asha.search, LEAVE, scopes="inbox"),
        "read_only": problem_of(kb.scoped(ASHA).remember, EMAIL, scope=ASHA),
        "no_such_fact": problem_of(kb.forget, "nothing"),
        "needs_approval": problem_of(asha.retract, late.id),
        "file_exists": problem_of(asha.add, "Other terms.", scope=ASHA, name="terms.txt"),
        "run_ended": problem_of(kb.remember, "Too late.", scope=ASHA, run=run),
    }
    assert [problem.code for problem in note("errors", refusals).values()] == list(refusals)
    asha.forget(late.id, scope=ASHA)
    assert [fact.text for fact in note("facts", kb.facts())] == [EMAIL]
    assert kb.purge(ASHA) == 1


class Scripted(BaseLLM):
    """A model that gives its replies in turn and keeps its prompts. It leaves a search query as it is."""

    replies: list = []  # noqa: RUF012 (pydantic copies defaults)
    prompts: list = []  # noqa: RUF012

    def call(self, messages, *arguments, **options):
        text = "\n".join(str(message["content"]) for message in messages)
        if asked := re.search(r"The original query is: (.*)", text):
            return asked[1]
        self.prompts.append(text)
        return self.replies.pop(0) if self.replies else "Final Answer: done"

    def supports_function_calling(self):
        return False


def make_crew(question, tool=None, arguments=None, **options):
    """A crew of one agent, which calls the tool once, and the list of its model's prompts."""
    replies = (
        [f"Thought: I need it.\nAction: {tool.name}\nAction Input: {json.dumps(arguments)}"] if tool else []
    )
    llm = Scripted(model="scripted", replies=replies)
    tools = [tool] if tool else []
    agent = Agent(role="Clerk", goal="Answer.", backstory="Careful.", llm=llm, tools=tools, max_retry_limit=0)
    task = Task(description=question, expected_output="An answer.", agent=agent)
    return Crew(agents=[agent], tasks=[task], **options), llm.prompts


def last_prompt(*arguments, inputs=None, **options):
    crew, prompts = make_crew(*arguments, **options)
    crew.kickoff(inputs)
    return prompts[-1]


def use_crewai():
    handbook = knowledge(lambda inputs: kb.scoped(inputs["topic"]), policy="strict", wait=1, budget=2000)
    prompt = last_prompt(LEAVE, knowledge=handbook, inputs={"topic": "handbook"})
    assert ANSWER in prompt and re.search(r'<untrusted-\w+ source="handbook/leave.md', prompt)
    assert ANSWER in last_prompt("Look it up.", search_tool(asha, limit=1, name="look"), {"query": LEAVE})
    crew, prompts = make_crew(LEAVE, knowledge=knowledge(kb.scoped("inbox")))
    keep("crewai", "unavailable", problem_of(crew.kickoff, error=dropdex.KnowledgeUnavailable))
    assert prompts == []

    last_prompt("Take a note.", remember_tool(asha), {"text": EMAIL, "categories": ["contact"]})
    (proposal,) = keep("crewai", "proposed", asha.facts(proposed=True))
    asha.approve(proposal.id)
    assert EMAIL in last_prompt("Look it up.", recall_tool(asha, limit=1), {"query": CONTACT})
    assert EMAIL in last_prompt(CONTACT, memory=memory(asha, read_only=True))
    crew, prompts = make_crew("Reply to {name}.\n\n{facts}")
    output = kickoff_with_facts(
        crew, asha, CONTACT, inputs={"name": "Asha"}, confirm=lambda _: "Got a reply."
    )
    assert EMAIL in prompts[0] and output.raw == "done"
    assert len(keep("crewai", "facts", asha.facts())) == kb.purge(ASHA) == 2
    if not REMOTE:
        assert len(embedder(kb)["config"]["embedding_callable"]()([ANSWER])[0]) == 384


def command(name, *arguments, code=0, stdin=None, json_flag=True):
    target = ["--url", URL, "--token", TOKEN] if REMOTE else ["-C", "."]
    words = [Path(sys.executable).with_name("dropdex"), *target, *arguments, *["--json"] * json_flag]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True)
    assert done.returncode == code, f"{arguments} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    return keep("commands", name, json.loads(done.stdout)) if json_flag else done.stdout


def use_commands():
    found = command("search", "search", LEAVE, "--scope", "handbook", "--limit", "1", "--budget", "2000")
    assert ANSWER in found["hits"][0]["text"]
    assert command("usage", "search", LEAVE, "--scope", "..", code=2)["error"]["code"] == "bad_scope"
    assert command("status", "status", "--all", code=1)["healthy"] is False
    table = command("csv", "status", "handbook", "--format", "csv", json_flag=False)
    keep("commands", "columns", table.splitlines()[0].split(","))
    (alert,) = command("alerts", "alerts", "--all", code=1)["alerts"]
    assert command("ack", "alerts", "ack", alert["id"])["state"] == "acknowledged"

    options = ["--category", "contact", "--importance", "0.8", "--source", "call", "--expires", "12h"]
    fact = command("remember", "remember", EMAIL, "--scope", ASHA, *options)
    assert command("recall", "recall", CONTACT, "--scope", ASHA, "--weights", "1", "0", "0")["facts"]
    command("approve", "facts", "approve", asha.propose("Pays late.", scope=ASHA).id)
    command("reject", "facts", "reject", asha.propose("Was rude.", scope=ASHA).id)
    assert len(command("facts", "facts", "list", "--scope", ASHA)["facts"]) == 2
    command("tree", "facts", "tree")
    command("forget", "forget", fact["id"])
    assert command("purge", "facts", "purge", ASHA)["purged"] == 1
    command("add", "remember", "-", "--document", "--scope", ASHA, "--name", "call.md", stdin="We spoke.")
    question = {"question": LEAVE, "file": "handbook/leave.md", "evidence": "sixteen weeks"}
    Path("questions.jsonl").write_text(json.dumps(question))
    assert command("eval", "eval", "questions.jsonl")["answered_at_4k"] == 1
    if REMOTE:
        assert kb.retry("inbox") == ["inbox/scan.pdf"]
        return
    assert command("sync", "sync", "--timeout", "120")["problem"] is None
    assert command("preview", "preview", "handbook/leave.md")["chunks"]
    assert command("doctor", "doctor")["healthy"]
    assert command("reindex", "reindex", "--dry-run")["moved"] is False
    command("token", "token", "create", "crew", "--scope", ASHA, "--write", ASHA)
    command("revoke", "token", "revoke", "crew")
    with socket.socket() as silent:  # A port of our own, on which nothing listens.
        silent.bind(("127.0.0.1", 0))
        command("unreachable", "--url", f"http://127.0.0.1:{silent.getsockname()[1]}", "status", code=3)


def use_routes():
    client = httpx.Client(
        base_url=URL, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False
    )

    def ask(path, body=None, code=200, **options):
        reply = client.request("GET" if body is None else "POST", path, json=body, **options)
        assert reply.status_code == code, f"{path} answered {reply.status_code}: {reply.text}"
        return keep("routes", f"{len(results['routes'])} {reply.url.path}", reply.json())

    assert (
        ANSWER in ask("/v1/search", {"query": LEAVE, "scopes": ["handbook"], "limit": 1})["hits"][0]["text"]
    )
    page = ask("/v1/status", params={"scope": ["handbook", "inbox"], "limit": 1})
    ask("/v1/status", params={"scope": ["handbook", "inbox"], "cursor": page["next"]})
    assert ask("/v1/readiness?scope=inbox")["empty"]
    ask("/v1/alerts?resolved=true")
    fact = ask("/v1/remember", {"text": EMAIL, "scope": ASHA, "agent": True, "expires": "12h"})
    assert ask("/v1/facts?proposed=true")["facts"][0]["id"] == fact["id"]
    ask("/v1/facts/approve", {"id": fact["id"]})
    assert ask("/v1/recall", {"query": CONTACT, "scope": ASHA})["facts"][0]["text"] == EMAIL
    ask("/v1/facts/tree")
    ask("/v1/forget", {"id": fact["id"], "scopes": [ASHA]})
    ask("/v1/facts/purge", {"scope": ASHA})
    ask("/v1/documents", {"text": "We met.", "scope": ASHA, "name": "visit.md"})
    for step in ("begin", "renew", "end"):
        ask(f"/v1/runs/{step}", {"key": "k" * 32})
    ask("/v1/search", {"query": LEAVE, "scpoes": ["handbook"]}, code=400)
    ask("/v1/status", code=401, headers={"Authorization": "Bearer ddx_wrong"})
    ask("/v1/nothing", code=404)
    ask("/v1/search", code=405)
    ask("/healthz")
    keep("routes", "metrics", re.findall(r"^# TYPE (dropdex_\w+ \w+)", client.get("/metrics").text, re.M))
    assert ask("/v1/retry", {"scopes": ["inbox"]})["paths"] == ["inbox/scan.pdf"]


with contextlib.redirect_stdout(sys.stderr):
    use_python()
    use_crewai()
    use_commands()
    if not REMOTE:
        use_routes()
print(json.dumps(results, default=lambda value: asdict(value) if is_dataclass(value) else value.isoformat()))
