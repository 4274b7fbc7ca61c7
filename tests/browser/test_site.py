"""The web pages, as a case worker and an operator use them."""

import json

from office import SAMPLE
from playwright.sync_api import expect
from steps import add_attribute, drawn, file, follow, press, search

MARKUP = "<img src=x onerror=alert(1)>"
SCRIPT = b"<script>alert('ran')</script>"


def upload(page, case, *files):
    page.goto("/")
    page.get_by_label("New case ID").fill(case)
    press(page, "Start a case")
    press(page, "Create the case")
    page.get_by_label("Upload files").set_input_files(list(files))
    expect(page.locator("tbody tr")).to_have_count(len(files))


def test_a_days_work(page, office):
    pdf = (SAMPLE / "CLM-2024-0001/repairs/roof/invoice.pdf").read_bytes()
    notes = [file("first.txt", b"The gutter hangs loose."), file("second.txt", b"A new gutter was fitted.")]
    upload(page, "2024/CV/17", *notes, file("bill.pdf", pdf, "application/pdf"))

    follow(page, "bill.pdf")
    drawn(page, 1)
    follow(page, "2024/CV/17")
    follow(page, "first.txt")
    expect(page.get_by_label("Preview")).to_contain_text("The gutter hangs loose.")
    add_attribute(page, "stage", "survey")
    expect(page.locator("dd").first).to_have_text("survey")

    search(page, office, "gutter")
    expect(page.locator("mark")).to_have_text(["gutter", "gutter", "gutters"])
    page.get_by_role("navigation", name="Stage").get_by_text("survey").click()
    expect(page.locator("article h2")).to_have_text(["first.txt"])

    follow(page, "first.txt")
    press(page, "Move to trash")
    expect(page.locator("tbody tr")).to_have_count(2)
    follow(page, "Trash")
    press(page, "Restore")
    follow(page, "Documents")
    expect(page.locator("tbody tr")).to_have_count(3)

    follow(page, "Operations")
    finished = page.locator(".item", has_text="Rebuild of default").filter(has_text="22 documents")
    expect(finished).to_have_count(0)
    press(page, "Rebuild")
    expect(finished).to_contain_text("Done")


def test_markup_shows_as_text(page, office):
    upload(page, MARKUP, file(f"{MARKUP}.txt", f"chimney {MARKUP}".encode()))
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    follow(page, f"{MARKUP}.txt")
    add_attribute(page, f"a{MARKUP}", f'b">{MARKUP}')
    expect(page.locator("dd").first).to_have_text(f'b">{MARKUP}')
    expect(page.locator("main img")).to_have_count(0)
    search(page, office, "chimney")
    expect(page.locator("article p")).to_contain_text("chimney <img src=x onerror=alert(1")
    expect(page.locator("main img")).to_have_count(0)


def test_an_uploaded_page_or_drawing_never_runs(page, office):
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">' + SCRIPT + b"</svg>"
    upload(page, "ACTIVE", file("a.html", SCRIPT, "text/html"), file("a.svg", drawing, "image/svg+xml"))
    for name in ["a.html", "a.svg"]:
        page.goto("/cases/ACTIVE")
        follow(page, name)
        for route in ["preview", "content"]:
            with page.expect_download():
                page.evaluate("address => location.assign(address)", f"{page.url}/{route}")
    expect(page.get_by_role("img", name="a.svg")).to_have_js_property("naturalWidth", 9)


def test_a_conflicting_edit_is_explained_and_kept(page, office):
    upload(page, "CONFLICT", file("draft.txt", b"x"))
    follow(page, "draft.txt")
    office.run("edit", "CONFLICT", page.url.rsplit("/", 1)[1], "--attr", "theirs=1")
    add_attribute(page, "mine", "2")
    expect(page.get_by_role("alert")).to_contain_text("changed by admin while you had this page open")
    press(page, "Save")
    expect(page.locator("dt")).to_contain_text(["Mine", "Theirs"])


def test_dropped_files_are_stored_and_a_version_is_checked_in(page):
    page.goto("/cases/DROPPED")
    press(page, "Create the case")
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        for (const name of ["a.txt", "b.txt"]) dataTransfer.items.add(new File([name], name));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(page.locator("tbody tr")).to_have_count(2)
    follow(page, "a.txt")
    page.locator("summary", has_text="Versions").click()
    press(page, "Check out")
    page.get_by_label("Check in a file").set_input_files(file("a.txt", b"revised"))
    expect(page.get_by_role("link", name="Version 2", exact=True)).to_be_visible()
    expect(page.get_by_label("Preview")).to_contain_text("revised")


def test_the_box_suggests_and_opens_cases(page):
    expect(page.locator("#finder")).to_be_focused()
    page.keyboard.type("clm-2024")
    expect(page.locator("datalist option")).to_have_count(2)
    page.keyboard.type("-0002\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("CLM-2024-0002")


def test_a_case_is_created_with_its_groups_and_a_move_out_of_it_asks_first(page):
    page.goto("/cases/GUARDED")
    expect(page.get_by_label("Upload files")).to_have_count(0)
    page.get_by_label("Title").fill("Guarded from birth")
    page.get_by_label("Groups, one a line").fill("legal")
    press(page, "Create the case")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Restricted")
    page.get_by_label("Upload files").set_input_files(file("brief.txt", b"x"))
    follow(page, "brief.txt")
    page.get_by_text("Move to another case").click()
    page.get_by_label("Case to move to").fill("VEN-00418")
    press(page, "Move")
    expect(page.get_by_role("heading", level=1)).to_have_text("Show this to more people?")
    follow(page, "Cancel")
    expect(page.get_by_role("link", name="GUARDED")).to_be_visible()


def test_ticked_rows_are_changed_together(page):
    upload(page, "TICKED", file("a.txt", b"a"), file("b.txt", b"b"), file("c.txt", b"c"))
    expect(page.get_by_role("button", name="Apply")).to_be_hidden()
    page.get_by_label("Select a.txt").check()
    page.get_by_label("What to do with the selected documents").select_option("hold")
    page.get_by_label("Reason for holding the selected").fill("Audit")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("1 document changed")

    follow(page, "Back")
    page.get_by_label("Select all on this page").check()
    page.get_by_label("What to do with the selected documents").select_option("delete")
    page.get_by_role("button", name="Apply").dblclick()
    expect(page.get_by_role("status")).to_contain_text("2 documents changed, 1 refused")
    expect(page.locator("tbody tr")).to_contain_text(["legal hold (Audit)"])


def test_a_history_shows_old_values_and_an_admin_audits_everything(page, office):
    upload(page, "AUDIT-1", file("bill.txt", b"A bill."))
    document = json.loads(office.run("--json", "ls", "AUDIT-1"))["id"]
    office.run("edit", "AUDIT-1", document, "--attr", "amount=900")
    office.run("edit", "AUDIT-1", document, "--attr", "amount=1250", "--name", MARKUP)
    office.run("case", "edit", "AUDIT-1", "--title", "Hail")
    follow(page, "History")
    for change in ["amount: 900 → 1,250", f"name: bill.txt → {MARKUP}", "title: (none) → Hail"]:
        expect(page.get_by_text(change, exact=True)).to_be_visible()

    follow(page, "Operations")
    follow(page, "Audit")
    page.get_by_label("Case", exact=True).fill("audit-1")
    page.get_by_label("What").select_option("edited")
    page.get_by_label("From").fill("last week")
    press(page, "Show")
    expect(page.get_by_role("alert")).to_contain_text("is not a time")
    page.get_by_label("From").fill("7d")
    press(page, "Show")
    expect(page.locator("tbody tr")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    assert download.value.path().read_text().count(",edited,") == 3
