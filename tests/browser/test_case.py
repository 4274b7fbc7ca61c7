"""Finding things again in a case: its list, counts, history and trash."""

import zipfile

import pytest
from office import CLAIM
from playwright.sync_api import expect
from steps import download, follow, heading, press, unfold


@pytest.fixture(scope="module", autouse=True)
def _large_case(office, tmp_path_factory):
    """230 records, of which the oldest ten are in a folder that is spelt in two ways."""
    rows = ["case,name,folder,batch,desk,fee,region"]
    for number in range(230):
        folder = ["Photos", "photos"][number % 2] if number < 10 else "letters"
        rows.append(f"LARGE,item-{number},{folder},{'ab'[number % 2]},front,{number},north")
    manifest = tmp_path_factory.mktemp("large") / "rows.csv"
    manifest.write_text("\n".join(rows))
    office.run("import", manifest)


def rows(page):
    return page.locator("tbody tr")


def filter_by(page, query):
    page.get_by_label("Filter by name or attribute").fill(query)
    press(page, "Filter")


def test_a_zip_holds_only_the_folder_and_the_matches_that_are_shown(page):
    def zipped():
        names = zipfile.ZipFile(download(page, "Download these as ZIP").path()).namelist()
        return sorted(name.rsplit("/", 1)[-1] for name in names if name.startswith("files/"))

    page.goto(f"/cases/{CLAIM}")
    page.get_by_role("navigation", name="Folders").get_by_text("repairs").click()
    assert zipped() == ["estimate.pdf", "invoice.pdf"]
    filter_by(page, "status:paid")
    assert zipped() == ["invoice.pdf"]


def test_a_large_case_is_counted_in_full_with_both_spellings_of_a_folder_as_one(page):
    page.goto("/cases/LARGE")
    folders = page.get_by_role("navigation", name="Folders").get_by_role("link")
    expect(folders).to_have_text(["All documents230", "letters220", "photos10"], ignore_case=True)
    expect(page.get_by_role("columnheader")).to_contain_text(["Batch", "Desk", "Fee", "Region"])
    filter_by(page, "batch:a")
    expect(page.locator("#totals")).to_contain_text("115 matching. 230 documents in this case")
    folders.last.click()
    expect(rows(page)).to_have_count(5)


def test_without_a_script_a_count_says_that_it_is_a_lower_bound(visit):
    page = visit(java_script_enabled=False)
    page.goto("/cases/LARGE")
    expect(page.locator("#totals")).to_contain_text("More than 200 documents")
    follow(page, "Count them all")
    expect(page.locator("#totals")).to_contain_text("230 documents in this case")


def test_the_breadcrumb_returns_to_the_page_of_the_list_that_was_left(page):
    page.goto("/cases/LARGE?sort=name")
    follow(page, "Next →")
    follow(page, "Next →")
    follow(page, "item-120")
    expect(heading(page)).to_have_text("item-120")
    follow(page, "LARGE")
    expect(rows(page).first.get_by_role("link")).to_have_text("item-100")


def test_the_folder_in_the_breadcrumb_keeps_the_order_of_the_list_that_was_left(page):
    page.goto("/cases/CLM-2024-0001?folder=Photos&sort=name&layout=list")
    rows(page).first.get_by_role("link").first.click()
    page.locator(".subtitle").get_by_role("link", name="Photos").click()
    expect(page.get_by_role("columnheader", name="Name")).to_have_attribute("aria-sort", "ascending")


def test_an_attribute_in_two_letter_cases_is_one_column(page, office):
    office.put("SPELT", "a.txt", b"a", "--attr", "amount=100")
    office.put("SPELT", "b.txt", b"b", "--attr", "Amount=250")
    page.goto("/cases/SPELT")
    expect(page.get_by_role("columnheader", name="Amount")).to_have_count(1)
    expect(rows(page)).to_contain_text(["250", "100"])


def test_the_history_shows_a_value_as_it_was_written(page, office):
    claim = office.put("DATED", "claim.txt")
    office.run("edit", claim.case, claim.id, "--attr", "note=<b>seen 2024-03-15T00:00:00Z")
    page.goto(f"{claim.address}/history")
    expect(rows(page).first).to_contain_text("note: (none) → <b>seen 2024-03-15T00:00:00Z")


def test_a_check_out_shows_in_the_list_and_a_cases_hold_on_its_documents(page, office):
    brief = office.put("MARKED", "brief.txt")
    office.run("version", "checkout", brief.case, brief.id)
    office.run("hold", "place", brief.case, "--reason", "Lawsuit")
    page.goto("/cases/MARKED")
    expect(rows(page)).to_contain_text("Checked out to admin")
    follow(page, "brief.txt")
    expect(heading(page)).to_contain_text("Legal hold")
    holds = page.locator("details", has_text="Legal holds")
    expect(holds).to_contain_text("LawsuitOn the whole case")
    expect(holds).not_to_contain_text("None")


def test_the_trash_has_the_latest_deletion_first_and_the_history_names_what_is_in_it(page, office):
    documents = {name: office.put("BINNED", name) for name in ["a.txt", "b.txt", "c.txt"]}
    for name in ["b.txt", "c.txt", "a.txt"]:
        office.run("rm", "BINNED", documents[name].id)
    office.run("hold", "place", "BINNED", documents["b.txt"].id, "--reason", "Lawsuit")
    page.goto("/cases/BINNED/trash")
    expect(page.locator(".item")).to_contain_text(["a.txt", "c.txt", "b.txt"])
    follow(page, "History")
    expect(rows(page).filter(has_text="Deleted")).to_contain_text(["a.txt", "c.txt", "b.txt"])


def test_both_histories_have_the_newest_first_and_keep_views_apart_from_changes(page, office):
    draft = office.put("STORIED", "draft.txt", b"First", "--wait")
    office.run("version", "add", draft.case, draft.id, "-", stdin=b"Second")
    page.goto(f"{draft.address}?version=1")
    download(page)
    unfold(page, "Versions")
    press(page, "Revert")
    for address in [f"{draft.address}/history", "/cases/STORIED/history"]:
        page.goto(address)
        expect(rows(page)).to_contain_text(["Reverted", "Version added", "Created"])
        expect(rows(page).filter(has_text="Viewed")).to_have_count(0)
        follow(page, "Views and downloads")
        expect(rows(page).filter(has_text="Downloaded")).to_have_count(1)
        expect(rows(page).last).to_contain_text("Viewed")


def test_long_names_and_values_leave_room_for_each_other(page, office):
    attributes = [part for name in "abcd" for part in ["--attr", f"{name}={'a long remark ' * 30}"]]
    office.put("W" * 100, f"{'n' * 150}.txt", b"x", *attributes)
    page.goto(f"/cases/{'W' * 100}")
    assert page.locator("td.name").bounding_box()["width"] >= 200
    expect(page.locator("td.date")).to_be_in_viewport(ratio=1)
    page.goto("/")
    expect(page.locator("td.date").first).to_be_in_viewport(ratio=1)


def test_a_mangled_address_is_explained_in_plain_words(page):
    for address in [f"/cases/{CLAIM}?after=nonsense", f"/cases/{CLAIM}/documents/nonsense", "/compare"]:
        assert page.goto(address).status in (400, 404)
        expect(page.get_by_role("link", name="Go to the cases")).to_be_visible()
        expect(page.get_by_role("main")).not_to_contain_text("deserialize", ignore_case=True)
