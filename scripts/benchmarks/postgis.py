"""A store with `postgis sync` against `osm2pgsql --slim --hstore -l`, on one server with its default settings."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shlex import join

from .bench import Bench, Job, Result
from .table import Row, faster, no_larger
from .tools import REPOSITORY, Word, run


@dataclass(frozen=True)
class Database:
    url: str

    def sql(self, *statements: str) -> str:
        return run("psql", "-qXAt", "-v", "ON_ERROR_STOP=1", self.url, *(f"--command={each}" for each in statements))

    def size(self) -> int:
        return int(self.sql("SELECT pg_database_size(current_database())"))


@dataclass(frozen=True, kw_only=True)
class Load(Job):
    """A first load, into a database that is emptied before each run."""

    database: Database

    def prepare(self) -> None:
        tables = self.database.sql(
            "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public' AND tablename !~ '^spatial_ref'"
        )
        drops = [f"DROP TABLE {table}" for table in tables.splitlines()]
        self.database.sql("DROP SCHEMA IF EXISTS osm CASCADE", *drops, "CHECKPOINT")
        super().prepare()


@dataclass(frozen=True, kw_only=True)
class Append(Job):
    """Each run applies the next diff, whose sequence and path the command finds in the file `output`."""

    diffs: Iterator[tuple[int, Path]]

    def prepare(self) -> None:
        sequence, diff = next(self.diffs)
        self.output.write_text(f"{sequence} {diff}\n")


@contextmanager
def server(*settings: str) -> Iterator[tuple[Database, Database]]:
    """A database for each of the two programs."""
    script = REPOSITORY / "scripts/throwaway-postgres"
    with subprocess.Popen([script, *settings], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:
        assert cluster.stdout
        port, folder = cluster.stdout.readline().split() or sys.exit("PostgreSQL did not start")
        admin, ours, theirs = (
            Database(f"postgresql:///{name}?host={folder}&port={port}&user=postgres")
            for name in ["postgres", "ours", "theirs"]
        )
        admin.sql("CREATE DATABASE ours TEMPLATE gis", "CREATE DATABASE theirs TEMPLATE gis")
        for database in ours, theirs:
            database.sql("CREATE EXTENSION hstore")
        yield ours, theirs


def line(*words: Word) -> str:
    return join(map(str, words))


@dataclass(frozen=True)
class Contest:
    """The two programs on the small workload, each with its own database."""

    bench: Bench
    store: Path
    ours: Database
    theirs: Database
    # Our options for `postgis sync` and `postgis verify`, and osm2pgsql with its own.
    options: list[Word]
    peer: list[Word]

    def postgis(self, command: str) -> list[Word]:
        return [self.bench.tools.osmtide, "postgis", command, self.store, "--database", self.ours.url, *self.options]

    def our_load(self, *options: Word, workload: str = "small") -> Job:
        first = line(self.bench.tools.osmtide, "import", self.bench.workloads[workload].base, self.store)
        script = f"{first} && {line(*self.postgis('sync'), *options)}"
        return Load("osmtide", ["sh", "-c", script], self.store, database=self.ours)

    def their_load(self) -> Job:
        command = [*self.peer, "--database", self.theirs.url, self.bench.workloads["small"].base]
        return Load("osm2pgsql", command, self.bench.new_path("unused"), database=self.theirs)

    def sizes(self) -> tuple[int, int]:
        return self.ours.size() + sum(file.stat().st_size for file in self.store.parent.iterdir()), self.theirs.size()

    def race_diffs(self, state_table: str) -> list[Result]:
        """After the loads. It checks our tables at the end."""
        bench = self.bench
        workload = bench.workloads["small"]
        if workload.head - workload.start <= bench.runs:
            sys.exit(f"{workload.folder} needs more diffs than --runs")
        update = line(bench.tools.osmtide, "update", self.store, "--server", workload.url)
        results = bench.race(
            self._append("osmtide", f"{update} --until $sequence && {line(*self.postgis('sync'))}"),
            self._append("osm2pgsql --append", f'{line(*self.peer, "--database", self.theirs.url)} --append "$diff"'),
        )
        run(*self.postgis("verify"))
        if int(self.ours.sql(f"SELECT sequence FROM {state_table}")) != workload.start + 1 + bench.runs:
            sys.exit("the tables are not at the last diff that was timed")
        return results

    def _append(self, name: str, script: str) -> Job:
        workload = self.bench.workloads["small"]
        note = self.bench.new_path("next")
        command = ["sh", "-c", f"read -r sequence diff < {line(note)} && {script}"]
        sequences = range(workload.start + 1, workload.head + 1)
        return Append(name, command, note, diffs=((each, self._simplified(each)) for each in sequences))

    def _simplified(self, sequence: int) -> Path:
        """osm2pgsql refuses a diff that has an object twice. Mending that is not timed."""
        diff = self.bench.new_path("diff.osc.gz")
        run("osmium", "merge-changes", "--simplify", self.bench.workloads["small"].diff(sequence), "-o", diff)
        return diff


def rows(bench: Bench) -> Iterator[Row]:
    with server() as (ours, theirs):
        contest = Contest(
            bench, bench.new_path("world.tide"), ours, theirs, [], [bench.tools.osm2pgsql, "--slim", "--hstore", "-l"]
        )
        first, their_first = bench.race(contest.our_load(), contest.their_load())
        size, their_size = contest.sizes()
        step, their_step = contest.race_diffs("osm.state")
    yield faster("PostGIS: import and first sync", first, their_first, 2)
    yield faster("PostGIS: update and sync of one diff", step, their_step, 12)
    yield no_larger("PostGIS: disk, store and database", size, "osm2pgsql's database", their_size, 0.7)
