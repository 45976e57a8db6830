"""The API of a running watcher, as crews, commands and monitors use it."""

import copy
import json
import pickle
import re
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import dropdex
from dropdex.errors import DropdexError
from dropdex.tokens import Tokens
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
    return httpx.Client(
        base_url=site.url, headers={"authorization": f"Bearer {token}"}, timeout=70, trust_env=False
    )


def outcome(call, kb):
    try:
        result = call(kb)
    except DropdexError as error:
        return type(error), error.problem
    return replace(result, workers=[], progress=None) if isinstance(result, dropdex.Status) else result


def test_a_url_gives_the_same_answers_and_errors_as_the_folder(site):
    site.settled()
    remote = pickle.loads(pickle.dumps(copy.deepcopy(dropdex.connect(f"{site.url}/", token=site.admin))))
    assert site.admin not in repr(remote)
    assert remote.search("How long is parental leave?").hits[0].source == "handbook/leave.md"
    for call in [
        lambda kb: kb.search("Who renews?", limit=2, budget=30),
        lambda kb: kb.scoped("customer/asha", ODD).search("Who renews? \ud800"),
        lambda kb: kb.status(),
        lambda kb: kb.status(ODD),
        lambda kb: kb.status("no/such"),
        lambda kb: kb.scoped("customer/asha").alerts(resolved=True),
        lambda kb: kb.scoped("customer")._readiness(),
        lambda kb: kb.retry("handbook"),
        lambda kb: kb.acknowledge("no?such"),
        lambda kb: kb.acknowledge("../../retry"),
    ]:
        assert outcome(call, remote) == outcome(call, site.kb)


def test_the_commands_work_from_another_host(site, tmp_path):
    away = Site(tmp_path, DROPDEX_URL=site.url)
    assert away.json("status", code=2)["error"]["code"] == "token_required"
    assert away.json("search", "bicycles", DROPDEX_TOKEN=site.admin, code=0)["hits"][0]["source"] == ODD
    assert "scan.pdf" in away.run("--token", site.admin, "status", "--format", "html", code=1).stdout
    assert "http://" in away.run("--url", site.url.removeprefix("http://"), "status", code=2).stderr


def test_status_comes_in_pages_that_hold_each_file_once(site):
    paths, query = [], {"limit": 2}
    with client(site, site.admin) as http:
        while (page := http.get("/v1/status", params=query).json())["next"]:
            paths += [file["path"] for file in page["files"]]
            query["cursor"] = page["next"]
            assert len(page["files"]) == 2
    assert paths + [file["path"] for file in page["files"]] == [file.path for file in site.kb.status().files]


def test_a_bound_token_learns_nothing_of_other_scopes(site):
    made = site.json("token", "create", "asha", "--scope", "customer/asha", "--write", "customer/asha")
    skipped = site.alert("file_skipped").id
    with client(site, made["token"]) as http:
        status = http.get("/v1/status").json()
        assert (status["counts"], status["chunks"]) == (
            {"indexed": 1, "pending": 0, "failed": 1, "skipped": 0},
            1,
        )
        assert [alert["path_count"] for alert in status["alerts"]] == [1]
        assert (status["workers"], status["progress"]) == ([], None)
        pages = ["/", "/page/board?find=.", "/v1/status", "/v1/alerts?resolved=true", "/v1/readiness"]
        answers = [http.get(page) for page in pages]
        answers += [http.post(to, json={"query": "Grace's merger"}) for to in ("/v1/search", "/page/search")]
        for answer in answers:
            assert answer.status_code == 200
            assert not re.search("grace|merger|handbook|chunks? stored", answer.text, re.I), answer.url

        # A refusal reads the same whether or not the thing is there.
        for there, absent, ask in [
            ("ashagrace", "nobody", lambda name: http.get(f"/v1/status?path=customer/{name}")),
            ("ashagrace", "nobody", lambda name: http.get(f"/v1/alerts?scope=customer/{name}")),
            ("ashagrace", "nobody", lambda name: http.get(f"/page/file?path=customer/{name}/merger.txt")),
            (
                "ashagrace",
                "nobody",
                lambda name: http.post("/v1/retry", json={"scopes": [f"customer/{name}"]}),
            ),
            (
                "handbook",
                "nobody",
                lambda name: http.post("/v1/search", json={"query": "a", "scopes": [name]}),
            ),
            (skipped, "0000", lambda id: http.post(f"/v1/alerts/{id}/acknowledge")),
        ]:
            assert ask(there).status_code in (403, 404)
            assert ask(there).text.replace(there, absent) == ask(absent).text
        assert http.get("/metrics").status_code == 403

        assert (
            http.post(f"/v1/alerts/{status['alerts'][0]['id']}/acknowledge").json()["state"] == "acknowledged"
        )
        assert site.alert("file_failed").state == "open"  # Grace's file is not Asha's to settle.
        assert http.post("/v1/retry").json() == {"paths": ["customer/asha/scan.pdf"]}

        assert {"admin", "asha"} <= {token["name"] for token in site.json("token", "list")["tokens"]}
        site.run("token", "revoke", "asha", code=0)
        assert http.get("/v1/status").status_code == 401


def test_metrics_agree_with_the_report_and_hold_all_that_the_rules_use(site):
    counts = site.settled().counts
    with client(site, site.admin) as http:
        text = http.get("/metrics").text
        # In spite of bad files.
        assert http.get("/healthz", headers={"authorization": ""}).status_code == 200
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    value = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert {state: value["dropdex_files", state] for state in counts} == counts
    assert all(value["dropdex_stage_seconds_total", stage] > 0 for stage in ("read", "embed", "upsert"))
    assert (value["dropdex_open_alerts", "warning"], value["dropdex_backlog_files",]) == (1, 0)
    assert set(re.findall(r"dropdex_\w+", RULES.read_text())) <= {sample.name for sample in samples}
    promtool = require(shutil.which("promtool"), "promtool")
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    subprocess.run([promtool, "check", "rules", RULES], check=True)


def test_twenty_clients_search_during_an_import_without_an_error(site):
    kb, done = dropdex.connect(site.url, token=site.admin), threading.Event()

    def ask(_):
        results = []
        while not done.wait(0.3):
            results.append(kb.search("How long is parental leave?"))
        return results

    for number in range(100):
        site.write(f"depot/{number}.txt", f"Crate K{number}X is kept in aisle {number % 7}. " * 8)
    with ThreadPoolExecutor(20) as pool:
        asking = pool.map(ask, range(20))
        try:
            assert site.settled() and site.kb.status("depot").counts["indexed"] == 100
        finally:
            done.set()
        results = [result for some in asking for result in some]
    assert {result.hits[0].source for result in results} == {"handbook/leave.md"}
    assert (
        {"pending"}
        <= {gap.code for result in results for gap in result.warnings}
        <= {"pending", "changing", "corrupt"}
    )


def test_facts_and_documents_go_through_a_token_that_reads_more_than_it_writes(site):
    token, _ = Tokens(site.state).create("crew", ["handbook", "customer/asha"], ["customer/asha"])
    kb, asha = dropdex.connect(site.url, token=token), {"scope": "customer/asha"}
    theirs = site.kb.remember("Grace prefers letters.", scope="customer/ashagrace")
    waiting = site.kb.propose("Grace has moved.", scope="customer/ashagrace")
    shared = site.kb.remember("Offices close at six.", scope="handbook")

    def recalled(query="How does she prefer to be contacted? By email or phone?"):
        return [fact.text for fact in kb.recall(query, **asha, weights=(1, 0, 0), half_life_days=9).facts]

    first = kb.remember("Prefers email.", **asha, categories="contact", expires=timedelta(days=1))
    correction = kb.propose("Prefers phone.", **asha, replaces=first.id)
    assert (correction.state, recalled()) == ("proposed", ["Prefers email."])
    assert kb.facts(proposed=True) == site.kb.facts(**asha, proposed=True)
    assert (kb.approve(correction.id).state, recalled()) == ("saved", ["Prefers phone."])
    assert kb.propose("Is rude.", **asha, approve=lambda fact: False).state == "rejected"
    with kb.run() as run:
        kb.remember("Is on ticket 4711.", **asha, run=run)
        assert recalled("ticket 4711") == ["Is on ticket 4711."]
    assert {fact.text for fact in kb.facts()} == {"Prefers phone.", shared.text}
    added = kb.add("Asha's invoices go to the Leeds office.", **asha, name="billing")
    assert kb.search("Where do invoices go?").hits[0].source == added.path

    for call, code in [
        (lambda kb: kb.remember("Offices close at five.", scope="handbook"), "scope_denied"),
        (lambda kb: kb.add("Text.", scope="customer/ashagrace"), "scope_denied"),
        (lambda kb: kb.purge("customer"), "scope_denied"),
        (lambda kb: kb.recall("letters", scope="customer"), "scope_denied"),
        (lambda kb: kb.forget(shared.id), "no_such_fact"),
        (lambda kb: kb.forget(theirs.id), "no_such_fact"),
        (lambda kb: kb.remember("Prefers post.", **asha, replaces=theirs.id), "no_such_fact"),
        (lambda kb: kb.approve(waiting.id), "no_such_fact"),
        (lambda kb: kb.reject(waiting.id), "no_such_fact"),
        (lambda kb: kb.retract(correction.id), "needs_approval"),
    ]:
        assert outcome(call, kb)[1].code == code
    with client(site, token) as http:
        for page in ("/page/board", "/v1/facts", "/v1/facts?proposed=true", "/v1/facts/tree"):
            assert "grace" not in http.get(page).raise_for_status().text.lower()
    assert (kb.purge("customer/asha"), len(site.kb.facts())) == (1, 2)
    (site.knowledge / added.path).unlink()
    assert (site.kb.purge("customer"), site.kb.purge("handbook")) == (2, 1)
    site.settled()


def test_the_log_is_json_and_the_state_is_private(site):
    records = [json.loads(line) for line in site.log.splitlines()]
    assert all({"time", "level", "event", "message"} <= record.keys() for record in records)
    assert any(site.url in record["message"] for record in records)
    assert site.admin not in site.log
    assert stat.S_IMODE(site.state.stat().st_mode) == 0o700


def test_the_client_loads_no_server_code():
    check = "import sys, dropdex; dropdex.connect('http://127.0.0.1:1'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"fastapi", "starlette", "uvicorn", "jinja2", "sqlite3", "numpy"} & set(loaded)


def test_a_rebuilt_ledger_keeps_the_tokens_and_a_fault_turns_healthz_off(tmp_path):
    site = Site(tmp_path)
    site.write("note.txt", "The gate code changes on Mondays.")
    token, _ = Tokens(site.state).create("crew")
    (site.state / "ledger.sqlite3").write_bytes(b"not a database" * 999)
    try:
        with (site.root / "daemon.log").open("w") as log:
            command = [sys.executable, "-m", "dropdex", "watch"]  # With no worker.
            site.daemons.append(subprocess.Popen(command, cwd=site.root, env=site.env, stderr=log))
        site.url = until(lambda: re.search(r"http://[\d.:]+\d", site.log))[0]
        until(lambda: site.alert("no_workers"))
        with client(site, token) as http:
            assert http.get("/v1/status", headers={"authorization": ""}).status_code == 401
            assert http.get("/healthz").status_code == 503
            assert re.search(r"^dropdex_oldest_pending_seconds [1-9]", http.get("/metrics").text, re.M)
    finally:
        site.stop()
    with pytest.raises(dropdex.DropdexError, match="did not answer"):
        dropdex.connect(site.url, token=token).status()
