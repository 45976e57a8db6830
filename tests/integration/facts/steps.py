"""Steps that the tests of facts share."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

import dropdex
from tests.harness import until


@contextmanager
def refused(code):
    with pytest.raises(dropdex.DropdexError) as caught:
        yield
    assert caught.value.problem.code == code


def recalled(kb, query, scope, **options):
    return [fact.text for fact in kb.recall(query, scope=scope, **options).facts]


def files(site, scope):
    return sorted(path.name for path in (site.knowledge / scope).rglob("*") if not path.is_dir())


def write_facts(site, kb, scope, facts):
    """Write (text, age in days, importance) as files, and wait until they are listed."""
    for number, (text, days, importance) in enumerate(facts):
        when = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        site.write(
            f"{scope}/_facts/{number}.md", f"---\ntime: {when}\nimportance: {importance}\n---\n{text}\n"
        )
    until(lambda: len(kb.facts(scope)) == len(facts))
