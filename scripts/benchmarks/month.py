"""A month of minutes through the service, with followers, one that runs only once a week, and a kill each day.

libfaketime moves the service's clock on by an hour with each 60 diffs. The diffs are small, so that it ends in minutes.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .bench import Bench, peak_bytes_of, require_same_objects
from .postgis import server
from .scale import TOWN
from .store import imported
from .table import Row, no_larger
from .tools import ENVIRONMENT, Word, note, run
from .workload import Workload, make

HOUR = 60
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 30 * DAY
OBJECTS = 3_000_000
# A changeset is never cut, so a diff has more than this.
CHANGES = 5
# The seconds after which an hour of diffs counts as stuck.
PATIENCE = 120
FLAT = 1.25

CONFIG = """
replica = "{store}"
server = "stream"
interval = "20ms"
retain = "1d"
batch_memory = 0
log_format = "json"
follower = [
    {{ kind = "postgis", database = "{database}", interval = "2s" }},
    {{ kind = "tiles", output = "tiles", after = "postgis", keep = "1d" }},
    {{ kind = "routing", output = "graph", zoom = 13, max_component_drop = 100, keep = "1d", interval = "5s" }},
    {{ kind = "publish", output = "town", bbox = "{town}", interval = "5s" }},
    {{ kind = "watch", output = "cafes", filter = ["n/amenity=cafe"], interval = "2s" }},
]
"""


@dataclass
class Week:
    seconds: float = 0
    peak_bytes: int = 0
    store_bytes: int = 0


@dataclass
class Month:
    bench: Bench
    workload: Workload
    store: Path
    minute: int = 0
    weeks: list[Week] = field(default_factory=list)

    def path(self, name: str) -> Path:
        return self.store.with_name(name)

    def osmtide(self, *words: Word) -> list[str]:
        """The command, on the month's clock."""
        library = next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"), None) or sys.exit("install faketime")
        clock = [f"LD_PRELOAD={library}", f"FAKETIME_TIMESTAMP_FILE={self.path('clock')}", "FAKETIME_NO_CACHE=1"]
        clock += ["FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1"]
        return [str(word) for word in ["env", *clock, self.bench.tools.osmtide, *words]]

    def move_to(self, minute: int) -> None:
        self.minute = minute
        self.path("clock.draft").write_text(f"+{minute}m")
        self.path("clock.draft").rename(self.path("clock"))
        self.workload.show_head(self.workload.start + minute, self.path("stream"))

    def start_service(self) -> subprocess.Popen[bytes]:
        with self.path("log").open("a") as log:
            command = self.osmtide("follow", "--config", self.path("osmtide.toml"))
            return subprocess.Popen(command, stderr=log, env=ENVIRONMENT)

    def wait_for_commit(self) -> None:
        wanted = f'"sequence":{self.workload.start + self.minute},'
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with self.path("log").open("rb") as log:
                log.seek(max(0, os.fstat(log.fileno()).st_size - 20_000))
                if any(wanted in line and "committed" in line for line in log.read().decode().splitlines()):
                    return
            time.sleep(0.01)
        sys.exit(f"the service did not reach minute {self.minute}:\n{self.path('log').read_text()[-2000:]}")

    def run_day(self, week: Week, chance: random.Random) -> None:
        """The service runs for 23 hours, and is killed in the midst of the last."""
        start = time.perf_counter()
        with self.start_service() as service:
            try:
                for _ in range(23):
                    self.move_to(self.minute + HOUR)
                    self.wait_for_commit()
                week.seconds += time.perf_counter() - start
                week.peak_bytes = max(week.peak_bytes, peak_bytes_of(service.pid))
                self.move_to(self.minute + HOUR)
                time.sleep(chance.uniform(0.02, 0.2))
            finally:
                service.kill()
        week.store_bytes = self.store.stat().st_size

    def sync_late_follower(self) -> None:
        """After its first run it must never have to start again."""
        # A week of made-up roads is more than the gates let through.
        words: list[Word] = ["routing", "build", self.store, "--zoom", 13, "--accept", "-j", "-o", self.path("late")]
        built = json.loads(run(*self.osmtide(*words)))
        if self.minute and built["from_scratch"]:
            sys.exit(f"the follower that is a week behind was built anew: {built['from_scratch']}")

    def run(self) -> None:
        chance = random.Random(1)
        self.move_to(0)
        run(*self.osmtide("follow", "--config", self.path("osmtide.toml"), "--once"))
        while self.minute < MONTH:
            if self.minute % WEEK == 0:
                self.sync_late_follower()
                note(f"day {self.minute // DAY}: {self.weeks[-1:]}")
                self.weeks.append(Week())
            self.run_day(self.weeks[-1], chance)
        run(*self.osmtide("follow", "--config", self.path("osmtide.toml"), "--once"))
        self.sync_late_follower()


def by_osmium(bench: Bench, workload: Workload) -> Path:
    """The base with all diffs."""
    file = workload.base
    for start in range(workload.start + 1, workload.start + MONTH, 5 * DAY):
        output = bench.new_path("reference.osm.pbf")
        run("osmium", "apply-changes", file, *map(workload.diff, range(start, start + 5 * DAY)), "-o", output)
        file = output
    return file


def rows(bench: Bench, extract: Path) -> Iterator[Row]:
    workload = Workload(make("month", extract, OBJECTS, MONTH, "--planet", "--changes", CHANGES))
    month = Month(bench, workload, imported(bench, workload.base))
    osmtide = bench.tools.osmtide
    with server() as (database, _):
        month.path("osmtide.toml").write_text(CONFIG.format(store=month.store.name, database=database.url, town=TOWN))
        month.run()
        run(osmtide, "postgis", "verify", month.store, "--database", database.url)

    reference = by_osmium(bench, workload)
    run(osmtide, "verify", month.store, "--against", reference)
    run(osmtide, "routing", "compare", month.path("graph"), month.path("late"))
    town = bench.new_path("town.osm.pbf")
    run("osmium", "extract", reference, f"--bbox={TOWN}", "-o", town)
    require_same_objects(month.path("town") / "latest.osm.pbf", town)

    # The first week fills the feed.
    early, late = month.weeks[1], month.weeks[3]
    ours, other = (f"{week.seconds / (7 * 23 * HOUR) * 1000:.1f} ms" for week in (late, early))
    ratio = late.seconds / early.seconds
    yield Row("Week 4: time for a diff", ours, f"week 2: {other}", ratio, f"≤ {FLAT}×", ratio <= FLAT)
    yield no_larger("Week 4: peak memory", late.peak_bytes, "week 2", early.peak_bytes, FLAT)
    yield no_larger(
        "Week 4: the store, with the data that has come", late.store_bytes, "week 2", early.store_bytes, FLAT
    )
    fresh = imported(bench, reference).stat().st_size
    yield no_larger("The store at the end, with its feed", month.store.stat().st_size, "a fresh import", fresh, 2)
