"""The store on shapes that the tiled workloads lack: steady growth, and a day in one diff. Times are processor time."""

import sys
from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Job
from .store import imported
from .table import Row, no_larger, no_more_work
from .tools import REPOSITORY, Word, note, run

MAKE_HARD_CASE = REPOSITORY.parent / "shared/tools/make-hard-case"
DAY_NODES = 900_000
MEMORY_LIMIT = 400e6


def hard_case(bench: Bench, shape: str, *options: Word) -> Path:
    """A folder with `stream/`, which starts at sequence 1, and for most shapes `base.opl`."""
    if not MAKE_HARD_CASE.exists():
        sys.exit(f"the hard cases need {MAKE_HARD_CASE}")
    note(f"making the case {shape}")
    folder = bench.new_path(shape)
    run(MAKE_HARD_CASE, shape, folder, *options)
    return folder


def update_command(bench: Bench, store: Path, case: Path) -> list[Word]:
    return [bench.tools.osmtide, "update", store, "--server", case / "stream", "--from", 1]


def grown(bench: Bench, *options: Word) -> Path:
    case = hard_case(bench, "growth", *options)
    store = imported(bench, case / "base.opl")
    run(*update_command(bench, store, case))
    return store


def reading(bench: Bench, name: str, ending: str, *words: Word) -> Job:
    output = bench.new_path(f"out.{ending}")
    return Job(name, [bench.tools.osmtide, *words, "-o", output], output)


def changes(bench: Bench, name: str, store: Path) -> Job:
    return reading(bench, name, "jsonl", "changes", store, "--since", "rev:0")


def rows(bench: Bench) -> Iterator[Row]:
    long = grown(bench, "--diffs", 1000)
    many, few = bench.race(changes(bench, "1,000", long), changes(bench, "100", grown(bench, "--diffs", 100)))
    yield no_more_work("Growth: changes over 1,000 revisions", many, few, 13)

    first, newest = bench.race(
        reading(bench, "the first", "osm.pbf", "extract", long, "--at", "rev:0"),
        reading(bench, "the newest", "osm.pbf", "extract", long),
    )
    yield no_more_work("Growth: extract of the first revision", first, newest, 2)

    sizes = [3_000_000, 300_000]
    many, few = bench.race(*(changes(bench, f"{n:,}", grown(bench, "--diffs", 1, "--nodes", n)) for n in sizes))
    yield no_more_work("Growth: changes of one diff with 3 million new nodes", many, few, 13)

    base = bench.workloads["small"].base
    store = imported(bench, base)

    def day(name: str, nodes: int) -> Job:
        case = hard_case(bench, "day", "--base", base, "--nodes", nodes)
        copy = bench.new_path(store.name)
        return Job(name, update_command(bench, copy, case), copy, [store])

    # A day has 490,000 edits besides its new objects, so it takes this many new nodes to be three times as large.
    one, three = bench.race(day("one day", DAY_NODES), day("three times as large", 4 * DAY_NODES))
    yield no_larger("Day: peak memory of the store's update", one.peak_bytes, "the limit", MEMORY_LIMIT, 1)
    yield no_larger("Day: the same for a diff three times as large", three.peak_bytes, "one day", one.peak_bytes, 1.1)
