"""The store: `import` against `osmium cat`, `update` against `osmium apply-changes`, and the file's size."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .bench import Bench, Job
from .table import Row, faster, no_larger, no_slower
from .tools import note, run
from .update import osmium_job, update_command, update_job

MEMORY_LIMIT = 1e9


def imported(bench: Bench, file: Path) -> Path:
    store = bench.new_path("base.tide")
    run(bench.tools.osmtide, "import", file, store)
    return store


def require_same_objects(bench: Bench, store: Path, reference: Path) -> None:
    """A wrong result has no speed."""
    run(bench.tools.osmtide, "verify", store, "--against", reference)


def rows(bench: Bench) -> Iterator[Row]:
    large = bench.workloads["large"]
    store, copy = bench.new_path("base.tide"), bench.new_path("copy.osm.pbf")
    ours, cat = bench.race(
        Job("osmtide", [bench.tools.osmtide, "import", large.base, store], store),
        Job("osmium cat", ["osmium", "cat", "--fsync", large.base, "-o", copy], copy),
    )
    yield faster("Store: import", ours, cat, 1.2)
    yield no_larger("Store: peak memory of the import", ours.peak_bytes, "the limit", MEMORY_LIMIT, 1)
    yield no_larger("Store: file size", store.stat().st_size, "the PBF", large.base.stat().st_size, 2)

    jobs = [update_job(bench, large, [store], large.start + 1)]
    if small := bench.workloads.get("small"):
        jobs.append(update_job(bench, small, [imported(bench, small.base)], small.start + 1, "the small base"))
    osmium, ours, *at_a_tenth = bench.race(osmium_job(bench, large.base, large.diff(large.start + 1)), *jobs)
    require_same_objects(bench, ours.job.output, osmium.job.output)
    yield faster("Store: 1 diff", ours, osmium, 150)
    yield from (no_slower("Store: 1 diff", ours, other, 1.5) for other in at_a_tenth)


def source_rows(bench: Bench) -> Iterator[Row]:
    """The large base beside a second source that holds half of it, against the same base alone."""
    large = bench.workloads["large"]
    part = bench.new_path("part.osm.pbf")
    run("osmium", "extract", "-s", "simple", "-b", western_half(large.base), large.base, "-o", part)
    shared = bench.new_path("base.tide")
    run(bench.tools.osmtide, "import", part, large.base, shared)
    alone = imported(bench, large.base)
    yield no_larger("Two sources: file size", shared.stat().st_size, "one source", alone.stat().st_size, 1.03)

    one = update_job(bench, large, [alone], large.start + 1, "one source")
    two = update_job(bench, large, [shared], large.start + 1)
    ours, other = bench.race(replace(two, command=[*two.command, "--source", "base"]), one)
    yield no_slower("Two sources: 1 diff", ours, other, 1.2)


def western_half(file: Path) -> str:
    west, south, east, north = json.loads(run("osmium", "fileinfo", "-e", "-j", file))["data"]["bbox"]
    return f"{west},{south},{(west + east) / 2},{north}"


def wear_rows(bench: Bench) -> Iterator[Row]:
    long = bench.workloads["long"]
    count = long.head - long.start
    note(f"applying {count:,} diffs to a store")
    worn, file = imported(bench, long.base), shutil.copyfile(long.base, bench.new_path(long.base.name))
    run(*update_command(bench, long, worn, long.head), "--batch-memory", 0, "--retain", "0s")
    run(*update_command(bench, long, file, long.head))
    require_same_objects(bench, worn, file)
    worn_size, fresh_size = (store.stat().st_size for store in (worn, imported(bench, file)))
    yield no_larger(f"Store after {count:,} diffs: size without the feed", worn_size, "a fresh import", fresh_size, 1.2)
