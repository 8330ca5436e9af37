"""`routing classify` against applying the same diff, and an incremental `routing build` against one from scratch."""

import gzip
import itertools
import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .bench import Bench, Job
from .table import Row, faster, no_slower
from .tools import Word, run


@dataclass(frozen=True)
class Rebuild(Job):
    """A job that starts from a copy of an earlier build."""

    earlier: Path = Path()

    def prepare(self) -> None:
        super().prepare()
        shutil.copytree(self.earlier, self.output)
        run("sync")


@dataclass(frozen=True, kw_only=True)
class OneMove(Job):
    """A job before which the store takes in the next diff of its stream."""

    update: list[Word]
    sequences: Iterator[int]

    def prepare(self) -> None:
        run(*self.update, "--until", next(self.sequences))
        run("sync")


def one_move(bench: Bench, partitions: int) -> OneMove:
    """A sharded build of a grid with one junction in each tile of zoom 12, and diffs that each move one of them."""
    store = bench.new_path("grid.tide")
    folder = store.parent
    columns = 500 if partitions > 10_000 else 50
    with (folder / "grid.opl").open("w") as file:
        for node in range(partitions):
            row, column = divmod(node, columns)
            latitude = math.degrees(math.atan(math.sinh((row + 0.5) * 2 * math.pi / 4096)))
            file.write(f"n{node + 1} v1 x{(column + 0.5) * 360 / 4096:.7f} y{latitude:.7f}\n")
        for node in range(1, partitions + 1):
            for way, other in [(2 * node, node + 1 if node % columns else 0), (2 * node + 1, node + columns)]:
                if 0 < other <= partitions:
                    file.write(f"w{way} v1 Thighway=primary Nn{node},n{other}\n")
    (folder / "stream/000/000").mkdir(parents=True)
    for sequence in range(1, bench.runs + 3):
        state = f"sequenceNumber={sequence}\ntimestamp=2030-01-01T00\\:{sequence:02}\\:00Z\n"
        moved = f'<node id="1" version="{sequence}" lon="0.04" lat="{0.04 + sequence / 1e5}"/>'
        diff = f'<osmChange version="0.6"><modify>{moved}</modify></osmChange>'
        (folder / "stream/state.txt").write_text(state)
        (folder / f"stream/000/000/{sequence:03}.state.txt").write_text(state)
        (folder / f"stream/000/000/{sequence:03}.osc.gz").write_bytes(gzip.compress(diff.encode()))
    osmtide = bench.tools.osmtide
    build: list[Word] = [osmtide, "routing", "build", store, "-o", folder / "graph", "--manifest", "sharded"]
    run(osmtide, "import", folder / "grid.opl", store)
    run(osmtide, "update", store, "--server", folder / "stream", "--from", 1, "--until", 1)
    run(*build)
    name = f"{partitions:,} partitions"
    return OneMove(name, build, folder / "graph", update=[osmtide, "update", store], sequences=itertools.count(2))


def partition_rows(bench: Bench) -> Iterator[Row]:
    few, many = bench.race(one_move(bench, 2000), one_move(bench, 200_000))
    yield no_slower("routing build, sharded, one moved node among 200,000 partitions", many, few, 2)


def rows(bench: Bench) -> Iterator[Row]:
    large, osmtide = bench.workloads["large"], bench.tools.osmtide
    store, earlier = bench.new_path("large.tide"), bench.new_path("graph")
    one_diff: list[Word] = ["--server", large.folder / "stream", "--until", str(large.start + 1)]
    build: list[Word] = [osmtide, "routing", "build", store, "--zoom", "13", "-o"]
    classify: list[Word] = [osmtide, "routing", "classify", store, "--zoom", "13", "--json"]
    run(osmtide, "import", large.base, store)
    run(*build, earlier)

    copy = bench.new_path(store.name)
    ahead, applied = bench.race(
        Job("classify", [*classify, large.diff(large.start + 1)], bench.new_path("none")),
        Job("update", [osmtide, "update", copy, *one_diff], copy, [store]),
    )
    yield no_slower("routing classify, 1 diff file against a store", ahead, applied, 1)

    run(osmtide, "update", store, *one_diff)
    kept, fresh = bench.new_path("graph"), bench.new_path("graph")
    since, incremental, scratch = bench.race(
        Job("classify --since", [*classify, "--since", str(large.start)], bench.new_path("none")),
        Rebuild("incremental", [*build, kept], kept, earlier=earlier),
        Job("from scratch", [*build, fresh], fresh),
    )
    run("cmp", kept / "manifest.json", fresh / "manifest.json")
    run(osmtide, "routing", "compare", kept, fresh)
    yield no_slower("routing classify --since, 1 diff", since, applied, 1)
    yield faster("routing build at zoom 13, after 1 diff", incremental, scratch, 15)
