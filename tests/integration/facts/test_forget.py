"""Deleting facts."""

import json
import os
import shutil
import subprocess

from tests.harness import COMMAND, require, until
from tests.integration.facts.steps import files, recalled, refused, write_facts


def test_forget_needs_a_scope_when_two_files_have_the_same_name(site, kb, scope):
    for name in ("a", "b"):
        site.write(f"{scope}/{name}/_facts/contact.md", f"Write to {name}.")
    until(lambda: len(kb.facts(scope)) == 2)
    with refused("ambiguous_fact"):
        kb.forget("contact")
    kb.forget("contact", scope=f"{scope}/a")
    assert [fact.text for fact in kb.facts(scope)] == ["Write to b."]
    assert files(site, scope) == ["contact.md"]


def test_forget_deletes_a_fact_that_is_not_indexed_yet(site, kb, scope):
    site.write(f"{scope}/_facts/unseen.md", "Not indexed yet.")
    kb.forget("unseen")
    assert files(site, scope) == []
    with refused("no_such_fact"):
        kb.forget("unseen")


def test_purge_deletes_only_the_scopes_facts_and_raises_no_mass_delete_alert(site, kb, scope):
    asha, many = f"{scope}/asha", len(kb.status().files) + 30
    write_facts(site, kb, f"{asha}/orders", [(f"Order {number} is open.", 0, 0.5) for number in range(many)])
    neighbour = kb.remember("Order 1 is open.", scope=f"{scope}/ashagrace")
    kb.add("A letter.", scope=asha, name="letter")
    kb.propose("Order 0 is closed.", scope=asha)
    site.write(f"{asha}/_facts/unseen.md", "Not indexed yet.")
    assert kb.purge(asha) == many + 2
    assert [fact.id for fact in kb.recall("open order", scope=scope).facts] == [neighbour.id]
    assert (files(site, asha), kb.facts(asha, proposed=True)) == (["letter.md"], [])
    site.sync(code=None)
    assert (site.alert("mass_delete"), kb.facts(asha)) == (None, [])


def test_forget_covers_every_name_that_a_link_gives_a_fact(site, kb, scope):
    fact = kb.remember("Likes tea.", scope=f"{scope}/real")
    (site.knowledge / scope / "alias").symlink_to("real")
    until(lambda: len(kb.facts(scope)) == 2)
    with refused("bad_scope"):
        kb.purge(f"{scope}/alias")
    kb.forget(fact.id)
    assert recalled(kb, "tea", scope) == []


def test_a_read_only_folder_is_named_and_loses_nothing(site, kb, scope):
    fact, waiting = kb.remember("Likes tea.", scope=scope), kb.propose("Likes jam.", scope=scope)
    (site.knowledge / scope / "_facts").chmod(0o555)
    # Root ignores file permissions, unless it drops that capability.
    user = (
        [] if os.geteuid() else [require(shutil.which("setpriv"), "setpriv"), "--bounding-set=-dac_override"]
    )
    for arguments in (["forget", fact.id], ["facts", "approve", waiting.id]):
        done = subprocess.run(
            [*user, COMMAND, *arguments, "--json"], cwd=site.root, env=site.env, capture_output=True
        )
        assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "folder_read_only")
    (site.knowledge / scope / "_facts").chmod(0o755)
    assert [(branch.saved, branch.proposed) for branch in kb.fact_tree(scope)] == [(1, 1)]
