"""Looking at files: thumbnails, the viewer, two files side by side, and email."""

import re
from email.message import EmailMessage

import pytest
from files import docx, pdf
from office import CLAIM, SAMPLE
from playwright.sync_api import expect
from steps import (
    apply_to_ticked,
    download,
    drag_over,
    drawn,
    expect_loaded,
    follow,
    heading,
    notices,
    press,
    search,
    sheet,
)


@pytest.fixture(scope="module")
def report(office):
    return office.put("LONG", "report.pdf", pdf(*[f"Finding number {number} of the survey" for number in range(1, 61)]))


def page_number(within):
    return within.get_by_role("spinbutton", name="Page", exact=True)


def shape(element):
    box = element.bounding_box()
    return box["width"] / box["height"]


def test_a_folder_of_photos_is_a_grid_of_thumbnails(page):
    page.goto(f"/cases/{CLAIM}?folder=photos")
    thumbnails = page.locator(".tiles img")
    expect(thumbnails).to_have_count(6)
    for thumbnail in thumbnails.all():
        expect_loaded(thumbnail)
    follow(page, "List")
    expect(page.locator("tbody tr")).to_have_count(6)


@pytest.mark.parametrize(
    ("name", "word", "times"), [("proof-of-loss.tif", "skylight", 1), ("roofer-report.pdf", "underlayment", 2)]
)
def test_a_hit_in_a_scan_has_a_thumbnail_and_opens_with_the_word_marked(page, office, name, word, times):
    search(page, office, word)
    hit = page.get_by_role("article").filter(has_text=name)
    expect_loaded(hit.locator("img"))
    expect(hit).to_contain_text("page 2")
    follow(page, name)
    drawn(page, 2)
    expect(page_number(page)).to_have_value("2")
    expect(sheet(page, 2).locator("mark")).to_have_text([word] * times)
    expect(sheet(page, 2).locator("mark").first).to_be_in_viewport()


@pytest.mark.parametrize("name", ["diary.txt", "diary.eml"])
def test_a_hit_in_a_text_or_a_plain_email_opens_at_the_marked_word(page, office, name):
    text = "Subject: Diary\nFrom: a@example.com\n\n" + "Nothing new in Köln.\n" * 200 + "Two <b> Wombats came.\n"
    office.put("DIARY", name, text.encode(), "--wait")
    search(page, office, f"wombat name:{name}")
    follow(page, name)
    expect(page.locator("pre mark")).to_have_text("Wombats")
    expect(page.locator("pre mark")).to_be_in_viewport()
    expect(page.locator("pre")).to_contain_text("Two <b> Wombats came.")


def test_every_page_of_a_tiff_is_drawn_and_has_a_thumbnail(page, office):
    page.goto(office.find("proof-of-loss.tif").address)
    expect(page.get_by_text("of 3", exact=True)).to_be_visible()
    for number, text in enumerate(["SWORN PROOF OF LOSS", "SCHEDULE OF DAMAGED ITEMS", "HARDWARE STORE"], 1):
        thumbnail = page.get_by_role("button", name=f"Go to page {number}")
        expect_loaded(thumbnail.locator("img"))
        thumbnail.click()
        expect(drawn(page, number)).to_be_in_viewport()
        expect(sheet(page, number)).to_contain_text(text)


# The JPEG is stored as 900 by 1200, with a tag that turns it.
@pytest.mark.parametrize("name", ["IMG_0412.heic", "bedroom-ceiling.jpg"])
def test_a_photo_is_drawn_the_way_up_that_it_was_taken(page, office, name):
    page.goto(office.find(name).address)
    image = drawn(page, 1)
    assert image.evaluate("image => image.naturalWidth / image.naturalHeight") == pytest.approx(4 / 3, abs=0.01)
    assert shape(image) == pytest.approx(4 / 3, abs=0.01)


def test_a_word_file_is_drawn_as_pages(page, office):
    page.goto(office.put("WORD", "letter.docx", docx("Dear policyholder", "Yours faithfully")).address)
    drawn(page, 1)
    expect(sheet(page, 1)).to_contain_text("Dear policyholder")
    press(page, "Next page")
    drawn(page, 2)
    expect(sheet(page, 2)).to_contain_text("Yours faithfully")


def test_pages_load_only_as_they_are_reached(page, report):
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    def loaded():
        found = [re.search(r"/pages/(\d+)", url) for url in asked if not url.endswith("width=200")]
        return {int(match[1]) for match in found if match}

    page.goto(report.address)
    expect(sheet(page, 1)).to_contain_text("number 1 ")
    assert {1} <= loaded() <= {1, 2}
    page_number(page).fill("40")
    page.keyboard.press("Enter")
    drawn(page, 40)
    expect(sheet(page, 40)).to_contain_text("number 40 ")
    assert {40} <= loaded() <= {1, 2, 39, 40, 41}


def test_keys_and_the_wheel_turn_pages(page, report):
    page.goto(report.address)
    drawn(page, 1)
    for key, number in [("ArrowRight", 2), ("PageDown", 3), ("ArrowLeft", 2), ("End", 60), ("PageUp", 59), ("Home", 1)]:
        page.keyboard.press(key)
        expect(page_number(page)).to_have_value(str(number))
        expect(drawn(page, number)).to_be_in_viewport()
    page.get_by_role("group", name="Pages of report.pdf").hover()
    page.mouse.wheel(0, 4.2 * sheet(page, 1).bounding_box()["height"])
    expect(page.get_by_role("button", name="Go to page 5", exact=True)).to_have_attribute("aria-current", "page")


def test_zoom_and_rotation_keep_the_page(page, report):
    page.goto(f"{report.address}?page=7")
    image = drawn(page, 7)
    fitted = image.bounding_box()["width"]
    press(page, "Zoom in")
    page.keyboard.press("+")
    expect(page.get_by_title("Fit the width")).to_have_text("150%")
    assert image.bounding_box()["width"] == pytest.approx(1.5 * fitted, abs=2)
    expect(image).to_have_js_property("naturalWidth", 1400)
    page.keyboard.press("0")
    assert image.bounding_box()["width"] == pytest.approx(fitted, abs=2)

    press(page, "Rotate")
    assert shape(image) == pytest.approx(11 / 8.5, abs=0.01)
    page.keyboard.press("r")
    assert shape(image) == pytest.approx(8.5 / 11, abs=0.01)
    expect(page_number(page)).to_have_value("7")
    expect(image).to_be_in_viewport()


def test_text_is_selected_with_the_mouse_where_it_is_printed(page, report):
    page.goto(report.address)
    paper = drawn(page, 1).bounding_box()
    first, last = (sheet(page, 1).get_by_text(word).bounding_box() for word in ["Finding", "survey"])
    assert (first["x"] - paper["x"]) / paper["width"] == pytest.approx(1 / 8.5, abs=0.01)
    assert (first["y"] + first["height"] - paper["y"]) / paper["height"] == pytest.approx(1 / 11, abs=0.01)
    length = last["x"] + last["width"] - first["x"]
    drag_over(page, {"x": first["x"] + 1, "y": first["y"] + first["height"] / 2, "width": length - 2, "height": 0})
    assert page.evaluate("getSelection().toString()").strip() == "Finding number 1 of the survey"


def test_find_leads_to_the_page_with_the_words_or_says_that_there_is_none(page, office, report):
    office.run("index", "wait")
    page.goto(report.address)
    drawn(page, 1)
    box = page.get_by_label("Find in report.pdf")
    box.fill('"number 33"')
    box.press("Enter")
    expect(sheet(page, 33).locator("mark")).to_have_text(["number", "33"])
    expect(page_number(page)).to_have_value("33")
    box.fill("chimney")
    box.press("Enter")
    expect(page.get_by_text("On no page")).to_be_visible()
    expect(sheet(page, 33).locator("mark")).to_have_count(0)


def sides(page):
    return [page.get_by_role("region", name=f"On the {side}") for side in ["left", "right"]]


def test_two_documents_stand_side_by_side_and_can_scroll_together(page, office):
    for name in ["offer", "answer"]:
        office.put("PAIR", f"{name}.pdf", pdf(*[f"The {name}, part {number}" for number in range(1, 5)]))
    page.goto("/cases/PAIR?sort=name")
    apply_to_ticked(page, "compare", "answer.pdf", "offer.pdf")
    left, right = sides(page)
    expect(sheet(left, 1)).to_contain_text("The answer")
    expect(sheet(right, 1)).to_contain_text("The offer")
    one, other = (drawn(side, 1).bounding_box() for side in [left, right])
    assert one["x"] + one["width"] < other["x"] and one["y"] == other["y"]
    page.get_by_label("Scroll together").check()
    left.get_by_role("button", name="Go to page 3").click()
    expect(page_number(right)).to_have_value("3")


def test_two_versions_stand_side_by_side(page, office, tmp_path):
    terms = office.put("VERSIONS", "terms.pdf", pdf("Payment is due in thirty days"))
    (tmp_path / "terms.pdf").write_bytes(pdf("Payment is due in sixty days"))
    office.run("version", "add", terms.case, terms.id, tmp_path / "terms.pdf")
    page.goto(terms.address)
    follow(page, "Compare with the newest")
    for side, text in zip(sides(page), ["thirty days", "sixty days"], strict=True):
        drawn(side, 1)
        expect(sheet(side, 1)).to_contain_text(text)


def test_a_file_that_cannot_be_drawn_says_why_and_still_downloads(page, office):
    content = b"%PDF-1.4\nThe rest was lost in transit."
    office.put("TORN", "torn.pdf", content)
    page.goto("/cases/TORN?layout=grid")
    expect(page.locator(".tiles .kind")).to_have_text("PDF")
    expect(page.locator(".tiles img")).to_have_count(0)
    follow(page, "torn.pdf")
    expect(page.get_by_role("heading", name="No preview")).to_be_visible()
    expect(page.get_by_label("Preview", exact=True)).to_contain_text("damaged")
    assert download(page).path().read_bytes() == content


def test_an_email_shows_its_headers_and_its_body_with_its_own_pictures(page, office):
    page.goto(office.find("photos-from-roofer.eml").address)
    expect(page.get_by_role("heading", name=f"{CLAIM}: photos from the roof")).to_be_visible()
    expect(page.locator(".email dd")).to_contain_text(["office@example.org", "claims@example.com", "Mar 4, 2024"])
    body = page.frame_locator(".email-body")
    expect(body.get_by_role("cell", name="85 broken tiles")).to_be_visible()
    expect_loaded(body.get_by_role("img", name="Hail marks circled in chalk"))


def test_an_emails_body_runs_no_script_and_fetches_nothing(page, office):
    elsewhere = f"{office.url}/elsewhere"
    message = EmailMessage()
    message["From"], message["Subject"] = "shop@example.org", "An offer"
    message.set_content(
        f"<link rel='stylesheet' href='{elsewhere}.css'><p>Unchanged</p>"
        "<script>document.body.textContent = 'Ran'</script>"
        f"<img src='{elsewhere}.png' onerror=\"document.body.textContent = 'Ran'\">"
        f"<iframe src='{elsewhere}.html'></iframe>",
        subtype="html",
    )
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(office.put("MAIL", "offer.eml", message.as_bytes()).address)
    expect(page.frame_locator(".email-body").locator("body")).to_have_text("Unchanged")
    expect(page.get_by_text("Pictures from other sites are not loaded")).to_be_visible()
    assert [url for url in asked if url.startswith(elsewhere)] == []


def test_an_attachment_opens_and_is_filed_once(page, office):
    email = office.put("FILED", "roofer.eml", (SAMPLE / CLAIM / "correspondence/photos-from-roofer.eml").read_bytes())
    page.goto(email.address)
    follow(page, "work-schedule.pdf")
    drawn(page, 1)
    attached = download(page).path().read_bytes()
    assert attached.startswith(b"%PDF")

    follow(page, "Back to the email")
    file_it = page.get_by_role("listitem").filter(has_text="work-schedule.pdf").get_by_role("button")
    file_it.click()
    expect(heading(page)).to_have_text("work-schedule.pdf")
    assert download(page).path().read_bytes() == attached
    follow(page, "roofer.eml")
    file_it.click()
    expect(notices(page)).to_contain_text("had already been filed")
    assert office.names("FILED") == ["roofer.eml", "work-schedule.pdf"]
