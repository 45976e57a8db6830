"""Checks with real processes, and the test that docs/testing.md gives users to copy."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from dropdex.web.tokens import TokenStore
from tests.harness import until

pytestmark = pytest.mark.slow


def test_the_manuals_crew_test_passes(site):
    page = (Path(__file__).parents[2] / "docs" / "testing.md").read_text()
    (site.root / "test_crew.py").write_text(re.findall(r"```python\n(.*?)```", page, re.S)[0])
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", site.root / "tmp", "test_crew.py"]
    done = subprocess.run(command, cwd=site.root, env=site.env, capture_output=True, text=True, timeout=240)
    assert "1 passed" in done.stdout, done.stdout


def test_sync_reports_a_lost_answer_once_and_the_watcher_resolves_it(site, hook):
    site.configure(f'alert_urls = ["{hook.url}"]')
    site.write("hr/leave.md", "Parental leave lasts twelve weeks.")
    check = {"question": "How long is parental leave?", "file": "hr/leave.md", "evidence": "sixteen weeks"}
    (site.root / "checks.jsonl").write_text(json.dumps(check))
    done = site.run("sync", code=1)
    assert "Needs attention (answer_lost)" in done.stdout and check["question"] in done.stderr
    (expired := site.root / ".dropdex" / "questions" / "00000000001.000-0.jsonl").parent.mkdir()
    expired.touch()
    site.run("sync", code=1)  # It has nothing to index.
    assert len(hook.heard("answer_lost")) == 1 and not expired.exists()

    site.write("hr/leave.md", "Parental leave lasts sixteen weeks.")
    site.start("up")
    until(lambda: hook.heard("answer_lost", "resolved"))

    [hit] = site.kb.search("time off for a baby").hits
    body = {"query": "time off for a baby", "source": hit.source, "id": hit.id}
    scoped = TokenStore(site.root / ".dropdex").create("hr", ("hr",), ("hr",))[0]
    with httpx.Client(base_url=site.settled().address, trust_env=False, timeout=60) as http:
        refused, kept = (
            http.post("/page/check", json=body, headers={"authorization": f"Bearer {token}"})
            for token in (scoped, site.sign_in.token)
        )
    assert (refused.status_code, kept.json()) == (403, {"line": 2, "new": True, "evidence": [hit.text]})
