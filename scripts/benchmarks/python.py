"""The Python package beside pyosmium, as whole processes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Job
from .table import Row, faster, no_larger
from .tools import run

LOOP = "import osmtide, sys; print(sum('amenity' in obj.tags for obj in osmtide.read(sys.argv[1])))"
PEER_LOOP = "import osmium, sys; print(sum('amenity' in obj.tags for obj in osmium.FileProcessor(sys.argv[1])))"
BUILDINGS = """
import osmtide, pyarrow, sys
table = osmtide.Store(sys.argv[1]).view().features("a/building")
print(sum(batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(table)))
"""
PEER_BUILDINGS = """
import osmium, sys
only = osmium.filter.KeyFilter("building")
areas = osmium.FileProcessor(sys.argv[1]).with_areas(only).with_filter(osmium.filter.EntityFilter(osmium.osm.AREA))
factory = osmium.geom.WKBFactory()
print(sum(bool((dict(area.tags), factory.create_multipolygon(area))) for area in areas.with_filter(only)))
"""


def job(bench: Bench, name: str, code: str, data: Path) -> Job:
    return Job(name, [*bench.tools.python, "-P", "-c", code, data], bench.new_path("none"))


def our_jobs(bench: Bench, workload: str) -> list[Job]:
    base = bench.workloads[workload].base
    store = bench.new_path("s.tide")
    run(bench.tools.osmtide, "import", base, store)
    return [job(bench, "a loop that tests a tag", LOOP, base), job(bench, "all buildings", BUILDINGS, store)]


def rows(bench: Bench) -> Iterator[Row]:
    base = bench.workloads["small"].base
    for ours, code, wanted in zip(our_jobs(bench, "small"), [PEER_LOOP, PEER_BUILDINGS], [3, 5], strict=True):
        peer = job(bench, "pyosmium", code, base)
        counts = [run(*it.command) for it in [ours, peer]]
        if counts[0] != counts[1]:
            sys.exit(f"{ours.name}: the counts differ: {counts}")
        result, of_peer = bench.race(ours, peer)
        yield faster(f"Python: {ours.name}", result, of_peer, wanted)


def memory_rows(bench: Bench) -> Iterator[Row]:
    for jobs in zip(our_jobs(bench, "small"), our_jobs(bench, "large"), strict=True):
        small, large = bench.race(*jobs)
        yield no_larger(f"Python: memory of {large.job.name}", large.peak_bytes, "a tenth", small.peak_bytes, 1.5)
