"""A server on a scratch folder, and a headless Chromium that may reach only that."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PROJECT = Path(__file__).parents[2]
expect.set_options(timeout=30_000)


class Office:
    def __init__(self, folder):
        self.program = os.environ.get("CASESTORE", PROJECT / "target/debug/casestore")
        self.environment = {"PATH": os.environ["PATH"], "CASESTORE_DATA": folder, "AWS_EC2_METADATA_DISABLED": "true"}
        self.run("import", PROJECT / "infra/sample")
        self.token = self.run("token", "create", "adjuster", "--role", "admin").strip()
        serve = [self.program, "serve", "--listen", "127.0.0.1:0"]
        self.server = subprocess.Popen(serve, env=self.environment, stderr=subprocess.PIPE, text=True)
        self.url = next(line.split()[-1] for line in self.server.stderr if "listening on" in line)
        threading.Thread(target=self.server.stderr.read, daemon=True).start()
        self.run("index", "wait")

    def run(self, *arguments):
        return subprocess.check_output([self.program, *arguments], env=self.environment, text=True)


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    office = Office(tmp_path_factory.mktemp("data"))
    yield office
    office.server.kill()


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not installed; run this with infra/test"
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback, "--no-proxy-server"])


@pytest.fixture
def page(browser, office):
    """Signed in. The test fails if a script throws, opens a dialog or breaks the content policy."""
    page = browser.new_context(base_url=office.url).new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.goto("/")
    page.get_by_label("Token").fill(office.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.wait_for_load_state()
    yield page
    page.context.close()
    assert faults == []
