"""A Lua style under `postgis sync` against `osm2pgsql --slim -O flex`, on one server that is set up for a tile server.

The targets are for openstreetmap-carto and osm2pgsql 2.1.1. Give the style with --style.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from .bench import Bench
from .postgis import Contest, server
from .table import Row, faster, no_larger
from .tools import Word

SETTINGS = ["--shared_buffers=1GB", "--max_wal_size=4GB", "--jit=off"]


@contextmanager
def contest(bench: Bench) -> Iterator[Contest]:
    style: list[Word] = ["--style", bench.tools.style]
    peer = [bench.tools.osm2pgsql, "--slim", "-O", "flex", *style]
    with server(*SETTINGS) as (ours, theirs):
        yield Contest(bench, bench.new_path("world.tide"), ours, theirs, style, peer)


def rows(bench: Bench) -> Iterator[Row]:
    with contest(bench) as it:
        shared, first, their_first = bench.race(it.our_load("--style-threads", "2"), it.our_load(), it.their_load())
        size, their_size = it.sizes()
        step, their_step = it.race_diffs("osmtide_state")
    name = bench.tools.style.name
    yield faster(f"{name}: import and first sync", first, their_first, 2.5)
    yield faster(f"{name}: the same with --style-threads 2", shared, their_first, 2.5)
    yield faster(f"{name}: update and sync of one diff", step, their_step, 15)
    yield no_larger(f"{name}: disk, store and database", size, "osm2pgsql's database", their_size, 0.55)


def memory_rows(bench: Bench) -> Iterator[Row]:
    with contest(bench) as it:
        [first] = bench.race(it.our_load(workload="large"))
    yield no_larger(
        f"{bench.tools.style.name}: peak memory of import and first sync", first.peak_bytes, "the limit", 400e6, 1
    )
