"""Uploading, moving, removing and restoring on the status page, in headless Chromium at a phone's size."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    yield page
    if page.locator("#uploads li").count():
        press(page, "Clear the list")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def pick(page, name, text):
    page.set_input_files("#picked", {"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def upload(page, folder):
    page.fill("#folder", folder)
    press(page, "Upload")


def test_a_dropped_folder_joins_the_chosen_files_and_keeps_its_structure(site, phone, tmp_path):
    for path in ("guides/a.txt", "guides/deep/b.txt", "guides/.git/config"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(f"This is {path}.")
    pick(phone, "first.txt", "The first file.")
    driver, data = phone.context.new_cdp_session(phone), {"items": [], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        drag = {"type": step, "x": 50, "y": 50, "data": data | {"files": [str(tmp_path / "guides")]}}
        driver.send("Input.dispatchDragEvent", drag)
    expect(phone.locator("#uploads .path")).to_have_text(["first.txt", "guides/a.txt", "guides/deep/b.txt"])
    upload(phone, "knowledge/HR")
    press(phone, "Use hr")
    expect(phone.locator("#uploads .state")).to_have_text(["searchable"] * 3)
    assert (site.knowledge / "hr/guides/deep/b.txt").exists()


def test_a_clash_shows_both_files_and_an_overwrite_can_be_undone(site, phone):
    row = phone.locator("#uploads li").last
    for answer in ("Keep both", "Overwrite"):
        pick(phone, "leave.txt", "Ten weeks.")
        upload(phone, "hr")
        expect(row).to_contain_text("There now: 25 bytes, modified Sep")
        expect(row).to_contain_text("Yours: 10 bytes")
        press(row, answer)
        expect(row.locator(".state")).to_have_text("searchable")
        expect(row).to_be_focused()
    press(row, "Restore the old file")
    expect(phone.locator("#trash li")).to_contain_text("Overwritten just now · 10 bytes")
    texts = [(site.knowledge / "hr" / name).read_text() for name in ("leave.txt", "leave (2).txt")]
    assert texts == ["Notice is four weeks long", "Ten weeks."]


def test_no_answer_and_no_tap_moves_a_row_of_uploads(site, phone):
    for name in "abc":
        site.write(f"rota/{name}.txt", "Old.")
        pick(phone, f"{name}.txt", "Newer.")
    sent, rows = [], phone.locator("#uploads li")
    phone.route("**/v1/files/rota/b.txt*", lambda route: sent.append(route), times=1)
    upload(phone, "rota")
    expect(rows.locator(".state")).to_have_text(["name taken", "uploading", "name taken"])
    rows.nth(1).evaluate("(row) => row.scrollIntoView({ block: 'center' })")
    last = rows.last.get_by_role("button", name="Overwrite")
    before = last.bounding_box()
    sent[0].continue_()
    expect(rows.nth(1)).to_contain_text("name taken")
    press(rows.first, "Skip")
    expect(rows.first).to_contain_text("not sent")
    assert last.bounding_box() == pytest.approx(before, abs=1)


def test_a_file_is_moved_removed_and_restored(site, phone):
    phone.fill("#find", "wrong")
    phone.locator("#listing a", has_text="wrong.txt").click()
    press(phone, "Move or rename")
    phone.fill("#move-folder", "office")
    press(phone, "Move")
    expect(phone.locator("#drawer-name")).to_have_text("office/wrong.txt")
    press(phone, "Remove")
    press(phone.locator("#choice"), "Remove")
    expect(phone.locator("#drawer")).to_be_hidden()
    assert site.kb.find("gym").total == 0
    press(phone, "Restore office/wrong.txt")
    expect(phone.locator("#listing")).to_contain_text("office/wrong.txt")


def test_an_upload_that_got_no_answer_is_sent_again(phone):
    phone.route("**/v1/files/**", lambda route: route.abort(), times=1)
    pick(phone, "again.txt", "Sent twice.")
    upload(phone, "hr")
    expect(phone.locator("#uploads .state")).to_have_text("searchable")


def test_a_reload_asks_first_and_names_the_files_that_it_dropped(site, phone, browser):
    other, asked = browser.new_page(), []
    other.on("dialog", lambda dialog: asked.append(dialog.type) or dialog.accept())
    other.goto(site.sign_in.link)
    other.click("#folder")
    pick(other, "waiting.txt", "Never sent.")
    other.reload()
    expect(other.locator("#uploads li")).to_contain_text("reloaded before it was sent")
    assert asked == ["beforeunload"]
