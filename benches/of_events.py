"""The event log: its feed, proof and audit."""

import json
import shutil
import statistics
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from bench import PROGRAM, SEEDS, Bench, compare, expect, helper, report, run, seconds, side_by_side
from of_cases import Json, path_of, token
from of_indexes import RATE
from of_limits import Client
from product import TANTIVY, Repository

CASES = 10_000
FIRST_DAY = date(2023, 1, 1)
# For this many imported documents, the verified log has about one edit and one download.
DOCUMENTS_AN_EDIT = 20


def sealed_events(repository: Repository) -> int:
    return int(repository.run("status")["event_log"]["events"])


def fill_days(repository: Repository, first: date, days: int, events_a_day: int) -> int:
    """Says how many events it made."""
    return int(helper("days", repository.folder, f"{first}T00:00:00Z", days, events_a_day)["events"])


def settle(repository: Repository) -> None:
    with repository.serve() as server:
        server.settle()


def following(bench: Bench) -> None:
    repository, rate = Repository(bench, "events-followed", TANTIVY), min(RATE, bench.sizes.most_per_second)
    repository.run("index", "wait")
    with repository.serve() as server:
        load = [server.url, server.token, CASES, rate, rate * bench.sizes.seconds]
        (p99,) = bench.alternate(lambda: helper("feed", *load, next(SEEDS))["p99"])
    report(f"From a write to its being in the feed, p99 at {rate} writes/s", p99, " ms", most=1000)
    shutil.rmtree(repository.folder)


@dataclass(frozen=True)
class Verified:
    events: int
    per_second: float
    peak_mb: float


def verified(bench: Bench, documents: int) -> Verified:
    repository, data = Repository(bench, "events-verified"), bench.data(documents)
    events = sealed_events(repository) + documents
    repository.load(data.manifest, documents)
    events += int(helper("edits", repository.folder, max(1, data.cases // DOCUMENTS_AN_EDIT))["events"])
    events += fill_days(repository, FIRST_DAY, 1, documents // DOCUMENTS_AN_EDIT)
    settle(repository)
    checkpoint, peak = bench.scratch / "checkpoint", bench.scratch / "peak"
    checkpoint.write_text(repository.run("events", "checkpoint")["checkpoint"])
    # The peak of a process that Python starts itself is never below Python's own.
    command = ["/usr/bin/time", "--format=%M", f"--output={peak}", PROGRAM, "--data", repository.folder, "--json"]
    peaks_mb = []

    def verify() -> None:
        found = json.loads(run(*command, "events", "verify", "--checkpoint", checkpoint))
        expect(found["events"] == events, f"verify read {found['events']} of {events} events")
        peaks_mb.append(int(peak.read_text()) * 1024 / 1e6)

    (rate,) = bench.alternate(lambda: events / seconds(verify))
    shutil.rmtree(repository.folder)
    return Verified(events, rate, max(peaks_mb))


def verifying(bench: Bench) -> None:
    few, many = verified(bench, bench.sizes.small // 4), verified(bench, bench.sizes.small)
    report(f"Verify {many.events:,} events", many.per_second, "/s", least=100_000)
    compare(f"Its peak memory; with {few.events:,} events", many.peak_mb, few.peak_mb, " MB", most=1.25)


def audit_ms(admin: Client, day: date, events: int) -> float:
    """The time that the day's pages take, without this program's time to parse them."""
    cursor: Json = {}
    took, ids = 0.0, []
    while True:
        answer = admin.must("GET", path_of("/v1/audit", since=day, until=day, limit=1000, **cursor))
        page = json.loads(answer.body)
        took += answer.seconds
        ids += [event["id"] for event in page["events"]]
        if not page.get("next"):
            break
        cursor = {"cursor": page["next"]}
    expect(len(ids) == len(set(ids)) == events, f"{day} has {events} events; got {len(ids)}, {len(set(ids))} distinct")
    return 1000 * took


def auditing(bench: Bench) -> None:
    days, a_day = bench.sizes.logged_days, bench.sizes.events_a_day
    day = FIRST_DAY + timedelta(days // 2)
    whole, alone = Repository(bench, "events-all-days"), Repository(bench, "events-one-day")
    tokens = token(whole, "operator", "admin"), token(alone, "operator", "admin")
    fill_days(whole, FIRST_DAY, days, a_day)
    fill_days(alone, day, 1, a_day)

    def median_ms(admin: Client) -> float:
        return statistics.median(audit_ms(admin, day, a_day) for _ in range(2 * bench.sizes.seconds))

    with whole.serve() as of_whole, alone.serve() as of_alone:
        of_whole.settle()
        events = sealed_events(whole)
        expect(events >= days * a_day, f"the log has {events} of {days * a_day} events")
        admins = Client(of_whole, tokens[0]), Client(of_alone, tokens[1])
        first = [audit_ms(admin, day, a_day) for admin in admins]
        ours, baseline = bench.alternate(*(partial(median_ms, admin) for admin in admins))
    compare(f"Audit a day's {a_day:,} events among {events:,}; that day alone", ours, baseline, " ms", most=1)
    side_by_side("The same, the first time after a start", first[0], first[1], " ms")
    for repository in (whole, alone):
        shutil.rmtree(repository.folder)
