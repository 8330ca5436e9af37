"""`osmtide update` on a PBF, against `apply-changes` of osmium and pbfhogg."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Job, require_same_objects
from .table import Row, faster, no_larger
from .tools import Word, run
from .workload import Workload

MEMORY_LIMIT = 200e6


def update_command(bench: Bench, workload: Workload, replica: Path, until: int) -> list[Word]:
    return [bench.tools.osmtide, "update", replica, "--server", workload.url, "--until", until]


def known_copy(bench: Bench, workload: Workload, file: Path, sequence: int) -> list[Path]:
    """A copy of the file, which is at that sequence, and a ledger that knows it."""
    replica = shutil.copyfile(file, bench.new_path(file.name))
    run(*update_command(bench, workload, replica, sequence))
    return [replica, replica.with_name(f"{replica.name}.ledger")]


def update_job(bench: Bench, workload: Workload, files: list[Path], until: int, name: str = "osmtide") -> Job:
    """Update a fresh copy of the replica, which is the first of the files."""
    replica = bench.new_path(files[0].name)
    return Job(name, update_command(bench, workload, replica, until), replica, files)


def osmium_job(bench: Bench, base: Path, diff: Path) -> Job:
    output = bench.new_path(base.name)
    return Job("osmium", ["osmium", "apply-changes", "--fsync", base, diff, "-o", output], output)


def pbfhogg_job(bench: Bench, name: str, base: Path, diff: Path, *options: str) -> Job:
    output = bench.new_path(base.name)
    return Job(name, [bench.tools.pbfhogg, "apply-changes", "-j", 2, *options, base, diff, "-o", output], output)


def our_jobs(bench: Bench, workload: Workload) -> list[Job]:
    """One diff on a known file, one on a file seen for the first time, and all diffs on a known file."""
    known = known_copy(bench, workload, workload.base, workload.start)
    cases = [(known, workload.start + 1), ([workload.base], workload.start + 1), (known, workload.head)]
    return [update_job(bench, workload, files, until) for files, until in cases]


def rows(bench: Bench) -> Iterator[Row]:
    large = bench.workloads["large"]
    diffs = [large.diff(sequence) for sequence in range(large.start + 1, large.head + 1)]
    indexed, merged = bench.new_path("indexed.osm.pbf"), bench.new_path("merged.osc.gz")
    run(bench.tools.pbfhogg, "cat", large.base, "-o", indexed)
    run("osmium", "merge-changes", "--simplify", *diffs, "-o", merged)

    known, first, batch, osmium, hogg, plain_hogg, batch_osmium, batch_hogg = bench.race(
        *our_jobs(bench, large),
        osmium_job(bench, large.base, diffs[0]),
        pbfhogg_job(bench, "pbfhogg, indexed", indexed, diffs[0]),
        pbfhogg_job(bench, "pbfhogg, plain", large.base, diffs[0], "--force"),
        osmium_job(bench, large.base, merged),
        pbfhogg_job(bench, "pbfhogg, indexed", indexed, merged),
    )
    cases = [
        ("1 diff, known file", known, osmium, 18, hogg, 2.3),
        ("1 diff, first sight", first, osmium, 8, plain_hogg, 2),
        (f"{len(diffs)} diffs", batch, batch_osmium, 3.5, batch_hogg, 2),
    ]
    for work, ours, reference, reference_target, rival, rival_target in cases:
        require_same_objects(ours.job.output, reference.job.output)
        yield faster(work, ours, reference, reference_target)
        yield faster(work, ours, rival, rival_target)
        our_size, their_size = (result.job.output.stat().st_size for result in (ours, reference))
        yield no_larger(f"{work}: output size", our_size, "osmium", their_size, 1.03)

    peak = max(result.peak_bytes for result in (known, first, batch))
    yield no_larger("Peak memory, highest of the above", peak, "the limit", MEMORY_LIMIT, 1)
    if small := bench.workloads.get("small"):
        for (work, ours, *_), at_a_tenth in zip(cases, bench.race(*our_jobs(bench, small)), strict=True):
            yield no_larger(f"{work}: peak memory", ours.peak_bytes, "the small base", at_a_tenth.peak_bytes, 1.1)
