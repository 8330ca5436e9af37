"""Overpass queries: beside `osm3s_query`, at ten times the size, and under more clients than the server can take."""

import json
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from .bench import Bench, Job, peak_bytes_of
from .overpass import Overpass
from .serving import HOST, answer_time
from .store import imported
from .table import Row, faster, no_larger, no_slower
from .tools import ENVIRONMENT, Word, run

# They suit workloads that were made from Liechtenstein.
QUERIES = [
    "nwr[amenity=restaurant];out center;",
    'node[name="Vaduz"];out;',
    "way[highway](47.13,9.50,47.16,9.54);(._;>;);out;",
    "way[building](47.13,9.50,47.16,9.54);out geom;",
    "nwr(around:500,47.14,9.52)[amenity];out center;",
    'area[name="Vaduz"][admin_level=8]->.a;nwr[amenity](area.a);out center;',
    'nwr[name~"kirche",i];out tags;',
    "rel[route=bus];out geom;",
    "way[building];out count;",
    "node(1);out;",
]
# Those whose answer is small, however many copies the workload has.
SMALL_QUERIES = [QUERIES[index] for index in (2, 3, 4, 9)] + ["nwr[amenity=no_such_thing];out;"]

CLIENTS = 50
SLOTS = 2
QUERY_MEGABYTES = 128
OVERSIZED = "[out:json][maxsize:4000000000];nwr;(._;>;);out meta;"
COMMITS = 15


def asking(bench: Bench, name: str, command: list[Word], query: str) -> Job:
    """Both programs read the query from a file, and write to one."""
    question, answer = bench.new_path("query.ql"), bench.new_path("answer.json")
    question.write_text(f"[out:json];{query}")
    return Job(
        name, ["sh", "-c", 'i=$1 o=$2; shift 2; exec "$@" <"$i" >"$o"', "sh", question, answer, *command], answer
    )


def size_of(folder: Path) -> int:
    return sum(file.stat().st_blocks * 512 for file in folder.iterdir())


def elements(job: Job) -> list[tuple[str, int]]:
    return [(element["type"], element["id"]) for element in json.loads(job.output.read_text())["elements"]]


def peer_rows(bench: Bench) -> Iterator[Row]:
    base = bench.workloads["small"].base
    xml, store, database = bench.new_path("base.osm"), bench.new_path("base.tide"), bench.new_path("nodes.bin")
    run("osmium", "cat", base, "-o", xml)
    overpass = Overpass(bench.tools.overpass or sys.exit("the group overpass needs --overpass"), database.parent)
    ours, peer = bench.race(
        Job("osmtide", [bench.tools.osmtide, "import", base, store], store),
        Job("Overpass, with areas", overpass.import_command(xml), database),
    )
    yield faster("Import", ours, peer, 10)
    yield no_larger("On disk", size_of(store.parent), "Overpass", size_of(database.parent), 0.5)

    ratios = []
    for query in QUERIES:
        ours, peer = bench.race(
            asking(bench, "osmtide", [bench.tools.osmtide, "query", store], query),
            asking(bench, "osm3s_query", [*overpass.query_command()], query),
        )
        if elements(ours.job) != elements(peer.job):
            sys.exit(f"the answers to {query} differ")
        ratios.append(peer.seconds / ours.seconds)
        yield faster(f"`{query}`", ours, peer, 0.5)
    mean = statistics.geometric_mean(ratios)
    yield Row("The geometric mean of the ten", "", "", mean, "≥ 1.5×", mean >= 1.5)


def rows(bench: Bench) -> Iterator[Row]:
    large, small = (imported(bench, bench.workloads[name].base) for name in ("large", "small"))
    yield no_larger("The store", large.stat().st_size, "the PBF", bench.workloads["large"].base.stat().st_size, 1.8)
    for query in SMALL_QUERIES:
        on_large, on_small = bench.race(
            asking(bench, "large", [bench.tools.osmtide, "query", large], query),
            asking(bench, "a tenth of the size", [bench.tools.osmtide, "query", small], query),
        )
        yield no_slower(f"`{query}`", on_large, on_small, 2)
    yield from load_rows(bench, large)


@contextmanager
def server(bench: Bench, store: Path) -> Iterator[tuple[int, int]]:
    """Its port and its process."""
    limits = ["--slots", str(SLOTS), "--max-memory", str(QUERY_MEGABYTES)]
    command = [str(bench.tools.osmtide), "serve", str(store), "--listen", "0", "--json", *limits]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        try:
            events = map(json.loads, process.stderr or ())
            url: str = next((event["listen"] for event in events if "listen" in event), "")
            yield urlsplit(url).port or sys.exit("the server did not listen"), process.pid
        finally:
            process.terminate()


@contextmanager
def crowd(port: int) -> Iterator[Counter[int]]:
    """Clients that ask again a second after a refusal, and at once after an answer. Counts the statuses."""
    statuses: Counter[int] = Counter()
    done = threading.Event()

    def keep_asking() -> None:
        for _ in range(1000):
            with closing(HTTPConnection(HOST, port, timeout=60)) as connection:
                connection.request("POST", "/api/interpreter", OVERSIZED)
                response = connection.getresponse()
                response.read()
            statuses[response.status] += 1
            if done.wait(0 if response.status == 200 else 1):
                return

    clients = [threading.Thread(target=keep_asking) for _ in range(CLIENTS)]
    for client in clients:
        client.start()
    try:
        time.sleep(2)
        yield statuses
    finally:
        done.set()
        for client in clients:
            client.join()


def load_rows(bench: Bench, store: Path) -> Iterator[Row]:
    workload = bench.workloads["large"]
    sequences = iter(range(workload.start + 1, workload.head + 1))

    def commit_time() -> float:
        start = time.perf_counter()
        run(bench.tools.osmtide, "update", store, "--server", workload.url, "--until", next(sequences))
        return time.perf_counter() - start

    with server(bench, store) as (port, process):
        idle = statistics.median(commit_time() for _ in range(COMMITS))
        with crowd(port) as statuses:
            loaded = statistics.median(commit_time() for _ in range(COMMITS))
            health = max(answer_time(port, "/healthz") for _ in range(21))
        peak = peak_bytes_of(process)

    work = f"Beside {CLIENTS} clients of oversized queries ({statuses[200]} cut short, {statuses[429]} refused)"
    yield Row(f"{work}: a commit", f"{loaded:.3f} s", f"alone: {idle:.3f} s", loaded / idle, "≤ 2×", loaded <= 2 * idle)
    yield no_larger("The same: peak memory", peak, "the cap", SLOTS * QUERY_MEGABYTES * 2**20, 1)
    yield Row("The same: `/healthz`, worst of 21", f"{health * 1000:.0f} ms", "1 s", health, "< 1×", health < 1)
