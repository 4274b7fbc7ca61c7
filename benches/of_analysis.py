"""Word forms, snippets, reports and dumps, beside the build before and OpenSearch."""

import csv
import json
import random
import re
import shutil
import statistics
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import opensearch
from bench import BEFORE, BUILDS, PROGRAM, Bench, compare, expect, report, run, seconds, warm_up
from product import NO_INDEX, TANTIVY, Repository, call, loaded

MEDIAN_TEXT_BYTES = 4000
PASSAGE_WORDS = 40
QUERIES = 200
REPORT = "/v1/report?by=type&by=created_at:month&sum=amount"


def real_words(bench: Bench) -> list[str]:
    """The running text of the PDFs."""
    words = []
    for pdf in sorted(bench.documents.rglob("*.pdf")):
        words += run("sh", "-c", 'pdftotext "$0" - || true', pdf).split()
    expect(len(words) > PASSAGE_WORDS, f"the PDFs in {bench.documents} hold no text")
    return words


def texts(bench: Bench) -> Iterator[str]:
    """Passages of real text, after a reference, a date, an amount and a phone number that are each letter's own."""
    words, pick = bench.once("words", partial(real_words, bench)), random.Random(1)
    for number in range(bench.sizes.with_text):
        text = (
            f"Our reference CLM-{2015 + number % 10}-{number:06}, of {pick.randint(1, 28)}/{pick.randint(1, 12)}/2024."
            f" Amount ${pick.randint(100, 9_000_000) / 100:,.2f}. Call ({pick.randint(200, 999)}) 555-{number % 10_000:04}.\n"
        )
        size = MEDIAN_TEXT_BYTES * pick.lognormvariate(0, 0.9)
        while len(text) < size:
            start = pick.randrange(len(words) - PASSAGE_WORDS)
            text += " ".join(words[start : start + PASSAGE_WORDS]) + "\n"
        yield text


def write_texts(bench: Bench) -> Path:
    source = bench.scratch / "texts"
    for number, text in enumerate(texts(bench)):
        (source / f"CLM-{number // 25}").mkdir(parents=True, exist_ok=True)
        (source / f"CLM-{number // 25}/letter-{number}.txt").write_text(text)
    report("The mean size of a text", statistics.mean(file.stat().st_size for file in source.glob("*/*")), " B")
    return source


def with_text(bench: Bench, program: Path = PROGRAM) -> Repository:
    name = "with-text" + ("" if program is PROGRAM else "-before")

    def make() -> Repository:
        repository = Repository(bench, name, TANTIVY, program=program)
        repository.load(bench.once("texts", partial(write_texts, bench)), bench.sizes.with_text)
        repository.run("index", "wait")
        return repository

    repository: Repository = bench.once(name, make)
    return repository


def index_mb(repository: Repository) -> float:
    newest = max((repository.folder / "index").iterdir(), key=lambda folder: (folder / "meta.json").stat().st_mtime)
    return sum(file.stat().st_size for file in newest.iterdir()) / 1e6


def compare_rebuilds(bench: Bench, what: str, repositories: list[Repository], documents: int) -> None:
    """Each of BUILDS has a repository of its own, since an earlier build refuses a later format."""
    rates = bench.alternate(*(partial(repository.rebuild, documents) for repository in repositories))
    sizes = [index_mb(repository) for repository in repositories]
    if BEFORE:
        compare(f"Rebuild {what}; the build before", rates[0], rates[1], "/s", least=0.8)
        compare("The index's size; the build before", sizes[0], sizes[1], " MB", most=1.4)
    else:
        report(f"Rebuild {what}", rates[0], "/s")
        report("The index's size", sizes[0], " MB")


def growing(bench: Bench) -> None:
    letters = [with_text(bench, program) for program in BUILDS]
    compare_rebuilds(bench, "documents with text", letters, bench.sizes.with_text)
    records = [loaded(bench, bench.sizes.rebuilt, program)[0] for program in BUILDS]
    for repository in records:
        repository.search_with(TANTIVY)
    compare_rebuilds(bench, "records with no text", records, bench.sizes.rebuilt)


def fill_with_text(bench: Bench) -> None:
    def requests() -> Iterator[bytes]:
        letters = enumerate(texts(bench))
        while some := list(islice(letters, 200)):
            documents = ({"name": f"letter-{number}.txt", "text": text} for number, text in some)
            yield "".join(f'{{"index":{{}}}}\n{json.dumps(document)}\n' for document in documents).encode()

    bench.start("opensearch")
    mappings = {"properties": {"name": {"type": "keyword"}, "text": {"type": "text", "analyzer": "english"}}}
    settings = {"number_of_replicas": 0, "refresh_interval": "-1"}
    call("PUT", f"{opensearch.URL}/texts", json.dumps({"settings": settings, "mappings": mappings}).encode())
    opensearch.fill("texts", requests(), bench.sizes.with_text)
    call("POST", f"{opensearch.URL}/texts/_flush")


def searching_words(bench: Bench) -> None:
    repository = with_text(bench)
    fill_with_text(bench)
    counts = Counter(word for word in bench.made["words"] if re.fullmatch("[a-z]{6,}", word))
    words = [word for word, _ in counts.most_common(10 * QUERIES)][::10]
    highlight = {"fields": {"text": {"number_of_fragments": 1, "fragment_size": 200}}}
    page = {"size": 20, "track_total_hits": True, "_source": ["name"], "highlight": highlight}
    ours = [(f"/v1/search?q={word}", "") for word in words]
    theirs = [("/texts/_search", json.dumps({"query": {"match": {"text": word}}} | page)) for word in words]

    with repository.serve() as server:
        for (path, _), (their_path, body) in zip(ours, theirs, strict=True):
            found = call("GET", server.url + path, token=server.token)
            their_hits = call("POST", opensearch.URL + their_path, body.encode())["hits"]["hits"]
            expect(bool(found["hits"]) and all("<mark>" in hit["snippet"] for hit in found["hits"]), f"marks in {path}")
            expect(bool(their_hits) and all("highlight" in hit for hit in their_hits), f"highlights for {body}")
        sides = (lambda: bench.in_turn(server.url, ours, server.token), lambda: bench.in_turn(opensearch.URL, theirs))
        warm_up(*sides, *sides)
        rates = bench.alternate(*sides)
    compare("Word search with snippets; OpenSearch with highlighting", rates[0], rates[1], "/s", least=2)


def untouched(bench: Bench, documents: int) -> Repository:
    """Other parts write to the repositories that they share, which would spoil the sums and counts here."""

    def make() -> Repository:
        repository = Repository(bench, f"untouched-{documents}")
        repository.load(bench.data(documents).manifest, documents)
        with repository.serve() as server:
            server.settle()
        return repository

    repository: Repository = bench.once(f"untouched-{documents}", make)
    return repository


def exact_sums(manifest: Path) -> dict[tuple[str, str], Decimal]:
    sums: dict[tuple[str, str], Decimal] = {}
    with manifest.open() as file:
        for row in csv.DictReader(file):
            key = (row["type"], row["created_at"][:7])
            sums[key] = sums.get(key, Decimal(0)) + Decimal(row["amount"])
    return sums


def check_sums(answer: dict[str, Any], manifest: Path, bench: Bench) -> None:
    sums = {tuple(row["by"]): Decimal(str(row["sum"]["amount"])) for row in answer["rows"]}
    expect(sums == bench.once(f"sums-{manifest}", partial(exact_sums, manifest)), "the report's sums are not exact")


def reporting(bench: Bench) -> None:
    repository, data = untouched(bench, bench.sizes.usual), bench.data(bench.sizes.usual)
    repository.search_with(TANTIVY)
    repository.run("index", "wait")
    # Without this, OpenSearch would only repeat its first answer.
    search = f"/{opensearch.plain_index(bench, data)}/_search?request_cache=false"
    by_month = {"date_histogram": {"field": "created_at", "calendar_interval": "month"}}
    months = {"months": by_month | {"aggs": {"amount": {"sum": {"field": "amount"}}}}}
    theirs = json.dumps({"size": 0, "aggs": {"types": {"terms": {"field": "type"}, "aggs": months}}})
    with repository.serve() as server:
        first = seconds(lambda: call("GET", server.url + REPORT, token=server.token))
        answer = call("GET", server.url + REPORT, token=server.token)
        check_sums(answer, data.manifest, bench)
        types = call("POST", opensearch.URL + search, theirs.encode())["aggregations"]["types"]["buckets"]
        counts = sorted(month["doc_count"] for kind in types for month in kind["months"]["buckets"])
        expect(counts == sorted(row["count"] for row in answer["rows"]), "the reports' counts differ")
        sides = (
            lambda: bench.in_turn(server.url, [(REPORT, "")], server.token, clients=4),
            lambda: bench.in_turn(opensearch.URL, [(search, theirs)], clients=4),
        )
        warm_up(*sides, *sides)
        rates = bench.alternate(*sides)
    compare("Sum by attribute and month; OpenSearch", rates[0], rates[1], "/s", least=2)
    report("The first such report after a start", first * 1000, " ms")


def reporting_remotely(bench: Bench) -> None:
    bench.start("opensearch")
    data = bench.data(bench.sizes.rebuilt)
    repository = Repository(bench, "reported-remotely")
    repository.load(data.manifest, data.documents)
    repository.search_with(opensearch.SETTINGS)
    repository.rebuild(data.documents)
    with repository.serve() as server:
        ask = partial(call, "GET", server.url + REPORT, token=server.token)
        check_sums(ask(), data.manifest, bench)
        (rate,) = bench.alternate(lambda: data.documents / seconds(ask))
    report("Documents that such a report reads, with casestore's index on OpenSearch", rate, "/s")


def dumping(bench: Bench) -> None:
    def rate_and_memory(documents: int) -> tuple[float, float]:
        repository = untouched(bench, documents)
        repository.search_with(NO_INDEX)
        folder = bench.scratch / "dump"

        def rate() -> float:
            counts: dict[str, int] = {}
            took = seconds(lambda: counts.update(repository.run("dump", folder)))
            expect(counts["documents"] == documents and counts["events"] > documents, f"dumped {counts}")
            shutil.rmtree(folder)
            return sum(counts.values()) / took

        with repository.serve() as server:
            server.settle()
            return bench.alternate(rate)[0], server.memory_mb("VmHWM")

    _, small = rate_and_memory(bench.sizes.rebuilt)
    rate, large = rate_and_memory(bench.sizes.usual)
    report("Dump cases, documents and events", rate, "/s", least=100_000)
    report("The server's peak memory meanwhile", large, " MB")
    report(f"The same with {bench.sizes.rebuilt:,} documents", small, " MB")
