"""The project's own files change under a running `up`."""

import shutil
import socket

import httpx
import pytest

import dropdex
from tests.faults.rig import kill
from tests.harness import free_port, until

pytestmark = pytest.mark.slow


@pytest.fixture
def up(site, hook):
    del site.env["DROPDEX_LISTEN"]
    site.toml = f"workers = 1\nignore = ['drafts']\nalert_urls = ['{hook.url}']\n"
    site.configure(f"{site.toml}listen = '127.0.0.1:{free_port()}'")
    site.write("a.txt", "The lighthouse is painted every spring.")
    site.write("drafts/b.txt", "The lighthouse will be sold.")
    daemon = site.start("up")
    site.settled()
    return daemon


def test_a_watcher_that_restarts_while_the_settings_are_gone_waits_for_them(up, site, hook):
    (site.root / "dropdex.toml").rename(site.root / "away.toml")
    until(lambda: hook.heard("bad_settings"))
    kill(*site.processes("watcher"))
    until(lambda: "The watcher waits until then" in site.log)
    assert site.sources("lighthouse") == ["a.txt"]
    (site.root / "away.toml").rename(site.root / "dropdex.toml")
    until(lambda: hook.heard("bad_settings", "resolved"))


def test_a_renamed_project_is_reported_and_not_made_again(up, site, hook):
    site.root.rename(site.root.with_name("renamed"))
    assert up.wait(60) == 2
    assert "renamed or removed" in hook.heard("folder_missing")[0]["message"]
    assert not site.root.exists()


def test_the_api_stays_closed_when_the_state_folder_is_deleted(up, site, hook):
    address = site.kb.status().address
    assert httpx.get(f"{address}/v1/status").status_code == 401
    site.state.rename(site.root / "gone")
    shutil.rmtree(site.root / "gone", ignore_errors=True)
    until(lambda: hook.heard("index_damaged") and site.kb.status().address)
    assert httpx.get(f"{address}/v1/status", timeout=30).status_code == 401
    assert dropdex.connect(address, token=site.sign_in.token).status().watching


def test_a_taken_port_is_reported_and_used_once_it_is_free(up, site, hook):
    address, token = site.sign_in.address, site.sign_in.token
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        site.configure(f"{site.toml}listen = '127.0.0.1:{port}'")
        assert f"cannot listen on 127.0.0.1:{port}" in until(lambda: hook.heard("bad_settings"))[0]["message"]
        assert dropdex.connect(address, token=token).status().watching  # An open page stays signed in.
    until(lambda: hook.heard("bad_settings", "resolved"))
    assert until(lambda: site.kb.status().address) == f"http://127.0.0.1:{port}"
