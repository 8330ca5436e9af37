"""`osmtide follow` on a store: the time from a new root state to its commit."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator

from .bench import Bench
from .table import Row
from .tools import ENVIRONMENT, note, run
from .workload import Workload

INTERVAL = 0.5
DIFFS = 20


def delays(bench: Bench, source: Workload) -> Iterator[float]:
    """The delay of each diff, published at each phase of the polling interval in turn."""
    store = bench.new_path("large.tide")
    run(bench.tools.osmtide, "import", source.base, store)
    growing = Workload(bench.new_path("growing"))
    stream = growing.folder / "stream"
    source.show_head(source.start + 1, stream)

    options = ["--server", growing.url, "--interval", f"{INTERVAL * 1000:.0f}ms", "--log-format", "json"]
    command = [str(bench.tools.osmtide), "follow", str(store), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as service:
        events = map(json.loads, service.stderr or ())

        def wait_for(sequence: int) -> None:
            for event in events:
                if event["message"] == "committed" and event["sequence"] == sequence:
                    return
                if event["level"] == "error" or "retry_in" in event:
                    break
            sys.exit(f"the service did not reach sequence {sequence}")

        try:
            wait_for(source.start + 1)
            for step, sequence in enumerate(range(source.start + 2, source.head + 1)[:DIFFS]):
                time.sleep(INTERVAL * step / DIFFS)
                source.show_head(sequence, stream)
                published = time.perf_counter()
                wait_for(sequence)
                yield time.perf_counter() - published
        finally:
            service.terminate()


def rows(bench: Bench) -> Iterator[Row]:
    note("timing follow")
    worst, limit = max(delays(bench, bench.workloads["large"])), INTERVAL + 1
    work = f"New root state to its commit in a store, worst of {DIFFS}"
    yield Row(work, f"{worst:.3f} s", f"the interval plus a second: {limit:g} s", worst / limit, "< 1×", worst < limit)
