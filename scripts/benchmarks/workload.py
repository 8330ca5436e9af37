"""A base file with its stream, which is served over loopback HTTP."""

import json
import sys
import threading
from dataclasses import dataclass
from functools import cached_property, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .tools import REPOSITORY, Word, note, run

LARGE_OBJECTS = 30_000_000
HISTORY_VERSIONS = 10_000_000
# In degrees from its centre: 4.5 by 6.7 km in the Alps.
TOWN_REACH = 0.03


class Handler(SimpleHTTPRequestHandler):
    """Keeps connections alive and sends without delay, as a real stream's server does."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass


@dataclass
class Workload:
    folder: Path

    @cached_property
    def base(self) -> Path:
        return next(self.folder.glob("base.os[mh].pbf"))

    @cached_property
    def start(self) -> int:
        """The base's sequence."""
        return int(run("osmium", "fileinfo", "-g", "header.option.osmosis_replication_sequence_number", self.base))

    @cached_property
    def head(self) -> int:
        lines = (self.folder / "stream/state.txt").read_text().splitlines()
        return next(int(line.partition("=")[2]) for line in lines if line.startswith("sequenceNumber="))

    @cached_property
    def towns(self) -> list[str]:
        """The box around each place that has the name of the first town: one in each copy of the extract."""
        lines = run("osmium", "tags-filter", "-R", "-f", "opl", self.base, "n/place=city,town").splitlines()
        if not lines:
            sys.exit(f"{self.base} has no node with place=city or place=town")
        places = [line.split()[-3:] for line in lines]
        centres = [(float(x[1:]), float(y[1:])) for tags, x, y in places if tags == places[0][0]]
        return [
            f"{x - TOWN_REACH:.7f},{y - TOWN_REACH:.7f},{x + TOWN_REACH:.7f},{y + TOWN_REACH:.7f}" for x, y in centres
        ]

    def diff(self, sequence: int) -> Path:
        digits = f"{sequence:09}"
        return self.folder / "stream" / digits[:3] / digits[3:6] / f"{digits[6:]}.osc.gz"

    def show_head(self, sequence: int, stream: Path) -> None:
        """Make a folder a copy of the stream that ends at this sequence. Each call moves its end in one step."""
        if not stream.exists():
            stream.mkdir(parents=True)
            for folder in (self.folder / "stream").glob("[0-9]*"):
                (stream / folder.name).symlink_to(folder)
        diff = self.diff(sequence)
        draft = stream / "state.draft"
        draft.write_bytes(diff.with_name(diff.name.replace("osc.gz", "state.txt")).read_bytes())
        draft.rename(stream / "state.txt")

    @cached_property
    def url(self) -> str:
        """Starts the stream's server, which lasts as long as this process."""
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(self.folder / "stream")))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/"


def make(name: str, extract: Path, objects: int, diffs: int, *options: Word) -> Path:
    """The folder of a workload with about that many objects, which is kept for the next run."""
    folder = REPOSITORY / "target/workloads" / f"{extract.name}-{extract.stat().st_size}" / name
    if not folder.exists():
        note(f"making {folder}")
        counts = json.loads(run("osmium", "fileinfo", "-e", "-j", extract))["data"]["count"]
        copies, draft = max(1, round(objects / max(1, sum(counts.values())))), folder.with_suffix(".draft")
        maker = ["cargo", "run", "--release", "--locked", "-p", "osmtide-workload", "--"]
        run(*maker, extract, draft, "--copies", copies, "--diffs", diffs, *options)
        draft.rename(folder)
    return folder


def make_snapshots(extract: Path) -> dict[str, Path]:
    sizes = {"large": (LARGE_OBJECTS, 60), "small": (LARGE_OBJECTS // 10, 60), "long": (LARGE_OBJECTS // 10, 1000)}
    return {name: make(name, extract, *size) for name, size in sizes.items()}


def make_history(extract: Path) -> dict[str, Path]:
    return {"history": make("history", extract, HISTORY_VERSIONS, 0)}
