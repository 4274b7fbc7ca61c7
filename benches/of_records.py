"""Records with no content, beside PostgreSQL."""

import json

import opensearch
from bench import Bench, compare, expect, report, warm_up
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
    ours, baseline = bench.alternate(
        lambda: Repository(bench, "imported").load(data.manifest, data.documents),
        lambda: postgres(bench).copy(data, *TABLES),
    )
    compare("Import records; PostgreSQL `COPY`", ours, baseline, "/s", least=1)
    report("Import records", ours, "/s", least=25_000)


def creating(bench: Bench) -> None:
    cases, database = bench.data(bench.sizes.imported).cases, postgres(bench)
    database.empty()
    insert = f"""with new as (
        insert into documents values (CASE_ID, gen_random_uuid(), 'letter.pdf', null,
            jsonb_build_object({", ".join(repr(part) for pair in FACTS.items() for part in pair)}),
            1, 1, now(), 'bench', now(), 'bench') returning case_id, id),
        past as (insert into history select id, 1, now(), 'bench', 'created', case_id from new),
        note as (insert into notes select :n % 4, id, case_id, id, 1 from new)
        insert into audit select case_id, id, now(), 'bench', 'created', id from new;"""
    with Repository(bench, "created").serve() as server:
        ours, baseline = bench.alternate(
            lambda: bench.wrk(server.url, cases, LISTING, NEW_DOCUMENT, token=server.token),
            lambda: database.transactions(cases, insert),
        )
    compare("Durable single creates; PostgreSQL", ours, baseline, "/s", least=1)


def listing(bench: Bench) -> None:
    (repository, data), database = loaded(bench, bench.sizes.usual), postgres(bench)
    database.copy(data, "documents")
    search = f"/{opensearch.plain_index(bench, data)}/_search"
    of_case = '{"size":100,"sort":"id","query":{"term":{"case":"CLM-%08d"}}}'
    with repository.serve() as server:
        found = call("POST", opensearch.URL + search, (of_case % 1).encode())["hits"]["hits"]
        listed = call("GET", server.url + LISTING % 1, token=server.token)["documents"]
        expect(len(listed) == len(found) >= 20, "the listings differ")
        select = "select * from documents where case_id = CASE_ID order by id;"
        sides = (
            lambda: bench.wrk(server.url, data.cases, LISTING, token=server.token),
            lambda: database.transactions(data.cases, select),
            lambda: bench.wrk(opensearch.URL, data.cases, search, of_case),
        )
        warm_up(*sides)
        ours, relational, indexed = bench.alternate(*sides)
    compare("List a case; PostgreSQL", ours, relational, "/s", least=2)
    compare("List a case; OpenSearch", ours, indexed, "/s", least=10)
