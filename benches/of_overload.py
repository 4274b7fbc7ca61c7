"""Ten times the load that the server can take, under a cap on its memory."""

import resource
from concurrent.futures import ThreadPoolExecutor

from bench import SEEDS, Bench, compare, expect, helper, report
from product import indexed

# Costly enough that a client on the same cores can send ten times too many.
SEARCH = "/v1/search?q=status:(new+OR+paid)&facet=type&facet=adjuster"
# The allocator's usual reserve would count against the cap, though it is never touched.
CAPPED = ["env", "MIMALLOC_ARENA_RESERVE=32MiB", "TOKIO_WORKER_THREADS=2", "prlimit", f"--data={1 << 30}"]
LISTINGS_PER_SECOND = 100


def overload(bench: Bench) -> None:
    (repository, data), duration = indexed(bench, bench.sizes.usual), 4 * bench.sizes.seconds
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with repository.serve(*CAPPED) as server, ThreadPoolExecutor() as beside:
        before = max(bench.wrk(server.url, 1, SEARCH, token=server.token) for _ in range(2))
        rate = min(round(10.5 * before), bench.sizes.most_per_second)
        listings = [data.cases, LISTINGS_PER_SECOND, LISTINGS_PER_SECOND * duration, next(SEEDS)]
        listed = beside.submit(helper, "list", server.url, server.token, *listings)
        flood = helper("flood", server.url + SEARCH, server.token, rate, rate * duration)
        expect(flood["refused"] > 0 or data.documents < 100_000, "nothing was refused")
        compare("Overload: searches offered; what it can serve", flood["offered"], before, "/s", least=10)
        compare("Overload: searches served, the rest getting 503; the same", flood["served"], before, "/s", least=0.5)
        report("Overload: a refusal, p50", flood["refusal_ms"], " ms")
        report("Overload: a listing meanwhile, p99", listed.result()["p99"], " ms")
        after = bench.wrk(server.url, 1, SEARCH, token=server.token)
        compare("Overload: searches served afterwards; before", after, before, "/s", least=0.8)
        report("Overload: peak memory", server.memory_mb("VmHWM"), " MB")
