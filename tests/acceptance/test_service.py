"""The API of a running watcher, as crews, commands and monitors use it."""

import copy
import json
import pickle
import re
import shutil
import socket
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import dropdex
from dropdex import freshness
from dropdex.errors import DropdexError
from dropdex.web.tokens import TokenStore
from tests.harness import Site, require, until

RULES = Path(__file__).parents[2] / "deploy" / "prometheus-rules.yml"
BROKEN_PDF = b"%PDF-1.7\nnothing follows"
ODD = "handbook/a&b=c #1 100%+é.txt"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("service"), DROPDEX_WORKERS="1", DROPDEX_LOG_FORMAT="json")
    site.write("handbook/leave.md", "# Leave\n\nParental leave lasts twenty weeks.")
    site.write(ODD, "Bicycles are parked behind the canteen.")
    site.write("customer/asha/notes.txt", "Asha renews in March.")
    site.write("customer/asha/scan.pdf", BROKEN_PDF)
    site.write("customer/ashagrace/merger.txt", "Grace renews after the secret merger.")
    site.write("customer/ashagrace/merger.pdf", BROKEN_PDF + b"!")
    site.write("customer/ashagrace/merger.mp4", b"\0\1\2" * 99)
    try:
        site.start("up", DROPDEX_GRACE_SECONDS="0")
        site.url = site.settled().address
        site.admin = site.json("token", "create", "admin", "--write-all")["token"]
        yield site
    finally:
        site.stop()


def client(site, token):
    # The URL is plain HTTP, and `verify=False` saves loading the CA certificates for each client.
    return httpx.Client(
        base_url=site.url,
        headers={"authorization": f"Bearer {token}"},
        timeout=70,
        trust_env=False,
        verify=False,
    )


def outcome(call, kb):
    try:
        result = call(kb)
    except DropdexError as error:
        return type(error), error.problem
    return replace(result, workers=[], progress=None) if isinstance(result, dropdex.Status) else result


@pytest.fixture(scope="module")
def remote(site):
    """A client that has been copied and pickled."""
    return pickle.loads(pickle.dumps(copy.deepcopy(dropdex.connect(f"{site.url}/", token=site.admin))))


def test_a_copied_and_pickled_client_searches(remote):
    assert remote.search("How long is parental leave?").hits[0].source == "handbook/leave.md"


def test_the_repr_of_a_client_hides_its_token(site, remote):
    assert site.admin not in repr(remote)


CALLS = {
    "search": lambda kb: kb.search("Who renews?", limit=2, budget=30),
    "scoped search": lambda kb: kb.scoped("customer/asha", ODD).search("Who renews? \ud800"),
    "status": lambda kb: kb.status(),
    "status of a file": lambda kb: kb.status(ODD),
    "status of a missing path": lambda kb: kb.status("no/such"),
    "alerts": lambda kb: kb.scoped("customer/asha").alerts(resolved=True),
    "readiness": lambda kb: kb.scoped("customer").readiness(),
    "retry": lambda kb: kb.retry("handbook"),
    "alert id with a question mark": lambda kb: kb.acknowledge("no?such"),
    "alert id with slashes": lambda kb: kb.acknowledge("../../retry"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_url_gives_the_same_result_or_error_as_the_folder(site, remote, call):
    site.settled()
    assert outcome(call, remote) == outcome(call, site.kb)


@pytest.fixture
def other_host(site, tmp_path):
    return Site(tmp_path, DROPDEX_URL=site.url)


@pytest.mark.slow
def test_a_remote_command_needs_a_token(other_host):
    assert other_host.json("status", code=2)["error"]["code"] == "token_required"


@pytest.mark.slow
def test_a_remote_search_takes_its_token_from_the_environment(site, other_host):
    assert other_host.json("search", "bicycles", DROPDEX_TOKEN=site.admin, code=0)["hits"][0]["source"] == ODD


@pytest.mark.slow
def test_a_remote_status_writes_the_html_report(site, other_host):
    assert "scan.pdf" in other_host.run("--token", site.admin, "status", "--format", "html", code=1).stdout


@pytest.mark.slow
def test_a_url_without_a_scheme_is_refused_with_the_right_form(site, other_host):
    assert "http://" in other_host.run("--url", site.url.removeprefix("http://"), "status", code=2).stderr


def test_the_pages_of_a_status_list_each_file_once(site):
    paths, query = [], {"limit": 2}
    with client(site, site.admin) as http:
        while (page := http.get("/v1/status", params=query).json())["next"]:
            paths += [file["path"] for file in page["files"]]
            query["cursor"] = page["next"]
            assert len(page["files"]) == 2
    assert paths + [file["path"] for file in page["files"]] == [file.path for file in site.kb.status().files]


@pytest.fixture(scope="module")
def asha(site):
    """An HTTP client whose token reads and writes only customer/asha."""
    made = site.json("token", "create", "asha", "--scope", "customer/asha", "--write", "customer/asha")
    with client(site, made["token"]) as http:
        yield http


def test_a_scoped_status_counts_only_its_own_files(site, asha):
    site.settled()
    status = asha.get("/v1/status").json()
    assert status["counts"] == {"indexed": 1, "pending": 0, "failed": 1, "skipped": 0}
    assert status["chunks"] == 1
    assert [alert["path_count"] for alert in status["alerts"]] == [1]


def test_a_scoped_status_has_no_workers_or_progress(asha):
    status = asha.get("/v1/status").json()
    assert (status["workers"], status["progress"]) == ([], None)


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/page/dashboard?find=.",
        "/v1/status",
        "/v1/alerts?resolved=true",
        "/v1/readiness",
        "/v1/search",
        "/page/search",
    ],
)
def test_a_scoped_token_sees_nothing_from_other_scopes(asha, path):
    response = asha.post(path, json={"query": "Grace's merger"}) if "search" in path else asha.get(path)
    assert response.status_code == 200
    text = response.text.replace('"unanswered":["Grace\'s merger"]', "")  # The caller's own words.
    assert not re.search("grace|merger|handbook|chunks? stored", text, re.I)


REQUESTS = {
    "status": ("ashagrace", lambda http, name: http.get(f"/v1/status?path=customer/{name}")),
    "alerts": ("ashagrace", lambda http, name: http.get(f"/v1/alerts?scope=customer/{name}")),
    "file": ("ashagrace", lambda http, name: http.get(f"/page/file?path=customer/{name}/merger.txt")),
    "retry": ("ashagrace", lambda http, name: http.post("/v1/retry", json={"scopes": [f"customer/{name}"]})),
    "search": ("handbook", lambda http, name: http.post("/v1/search", json={"query": "a", "scopes": [name]})),
}


@pytest.mark.parametrize(("existing", "send"), REQUESTS.values(), ids=REQUESTS)
def test_a_refusal_does_not_reveal_whether_a_path_exists(asha, existing, send):
    refusal = send(asha, existing)
    assert refusal.status_code in (403, 404)
    assert refusal.text.replace(existing, "nobody") == send(asha, "nobody").text


def test_a_refusal_does_not_reveal_whether_an_alert_exists(site, asha):
    existing = site.alert("file_skipped").id
    refusal = asha.post(f"/v1/alerts/{existing}/acknowledge")
    assert refusal.status_code in (403, 404)
    assert refusal.text.replace(existing, "0000") == asha.post("/v1/alerts/0000/acknowledge").text


def test_a_scoped_token_gets_no_metrics(asha):
    assert asha.get("/metrics").status_code == 403


def test_a_scoped_token_acknowledges_an_alert_only_for_its_own_files(site, asha):
    alert = asha.get("/v1/alerts").json()["alerts"][0]
    assert asha.post(f"/v1/alerts/{alert['id']}/acknowledge").json()["state"] == "acknowledged"
    assert site.alert("file_failed").state == "open"  # It still covers Grace's file.


def test_a_scoped_token_retries_only_its_own_files(site, asha):
    assert asha.post("/v1/retry").json() == {"paths": ["customer/asha/scan.pdf"]}
    site.settled()


@pytest.mark.usefixtures("asha")
def test_tokens_are_listed_by_name(site):
    assert {"admin", "asha"} <= {token["name"] for token in site.json("token", "list")["tokens"]}


def test_a_revoked_token_stops_working_at_once(site):
    with client(site, TokenStore(site.state).create("guest")[0]) as http:
        assert http.get("/v1/status").status_code == 200
        site.run("token", "revoke", "guest", code=0)
        assert http.get("/v1/status").status_code == 401


def test_healthz_is_ok_despite_failed_files(site):
    assert site.settled().counts["failed"]
    assert httpx.get(f"{site.url}/healthz", trust_env=False).status_code == 200


@pytest.fixture
def metrics(site):
    site.settled()
    with client(site, site.admin) as http:
        return http.get("/metrics").text


def samples(metrics):
    families = text_string_to_metric_families(metrics)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_the_gauges_agree_with_the_report(site, metrics):
    value, counts = samples(metrics), site.kb.status().counts
    assert {state: value["dropdex_files", state] for state in counts} == counts
    assert (value["dropdex_open_alerts", "warning"], value["dropdex_backlog_files",]) == (1, 0)


def test_the_metrics_count_time_in_every_stage(metrics):
    value = samples(metrics)
    assert all(value["dropdex_stage_seconds_total", stage] > 0 for stage in ("read", "embed", "upsert"))


def test_the_alerting_rules_use_only_metrics_that_exist(metrics):
    assert set(re.findall(r"dropdex_\w+", RULES.read_text())) <= {name for name, *_ in samples(metrics)}


def test_promtool_accepts_the_metrics_and_the_rules(metrics):
    promtool = require(shutil.which("promtool"), "promtool")
    subprocess.run([promtool, "check", "metrics"], input=metrics, text=True, check=True)
    subprocess.run([promtool, "check", "rules", RULES], check=True)


@pytest.mark.slow
def test_twenty_clients_search_during_an_import_without_an_error(site):
    kb, done = dropdex.connect(site.url, token=site.admin), threading.Event()

    def search_until_done(_):
        results = []
        while not done.wait(0.3):
            results.append(kb.search("How long is parental leave?"))
        return results

    for number in range(100):
        site.write(f"depot/{number}.txt", f"Crate K{number}X is kept in aisle {number % 7}. " * 8)
    with ThreadPoolExecutor(20) as pool:
        running = pool.map(search_until_done, range(20))
        try:
            assert site.settled() and site.kb.status("depot").counts["indexed"] == 100
        finally:
            done.set()
        results = [result for some in running for result in some]
    assert {result.hits[0].source for result in results} == {"handbook/leave.md"}
    assert (
        {"pending"}
        <= {warning.code for result in results for warning in result.warnings}
        <= {"pending", "scanning", "changing", "corrupt"}
    )


ASHA = "customer/asha"


@pytest.fixture(scope="module")
def crew_token(site):
    return TokenStore(site.state).create("crew", ["handbook", ASHA], [ASHA])[0]


@pytest.fixture(scope="module")
def others(site):
    """Facts in scopes that the crew's token cannot write."""
    return SimpleNamespace(
        hidden=site.kb.remember("Grace prefers letters.", scope="customer/ashagrace"),
        proposed=site.kb.propose("Grace has moved.", scope="customer/ashagrace"),
        readable=site.kb.remember("Offices close at six.", scope="handbook"),
    )


@pytest.fixture
def crew(site, crew_token, others):
    """A client that reads handbook and customer/asha, and writes only the latter."""
    yield dropdex.connect(site.url, token=crew_token)
    site.kb.purge(ASHA)


def recalled(kb, query="How does she prefer to be contacted? By email or phone?"):
    return [fact.text for fact in kb.recall(query, scope=ASHA, weights=(1, 0, 0), half_life_days=9).facts]


def test_a_proposed_correction_replaces_a_fact_only_when_approved(crew):
    first = crew.remember("Prefers email.", scope=ASHA, categories="contact", expires=timedelta(days=1))
    correction = crew.propose("Prefers phone.", scope=ASHA, replaces=first.id)
    assert (correction.state, recalled(crew)) == ("proposed", ["Prefers email."])
    assert (crew.approve(correction.id).state, recalled(crew)) == ("saved", ["Prefers phone."])
    assert [fact.text for fact in crew.facts(scope=ASHA)] == ["Prefers phone."]


def test_a_token_lists_only_the_proposals_in_its_scopes(site, crew):
    crew.propose("Prefers phone.", scope=ASHA)
    assert crew.facts(proposed=True) == site.kb.facts(scope=ASHA, proposed=True) != []


def test_a_token_lists_the_facts_of_every_scope_that_it_reads(crew, others):
    crew.remember("Prefers phone.", scope=ASHA)
    assert {fact.text for fact in crew.facts()} == {"Prefers phone.", others.readable.text}


def test_an_approval_callback_rejects_a_remote_proposal(crew):
    assert crew.propose("Is rude.", scope=ASHA, approve=lambda fact: False).state == "rejected"
    assert crew.facts(scope=ASHA) == crew.facts(proposed=True) == []


def test_a_fact_of_a_remote_run_lasts_until_the_run_ends(crew):
    with crew.run() as run:
        crew.remember("Is on ticket 4711.", scope=ASHA, run=run)
        assert recalled(crew, "ticket 4711") == ["Is on ticket 4711."]
    assert crew.facts(scope=ASHA) == []


def test_an_agent_cannot_retract_an_approved_fact(crew):
    saved = crew.approve(crew.propose("Prefers phone.", scope=ASHA).id)
    assert outcome(lambda kb: kb.retract(saved.id), crew)[1].code == "needs_approval"


def test_an_added_document_is_searchable_at_once(site, crew):
    added = crew.add("Asha's invoices go to the Leeds office.", scope=ASHA, name="billing")
    assert crew.search("Where do invoices go?").hits[0].source == added.path
    (site.knowledge / added.path).unlink()


DENIED = {
    "remember": lambda kb: kb.remember("Offices close at five.", scope="handbook"),
    "add": lambda kb: kb.add("Text.", scope="customer/ashagrace"),
    "purge": lambda kb: kb.purge("customer"),
    "recall": lambda kb: kb.recall("letters", scope="customer"),
}


@pytest.mark.parametrize("call", DENIED.values(), ids=DENIED)
def test_a_scope_that_the_token_does_not_allow_is_denied(crew, call):
    assert outcome(call, crew)[1].code == "scope_denied"


NOT_FOUND = {
    "forget a readable fact": lambda kb, facts: kb.forget(facts.readable.id),
    "forget": lambda kb, facts: kb.forget(facts.hidden.id),
    "replace": lambda kb, facts: kb.remember("Prefers post.", scope=ASHA, replaces=facts.hidden.id),
    "approve": lambda kb, facts: kb.approve(facts.proposed.id),
    "reject": lambda kb, facts: kb.reject(facts.proposed.id),
}


@pytest.mark.parametrize("call", NOT_FOUND.values(), ids=NOT_FOUND)
def test_a_fact_that_the_token_cannot_write_is_not_found(crew, others, call):
    assert outcome(lambda kb: call(kb, others), crew)[1].code == "no_such_fact"


@pytest.mark.usefixtures("others")
@pytest.mark.parametrize(
    "path", ["/page/dashboard", "/v1/facts", "/v1/facts?proposed=true", "/v1/facts/tree"]
)
def test_a_scoped_token_sees_no_facts_from_other_scopes(site, crew_token, path):
    with client(site, crew_token) as http:
        assert "grace" not in http.get(path).raise_for_status().text.lower()


def test_a_remote_purge_deletes_only_the_facts_in_its_scope(site, crew):
    crew.remember("Prefers phone.", scope=ASHA)
    assert (crew.purge(ASHA), len(site.kb.facts()), len(site.kb.facts(proposed=True))) == (1, 2, 1)


def test_a_purge_counts_saved_and_proposed_facts_below_its_scope(site):
    site.kb.remember("Ships on Mondays.", scope="supplier/kim")
    site.kb.propose("Has moved.", scope="supplier/kim")
    assert site.kb.purge("supplier") == 2


def test_every_log_line_is_a_json_record(site):
    records = [json.loads(line) for line in site.log.splitlines()]
    assert all({"time", "level", "event", "message"} <= record.keys() for record in records)


def test_the_log_gives_the_address(site):
    assert any(site.url in json.loads(line)["message"] for line in site.log.splitlines())


def test_the_log_has_no_token(site, remote):
    remote.status()
    assert "ddx_" not in site.log


def test_the_state_folder_is_private(site):
    assert stat.S_IMODE(site.state.stat().st_mode) == 0o700


def test_the_client_loads_no_server_code():
    check = "import sys, dropdex; dropdex.connect('http://127.0.0.1:1'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"fastapi", "pydantic", "starlette", "uvicorn", "jinja2", "sqlite3", "numpy"} & set(loaded)


@pytest.fixture(scope="module")
def stalled(tmp_path_factory):
    """A watcher with no worker, which found its ledger damaged and rebuilt it."""
    site = Site(tmp_path_factory.mktemp("stalled"))
    site.write("note.txt", "The gate code changes on Mondays.")
    site.token, _ = TokenStore(site.state).create("crew")
    (site.state / "ledger.sqlite3").write_bytes(b"not a database" * 999)
    try:
        with (site.root / "daemon.log").open("w") as log:
            command = [sys.executable, "-m", "dropdex", "watch"]
            site.daemons.append(subprocess.Popen(command, cwd=site.root, env=site.env, stderr=log))
        site.url = until(lambda: re.search(r"http://[\d.:]+\d", site.log))[0]
        until(lambda: site.alert("no_workers"))
        yield site
    finally:
        site.stop()


@pytest.mark.slow
def test_tokens_survive_a_ledger_rebuild(stalled):
    with client(stalled, stalled.token) as http:
        assert http.get("/v1/status", headers={"authorization": ""}).status_code == 401
        assert http.get("/v1/status").status_code == 200


@pytest.mark.slow
def test_healthz_fails_without_a_worker(stalled):
    assert httpx.get(f"{stalled.url}/healthz", trust_env=False).status_code == 503


@pytest.mark.slow
def test_the_metrics_show_how_long_a_file_has_waited(stalled):
    with client(stalled, stalled.token) as http:
        assert samples(http.get("/metrics").text)["dropdex_oldest_pending_seconds",] >= 1


def test_a_client_raises_when_nothing_listens_at_the_url():
    with socket.socket() as reserved, pytest.raises(DropdexError) as error:
        reserved.bind(("127.0.0.1", 0))
        dropdex.connect(f"http://127.0.0.1:{reserved.getsockname()[1]}").status()
    assert error.value.problem.code == "unreachable"


def test_a_token_with_an_exclude_gets_nothing_of_that_scope_on_any_route(site):
    site.kb.remember("Grace wants the merger kept quiet.", scope="customer/ashagrace")
    site.kb.propose("Grace signs the merger in May.", scope="customer/ashagrace")
    created = site.json(
        "token", "create", "no-g", "--write-all", "--exclude", "knowledge/customer/ashagrace/"
    )
    assert created["exclude"] == ["customer/ashagrace"]
    pages = ["/", "/page/dashboard", "/v1/status?since=7d", "/v1/alerts?resolved=true", "/v1/documents"]
    pages += ["/v1/readiness", "/v1/facts", "/v1/facts?proposed=true", "/v1/facts/tree"]
    with client(site, site.admin) as admin, client(site, created["token"]) as http:
        assert all("grace" in admin.get(path).text for path in pages)  # This also fills the caches.
        assert [path for path in pages if "grace" in http.get(path).raise_for_status().text] == []
        for path in ("/v1/search", "/page/search"):
            assert "merger" not in http.post(path, json={"query": "Who renews?"}).raise_for_status().text
        assert not http.post("/v1/recall", json={"query": "merger", "scope": "customer"}).json()["facts"]
        secret = "customer/ashagrace/merger.txt"
        assert http.get("/page/file", params={"path": secret}).status_code == 404
        assert http.get("/v1/read", params={"source": secret}).status_code == 404
        assert http.put(f"/v1/files/{secret}?overwrite=true", content=b"Gone.").status_code == 403
        assert http.get("/metrics").status_code == 403


def test_no_token_is_created_with_an_exclude_that_names_nothing(site):
    refusal = site.json("token", "create", "typo", "--exclude", "Customer", code=2)
    assert refusal["error"]["code"] == "unknown_exclude"
    assert "typo" not in {grant["name"] for grant in site.json("token", "list")["tokens"]}


def test_a_remote_view_whose_exclude_names_nothing_neither_reads_nor_writes(remote):
    view = remote.scoped("handbook", write="handbook", exclude="handbook/Drafts")
    for call in (
        lambda kb: kb.search("leave"),
        lambda kb: kb.facts(),
        lambda kb: kb.add("Text.", scope="handbook"),
    ):
        assert outcome(call, view)[1].code == "unknown_exclude"


def test_a_search_just_after_an_edit_waits_for_the_watcher_and_never_has_the_old_text(site, monkeypatch):
    monkeypatch.setattr(freshness, "WAIT_SECONDS", 90)  # For a busy machine.
    site.kb.add("The bus leaves at noon.", scope="handbook", name="bus.txt")
    for edition in range(3):
        site.write("handbook/bus.txt", f"The bus leaves at {edition} o'clock.")
        hits = site.kb.search("bus", scopes="handbook/bus.txt").hits
        assert [hit.text for hit in hits] == [f"The bus leaves at {edition} o'clock."]
