"""What every form does when it is sent twice, is out of date or is refused, and how forms read what is typed."""

import re

import pytest
from playwright.sync_api import expect
from steps import add_attribute, add_note, apply_to_ticked, file, follow, heading, notices, press, unfold


@pytest.fixture
def letter(office, request):
    """In a case of its own, with two versions."""
    letter = office.put(re.sub(r"\W", "_", request.node.name)[-60:], "letter.txt", b"First draft", "--attr", "note=old")
    office.run("version", "add", letter.case, letter.id, "-", stdin=b"Second draft")
    return letter


def alert(page):
    return page.get_by_role("alert")


def send_twice(page, button):
    """Presses a button, and then posts the very same form, as a second click or a reload would."""
    with page.expect_request(lambda request: request.method == "POST") as sent:
        press(page, button)
    headers = {"content-type": "application/x-www-form-urlencoded"}
    again = page.request.post(sent.value.url, data=sent.value.post_data, headers=headers)
    assert again.ok and "That was already done" in again.text()


@pytest.mark.parametrize("has_script", [True, False])
def test_a_double_click_and_a_reload_make_one_token(visit, has_script):
    page = visit(java_script_enabled=has_script)
    name = f"Clerk {has_script}"
    page.goto("/operations/tokens")
    page.get_by_label("Who will use it").fill(name)
    page.get_by_role("button", name="Make the token").dblclick()
    expect(notices(page)).to_contain_text("cst_" if has_script else re.compile("cst_|already done"))
    page.reload()
    expect(page.locator(".item", has_text=name)).to_have_count(1)
    expect(alert(page)).to_have_count(0)


def test_a_form_that_is_posted_again_takes_effect_once_and_is_no_error(page, office, letter):
    page.goto(letter.address)
    send_twice(page, "Revert")
    unfold(page, "Notes")
    page.get_by_label("New note").fill("Once")
    send_twice(page, "Add the note")
    unfold(page, "Share")
    send_twice(page, "Make a link")
    send_twice(page, "Revoke")
    unfold(page, "Legal holds")
    page.get_by_label("Reason for the hold").fill("Audit")
    send_twice(page, "Place a hold")
    page.reload()
    expect(page.locator(".note")).to_have_count(1)
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    send_twice(page, "Release")
    assert office.record(letter)["version"] == 3
    send_twice(page, "Move to trash")
    follow(page, "Trash")
    send_twice(page, "Erase")


@pytest.mark.parametrize("button", ["Revert", "Move to trash", "Check out"])
def test_a_page_that_is_out_of_date_changes_nothing(page, office, letter, button):
    page.goto(letter.address)
    office.run("version", "add", letter.case, letter.id, "-", stdin=b"Third draft")
    before = office.record(letter)
    press(page, button)
    expect(alert(page)).to_contain_text("was changed by admin while you had this page open")
    expect(page.get_by_role("link", name="Version 3", exact=True)).to_be_visible()
    assert office.record(letter) == before


def test_a_document_that_has_moved_is_not_trashed_from_its_old_page(page, office, letter):
    page.goto(letter.address)
    office.run("mv", letter.case, letter.id, "VEN-00418")
    press(page, "Move to trash")
    expect(alert(page)).to_contain_text("was changed by admin")
    assert "letter.txt" in office.names("VEN-00418")


def test_a_list_that_is_out_of_date_changes_nothing_and_keeps_its_ticks(page, office, letter):
    page.goto(f"/cases/{letter.case}")
    office.run("edit", letter.case, letter.id, "--attr", "note=new")
    apply_to_ticked(page, "delete", "letter.txt")
    expect(alert(page)).to_contain_text("was changed by admin")
    expect(page.get_by_label("Select letter.txt")).to_be_checked()
    assert office.names(letter.case) == ["letter.txt"]


def test_a_case_that_has_changed_keeps_what_was_typed_and_both_edits_survive(page, office, letter):
    page.goto(f"/cases/{letter.case}/details")
    office.run("case", "edit", letter.case, "--title", "Theirs")
    add_attribute(page, "stage", "mine")
    expect(alert(page)).to_contain_text("Someone changed this case")
    press(page, "Save")
    expect(page.locator("dd").first).to_have_text("mine")
    expect(page.locator(".subtitle")).to_have_text("Theirs")


def test_what_was_typed_outlasts_a_check_out(page, office, letter):
    page.goto(letter.address)
    office.run("version", "checkout", letter.case, letter.id)
    add_attribute(page, "stage", "a long story")
    expect(alert(page)).to_be_visible()
    expect(page.get_by_text("Checked out to admin until")).to_be_visible()
    expect(page.get_by_label("New attribute's value")).to_have_value("a long story")
    press(page, "Save")
    expect(alert(page)).to_contain_text("checked out")
    expect(alert(page)).not_to_contain_text(re.compile(r"\dT\d"))
    expect(page.get_by_label("New attribute's value")).to_have_value("a long story")


def test_what_was_typed_outlasts_a_hold(page, office, letter):
    page.goto(letter.address)
    office.run("hold", "place", letter.case, "--reason", "Lawsuit")
    unfold(page, "Move to another case")
    page.get_by_label("Case to move to").fill("VEN-00418")
    press(page, "Move")
    expect(alert(page)).to_contain_text("Lawsuit")
    expect(page.get_by_label("Case to move to")).to_have_value("VEN-00418")


def test_what_was_typed_can_be_copied_after_its_document_was_trashed(page, office, letter):
    page.goto(letter.address)
    office.run("rm", letter.case, letter.id)
    add_note(page, "A long story")
    expect(page.get_by_text("letter.txt was moved to the trash")).to_be_visible()
    expect(page.get_by_text("A long story")).to_be_visible()


@pytest.mark.parametrize("has_script", [True, False])
def test_what_was_typed_outlasts_the_session(visit, office, letter, has_script):
    page = visit(office.make_token("temp"), java_script_enabled=has_script)
    page.goto(letter.address)
    office.run("token", "revoke", "temp")
    add_note(page, "A long story")
    expect(notices(page)).to_contain_text("Your session has ended")
    for token in ["mistyped", office.token]:
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
    expect(page.get_by_label("New note")).to_have_value("A long story")
    expect(page.locator(".note")).to_have_count(0)
    press(page, "Add the note")
    expect(page.locator(".note p")).to_have_text(["A long story"])


def test_commas_part_groups(page, office, letter):
    page.goto(letter.address)
    unfold(page, "Access")
    page.get_by_label("Groups, one a line").fill("claims, legal")
    press(page, "Save access")
    assert office.record(letter)["groups"] == ["claims", "legal"]


def test_text_that_looks_like_a_number_or_a_date_gets_a_hint_and_can_be_corrected(page, office, letter):
    page.goto(letter.address)
    add_attribute(page, "due", "03/15/2024")
    expect(notices(page).last).to_contain_text("write 2024-03-15")
    add_attribute(page, "amount", "1,500")
    expect(notices(page).last).to_contain_text("write 1500")
    unfold(page, "Edit")
    page.get_by_label("Amount").fill("1500")
    press(page, "Save")
    assert office.record(letter)["attributes"]["amount"] == 1500


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [("note", "new", "already an attribute"), ("Note", "new", "already an attribute"), ("stage", "", "has no value")],
)
def test_an_attribute_that_exists_or_has_no_value_is_not_added(page, office, letter, name, value, reason):
    page.goto(letter.address)
    add_attribute(page, name, value)
    expect(alert(page)).to_contain_text(reason)
    expect(page.get_by_label("New attribute's name")).to_have_value(name)
    assert office.record(letter)["attributes"] == {"note": "old"}


def test_retention_takes_only_a_future_day_and_reads_back_as_it_was_typed(visit, letter):
    page = visit(timezone_id="Asia/Tokyo")
    page.goto(f"/cases/{letter.case}/details")
    for day, reason in [("", "form is empty"), ("2020-01-01", "in the future"), ("0031-12-31", "in the future")]:
        page.get_by_label("Until").fill(day)
        press(page, "Set retention")
        expect(alert(page)).to_contain_text(reason)
    page.get_by_label("Until").fill("2091-12-31")
    press(page, "Set retention")
    expect(page.get_by_text("Kept until the end of 31 Dec 2091")).to_be_visible()


def test_a_closed_case_says_when_its_retention_ends(page, letter):
    page.goto(f"/cases/{letter.case}/details")
    page.get_by_label("After closing").fill("7 years")
    press(page, "Set retention")
    press(page, "Close the case")
    expect(heading(page)).to_contain_text("Closed")
    closed = page.locator("dd time").last.get_attribute("datetime")
    expect(page.get_by_text("its retention lasts until")).to_contain_text(str(int(closed[:4]) + 7))


def test_a_version_from_a_page_that_is_out_of_date_is_not_stored(page, office, letter):
    page.goto(letter.address)
    office.run("version", "add", letter.case, letter.id, "-", stdin=b"Third draft")
    page.get_by_label("Comment for a new version").fill("Signed copy")
    page.get_by_label("Add a version").set_input_files(file("letter.txt"))
    expect(page.get_by_label("Uploads")).to_contain_text("The document has changed")
    assert office.record(letter)["version"] == 3
    page.reload()
    expect(page.get_by_label("Comment for a new version")).to_have_value("Signed copy")


def test_a_note_that_is_sent_again_after_a_new_version_is_on_the_version_that_is_shown(page, office, letter):
    page.goto(letter.address)
    office.run("version", "add", letter.case, letter.id, "-", stdin=b"Third draft")
    add_note(page, "A long story")
    expect(page.get_by_label("Preview")).to_contain_text("Third draft")
    press(page, "Add the note")
    expect(page.locator(".note")).to_contain_text("A long story")
    expect(page.locator(".note")).not_to_contain_text("on version")
