"""An hour of mixed use under a cap on memory, in which memory, open files and disk must level off."""

import contextlib
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import mixed_use
from bench import TINY, Bench, compare, expect, number_after, report, row, shown
from mixed_use import Caller, Clerk, FeedReader
from of_limits import MOST_MB
from of_overload import CAPPED
from product import TANTIVY, Repository, Server

# The usual cache would still be filling after an hour, which could not be told from a leak.
CACHE_MB = 32
MOST_RISE = 1.1
# What must level off, with its unit. The store does not, since events are never erased.
LEVELS = {
    "the server's memory": " MB",
    "of that, not mapped from files": " MB",
    "what counts against the cap": " MB",
    "the server's open files": "",
    "the server's threads": "",
    "the workers' memory": " MB",
    "the workers' open files": "",
    "the workers' threads": "",
    "content/": " MB",
    "files and folders in content/": "",
    "index/": " MB",
    "files and folders in index/": "",
    "temporary files": " MB",
    "temporary files and folders": "",
}


@dataclass(frozen=True)
class Plan:
    # Each third of the run has this many rounds, each of which ends with a backup, a rebuild and `gc`.
    rounds: int
    round_seconds: float
    sample_seconds: float
    records: int
    cases: int
    clerks: int
    files_each: int
    large_mb: int


HOUR = Plan(
    rounds=4, round_seconds=300, sample_seconds=10, records=50_000, cases=1000, clerks=4, files_each=150, large_mb=20
)
MOMENT = Plan(rounds=1, round_seconds=1, sample_seconds=0.5, records=200, cases=10, clerks=1, files_each=11, large_mb=1)


@dataclass(frozen=True)
class Third:
    samples: list[dict[str, float]]
    # These three are totals at its end, when `gc` has just compacted the store.
    requests: int
    events: int
    store_bytes: int

    def mean(self, name: str) -> float:
        return statistics.mean(sample[name] for sample in self.samples)


def sizes_of(paths: Iterator[Path]) -> list[int]:
    """Leaves out what is deleted meanwhile."""
    sizes = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return sizes


def everything_in(folder: Path) -> Iterator[Path]:
    """With the folders, since empty ones could pile up too."""
    return (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files)


def unlinked_files(process: int) -> Iterator[Path]:
    """Those that are open and have no name, which take space that no folder shows."""
    for descriptor in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if descriptor.readlink().name.endswith(" (deleted)"):
                yield descriptor


def descendants(process: int) -> Iterator[int]:
    for thread in os.listdir(f"/proc/{process}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in map(int, Path(f"/proc/{process}/task/{thread}/children").read_text().split()):
                yield child
                yield from descendants(child)


def usage_of(process: int) -> tuple[float, float, float]:
    """Its memory in MB, its open files and its threads."""
    status = Path(f"/proc/{process}/status").read_text()
    # One that has ended and was never waited for has no memory, but still counts as a thread.
    memory = number_after(r"VmRSS:\s+", status) * 1024 / 1e6 if "VmRSS" in status else 0
    return memory, len(os.listdir(f"/proc/{process}/fd")) if memory else 0, number_after(r"Threads:\s+", status)


def take_sample(server: Server, folder: Path) -> dict[str, float]:
    memory, open_files, threads = usage_of(server.process)
    workers = []
    for worker in descendants(server.process):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            workers.append(usage_of(worker))
    content = sizes_of(everything_in(folder / "content"))
    index = sizes_of(everything_in(folder / "index"))
    temporary = sizes_of(everything_in(folder / "tmp")) + sizes_of(unlinked_files(server.process))
    return {
        "the server's memory": memory,
        "of that, not mapped from files": server.memory_mb("RssAnon"),
        "what counts against the cap": server.memory_mb("VmData"),
        "the server's open files": open_files,
        "the server's threads": threads,
        "the workers' memory": sum(worker[0] for worker in workers),
        "the workers' open files": sum(worker[1] for worker in workers),
        "the workers' threads": sum(worker[2] for worker in workers),
        "content/": sum(content) / 1e6,
        "files and folders in content/": len(content),
        "index/": sum(index) / 1e6,
        "files and folders in index/": len(index),
        "temporary files": sum(temporary) / 1e6,
        "temporary files and folders": len(temporary),
        "store/": sum(sizes_of(everything_in(folder / "store"))) / 1e6,
    }


def prepare(bench: Bench, plan: Plan, webhook: str) -> Repository:
    repository = Repository(bench, "endurance", TANTIVY)
    manifest = bench.scratch / "endurance.csv"
    with manifest.open("w") as file:
        print("case,name,type,adjuster,amount", file=file)
        for number in range(plan.records):
            name = mixed_use.WORDS[number % len(mixed_use.WORDS)]
            kind = mixed_use.TYPES[number // 7 % len(mixed_use.TYPES)]
            adjuster = number % mixed_use.ADJUSTERS
            print(f"CLM-{number * plan.cases // plan.records},{name} {number},{kind},a{adjuster},{number}", file=file)
    repository.load(manifest, plan.records)
    repository.run("index", "wait")
    for name in ("tmp", "scans"):
        (repository.folder / name).mkdir()
    repository.store = f"cache_mb = {CACHE_MB}"
    repository.search_with(
        f"{TANTIVY}\n[[webhook]]\nurl = '{webhook}'\nsecret = '{mixed_use.WEBHOOK_SECRET}'\n"
        "[[intake]]\nfolder = 'scans'\ncase_pattern = 'SCANS-1'"
    )
    return repository


class Run:
    def __init__(self, plan: Plan, repository: Repository, server: Server) -> None:
        self.plan = plan
        self.repository = repository
        self.server = server
        self.callers: list[Caller] = []
        self.feed = FeedReader(self.caller("admin"))
        self.samples: list[dict[str, float]] = []
        self.thirds: list[Third] = []

    def caller(self, role: str) -> Caller:
        name = f"{role}-{len(self.callers)}"
        token = self.repository.run("token", "create", name, "--role", role, "--group", "claims")["token"]
        self.callers.append(Caller(self.server.url, token))
        return self.callers[-1]

    def clerk(self, number: int) -> Clerk:
        cases = [f"CLM-{case}" for case in range(number, self.plan.cases, self.plan.clerks)]
        return Clerk(self.caller("writer"), self.caller("admin"), cases, self.plan.files_each, self.plan.large_mb)

    def work(self) -> None:
        """Returns after the last third, or fails as soon as any of its threads does."""
        tasks: list[Callable[[threading.Event], None]] = [
            *(self.clerk(number).work for number in range(self.plan.clerks)),
            partial(mixed_use.run_jobs, self.caller("admin")),
            partial(mixed_use.feed_the_intake, self.caller("admin"), self.repository.folder / "scans"),
            self.feed.follow,
            self.keep_sampling,
            self.maintain,
        ]
        is_over = threading.Event()
        with ThreadPoolExecutor(len(tasks)) as pool:
            try:
                ended, _ = wait([pool.submit(task, is_over) for task in tasks], return_when=FIRST_EXCEPTION)
            finally:
                is_over.set()
            for task in ended:
                task.result()

    def keep_sampling(self, is_over: threading.Event) -> None:
        started = time.monotonic()
        while not is_over.wait(self.plan.sample_seconds):
            sample = {"seconds": time.monotonic() - started} | take_sample(self.server, self.repository.folder)
            if not self.samples:
                print("  samples:", "; ".join(sample), file=sys.stderr)
            print(" ", "; ".join(f"{value:.1f}" for value in sample.values()), file=sys.stderr)
            self.samples.append(sample)

    def maintain(self, is_over: threading.Event) -> None:
        """Ends each round in the same way, while the callers go on."""
        for _ in range(3):
            first_sample = len(self.samples)
            for _ in range(self.plan.rounds):
                if is_over.wait(self.plan.round_seconds):
                    return
                self.repository.run("backup", self.repository.folder.with_name("endurance-backup"))
                self.repository.run("index", "rebuild")
                events = len(self.feed.events)
                self.repository.run("gc")
            store_bytes = sum(sizes_of((self.repository.folder / "store").glob("*.sst")))
            mixed_use.wait_until("a sample", partial(self.has_samples_from, first_sample))
            requests = sum(caller.requests for caller in self.callers)
            self.thirds.append(Third(self.samples[first_sample:], requests, events, store_bytes))
        is_over.set()

    def has_samples_from(self, first: int) -> bool:
        return len(self.samples) > first

    def verify(self, receiver: mixed_use.Receiver) -> None:
        self.repository.run("index", "wait")
        documents = self.plan.records + self.plan.clerks * self.plan.files_each
        found = self.caller("admin").get("/v1/search")["total"]
        expect(found == documents, f"a search finds {found} documents, of {documents}")
        while self.feed.read(wait=0):
            pass
        mixed_use.wait_until("the webhook to get what the feed gave", lambda: self.feed.events <= receiver.events)
        self.repository.run("check", "--hashes")
        self.repository.run("index", "verify")
        self.repository.run("events", "verify")


def compare_levels(name: str, last: float, middle: float, unit: str) -> None:
    # A level near zero, as that of temporary files, has no useful ratio.
    is_met = last <= max(middle * MOST_RISE, middle + 1)
    ratio = f"{last / middle:.2f}×" if middle else ""
    cells = shown(last, unit), shown(middle, unit), ratio, f"within {MOST_RISE}×, or 1{unit} more"
    row(f"Endurance: {name}", *cells, "met" if is_met else "**missed**")


def judge(first: Third, middle: Third, last: Third) -> None:
    def bytes_an_event(before: Third, after: Third) -> float:
        return (after.store_bytes - before.store_bytes) / max(1, after.events - before.events)

    expect(first.mean("the workers' memory") > 0, "no worker was found in /proc")
    # A level means nothing if the work fell off.
    requests = last.requests - middle.requests, max(1, middle.requests - first.requests)
    compare("Endurance: requests in the last third; in the middle third, as below", *requests, "", least=0.9)
    for name, unit in LEVELS.items():
        compare_levels(name, last.mean(name), middle.mean(name), unit)
    compare_levels("store/ grows, for each event", bytes_an_event(middle, last), bytes_an_event(first, middle), " B")


def endurance(bench: Bench) -> None:
    plan = MOMENT if bench.sizes == TINY else HOUR
    with mixed_use.webhook_receiver() as receiver:
        repository = prepare(bench, plan, receiver.url)
        with repository.serve("env", f"TMPDIR={repository.folder / 'tmp'}", *CAPPED) as server:
            run = Run(plan, repository, server)
            try:
                run.work()
            finally:
                has_ended = "(zombie)" in Path(f"/proc/{server.process}/status").read_text()
                expect(not has_ended, "the server has ended, as it does when it reaches the cap on its memory")
            report("Endurance: requests, each with the status expected", sum(c.requests for c in run.callers), "")
            judge(*run.thirds)
            report("Endurance: the server's peak memory", server.memory_mb("VmHWM"), " MB", most=MOST_MB)
            run.verify(receiver)
            report("Endurance: events, each seen in the feed and by a webhook", len(run.feed.events), "")
