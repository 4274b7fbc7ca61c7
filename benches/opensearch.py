"""OpenSearch as a baseline."""

import csv
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from bench import Bench, Data, expect
from postgres import attributes, ordered_id
from product import call

URL = "http://127.0.0.1:17920"
SETTINGS = f"kind = 'elasticsearch'\nurl = '{URL}'"
# As many as casestore keeps in flight on two cores.
AT_ONCE = 6


def fill(index: str, requests: Iterable[bytes], entries: int) -> None:
    waiting = iter(requests)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while some := list(islice(waiting, 400)):
            list(pool.map(lambda body: call("POST", f"{URL}/{index}/_bulk?filter_path=errors", body), some))
    call("POST", f"{URL}/{index}/_refresh")
    held = call("GET", f"{URL}/{index}/_count")["count"]
    expect(held == entries, f"OpenSearch holds {held} entries, not {entries}")


def plain_index(bench: Bench, data: Data) -> str:
    """The documents as one would index them without casestore: a field for each attribute."""

    def requests() -> Iterator[bytes]:
        rows = enumerate(csv.DictReader(data.manifest.open()))
        while some := list(islice(rows, 1000)):
            documents = (row | attributes(row) | {"id": ordered_id(number)} for number, row in some)
            yield "".join(f'{{"index":{{}}}}\n{json.dumps(document)}\n' for document in documents).encode()

    def make() -> str:
        bench.start("opensearch")
        mappings = {"dynamic_templates": [{"all": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}]}
        settings = {"number_of_replicas": 0, "refresh_interval": "-1"}
        call("PUT", f"{URL}/plain", json.dumps({"settings": settings, "mappings": mappings}).encode())
        fill("plain", requests(), data.documents)
        call("POST", f"{URL}/plain/_flush")
        return "plain"

    return str(bench.once("plain", make))
