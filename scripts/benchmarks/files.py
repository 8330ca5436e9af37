"""The commands that bear osmium's names, on a PBF, against osmium with the same command line."""

from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Job, require_same_objects
from .table import Row, faster
from .tools import Word, run


def race(bench: Bench, work: str, at_least: float, *arguments: Word) -> Row:
    def job(name: str, program: Word) -> Job:
        output = bench.new_path("out.osm.pbf")
        return Job(name, [program, *arguments, "--fsync", "-o", output], output)

    ours, osmium = bench.race(job("osmtide", bench.tools.osmtide), job("osmium", "osmium"))
    require_same_objects(ours.job.output, osmium.job.output)
    return faster(work, ours, osmium, at_least)


def halves(bench: Bench) -> tuple[str, str]:
    """Boxes for the west and the east of the data, which meet at the middle town."""
    middles = sorted(float(town.split(",")[0]) for town in bench.workloads["large"].towns)
    middle = middles[len(middles) // 2]
    return f"--bbox=-180,-90,{middle},90", f"--bbox={middle},-90,180,90"


def ten_ids(base: Path) -> list[str]:
    """Named nodes, ways and relations from all over the file."""
    chosen = []
    for letter, count in [("n", 4), ("w", 4), ("r", 2)]:
        lines = run("osmium", "tags-filter", "-R", "-f", "opl", base, f"{letter}/name").splitlines()
        chosen += [lines[len(lines) * (at + 1) // (count + 1)].split()[0] for at in range(count)]
    return chosen


def rows(bench: Bench) -> Iterator[Row]:
    large = bench.workloads["large"]
    base = large.base
    west, east = halves(bench)
    yield race(bench, "extract of a town from a file", 1.5, "extract", base, f"--bbox={large.towns[0]}")
    yield race(bench, "extract of half of a file, smart", 1.5, "extract", base, west, "--strategy", "smart")
    for expression in [["w/highway"], ["n/amenity"], ["-R", "building"]]:
        yield race(bench, f"tags-filter {' '.join(expression)}", 1.5, "tags-filter", base, *expression)
    yield race(bench, "getid of ten objects", 20, "getid", base, *ten_ids(base))

    parts = [bench.new_path("part.osm.pbf") for _ in range(2)]
    for part, box in zip(parts, [west, east], strict=True):
        run("osmium", "extract", base, box, "-o", part)
    yield race(bench, "merge of two halves", 2, "merge", *parts)
