"""Runs the parts of the benchmark, and prints a table."""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
from pathlib import Path

import of_analysis
import of_cases
import of_content
import of_endurance
import of_events
import of_hbase
import of_indexes
import of_limits
import of_overload
import of_pages
import of_records
import of_scale
from bench import FULL, TINY, Bench

PARTS = {
    "import": of_records.importing,
    "create": of_records.creating,
    "list": of_records.listing,
    "first-listing": of_records.first_listing,
    "files": of_content.importing,
    "download": of_content.downloading,
    "text": of_content.extracting,
    "mailbox": of_content.reading_a_mailbox,
    "pages": of_pages.showing,
    "rebuild": of_indexes.rebuilding,
    "search": of_indexes.searching,
    "cases": of_cases.migrating_and_searching,
    "yield": of_indexes.yielding,
    "freshness": of_indexes.freshness,
    "backlog": of_indexes.backlog,
    "events-feed": of_events.following,
    "events-verify": of_events.verifying,
    "events-audit": of_events.auditing,
    "analysis-growth": of_analysis.growing,
    "analysis-words": of_analysis.searching_words,
    "analysis-report": of_analysis.reporting,
    "analysis-remote": of_analysis.reporting_remotely,
    "analysis-dump": of_analysis.dumping,
    "overload": of_overload.overload,
    "limits": of_limits.limits,
    "big": of_scale.big_run,
    "hbase": of_hbase.on_hbase,
    "endurance": of_endurance.endurance,
}
# It takes an hour.
ONLY_WHEN_NAMED = {"endurance"}
GROUPS = {group: [part for part in PARTS if part.startswith(f"{group}-")] for group in ["events", "analysis"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run")
    choices = ", ".join(PARTS | GROUPS)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{choices}; by default, all but endurance")
    parser.add_argument("--tiny", action="store_true", help="only show that it works; the figures mean nothing")
    parser.add_argument("--documents", type=Path, default=Path("infra/sample"), help="a folder that holds PDFs")
    arguments = parser.parse_args()
    parts = [part for name in arguments.parts for part in GROUPS.get(name, [name])]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {choices}")
    # So that servers are stopped and the data deleted.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with contextlib.ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=os.environ["TOOLS"])))
        scratch.chmod(0o755)
        bench = Bench(TINY if arguments.tiny else FULL, scratch, arguments.documents.resolve(), cleanup)
        print("| Work | casestore | Baseline | Ratio | Target | |\n|---|--:|--:|--:|---|---|")
        wanted = parts or [part for part in PARTS if arguments.tiny or part not in ONLY_WHEN_NAMED]
        # In this order, however they were named: later parts write to the data that earlier ones count.
        for part, measure in PARTS.items():
            if part in wanted:
                measure(bench)


main()
