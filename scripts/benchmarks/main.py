"""Time osmtide beside its peers in one run, and print a Markdown table of whole-process medians.

Give an extract to make the workloads from, or workloads of your own: folders with base.osm.pbf and stream/, or with
base.osh.pbf. Groups run if their workload is there.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import (
    changes,
    day,
    delta,
    edits,
    extract,
    files,
    follow,
    hard,
    history,
    month,
    outputs,
    planet,
    postgis,
    publish,
    python,
    query,
    routing,
    scale,
    serving,
    store,
    style,
    update,
    wear,
)
from .bench import Bench
from .table import HEADING, Row
from .tools import REPOSITORY, Tools, note
from .workload import Workload, make_history, make_snapshots

Group = Callable[[Bench], Iterator[Row]]

# The group's name, the workload that it needs, and its rows.
GROUPS: dict[str, tuple[str, Group]] = {
    "update": ("large", update.rows),
    "planet": ("large", planet.rows),
    "changes": ("large", changes.rows),
    "extract": ("large", extract.rows),
    "export": ("small", files.export_rows),
    "deflate": ("large", files.deflate_rows),
    "files": ("large", files.rows),
    "follow": ("large", follow.rows),
    "publish": ("large", publish.rows),
    "routing": ("large", routing.rows),
    "partitions": ("small", routing.partition_rows),
    "history": ("history", history.rows),
    "postgis": ("small", postgis.rows),
    "style": ("small", style.rows),
    "style-memory": ("large", style.memory_rows),
    "day": ("small", day.rows),
    "wear": ("long", wear.rows),
    "store": ("large", store.rows),
    "outputs": ("small", outputs.rows),
    "first-publish": ("large", outputs.base_rows),
    "query": ("large", query.rows),
    "overpass": ("small", query.peer_rows),
    "edits": ("history", edits.rows),
    "watch": ("large", edits.watch_rows),
    "delta": ("large", delta.rows),
    "python": ("small", python.rows),
    "python-memory": ("large", python.memory_rows),
    "serving": ("small", serving.rows),
    "hard": ("small", hard.rows),
    "sources": ("large", store.source_rows),
    "store-wear": ("long", store.wear_rows),
}

WORKLOADS = {
    "large": "the main workload",
    "small": "one with a tenth of the base, for PostGIS and to compare peak memory",
    "long": "one with 1,000 diffs",
    "history": "one with a history file",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extract", type=Path, metavar="FILE", help="make the first three workloads from this one")
    parser.add_argument("--history-extract", type=Path, metavar="FILE", help="make the last from this .osh.pbf")
    for name, purpose in WORKLOADS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="DIR", help=purpose)
    parser.add_argument("--only", choices=GROUPS, action="append", help="run this group alone; can be repeated")
    scale_help = f"in place of the groups, run at these sizes from --extract (default: {scale.SIZES})"
    parser.add_argument("--scale", type=int, nargs="*", metavar="MILLIONS", help=scale_help)
    parser.add_argument("--month", action="store_true", help="in their place, run a month of minutes on --extract")
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="timed runs of each command (default: 5)")
    parser.add_argument("--osmtide", type=Path, metavar="FILE", help="time this binary instead of building one")
    parser.add_argument("--osm2pgsql", metavar="PROGRAM", help="another than the one that the tests use, version 2")
    example = REPOSITORY / "examples/style.lua"
    parser.add_argument("--style", type=Path, default=example, metavar="FILE", help="its style, such as carto's")
    parser.add_argument("--overpass", type=Path, metavar="DIR", help="a build of Overpass, with bin/ and rules/")
    arguments = parser.parse_args()

    tools = Tools(arguments.osmtide, arguments.osm2pgsql, arguments.style, arguments.overpass)
    if arguments.scale is not None or arguments.month:
        source = (arguments.extract or parser.error("--scale and --month need --extract")).resolve()
        long_runs: list[Group] = []
        if arguments.scale is not None:
            long_runs.append(partial(scale.rows, extract=source, sizes=arguments.scale or scale.SIZES))
        if arguments.month:
            long_runs.append(partial(month.rows, extract=source))
        report(long_runs, tools, {}, 1)
        return

    folders = make_snapshots(arguments.extract.resolve()) if arguments.extract else {}
    folders |= make_history(arguments.history_extract.resolve()) if arguments.history_extract else {}
    folders |= {name: folder for name in WORKLOADS if (folder := getattr(arguments, name))}
    possible = [group for group, (needs, _) in GROUPS.items() if needs in folders]
    groups = arguments.only or [group for group in possible if group != "overpass" or arguments.overpass]
    for group in groups or GROUPS:
        if GROUPS[group][0] not in folders:
            parser.error(f"the group {group} needs --{GROUPS[group][0]}")
    for folder in folders.values():
        if not any(folder.glob("base.os[mh].pbf")):
            parser.error(f"{folder} has no base.osm.pbf or base.osh.pbf")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")

    workloads = {name: Workload(folder.resolve()) for name, folder in folders.items()}
    report([GROUPS[group][1] for group in groups], tools, workloads, arguments.runs)


def report(groups: list[Group], tools: Tools, workloads: dict[str, Workload], runs: int) -> None:
    lines = [HEADING]
    try:
        for group in groups:
            with tempfile.TemporaryDirectory(prefix="osmtide-bench-") as scratch:
                for row in group(Bench(tools, workloads, Path(scratch), runs)):
                    lines.append(str(row))
                    note(lines[-1])
    finally:
        print(*lines, sep="\n")
