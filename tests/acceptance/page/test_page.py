"""The status page and the HTML report, in headless Chromium."""

from dataclasses import replace
from urllib.parse import urlencode
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from dropdex.errors import Problem
from dropdex.model.results.reports import FileReport, Progress
from dropdex.web import owner
from dropdex.web.rendering import render_html
from dropdex.web.tokens import TokenStore
from tests.acceptance.page.conftest import BROKEN_PDF, MARKUP, POLL_SOONER
from tests.harness import until
from tests.parts import pdf

pytestmark = pytest.mark.slow


def rows(page):
    return page.locator("#listing tbody tr")


def filter_files(page, text, count):
    page.fill("#find", text)
    expect(rows(page)).to_have_count(count)


def search(page, query):
    page.fill("#query", query)
    page.keyboard.press("Enter")


def test_the_page_shows_a_failure_first_with_its_remedy(site, page):
    expect(page.locator("h1")).to_have_text("Needs attention")
    expect(page.locator("#problems")).to_contain_text(site.alert("file_failed").remedy[:20])
    expect(rows(page).first).to_contain_text("failed")


def test_the_page_lists_the_workers(site, page):
    expect(page.locator("#workers")).to_contain_text(until(lambda: site.kb.status().workers)[0].name)


def test_the_chart_shows_stored_chunks_and_failures(page):
    expect(page.locator("#chart rect.pending").first).to_be_attached()
    expect(page.locator("#chart rect.failed").first).to_be_attached()


def test_a_refresh_keeps_the_focus_and_typed_text(site, page):
    indexed = site.kb.status().counts["indexed"]
    page.fill("#query", "half typed")
    page.focus("#count-failed")
    site.write("handbook/new.txt", "The canteen opens at noon.")
    expect(page.locator("#count-indexed b")).to_have_text(str(indexed + 1))
    expect(page.locator("#count-failed")).to_be_focused()
    expect(page.locator("#query")).to_have_value("half typed")


def test_a_banner_shows_while_the_watcher_is_unreachable(page):
    page.context.set_offline(True)
    expect(page.get_by_role("alert").first).to_contain_text("not responding")
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()


@pytest.fixture
def second_page(page):
    """The last 5 of 30 filtered files, reached by keyboard."""
    page.focus("#find")
    page.keyboard.type("DEPOT crate")
    # A prefix of the text matches the same 30 files, so wait for the link that has the whole text.
    expect(page.locator("#page-next")).to_have_attribute("href", "?find=DEPOT+crate&page=2")
    expect(page.locator("#listing .pager")).to_contain_text("1–25 of 30")
    page.press("#page-next", "Enter")
    expect(rows(page)).to_have_count(5)
    return page


def test_next_keeps_the_focus_and_the_filter_and_page_number_survive_a_reload(second_page):
    expect(second_page.locator("#page-next")).to_be_focused()
    second_page.reload()
    expect(rows(second_page).first).to_contain_text("crate-25.txt")


def test_the_back_button_returns_to_the_previous_page_of_files(second_page):
    second_page.go_back()
    expect(rows(second_page)).to_have_count(25)


def test_paging_right_after_typing_is_not_undone(page):
    url = page.evaluate("""async () => {
        document.getElementById("find").dispatchEvent(new Event("input", { bubbles: true }));
        document.getElementById("page-next").click();
        await new Promise((resolve) => setTimeout(resolve, 151)); // Runs after the filter's 150 ms timer.
        return location.search;
    }""")
    assert url == "?page=2"


@pytest.fixture
def drawer(page):
    """The details of a file with 25 chunks, opened by keyboard."""
    filter_files(page, "long.md", 1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(drawer := page.get_by_role("dialog")).to_be_visible()
    return drawer


def test_the_drawer_shows_a_files_history(drawer):
    expect(drawer.locator(".history")).to_contain_text("indexed")


def test_the_drawer_pages_through_chunks(page, drawer):
    expect(drawer.locator(".passage")).to_have_count(20)
    page.press("#chunks-next", "Enter")
    expect(drawer.locator(".passage").first).not_to_contain_text("Rule 0")


def test_the_next_chunks_start_in_view_and_have_the_focus(page, drawer):
    page.click("#chunks-next")
    expect(drawer.locator(".passage")).to_have_count(5)
    expect(page.locator("#chunks")).to_be_focused()
    expect(page.locator("#chunks")).to_be_in_viewport()
    expect(drawer.locator(".passage").first).to_be_in_viewport()


def test_an_open_file_that_shrinks_still_shows_its_chunks(site, page):
    site.write("handbook/shrinks.md", (site.knowledge / "handbook/long.md").read_text())
    site.settled()
    page.goto(f"{site.url}/?file=handbook/shrinks.md")
    page.press("#chunks-next", "Enter")
    expect(page.locator("#drawer .passage")).to_have_count(5)
    site.write("handbook/shrinks.md", "One line is left.")
    expect(page.locator("#drawer .text")).to_have_text(["One line is left."])


def test_a_link_to_a_missing_file_says_so(site, page):
    page.goto(f"{site.url}/?file=handbook/gone.md")
    expect(page.get_by_role("dialog")).to_contain_text("There is no file handbook/gone.md")


@pytest.mark.parametrize("name", ["head", "chunks"])
def test_a_files_name_does_not_collide_with_an_id_of_the_page(site, page, name):
    site.write(name, "Text.")
    page.goto(f"{site.url}/?file=handbook/long.md&find={name}")
    expect(rows(page)).to_have_count(1)
    expect(page.locator("#drawer .passage")).to_have_count(20)
    ids = page.eval_on_selector_all("[id]", "(all) => all.map(({ id }) => id)")
    assert len(ids) == len(set(ids))
    (site.knowledge / name).unlink()


def test_escape_closes_the_drawer_and_focuses_the_files_link(page, drawer):
    page.keyboard.press("Escape")
    expect(drawer).to_be_hidden()
    expect(rows(page).get_by_role("link")).to_be_focused()


def test_closing_the_drawer_does_not_take_the_focus_back_from_an_input(page, drawer):
    focused = drawer.evaluate("""async (drawer) => {
        drawer.close();
        document.getElementById("query").focus();
        await new Promise((resolve) => drawer.addEventListener("close", resolve));
        return document.activeElement.id;
    }""")
    assert focused == "query"


def test_the_slash_key_starts_a_search_that_shows_hits_and_warnings(page):
    page.keyboard.type("/How long is parental leave?\n")
    expect(page.locator("#hits li").first).to_contain_text("twenty weeks")
    expect(page.locator("#hits")).to_contain_text("Warning for the agent")


def test_a_search_with_an_invalid_scope_shows_the_error(page):
    page.fill("#scope", "handbook/")
    search(page, "leave")
    expect(page.locator("#hits")).to_contain_text("write 'handbook'")


def test_a_search_is_in_the_address_and_a_hit_opens_its_file_at_the_passage(page):
    search(page, "Rule 23 holds")
    expect(page.locator("#hits li").first).to_contain_text("Rule 23")
    page.reload()
    page.locator("#hits a").first.click()
    expect(page.locator(".passage.marked")).to_have_count(1)
    expect(page.locator(".passage.marked")).to_contain_text("Rule 23")
    expect(page.locator(".passage.marked")).to_be_in_viewport()


def test_search_offers_the_scopes_and_says_what_an_agent_is_told(page):
    expect(page.locator("#scopes option[value=handbook]")).to_be_attached()
    search(page, "zebra migration")
    expect(page.locator("#hits")).to_contain_text("No passage matches")
    page.fill("#scope", "handbook/leave.md")
    search(page, "zebra migration")
    expect(page.locator("#hits")).to_contain_text("Each is a weak match")
    page.fill("#scope", "handbok")
    search(page, "leave")
    expect(page.locator("#hits")).to_contain_text("No file in handbok is searchable")


def test_closing_a_file_leaves_no_entry_in_the_history(page, drawer):
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "file=" not in url)
    page.go_forward()
    expect(drawer).to_be_visible()


def test_a_link_shows_its_page_until_the_file_changes(site, page):
    site.write("cited.pdf", pdf("The cover.", "Hotels cost 140 a night."))
    hits = until(lambda: site.kb.search("hotels", scopes="cited.pdf").hits)
    page.goto(hits[0].url)
    expect(page.get_by_alt_text("Page 2")).to_be_visible()
    site.write("cited.pdf", pdf("The cover.", "Taxis need a receipt."))
    expect(page.locator("#changed")).to_be_visible()
    assert page.locator("#drawer :is(img, .marked)").count() == 0
    (site.knowledge / "cited.pdf").unlink()
    until(lambda: "cited.pdf" not in [file.path for file in site.kb.status().files])


def test_on_a_phone_the_panel_keeps_its_name_and_the_outage_in_view(page, drawer):
    page.set_viewport_size({"width": 390, "height": 700})
    drawer.evaluate("(drawer) => drawer.scrollBy(0, 2000)")
    page.context.set_offline(True)
    expect(drawer.get_by_role("alert")).to_be_in_viewport()
    expect(drawer.locator("#drawer-name")).to_be_in_viewport()


def test_an_outage_keeps_the_open_file(page, drawer):
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_have_text("offline")
    expect(drawer.locator(".passage")).to_have_count(20)


@pytest.mark.parametrize("text", ["corrupt", "file_failed", "*.pdf", "./knowledge/odd/*.PDF"])
def test_the_filter_takes_codes_patterns_and_pasted_paths(page, text):
    filter_files(page, text, 1)


def test_dropped_files_become_searchable_or_fail_with_their_cause(site, page):
    drop = """(files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.evaluate(drop, [["Café #1.txt", "\u202bשלום\u202c Tea is at four."], ["notes.pages", "\0\1\2"]])
    page.keyboard.type("inbox\n")
    uploads = page.locator("#uploads li")
    expect(uploads.locator(".state")).to_have_text(["searchable", "skipped"])
    expect(uploads.last).to_contain_text("Save it as DOCX or PDF")
    filter_files(page, "cafe", 1)
    search(page, "When is tea?")
    expect(page.locator("#hits .text").first).to_contain_text("Tea is at four")
    expect(page.locator("#hits .text").first).not_to_contain_text("u202")
    page.evaluate(drop, [["Café #1.txt", "Tea is at five."]])
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Overwrite").click()
    expect(uploads.last.locator(".state")).to_have_text("searchable")
    assert (site.knowledge / "inbox/Café #1.txt").read_text() == "Tea is at five."


@pytest.fixture
def narrow(page):
    page.set_viewport_size({"width": 320, "height": 700})
    return page


def assert_escaped_and_fits(page):
    assert page.locator("img, body script:not([type=module])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_file_names_are_escaped_and_fit_a_narrow_screen(narrow):
    filter_files(narrow, "odd/", 3)
    expect(narrow.locator("#listing")).to_contain_text(r"\u202efdp.txt")
    assert_escaped_and_fits(narrow)


def test_hits_and_the_drawer_are_escaped_and_fit_a_narrow_screen(narrow):
    search(narrow, "quince jam")
    expect(narrow.locator("#hits .text").first).to_contain_text(f"<script>alert(2)</script> {MARKUP}")
    narrow.locator("#hits a").first.click()
    expect(narrow.locator("#drawer-name")).to_have_text(f"odd/{MARKUP}.txt")
    assert_escaped_and_fits(narrow)


def test_markup_in_the_url_is_escaped(site, narrow):
    narrow.goto(f"{site.url}/?{urlencode({'find': MARKUP, 'file': f'odd/{MARKUP}.txt'})}")
    expect(narrow.locator("#find")).to_have_value(MARKUP)
    expect(narrow.locator("#drawer-name")).to_have_text(f"odd/{MARKUP}.txt")
    assert_escaped_and_fits(narrow)


@pytest.fixture
def report(site, narrow, tmp_path):
    (file := tmp_path / "report.html").write_text(render_html(site.kb.status()), encoding="utf-8")
    narrow.goto(file.as_uri())
    return narrow


def test_the_report_lists_every_file(site, report):
    expect(report.locator("#failed")).to_contain_text(f"odd/{MARKUP}.pdf")
    assert report.locator("tbody tr").count() == len(site.kb.status().files)


def test_the_report_is_static_and_fits_a_narrow_screen(report):
    assert report.locator("script, button").count() == 0
    assert_escaped_and_fits(report)


def test_right_to_left_folders_are_in_order_in_paths_and_messages(site, page):
    path = "אאא/בבב/גגג.pdf"
    problem = Problem("corrupt", f"A copy of {path} is cut short.", "Copy it again.")
    page.goto("about:blank")  # Otherwise the live page's timers would run on in the report.
    page.set_content(
        render_html(replace(site.kb.status(), files=[FileReport(path, "failed", problem=problem)]))
    )
    lefts = page.locator("#failed td bdi:not(.path)").evaluate_all(
        "(all) => all.map((each) => each.offsetLeft)"
    )
    assert len(lefts) == 6 and lefts[0] < lefts[1] < lefts[2] and lefts[3] < lefts[4] < lefts[5]


def test_progress_counts_the_files_as_the_summary_does(site):
    files = [FileReport("a.txt", "pending", provisional=True)]
    status = site.kb.status()
    estimate = Progress(files_left=9, chunks_left=9, chunks_per_second=1, seconds_left=9, files_provisional=9)
    html = render_html(replace(status, files=files, counts=status.counts | {"pending": 1}, progress=estimate))
    assert "Searchable by keywords</dt><dd>1<" in html


def test_the_retry_button_reads_a_file_again(site, page):
    def failures():
        return sum(event.event == "failed" for event in site.kb.status(f"odd/{MARKUP}.pdf").files[0].history)

    before = failures()
    page.get_by_role("button", name="Retry").press("Enter")
    until(lambda: failures() > before, what="a second attempt")


def test_the_acknowledge_button_silences_an_alert_until_the_file_changes(site, page):
    page.get_by_role("button", name="Acknowledge file_failed").press("Enter")
    expect(page.locator("#problems")).to_contain_text("acknowledged")
    assert site.kb.status().healthy
    site.write(f"odd/{MARKUP}.pdf", BROKEN_PDF + b"!")
    expect(page.locator("h1")).to_have_text("Needs attention")


def test_a_proposal_is_escaped_and_can_be_rejected(site, page):
    other = site.kb.propose("Has moved.", scope="customer/ben")
    site.kb.propose(MARKUP, scope="customer/ben", source=MARKUP, categories=[MARKUP])
    panel = page.locator("#proposals")
    expect(panel.locator(".text")).to_have_text(["Has moved.", MARKUP])
    panel.get_by_role("button", name="Reject: <img").press("Enter")
    expect(panel.locator(".done .used")).to_have_text("Rejected")
    assert site.kb.facts(scope="customer/ben") == []
    site.kb.reject(other.id)


def test_a_proposal_shows_what_it_replaces_and_its_approval_can_be_undone(site, page):
    old = site.kb.remember("Prefers email.", scope="customer/asha")
    site.kb.propose("Prefers phone.", scope="customer/asha", replaces=old.id)
    panel = page.locator("#proposals")
    expect(panel).to_contain_text("Replaces Prefers email.")
    panel.get_by_role("button", name="Approve").press("Enter")
    expect(page.locator("#toast")).to_have_text("Approved: Prefers phone.")
    until(lambda: [fact.text for fact in site.kb.facts()] == ["Prefers phone."])
    expect(page.locator("#saved")).to_contain_text("Undo approval")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#saved .text")).to_have_text(["Prefers email."])
    expect(panel.get_by_role("button", name="Approve")).to_have_text("Approve")
    assert [fact.replaces for fact in site.kb.facts(proposed=True)] == [old.id]
    site.kb.purge("customer/asha")


@pytest.fixture
def propose(site):
    """Proposes facts in a scope of its own, and removes them afterwards."""
    yield lambda *texts, **more: [site.kb.propose(text, scope="desk", **more) for text in texts]
    site.kb.purge("desk")


def point_at(page, selector):
    """Returns a function that gives the id of what is under the pointer."""
    page.hover(selector)
    box = page.locator(selector).bounding_box()
    centre = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    return lambda: page.evaluate("(centre) => document.elementFromPoint(...centre).id", centre)


def test_proposals_are_paged_and_the_page_number_is_in_the_address(site, page, propose):
    made = propose(*(f"Seat {number} is free." for number in range(12)))
    expect(page.locator("#proposals .pager")).to_contain_text("1–10 of 12")
    page.click("#proposals-next")
    expect(page.locator("#proposals .text")).to_have_text(["Seat 10 is free.", "Seat 11 is free."])
    page.reload()
    expect(page.locator("#proposals .pager")).to_contain_text("11–12 of 12")
    page.click("#proposals-previous")
    expect(page.locator("#proposals .text")).to_have_count(10)
    expect(page.locator("#proposals h2")).to_be_in_viewport()
    page.click("#proposals-next")
    page.mouse.move(0, 0)
    for proposal in made[-2:]:
        site.kb.reject(proposal.id)
    page.wait_for_url("**/?proposals=1")


def test_a_proposal_shows_a_saved_fact_that_it_may_conflict_with(site, page, propose):
    site.kb.remember("The discount is 10 percent.", scope="desk")
    propose("The discount is 15 percent.", "Parking is behind the station.")
    expect(page.locator(".proposal")).to_have_count(2)
    expect(page.locator(".proposal .conflict q")).to_have_text(["The discount is 10 percent."])


def test_a_second_correction_shows_the_first_as_what_it_replaces(site, page, propose):
    old = site.kb.remember("Sits by the door.", scope="desk")
    first, _ = propose("Sits upstairs.", "Sits at home.", replaces=old.id)
    expect(page.get_by_text("Another proposal corrects the same fact")).to_have_count(2)
    page.click(f"#approve-{first.id}")
    expect(page.locator(".proposal:not(.done) del")).to_have_text(["Sits upstairs."])


@pytest.fixture
def phone(site, browser, page):
    page.goto("data:,")
    phone = browser.new_page(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    phone.add_init_script(POLL_SOONER)
    phone.on("pageerror", lambda error: page.errors.append(error))
    yield phone
    phone.close()


def test_a_tap_approves_the_fact_that_was_there_whatever_happened_meanwhile(site, phone, propose):
    def places():
        return [phone.locator(f"#approve-{fact.id}").bounding_box() for fact in made[2:6]]

    def tap(box):
        phone.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    made = propose(*(f"Seat {number} is free." for number in range(7)))
    phone.goto(site.sign_in.link)
    phone.locator(f"#approve-{made[3].id}").evaluate("(button) => button.scrollIntoView({ block: 'center' })")
    _, withdrawn, first, second = before = places()
    propose("A late one.")
    site.kb.reject(made[3].id)
    site.write("depot/torn.docx", b"PK\3\4")
    expect(phone.locator("#problems")).to_contain_text("torn.docx")
    expect(phone.locator(".proposal").last).to_contain_text("A late one.")
    expect(phone.locator(".proposal.gone")).to_have_count(1)
    tap(withdrawn)
    tap(first)
    expect(phone.locator("#saved .text")).to_have_text(["Seat 4 is free."])
    assert places() == [pytest.approx(box, abs=1) for box in before]
    tap(second)
    until(lambda: len(site.kb.facts("desk")) == 2)
    assert [fact.text for fact in site.kb.facts("desk")] == ["Seat 4 is free.", "Seat 5 is free."]
    expect(phone.locator(".proposal.done")).to_have_count(2)
    phone.tap("#paused")
    expect(phone.locator(".proposal")).to_have_count(5)
    (site.knowledge / "depot/torn.docx").unlink()


def test_a_shared_search_opens_at_its_hits_on_a_phone(site, phone):
    phone.goto(site.sign_in.link.replace("#", "?q=parental+leave#"))
    expect(phone.locator("#hits a").first).to_be_in_viewport()


def test_hits_that_arrive_move_no_row(site, page, propose):
    site.kb.remember("Drinks tea.", scope="desk")
    sent, forget = [], page.get_by_role("button", name="Forget")
    page.route("**/page/search", lambda route: sent.append(route), times=1)
    search(page, "parental leave")
    forget.scroll_into_view_if_needed()
    before = forget.bounding_box()
    sent[0].continue_()
    expect(page.locator("#hits li").first).to_contain_text("twenty weeks")
    assert forget.bounding_box() == pytest.approx(before, abs=1)


def test_a_saved_fact_can_be_found_and_forgotten(site, page, propose):
    for text in ("Takes the early train.", "Drinks tea."):
        site.kb.remember(text, scope="desk")
    page.fill("#fact", "DESK train")
    expect(page.locator("#saved .text")).to_have_text(["Takes the early train."])
    page.evaluate("() => { window.confirm = (question) => question.includes('early train'); }")
    page.get_by_role("button", name="Forget").click()
    expect(page.locator("#toast")).to_contain_text("Forgotten")
    assert [fact.text for fact in site.kb.facts("desk")] == ["Drinks tea."]


def test_back_returns_to_the_search_before_and_signing_out_clears_the_address(site, page):
    for query in ("parental leave", "quince jam"):
        search(page, query)
    page.go_back()
    expect(page.locator("#query")).to_have_value("parental leave")
    expect(page.locator("#hits li").first).to_contain_text("twenty weeks")
    page.click("#sign-out")
    assert page.url == f"{site.url}/"
    page.go_forward()
    page.wait_for_url(f"{site.url}/")


def test_a_proposal_is_not_approved_if_it_has_come_to_replace_another_fact(site, page, propose):
    old = site.kb.remember("The limit is 100.", scope="desk")
    (proposal,) = propose("The limit is 300.", replaces=old.id)
    sent = []
    page.route("**/page/approve", lambda route: sent.append(route), times=1)
    page.click(f"#approve-{proposal.id}")
    site.kb.remember("The limit is 0.", scope="desk", replaces=old.id)
    page.hover("h1")
    sent[0].continue_()
    expect(page.locator("#toast")).to_contain_text("not approved")
    expect(page.locator(".proposal del")).to_have_text("The limit is 0.")
    assert [fact.text for fact in site.kb.facts("desk")] == ["The limit is 0."]


def test_an_edit_above_does_not_move_the_passage_under_the_pointer(site, page):
    text = (site.knowledge / "handbook/long.md").read_text()
    site.write("handbook/grows.md", text)
    site.settled()
    page.goto(f"{site.url}/?file=handbook/grows.md")
    id = page.locator("#drawer .passage").nth(5).get_attribute("id")
    page.hover(f"#{id}")
    before = page.locator(f"#{id}").bounding_box()["y"]
    site.write("handbook/grows.md", f"# New\n\n{'A new rule holds. ' * 25}\n\n{text}")
    expect(page.locator("#drawer .passage").first).to_contain_text("A new rule")
    assert page.locator(f"#{id}").bounding_box()["y"] == pytest.approx(before, abs=2)
    (site.knowledge / "handbook/grows.md").unlink()


def test_what_arrives_above_and_below_the_pointer_is_shown_and_moves_nothing(site, page, propose):
    (first,) = propose("One.")
    pointed = point_at(page, f"#approve-{first.id}")
    propose("Two.")
    site.write("depot/locked.pdf", BROKEN_PDF + b"?")
    expect(page.locator("#problems")).to_contain_text("depot/locked.pdf")
    expect(page.locator("#proposals .text")).to_have_count(2)
    assert pointed() == f"approve-{first.id}"
    (site.knowledge / "depot/locked.pdf").unlink()


def test_an_approval_does_not_move_the_button_that_the_pointer_went_on_to(page, propose):
    first, second, _ = propose("One.", "Two.", "Three.")
    sent = []
    page.route("**/page/approve", lambda route: sent.append(route), times=1)
    page.click(f"#approve-{first.id}")
    pointed = point_at(page, f"#approve-{second.id}")
    sent[0].continue_()
    expect(page.locator("#toast")).to_have_text("Approved: One.")
    page.wait_for_function("() => !document.querySelector('#proposals [aria-busy]')")
    assert pointed() == f"approve-{second.id}"


def test_the_sign_in_link_leaves_no_token_in_the_address(site, page):
    assert page.url == f"{site.url}/"


def test_the_file_that_a_browser_is_given_signs_the_owner_in(site, page):
    page.click("#sign-out")
    page.goto(owner.redirect_file(site.state, site.sign_in).as_uri())
    expect(page.locator("#viewer")).to_contain_text("owner")


def test_the_link_signs_in_a_tab_that_shows_the_sign_in_form(site, page):
    page.click("#sign-out")
    page.goto(site.sign_in.link)
    expect(page.locator("#viewer")).to_contain_text("owner")
    assert page.url == f"{site.url}/"


class TestWithTokens:
    @pytest.fixture(scope="class")
    @staticmethod
    def tokens(site):
        return TokenStore(site.state)

    @pytest.fixture
    def token(self, page, tokens):
        """A read-only token for odd/. The page shows the sign-in form."""
        token, _ = tokens.create(f"guest-{uuid4().hex[:8]}", ["odd"])
        page.click("#sign-out")
        expect(page.locator("#token")).to_be_focused()
        return token

    @pytest.fixture
    def signed_in(self, page, token):
        page.keyboard.type(f"{token}\n")
        expect(rows(page).first).to_be_visible()
        return page

    @pytest.mark.usefixtures("token")
    def test_the_page_hides_the_files_and_asks_for_a_token(self, page):
        assert "crate" not in page.content()

    @pytest.mark.usefixtures("token")
    @pytest.mark.parametrize("address", ["", "?file=handbook/leave.md"])
    def test_a_wrong_token_is_refused(self, site, page, address):
        page.goto(f"{site.url}/{address}")
        page.focus("#token")
        page.keyboard.type("ddx_wrong\n")
        expect(page.locator("#refused")).to_contain_text("unknown")

    def test_a_scoped_token_shows_only_its_files_and_no_chart(self, signed_in):
        expect(rows(signed_in)).to_have_count(3)
        assert signed_in.locator("#chart").count() == 0

    def test_a_read_only_token_gets_no_action_buttons(self, signed_in):
        expect(signed_in.locator("#viewer")).to_contain_text("read-only")
        assert signed_in.locator("[data-post]").count() == 0

    def test_the_token_survives_a_reload_and_is_not_in_the_url(self, signed_in, token):
        assert signed_in.reload().status == 401  # Only the page's script can send the token.
        expect(rows(signed_in)).to_have_count(3)
        assert token not in signed_in.url

    def test_revoking_the_token_signs_the_page_out(self, signed_in, tokens, token):
        tokens.revoke(token)
        expect(signed_in.locator("#refused")).to_contain_text("revoked")
        expect(signed_in.locator("#listing")).to_have_count(0)
