"""The search and report pages, as someone uses them who does not know the syntax."""

import pytest
from playwright.sync_api import expect
from steps import follow, press, search


@pytest.fixture(scope="module", autouse=True)
def _letters(office, tmp_path_factory):
    """45 records. Number 1 is from 31 May in Los Angeles, and number 45 from 30 June there."""
    rows = ["case,name,created_at,batch,desk,fee"]
    for number in range(1, 46):
        created_at = {1: "2024-06-01T03:00:00Z", 45: "2024-07-01T03:00:00Z"}.get(number, "2024-06-15T12:00:00Z")
        rows.append(f"PAGED,circular-{number},{created_at},{'ab'[number % 2]},desk {number % 12},{number * 100}.25")
    manifest = tmp_path_factory.mktemp("letters") / "rows.csv"
    manifest.write_text("\n".join(rows))
    office.run("import", manifest)
    office.run("index", "wait")


def names(page):
    return page.locator("article h2")


def facet(page, title):
    return page.get_by_role("navigation", name=title, exact=True)


def test_pages_have_a_position_a_way_back_and_names_in_natural_order(page):
    page.goto("/search?q=circulars")
    follow(page, "Name")
    follow(page, "Next →")
    follow(page, "Next →")
    expect(page.get_by_text("41–45 of 45")).to_be_visible()
    follow(page, "← Previous")
    expect(page.get_by_text("21–40 of 45")).to_be_visible()
    expect(names(page)).to_have_text([f"circular-{number}" for number in range(21, 41)])
    page.goto("/cases/PAGED?sort=name")
    expect(page.locator("tbody .file a").nth(1)).to_have_text("circular-2")


def test_filters_and_order_stay_in_view_and_outlast_a_new_query(page, office):
    page.goto("/search?q=circular")
    titles = page.locator(".facets h2").all_inner_texts()
    facet(page, "Desk").get_by_text("4 more").click()
    facet(page, "Desk").get_by_role("link", name="desk 11").click()
    facet(page, "Desk").get_by_role("link", name="desk 10").click()
    follow(page, "Oldest")
    expect(page.locator(".facets h2")).to_have_text(titles)
    expect(facet(page, "Desk").get_by_role("link")).to_have_count(12)
    expect(names(page)).to_have_count(6)

    search(page, office, "cirkular")
    expect(facet(page, "Chosen filters")).to_contain_text("Desk: desk 11")
    follow(page, "circular")
    expect(facet(page, "Order").locator("[aria-current]")).to_have_text("Oldest")
    facet(page, "Chosen filters").get_by_text("Desk: desk 11").click()
    expect(names(page)).to_have_count(3)
    search(page, office, "OR circular")
    expect(page.get_by_role("heading", level=1)).to_have_text("3 documents")


def test_dates_are_the_browsers_and_amounts_need_no_syntax(browser, office):
    page = browser.new_context(base_url=office.url, timezone_id="America/Los_Angeles").new_page()
    page.goto(f"/sign-in?token={office.token}")
    page.goto("/search?q=circular&sort=name")
    page.get_by_text("Dates and amounts").click()
    page.get_by_label("From", exact=True).fill("2024-06-01")
    page.get_by_label("To", exact=True).fill("2024-06-30")
    press(page, "Narrow")
    expect(page.get_by_role("heading", level=1)).to_have_text("44 documents")
    expect(names(page).first).to_have_text("circular-2")
    page.get_by_label("At least").fill("$4,500")
    press(page, "Narrow")
    expect(names(page)).to_have_text(["circular-45"])
    page.get_by_label("At least").fill("4,5000")
    press(page, "Narrow")
    expect(page.locator(".notice.warn")).to_contain_text("neither a number nor a date")
    page.context.close()


def test_the_first_hit_is_a_few_keys_away_and_a_query_is_no_case_id(page):
    page.goto("/search?q=circular&sort=name")
    for key in ["Tab", "Enter", "Tab", "Tab"]:
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("circular-1")
    start = page.get_by_role("link", name="Start a case with this ID")
    page.goto("/search?q=policy:P-999")
    expect(start).to_have_count(0)
    page.goto("/search?q=NEW-77")
    expect(start).to_have_count(1)


def test_a_search_becomes_a_report_with_a_chart(page):
    page.goto("/search?q=circular")
    follow(page, "Count and add them up")
    page.get_by_label("Group by").first.select_option(label="Created, by month")
    page.get_by_label("Then by").select_option(label="Batch")
    page.get_by_label("Sum of").select_option(label="Fee")
    press(page, "Show")
    expect(page.locator("tbody tr").last.locator("td")).to_have_text(["2024-07", "b", "1", "4,500.25"])
    expect(page.locator("figure rect")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    assert download.value.path().read_text().endswith("2024-07,b,1,4500.25\n")
