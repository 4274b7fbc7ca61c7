"""HBase as the store, beside the same rows read and written through the bare gateway."""

import itertools
import random
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import hbase
import opensearch
from bench import CLIENTS, SEEDS, Bench, Data, compare, expect, helper, seconds, settled, warm_up
from of_records import LISTING
from product import NO_INDEX, TANTIVY, Repository, call, loaded
from recorder import recording

# As many as casestore keeps in flight at one gateway.
WRITES_AT_ONCE = 32
RECORDED_CASES = 4000
NAMES = (f"bench{number}" for number in itertools.count())


@dataclass(frozen=True)
class Filled:
    repository: Repository
    data: Data


def new_repository(bench: Bench, search: str = NO_INDEX) -> Repository:
    name = next(NAMES)
    return Repository(bench, name, search, hbase.settings(name))


def filled(bench: Bench, documents: int) -> Filled:
    """A repository through whose queue an entry for each document has passed."""
    repository, data = new_repository(bench), bench.data(documents)
    original = Repository(bench, "original", TANTIVY)
    original.run("index", "wait")
    # With no server running, nothing drains the entries.
    original.load(data.manifest, documents)
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        for table in helper("rows", original.folder / "store", folder):
            hbase.put_all(f"{repository.folder.name}-{table}", Path(folder, table))

    def waiting() -> int:
        return sum(queue["depth"] for queue in repository.run("status")["queues"])

    expect(waiting() > 0, "the import queued nothing")
    with repository.serve():
        while waiting():
            time.sleep(bench.sizes.seconds)
    return Filled(repository, data)


def calls_of_listings(repository: Repository, cases: int) -> list[bytes]:
    settings = repository.store
    with recording(hbase.URL) as (recorder, sent):
        repository.store = settings.replace(hbase.URL, recorder)
        repository.search_with(NO_INDEX)
        with repository.serve() as server:
            sent.clear()
            for case in range(cases):
                call("GET", server.url + LISTING % case, token=server.token)
    repository.store = settings
    repository.search_with(NO_INDEX)
    # The rest are a node's chores.
    calls = [request.body for request in sent if b"clm-" in request.body]
    methods = sorted(hbase.opened(body)[0] for body in calls)
    expect(methods == ["get"] * cases + ["getScannerResults"] * cases, "a listing is not one scan and one read")
    return calls


def listing(bench: Bench, big: Filled, small: Filled) -> None:
    cases = min(big.data.cases, RECORDED_CASES)
    calls = calls_of_listings(big.repository, cases)
    with big.repository.serve() as server:
        sides = (
            lambda: bench.wrk(server.url, cases, LISTING, token=server.token),
            lambda: bench.replay(hbase.URL, calls, CLIENTS) / 2,
        )
        # The gateway's Java takes a while to compile itself.
        warm_up(*sides * 5)
        ours, bare = bench.alternate(*sides)
        compare("HBase: list a case; its two bare calls", ours, bare, "/s", least=0.7)

        with small.repository.serve() as other:

            def p50(url: str, token: str, data: Data) -> float:
                return helper("list", url, token, data.cases, 100, 100 * bench.sizes.seconds, next(SEEDS))["p50"]

            at_big, at_small = bench.alternate(
                partial(p50, server.url, server.token, big.data), partial(p50, other.url, other.token, small.data)
            )
    compare("HBase: listing p50; at a tenth of the size", at_big, at_small, " ms", most=1.3)


def rebuilding(bench: Bench, big: Filled) -> None:
    bench.start("opensearch")
    local, _ = loaded(bench, big.data.documents)
    warming, few = loaded(bench, big.data.documents // 10)
    for repository in (warming, local, big.repository):
        repository.search_with(opensearch.SETTINGS)
    warming.rebuild(few.documents)
    baseline = settled(lambda: local.rebuild(big.data.documents))
    ours = settled(lambda: big.repository.rebuild(big.data.documents))
    compare("HBase: rebuild into OpenSearch; from RocksDB", ours, baseline, "/s", least=0.6)


def bare_import(bench: Bench, source: Repository, documents: int) -> float:
    """Documents a second, when each of the source's rows is put into new tables by a call of its own."""
    target = new_repository(bench).folder.name
    puts = [
        hbase.put(f"{target}-{table}", key, value)
        for table in hbase.TABLES
        for key, value in hbase.rows(f"{source.folder.name}-{table}")
    ]
    random.Random(1).shuffle(puts)
    # wrk would not notice an error, which the gateway sends with the status 200.
    hbase.send(puts[0])
    return settled(lambda: bench.replay(hbase.URL, puts, WRITES_AT_ONCE)) * documents / len(puts)


def importing_and_draining(bench: Bench, big: Filled) -> None:
    data = bench.data(big.data.documents // 100)
    manifest = bench.scratch / "more.csv"

    def drained_in(repository: Repository) -> float:
        return settled(lambda: seconds(lambda: repository.run("index", "wait")))

    rounds = []
    for number in range(bench.sizes.runs):
        manifest.write_text(data.manifest.read_text().replace("CLM-", f"R{number}-").replace("HUGE", f"H{number}"))
        fresh = new_repository(bench, opensearch.SETTINGS)
        fresh.run("index", "wait")
        # With no server running, nothing drains the entries.
        fresh.load(manifest, data.documents)
        bare = bare_import(bench, fresh, data.documents)
        # An import that can look its external IDs up in an index would drain the queue as it goes.
        big.repository.search_with(NO_INDEX)
        ours = settled(partial(big.repository.load, manifest, data.documents))
        big.repository.search_with(opensearch.SETTINGS)
        rounds.append([ours, bare, drained_in(big.repository), drained_in(fresh)])
    print("  runs:", [[round(value, 2) for value in values] for values in rounds], file=sys.stderr)
    ours, bare, used, new = map(statistics.median, zip(*rounds, strict=True))
    compare("HBase: import; bare puts of the same rows", ours, bare, "/s", least=0.25)
    compare("HBase: drain a much-used queue; a fresh one", used, new, " s", most=2)


def on_hbase(bench: Bench) -> None:
    bench.start("hbase")
    small, big = filled(bench, bench.sizes.on_hbase // 10), filled(bench, bench.sizes.on_hbase)
    listing(bench, big, small)
    rebuilding(bench, big)
    importing_and_draining(bench, big)
