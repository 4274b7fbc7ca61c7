"""The operations page with more work than it counts, and with crawls that last."""

import re

import pytest
from office import Office
from playwright.sync_api import expect
from steps import notices, press

# Twice what a queue counts, since a backlog can lie in two.
RECORDS = 24_000
# So that a crawl takes minutes.
THROTTLED = "[crawler.throttle]\nthreshold_ms = 0\ngain = 1000000\nmax_delay_ms = 5000\n"


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backlog")
    manifest = tmp_path_factory.mktemp("manifest") / "rows.csv"
    manifest.write_text("\n".join(["case,name", *(f"BACKLOG,item-{number}" for number in range(RECORDS))]))
    Office(folder).put("BACKLOG", "first.txt")
    for command in [("index", "wait"), ("index", "pause", "default"), ("import", manifest)]:
        Office(folder).run(*command)
    (folder / "casestore.toml").write_text(THROTTLED)
    with Office(folder) as office:
        yield office


def test_a_backlog_that_is_too_long_to_count_is_a_lower_bound(page, office):
    page.goto("/operations")
    expect(page.get_by_role("region", name="Indexes")).to_contain_text(re.compile(r"at least [\d,]+ changes waiting"))
    assert re.search(r"default +paused .* \d+\+", office.run("status"))


def start_and_pause(page, office, kind):
    """Returns the crawl's card."""
    press(page, kind)
    card = page.locator("section[data-key]", has_text=f"{kind} of default")
    office.run("index", "crawl", "pause", card.get_attribute("data-key"))
    expect(card).to_contain_text("Paused")
    return card


def test_a_paused_crawl_is_not_said_to_begin_and_a_refresh_gives_its_buttons_to_no_other(page, office):
    page.goto("/operations")
    rebuild = start_and_pause(page, office, "Rebuild")
    verify = start_and_pause(page, office, "Verify")
    press(page, "Rebuild")
    expect(notices(page).first).to_contain_text("Nothing new has begun")

    cancel = rebuild.get_by_role("button", name="Cancel").element_handle()
    office.run("index", "crawl", "cancel", rebuild.get_attribute("data-key"))
    expect(rebuild).to_have_count(0)
    expect(verify).to_be_visible()
    assert not cancel.is_visible()
