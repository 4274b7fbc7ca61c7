"""What every part shares: the sizes, the generated data, alternating runs and the table's rows."""

import contextlib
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
HERE = Path(__file__).parent
SERVERS = HERE.parent / "infra/servers"
CLIENTS = 16


@dataclass(frozen=True)
class Sizes:
    runs: int
    seconds: int
    imported: int
    rebuilt: int
    small: int
    usual: int
    big: int
    files: int
    download_mb: int
    most_per_second: int
    on_hbase: int
    migrated_cases: int
    searched_cases: int
    logged_days: int
    events_a_day: int
    with_text: int
    pdf_pages: int
    draws: int
    large_case: int


FULL = Sizes(
    3,
    5,
    300_000,
    300_000,
    1_000_000,
    2_000_000,
    21_500_000,
    10_000,
    1024,
    5000,
    1_000_000,
    2000,
    200_000,
    365,
    27_400,
    100_000,
    500,
    5,
    10_000,
)
TINY = Sizes(1, 1, 400, 400, 400, 800, 1200, 20, 5, 50, 600, 30, 200, 3, 1100, 60, 12, 1, 250)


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
        rounds = [[settled(side) for side in sides] for _ in range(self.sizes.runs)]
        print("  runs:", [[round(value, 2) for value in values] for values in rounds], file=sys.stderr)
        return [statistics.median(values) for values in zip(*rounds, strict=True)]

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


def report(work: str, value: float, unit: str, least: float = 0, most: float = 0) -> None:
    target = f"{shown(least, unit)} or more" if least else f"under {shown(most, unit)}" if most else ""
    is_met = value >= least if least else value < most
    row(work, shown(value, unit), "", "", target, target and ("met" if is_met else "**missed**"))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
