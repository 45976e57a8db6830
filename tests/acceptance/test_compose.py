"""What docker-compose.yml and the Dockerfile declare. tests/image builds and runs them."""

import re

import pytest

from tests.image.compose_file import ROOT, config

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    return config(tmp_path_factory.mktemp("compose"))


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
    assert [volume["source"] for volume in services["worker"]["volumes"] if not volume.get("read_only")] == [
        "models"
    ]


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


def test_dot_env_sets_every_variable_but_the_places_inside_a_container(compose, tmp_path):
    names = {name for service in compose["services"].values() for name in service.get("environment", ())}
    services = config(tmp_path, **dict.fromkeys(names, "mine"))["services"]
    fixed = {
        name
        for service in services.values()
        for name, value in service.get("environment", {}).items()
        if value != "mine"
    }
    assert fixed == {"DROPDEX_KNOWLEDGE_DIR", "DROPDEX_STATE_DIR", "DROPDEX_LISTEN"}


def test_the_settings_may_be_in_a_folder_on_the_host(tmp_path):
    services = config(tmp_path, DROPDEX_SETTINGS_FOLDER="./settings")["services"]
    for name in ("watcher", "worker"):
        mounts = {volume["target"]: volume["source"] for volume in services[name]["volumes"]}
        assert mounts["/project"] == str(tmp_path / "settings")
