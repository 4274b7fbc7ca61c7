"""Working on documents: notes, arranging and splitting pages, bundles, and share links."""

import pytest
from files import pages_of, pdf
from office import CLAIM
from playwright.sync_api import expect
from steps import (
    add_note,
    apply_to_ticked,
    around,
    download,
    drag_over,
    drawn,
    expect_loaded,
    fetch_as_outsider,
    follow,
    heading,
    notices,
    press,
    search,
    share,
    sheet,
    unfold,
)

PARTS = ["First comes the notice", "Second comes the estimate", "Third comes the invoice", "Fourth comes the receipt"]


def downloaded_pages(page):
    return pages_of(download(page).path().read_bytes())


def test_notes_have_an_author_and_a_time_are_found_and_leave_the_file_alone(page, office):
    page.goto(office.put("NOTED", "file.pdf", pdf(*PARTS)).address)
    add_note(page, "Ask the glazier about this")
    page.get_by_label("On page").fill("3")
    add_note(page, "The total looks inflated")
    notes = page.locator(".note")
    expect(notes).to_contain_text(["Ask the glazier about this", "The total looks inflated"])
    expect(notes.first).to_contain_text("adjuster")
    expect(notes.first.locator("time")).to_be_visible()
    assert download(page).path().read_bytes() == pdf(*PARTS)

    search(page, office, "glazier")
    expect(page.locator("article h2")).to_have_text(["file.pdf"])
    follow(page, "file.pdf")
    drawn(page, 1)
    follow(page, "Page 3")
    expect(drawn(page, 3)).to_be_in_viewport()

    notes.first.get_by_role("button", name="Remove").click()
    expect(notes).to_have_count(1)
    follow(page, "Full history")
    expect(page.locator("tbody tr")).to_contain_text(["Note removed", "Note added", "Note added", "Created"])
    search(page, office, "glazier")
    expect(heading(page)).to_have_text("0 documents")


@pytest.mark.parametrize("turns", [0, 1])
def test_a_note_stays_on_the_area_that_was_dragged_over_however_the_page_was_turned(page, office, turns):
    page.goto(office.put("AREA", "file.pdf", pdf(*PARTS)).address)
    drawn(page, 1)
    press(page, "Next page")
    for _ in range(turns):
        press(page, "Rotate")
    unfold(page, "Notes")
    press(page, "Mark an area")
    word = sheet(page, 2).get_by_text("estimate")
    drag_over(page, around(word))
    expect(page.get_by_label("On page")).to_have_value("2")
    add_note(page, "Which one?")

    area = sheet(page, 2).get_by_title("Which one?")
    expect(area).to_be_in_viewport()
    assert around(word) == pytest.approx(area.bounding_box(), abs=4)


def test_pages_are_turned_reordered_and_dropped_as_a_new_version(page, office):
    page.goto(office.put("ARRANGED", "file.pdf", pdf(*PARTS)).address)
    follow(page, "Arrange or split")
    pictures = [page.get_by_role("img", name=f"Page {number}") for number in range(1, 5)]
    expect_loaded(pictures[0])
    press(page, "Move page 1 later")
    pictures[3].drag_to(pictures[1])
    page.get_by_label("Rotation of page 4").select_option(label="Turn right")
    page.get_by_label("Drop page 3").check()
    press(page, "Save as a new version")

    expect(notices(page)).to_have_text("Saved as version 2.")
    assert drawn(page, 1).evaluate("image => image.naturalWidth > image.naturalHeight")
    assert downloaded_pages(page) == [PARTS[3], PARTS[1], PARTS[0]]
    assert download(page, "Save version 1").path().read_bytes() == pdf(*PARTS)


def test_a_scan_is_split_into_documents_that_name_their_source(page, office):
    page.goto(office.find("proof-of-loss.tif").address)
    follow(page, "Arrange or split")
    page.get_by_label("Drop page 1").check()
    page.get_by_label("begins at page 3").fill("receipt.pdf")
    press(page, "Split into documents")
    expect(page.get_by_role("alert")).to_contain_text("Page 2 is in no document")
    page.get_by_label("begins at page 2").fill("schedule.pdf")
    press(page, "Split into documents")
    expect(notices(page)).to_contain_text("Split into 2 documents")

    for name, text in [("schedule.pdf", "DAMAGED ITEMS"), ("receipt.pdf", "HARDWARE STORE")]:
        page.goto(office.find(name).address)
        expect(sheet(page, 1)).to_contain_text(text)
        expect(page.get_by_text("of 1", exact=True)).to_be_visible()
        expect(page.get_by_role("link", name="proof-of-loss.tif")).to_be_visible()


def test_a_bundle_is_ordered_numbered_and_redacted_and_names_words_that_it_did_not_find(page, office):
    page.goto(f"/cases/{CLAIM}?sort=name&layout=list")
    apply_to_ticked(page, "bundle", "estimate.pdf", "proof-of-loss.tif")
    press(page, "Move proof-of-loss.tif earlier")
    scan = page.get_by_role("listitem").filter(has_text="proof-of-loss.tif")
    scan.get_by_label("Pages").fill("1")
    scan.get_by_role("button", name="Draw boxes").click()
    drag_over(page, around(sheet(page, 1).get_by_text("4417-2290-8853")))
    press(page, "Done")
    page.get_by_label("Add a document").select_option(label="repairs/roof/invoice.pdf")
    press(page, "Add")
    expect(scan.get_by_role("button", name="Draw boxes (1)")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("for-counsel.pdf")
    page.get_by_label("Words to redact").fill("448120\nzeppelin")
    page.get_by_label("Bates prefix").fill("ACME")
    page.get_by_label("First number").fill("41")
    press(page, "Make the bundle")

    expect(heading(page)).to_have_text("for-counsel.pdf")
    warning = page.locator("main > .notice.warn")
    expect(warning).to_contain_text("zeppelin")
    expect(warning).not_to_contain_text("448120")
    sources = page.locator("details", has_text="Made from").get_by_role("link")
    expect(sources).to_have_text(["proof-of-loss.tif", "estimate.pdf", "invoice.pdf"])
    drawn(page, 1)
    pages = downloaded_pages(page)
    for number, (text, kept) in enumerate(zip(pages, ["PROOF OF LOSS", "Repair estimate", "Invoice"], strict=True), 41):
        assert kept in text and f"ACME{number:06}" in text
        assert not any(secret in text for secret in ["4417", "2290", "8853", "448120"])
    search(page, office, "name:for-counsel.pdf deductible")
    expect(heading(page)).to_have_text("1 document")
    search(page, office, 'name:for-counsel.pdf (448120 OR "4417-2290-8853")')
    expect(heading(page)).to_have_text("0 documents")


def test_a_link_serves_an_outsider_until_it_is_revoked(page, office):
    page.goto(office.put("SHARED", "file.pdf", pdf(*PARTS)).address)
    link = share(page, "Outside counsel")
    assert fetch_as_outsider(link) == (200, pdf(*PARTS))
    page.reload()
    expect(page.locator(".item", has_text="Outside counsel")).to_have_count(1)
    assert link not in page.content()

    press(page, "Revoke")
    assert fetch_as_outsider(link)[0] == 404
    follow(page, "Full history")
    follow(page, "Views and downloads")
    expect(page.locator("tbody tr", has_text="Downloaded")).to_have_count(1)


def test_a_link_stops_when_its_document_is_trashed(page, office):
    page.goto(office.put("WITHDRAWN", "letter.txt").address)
    link = share(page, "The insured")
    assert fetch_as_outsider(link)[0] == 200
    press(page, "Move to trash")
    assert fetch_as_outsider(link)[0] == 404
