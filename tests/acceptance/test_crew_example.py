"""The example, as a user runs it: CrewAI's own client, against a scripted model on loopback."""

import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.harness import Site

EXAMPLE = Path(__file__).parents[2] / "examples" / "support_crew"
QUESTION = "When does my agreement renew?"


@pytest.fixture
def model():
    """Writes the search query, calls the search tool, and then answers."""
    search = {"name": "search_knowledge", "arguments": '{"query": "price of a battery replacement"}'}
    replies = [
        {"content": QUESTION},
        {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": search}]},
        {"content": "On 1 March."},
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.prompts.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **replies.pop(0)}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "1", "model": "scripted", "choices": [choice]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prompts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.slow
def test_the_example_answers_a_customer_from_that_customers_files(tmp_path, model):
    site = Site(shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns(".dropdex")))
    site.sync()
    url = f"http://127.0.0.1:{model.server_port}/v1"
    env = {**site.env, "MODEL": "openai/gpt-4o", "OPENAI_API_KEY": "none", "OPENAI_BASE_URL": url}
    command = [sys.executable, site.root / "crew.py", "asha", QUESTION]
    done = subprocess.run(
        command, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=240
    )

    assert (done.returncode, "On 1 March." in done.stdout) == (0, True), done.stderr
    assert "customer/asha/agreement.txt" in done.stderr
    _, first, second = model.prompts
    assert "renews on 1 March" in first
    assert "Price in euros: 390" in second
    assert "July" not in first + second


def test_without_the_extra_the_import_names_the_install_command():
    script = "import sys; sys.modules['crewai'] = None; import dropdex.crewai"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[crewai]"' in done.stderr.splitlines()[-1]
