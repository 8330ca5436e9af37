"""Whether a profile is sound on real data: ENGINE OLD NEW PAIRS. It prints JSON, with the routes that differ."""

import json
import random
import sys
from pathlib import Path

from engines import network_file, profile_for, read, relevant, routes, run, scratch


def with_irrelevant_edits(old: Path, new: Path, profile: str) -> tuple[Path, int]:
    """The old snapshot with all edits that `classify` does not list, and their number."""
    change = scratch("change.osc")
    run("osmium", "derive-changes", "--increment-version", old, new, "-o", change)
    listed = relevant(old, change, profile)
    # A node that goes with its road is told of by that road.
    before = read(old)
    listed |= {f"n{node}" for name in listed if name in before for node in before[name].nodes}
    lines = run("osmium", "cat", change, "-f", "opl").splitlines(keepends=True)
    edited = {line.split(" ")[0] for line in lines} - listed
    after = run("osmium", "cat", new, "-f", "opl").splitlines(keepends=True)
    mixed = [
        line for line in run("osmium", "cat", old, "-f", "opl").splitlines(keepends=True) if name(line) not in edited
    ]
    mixed += [line for line in after if name(line) in edited]
    change.with_name("mixed.opl").write_text("".join(mixed))
    run("osmium", "sort", change.with_name("mixed.opl"), "-o", change.with_name("mixed.osm.pbf"))
    return change.with_name("mixed.osm.pbf"), len(edited)


def name(line: str) -> str:
    return line.partition(" ")[0]


def main(engine: str, old: Path, new: Path, count: int) -> None:
    elements = read(old)
    nodes = sorted({node for way in elements.values() if "highway" in way.tags for node in way.nodes})
    points = [elements[f"n{node}"].point for node in nodes if f"n{node}" in elements]
    chance = random.Random(1)
    pairs = [tuple(chance.sample(points, 2)) for _ in range(count)]
    right = routes(engine, old, pairs)

    def differing(data: Path) -> int:
        return sum(ours != theirs for ours, theirs in zip(routes(engine, data, pairs), right, strict=True))

    profile = profile_for(engine)
    mixed, edits = with_irrelevant_edits(old, new, profile)
    report = {
        "irrelevant_edits": edits,
        "after_irrelevant_edits": differing(mixed),
        "after_all_edits": differing(new),
        "in_its_file": differing(network_file(old, profile)),
        "in_the_file_of_any": differing(network_file(old, "any")),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
