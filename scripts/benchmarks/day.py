"""The PostGIS and routing followers after a day in one diff, against their own build from scratch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .bench import Bench, Job
from .hard import DAY_NODES, MEMORY_LIMIT, hard_case
from .postgis import server
from .table import Row, no_larger, no_more_work
from .tools import Word, run

ENGINE = "[[follower]]\nkind = 'engine'\noutput = 'roads.osm.pbf'\ncommand = 'true'\nmin_interval = '0s'\n"


@dataclass(frozen=True, kw_only=True)
class Prepared(Job):
    """A job whose emptied folder, or database, is set up before each run."""

    set_up: Callable[[], object]

    def prepare(self) -> None:
        super().prepare()
        self.set_up()


@dataclass(frozen=True)
class Day:
    """A store at sequence 1 of the stream, and its copy at sequence 2."""

    before: Path
    after: Path
    stream: Path


def make_day(bench: Bench) -> Day:
    osmtide = bench.tools.osmtide
    base = bench.new_path("base.osm.pbf")
    # This drops the header's position, so that the file can follow another stream.
    run("osmium", "cat", bench.workloads["small"].base, "-o", base)
    stream = hard_case(bench, "day", "--base", base, "--nodes", DAY_NODES) / "stream"
    day = Day(bench.new_path("before.tide"), bench.new_path("after.tide"), stream)
    run(osmtide, "import", base, day.before, "--retain", "forever")
    run(osmtide, "update", day.before, "--server", stream, "--from", 1, "--until", 1)
    run("cp", day.before, day.after)
    run(osmtide, "update", day.after)
    return day


def race(bench: Bench, work: str, scratch: Job, kept: Job) -> Iterator[Row]:
    reference, ours = bench.race(scratch, kept)
    yield no_more_work(f"Day: {work}", ours, reference, 2.5)
    yield no_larger(f"Day: peak memory of {work}", ours.peak_bytes, "the limit", MEMORY_LIMIT, 1)


def postgis(bench: Bench, day: Day) -> Iterator[Row]:
    with server() as (database, _):
        sync: list[Word] = [bench.tools.osmtide, "postgis", "sync", "--database", database.url]

        def empty() -> None:
            database.sql("DROP SCHEMA IF EXISTS osm CASCADE")

        def load() -> None:
            empty()
            run(*sync, day.before)

        scratch = Prepared("a first load", [*sync, day.after], bench.new_path("unused"), set_up=empty)
        kept = Prepared("a day", [*sync, day.after], bench.new_path("unused"), set_up=load)
        yield from race(bench, "postgis sync", scratch, kept)
        run(bench.tools.osmtide, "postgis", "verify", day.after, "--database", database.url)


def routing(bench: Bench, day: Day) -> Iterator[Row]:
    build: list[Word] = [bench.tools.osmtide, "routing", "build", "--accept", "-o"]
    fresh = bench.new_path("graph")
    graph = bench.new_path("graph")
    scratch = Job("from scratch", [*build, fresh, day.after], fresh)
    kept = Prepared("a day", [*build, graph, day.after], graph, set_up=lambda: run(*build, graph, day.before))
    yield from race(bench, "routing build", scratch, kept)
    run("cmp", graph / "manifest.json", fresh / "manifest.json")


def engine(bench: Bench, day: Day) -> Iterator[Row]:
    config = bench.new_path("osmtide.toml")
    follow: list[Word] = [bench.tools.osmtide, "follow", "--once", "--config", config]

    def place(store: Path, head: int) -> None:
        """With the stream's head at the store's position, the service has nothing to do but follow."""
        config.write_text(f"replica = 's.tide'\n{ENGINE}")
        run("cp", store, config.with_name("s.tide"))
        run("cp", day.stream / f"000/000/00{head}.state.txt", day.stream / "state.txt")

    def fall_behind() -> None:
        place(day.before, 1)
        run(*follow)
        place(day.after, 2)

    scratch = Prepared("its first run", follow, config, set_up=lambda: place(day.after, 2))
    yield from race(bench, "the engine follower", scratch, Prepared("a day", follow, config, set_up=fall_behind))


def rows(bench: Bench) -> Iterator[Row]:
    day = make_day(bench)
    for follower in [postgis, routing, engine]:
        yield from follower(bench, day)
