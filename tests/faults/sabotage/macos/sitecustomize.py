"""Loaded by every Python process of a test. It imitates what macOS does differently around a fork."""

import os
import sys
import urllib.request

from billiard import context

STARTED_AS = os.getpid()
SYSTEM_PROXY = os.environ["FAULT_PROXY_URL"]
FORK_IS_ALLOWED = (
    os.environ.get("OBJC_DISABLE_INITIALIZE_FORK_SAFETY") == "YES"
)  # Read once, as libobjc does.


def system_proxies():
    if os.getpid() != STARTED_AS:
        os._exit(139)
    return {"https": SYSTEM_PROXY}


def _on_event(event, arguments):
    if event == "word_embedder.embed":  # What a hosted embedder's HTTP client does.
        if not FORK_IS_ALLOWED:
            os._exit(134)
        assert urllib.request.getproxies()["https"] == SYSTEM_PROXY


context._default_context._default_context = context._concrete_contexts["spawn"]
urllib.request.getproxies = lambda: urllib.request.getproxies_environment() or system_proxies()
if "dropdex_workers.worker" in sys.orig_argv:
    sys.addaudithook(_on_event)
