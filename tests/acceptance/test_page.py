"""The status page and the HTML report, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from dropdex.tokens import Tokens
from dropdex.web.report import render_html
from tests.harness import Site, require, until

expect.set_options(timeout=60_000)

MARKUP = """<img src=x onerror=alert(1)> {{7*7}} "' &amp; #%41"""
BROKEN_PDF = b"%PDF-1.7\nnothing follows"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("page"), DROPDEX_WORKERS="1", DROPDEX_GRACE_SECONDS="0")
    site.write("handbook/leave.md", "# Leave\n\nParental leave lasts twenty weeks.")
    site.write(
        "handbook/long.md", "".join(f"# Part {n}\n\n{f'Rule {n} holds. ' * 25}\n\n" for n in range(25))
    )
    site.write(f"odd/{MARKUP}.txt", f"Quince jam </p></template></script><script>alert(2)</script> {MARKUP}")
    site.write(f"odd/{MARKUP}.pdf", BROKEN_PDF)
    site.write(f"odd/{'long' * 50}\u202efdp.txt", "x" * 300)
    for number in range(30):
        site.write(f"depot/crate-{number:02}.txt", "A crate.")
    yield site
    site.stop()


@pytest.fixture(scope="module")
def browser():
    chromium = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(site, browser):
    """Fails the test on a script error, a breach of the content policy, or a request to anywhere else."""
    if not site.daemons:
        site.start("up")
    site.url = site.settled().address
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on(
        "request", lambda sent: sent.url.startswith((site.url, "data:", "file:")) or faults.append(sent.url)
    )
    assert page.goto(site.url).ok, site.log
    yield page
    page.close()
    assert not faults


def test_the_page_shows_the_state_and_follows_it_without_disturbing_the_reader(site, page):
    expect(page.locator("h1")).to_have_text("Needs attention")
    expect(page.locator("#troubles")).to_contain_text(site.alert("file_failed").remedy[:20])
    expect(page.locator("#workers")).to_contain_text(until(lambda: site.kb.status().workers)[0].name)
    expect(page.locator("#chart rect.pending").first).to_be_attached()
    expect(page.locator("#chart rect.failed").first).to_be_attached()

    indexed = site.kb.status().counts["indexed"]
    page.fill("#query", "half typed")
    page.focus("#count-failed")
    site.write("handbook/new.txt", "The canteen opens at noon.")
    expect(page.locator("#count-indexed b")).to_have_text(str(indexed + 1))
    expect(page.locator("#count-failed")).to_be_focused()
    expect(page.locator("#query")).to_have_value("half typed")

    page.context.set_offline(True)
    expect(page.get_by_role("alert").first).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()


def test_files_are_filtered_paged_and_opened_by_keyboard(page):
    rows, keys = page.locator("#shelf tbody tr"), page.keyboard
    expect(rows.first).to_contain_text("failed")
    page.focus("#find")
    keys.type("DEPOT crate")
    expect(page.locator("#shelf .pager")).to_contain_text("1–25 of 30")
    page.press("#page-next", "Enter")
    expect(rows).to_have_count(5)
    page.reload()
    expect(rows.first).to_contain_text("crate-25.txt")
    page.go_back()
    expect(rows).to_have_count(25)

    page.fill("#find", "long.md")
    expect(rows).to_have_count(1)
    keys.press("Tab")
    keys.press("Enter")
    drawer = page.get_by_role("dialog")
    expect(drawer.locator(".history")).to_contain_text("indexed")
    expect(drawer.locator(".passage")).to_have_count(20)
    page.press("#chunks-next", "Enter")
    expect(drawer.locator(".passage").first).not_to_contain_text("Rule 0")
    keys.press("Escape")
    expect(rows.get_by_role("link")).to_be_focused()

    keys.press("/")
    keys.type("How long is parental leave?\n")
    expect(page.locator("#hits li").first).to_contain_text("twenty weeks")
    expect(page.locator("#hits")).to_contain_text("The agent is also told")
    page.fill("#scope", "handbook/")
    keys.press("Enter")
    expect(page.locator("#hits")).to_contain_text("trailing slash")


def test_names_and_text_stay_text_and_fit_a_narrow_screen(site, page, tmp_path):
    def is_inert_and_fits():
        assert page.locator("img, body script:not([type=module])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")

    page.set_viewport_size({"width": 320, "height": 700})
    page.fill("#find", "odd/")
    expect(page.locator("#shelf")).to_contain_text(r"\u202efdp.txt")
    page.fill("#query", "quince jam")
    page.keyboard.press("Enter")
    expect(page.locator("#hits .text").first).to_contain_text(f"<script>alert(2)</script> {MARKUP}")
    page.locator("#hits a").first.click()
    expect(page.locator("#file-name")).to_have_text(f"odd/{MARKUP}.txt")
    is_inert_and_fits()
    page.goto(page.url.replace("find=odd", f"find={MARKUP[:35]}"))
    is_inert_and_fits()

    (report := tmp_path / "report.html").write_text(render_html(site.kb.status()), encoding="utf-8")
    page.goto(report.as_uri())
    expect(page.locator("#failed")).to_contain_text(f"odd/{MARKUP}.pdf")
    assert page.locator("tbody tr").count() == len(site.kb.status().files)
    assert page.locator("script, button").count() == 0
    is_inert_and_fits()


def test_the_buttons_retry_a_file_and_acknowledge_an_alert(site, page):
    def failures():
        return sum(event.event == "failed" for event in site.kb.status(f"odd/{MARKUP}.pdf").files[0].history)

    before = failures()
    page.get_by_role("button", name="Retry").press("Enter")
    until(lambda: failures() > before, what="a second reading")
    page.get_by_role("button", name="Acknowledge file_failed").press("Enter")
    expect(page.locator("#troubles")).to_contain_text("acknowledged")
    assert site.kb.status().healthy
    site.write(f"odd/{MARKUP}.pdf", BROKEN_PDF + b"!")  # The acknowledgement was for the old version.
    expect(page.locator("h1")).to_have_text("Needs attention")


def test_proposed_facts_are_shown_with_what_they_replace_and_approved_or_rejected(site, page):
    old = site.kb.remember("Prefers email.", scope="customer/asha")
    site.kb.propose("Prefers phone.", scope="customer/asha", replaces=old.id)
    site.kb.propose(MARKUP, scope="customer/asha", source=MARKUP, categories=[MARKUP])
    panel = page.locator("#proposals")
    expect(panel).to_contain_text("Replaces Prefers email.")
    expect(panel.locator(".text").last).to_have_text(MARKUP)
    panel.get_by_role("button", name="Reject: <img").press("Enter")
    expect(panel.locator("li")).to_have_count(1)
    panel.get_by_role("button", name="Approve").press("Enter")
    expect(panel).to_be_hidden()
    until(lambda: [fact.text for fact in site.kb.facts()] == ["Prefers phone."])


@pytest.fixture
def tokens(site):
    yield (tokens := Tokens(site.state))
    tokens.path.unlink()  # Only that and a restart open the page again.
    site.stop()


def test_a_token_is_asked_for_and_shows_only_its_scopes(page, tokens):
    token, _ = tokens.create("guest", ["odd"])
    expect(page.locator("#token")).to_be_focused()
    assert "crate" not in page.content()
    page.keyboard.type("ddx_wrong\n")
    expect(page.locator("#refused")).to_contain_text("unknown")
    page.keyboard.type(f"{token}\n")
    expect(page.locator("#shelf tbody tr")).to_have_count(3)
    assert page.reload().status == 401  # The tab still has the token, and the address never does.
    expect(page.locator("#viewer")).to_contain_text("read-only")
    assert page.locator("[data-post], #chart").count() == 0 and token not in page.url
    tokens.revoke("guest")
    expect(page.locator("#refused")).to_contain_text("revoked")
    expect(page.locator("#shelf")).to_have_count(0)
