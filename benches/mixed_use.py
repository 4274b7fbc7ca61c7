"""Steady use of most of what a server does. Whatever is added is later purged, so the number of documents stays."""

import base64
import hashlib
import http.client
import json
import random
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from bench import HERE, expect

SAMPLE = HERE.parent / "infra/sample/CLM-2024-0001"
SAMPLE_FILES = {
    "pdf": SAMPLE / "repairs/roof/estimate.pdf",
    "eml": SAMPLE / "correspondence/photos-from-roofer.eml",
    "jpg": SAMPLE / "photos/bedroom-ceiling.jpg",
}
KINDS = ["txt", "pdf", "txt", "eml", "txt", "jpg", "txt", "pdf", "txt", "txt"]
TYPES = ["invoice", "estimate", "letter", "report", "photo"]
ADJUSTERS = 200
WORDS = ["".join(random.Random(seed).choices("abcdefghiklmnoprstuvw", k=4 + seed % 6)) for seed in range(5000)]
WEBHOOK_SECRET = "whsec_" + base64.b64encode(b"only for the benchmark").decode()
STEP_SECONDS = 0.2
# Long, so that a machine which is busy with other work does not fail the run.
PATIENCE_SECONDS = 300


def wait_until(what: str, is_so: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_so():
        expect(time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.25)


class Caller:
    """For one thread. An answer with another status than the one expected ends the run."""

    def __init__(self, url: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE_SECONDS)
        self.token = token
        self.cookie = ""
        self.requests = 0
        self.connected_at = time.monotonic()

    def send(self, method: str, path: str, status: int, body: bytes | None = None, **headers: str) -> bytes:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Authorization": f"Bearer {self.token}"} if path.startswith("/v1/") else {"Cookie": self.cookie}
        # So that connections come and go, and none is used after the server has closed it as idle.
        if time.monotonic() - self.connected_at > 20:
            self.connection.close()
            self.connected_at = time.monotonic()
        self.connection.request(method, path, body, headers)
        with self.connection.getresponse() as response:
            answer = response.read()
        expect(response.status == status, f"{method} {path}: {response.status} {answer[:500]!r}")
        self.cookie = response.getheader("Set-Cookie", self.cookie).split(";")[0]
        self.requests += 1
        return answer

    def call(self, method: str, path: str, body: object, status: int = 200) -> Any:  # noqa: ANN401
        return json.loads(self.send(method, path, status, json.dumps(body).encode(), content_type="application/json"))

    def get(self, path: str, **query: object) -> Any:  # noqa: ANN401
        return json.loads(self.send("GET", f"{path}?{urlencode(query, doseq=True)}", 200))

    def upload(self, case: str, name: str, content: bytes) -> Any:  # noqa: ANN401
        head = f'--boundary\r\nContent-Disposition: form-data; name="content"; filename="{name}"\r\n\r\n'
        body = head.encode() + content + b"\r\n--boundary--\r\n"
        form = "multipart/form-data; boundary=boundary"
        return json.loads(self.send("POST", f"/v1/cases/{case}/documents", 201, body, content_type=form))

    def purge(self, path: str) -> None:
        self.send("DELETE", path, 204)
        self.send("POST", f"{path}/purge", 204)

    def finish(self, path: str) -> Any:  # noqa: ANN401
        """The state of a job, a merge or an erasure, once it has ended."""
        wait_until(path, lambda: bool(self.get(path).get("finished_at")))
        return self.get(path)


def prose(dice: random.Random) -> bytes:
    return " ".join(dice.choices(WORDS, k=400)).encode()


def address(record: dict[str, Any]) -> str:
    return f"/v1/cases/{record['case']}/documents/{record['id']}"


@dataclass
class File:
    kind: str
    record: dict[str, Any]

    @property
    def path(self) -> str:
        return address(self.record)


class Clerk:
    """Works on its own files, so that no other's purge can make a request fail, and searches everyone's."""

    def __init__(self, writer: Caller, admin: Caller, cases: list[str], files: int, large_mb: int) -> None:
        self.writer = writer
        self.admin = admin
        self.cases = cases
        self.large_mb = large_mb
        self.dice = random.Random(cases[0])
        self.files = deque(self.store(KINDS[number % len(KINDS)]) for number in range(files - 1))
        self.files.append(self.store("bin"))

    def work(self, is_over: threading.Event) -> None:
        """Each round has the same steps in another order, so that all parts of a run are alike."""
        mix = {
            self.list_a_case: 24,
            self.search: 12,
            self.report: 1,
            self.download: 12,
            self.download_a_range: 4,
            self.look_at_a_page: 2,
            self.open_an_email: 1,
            self.replace_the_oldest: 10,
            self.edit: 8,
            self.add_a_version: 2,
            self.move: 2,
            self.add_a_note: 2,
            self.hold_and_release: 1,
            self.change_a_case: 1,
            self.browse: 1,
        }
        steps = list(Counter(mix).elements())
        due = time.monotonic()
        while not is_over.is_set():
            self.dice.shuffle(steps)
            for step in steps:
                step()
                # After a stall it makes up for a few seconds at most, so that the load stays even.
                due = max(due + STEP_SECONDS, time.monotonic() - 5)
                is_over.wait(due - time.monotonic())

    def store(self, kind: str) -> File:
        if kind == "txt":
            content = prose(self.dice)
        elif kind == "bin":
            content = self.dice.randbytes(self.large_mb * 1_000_000)
        else:
            content = SAMPLE_FILES[kind].read_bytes()
        return File(kind, self.writer.upload(self.any_case(), f"{self.dice.choice(WORDS)}.{kind}", content))

    def any_case(self) -> str:
        return self.dice.choice(self.cases)

    def any_file(self, *kinds: str) -> File:
        return self.dice.choice([file for file in self.files if not kinds or file.kind in kinds])

    def list_a_case(self) -> None:
        order = self.dice.choice([{}, {}, {"sort": "-amount"}])
        expect(self.writer.get(f"/v1/cases/{self.any_case()}/documents", **order)["documents"], "a case is empty")

    def search(self) -> None:
        query = f"{self.dice.choice(WORDS)} OR adjuster:a{self.dice.randrange(ADJUSTERS)}"
        expect(self.writer.get("/v1/search", q=query, facet=["type", "case"])["hits"], f"{query} finds nothing")

    def report(self) -> None:
        query = f"type:{self.dice.choice(TYPES)}"
        expect(self.writer.get("/v1/report", q=query, by="adjuster", sum="amount")["rows"], "a report is empty")

    def download(self) -> None:
        file = self.any_file()
        content = self.writer.send("GET", f"{file.path}/content", 200)
        expect(hashlib.sha256(content).hexdigest() == file.record["content"]["sha256"], f"{file.path} has changed")

    def download_a_range(self) -> None:
        file = self.any_file("bin")
        start = self.dice.randrange(file.record["content"]["size"] - 100_000)
        content = self.writer.send("GET", f"{file.path}/content", 206, range=f"bytes={start}-{start + 99_999}")
        expect(len(content) == 100_000, "a range has the wrong length")

    def look_at_a_page(self) -> None:
        self.writer.send("GET", f"{self.any_file('pdf', 'jpg').path}/pages/1?width=400", 200)

    def open_an_email(self) -> None:
        self.writer.get(f"{self.any_file('eml').path}/message")

    def replace_the_oldest(self) -> None:
        oldest = self.files.popleft()
        self.admin.purge(oldest.path)
        self.files.append(self.store(oldest.kind))

    def edit(self) -> None:
        records = self.writer.get(f"/v1/cases/{self.any_case()}/documents")["documents"]
        patch = {"attributes": {"amount": self.dice.randrange(100_000)}}
        self.writer.call("PATCH", address(self.dice.choice(records)), patch)

    def add_a_version(self) -> None:
        file = self.any_file("txt")
        answer = self.writer.send("PUT", f"{file.path}/content", 200, prose(self.dice), content_type="text/plain")
        file.record = json.loads(answer)

    def move(self) -> None:
        file = self.any_file()
        others = [case for case in self.cases if case != file.record["case"]]
        file.record = self.writer.call("POST", f"{file.path}/move", {"case": self.dice.choice(others)})

    def add_a_note(self) -> None:
        self.writer.call("POST", f"{self.any_file().path}/notes", {"text": self.dice.choice(WORDS)}, 201)

    def hold_and_release(self) -> None:
        path = self.any_file().path
        hold = self.admin.call("POST", f"{path}/holds", {"reason": "suit"}, 201)
        self.writer.send("DELETE", path, 409)
        self.admin.send("DELETE", f"{path}/holds/{hold['id']}", 200)

    def change_a_case(self) -> None:
        patch = {"title": self.dice.choice(WORDS), "groups": ["claims", f"team-{self.dice.randrange(10)}"]}
        self.admin.call("PATCH", f"/v1/cases/{self.any_case()}", patch)

    def browse(self) -> None:
        self.writer.cookie = ""
        self.writer.send("GET", f"/sign-in?token={self.writer.token}", 303)
        for path in (f"/search?q={self.dice.choice(WORDS)}", self.any_file().path.removeprefix("/v1")):
            self.writer.send("GET", path, 200)
        page = self.writer.send("GET", f"/cases/{self.any_case()}", 200)
        # The other sessions are left open, as people leave them.
        if self.dice.random() < 0.5:
            form = b"csrf=" + re.findall(rb'name="csrf" value="(\w+)"', page)[0]
            self.writer.send("POST", "/sign-out", 303, form, content_type="application/x-www-form-urlencoded")


def run_jobs(admin: Caller, is_over: threading.Event) -> None:
    """Edits old documents in bulk. Fills a new case, holds and releases it, merges it away, and erases both cases."""
    dice = random.Random(1)

    def bulk(**request: object) -> None:
        job = admin.finish(f"/v1/jobs/{admin.call('POST', '/v1/jobs', request, 202)['id']}")
        expect(job["state"] == "done" and job["done"] > 0 and job["refused"] == 0, f"{request}: {job}")

    number = 0
    while not is_over.is_set():
        number += 1
        due = time.monotonic() + 20
        source = f"OPENED-{number}"
        target = f"MERGED-{number}"
        for _ in range(5):
            admin.upload(source, "letter.txt", prose(dice))
        bulk(action="edit", query=f"adjuster:a{number % ADJUSTERS}", patch={"attributes": {"review": number}})
        bulk(action="hold", case=source, hold={"reason": "suit", "name": source})
        bulk(action="release", matter=source)
        admin.call("POST", f"/v1/cases/{source}/merge", {"case": target}, 202)
        expect(admin.finish(f"/v1/cases/{source}/merge")["moved"] == 5, f"{source} was not merged")
        for case in (source, target):
            admin.send("POST", f"/v1/cases/{case}/erasure", 202)
            expect(admin.finish(f"/v1/cases/{case}/erasure")["is_erased"], f"{case} was not erased")
        is_over.wait(due - time.monotonic())


def feed_the_intake(admin: Caller, folder: Path, is_over: threading.Event) -> None:
    """Leaves files in the watched folder, and purges them once they are filed."""
    dice = random.Random(2)
    admin.call("PATCH", "/v1/cases/SCANS-1", {"title": "Scans"})

    def filed() -> list[dict[str, Any]]:
        return list(admin.get("/v1/cases/SCANS-1/documents")["documents"])

    while not is_over.is_set():
        for number in range(3):
            (folder / f"SCANS-1 {dice.choice(WORDS)} {number}.txt").write_bytes(prose(dice))
        wait_until("the intake", lambda: len(filed()) == 3)
        for record in filed():
            admin.purge(address(record))


class FeedReader:
    def __init__(self, admin: Caller) -> None:
        self.admin = admin
        self.cursor = admin.get("/v1/events", from_now="true")["next"]
        self.events: set[str] = set()

    def read(self, wait: int) -> bool:
        """Whether there is more."""
        page = self.admin.get("/v1/events", cursor=self.cursor, wait=wait, limit=1000)
        ids = {event["id"] for event in page["events"]}
        expect(self.events.isdisjoint(ids), "the feed gave an event twice")
        self.events |= ids
        self.cursor = page["next"]
        return bool(page["more"])

    def follow(self, is_over: threading.Event) -> None:
        while not is_over.wait(0.2):
            self.read(wait=1)


@dataclass
class Receiver:
    url: str
    events: set[str] = field(default_factory=set)


@contextmanager
def webhook_receiver() -> Iterator[Receiver]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            receiver.events.add(self.headers["webhook-id"])
            self.send_response_only(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver = Receiver(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield receiver
        finally:
            server.shutdown()
