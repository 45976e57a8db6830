"""The Python API beside one watcher. Each test has a scope of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

import dropdex
from dropdex.facts.expiry import sweep
from dropdex.ledger import Ledger
from dropdex.settings_file import load_settings
from tests.harness import COMMAND, Site, free_port, require, until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("facts"))
    site.start("up")
    yield site
    site.stop()


@pytest.fixture(scope="module")
def kb(site):
    return site.kb


@pytest.fixture
def scope(request):
    return request.node.originalname[5:45]


@pytest.fixture
def rules(site):
    yield lambda **by_scope: site.configure(
        "[facts.scopes]\n" + "".join(f'"{scope}" = "{rule}"\n' for scope, rule in by_scope.items())
    )
    site.configure("")


@contextmanager
def refused(code):
    with pytest.raises(dropdex.DropdexError) as caught:
        yield
    assert caught.value.problem.code == code


def recalled(kb, query, scope, **options):
    return [fact.text for fact in kb.recall(query, scope=scope, **options).facts]


def files(site, scope):
    return sorted(path.name for path in (site.knowledge / scope).rglob("*") if not path.is_dir())


def by_hand(site, kb, scope, facts):
    """Write (text, age in days, importance) as files, and wait until they are listed."""
    for number, (text, days, importance) in enumerate(facts):
        when = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        site.write(
            f"{scope}/_facts/{number}.md", f"---\ntime: {when}\nimportance: {importance}\n---\n{text}\n"
        )
    until(lambda: len(kb.facts(scope)) == len(facts))


def swept(site, now=None):
    return sweep(load_settings(site.root), Ledger(site.state), now or time.time())


def test_a_fact_is_a_file_that_recall_finds_and_search_does_not(site, kb, scope):
    fact = kb.remember("Prefers email.", scope=scope, categories=["Contact"], importance=0.8, source="call 7")
    assert (site.knowledge / scope / "_facts" / f"{fact.id}.md").read_text().endswith("---\nPrefers email.\n")
    [found] = kb.recall("contact", scope=scope).facts
    assert (found.id, found.scope, found.state, found.time) == (fact.id, scope, "saved", fact.time)
    assert (found.categories, found.importance, found.source) == (("contact",), 0.8, "call 7")
    assert kb.search("Prefers email.", scopes=scope).hits == []
    assert recalled(kb, "email", scope, categories="billing") == []
    assert recalled(kb, "email", scope, categories=["billing", "CONTACT"]) == ["Prefers email."]


def test_saying_it_again_makes_one_fact_even_at_once(site, kb, scope):
    texts = ["Pays by invoice.", "pays by  invoice"] * 3
    with ThreadPoolExecutor(6) as pool:
        facts = list(pool.map(lambda text: kb.remember(text, scope=scope), texts))
    assert len({(fact.id, fact.text, fact.time) for fact in facts}) == 1
    assert sum(fact.new for fact in facts) == len(files(site, scope)) == 1


def test_a_near_duplicate_is_reported_and_never_merged(kb, scope):
    kb.remember("The warehouse is in Leeds.", scope=scope)
    old = kb.remember("Asha runs version 4.2.", scope=scope)
    new = kb.remember("Asha runs version 4.3.", scope=scope)
    assert (old.similar, [fact.id for fact in new.similar]) == ([], [old.id])
    assert len(kb.facts(scope)) == 3


def test_a_short_fact_that_may_contradict_another_is_reported(kb, scope):
    pairs = [("Lives in Berlin.", "Lives in Paris."), ("客户喜欢电子邮件。", "客户喜欢电话。")]
    for old, new in pairs:
        assert kb.remember(old, scope=scope).similar == []
        assert [fact.text for fact in kb.remember(new, scope=scope).similar] == [old]


def test_a_correction_replaces_the_old_fact_and_can_be_replayed(site, kb, scope):
    old = kb.remember("Lives in Berlin.", scope=scope)
    new, again = (kb.remember("Lives in Paris.", scope=scope, replaces=old.id) for _ in range(2))
    assert (new.new, again.new, new.similar) == (True, False, [])
    assert recalled(kb, "Where does she live?", scope) == ["Lives in Paris."]
    assert files(site, scope) == [f"{new.id}.md"]
    assert kb.remember("Lives in Paris.", scope=scope, replaces=new.id, importance=0).id == new.id
    assert [fact.importance for fact in kb.facts(scope)] == [0]


def test_a_correction_stays_in_its_categories_unless_it_names_others(kb, scope):
    old = kb.remember("Prefers email.", scope=scope, categories="contact")
    slip = kb.propose("Prefers fone.", scope=scope, replaces=old.id)
    new = kb.approve(kb.propose("Prefers phone.", scope=scope, replaces=slip.id).id)
    assert recalled(kb, "preference", scope, categories="contact") == ["Prefers phone."]
    assert kb.remember("Prefers post.", scope=scope, replaces=new.id, categories="mail").categories == (
        "mail",
    )


def test_a_persons_edit_corrects_a_fact_and_no_replay_overwrites_it(site, kb, scope):
    fact = kb.remember("Likes tea.", scope=scope)
    file = site.knowledge / fact.path
    file.write_text(file.read_text().replace("tea", "coffee"))
    assert kb.remember("Likes coffee.", scope=scope).id == fact.id
    assert kb.remember("Likes tea.", scope=scope).id != fact.id
    assert sorted(fact.text for fact in kb.facts(scope)) == ["Likes coffee.", "Likes tea."]
    file.unlink()
    until(lambda: "Likes coffee." not in recalled(kb, "coffee", scope))


def test_a_broken_edit_is_alerted_and_recall_says_so(site, kb, scope):
    fact = kb.remember("Ships on Mondays.", scope=scope)
    site.write(fact.path, "---\nimportance: high\n---\nShips on Fridays.\n")
    assert fact.path in until(lambda: site.alert("file_failed")).paths
    result = kb.recall("When does it ship?", scope=scope)
    assert [(found.text, found.stale) for found in result.facts] == [("Ships on Mondays.", True)]
    assert [(warning.code, warning.paths) for warning in result.warnings] == [("bad_fact", (fact.path,))]
    kb.forget(fact.id)
    assert (site.alert("file_failed"), files(site, scope)) == (None, [])


def test_exact_versions_and_ids_beat_newer_and_more_important_neighbours(site, kb, scope):
    answers = {
        "Which version first supports SSO?": "Version 4.2 is the first to support SSO.",
        "What came with 4.2?": "Version 4.2 is the first to support SSO.",
        "Has INV-2041 been paid?": "Invoice INV-2041 is overdue.",
    }
    others = [
        "Version 4.1 is the first to support dark mode.",
        "Version 4.3 is the first to support audit logs.",
        "Invoice INV-2042 has been paid.",
        "The office plant needs water.",
    ]
    by_hand(site, kb, scope, [(t, 400, 0.5) for t in {*answers.values()}] + [(t, 0, 0.9) for t in others])
    assert {query: recalled(kb, query, scope)[0] for query in answers} == answers
    assert recalled(kb, "What is the capital of Mongolia?", scope) == []
    assert others[-1] not in recalled(kb, "Which version first supports SSO?", scope, weights=(0, 1, 1))


def test_exact_names_beat_newer_and_more_important_namesakes(site, kb, scope):
    cases = {
        "What is Anna Berg's account?": ("Anna Berg's account is 88213.", "Anne Berg's account is 88231."),
        "Where is Daniel's desk?": ("Daniel's desk is on floor 3.", "Danielle's desk is on floor 5."),
        "When is room 7 booked?": ("Room 7 is booked for Monday.", "Room 8 is booked for Tuesday."),
        "What does plan A cost?": ("Plan A costs 20 dollars.", "Plan B costs 35 dollars."),
    }
    facts = [fact for right, wrong in cases.values() for fact in ((right, 400, 0.5), (wrong, 0, 0.7))]
    by_hand(site, kb, scope, [*facts, ("Prefers email.", 0, 0.5)])
    assert [recalled(kb, query, scope)[0] for query in cases] == [right for right, _ in cases.values()]
    assert "Prefers email." in recalled(kb, "How does Daniel prefer to be contacted?", scope)


def test_a_name_is_found_in_a_long_fact_about_other_things(kb, scope):
    fact = kb.remember(
        "The lorries leave the warehouse at dawn. " * 12 + "Kestrel insures them.", scope=scope
    )
    assert recalled(kb, "Kestrel password", scope) == [fact.text]


def test_a_pronoun_or_a_chance_word_makes_no_fact_related(site, kb, scope):
    facts = ["Her budget is 3,000 euros.", "Works as a dentist.", "Mr He signs the orders."]
    by_hand(site, kb, scope, [(text, 0, 1) for text in facts])
    assert recalled(kb, "What is her job?", scope) == ["Works as a dentist."]
    assert recalled(kb, "Who is He?", scope) == ["Mr He signs the orders."]
    for query in ("What is her shoe size?", "How does photosynthesis work?"):
        assert recalled(kb, query, scope) == []


def test_the_score_is_the_weighted_mean_of_its_parts(site, kb, scope):
    days = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
    by_hand(site, kb, scope, [(f"Delivers on {day}.", 30 * at, at / 10) for at, day in enumerate(days)])
    found = kb.recall("delivery day", scope=scope).facts
    assert len(found) == 5
    assert [fact.score for fact in found] == sorted((fact.score for fact in found), reverse=True)
    for fact in found:
        assert fact.recency == pytest.approx(0.5 ** int(fact.id), abs=1e-3)
        blend = 0.5 * fact.relevance + 0.3 * fact.recency + 0.2 * fact.importance
        assert fact.score == pytest.approx(blend, abs=1e-3)
    assert recalled(kb, "delivery day", scope, weights=(0, 0, 3), limit=1) == ["Delivers on Sunday."]
    newest = kb.recall("delivery day", scope=scope, weights=(0, 1, 0), half_life_days=15).facts
    assert [fact.score for fact in newest[:2]] == pytest.approx([1, 0.25], abs=1e-3)


def test_a_whole_task_recalls_what_bears_on_one_of_its_steps(kb, scope):
    kb.remember("Is allergic to peanuts.", scope=scope)
    steps = "".join(f"Check the figures of region {number} against the forecast. " for number in range(20))
    assert recalled(kb, steps, scope) == []
    assert recalled(kb, f"{steps}Order lunch, minding any allergies. {steps}", scope) == [
        "Is allergic to peanuts."
    ]


def test_a_view_keeps_to_its_scopes(kb, scope):
    asha, grace = f"{scope}/asha", f"{scope}/ashagrace"
    mine, theirs = (kb.remember("Prefers email.", scope=each) for each in (asha, grace))
    waiting = kb.propose("Prefers post.", scope=grace)
    assert {fact.scope for fact in kb.recall("email", scope=scope).facts} == {asha, grace}
    view = kb.scoped(asha, write=asha)
    assert [fact.id for fact in view.recall("email", scope=asha).facts + view.facts()] == [mine.id] * 2
    assert view.facts(proposed=True) == []
    wide = kb.scoped(scope, write=asha)
    for code, attempts in {
        "scope_denied": [
            lambda: view.recall("email", scope=scope),
            lambda: view.facts(grace),
            lambda: wide.remember("x", scope=grace),
            lambda: wide.add("x", scope=grace),
            lambda: wide.purge(scope),
        ],
        "no_such_fact": [
            lambda: wide.forget(theirs.id),
            lambda: wide.forget(waiting.id),
            lambda: wide.approve(waiting.id),
            lambda: wide.reject(waiting.id),
            lambda: wide.remember("x", scope=asha, replaces=theirs.id),
            lambda: wide.remember("x", scope=asha, replaces=waiting.id),
        ],
        "read_only": [
            lambda: kb.scoped(asha).propose("x", scope=asha),
            lambda: kb.scoped(asha).forget(mine.id),
        ],
    }.items():
        for attempt in attempts:
            with refused(code):
                attempt()
    assert [(b.saved, b.proposed) for b in kb.fact_tree(scope)] == [(2, 1), (1, 0), (1, 1)]


def test_a_scope_keeps_the_spelling_of_its_folder(site, kb, scope):
    (site.knowledge / scope / "Zoe\u0308").mkdir(parents=True)
    fact = kb.remember("Likes tea.", scope=f"{scope}/Zoë")
    assert len(os.listdir(site.knowledge / scope)) == 1
    kb.forget(fact.id, scope=f"{scope}/Zoë")
    assert files(site, scope) == []


def test_forget_asks_which_of_two_files_with_one_name(site, kb, scope):
    for name in ("a", "b"):
        site.write(f"{scope}/{name}/_facts/contact.md", f"Write to {name}.")
    until(lambda: len(kb.facts(scope)) == 2)
    with refused("ambiguous_fact"):
        kb.forget("contact")
    kb.forget("contact", scope=f"{scope}/a")
    assert [fact.text for fact in kb.facts(scope)] == ["Write to b."]
    site.write(f"{scope}/c/_facts/unseen.md", "Not indexed yet.")
    kb.forget("unseen")
    assert files(site, scope) == ["contact.md"]
    with refused("no_such_fact"):
        kb.forget("unseen")


def test_purge_takes_only_the_scopes_facts_and_passes_the_guard(site, kb, scope):
    asha, many = f"{scope}/asha", len(kb.status().files) + 30
    by_hand(site, kb, f"{asha}/orders", [(f"Order {number} is open.", 0, 0.5) for number in range(many)])
    neighbour = kb.remember("Order 1 is open.", scope=f"{scope}/ashagrace")
    kb.add("A letter.", scope=asha, name="letter")
    kb.propose("Order 0 is closed.", scope=asha)
    site.write(f"{asha}/_facts/unseen.md", "Not indexed yet.")
    assert kb.purge(asha) == many + 2
    assert [fact.id for fact in kb.recall("open order", scope=scope).facts] == [neighbour.id]
    assert (files(site, asha), kb.facts(asha, proposed=True)) == (["letter.md"], [])
    site.sync(code=None)
    assert (site.alert("mass_delete"), kb.facts(asha)) == (None, [])


def test_an_expired_fact_goes_unless_its_file_was_changed(site, kb, scope):
    kb.remember("The door code is 1234.", scope=scope, expires="1h")
    kept = kb.remember("The gate code is 5678.", scope=scope, expires=timedelta(hours=1))
    kb.propose("The lift code is 9012.", scope=scope, expires="1h")
    assert swept(site) == 0
    site.write(kept.path, kept.text)
    assert swept(site, time.time() + 3601) == 2
    assert (recalled(kb, "code", scope), files(site, scope)) == ([kept.text], [f"{kept.id}.md"])
    brief = kb.remember("The safe code is 0000.", scope=scope, expires="0.5s")
    until(lambda: datetime.now(UTC) > brief.expires)
    assert recalled(kb, "code", scope) == [fact.text for fact in kb.facts(scope)] == [kept.text]
    assert kb.remember(brief.text, scope=scope).new


def test_a_runs_facts_go_with_the_last_run_that_said_them(site, kb, scope):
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


def test_a_proposal_is_unseen_until_it_is_approved(site, kb, scope):
    old = kb.remember("Prefers email.", scope=scope)
    first, again = (kb.propose("Prefers phone.", scope=scope, replaces=old.id) for _ in range(2))
    assert [(fact.state, fact.new) for fact in (first, again)] == [("proposed", True), ("proposed", False)]
    assert [fact.id for fact in kb.facts(scope, proposed=True)] == [first.id]
    assert "Prefers phone." not in recalled(kb, "Prefers phone.", scope)
    assert files(site, scope) == [f"{old.id}.md"]
    assert kb.approve(first.id).id == first.id
    assert recalled(kb, "What does she prefer?", scope) == ["Prefers phone."]
    replay = kb.propose("Prefers phone.", scope=scope, replaces=old.id, importance=1)
    assert (replay.state, replay.importance, kb.facts(scope, proposed=True)) == ("saved", 0.5, [])


def test_an_agent_needs_approval_to_delete_a_fact_or_change_how_long_it_lasts(kb, scope):
    fact = kb.remember("Is on leave.", scope=scope, expires="1d")
    with refused("needs_approval"):
        kb.retract(fact.id)
    assert kb.propose(fact.text, scope=scope).state == "proposed"
    kb.retract(fact.id)
    assert kb.propose(fact.text, scope=scope, replaces=fact.id, expires="1s").state == "proposed"
    kb.reject(fact.id)
    assert [(each.id, each.expires) for each in kb.facts(scope)] == [(fact.id, fact.expires)]


def test_the_callback_decides(kb, scope):
    verdicts = {"Yes.": True, "No.": False, "Perhaps.": None}
    states = [kb.propose(text, scope=scope, approve=lambda f: verdicts[f.text]).state for text in verdicts]
    assert states == ["saved", "rejected", "proposed"]
    with refused("usage"):
        kb.propose("Perhaps.", scope=scope, approve=lambda _: "no")
    assert [[f.text for f in kb.facts(scope, proposed=p)] for p in (False, True)] == [["Yes."], ["Perhaps."]]


def test_the_rule_of_a_scope_acts_at_once(site, kb, scope, rules):
    guarded = kb.remember("Has a discount.", scope=f"{scope}/terms")
    rules(**{scope: "allow", guarded.scope: "approve"})
    fact = kb.propose("Prefers email.", scope=scope)
    assert fact.state == "saved"
    assert kb.propose("Has no discount.", scope=scope, replaces=guarded.id).state == "proposed"
    kb.retract(fact.id)
    with refused("facts_off"):
        kb.propose("Has a dog.", scope=guarded.scope, approve=lambda _: rules(**{scope: "off"}) or True)
    rules(**{scope: "of"})
    with refused("bad_settings"):
        kb.propose("Prefers post.", scope=scope)
    assert [fact.text for fact in kb.facts(scope)] == [guarded.text]


def test_a_replay_does_not_bring_back_what_was_corrected(site, kb, scope, rules):
    rules(**{scope: "allow"})
    said = [kb.propose(text, scope=scope) for text in ("Lives in Berlin.", "Likes tea.")]
    moved = kb.remember("Lives in Paris.", scope=scope, replaces=said[0].id)
    site.write(said[1].path, "Likes coffee.")
    assert [kb.propose(fact.text, scope=scope).state for fact in said] == ["proposed"] * 2
    assert kb.propose("Lives in Berlin.", scope=scope, replaces=moved.id).state == "saved"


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
    # Root may write anywhere, until it gives that up.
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


def test_a_string_becomes_a_document(site, kb, scope):
    text = "".join(f"Paragraph {number} is about nothing much at all.\n\n" for number in range(300))
    text += "The ferry leaves at nine."
    first, again = (kb.add(text, scope=scope) for _ in range(2))
    assert (first.state, first.path, len(files(site, scope))) == ("indexed", again.path, 1)
    assert "ferry" in kb.search("When does the ferry leave?", scopes=scope).hits[0].text
    assert recalled(kb, "ferry", scope) == []
    kb.add("item,price\nrope,4", scope=scope, name="prices.csv")
    with refused("file_exists"):
        kb.add("item,price\nrope,5", scope=scope, name="prices.csv")
    kb.add("item,price\nrope,5", scope=scope, name="prices.csv", overwrite=True)
    assert "price: 5" in kb.search("rope", scopes=scope).hits[0].text


def test_without_the_model_recall_uses_keywords_and_says_so(site, kb, scope, tmp_path):
    for text in ("Prefers email.", "Likes tea."):
        kb.remember(text, scope=scope)
    no_model = dict.fromkeys(("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path))
    no_model["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    result = site.json("recall", "email", "--scope", scope, code=0, HF_HUB_OFFLINE="1", **no_model)
    assert [fact["text"] for fact in result["facts"]] == ["Prefers email."]
    assert [warning["code"] for warning in result["warnings"]] == ["embedder_unavailable"]
