from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import dropdex
from dropdex.config.settings import FactSettings, Settings
from dropdex.facts import dedup, proposals, relevance, runs
from dropdex.model.results.facts import Fact, ScopeCount, tree

NOW = datetime(2031, 5, 17, tzinfo=UTC)
LATER = NOW + timedelta(days=1)
FACT = Fact("id", "Prefers email.", "customer/asha", "saved", NOW)


@pytest.mark.parametrize("again", ["prefers Zoë's email", "Prefers  Zoë’s\nemail .", "Prefers Zoë's email。"])
def test_spacing_quotes_and_the_full_stop_do_not_make_a_new_fact(again):
    assert dedup.normalize(again) == dedup.normalize("Prefers Zoë's email.")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Runs 4.2", "Runs 42"),
        ("Owes 1,000", "Owes 1.000"),
        ("Balance is -5", "Balance is 5"),
        ("Writes C", "Writes C++"),
        ("The code is aB3", "The code is Ab3"),
        ("Ask Zoe", "Ask Zoë"),
        ("US pays", "Us pays"),
        ("Area is 10²", "Area is 102"),
        ("Has paid.", "Has paid?"),
        ("Asha pays Ben", "Ben pays Asha"),
    ],
)
def test_any_other_difference_makes_a_new_fact(one, other):
    assert next(dedup.ids("a", one)) != next(dedup.ids("a", other))


@pytest.mark.parametrize(
    ("known", "again", "after"),
    [
        ({}, {"expires": NOW}, {}),
        ({"runs": ("a",)}, {}, {}),
        ({"expires": LATER}, {"expires": NOW}, {"expires": LATER}),
        ({"runs": ("a",)}, {"runs": ("b",)}, {"runs": ("a", "b")}),
        ({"runs": ("a",)}, {"expires": NOW}, {"expires": NOW}),
        ({"expires": NOW}, {"runs": ("a",)}, {"expires": NOW}),
        ({"expires": NOW, "runs": ("a",)}, {"runs": ("b",)}, {"runs": ("a", "b")}),
        (
            {"importance": 0.9, "categories": ("a",)},
            {"categories": ("b",)},
            {"importance": 0.9, "categories": ("a", "b")},
        ),
    ],
)
def test_a_fact_loses_nothing_by_being_said_again(known, again, after):
    assert dedup.merge(replace(FACT, **known), replace(FACT, time=LATER, **again)) == replace(FACT, **after)


def test_the_narrowest_scopes_rule_applies():
    rules = FactSettings(scopes={"/customer": "allow", "customer/asha": "off"})
    scopes = ["customer/asha/orders", "customer/ashagrace", "customers"]
    assert [proposals.rule(rules, scope) for scope in scopes] == ["off", "allow", "approve"]


def test_a_rule_in_another_case_restricts_and_never_allows():
    rules = FactSettings(
        scopes={"HR": "off", "HR/open": "allow", "Scratch": "allow", "IT": "off", "it": "allow"}
    )
    scopes = ["hr/pay", "hr/open", "HR/open", "scratch", "it"]
    assert [proposals.rule(rules, scope) for scope in scopes] == ["off", "off", "allow", "approve", "allow"]


def test_the_tree_counts_the_facts_of_sub_scopes():
    found = [
        replace(FACT, scope="a/b"),
        replace(FACT, scope="a-z"),
        replace(FACT, scope="a", state="proposed"),
    ]
    assert tree(found) == [ScopeCount("a", 1, 1), ScopeCount("a/b", 1, 0), ScopeCount("a-z", 1, 0)]


def test_a_long_query_is_cut_into_few_parts_that_hold_all_of_it():
    query = " ".join(f"Step {number} is done." for number in range(500))
    whole, *parts = relevance.parts(query)
    assert len(parts) <= 48
    assert " ".join(parts) == whole == query


def test_an_expired_lease_cannot_be_renewed(tmp_path):
    settings, run = Settings(tmp_path), runs.id_of("key")
    runs.lease(settings, "key", True)
    now = datetime.now().timestamp()
    assert runs.is_active(settings, run, now)
    assert runs.abandoned(settings, now + runs.LEASE_SECONDS + 1) == [run]
    runs.end(settings, run)
    with pytest.raises(dropdex.DropdexError, match="has ended"):
        runs.lease(settings, "key", False)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        *(({"text": text}, "bad_fact") for text in ("", " \u200b\n", None, b"bytes", "x" * 10_001)),
        *(({"importance": value}, "bad_fact") for value in (-0.1, 1.1, float("nan"), "high", True, None)),
        *(({"categories": value}, "bad_fact") for value in ([""], [3], 3, {"a": 1}, [*map(str, range(33))])),
        *(({"expires": value}, "bad_fact") for value in ("soon", "0s", "2001-01-01", 60, "9" * 30 + "d")),
        ({"source": 7}, "bad_fact"),
        ({"run": "../x"}, "bad_fact"),
        ({"run": "0" * 16}, "run_ended"),
        ({"replaces": "../../x"}, "no_such_fact"),
        ({"replaces": "unknown"}, "no_such_fact"),
        *(
            ({"scope": scope}, "bad_scope")
            for scope in (None, "", "a/", "../a", "a/../..", ["a"], "a/_facts")
        ),
        *(({"scope": scope}, "bad_scope") for scope in (".git", "a/b.tmp", "drafts/a", "x" * 256, "file.md")),
        *(({"scope": scope}, "bad_scope") for scope in ("out", "out/a", "inner", "alias")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_call_is_refused_and_writes_nothing(site, tmp_path, arguments, code):
    site.configure('ignore = ["drafts"]')
    site.write("file.md", "A document.")
    (outside := tmp_path / "outside").mkdir()
    (site.knowledge / "inner").mkdir()
    for link, target in (("out", outside), ("inner/_facts", outside), ("alias", site.knowledge / "inner")):
        (site.knowledge / link).symlink_to(target)
    before = sorted(site.knowledge.rglob("*"))
    for save in (site.kb.remember, site.kb.propose):
        with pytest.raises(dropdex.DropdexError) as caught:
            save(**{"text": "A fact.", "scope": "a"} | arguments)
        assert caught.value.problem.code == code
    assert (sorted(site.knowledge.rglob("*")), [*outside.iterdir()]) == (before, [])


@pytest.mark.parametrize(
    "arguments",
    [
        {"scope": None},
        {"scope": []},
        {"query": " "},
        {"limit": 0},
        {"half_life_days": 0},
        *({"weights": weights} for weights in ((0, 0, 0), (1, 1), (1, -1, 1), "123", (1, 1, float("inf")))),
    ],
    ids=str,
)
def test_a_wrong_recall_is_refused(site, arguments):
    accepted = site.kb.recall("tea", scope="a")
    assert (accepted.facts, [warning.code for warning in accepted.warnings]) == ([], ["not_indexed"])
    with pytest.raises(dropdex.DropdexError):
        site.kb.recall(**{"query": "tea", "scope": "a"} | arguments)
