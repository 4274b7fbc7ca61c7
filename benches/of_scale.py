"""The big run: what changes between a million documents and many millions."""

import os
import random
import shutil
import statistics
import sys
import time
from dataclasses import dataclass
from functools import partial

from bench import SEEDS, Bench, Data, compare, expect, helper, report, seconds, side_by_side
from postgres import LASTING_TABLES, postgres
from product import NO_INDEX, TANTIVY, Repository, call, loaded

BLOCK_BYTES = 8192


@dataclass
class Rebuild:
    planned: float = 0
    finished: float = 0
    own_mb: float = 0
    resident_mb: float = 0


def cold_listing(bench: Bench, repository: Repository, data: Data) -> dict[str, float]:
    repository.search_with(NO_INDEX)
    repository.drop_from_page_cache()
    with repository.serve() as server:
        return helper("list", server.url, server.token, data.cases, 200, 200 * bench.sizes.seconds, next(SEEDS))


def cold_blocks(bench: Bench, repository: Repository) -> dict[str, float]:
    """The disk alone. A virtual machine's host may cache a small store and not a large one."""
    repository.drop_from_page_cache()
    files, chance, times = sorted((repository.folder / "store").iterdir()), random.Random(next(SEEDS)), []
    for path in chance.choices(files, [path.stat().st_size for path in files], k=200 * bench.sizes.seconds):
        with path.open("rb") as file:
            read = partial(os.pread, file.fileno(), BLOCK_BYTES, chance.randrange(path.stat().st_size))
            times.append(seconds(read) * 1000)
    return {"p50": statistics.median(times), "p99": statistics.quantiles(times, n=100)[-1]}


def compare_cold(bench: Bench, big: tuple[Repository, Data], small: tuple[Repository, Data]) -> None:
    # A virtual machine can stall while it hands gigabytes of freed cache back to its host.
    big[0].drop_from_page_cache()
    time.sleep(4 * bench.sizes.seconds)
    rounds = [
        [
            cold_listing(bench, *big),
            cold_listing(bench, *small),
            cold_blocks(bench, big[0]),
            cold_blocks(bench, small[0]),
        ]
        for _ in range(bench.sizes.runs)
    ]
    for rank in ["p50", "p99"]:
        print("  runs:", [[round(times[rank], 2) for times in sides] for sides in rounds], file=sys.stderr)
        at_big, at_small, disk_at_big, disk_at_small = (
            statistics.median(times[rank] for times in side) for side in zip(*rounds, strict=True)
        )
        compare(f"Big run: cold listing {rank}; at the small size", at_big, at_small, " ms", most=1.5)
        report(f"Big run: a cold block from the disk alone, {rank}", disk_at_big, " ms")
        report("Big run: the same, at the small size", disk_at_small, " ms")


def compare_sizes(bench: Bench, big: tuple[Repository, Data], small: tuple[Repository, Data]) -> None:
    at_big, at_small = (repository.bytes_in("store") / data.documents for repository, data in (big, small))
    database = postgres(bench)
    database.copy(small[1], *LASTING_TABLES)
    relational = database.table_bytes() / small[1].documents
    database.empty()
    report("Big run: on disk, for each document", at_big, " B")
    side_by_side("The same at the small size; PostgreSQL", at_small, relational, " B")


def watched_rebuild(repository: Repository) -> Rebuild:
    admin, rebuild = repository.run("token", "create", "operator", "--role", "admin")["token"], Rebuild()
    repository.search_with(NO_INDEX)
    for index in repository.run("status")["indexes"]:
        repository.run("index", "drop", index["name"])
    repository.search_with(TANTIVY)
    started = time.perf_counter()
    with repository.serve() as server:
        crawl = call("POST", f"{server.url}/v1/indexes/default/rebuild", token=admin)
        while crawl["state"] == "running":
            time.sleep(0.2)
            crawl = call("GET", f"{server.url}/v1/crawls/{crawl['id']}", token=admin)
            rebuild.finished = time.perf_counter() - started
            rebuild.planned = rebuild.planned or (rebuild.finished if crawl["plan"] else 0)
            rebuild.own_mb = max(rebuild.own_mb, server.memory_mb("RssAnon"))
        expect(crawl["state"] == "done", str(crawl))
        rebuild.own_mb, rebuild.resident_mb = (
            max(rebuild.own_mb, server.memory_mb("RssAnon")),
            server.memory_mb("VmHWM"),
        )
    return rebuild


def big_run(bench: Bench) -> None:
    (small, few), (big, many) = loaded(bench, bench.sizes.small), loaded(bench, bench.sizes.big)
    many.manifest.unlink()
    report("Big run: import", bench.made[f"rate-loaded-{many.documents}"], "/s")
    compare_sizes(bench, (big, many), (small, few))
    compare_cold(bench, (big, many), (small, few))

    usual, rebuild = watched_rebuild(loaded(bench, bench.sizes.usual)[0]), watched_rebuild(big)
    report("Big run: groups planned", rebuild.planned, " s", most=30)
    report("Big run: crawl done", rebuild.finished, " s", most=900)
    report("Big run: peak memory", rebuild.own_mb, " MB", most=1500)
    compare("Big run: peak memory; at the usual size", rebuild.own_mb, usual.own_mb, " MB", most=1.25)
    report("Big run: with the index's mapped files", rebuild.resident_mb, " MB", most=1500)
    compare("Big run: the same; at the usual size", rebuild.resident_mb, usual.resident_mb, " MB", most=1.25)
    took = seconds(lambda: expect(big.run("index", "verify")["documents"] == many.documents, "verify"))
    report("Big run: the index on disk, for each document", big.bytes_in("index") / many.documents, " B")
    report("Big run: a verify that finds no difference", took, " s")
    shutil.rmtree(big.folder)
