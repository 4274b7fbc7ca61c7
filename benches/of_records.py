"""Records with no content, beside PostgreSQL."""

import contextlib
import itertools
import json
import shutil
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
    report,
    seconds,
    side_by_side,
    warm_up,
)
from postgres import TABLES, postgres
from product import Repository, call, loaded

LISTING = "/v1/cases/CLM-%08d/documents"
FACTS = {
    "type": "letter",
    "status": "new",
    "amount": 12.5,
    "adjuster": "desk7",
    "policy": "HO-1",
    "loss_date": "2024-03-01",
}
NEW_DOCUMENT = json.dumps({"name": "letter.pdf", "attributes": FACTS})


def importing(bench: Bench) -> None:
    data = bench.data(bench.sizes.imported)
    # Each run has a folder of its own, since deleting one would slow the next.
    made: list[Repository] = []

    def ours(program: Path) -> float:
        made.append(Repository(bench, f"imported-{len(made)}", program=program))
        return made[-1].load_and_seal(data.manifest, data.documents)

    *rates, baseline = bench.alternate(
        *(partial(ours, program) for program in BUILDS), lambda: postgres(bench).copy(data, *TABLES)
    )
    compare("Import records; PostgreSQL `COPY`", rates[0], baseline, "/s", least=1.25)
    beside_before(rates, "/s")
    report("Import records", rates[0], "/s", least=25_000)
    for repository in made:
        shutil.rmtree(repository.folder)


def sealed_creates(bench: Bench, cases: int, repository: Repository) -> float:
    """Documents a second, until all their events are sealed."""
    admin = repository.run("token", "create", "operator", "--role", "admin")["token"]
    with repository.serve() as server:
        create = partial(bench.wrk, server.url, cases, LISTING, NEW_DOCUMENT, token=server.token)
        warm_up(create)
        if repository.program is not PROGRAM:
            return create()
        seal = partial(call, "GET", f"{server.url}/v1/events/checkpoint", token=admin)
        seal()
        events_before = repository.run("status")["event_log"]["events"]
        created = int(create() * bench.sizes.seconds)
        sealing = seconds(seal)
        events = repository.run("status")["event_log"]["events"] - events_before
    expect(events >= created > 0, f"the log gained {events} events for {created} documents")
    return created / (bench.sizes.seconds + sealing)


def creating(bench: Bench) -> None:
    data, database = bench.data(bench.sizes.imported), postgres(bench)
    names = (f"created-{number}" for number in itertools.count())

    def ours(program: Path) -> float:
        repository = Repository(bench, next(names), program=program)
        repository.load(data.manifest, data.documents)
        with repository.serve() as server:
            server.settle()
        return sealed_creates(bench, data.cases, repository)

    def relational() -> float:
        database.copy(data, *TABLES)
        # After a checkpoint, it logs the whole of each page that it first touches.
        database.creates(data.cases, FACTS)
        return database.creates(data.cases, FACTS)

    *rates, baseline = bench.alternate(*(partial(ours, program) for program in BUILDS), relational)
    compare("Durable single creates; PostgreSQL", rates[0], baseline, "/s", least=1.2)
    beside_before(rates, "/s")
    for folder in bench.scratch.glob("created-*"):
        shutil.rmtree(folder)


def listing(bench: Bench) -> None:
    data, database = bench.data(bench.sizes.usual), postgres(bench)
    repositories = [loaded(bench, data.documents, program)[0] for program in BUILDS]
    database.copy(data, "documents")
    search = f"/{opensearch.plain_index(bench, data)}/_search"
    of_case = '{"size":100,"sort":"id","query":{"term":{"case":"CLM-%08d"}}}'
    with contextlib.ExitStack() as running:
        servers = [running.enter_context(repository.serve()) for repository in repositories]
        found = call("POST", opensearch.URL + search, (of_case % 1).encode())["hits"]["hits"]
        listed = call("GET", servers[0].url + LISTING % 1, token=servers[0].token)["documents"]
        expect(len(listed) == len(found) >= 20, "the listings differ")
        select = "select * from documents where case_id = CASE_ID order by id;"
        sides: list[Callable[[], float]] = [
            *(partial(bench.wrk, server.url, data.cases, LISTING, token=server.token) for server in servers),
            lambda: database.transactions(data.cases, select),
            lambda: bench.wrk(opensearch.URL, data.cases, search, of_case),
        ]
        warm_up(*sides)
        *rates, relational, indexed = bench.alternate(*sides)
    compare("List a case; PostgreSQL", rates[0], relational, "/s", least=2.5)
    beside_before(rates, "/s")
    compare("List a case; OpenSearch", rates[0], indexed, "/s", least=10)


def first_listing(bench: Bench) -> None:
    def microseconds(program: Path, documents: int, is_repeated: bool) -> float:
        repository, data = loaded(bench, documents, program)
        with repository.serve() as server:
            load = [server.url, server.token, data.cases, 200 * bench.sizes.seconds, next(SEEDS)]
            return 1000 * helper("one-by-one", *load, *(["--repeated"] if is_repeated else []))["p50"]

    for program in BUILDS:
        first, repeated = bench.alternate(
            partial(microseconds, program, bench.sizes.uncached, False),
            partial(microseconds, program, bench.sizes.cached, True),
        )
        if program is PROGRAM:
            compare("A case's first listing; a repeated one in a small store", first, repeated, " µs", most=1.25)
        else:
            side_by_side("The same two, in the build before", first, repeated, " µs")
