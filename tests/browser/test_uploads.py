"""Uploading many files, a folder, and a version of another type."""

from files import docx, pdf
from playwright.sync_api import expect
from steps import download, file, press, unfold


def start_case(page, case):
    page.goto(f"/cases/{case}")
    press(page, "Create the case")


def summary(page):
    return page.locator("#uploads").get_by_role("status")


def test_a_file_that_is_cut_off_comes_first_and_is_tried_again(page):
    start_case(page, "FORTY")
    routes = "**/cases/FORTY/documents"
    requests = iter(range(40))
    page.route(routes, lambda route: route.abort() if next(requests) == 30 else route.continue_())
    page.get_by_label("Upload files").set_input_files([file(f"{number}.txt") for number in range(40)])
    expect(summary(page)).to_have_text("39 of 40 files stored, 1 failed.")
    expect(page.get_by_text("The server did not answer")).to_be_in_viewport()
    expect(page.locator("tbody tr")).to_have_count(39)

    page.unroute(routes)
    press(page, "Try those again")
    expect(summary(page)).to_have_text("40 of 40 files stored.")
    expect(page.locator("tbody tr")).to_have_count(40)


def test_a_file_whose_answer_was_lost_is_not_stored_twice(page, office):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    start_case(page, "LOST")
    page.route("**/cases/LOST/documents", lose_the_answer, times=1)
    page.get_by_label("Upload files").set_input_files(file("letter.txt"))
    expect(summary(page)).to_contain_text("1 failed")
    press(page, "Try those again")
    expect(page.get_by_label("Uploads")).to_contain_text("Already in this case")
    assert office.names("LOST") == ["letter.txt"]
    expect(page.locator("tbody tr")).to_have_count(1)


def test_files_are_tried_again_after_signing_in_in_another_tab(visit, office):
    page = visit(office.make_token("temp"))
    start_case(page, "LAPSED")
    office.run("token", "revoke", "temp")
    page.get_by_label("Upload files").set_input_files(file("letter.txt"))
    expect(page.get_by_label("Uploads")).to_contain_text("sign in again in another tab")
    tab = page.context.new_page()
    tab.goto("/")
    tab.get_by_label("Token").fill(office.token)
    press(tab, "Sign in")
    press(page, "Try those again")
    expect(summary(page)).to_have_text("1 of 1 file stored.")


def test_a_file_that_was_moved_away_is_not_said_to_be_here(page, office, tmp_path):
    letter = tmp_path / "letter.txt"
    letter.write_text("Dear Sir")
    start_case(page, "LEFT")
    page.get_by_label("Upload files").set_input_files(letter)
    expect(summary(page)).to_have_text("1 of 1 file stored.")
    office.run("mv", "LEFT", office.find("letter.txt", "LEFT").id, "VEN-00418")
    page.get_by_label("Upload files").set_input_files(letter)
    expect(page.get_by_label("Uploads")).to_contain_text("since moved to another case")


def test_a_folder_is_chosen_by_keyboard_and_dropping_it_again_stores_only_what_is_new(page, office, tmp_path):
    folder = tmp_path / "claim"
    (folder / "letters").mkdir(parents=True)
    for name in ["notice.txt", "letters/reply.txt"]:
        (folder / name).write_text(name)
    start_case(page, "FOLDER")
    page.get_by_role("link", name="Grid").focus()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
    chooser.value.set_files(folder)
    expect(page.locator("tbody .file small")).to_have_count(2)

    (folder / "invoice.txt").write_text("New")
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ["dragEnter", "dragOver", "drop"]:
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": data})
    expect(summary(page)).to_have_text("1 of 3 files stored, 2 uploaded before.")
    paths = sorted(f"{document['folder']}/{document['name']}" for document in office.json("ls", "FOLDER"))
    assert paths == ["claim/invoice.txt", "claim/letters/reply.txt", "claim/notice.txt"]

    page.get_by_role("button", name="Store another copy").first.click()
    expect(page.locator("tbody tr")).to_have_count(4)


def test_a_version_of_another_type_is_listed_and_downloaded_as_what_it_is(page, office):
    page.goto(office.put("SIGNED", "contract.docx", docx("To be signed")).address)
    unfold(page, "Versions")
    signed = file("signed.pdf", pdf("Signed by both parties"), "application/pdf")
    page.get_by_label("Add a version").set_input_files(signed)
    expect(page.locator(".item", has_text="Version 2")).to_contain_text(f"signed.pdf · PDF, {len(signed['buffer'])} B")
    assert download(page).suggested_filename.endswith(".pdf")
    assert download(page, "Save version 1").suggested_filename == "contract.docx"
