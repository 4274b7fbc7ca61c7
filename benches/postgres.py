"""The relational design: the rows that casestore writes, in indexed tables, with every commit synced."""

import base64
import contextlib
import csv
import json
import os
import random
import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import CLIENTS, Bench, Data, expect, free_port, number_after, run, seconds

BIN = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda folder: int(folder.parent.name))
ATTRIBUTES = ["type", "status", "amount", "adjuster", "policy", "loss_date"]
EVENT = "at timestamptz, who text, action text, id uuid, revision int, version int, state_hash text"
TABLES = {
    "documents": "case_id text, id uuid, name text, external_id text, attributes jsonb, version int, revision int,"
    " created_at timestamptz, created_by text, modified_at timestamptz, modified_by text, primary key (case_id, id)",
    "history": "id uuid, revision int, at timestamptz, who text, action text, case_id text, version int,"
    " event uuid, state_hash text, salt text, primary key (id, revision)",
    "audit": f"case_id text, event uuid, {EVENT}, primary key (case_id, event)",
    "external_ids": "case_id text, external_id text, id uuid, fingerprint text, primary key (case_id, external_id)",
    "outbox": "shard int, place uuid, case_id text, id uuid, sequence int, primary key (shard, place)",
    "unsealed": f"shard int, case_id text, event uuid, {EVENT}, primary key (shard, event)",
    "segments": "number bigserial primary key, events text compression lz4",
    "cases": "case_id text primary key, revision int, created_at timestamptz, created_by text",
}
LASTING_TABLES = [table for table in TABLES if table not in ("outbox", "unsealed")]
EVENTS_A_SEGMENT = 220
SEAL = """with sealed as (delete from unsealed returning *)
    insert into segments (events) select string_agg(to_json(sealed)::text, chr(10)) from sealed having count(*) > 0;"""


def attributes(row: dict[str, str]) -> dict[str, object]:
    return {name: float(row[name]) if name == "amount" else row[name] for name in ATTRIBUTES}


def ordered_id(number: int) -> str:
    return uuid.UUID(int=number << 64 | hash((number,)) % 2**64).hex


def random_text(chance: random.Random, length: int) -> str:
    return base64.urlsafe_b64encode(chance.randbytes(length)).decode().rstrip("=")


def rows_of(data: Data) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each row, after its table's name."""
    chance, cases = random.Random(1), set()
    segment: list[str] = []
    for number, row in enumerate(csv.DictReader(data.manifest.open())):
        case, key, at, external = row["case"], ordered_id(number), row["created_at"], row["external_id"]
        shard, event, state_hash = str(number % 4), ordered_id(data.documents + number), random_text(chance, 32)
        facts = json.dumps(attributes(row))
        details = (case, event, at, "admin", "created", key, "1", "1", state_hash)
        yield "documents", (case, key, row["name"], external, facts, "1", "1", at, "admin", at, "admin")
        yield "history", (key, "1", at, "admin", "created", case, "1", event, state_hash, random_text(chance, 16))
        yield "audit", details
        yield "external_ids", (case, external, key, chance.randbytes(8).hex())
        yield "outbox", (shard, key, case, key, "1")
        yield "unsealed", (shard, *details)
        if case not in cases:
            cases.add(case)
            yield "cases", (case, "1", at, "admin")
        segment.append(" ".join(details))
        if len(segment) == EVENTS_A_SEGMENT or number + 1 == data.documents:
            yield "segments", (str(number // EVENTS_A_SEGMENT + 1), ",".join(segment))
            segment.clear()


def write_rows(data: Data, tables: list[str]) -> None:
    with contextlib.ExitStack() as opened:
        files = {table: opened.enter_context(data.manifest.with_suffix(f".{table}").open("w")) for table in tables}
        for table, cells in rows_of(data):
            if table in files:
                files[table].write("\t".join(cells) + "\n")


class Postgres:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.folder, port = bench, bench.scratch / "postgres", free_port()
        self.folder.mkdir()
        self.user = []
        if os.getuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        run(*self.user, BIN / "initdb", "-U", "bench", "--locale=C", "--no-sync", self.folder / "data")
        settings = f"-p {port} -h 127.0.0.1 -k {self.folder} -c shared_buffers=256MB -c max_wal_size=4GB"
        control = [*self.user, BIN / "pg_ctl", "-D", self.folder / "data", "-l", self.folder / "log"]
        run(*control, "-o", settings, "start")
        bench.cleanup.callback(run, *control, "-m", "immediate", "stop")
        self.address = f"postgresql://bench@127.0.0.1:{port}/postgres"

    def sql(self, statements: str) -> str:
        return run(BIN / "psql", "-XAtq", self.address, "-c", statements).strip()

    def empty(self) -> None:
        for table, columns in TABLES.items():
            self.sql(f"drop table if exists {table}; create table {table} ({columns})")
        self.sql("checkpoint")

    def copy(self, data: Data, *tables: str) -> float:
        """Documents a second. The server reads ready-made files, the log's segments included."""
        missing = [table for table in tables if not data.manifest.with_suffix(f".{table}").exists()]
        if missing:
            write_rows(data, missing)
        self.empty()
        copies = "".join(f"copy {table} from '{data.manifest.with_suffix('.' + table)}';" for table in tables)
        took = seconds(lambda: self.sql(copies + "delete from unsealed;"))
        expect(self.sql("select count(*) from documents") == str(data.documents), "copy")
        if "segments" in tables:
            self.sql("select setval('segments_number_seq', max(number)) from segments")
        # Or this would go on during the other side's run.
        self.sql("vacuum analyze")
        self.sql("checkpoint")
        return data.documents / took

    def table_bytes(self) -> int:
        """With their indexes, and without the write-ahead log."""
        return sum(int(self.sql(f"select pg_total_relation_size('{table}')")) for table in LASTING_TABLES)

    def creates(self, cases: int, facts: dict[str, object]) -> float:
        """Documents a second, while another session seals their events ten times a second, as casestore does."""
        pairs = ", ".join(repr(part) for pair in facts.items() for part in pair)
        event = "now(), 'bench', 'created', id, 1, 1, state_hash"
        insert = f"""with new as (
            insert into documents values (CASE_ID, gen_random_uuid(), 'letter.pdf', null, jsonb_build_object({pairs}),
                1, 1, now(), 'bench', now(), 'bench')
                returning case_id, id, encode(sha256(uuid_send(id)), 'base64') as state_hash),
            past as (insert into history
                select id, 1, now(), 'bench', 'created', case_id, 1, id, state_hash, left(state_hash, 22) from new),
            entry as (insert into outbox select :n % 4, id, case_id, id, 1 from new),
            waiting as (insert into unsealed select :n % 4, case_id, id, {event} from new)
            insert into audit select case_id, id, {event} from new;"""
        sealer = self.bench.scratch / "seal.sql"
        sealer.write_text(SEAL + "\n\\sleep 100 ms\n")
        with ThreadPoolExecutor() as beside:
            sealing = beside.submit(self.pgbench, sealer, clients=1)
            rate = self.transactions(cases, insert)
            sealing.result()
        return rate

    def transactions(self, cases: int, statement: str) -> float:
        """How often a second the statement runs. CASE_ID in it is a random case's."""
        script = self.bench.scratch / "script.sql"
        script.write_text(
            f"\\set n random(0, {cases - 1})\n" + statement.replace("CASE_ID", "'CLM-' || lpad(:n::text, 8, '0')")
        )
        return self.pgbench(script, CLIENTS)

    def pgbench(self, script: Path, clients: int) -> float:
        load = ["-n", "-Mprepared", f"-c{clients}", f"-T{self.bench.sizes.seconds}"]
        return number_after("tps = ", run(BIN / "pgbench", *load, "-f", script, self.address))


def postgres(bench: Bench) -> Postgres:
    server: Postgres = bench.once("postgres", lambda: Postgres(bench))
    return server
