"""`merge-changes` and `derive-changes`, against osmium's."""

from collections.abc import Iterator

from .bench import Bench, Job, Result, require_same_objects
from .table import Row, faster, no_larger
from .tools import Word, run
from .update import MEMORY_LIMIT


def race(bench: Bench, *words: Word) -> list[Result]:
    """Both programs with the same arguments, which must give the same change file."""
    jobs = []
    for name, program in [("osmtide", bench.tools.osmtide), ("osmium", "osmium")]:
        output = bench.new_path("changes.osc.gz")
        jobs.append(Job(name, [str(program), *words, "--fsync", "-o", output], output))
    results = bench.race(*jobs)
    require_same_objects(jobs[0].output, jobs[1].output)
    return results


def rows(bench: Bench) -> Iterator[Row]:
    large = bench.workloads["large"]
    diffs = [large.diff(sequence) for sequence in range(large.start + 1, large.head + 1)]
    spliced, rewritten = bench.new_path("spliced.osm.pbf"), bench.new_path("rewritten.osm.pbf")
    run(bench.tools.osmtide, "apply-changes", large.base, diffs[0], "-o", spliced)
    run("osmium", "apply-changes", large.base, diffs[0], "-o", rewritten)

    cases: list[tuple[str, list[Word], float]] = [
        (f"merge-changes -s, {len(diffs)} diffs", ["merge-changes", "-s", *diffs], 2),
        ("derive-changes, after 1 diff by osmtide", ["derive-changes", large.base, spliced], 5),
        # Here no block is shared.
        ("derive-changes, after 1 diff by osmium", ["derive-changes", large.base, rewritten], 2.5),
    ]
    peak = 0.0
    for work, words, target in cases:
        ours, osmium = race(bench, *words)
        peak = max(peak, ours.peak_bytes)
        yield faster(work, ours, osmium, target)
    yield no_larger("Change files: peak memory, highest of the above", peak, "the limit", MEMORY_LIMIT, 1)
