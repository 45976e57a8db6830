"""Only public HTTPS goes through the proxy that the environment names."""

import socket
from contextlib import suppress
from pathlib import Path

import pytest

import dropdex
from dropdex.alerts import channels
from dropdex.config.proxies import is_direct
from dropdex.config.settings import Settings
from dropdex.store.client import ChromaClient

CALLERS = {
    "chroma": lambda url: ChromaClient(Settings(Path(), chroma_url=url), url, "docs").heartbeat(),
    "watcher": lambda url: dropdex.connect(url, token="secret").status(),
    "webhook": lambda url: channels.call("POST", url, b"{}"),
}
every_caller = pytest.mark.parametrize("call", CALLERS.values(), ids=CALLERS)


@pytest.mark.parametrize(
    "url",
    [
        "http://chroma:8000",
        "http://chroma.example",
        "https://localhost",
        "https://chroma:8000",
        "https://127.0.0.2",
        "https://[::1]:8000",
        "https://10.1.2.3",
        "https://100.64.0.1",
        "https://[fd00::1]",
        "https://Host.Docker.Internal.",
        "https://chroma.search.svc.cluster.local",
    ],
)
def test_plain_http_and_local_hosts_are_direct(url):
    assert is_direct(url)


@pytest.mark.parametrize("url", ["https://api.openai.com/v1", "HTTPS://local.example", "https://8.8.8.8"])
def test_public_https_is_not(url):
    assert not is_direct(url)


@every_caller
def test_a_service_on_plain_http_is_not_reached_through_the_proxy(call, env_proxy, hook, monkeypatch):
    look_up, names = socket.getaddrinfo, []

    def on_loopback(host, *arguments, **options):
        names.append(host)
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
    with suppress(dropdex.DropdexError):
        call(hook.url.replace("127.0.0.1", "service"))
    assert (set(names), env_proxy) == ({"service"}, []) and hook.requests


@every_caller
def test_a_public_service_is_reached_through_the_proxy(call, env_proxy):
    with suppress(dropdex.DropdexError):
        call("https://service.example")
    assert set(env_proxy) == {"CONNECT service.example:443"}
