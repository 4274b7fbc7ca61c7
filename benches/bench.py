"""What every part shares: the sizes, the generated data, alternating runs and the table's rows."""

import contextlib
import itertools
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ["CASESTORE"])
BEFORE = Path(os.environ["CASESTORE_BEFORE"]).resolve() if os.environ.get("CASESTORE_BEFORE") else None
BUILDS = [PROGRAM, BEFORE] if BEFORE else [PROGRAM]
HERE = Path(__file__).parent
SERVERS = HERE.parent / "infra/servers"
CLIENTS = 16
SEEDS = itertools.count(1)


@dataclass(frozen=True)
class Sizes:
    runs: int = 3
    seconds: int = 5
    imported: int = 300_000
    rebuilt: int = 300_000
    cached: int = 10_000
    uncached: int = 400_000
    small: int = 1_000_000
    usual: int = 2_000_000
    big: int = 21_500_000
    files: int = 10_000
    download_mb: int = 1024
    most_per_second: int = 5000
    on_hbase: int = 1_000_000
    migrated_cases: int = 2000
    searched_cases: int = 200_000
    logged_days: int = 365
    events_a_day: int = 27_400
    with_text: int = 100_000
    pdf_pages: int = 500
    draws: int = 5
    large_case: int = 10_000


FULL = Sizes()
TINY = Sizes(
    runs=1,
    seconds=1,
    imported=400,
    rebuilt=400,
    cached=400,
    uncached=800,
    small=400,
    usual=800,
    big=1200,
    files=20,
    download_mb=5,
    most_per_second=50,
    on_hbase=600,
    migrated_cases=30,
    searched_cases=200,
    logged_days=3,
    events_a_day=1100,
    with_text=60,
    pdf_pages=12,
    draws=1,
    large_case=250,
)


@dataclass(frozen=True)
class Data:
    manifest: Path
    documents: int
    cases: int


@dataclass
class Bench:
    sizes: Sizes
    scratch: Path
    documents: Path
    cleanup: contextlib.ExitStack
    made: dict[str, Any] = field(default_factory=dict)

    def once(self, name: str, make: Callable[[], Any]) -> Any:  # noqa: ANN401
        """What several parts use is made for the first of them."""
        if name not in self.made:
            self.made[name] = make()
        return self.made[name]

    def start(self, server: str) -> None:
        """Starts one of `infra/servers`, until the benchmark ends."""

        def first_time() -> None:
            run(SERVERS, "start", server)
            self.cleanup.callback(run, SERVERS, "stop", server)

        self.once(server, first_time)

    def data(self, documents: int) -> Data:
        manifest = self.scratch / f"{documents}.csv"
        huge = self.sizes.usual // 2 if documents >= self.sizes.usual else documents // 20
        cases = self.once(manifest.name, lambda: helper("data", manifest, documents, huge)["cases"])
        return Data(manifest, documents, int(cases))

    def alternate(self, *sides: Callable[[], float]) -> list[float]:
        """Each side's median, from runs that take turns so that noise falls on all alike."""
        return medians([[settled(side) for side in sides] for _ in range(self.sizes.runs)])

    def wrk(self, url: str, *request: object, token: str = "") -> float:
        """Requests a second. requests.lua says what `request` holds."""
        signed_in = ["-H", f"Authorization: Bearer {token}"] if token else []
        return self.wrk_script("requests.lua", CLIENTS, *signed_in, url, "--", *request)

    def replay(self, url: str, bodies: Iterable[bytes], clients: int) -> float:
        """Requests a second, when the bodies are posted in turn, over and over."""
        file = self.scratch / "bodies"
        file.write_bytes(b"".join(b"%d:%b" % (len(body), body) for body in bodies))
        return self.wrk_script("replay.lua", clients, url, "--", file)

    def in_turn(self, url: str, requests: Iterable[tuple[str, str]], token: str = "", clients: int = CLIENTS) -> float:
        """Requests a second, when these paths are asked for in turn, each with its JSON body if it has one."""
        file = self.scratch / "in-turn"
        file.write_text("".join(f"{path}\t{body}\n" for path, body in requests))
        signed_in = ["-H", f"Authorization: Bearer {token}"] if token else []
        return self.wrk_script("in_turn.lua", clients, *signed_in, url, "--", file)

    def wrk_script(self, script: str, clients: int, *arguments: object) -> float:
        load = ["-t1", f"-c{clients}", f"-d{self.sizes.seconds}s", "--timeout=60s", "-s", HERE / script]
        output = run("wrk", *load, *arguments)
        expect("Non-2xx" not in output and "Socket errors" not in output, output)
        return number_after(r"Requests/sec:\s+", output)


def medians(rounds: list[list[float]]) -> list[float]:
    print("  runs:", [[round(value, 2) for value in values] for values in rounds], file=sys.stderr)
    return [statistics.median(values) for values in zip(*rounds, strict=True)]


def warm_up(*sides: Callable[[], float]) -> None:
    for side in sides:
        side()


def settled(side: Callable[[], float]) -> float:
    os.sync()
    return side()


def expect(is_so: bool, message: str) -> None:
    if not is_so:
        raise SystemExit(f"error: the run is not valid: {message}")


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), check=False, capture_output=True, text=True, cwd="/")
    expect(done.returncode == 0, f"{command}: {done.stdout}{done.stderr}")
    return done.stdout


def helper(*arguments: object) -> dict[str, float]:
    return dict(json.loads(run(PROGRAM.with_name("casestore-bench"), *arguments)))


def number_after(pattern: str, text: str) -> float:
    return float(re.findall(pattern + r"([\d.]+)", text)[0])


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def shown(value: float, unit: str) -> str:
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + unit


def compare(work: str, ours: float, baseline: float, unit: str, least: float = 0, most: float = 0) -> None:
    ratio = ours / baseline
    target, is_met = (f"{least}× or more", ratio >= least) if least else (f"within {most}×", ratio <= most)
    row(work, shown(ours, unit), shown(baseline, unit), f"{ratio:.2f}×", target, "met" if is_met else "**missed**")


def side_by_side(work: str, ours: float, baseline: float, unit: str) -> None:
    """A comparison with no target."""
    row(work, shown(ours, unit), shown(baseline, unit), f"{ours / baseline:.2f}×", "", "")


def beside_before(figures: list[float], unit: str) -> None:
    """`figures` has one for each of BUILDS. It follows the row that it repeats."""
    if BEFORE:
        side_by_side("The same; the build before", figures[0], figures[1], unit)


def report(work: str, value: float, unit: str, least: float = 0, most: float = 0) -> None:
    target = f"{shown(least, unit)} or more" if least else f"under {shown(most, unit)}" if most else ""
    is_met = value >= least if least else value < most
    row(work, shown(value, unit), "", "", target, target and ("met" if is_met else "**missed**"))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
