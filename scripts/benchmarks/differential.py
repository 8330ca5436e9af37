"""Ask osmtide and Overpass the same random queries on one extract, and print those whose answers differ."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

from .overpass import Overpass
from .random_queries import Queries
from .tools import note, run

# What follows from these is in an order that Overpass does not promise.
FREE_ORDER = (" qt", "foreach", "convert", "make")
ABOUT_THE_SOURCE = ("generator", "osm_base", "areas_base")


def answer(command: list[str], query: str) -> list[str]:
    """Its lines or elements, or the one word `refused`."""
    result = subprocess.run(command, input=query, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0 or "error" in result.stderr:
        return ["refused"]
    if not result.stdout.startswith("{"):
        lines = [line for line in result.stdout.splitlines() if not any(word in line for word in ABOUT_THE_SOURCE)]
    else:
        try:
            lines = [json.dumps(element, ensure_ascii=False) for element in json.loads(result.stdout)["elements"]]
        except json.JSONDecodeError:
            return ["not JSON"]
    return sorted(lines) if any(word in query for word in FREE_ORDER) else lines


def difference(ours: list[str], theirs: list[str]) -> str:
    own, other = set(ours), set(theirs)
    pairs = zip_longest([it for it in ours if it not in other], [it for it in theirs if it not in own])
    first = next(pairs, None) or next(pair for pair in zip_longest(ours, theirs) if pair[0] != pair[1])
    return f"  osmtide, of {len(ours)}: {first[0]!s:.400}\n  Overpass, of {len(theirs)}: {first[1]!s:.400}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extract", type=Path, help="a sorted OSM file")
    parser.add_argument("--overpass", type=Path, required=True, metavar="DIR", help="its folder with bin/ and rules/")
    parser.add_argument("--osmtide", type=Path, default="target/release/osmtide", metavar="FILE")
    parser.add_argument("--count", type=int, default=500, help="the number of queries (default: 500)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=Path, metavar="FILE", help="ask these, one on each line, instead")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the databases here for the next run")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        overpass = Overpass(arguments.overpass.resolve(), folder / "overpass")
        store = folder / "map.tide"
        if not store.exists():
            overpass.database.mkdir(parents=True)
            run("osmium", "cat", arguments.extract.resolve(), "-o", folder / "map.osm")
            run(*overpass.import_command(folder / "map.osm"))
            run(arguments.osmtide.resolve(), "import", arguments.extract.resolve(), store)
        if arguments.queries:
            queries = arguments.queries.read_text().splitlines()
        else:
            maker = Queries(arguments.extract.resolve(), random.Random(arguments.seed))
            queries = [maker.query() for _ in range(arguments.count)]

        differing = refused = empty = 0
        for query in queries:
            theirs = answer(overpass.query_command(), query)
            ours = answer([str(arguments.osmtide), "query", str(store)], query)
            refused += theirs == ["refused"]
            empty += not theirs
            if ours != theirs:
                differing += 1
                print(query, difference(ours, theirs), sep="\n", flush=True)
    note(f"{differing} of {len(queries)} differ; Overpass refused {refused}, and found nothing for {empty}")
    sys.exit(differing > 0)
