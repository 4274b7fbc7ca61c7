"""Filling, following and searching an index."""

import json
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import opensearch
from bench import (
    BUILDS,
    PROGRAM,
    SEEDS,
    Bench,
    beside_before,
    compare,
    expect,
    helper,
    medians,
    report,
    seconds,
    side_by_side,
    warm_up,
)
from product import TANTIVY, Repository, call, indexed, loaded
from recorder import recording

RATE = 500


def rebuilding(bench: Bench) -> None:
    bench.start("opensearch")
    data = bench.data(bench.sizes.rebuilt)
    remote = Repository(bench, "remote")
    remote.load(data.manifest, data.documents)
    with recording(opensearch.URL) as (recorder, sent):
        remote.search_with(opensearch.SETTINGS.replace(opensearch.URL, recorder))
        remote.rebuild(data.documents)
    remote.search_with(opensearch.SETTINGS)
    created = next(request.body for request in sent if request.method == "PUT")
    definition = json.dumps(json.loads(created) | {"aliases": {}}).encode()
    bulks = [request.body for request in sent if "_bulk" in request.path]

    # Cases are in the index too. Both sides do that work, and both rates count documents alone.
    entries = data.documents + data.cases + 1  # The huge case is not among `data.cases`.

    def ready_made() -> float:
        call("PUT", f"{opensearch.URL}/ready", definition)
        took = seconds(lambda: opensearch.fill("ready", bulks, entries))
        call("DELETE", f"{opensearch.URL}/ready")
        return data.documents / took

    ours, baseline = bench.alternate(lambda: remote.rebuild(data.documents), ready_made)
    compare("Rebuild into OpenSearch; ready-made bulk requests", ours, baseline, "/s", least=0.8)

    requests = bench.scratch / "requests"
    requests.write_bytes(b"".join(bulks))
    local = [loaded(bench, data.documents, program)[0] for program in BUILDS]
    for repository in local:
        repository.search_with(TANTIVY)

    def alone() -> float:
        shutil.rmtree(bench.scratch / "alone", ignore_errors=True)
        model = next((local[0].folder / "index").iterdir())
        done = helper("tantivy-alone", model, requests, bench.scratch / "alone", os.cpu_count())
        expect(done["entries"] == entries, f"Tantivy alone holds {done['entries']} entries, not {entries}")
        return data.documents / done["seconds"]

    *rates, baseline = bench.alternate(*(partial(repository.rebuild, data.documents) for repository in local), alone)
    compare("Rebuild into Tantivy; Tantivy alone", rates[0], baseline, "/s", least=0.8)
    beside_before(rates, "/s")


def searching(bench: Bench) -> None:
    repository, data = indexed(bench, bench.sizes.usual)
    search, ours = f"/{opensearch.plain_index(bench, data)}/_search", "/v1/search?q=type:estimate&facet=status"
    query = {"query": {"term": {"type": "estimate"}}, "aggs": {"status": {"terms": {"field": "status"}}}}
    theirs = json.dumps(query | {"size": 20, "track_total_hits": True})
    with repository.serve() as server:
        buckets = call("POST", opensearch.URL + search, theirs.encode())["aggregations"]["status"]["buckets"]
        values = call("GET", server.url + ours, token=server.token)["facets"]["status"]
        expect([value["count"] for value in values] == [bucket["doc_count"] for bucket in buckets], "facets differ")
        sides = (
            lambda: bench.wrk(server.url, 1, ours, token=server.token),
            lambda: bench.wrk(opensearch.URL, 1, search, theirs),
        )
        warm_up(*sides)
        rates = bench.alternate(*sides)
    compare("Attribute search with a facet; OpenSearch", rates[0], rates[1], "/s", least=2)


def yielding(bench: Bench) -> None:
    for program in BUILDS:
        (busy, idle), (loaded_rate, unloaded_rate) = yield_to_listings(bench, program)
        if program is PROGRAM:
            compare("Listing p99 during a rebuild; when idle", busy, idle, " ms", most=4)
            compare("That rebuild; with no listings", loaded_rate, unloaded_rate, "/s", least=0.4)
        else:
            side_by_side("The same two listings, in the build before", busy, idle, " ms")
            side_by_side("The same two rebuilds, in the build before", loaded_rate, unloaded_rate, "/s")


def yield_to_listings(bench: Bench, program: Path) -> tuple[list[float], list[float]]:
    """The listings' p99 with a rebuild and without, and the rebuild's rate with listings and without."""
    repository, data = indexed(bench, bench.sizes.usual, program)
    admin = repository.run("token", "create", "operator", "--role", "admin")["token"]
    duration = 2 * bench.sizes.seconds
    rate = min(RATE, bench.sizes.most_per_second)
    with repository.serve() as server:

        def p99() -> float:
            return helper("list", server.url, server.token, data.cases, rate, rate * duration, next(SEEDS))["p99"]

        def during_a_rebuild(work: Callable[[], float | None]) -> tuple[float, float]:
            """What the work gives, and the rebuild's rate meanwhile."""
            crawl = (
                f"{server.url}/v1/crawls/" + call("POST", f"{server.url}/v1/indexes/default/rebuild", token=admin)["id"]
            )
            # Until its queues are full, it reads faster than it writes.
            time.sleep(bench.sizes.seconds / 2)
            before, started = call("GET", crawl, token=admin), time.perf_counter()
            figure = work()
            after, took = call("GET", crawl, token=admin), time.perf_counter() - started
            if after["state"] != "running":
                expect(data.documents < 100_000, "the rebuild ended before the load did")
                return figure or 0, after["documents_per_second"]
            call("POST", f"{crawl}/cancel", token=admin)
            server.settle()
            return figure or 0, (after["documents_read"] - before["documents_read"]) / took

        p99()
        rounds = []
        for _ in range(bench.sizes.runs):
            busy, loaded_rate = during_a_rebuild(p99)
            _, unloaded_rate = during_a_rebuild(lambda: time.sleep(duration))
            os.sync()
            rounds.append([busy, p99(), loaded_rate, unloaded_rate])
    figures = medians(rounds)
    return figures[:2], figures[2:]


def freshness(bench: Bench) -> None:
    repository, data = indexed(bench, bench.sizes.usual)
    with repository.serve() as server:
        load = [server.url, server.token, data.cases, RATE, RATE * bench.sizes.seconds]
        (p99,) = bench.alternate(lambda: helper("freshness", *load, next(SEEDS))["p99"])
    report("From a write to its being searchable, p99", p99, " ms", most=1000)


def backlog(bench: Bench) -> None:
    def microseconds_a_note(notes: int) -> float:
        repository = Repository(bench, "backlog", TANTIVY)
        repository.run("index", "wait")
        # With no server running, nothing drains them.
        repository.load(bench.data(notes).manifest, notes)
        return seconds(lambda: repository.run("index", "wait")) / notes * 1e6

    notes = bench.sizes.imported
    large, small = bench.alternate(lambda: microseconds_a_note(notes), lambda: microseconds_a_note(notes // 5))
    compare("Drain a backlog, for each note; one a fifth as long", large, small, " µs", most=1.5)
