"""A crew remembers across runs. Each run is a process of its own, and they share only the project folder."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.integration.crewai.customer_run import run
from tests.integration.crewai.scripted import use

EMAIL, PHONE = "The customer prefers contact by email.", "The customer prefers contact by phone."


@pytest.mark.slow
def test_a_crew_remembers_one_customer_and_a_person_stays_in_charge(site):
    site.start("up")
    # The imports take seconds, so fork each child from a server that has done them and opened no project.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["dropdex.crewai", "dropdex.search.searcher", run.__module__])

    def prompt(customer, *replies):
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(run, site.root, customer, list(replies)).result()

    def approve_the_one_proposal():
        (proposal,) = site.kb.facts(proposed=True)
        site.run("facts", "approve", proposal.id, code=0)
        return proposal.id

    def files():
        return {path: path.read_bytes() for path in site.knowledge.rglob("*") if path.is_file()}

    assert EMAIL not in prompt("asha", use("remember", text=EMAIL))
    assert EMAIL not in prompt("asha")
    first = approve_the_one_proposal()
    assert EMAIL in prompt("asha")
    assert EMAIL not in prompt("ashagrace")

    before = files()
    prompt("asha", use("remember", text=EMAIL))
    assert (len(before), files(), site.kb.facts(proposed=True)) == (1, before, [])

    prompt("asha", use("remember", text=PHONE, replaces=first))
    second = approve_the_one_proposal()
    corrected = prompt("asha")
    assert (PHONE in corrected, EMAIL in corrected) == (True, False)

    site.run("forget", second, code=0)
    assert "prefers contact" not in prompt("asha")
    assert files() == {}
