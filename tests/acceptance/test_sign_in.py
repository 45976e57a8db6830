"""The owner's sign-in link, and tokens after a restore."""

import os
import pty
import re
import shutil
import subprocess

import pytest

import dropdex
from tests.harness import COMMAND, until


@pytest.fixture
def terminal(site):
    """Runs a command on a terminal, and returns the first link that it prints there."""
    ours, theirs = pty.openpty()

    def run(*arguments, **env):
        options = {"cwd": site.root, "env": site.env | env, "stdout": theirs, "stderr": theirs}
        site.daemons.append(subprocess.Popen([COMMAND, *arguments], **options))
        shown = []

        def link():
            os.set_blocking(ours, False)
            with open(ours, "rb", closefd=False) as screen:
                shown.append(screen.read() or b"")
            return re.search(r"(http://\S+)/#token=(\S+)\s", b"".join(shown).decode(errors="replace"))

        return until(link).groups()

    yield run
    site.stop()
    os.close(ours)
    os.close(theirs)


def test_the_terminal_and_dropdex_open_give_the_owner_a_link_that_ends_with_the_watcher(site, terminal):
    address, token = terminal("watch")
    assert dropdex.connect(address, token=token).status().watching
    assert site.run("open", code=0).stdout == f"{address}/#token={token}\n"

    (browser := site.root / "browser").write_text(
        '#!/bin/sh\necho "$@" > "$0.new" && mv "$0.new" "$0.arguments"\n'
    )
    browser.chmod(0o755)
    terminal("open", BROWSER=str(browser))
    until((site.root / "browser.arguments").exists)
    assert (site.root / "browser.arguments").read_text() == f"{(site.state / 'open.html').as_uri()}\n"

    site.stop()
    assert site.json("open", code=3)["error"]["code"] == "not_watching"


@pytest.mark.slow
def test_after_a_restore_a_person_is_told_and_a_revoked_token_stays_out(site, hook, tmp_path):
    site.configure(f'alert_urls = ["{hook.url}"]')
    site.write("a.txt", "The lighthouse is painted every spring.")
    site.sync()
    tokens = {name: site.json("token", "create", name)["token"] for name in ("crew", "leaked")}
    shutil.copytree(site.state, tmp_path / "backup")
    site.run("token", "revoke", "leaked", code=0)
    shutil.rmtree(site.state)
    shutil.copytree(tmp_path / "backup", site.state)
    site.start("up")

    def answer(name):
        try:
            return (
                dropdex.connect(site.sign_in.address, token=tokens[name]).search("lighthouse").hits[0].source
            )
        except dropdex.DropdexError as error:
            return error.problem.code

    assert "dropdex token confirm" in until(lambda: hook.heard("tokens_waiting"))[0]["remedy"]
    assert (answer("crew"), answer("leaked")) == ("token_waiting", "token_waiting")
    assert site.run("token", "list").stdout.count("waits") == 2
    site.run("token", "revoke", "leaked", code=0)
    assert [grant["name"] for grant in site.json("token", "confirm", "--all")["confirmed"]] == ["crew"]
    assert (answer("crew"), answer("leaked")) == ("a.txt", "bad_token")
    until(lambda: hook.heard("tokens_waiting", "resolved"))
