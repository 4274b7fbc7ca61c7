"""Cases: migrating them with their rules, and finding them."""

import csv
import itertools
import json
import random
import shutil
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from bench import Bench, compare, expect, report, row, seconds, shown, warm_up
from of_limits import Client
from product import TANTIVY, Repository

Row = dict[str, str]
Json = dict[str, Any]

DOCUMENTS_A_CASE = 15
FILE_BYTES = 2000
SYLLABLES = ["ba", "den", "fo", "gar", "hol", "ki", "lam", "mor", "nel", "pa", "ros", "sen", "tu", "val", "wick", "zo"]
SURNAMES = ["".join(parts).title() for parts in itertools.product(SYLLABLES, repeat=3)]
LOSSES = ["hail damage", "water leak", "kitchen fire", "collision", "theft", "injury"]
TYPES = ["estimate", "invoice", "letter", "photo", "report", "notice", "receipt", "statement"]
GROUPS = ["legal", "medical", "fraud", "legal;medical"]
DOCUMENT_RULES = ["groups", "hold", "retain_until", "modified_at", "modified_by"]
# An attribute of all that an outsider may not see, so that one search asks for it all.
RESTRICTED = "handling:restricted"

# Each is a query and a sort, filled in from one case. They mean the same for cases and for documents.
PAIRS = {
    "a name": ("{insured}", ""),
    "an attribute's value": ("policy:{policy}", ""),
    "a common value and an attribute": ("status:{status} adjuster:{adjuster}", ""),
    "a common value, sorted": ("status:{status}", "-reserve"),
}


def sometimes(dice: random.Random, share: float, value: str) -> str:
    return value if dice.random() < share else ""


def handling(has_groups: bool) -> str:
    return "restricted" if has_groups else "usual"


def generated_cases(count: int) -> list[Row]:
    dice, cases = random.Random(1), []
    for number in range(count):
        year, insured, groups = 2014 + number % 10, dice.choice(SURNAMES), sometimes(dice, 0.15, dice.choice(GROUPS))
        created = date(year, 1, 1) + timedelta(dice.randrange(365))
        closed = sometimes(dice, 0.7, str(created + timedelta(dice.randrange(30, 700))))
        cases.append(
            {
                "case": f"CLM-{year}-{number // 10:05}",
                "title": f"{insured} {dice.choice(LOSSES)}",
                "status": "closed" if closed else "open",
                "created_at": str(created),
                "closed_at": closed,
                "groups": groups,
                "hold": sometimes(dice, 0.05, f"Matter {dice.randrange(40)}"),
                "retain_after_close": sometimes(dice, 0.8, dice.choice(["P7Y", "P10Y"])),
                "insured": insured,
                "policy": f"HO-{dice.randrange(count)}",
                "adjuster": f"desk{dice.randrange(200)}",
                "reserve": f"{dice.uniform(100, 50_000):.2f}",
                "handling": handling(bool(groups)),
            }
        )
    return cases


def generated_documents(cases: list[Row]) -> list[Row]:
    """One case's after another's, as an export lists them."""
    dice, documents = random.Random(2), []
    for number, place in enumerate(sorted(dice.choices(range(len(cases)), k=DOCUMENTS_A_CASE * len(cases)))):
        case, kind, groups = cases[place], dice.choice(TYPES), sometimes(dice, 0.1, dice.choice(GROUPS))
        created = date.fromisoformat(case["created_at"]) + timedelta(dice.randrange(30))
        documents.append(
            {
                "case": case["case"],
                "file": f"{case['case']}/{kind}-{number}.bin",
                "external_id": f"FN-{number}",
                "created_at": str(created),
                "type": kind,
                "amount": f"{dice.uniform(1, 20_000):.2f}",
                "handling": handling(bool(groups or case["groups"])),
                "groups": groups,
                "hold": sometimes(dice, 0.02, f"Matter {dice.randrange(40)}"),
                "retain_until": sometimes(dice, 0.3, f"{created.year + 30}-01-01T12:00:00Z"),
                "modified_at": str(created + timedelta(dice.randrange(30))),
                "modified_by": f"desk{dice.randrange(200)}",
            }
        )
    return documents


def write_manifest(path: Path, rows: list[Row], without: Iterable[str] = ()) -> None:
    with path.open("w", newline="") as file:
        headings = [heading for heading in rows[0] if heading not in without]
        writer = csv.DictWriter(file, headings, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def is_restricted(generated: Row) -> bool:
    return generated["handling"] == handling(True)


def path_of(route: str, **parameters: object) -> str:
    return f"{route}?{urlencode(parameters)}"


def get(client: Client, route: str, **parameters: object) -> Json:
    return dict(json.loads(client.must("GET", path_of(route, **parameters)).body))


def token(repository: Repository, name: str, role: str, *options: str) -> str:
    return str(repository.run("token", "create", name, "--role", role, *options)["token"])


class Export:
    """What an old system would hand over, and the same documents with no rules."""

    def __init__(self, folder: Path, cases: int) -> None:
        self.folder, self.cases = folder, generated_cases(cases)
        self.documents, bytes_of = generated_documents(self.cases), random.Random(3).randbytes
        for document in self.documents:
            (folder / document["case"]).mkdir(parents=True, exist_ok=True)
            (folder / document["file"]).write_bytes(bytes_of(FILE_BYTES))
        write_manifest(folder / "cases.csv", self.cases)
        write_manifest(folder / "documents.csv", self.documents)
        write_manifest(folder / "plain.csv", self.documents, without=DOCUMENT_RULES)

    def load_cases(self, repository: Repository) -> None:
        repository.load(self.folder / "cases.csv", len(self.cases), "--cases")

    def load_documents(self, repository: Repository) -> None:
        repository.load(self.folder / "documents.csv", len(self.documents), "--governance")

    def migrate(self, repository: Repository) -> float:
        """Documents a second, over both commands."""
        took = seconds(lambda: self.load_cases(repository)) + seconds(lambda: self.load_documents(repository))
        return len(self.documents) / took

    def check(self, repository: Repository, admin: Client) -> None:
        """What the repository holds must be what was generated, whatever the summaries said."""
        holds = Counter(
            (hold["case"], bool(hold["document"]), hold["reason"]) for hold in repository.rows("hold", "ls")
        )
        wanted = Counter((each["case"], "file" in each, each["hold"]) for each in self.cases + self.documents)
        wanted = Counter({hold: count for hold, count in wanted.items() if hold[2]})
        expect(holds == wanted and bool(holds), f"{holds.total()} holds differ from the {wanted.total()} generated")

        listed = repository.rows("ls")
        cases = [get(admin, f"/v1/cases/{case['case']}") for case in listed]
        check_alike(cases, self.cases, "case", "title", "status", "groups", "closed_at", "retain_after_close")
        pages = (get(admin, f"/v1/cases/{case['case']}/documents", limit=1000) for case in listed)
        documents = [document for page in pages for document in page["documents"]]
        rules = [rule for rule in DOCUMENT_RULES if rule != "hold"]
        check_alike(documents, self.documents, "external_id", "case", *rules)


def check_alike(stored: list[Json], generated: list[Row], *fields: str) -> None:
    def as_cell(value: str | list[str] | None) -> str:
        return ";".join(value) if isinstance(value, list) else (value or "").removesuffix("T00:00:00Z")

    found = Counter(tuple(as_cell(each.get(name)) for name in fields) for each in stored)
    wanted = Counter(tuple(each[name] for name in fields) for each in generated)
    difference = f"missing {list(wanted - found)[:3]}, and not generated {list(found - wanted)[:3]}"
    expect(found == wanted, f"{len(stored)} stored of {len(generated)}; as {fields}, {difference}")


@dataclass(frozen=True)
class Poll:
    started: float
    seen: int


class Outsider:
    """A reader in none of the groups. Each kind of poll gives how many cases or documents it saw, time after time."""

    def __init__(self, client: Client, export: Export) -> None:
        self.client, self.export, self.is_over = client, export, threading.Event()
        self.hidden = {case["case"] for case in export.cases if is_restricted(case)}
        self.hidden |= {document["external_id"] for document in export.documents if is_restricted(document)}

    def look(self, route: str, items: str, **parameters: object) -> Json:
        answer = get(self.client, route, **parameters)
        seen = self.hidden & {item.get(name) for item in answer[items] for name in ("case", "external_id")}
        expect(not seen, f"an outsider saw {sorted(seen)[:3]} at {path_of(route, **parameters)}")
        is_counted = parameters.get("q") == RESTRICTED and answer.get("total")
        expect(not is_counted, f"{route} counted restricted matches for an outsider")
        return answer

    def case_lists(self) -> Iterator[int]:
        cursor: Json = {}
        while True:
            page = self.look("/v1/cases", "cases", limit=1000, **cursor)
            cursor = {"cursor": page["next"]} if page.get("next") else {}
            yield len(page["cases"])

    def searches(self, route: str, items: str, other_query: str) -> Iterator[int]:
        for query in itertools.cycle([RESTRICTED, other_query]):
            yield len(self.look(route, items, q=query)[items])

    def listings(self) -> Iterator[int]:
        """Follows the load, by staying at each case until a document that it may see has arrived."""
        visible = {document["case"] for document in self.export.documents if not is_restricted(document)}
        for case in itertools.cycle(case["case"] for case in self.export.cases):
            while True:
                seen = len(self.look(f"/v1/cases/{case}/documents", "documents")["documents"])
                yield seen
                if seen or case not in visible:
                    break

    def keep_polling(self, kind: Iterator[int]) -> list[Poll]:
        """Until the load is over, and a little longer, so that it also sees how the load ended."""
        polls: list[Poll] = []
        after = 0
        while after < 20:
            after += self.is_over.is_set()
            polls.append(Poll(time.perf_counter(), next(kind)))
        return polls


def watched_load(bench: Bench, export: Export) -> None:
    repository = Repository(bench, "export-watched", TANTIVY)
    tokens = token(repository, "operator", "admin"), token(repository, "outsider", "reader", "--group", "mailroom")
    with repository.serve() as server, ThreadPoolExecutor(4) as pool:
        repository.run("index", "wait")
        admin, outsider = Client(server, tokens[0]), Outsider(Client(server, tokens[1]), export)
        kinds = {
            "case lists": outsider.case_lists(),
            "case searches": outsider.searches("/v1/cases", "cases", "status:closed"),
            "listings": outsider.listings(),
            "document searches": outsider.searches("/v1/search", "hits", "amount:*"),
        }
        polling = {name: pool.submit(outsider.keep_polling, kind) for name, kind in kinds.items()}
        try:
            began = time.perf_counter()
            export.load_cases(repository)
            between = time.perf_counter()
            export.load_documents(repository)
            ended = time.perf_counter()
            repository.run("index", "wait")
        finally:
            outsider.is_over.set()

        counts = {}
        for name, future in polling.items():
            polls = future.result()
            first = sum(began < poll.started <= between for poll in polls)
            second = sum(between < poll.started <= ended for poll in polls)
            is_enough = first > len(export.cases) // 1000 and second > len(export.documents) // 1000
            expect(is_enough, f"an outsider made only {first} and {second} {name} during the two commands")
            expect(any(poll.seen for poll in polls), f"an outsider's {name} showed nothing at all")
            counts[name] = (first, second)
        print("  polls during each command:", counts, file=sys.stderr)

        for route, generated in (("/v1/cases", export.cases), ("/v1/search", export.documents)):
            restricted = sum(map(is_restricted, generated))
            expect(get(admin, route, q=RESTRICTED)["total"] == restricted > 0, f"{route} misses restricted matches")
            others = get(outsider.client, route, q="handling:*")["total"]
            expect(others == len(generated) - restricted, f"{route} counts {others} for an outsider")
        export.check(repository, admin)
    report(
        "An outsider's requests during a migration; none saw anything restricted", sum(map(sum, counts.values())), ""
    )


def migrating(bench: Bench) -> None:
    export = Export(bench.scratch / "export", bench.sizes.migrated_cases)
    # Each run has a folder of its own, since deleting one would slow the next.
    names, migrated = (f"export-{number}" for number in itertools.count()), []

    def with_rules() -> float:
        migrated.append(Repository(bench, next(names)))
        return export.migrate(migrated[-1])

    ours, baseline = bench.alternate(
        with_rules, lambda: Repository(bench, next(names)).load(export.folder / "plain.csv", len(export.documents))
    )
    for repository in migrated:
        admin = token(repository, "operator", "admin")
        with repository.serve() as server:
            export.check(repository, Client(server, admin))
    compare("Migrate cases and documents with their rules; a plain import", ours, baseline, "/s", least=0.7)
    watched_load(bench, export)
    for folder in bench.scratch.glob("export*"):
        shutil.rmtree(folder)


def searchable(bench: Bench, cases: list[Row]) -> Repository:
    """Each case has one record, with the case's words and values."""
    repository, manifest = Repository(bench, "cases"), bench.scratch / "searchable.csv"
    write_manifest(manifest, cases)
    repository.load(manifest, len(cases), "--cases")
    records = [case | {"name": case["title"]} for case in cases]
    write_manifest(manifest, records, without=["title", "closed_at", "groups", "hold", "retain_after_close"])
    repository.load(manifest, len(cases))
    manifest.unlink()
    repository.search_with(TANTIVY)
    repository.run("index", "wait")
    return repository


def searching(bench: Bench) -> None:
    cases = generated_cases(bench.sizes.searched_cases)
    repository = searchable(bench, cases)
    signed_in = token(repository, "adjuster", "reader", "--group", "medical")
    # Each query is made from one of these, and so has a match.
    visible = [case for case in cases if not is_restricted(case)]
    models = random.Random(4).sample(visible, min(200, len(cases) // 20))
    totals: dict[tuple[str, str], int] = {}

    def median_ms(reader: Client, route: str, query: str, sort: str) -> float:
        times = []
        for model in models:
            filled = query.format(**model, part_of_id=model["case"][4:12])
            path = path_of(route, q=filled, sort=sort, limit=20)
            answer = reader.must("GET", path)
            found = json.loads(answer.body)
            expect("total" in found and not found.get("warnings"), f"the index did not answer {path}")
            page = found["cases" if route == "/v1/cases" else "hits"]
            expect(len(page) == min(20, found["total"]) > 0, f"{path} gave {len(page)} of {found['total']}")
            total = totals.setdefault((filled, sort), found["total"])
            expect(found["total"] == total, f"{path} matches {found['total']}, and its counterpart {total}")
            times.append(1000 * answer.seconds)
        return statistics.median(times)

    with repository.serve() as server:
        server.settle()
        queries = [(route, *pair) for pair in PAIRS.values() for route in ("/v1/cases", "/v1/search")]
        queries += [("/v1/cases", "{part_of_id}", ""), ("/v1/search", "@case.status:open", "")]
        sides = [partial(median_ms, Client(server, signed_in), *query) for query in queries]
        warm_up(*sides)
        *paired, by_id, by_case = bench.alternate(*sides)
    of_cases, of_documents = paired[::2], paired[1::2]
    for name, ours, baseline in zip(PAIRS, of_cases, of_documents, strict=True):
        times = shown(ours, " ms"), shown(baseline, " ms")
        row(f"Search cases by {name}; documents", *times, f"{ours / baseline:.2f}×", "", "")
    ours, baseline = statistics.mean(of_cases), statistics.mean(of_documents)
    compare("Search cases, the mean of those; documents", ours, baseline, " ms", most=1)
    report("Search cases by part of an ID", by_id, " ms")
    report("Search documents by `@case.status:open`", by_case, " ms")
    shutil.rmtree(repository.folder)


def migrating_and_searching(bench: Bench) -> None:
    migrating(bench)
    searching(bench)
