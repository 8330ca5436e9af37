"""`osmtide extract` of a town from a store, against `osmium extract` from the PBF."""

from collections.abc import Iterator

from .bench import Bench, Job, require_same_objects
from .table import Row, faster
from .tools import Word, run


def extract_job(bench: Bench, name: str, strategy: str, *command: Word) -> Job:
    output, town = bench.new_path("town.osm.pbf"), bench.workloads["large"].towns[0]
    return Job(name, [*command, f"--bbox={town}", "--strategy", strategy, "--fsync", "-o", output], output)


def osmium_version() -> tuple[int, ...]:
    return tuple(int(part) for part in run("osmium", "--version").split()[2].split(".")[:2])


def rows(bench: Bench) -> Iterator[Row]:
    base, store = bench.workloads["large"].base, bench.new_path("large.tide")
    run(bench.tools.osmtide, "import", base, store)
    for strategy in ["complete_ways", "smart", "simple"]:
        ours, osmium = bench.race(
            extract_job(bench, "osmtide", strategy, bench.tools.osmtide, "extract", store),
            extract_job(bench, "osmium", strategy, "osmium", "extract", base),
        )
        # Before 1.19, osmium's simple strategy loses the ways that start outside.
        if strategy != "simple" or osmium_version() >= (1, 19):
            require_same_objects(ours.job.output, osmium.job.output)
        nodes = int(run("osmium", "fileinfo", "-e", "-g", "data.count.nodes", ours.job.output))
        yield faster(f"extract of a town ({nodes:,} nodes), {strategy}", ours, osmium, 30)
