"""`edits` against one `osmium time-filter`, and many watches against one."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from .bench import Bench, Job
from .serving import HOST
from .store import imported
from .table import Row, no_larger, no_slower
from .tools import ENVIRONMENT, note
from .workload import Workload

DIFFS = 20


def rows(bench: Bench) -> Iterator[Row]:
    history = bench.workloads["history"].base
    table, snapshot = bench.new_path("edits.parquet"), bench.new_path("snapshot.osm.pbf")
    ours, peer = bench.race(
        Job("osmtide", [bench.tools.osmtide, "edits", history, "-o", table], table),
        Job("osmium time-filter", ["osmium", "time-filter", history, "--fsync", "-o", snapshot], snapshot),
    )
    yield no_slower("`edits` of a history", ours, peer, 6)
    yield no_larger("The same: peak memory", ours.peak_bytes, "the limit", 500e6, 1)


def processor_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / 100


def wait_until_idle(port: int) -> None:
    for _ in range(6000):
        with closing(HTTPConnection(HOST, port, timeout=60)) as connection:
            connection.request("GET", "/metrics")
            lines = connection.getresponse().read().decode().splitlines()
        if all(line.endswith(" 0") for line in lines if line.startswith("osmtide_follower_revisions_behind")):
            return
        time.sleep(0.05)
    sys.exit("the watches did not catch up")


def cost_of_a_diff(bench: Bench, boxes: list[str]) -> tuple[float, float]:
    """The wall and the processor time from a new root state until each watch, one for each box, has seen it."""
    source = bench.workloads["large"]
    store = imported(bench, source.base)
    stream = store.parent / "stream"
    source.show_head(source.start + 1, stream)
    keys = f"replica = '{store}'\nserver = '{Workload(store.parent).url}'\ninterval = '50ms'\nlisten = 0\n"
    watch = (
        "[[follower]]\nkind = 'watch'\nname = 'w{0}'\noutput = 'w{0}'\nfilter = ['amenity', 'highway']\nbbox = '{1}'\n"
    )
    config = store.with_name("osmtide.toml")
    config.write_text(keys + "log_format = 'json'\n" + "".join(watch.format(*it) for it in enumerate(boxes)))

    command = [str(bench.tools.osmtide), "follow", "--config", str(config)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as service:
        try:
            events = map(json.loads, service.stderr or ())
            port = urlsplit(next(event["listen"] for event in events if "listen" in event)).port
            walls, start = [], 0.0
            for index, sequence in enumerate(range(source.start + 1, source.start + DIFFS + 2)):
                source.show_head(sequence, stream)
                began = time.perf_counter()
                next(event for event in events if event["message"] == "committed" and event["sequence"] == sequence)
                wait_until_idle(port)
                walls.append(time.perf_counter() - began)
                start = start if index else processor_seconds(service.pid)
            return statistics.median(walls[1:]), (processor_seconds(service.pid) - start) / DIFFS
        finally:
            service.terminate()


def watch_rows(bench: Bench) -> Iterator[Row]:
    note("timing watches")
    towns = (bench.workloads["large"].towns * 100)[:100]
    one, many = cost_of_a_diff(bench, towns[:1]), cost_of_a_diff(bench, towns)
    for name, ours, alone in zip(["wall", "processor"], many, one, strict=True):
        work = f"One diff with 100 watches, each of a town: {name} time"
        yield Row(work, f"{ours:.3f} s", f"one watch: {alone:.3f} s", ours / alone, "≤ 2×", ours <= 2 * alone)
