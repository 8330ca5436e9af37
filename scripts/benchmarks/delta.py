"""`delta` against `export`, and what a sync writes."""

import json
from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Job
from .store import imported
from .table import Row, faster, megabytes, no_larger, no_slower
from .tools import run


def share_for_a_box(table: Path, box: str) -> tuple[int, int]:
    """The bytes of the first version's files that the statistics cannot rule out, and those of all."""
    west, south, east, north = map(float, box.split(","))
    actions = map(json.loads, (table / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    read = total = 0
    for file in (action["add"] for action in actions if "add" in action):
        statistics = json.loads(file["stats"])
        low, high = statistics["minValues"]["bbox"], statistics["maxValues"]["bbox"]
        meets = low["xmin"] <= east and high["xmax"] >= west and low["ymin"] <= north and high["ymax"] >= south
        read += file["size"] * meets
        total += file["size"]
    return read, total


def rows(bench: Bench) -> Iterator[Row]:
    osmtide, large = bench.tools.osmtide, bench.workloads["large"]
    store = imported(bench, large.base)
    table, file = bench.new_path("table"), bench.new_path("features.parquet")
    first, export = bench.race(
        Job("the first build", [osmtide, "delta", store, "-o", table], table),
        Job("`export` to Parquet", [osmtide, "export", store, "-o", file], file),
    )
    yield no_slower("Delta: the first build", first, export, 1.5)
    yield no_larger("The same: peak memory", first.peak_bytes, "the limit", 500e6, 1)
    read, total = max(share_for_a_box(table, town) for town in large.towns)
    yield no_larger("The table", total, "the single file", file.stat().st_size, 1.3)
    yield no_larger("The files for a town, at worst", read, "the table", total, 0.05)

    for name, sequence in [("one diff", large.start + 1), (f"{large.head - large.start} diffs", large.head)]:
        run(osmtide, "update", store, "--server", large.url, "--until", sequence)
        copy = bench.new_path(table.name)
        job = Job("osmtide", [osmtide, "delta", store, "-o", copy, "--json"], copy, [table])
        if sequence < large.head:
            yield faster(f"A sync after {name}", bench.race(job)[0], first, 3)
        job.prepare()
        summary = json.loads(run(*job.command))
        run(osmtide, "delta", store, "-o", copy, "--verify")
        ours = f"{megabytes(summary['bytes_written'])} in {summary['files_written']} files"
        whole = f"the table: {megabytes(summary['bytes'])} in {summary['files']} files"
        share = summary["bytes_written"] / summary["bytes"]
        yield Row(f"Written for {name}", ours, whole, share, "≤ 300 files in all", summary["files"] <= 300)
