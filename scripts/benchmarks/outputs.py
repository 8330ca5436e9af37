"""Publishing, tile lists and augmented diffs on hard cases. Times are processor time."""

from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Job, require_same_objects
from .hard import DAY_NODES, MEMORY_LIMIT, hard_case, update_command
from .publish import publish_job
from .store import imported
from .table import Row, no_larger, no_more_work
from .tools import Word, run

BASE_LIMIT = 300e6
REPORT_LIMIT = 200e6
MOST_CHANGED_TILES = 20


def first_publish(bench: Bench, name: str, store: Path) -> Job:
    output = bench.new_path("base")
    return Job(name, [bench.tools.osmtide, "publish", store, "-o", output], output)


def edited(bench: Bench, shape: str) -> Path:
    case = hard_case(bench, shape)
    store = imported(bench, case / "base.opl")
    run(*update_command(bench, store, case))
    return store


def changes_command(bench: Bench, store: Path, *options: Word) -> list[Word]:
    return [bench.tools.osmtide, "changes", store, "--since", "rev:0", *options]


def base_rows(bench: Bench) -> Iterator[Row]:
    stores = {
        name: imported(bench, bench.workloads[name].base) for name in ["large", "small"] if name in bench.workloads
    }
    large, *smaller = bench.race(*(first_publish(bench, f"the {name} one", store) for name, store in stores.items()))
    yield no_larger("First publish of the large workload: peak memory", large.peak_bytes, "the limit", BASE_LIMIT, 1)
    for small in smaller:
        yield no_larger("The same", large.peak_bytes, "a tenth of the size", small.peak_bytes, 2)

    large, *smaller = bench.race(*(highways(bench, f"the {name} one", store) for name, store in stores.items()))
    yield no_larger("`extract --filter w/highway`: peak memory", large.peak_bytes, "the limit", 200e6, 1)
    for small in smaller:
        yield no_larger("The same", large.peak_bytes, "a tenth of the size", small.peak_bytes, 2)


def highways(bench: Bench, name: str, store: Path) -> Job:
    output = bench.new_path("highways.osm.pbf")
    return Job(name, [bench.tools.osmtide, "extract", store, "--filter", "w/highway", "-o", output], output)


def rows(bench: Bench) -> Iterator[Row]:
    base = bench.workloads["small"].base
    store, published = imported(bench, base), bench.new_path("published")
    run(bench.tools.osmtide, "publish", store, "-o", published)
    run(*update_command(bench, store, hard_case(bench, "day", "--base", base, "--nodes", DAY_NODES)))
    day, rebuild = bench.race(publish_job(bench, store, published), first_publish(bench, "a new base", store))
    require_same_objects(day.job.output / "latest.osm.pbf", rebuild.job.output / "latest.osm.pbf")
    yield no_more_work("Day: publish", day, rebuild, 2.5)
    yield no_larger("Day: peak memory of publish", day.peak_bytes, "the limit", MEMORY_LIMIT, 1)

    for shape, options in [("zigzag", ["-f", "tiles", "--zoom", "18"]), ("repeats", ["-f", "adiff"])]:
        # The augmented diff has gigabytes, so nothing is kept.
        command = changes_command(bench, edited(bench, shape), *options, "-o", "/dev/null")
        (result,) = bench.race(Job(shape, command, bench.new_path("nothing")))
        work = f"{shape.capitalize()}: peak memory of changes {' '.join(options)}"
        yield no_larger(work, result.peak_bytes, "the limit", REPORT_LIMIT, 1)

    command = changes_command(bench, edited(bench, "boundary"), "-f", "tiles", "--zoom", 18)
    whole, parts = (len(run(*command, *more).splitlines()) for more in ([], ["--changed-parts"]))
    work = "Boundary: tiles at zoom 18 with --changed-parts"
    target = f"≤ {MOST_CHANGED_TILES} tiles"
    yield Row(work, f"{parts} tiles", f"without: {whole:,} tiles", parts / whole, target, parts <= MOST_CHANGED_TILES)
