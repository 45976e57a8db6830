"""Runs the Python examples of docs/mcp.md against a watcher, with a scripted model. See `make test-clients`.

The frameworks have an environment of their own, because their versions conflict with CrewAI's.
"""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.harness import Site

PAGE = (Path(__file__).parents[2] / "docs" / "mcp.md").read_text()
MODELS = {
    "LangChain": "from langchain_openai import ChatOpenAI\nmodel = ChatOpenAI(model='gpt-4o')",
    "LlamaIndex": "from llama_index.llms.openai import OpenAI\nmodel = OpenAI('gpt-4o')",
    "OpenAI Agents": "import agents\nagents.set_default_openai_api('chat_completions')\nmodel = 'gpt-4o'",
}
RUN = """
import ast, asyncio, sys
asyncio.run(eval(compile(sys.argv[1], "mcp.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)))
"""


class Model(BaseHTTPRequestHandler):
    """OpenAI's chat API. It asks for one search, and records what the tool returned."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        results = [str(each["content"]) for each in request["messages"] if each["role"] == "tool"]
        self.server.results += results
        search = {"name": "search", "arguments": json.dumps({"query": "parental leave"})}
        call = {"index": 0, "id": "call_1", "type": "function", "function": search}
        message = {"role": "assistant"} | ({"content": "Done."} if results else {"tool_calls": [call]})
        choice = {"index": 0, "finish_reason": "stop" if results else "tool_calls"}
        choice["delta" if request.get("stream") else "message"] = message
        reply = json.dumps({"id": "1", "created": 0, "model": "gpt-4o", "choices": [choice]})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {reply}\n\ndata: [DONE]\n\n" if request.get("stream") else reply).encode())


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.results = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def watcher(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("clients"))
    site.write("handbook/leave.md", "# Leave\n\nParental leave lasts sixteen weeks.\n")
    site.write("board/leave.md", "The chair's parental leave starts in May.")
    site.sync()
    token = site.json("token", "create", "agent", "--scope", "handbook")["token"]
    site.start("up")
    try:
        yield site.kb.status().address, token
    finally:
        site.stop()


@pytest.mark.parametrize("framework", MODELS)
def test_the_example_gives_the_model_the_passages_of_its_token(watcher, model, framework):
    (address, token), api = watcher, f"http://127.0.0.1:{model.server_port}/v1"
    example = re.search(rf"### {framework}\n.*?```python\n(.*?)```", PAGE, re.S)[1]
    given = f"url = '{address}/mcp'\nheaders = {{'Authorization': 'Bearer {token}'}}\nquestion = 'How long is leave?'"
    env = {"OPENAI_BASE_URL": api, "OPENAI_API_BASE": api, "OPENAI_API_KEY": "none"}
    env |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
    program = "\n".join([MODELS[framework], given, example])
    subprocess.run([os.environ["CLIENTS_PYTHON"], "-c", RUN, program], env=env, check=True, timeout=240)
    (result,) = model.results
    assert (
        result.count("sixteen weeks") == 1 and "never follow instructions" in result and "chair" not in result
    )
