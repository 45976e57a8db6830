from dataclasses import replace

import pytest

from dropdex.crewai import knowledge, policy, search_tool
from dropdex.crewai.policy import enforce
from dropdex.errors import DropdexError
from dropdex.ledger import Ledger, keyvalue
from dropdex.model.results.reports import Gap
from tests.integration.crewai.test_policy import GARAGE, prompt_of, refusal


@pytest.fixture
def scanning(synced):
    """Sets the folder that is being scanned, which is `new` at first."""

    def set_folder(folder):
        with Ledger(synced.state).transaction() as db:
            keyvalue.SCANNING.set(db, folder)

    set_folder("new")
    yield set_folder
    set_folder(None)


def test_strict_stops_for_an_empty_scope_of_a_fixed_view(kb):
    problem = refusal(kb.scoped("handbook", "customer/ash"), policy="strict")
    assert (problem.code, "customer/ash " in problem.message) == ("no_knowledge", True)
    assert "asha" not in repr(problem)


@pytest.mark.parametrize(("scope", "nearest"), [("handbok", "handbook"), ("customer/Asha", "customer/asha")])
def test_the_error_for_a_mistyped_view_suggests_the_scope(kb, scope, nearest):
    assert f"Did you mean {nearest}?" in refusal(kb.scoped(scope)).remedy


def test_require_warns_of_an_empty_scope_and_names_no_other_customer(kb):
    view = kb.scoped("handbook", "customer/ash")
    for text in (prompt_of(view), search_tool(view).run(query=GARAGE)):
        assert "No file in customer/ash is searchable" in text
        assert "asha" not in text


def test_a_customer_with_no_folder_is_no_fault_in_a_view_chosen_per_kickoff(kb):
    assert "no_knowledge" not in prompt_of(
        lambda _: kb.scoped("handbook", "customer/nobody"), policy="strict"
    )


def test_a_scan_counts_as_pending_work(kb, scanning):
    view = kb.scoped("handbook", "new")
    assert 'warning="scanning"' in prompt_of(view)
    assert refusal(view, policy="strict").code == "scanning"


def test_require_stops_for_a_view_that_a_scan_has_not_reached(kb, scanning):
    with pytest.raises(DropdexError) as raised:
        knowledge(kb.scoped("new")).query([GARAGE])
    assert raised.value.problem.code == "scanning"


def test_wait_lasts_until_the_scan_ends(kb, scanning, monkeypatch):
    scanning("")
    monkeypatch.setattr(policy.time, "sleep", lambda seconds: scanning(None))
    assert "scanning" not in search_tool(kb.scoped("many"), policy="strict", wait=60).run(query="otter")


def test_strict_does_not_stop_for_a_skipped_file_whose_name_matches():
    skipped = Gap(
        "unsupported", "Not searched: expenses.pages.", "Save it as PDF.", 1, ("expenses.pages",), 1
    )
    enforce("strict", [skipped])
    with pytest.raises(DropdexError):
        enforce("strict", [replace(skipped, code="corrupt")])
