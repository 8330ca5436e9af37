"""The commands that bear osmium's names, on a PBF, against osmium with the same command line."""

from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Job, require_same_objects
from .store import imported
from .table import Row, faster, no_larger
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


def export_rows(bench: Bench) -> Iterator[Row]:
    base = bench.workloads["small"].base
    store = imported(bench, base)
    own, theirs = (bench.new_path("features.geojson") for _ in range(2))
    ours, same_rules, osmium = bench.race(
        Job("osmtide", [bench.tools.osmtide, "export", store, "-o", own], own),
        Job("osmtide", [bench.tools.osmtide, "export", store, "--rules", "osmium", "-o", own], own),
        Job("osmium", ["osmium", "export", base, "--fsync", "-o", theirs], theirs),
    )
    yield faster("export of a store to GeoJSON", ours, osmium, 3)
    yield faster("The same with osmium's rules, by which a closed way gives two features", same_rules, osmium, 3)


def deflate_rows(bench: Bench) -> Iterator[Row]:
    """A level that is given goes to libdeflate, for dense nodes too."""

    def job(name: str, form: str) -> Job:
        output = bench.new_path("out.osm.pbf")
        return Job(name, [bench.tools.osmtide, "cat", bench.workloads["large"].base, "-f", form, "-o", output], output)

    levels = [job(f"libdeflate at level {level}", f"pbf,pbf_compression_level={level}") for level in (1, 6)]
    ours, *others = bench.race(job("osmtide", "pbf"), *levels)
    for other in others:
        yield faster("Writing a PBF", ours, other, 1.1)
        yield no_larger(
            "Its size", ours.job.output.stat().st_size, other.job.name, other.job.output.stat().st_size, 1.03
        )
