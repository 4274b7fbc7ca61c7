"""The main flow in Firefox. Playwright drives only a build of its own, so Selenium drives the system's."""

import os
import shutil

import pytest
from files import pages_of, pdf
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.expected_conditions import staleness_of, visibility_of_element_located
from selenium.webdriver.support.wait import WebDriverWait
from steps import fetch_as_outsider


class Firefox(webdriver.Firefox):
    def wait(self, condition):
        return WebDriverWait(self, 60, poll_frequency=0.1).until(condition)

    def see(self, selector):
        return self.wait(visibility_of_element_located((By.CSS_SELECTOR, selector)))

    def named(self, text):
        """A button, a link or the title of a panel."""
        path = f"//*[self::button or self::a or self::summary][normalize-space() = '{text}']"
        return self.wait(visibility_of_element_located((By.XPATH, path)))

    def go_by(self, text):
        control = self.named(text)
        control.click()
        self.wait(staleness_of(control))
        self.wait(lambda _: self.execute_script("return document.readyState") == "complete")

    def drag_over(self, word):
        self.execute_script("arguments[0].scrollIntoView({ block: 'center' })", word)
        box = self.execute_script("return arguments[0].getBoundingClientRect()", word)
        actions = webdriver.ActionChains(self, duration=0)
        mouse = actions.w3c_actions.pointer_action
        mouse.move_to_location(int(box["left"]) - 3, int(box["top"]) - 3).pointer_down()
        mouse.move_to_location(int(box["right"]) + 3, int(box["bottom"]) + 3).pointer_up()
        actions.perform()


@pytest.fixture
def firefox(monkeypatch):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = os.environ.get("CASESTORE_GECKODRIVER") or shutil.which("geckodriver")
    assert program and driver, "Firefox or geckodriver is not installed; run this with infra/test"
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    # With no names and no proxy, it can reach only the address that it is given.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    with Firefox(options=options, service=webdriver.FirefoxService(driver)) as firefox:
        yield firefox


def test_a_document_is_viewed_noted_bundled_and_shared(firefox, office, tmp_path):
    (tmp_path / "survey.pdf").write_bytes(pdf("A survey of the whole house", "Marlowe says that the turret leans"))
    office.run("case", "create", "FIREFOX")
    firefox.get(f"{office.url}/cases/FIREFOX")
    firefox.see("[name=token]").send_keys(office.token)
    firefox.go_by("Sign in")
    firefox.find_element(By.CSS_SELECTOR, "[data-drop] input").send_keys(str(tmp_path / "survey.pdf"))
    firefox.named("survey.pdf")
    office.run("index", "wait")
    firefox.see("header [type=search]").send_keys("turret", Keys.ENTER)
    firefox.see("article img")
    firefox.go_by("survey.pdf")
    firefox.see("img[alt='Page 2']")
    mark = firefox.see(".slot[data-page='2'] mark")
    assert mark.text.strip() == "turret"

    firefox.named("Notes").click()
    firefox.named("Mark an area").click()
    firefox.drag_over(mark)
    firefox.see("[name=text]").send_keys("Call the mason")
    firefox.go_by("Add the note")
    firefox.see(".slot[data-page='2'] [title='Call the mason']")

    firefox.go_by("Redact or bundle")
    firefox.named("Draw boxes").click()
    firefox.see("img[alt='Page 1']")
    firefox.see(".sheets").send_keys(Keys.END)
    firefox.drag_over(firefox.see(".slot[data-page='2'] .words span"))
    firefox.named("Done").click()
    firefox.see("[name=name]").send_keys("bundle.pdf")
    firefox.go_by("Make the bundle")
    firefox.see("img[alt='Page 1']")

    firefox.named("Share").click()
    firefox.go_by("Make a link")
    status, bundle = fetch_as_outsider(firefox.see(".secret").text)
    assert status == 200
    _, second = pages_of(bundle)
    assert "turret" in second and "Marlowe" not in second
