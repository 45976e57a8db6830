"""Workers on other hosts, and projects that share a Redis and a Chroma."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import httpx
import pytest

from dropdex.embedders.pin import DEFAULT
from tests.harness import COMMAND, Site, require, until

PASSWORD = "p@ss/word"


class Host:
    """A network namespace of its own, which ends with the test and needs no root."""

    def __init__(self, stack, *unshare):
        self._stack, self.enter = stack, []
        holder = self.start(*unshare, "sh", "-c", "echo in; exec sleep 900", stdout=subprocess.PIPE)
        require(holder.stdout.readline(), "the right to make network namespaces")
        self.pid = holder.pid
        self.enter = ["nsenter", "-t", str(self.pid), "--user", "--net", "--preserve-credentials"]
        self.run("ip", "link", "set", "lo", "up")

    def run(self, *command, **options):
        return subprocess.run([*self.enter, *command], check=True, stdout=subprocess.PIPE, **options).stdout

    def start(self, *command, **options):
        process = self._stack.enter_context(subprocess.Popen([*self.enter, *command], **options))
        self._stack.callback(process.kill)
        return process

    def daemon(self, site, command, **env):
        with (site.root / "daemon.log").open("ab") as log:
            arguments = [*self.enter, COMMAND, command]
            site.daemons.append(subprocess.Popen(arguments, cwd=site.root, env=site.env | env, stderr=log))


@pytest.fixture
def hosts():
    """Two hosts, 10.0.0.1 and 10.0.0.2, with a cable between them and none to anywhere else."""
    for program in ("unshare", "nsenter", "ip", "openssl", "redis-server"):
        require(shutil.which(program), program)
    with ExitStack() as stack:
        near = Host(stack, "unshare", "--user", "--map-root-user", "--net")
        far = Host(stack, *near.enter, "unshare", "--net")
        near.run("ip", "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", str(far.pid))
        for number, host in enumerate((near, far), 1):
            host.run("ip", "address", "add", f"10.0.0.{number}/24", "dev", "cable")
            host.run("ip", "link", "set", "cable", "up")
        yield near, far


@pytest.fixture
def elsewhere(tmp_path):
    """Makes empty folders to run a worker in, with no settings, no state and no documents."""
    sites = []

    def make(name, **env):
        sites.append(site := Site(tmp_path / name, DROPDEX_WORKERS="1", **env))
        site.knowledge.rmdir()
        return site

    yield make
    for site in sites:
        site.stop()
        print(site.root.name, site.log)


def secure_redis(host, folder):
    """The URL of a Redis that takes only TLS and a password, and the certificate to trust."""
    key, certificate = folder / "redis.key", folder / "redis.crt"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis"
    names = "subjectAltName=IP:10.0.0.1"
    host.run(
        *request.split(), "-addext", names, "-keyout", key, "-out", certificate, stderr=subprocess.DEVNULL
    )
    options = "--bind 10.0.0.1 --port 0 --tls-port 6379 --tls-auth-clients no"
    files = ["--tls-key-file", key, "--tls-cert-file", certificate, "--logfile", folder / "redis.log"]
    host.start("redis-server", *options.split(), *files, "--save", "", "--requirepass", PASSWORD)
    return f"rediss://:{quote(PASSWORD, safe='')}@10.0.0.1:6379/0", certificate


@pytest.mark.slow
def test_an_import_survives_workers_that_are_cut_off_rejoin_join_and_leave(hosts, site, elsewhere, tmp_path):
    near, far = hosts
    url_without_ca, certificate = secure_redis(near, tmp_path)
    broker = f"{url_without_ca}?ssl_ca_certs={certificate}"
    for number in range(300):
        site.write(f"depot/{number}.txt", f"Crate K{number}X is kept in aisle {number % 7}. " * 4)
    (mount := tmp_path / "mounted-here").symlink_to(site.knowledge)
    reader = elsewhere("reader", DROPDEX_BROKER_URL=broker, DROPDEX_KNOWLEDGE_DIR=str(mount))
    embedder = elsewhere("embedder", DROPDEX_BROKER_URL=broker)
    no_ca = elsewhere("no_ca", DROPDEX_BROKER_URL=url_without_ca)

    near.daemon(site, "watch", DROPDEX_BROKER_URL=broker)
    far.daemon(reader, "worker")
    until(lambda: site.kb.status().counts["indexed"], what="the first file")
    far.run("ip", "link", "set", "cable", "down")

    until(lambda: site.alert("no_workers"), what="the alert")
    cut = until(lambda: not (status := site.kb.status()).workers and status, what="the worker to expire")
    assert cut.counts["pending"] and not cut.counts["failed"]

    near.daemon(embedder, "worker")
    near.daemon(no_ca, "worker")
    assert [worker.reads for worker in until(lambda: site.kb.status().workers)] == [False]
    until(lambda: "certificate verify failed" in no_ca.log, what="an unknown certificate to be refused")
    no_ca.stop()
    far.run("ip", "link", "set", "cable", "up")
    until(lambda: any(worker.reads for worker in site.kb.status().workers), what="the worker to rejoin")
    embedder.stop()

    assert site.settled().counts == {"indexed": 300, "pending": 0, "failed": 0, "skipped": 0}
    until(lambda: site.kb.status().healthy, what="the alert to end")
    found = near.run(COMMAND, "search", "Where is crate K217X?", "--json", cwd=site.root, env=site.env)
    assert json.loads(found)["hits"][0]["source"] == "depot/217.txt" and not json.loads(found)["warnings"]
    assert [path.name for path in reader.root.iterdir()] == ["daemon.log"]
    logs = site.log + reader.log + embedder.log + no_ca.log
    assert PASSWORD not in logs and quote(PASSWORD, safe="") not in logs


@pytest.mark.slow
def test_workers_of_another_release_or_model_are_refused_and_named(site, redis, elsewhere):
    site.write("note.txt", "The gate code changes on Mondays.")
    site.start("watch", DROPDEX_BROKER_URL=redis.url)
    folder = {"DROPDEX_BROKER_URL": redis.url, "DROPDEX_KNOWLEDGE_DIR": str(site.knowledge)}
    old = elsewhere("old", **folder)
    (old.root / "sitecustomize.py").write_text(
        "import dropdex.version\ndropdex.version.__version__ = '0.0.1'\n"
    )
    old.start("worker", PYTHONPATH=os.pathsep.join([str(old.root), *sys.path]))
    other = elsewhere("other", **folder)
    (other.root / DEFAULT.tokenizer.name).write_text("{}")
    other.start("worker", DROPDEX_MODEL_DIR=str(other.root))

    def refused():
        workers = site.kb.status().workers
        return len(workers) == 2 and all(worker.problem for worker in workers) and workers

    workers = sorted(until(refused, what="both refusals"), key=lambda worker: worker.release)
    assert "0.0.1" in workers[0].problem.message and workers[1].problem.code == "embedder_mismatch"
    report = site.run("status").stdout
    assert all(worker.name in report for worker in workers)
    assert site.file("note.txt").state == "pending"


@pytest.fixture
def chroma_proxy(chroma):
    """The URL of a proxy that passes on to Chroma only the requests with its header."""

    class Proxy(BaseHTTPRequestHandler):
        def pass_on(self):
            body, status, answer = self.rfile.read(int(self.headers["content-length"] or 0)), 401, b""
            if self.headers["x-api-key"] == "sesame":
                reply = upstream.request(self.command, self.path, content=body)
                status, answer = reply.status_code, reply.content
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = do_DELETE = pass_on

    upstream = httpx.Client(
        base_url=chroma.url, headers={"content-type": "application/json"}, trust_env=False
    )
    with upstream, ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


@pytest.mark.slow
def test_two_projects_of_one_name_share_a_redis_and_a_proxied_chroma_without_mixing(
    redis, chroma, chroma_proxy, elsewhere
):
    shared = {
        "DROPDEX_PROJECT": "support",
        "DROPDEX_BROKER_URL": redis.url,
        "DROPDEX_CHROMA_URL": chroma_proxy,
        "DROPDEX_CHROMA_HEADERS": '{"x-api-key": "sesame"}',
    }
    sites = {colour: elsewhere(colour, **shared) for colour in ("green", "red")}
    for colour, site in sites.items():
        site.write("door.txt", f"The door is {colour}.")
        site.start("up")

    for colour, site in sites.items():
        assert site.settled().counts["indexed"] == 1
        assert len(until(lambda site=site: site.kb.status().workers)) == 1
        found = site.json("search", "What colour is the door?")
        assert [hit["text"] for hit in found["hits"]] == [f"The door is {colour}."] and not found["warnings"]
    url = f"{chroma.url}/api/v2/tenants/default_tenant/databases/default_database/collections"
    with httpx.Client(trust_env=False) as client:
        stored = [client.post(f"{url}/{one['id']}/get", json={}).json() for one in client.get(url).json()]
    assert sorted(one["documents"] for one in stored) == [["The door is green."], ["The door is red."]]

    undecided = elsewhere("undecided", DROPDEX_BROKER_URL=redis.url).run("worker", code=2)
    assert "DROPDEX_PROJECT" in undecided.stderr
