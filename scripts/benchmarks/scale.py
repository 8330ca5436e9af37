"""The same jobs on data like the planet's, at 30 million, 300 million and a billion objects.

The store leaves the system's cache before each job. Each figure is held against that at the smallest size.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .bench import Bench, Job, Result, median
from .postgis import Database, server
from .query import QUERIES
from .table import Row, cost, megabytes
from .tools import REPOSITORY, Word, note
from .update import update_command
from .workload import Workload, make

# In millions of objects.
SIZES = [30, 300, 1000]
LARGEST_WITH_FOLLOWERS = 300
MINUTES = 10
# The base, the store, and the import's temporary files or the largest follower.
DISK_PER_OBJECT = 36
# How much more a job may take than its share of the data, or than its change, explains.
LEEWAY = 2
MEMORY_LEEWAY = 1.5
# The first copy of Liechtenstein has its capital here.
TOWN = "9.49,47.11,9.55,47.17"
ROADS = """
local roads = osm2pgsql.define_way_table('roads', { { column = 'highway' }, { column = 'geom', type = 'linestring' } })
function osm2pgsql.process_way(way)
    if way.tags.highway then
        roads:insert({ highway = way.tags.highway, geom = way:as_linestring() })
    end
end
"""


@dataclass(frozen=True)
class Figure:
    work: str
    result: Result
    # Whether the job reads all of the data, and so may take longer in proportion.
    is_whole: bool = False


@dataclass(frozen=True)
class Follower:
    name: str
    words: list[Word]
    remove: Callable[[], object]
    starts_whole: bool = True
    stays_whole: bool = False


@dataclass
class Trial:
    """One store, which takes the diffs of its workload one after the other."""

    bench: Bench
    workload: Workload
    store: Path
    diffs: int = 0

    def cold(self, *command: Word) -> Result:
        os.sync()
        for file in [self.workload.base, self.store]:
            if file.exists():
                with file.open("rb") as opened:
                    os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return self.bench.time_once(Job("osmtide", command, self.store))

    def osmtide(self, *words: Word) -> Result:
        return self.cold(self.bench.tools.osmtide, *words)

    def next_diff(self) -> Result:
        self.diffs += 1
        self.pause_stream()
        return self.cold(*update_command(self.bench, self.workload, self.store, self.workload.start + self.diffs))

    def pause_stream(self) -> None:
        """A service on the stream `paused` finds the store current, so only its follower has work."""
        self.workload.show_head(self.workload.start + self.diffs, self.store.with_name("paused"))

    def figures(self, has_followers: bool) -> Iterator[Figure]:
        yield Figure("import", self.osmtide("import", self.workload.base, self.store), is_whole=True)
        sizes = [megabytes(file.stat().st_size) for file in (self.store, self.workload.base)]
        note("the store takes {}, and the PBF {}".format(*sizes))
        yield Figure("a query", median([self.osmtide("query", self.store, QUERIES[2]) for _ in range(3)]))
        minutes: list[Result] = []
        if has_followers:
            with server() as (database, _):
                for follower in followers(self.store, database):
                    yield from self.follow(follower, minutes.append)
        minutes += [self.next_diff() for _ in range(MINUTES - self.diffs)]
        yield Figure("a minute", median(minutes))
        if has_followers:
            yield Figure("a day", self.next_diff())

    def follow(self, follower: Follower, take_minute: Callable[[Result], None]) -> Iterator[Figure]:
        """Its first run, and then that for one minute. Its output is removed afterwards."""
        first = self.osmtide(*follower.words)
        if follower.starts_whole:
            yield Figure(f"{follower.name}: first run", first, is_whole=True)
        take_minute(self.next_diff())
        yield Figure(f"{follower.name}: a minute", self.osmtide(*follower.words), follower.stays_whole)
        follower.remove()


def followers(store: Path, database: Database) -> list[Follower]:
    output = store.with_name("output")

    def remove() -> None:
        shutil.rmtree(output)

    def in_service(kind: str, keys: str) -> list[Word]:
        config = store.with_name(f"{kind}.toml")
        config.write_text(f'replica = "{store.name}"\nserver = "paused"\n[[follower]]\nkind = "{kind}"\n{keys}\n')
        return ["follow", "--config", config, "--once"]

    style = store.with_name("roads.lua")
    style.write_text(ROADS)
    sync: list[Word] = ["postgis", "sync", store, "--database", database.url]
    graph: list[Word] = ["routing", "build", store, "--zoom", 13, "--manifest", "sharded"]
    engine = 'output = "output/roads.osm.pbf"\ncommand = "true"\nmin_interval = "0s"'
    return [
        Follower("publish a town", ["publish", store, f"--bbox={TOWN}", "-o", output], remove, starts_whole=False),
        Follower("tiles", ["changes", store, "-f", "tiles", "--into", output], remove, starts_whole=False),
        Follower("adiff", ["changes", store, "-f", "adiff", "--into", output], remove, starts_whole=False),
        Follower("watch", in_service("watch", 'output = "output"'), remove, starts_whole=False),
        Follower("engine", in_service("engine", engine), remove, stays_whole=True),
        Follower("routing", [*graph, "-o", output], remove),
        Follower("Delta", ["delta", store, "--filter", "w/highway", "-o", output], remove),
        Follower(
            "PostGIS",
            [*sync, "--mapping", REPOSITORY / "examples/mapping.toml"],
            lambda: database.sql("DROP SCHEMA osm CASCADE"),
        ),
        Follower("Lua style", [*sync, "--style", style], lambda: None),
    ]


def require_disk(folder: Path, millions: int) -> None:
    needed = millions * 1e6 * DISK_PER_OBJECT
    free = shutil.disk_usage(folder).free
    if free < needed:
        sys.exit(f"{millions} million objects need {needed / 1e9:.0f} GB in {folder}, which has {free / 1e9:.0f}")


def rows(bench: Bench, extract: Path, sizes: list[int]) -> Iterator[Row]:
    for folder in [bench.scratch, REPOSITORY]:
        require_disk(folder, max(sizes))
    smallest: dict[str, tuple[int, Result]] = {}
    for millions in sorted(sizes):
        has_followers = millions <= LARGEST_WITH_FOLLOWERS
        options = ["--planet", "--day"] if has_followers else ["--planet"]
        workload = Workload(make(f"planet-{millions}m", extract, millions * 10**6, MINUTES, *options))
        trial = Trial(bench, workload, bench.new_path("world.tide"))
        for figure in trial.figures(has_followers):
            first_millions, first = smallest.setdefault(figure.work, (millions, figure.result))
            most = LEEWAY * (millions / first_millions if figure.is_whole else 1)
            ratio = figure.result.seconds / first.seconds
            is_met = ratio <= most and figure.result.peak_bytes <= MEMORY_LEEWAY * first.peak_bytes
            other = f"{first_millions} million: {cost(first)}"
            target = f"≤ {most:.3g}×, in ≤ {MEMORY_LEEWAY}× the memory"
            yield Row(f"{millions} million, {figure.work}", cost(figure.result), other, ratio, target, is_met)
        shutil.rmtree(trial.store.parent)
