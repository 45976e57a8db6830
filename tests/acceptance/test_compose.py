"""The deployment files. No image is built: each service's own command runs as a plain process."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import dropdex
from dropdex.errors import UsageError
from tests.harness import free_port, listens, require, until

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    """What `docker compose config` makes of the file, away from any .env."""

    def is_version_2(command):
        version = shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True)
        return version and version.stdout.startswith(b"Docker Compose version")

    command = require(
        next(filter(is_version_2, (["docker", "compose"], ["docker-compose"])), None), "Compose"
    )
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    env = {key: value for key, value in os.environ.items() if not key.startswith(("DROPDEX_", "COMPOSE_"))}
    return json.loads(subprocess.check_output([*command, "config", "--format", "json"], cwd=folder, env=env))


def test_only_the_api_is_published_and_the_stores_stay_private(compose):
    services = compose["services"]
    ports = [(name, port["host_ip"]) for name in services for port in services[name].get("ports", ())]
    assert ports == [("watcher", "127.0.0.1")]
    assert list(services["redis"]["networks"]) == list(services["chroma"]["networks"]) == ["isolated"]
    network = compose["networks"]["isolated"]
    assert network["internal"] and network["driver_opts"] == {
        "com.docker.network.bridge.inhibit_ipv4": "true"
    }
    assert "container_name" not in services["worker"]  # A name would keep it from scaling.
    assert [volume["read_only"] for volume in services["worker"]["volumes"]] == [True]


def test_every_service_is_pinned_checked_restarted_and_not_root(compose):
    stages = {stage.split()[2]: stage for stage in DOCKERFILE.split("\nFROM ")[1:]}
    assert sorted(compose["services"]) == ["chroma", "redis", "watcher", "worker"]
    for service in compose["services"].values():
        stage = stages[service["build"]["target"]] if "build" in service else ""
        assert re.search(r":\d+\.\d+\.\d+", service.get("image") or stage.split()[0])
        assert (service.get("user") or re.findall(r"^USER (\w+)", stage, re.M)[-1]) not in ("root", "0")
        assert service["healthcheck"]["test"] and service["restart"] == "unless-stopped"


def test_the_image_installs_the_tested_versions():
    constraints = re.search(r"pip install .*-c /src/(\S+)", DOCKERFILE)[1]
    assert (ROOT / constraints).exists() and f"!{constraints}" in (ROOT / ".dockerignore").read_text().split()


@pytest.mark.slow
def test_the_services_work_together_with_no_file_events_no_model_hub_and_no_proxy(compose, tmp_path, request):
    require(shutil.which("redis-server"), "redis-server")
    services, project = compose["services"], tmp_path / "project"
    ports = {port: str(free_port()) for port in ("3767", "6379", "8000")}
    # Each container's names, ports and paths, as they are on this host. 127.1 is loopback by another name.
    here = {"0.0.0.0": "127.0.0.1", "//redis:": "//127.0.0.1:", "//chroma:": "//127.1:", **ports}
    here |= {"/project": str(project), "/data": str(tmp_path / "data")}
    host = {key: value for key, value in os.environ.items() if not key.startswith("DROPDEX_")}
    host["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{host['PATH']}"

    def local(text):
        return re.sub("|".join(map(re.escape, here)), lambda match: here[match[0]], text)

    def inside(name, command, **options):
        (home := tmp_path / name).mkdir(exist_ok=True)
        own = {key: local(value) for key, value in services[name].get("environment", {}).items()}
        env = {**host, **own, "TMPDIR": str(home), "HF_HUB_OFFLINE": "1"}
        return subprocess.Popen([*map(local, command)], cwd=home, env=env, text=True, **options)

    def healthy(name):
        return inside(name, services[name]["healthcheck"]["test"][1:], stderr=subprocess.DEVNULL).wait() == 0

    (project / "knowledge").mkdir(parents=True)
    (outside := tmp_path / "rota.txt").write_text("Ines is on call.")
    os.link(outside, project / "knowledge" / "rota.txt")  # A write through the other name gives no event.
    fetch_model = shlex.split(re.search(r"^RUN (python -c .*)", DOCKERFILE, re.M)[1])
    subprocess.run(fetch_model, cwd=project, env=host, check=True)
    proxied = request.getfixturevalue("env_proxy")  # Only now, because the download may need a real proxy.
    host = {key: value for key, value in host.items() if not key.lower().endswith("_proxy")}
    host |= {key: value for key, value in os.environ.items() if key.endswith("_PROXY")}
    assert not any(map(healthy, services))

    with ExitStack() as running:
        for name in ("redis", "chroma", "watcher", "worker"):
            with (tmp_path / f"{name}.log").open("w") as log:
                command = [*(services[name].get("entrypoint") or ()), *services[name]["command"]]
                process = running.enter_context(inside(name, command, stdout=log, stderr=log))
            running.callback(process.terminate)
        until(lambda: listens(int(ports["3767"])))
        url = f"http://127.0.0.1:{ports['3767']}"
        documented = re.search(r"exec watcher (dropdex .*)", (ROOT / "docker-compose.yml").read_text())[1]
        link = inside("watcher", shlex.split(documented), stdout=subprocess.PIPE).communicate()[0]
        address, _, token = link.partition("/#token=")
        assert address == url
        with pytest.raises(UsageError, match="needs a token"):
            dropdex.connect(url).status()
        kb = dropdex.connect(url, token=token)

        until(lambda: kb.status().counts["indexed"], what="the file")
        for name in services:
            until(lambda name=name: healthy(name), what=f"{name} to be healthy")
        outside.write_text("Kofi is on call now.")
        until(lambda: [hit.text for hit in kb.search("on call").hits] == ["Kofi is on call now."])
    assert proxied == []
