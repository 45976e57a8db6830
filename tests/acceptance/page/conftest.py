import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import Site, require

expect.set_options(timeout=60_000)

MARKUP = """<img src=x onerror=alert(1)> {{7*7}} "' &amp; #%41"""
BROKEN_PDF = b"%PDF-1.7\nnothing follows"
POLL_SOONER = (
    "(set => setTimeout = (call, ms, ...more) => set(call, ms === 2000 ? 400 : ms, ...more))(setTimeout)"
)


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("page"), DROPDEX_WORKERS="1", DROPDEX_GRACE_SECONDS="0")
    site.write("handbook/leave.md", "# Leave\n\nParental leave lasts twenty weeks.")
    site.write(
        "handbook/long.md", "".join(f"# Part {n}\n\n{f'Rule {n} holds. ' * 25}\n\n" for n in range(25))
    )
    site.write(f"odd/{MARKUP}.txt", f"Quince jam </p></template></script><script>alert(2)</script> {MARKUP}")
    site.write(f"odd/{MARKUP}.pdf", BROKEN_PDF)
    site.write(f"odd/{'long' * 50}\u202efdp.txt", "x" * 300)
    os.utime(site.write("hr/leave.txt", "Notice is four weeks long"), (1e9, 1e9))
    site.write("hr/wrong.txt", "The gym shuts at dusk.")
    for number in range(30):
        site.write(f"depot/crate-{number:02}.txt", "A crate.")
    yield site
    site.stop()


@pytest.fixture(scope="package")
def browser():
    chromium = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="package")
def tab(browser):
    """One tab for all tests, because each new one starts a process."""
    tab = browser.new_page()
    tab.add_init_script(POLL_SOONER)
    tab.errors, tab.allowed = [], ()
    tab.on("pageerror", lambda error: tab.errors.append(error))
    tab.on("dialog", lambda dialog: tab.errors.append(dialog.message) or dialog.dismiss())
    tab.on("console", lambda line: "Content Security Policy" in line.text and tab.errors.append(line.text))
    tab.on("request", lambda sent: sent.url.startswith(tab.allowed) or tab.errors.append(sent.url))
    return tab


@pytest.fixture
def page(site, tab):
    """Fails the test on a script error, a content policy violation, or a request to another address."""
    if not site.daemons:
        site.start("up")
    site.url = site.settled().address
    tab.allowed += (site.url, "data:", "file:")
    tab.errors.clear()
    tab.context.set_offline(False)
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.mouse.move(0, 0)
    # So that the link loads the page, and does not only change its fragment. Another site would start a process.
    tab.goto(f"{site.url}/healthz")
    tab.goto(site.sign_in.link)
    expect(tab.locator("#viewer")).to_contain_text("owner")
    yield tab
    assert not tab.errors
