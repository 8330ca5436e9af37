"""Timing: whole processes, interleaved, with all preparation outside the clock."""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .tools import Tools, Word, note, run
from .workload import Workload


@dataclass(frozen=True)
class Job:
    """A command, and the file that it writes. Before each run that file's folder is emptied and given `copies`."""

    name: str
    command: Sequence[Word]
    output: Path
    copies: Sequence[Path] = ()

    def prepare(self) -> None:
        shutil.rmtree(self.output.parent)
        self.output.parent.mkdir()
        for file in self.copies:
            if file.is_dir():
                shutil.copytree(file, self.output.parent / file.name)
            else:
                shutil.copyfile(file, self.output.parent / file.name)
        os.sync()


@dataclass(frozen=True)
class Result:
    """The medians of a job's runs."""

    job: Job
    seconds: float
    peak_bytes: float
    processor_seconds: float = 0


@dataclass
class Bench:
    """What a group of rows works with. `scratch` is removed after the group."""

    tools: Tools
    workloads: dict[str, Workload]
    scratch: Path
    runs: int
    _folders: int = 0

    def new_path(self, name: str) -> Path:
        """A file name in an empty folder of its own."""
        self._folders += 1
        folder = self.scratch / str(self._folders)
        folder.mkdir()
        return folder / name

    def race(self, *jobs: Job) -> list[Result]:
        """Run the jobs in turn, again and again, so that noise strikes all alike. The first round warms the cache."""
        note("timing " + ", ".join(job.name for job in jobs))
        rounds = [[self._time(job) for job in jobs] for _ in range(1 + self.runs)][1:]
        return [median(runs) for runs in zip(*rounds, strict=True)]

    def _time(self, job: Job) -> Result:
        job.prepare()
        return self.time_once(job)

    def time_once(self, job: Job) -> Result:
        """Run the job as things stand."""
        report = self.scratch / "peak"
        start = time.perf_counter()
        # A direct child would inherit this interpreter's peak memory, so a small process stands between.
        run("/usr/bin/time", "-f", "%M %U %S", "-o", report, *job.command)
        seconds = time.perf_counter() - start
        kilobytes, user, system = (float(field) for field in report.read_text().split())
        return Result(job, seconds, kilobytes * 1024, user + system)


def median(runs: Sequence[Result]) -> Result:
    return Result(
        runs[0].job,
        statistics.median(result.seconds for result in runs),
        statistics.median(result.peak_bytes for result in runs),
        statistics.median(result.processor_seconds for result in runs),
    )


def peak_bytes_of(process: int) -> int:
    """The most memory that a running process has held."""
    status = Path(f"/proc/{process}/status").read_text()
    return next(int(line.split()[1]) * 1024 for line in status.splitlines() if line.startswith("VmHWM"))


def require_same_objects(ours: Path, reference: Path) -> None:
    """A wrong result has no speed."""
    if len({run("osmium", "fileinfo", "-e", "-c", "-g", "data.crc32", file) for file in (ours, reference)}) > 1:
        sys.exit(f"{ours} does not hold the same objects as {reference}")
