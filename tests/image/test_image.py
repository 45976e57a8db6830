"""The built images, run together as docker-compose.yml says. The tests share one stack."""

import io
import os
import re
import shlex
import shutil

import httpx
import pytest
from PIL import Image, ImageDraw, ImageFont

import dropdex
from dropdex.errors import UsageError
from tests.harness import free_port, until
from tests.image.compose_file import ROOT, config
from tests.image.images import run
from tests.image.stack import Stack
from tests.parts import pdf

pytestmark = [pytest.mark.image, pytest.mark.slow]
LEAVE = "How long is parental leave?"


class Deployment:
    """A clone with its sample files, after the two commands at the top of docker-compose.yml."""

    def __init__(self, images, folder):
        self.knowledge, self.stack = folder / "knowledge", Stack(images, folder)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        # Docker gives each container the user's proxy. Nothing listens at this one, so whatever uses it fails.
        proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), "http://127.0.0.1:9")
        self.config = config(folder, DROPDEX_PORT=port, **proxies)
        shutil.copytree(ROOT / "knowledge", self.knowledge)
        run("chown", "-R", self.config["services"]["watcher"]["build"]["args"]["USER_ID"], self.knowledge)

    def sign_in(self):
        documented = re.search(r"exec watcher (dropdex .*)", (ROOT / "docker-compose.yml").read_text())[1]
        self.link = self.stack["watcher"].execute(*shlex.split(documented)).stdout.strip()
        self.token = self.link.partition("#token=")[2]
        self.kb = dropdex.connect(self.url, token=self.token)

    def post(self, path, body):
        headers = {"authorization": f"Bearer {self.token}", "accept": "application/json, text/event-stream"}
        response = httpx.post(self.url + path, json=body, headers=headers, trust_env=False, timeout=60)
        assert response.is_success, response.text
        return response.json()

    def finds(self, query, source):
        """The first hit, once it is from that file and every file is indexed."""

        def first():
            hits = self.kb.search(query).hits
            return hits and hits[0].source == source and not self.kb.status().counts["pending"] and hits[0]

        return until(first, what=source)


@pytest.fixture(scope="module")
def running(images, tmp_path_factory):
    site = Deployment(images, tmp_path_factory.mktemp("clone"))
    try:
        site.stack.create(site.config)
        site.healthy_unstarted = [name for name, one in site.stack.containers.items() if one.is_healthy()]
        site.stack.start()
        site.sign_in()
        yield site
    except BaseException:
        print(site.stack.logs())
        raise
    finally:
        site.stack.remove()


@pytest.fixture
def site(running):
    yield running
    print(running.stack.logs())  # Shown when the test fails.


def test_no_health_check_passes_before_its_service_starts(site):
    assert site.healthy_unstarted == []


def test_no_service_has_any_privilege(site):
    for container in site.stack.containers.values():
        status = dict(re.findall(r"(\w+):\t(\w+)", container.execute("cat", "/proc/self/status").stdout))
        assert (status["Uid"] != "0", int(status["CapEff"], 16), status["NoNewPrivs"]) == (True, 0, "1")


def test_the_image_has_every_file_of_the_packages(site):
    (packages,) = site.stack["watcher"].root.glob("opt/dropdex/lib/python*/site-packages")
    tracked = run("git", "-C", ROOT, "ls-files", "pipeline/dropdex", "workers/dropdex_workers").splitlines()
    assert tracked and [path for path in tracked if not (packages / path.partition("/")[2]).is_file()] == []


def test_the_page_is_served_and_needs_the_token_of_the_printed_link(site):
    assert site.link.startswith("http://127.0.0.1:3767/#token=")
    page = httpx.get(site.url, headers={"authorization": f"Bearer {site.token}"}, trust_env=False)
    assert page.status_code == 200 and "<html" in page.text
    with pytest.raises(UsageError, match="needs a token"):
        dropdex.connect(site.url).status()


def test_the_sample_files_are_searched_by_meaning_with_no_network(site):
    assert "16 weeks" in site.finds(LEAVE, "handbook/leave.md").text
    assert not site.kb.search(LEAVE).warnings


def test_a_dropped_pdf_answers_until_it_is_deleted(site):
    (file := site.knowledge / "lease.pdf").write_bytes(pdf("Cover", "The warehouse lease ends in June."))
    assert site.finds("warehouse lease", "lease.pdf").page == 2
    file.unlink()
    until(lambda: "lease.pdf" not in [hit.source for hit in site.kb.search("warehouse lease").hits])


def test_a_change_that_gives_no_file_event_is_found(site, tmp_path):
    (outside := tmp_path / "rota.txt").write_text("Ines is on call.")
    os.link(outside, site.knowledge / "rota.txt")  # A write through the other name gives no event.
    site.finds("Who is on call?", "rota.txt")
    outside.write_text("Kofi is on call now.")
    until(lambda: "Kofi is on call now." in [hit.text for hit in site.kb.search("on call").hits])


def test_an_uploaded_scan_is_read(site):
    scan, png = Image.new("RGB", (900, 200), "white"), io.BytesIO()
    ImageDraw.Draw(scan).text(
        (40, 70), "The boiler is serviced in March.", "black", ImageFont.load_default(40)
    )
    scan.save(png, "PNG")
    site.kb.upload(png.getvalue(), "boiler.png", wait=False)
    assert "March" in site.finds("boiler serviced", "boiler.png").text


def test_the_page_behind_a_citation_is_rendered(site):
    site.kb.upload(pdf("The canteen opens at noon."), "canteen.pdf")
    hit = site.finds("When does the canteen open?", "canteen.pdf")
    darkest, _ = Image.open(io.BytesIO(site.kb.page_image(hit.source, 1, mark=hit))).convert("L").getextrema()
    assert darkest < 100


def test_a_removed_file_comes_back_from_the_state_volume(site):
    site.kb.upload(b"The gate code changes on Mondays.", "gate.txt")
    site.kb.remove("gate.txt")
    assert not (site.knowledge / "gate.txt").exists()
    assert site.kb.restore("gate.txt").state == "indexed"
    assert (site.knowledge / "gate.txt").read_text() == "The gate code changes on Mondays."


def test_a_search_is_recorded(site):
    site.kb.search("Is jury duty paid?")
    until(lambda: "Is jury duty paid?" in [topic.question for topic in site.kb.questions().topics])


def test_a_check_that_the_page_keeps_is_run(site):
    (file := site.knowledge / "parking.txt").write_text("Visitors park in bay 12.")
    hit = site.finds(question := "Where do visitors park?", "parking.txt")
    site.post("/page/check", {"query": question, "source": hit.source, "id": hit.id})
    file.write_text("Bicycles go in the shed.")
    until(lambda: [alert.kind for alert in site.kb.alerts()] == ["answer_lost"])
    file.write_text("Visitors park in bay 12.")
    until(lambda: not site.kb.alerts())


def test_mcp_is_served(site):
    site.finds(LEAVE, "handbook/leave.md")
    call = {"name": "search", "arguments": {"query": LEAVE}}
    answer = site.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert "16 weeks" in answer["result"]["content"][0]["text"]


def test_a_missing_extra_is_answered_with_how_to_build_it_in(site):
    spec = (
        'DROPDEX_EMBEDDER={"provider": "cohere", "config": {"model_name": "embed-v4.0", "api_key": "unused"}}'
    )
    prepare = (
        "from dropdex import embedders as e; from dropdex.config.loader import load_settings; "
        "s = load_settings(); e.prepare(e.describe(s), s)"
    )
    done = site.stack["watcher"].execute("env", spec, "python", "-c", prepare, check=False)
    assert "DROPDEX_EXTRAS=ocr,cohere" in done.stderr


def test_new_containers_keep_the_index_the_tokens_the_settings_and_the_models(site):
    site.finds(LEAVE, "handbook/leave.md")
    watcher = site.stack["watcher"]
    token = watcher.execute("dropdex", "token", "create", "crew").stdout.strip()
    cache = watcher.execute("python", "-c", "from dropdex.embedders.cache import *; print(cache_folder())")
    kept = {"dropdex.toml": 'ignore = ["*.bak"]\n', f"{cache.stdout.strip()}/models/another": "weights"}
    for path, text in kept.items():
        watcher.execute("tee", path, input=text)
    project_id = watcher.execute("cat", ".dropdex/id").stdout

    statuses = site.stack.stop()
    assert (statuses["watcher"], statuses["worker"]) == (0, 0)
    site.stack.remove()
    site.stack.create(site.config)
    site.stack.start()
    site.sign_in()

    assert dropdex.connect(site.url, token=token).search(LEAVE).hits[0].source == "handbook/leave.md"
    assert site.stack["watcher"].execute("cat", ".dropdex/id").stdout == project_id
    for name in ("watcher", "worker"):
        assert {path: site.stack[name].execute("cat", path).stdout for path in kept} == kept
    until(lambda: not site.kb.alerts())  # The watcher may have started before Redis or Chroma.
    site.stack["watcher"].execute("dropdex", "doctor")
