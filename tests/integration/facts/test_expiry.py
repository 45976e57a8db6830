"""Facts that expire at a time, or with a run."""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from dropdex.config.loader import load_settings
from dropdex.facts.expiry import sweep
from dropdex.ledger import Ledger
from tests.harness import until
from tests.integration.facts.steps import files, recalled


def sweep_at(site, now=None):
    return sweep(load_settings(site.root), Ledger(site.state), now or time.time())


def test_the_sweep_deletes_expired_facts_unless_the_expiry_was_edited_out(site, kb, scope):
    kb.remember("The door code is 1234.", scope=scope, expires="1h")
    kept = kb.remember("The gate code is 5678.", scope=scope, expires=timedelta(hours=1))
    kb.propose("The lift code is 9012.", scope=scope, expires="1h")
    assert sweep_at(site) == 0
    site.write(kept.path, kept.text)
    assert sweep_at(site, time.time() + 3601) == 2
    assert (recalled(kb, "code", scope), files(site, scope)) == ([kept.text], [f"{kept.id}.md"])


def test_an_expired_fact_is_treated_as_deleted_at_once(kb, scope):
    kept = kb.remember("The gate code is 5678.", scope=scope)
    brief = kb.remember("The safe code is 0000.", scope=scope, expires="0.5s")
    until(lambda: datetime.now(UTC) > brief.expires)
    assert recalled(kb, "code", scope) == [fact.text for fact in kb.facts(scope)] == [kept.text]
    assert kb.remember(brief.text, scope=scope).new


def test_a_fact_expires_with_the_last_run_that_saved_it(site, kb, scope):
    with kb.run() as outer:
        kb.remember("The draft is in review.", scope=scope, run=outer)
        with pytest.raises(KeyError), kb.run() as inner:
            for text in ("The draft is in review.", "The draft has two typos."):
                kb.remember(text, scope=scope, run=inner)
            assert len(recalled(kb, "draft", scope)) == 2
            raise KeyError
        assert recalled(kb, "draft", scope) == ["The draft is in review."]
    assert (recalled(kb, "draft", scope), files(site, scope)) == ([], [])


def test_a_crash_ends_a_run(site, kb, scope):
    script = "import dropdex\nwith dropdex.connect().run() as run:\n print(run, flush=True)\n input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=site.root, text=True, **pipes) as crew:
        kb.remember("The draft is in review.", scope=scope, run=crew.stdout.readline().strip())
        assert recalled(kb, "draft", scope)
        crew.kill()
    assert recalled(kb, "draft", scope) == []
    until(lambda: files(site, scope) == os.listdir(site.state / "runs") == [], what="the watcher's sweep")
