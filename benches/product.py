"""A casestore repository, used only through its binary."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import PROGRAM, Bench, Data, expect, helper, number_after, run, seconds

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
NO_INDEX = "kind = 'none'"
TANTIVY = "kind = 'tantivy'"


def call(method: str, url: str, body: bytes | None = None, token: str = "") -> Any:  # noqa: ANN401
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    with DIRECT.open(urllib.request.Request(url, body, headers, method=method)) as response:
        return json.load(response)


@dataclass(frozen=True)
class Server:
    url: str
    # A writer's, so that the rules of access are at work.
    token: str
    process: int

    def settle(self) -> None:
        """Waits for the store to finish the compaction that a load leaves behind."""
        before, ticks = -10, 0
        while ticks - before > 5:
            time.sleep(1.5)
            before, ticks = ticks, sum(map(int, Path(f"/proc/{self.process}/stat").read_text().split()[13:15]))

    def memory_mb(self, kind: str) -> float:
        return number_after(kind + r":\s+", Path(f"/proc/{self.process}/status").read_text()) * 1024 / 1e6


class Repository:
    def __init__(
        self, bench: Bench, name: str, search: str = NO_INDEX, store: str = "", program: Path = PROGRAM
    ) -> None:
        self.program = program
        self.folder = bench.scratch / name
        self.store = store
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.search_with(search)
        if store:
            self.run("init")
        self.token = self.run("token", "create", "bench", "--role", "writer")["token"]

    def search_with(self, settings: str) -> None:
        configuration = f"[store]\n{self.store}\n[filters]\nocr = false\n[search]\n{settings}\n"
        (self.folder / "casestore.toml").write_text(configuration)

    def run(self, *arguments: object) -> Any:  # noqa: ANN401
        return json.loads(run(self.program, "--data", self.folder, "--json", *arguments) or "null")

    def rows(self, *arguments: object) -> list[Any]:
        """For a command that lists."""
        lines = run(self.program, "--data", self.folder, "--json", *arguments).splitlines()
        return [json.loads(line) for line in lines]

    def load(self, source: Path, documents: int, *options: str) -> float:
        """Documents a second."""
        took = seconds(lambda: expect(self.run("import", source, *options)["stored"] == documents, "import"))
        return documents / took

    def load_and_seal(self, source: Path, documents: int) -> float:
        """Documents a second, until all their events are sealed."""
        took = seconds(lambda: self.load(source, documents))
        if self.program is PROGRAM:
            # `events checkpoint` would add the time to open the store again, which the other side does not pay.
            rest = helper("seal", self.folder)
            expect(rest["events"] >= documents, f"the log has {rest['events']} events for {documents} documents")
            took += rest["seconds"]
        return documents / took

    def bytes_in(self, folder: str = ".") -> int:
        return sum(path.stat().st_size for path in (self.folder / folder).rglob("*") if path.is_file())

    def rebuild(self, documents: int) -> float:
        """Documents a second."""
        took = seconds(lambda: expect(self.run("index", "rebuild")["documents"] == documents, "rebuild"))
        return documents / took

    @contextlib.contextmanager
    def serve(self, *wrapper: str) -> Iterator[Server]:
        command = [*wrapper, str(self.program), "--data", str(self.folder), "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr
                url = next(line.split()[-1] for line in process.stderr if "listening on" in line)
                threading.Thread(target=process.stderr.read).start()
                yield Server(url, self.token, process.pid)
            finally:
                process.terminate()

    def drop_from_page_cache(self) -> None:
        os.sync()
        for path in (self.folder / "store").iterdir():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def loaded(bench: Bench, documents: int, program: Path = PROGRAM) -> tuple[Repository, Data]:
    """A repository that parts share, with no index until one of them builds it."""
    data, name = bench.data(documents), f"loaded-{documents}" + ("" if program is PROGRAM else "-before")

    def make() -> Repository:
        repository = Repository(bench, name, program=program)
        bench.made[f"rate-{name}"] = repository.load(data.manifest, documents)
        with repository.serve() as server:
            server.settle()
        return repository

    return bench.once(name, make), data


def indexed(bench: Bench, documents: int, program: Path = PROGRAM) -> tuple[Repository, Data]:
    repository, data = loaded(bench, documents, program)
    repository.search_with(TANTIVY)
    repository.run("index", "wait")
    return repository, data
