"""Filling, following and searching an index."""

import itertools
import json
import os
import shutil
import time

import opensearch
from bench import Bench, compare, expect, helper, report, seconds, warm_up
from product import TANTIVY, Repository, call, indexed
from recorder import recording

RATE = 500
SEEDS = itertools.count(1)


def rebuilding(bench: Bench) -> None:
    bench.start("opensearch")
    data = bench.data(bench.sizes.rebuilt)
    remote, local = Repository(bench, "remote"), Repository(bench, "local")
    for repository in (remote, local):
        repository.load(data.manifest, data.documents)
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
    local.search_with(TANTIVY)

    def alone() -> float:
        shutil.rmtree(bench.scratch / "alone", ignore_errors=True)
        model = next((local.folder / "index").iterdir())
        done = helper("tantivy-alone", model, requests, bench.scratch / "alone", os.cpu_count())
        expect(done["entries"] == entries, f"Tantivy alone holds {done['entries']} entries, not {entries}")
        return data.documents / done["seconds"]

    ours, baseline = bench.alternate(lambda: local.rebuild(data.documents), alone)
    compare("Rebuild into Tantivy; Tantivy alone", ours, baseline, "/s", least=0.7)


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
    repository, data = indexed(bench, bench.sizes.usual)
    admin = repository.run("token", "create", "operator", "--role", "admin")["token"]
    with repository.serve() as server:

        def p99() -> float:
            return helper("list", server.url, server.token, data.cases, RATE, RATE * bench.sizes.seconds, next(SEEDS))[
                "p99"
            ]

        def during_a_rebuild() -> float:
            crawl = call("POST", f"{server.url}/v1/indexes/default/rebuild", token=admin)["id"]
            took = p99()
            if call("GET", f"{server.url}/v1/crawls/{crawl}", token=admin)["state"] == "running":
                call("POST", f"{server.url}/v1/crawls/{crawl}/cancel", token=admin)
                time.sleep(bench.sizes.seconds)
            else:
                expect(data.documents < 100_000, "the rebuild ended before the load did")
            return took

        p99()
        busy, idle = bench.alternate(during_a_rebuild, p99)
    compare("Listing p99 during a rebuild; when idle", busy, idle, " ms", most=2)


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
