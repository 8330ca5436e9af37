"""Random shortest car routes beside OSRM's: SNAPSHOT PAIRS [SEED]. It prints JSON, with a cause for each difference."""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from engines import LUA, Osrm, osmtide, read, scratch

TOLERANCE = 0.005
ACCESS_KEYS = ["motorcar", "motor_vehicle", "vehicle", "access"]
NOT_FOR_CARS = {"footway", "path", "steps", "cycleway", "pedestrian", "track", "bridleway", "construction", "proposed"}


class Map:
    """The rules of the road, read from the snapshot without osmtide."""

    def __init__(self, snapshot: Path) -> None:
        self.elements = read(snapshot)
        self.ways = {name: way for name, way in self.elements.items() if name[0] == "w" and "highway" in way.tags}
        self.way_of = {}
        for name, way in self.ways.items():
            for a, b in pairwise(way.nodes):
                self.way_of.setdefault((a, b), []).append((name, True))
                self.way_of.setdefault((b, a), []).append((name, False))
        self.restrictions = list(self.read_restrictions())

    def read_restrictions(self) -> Iterator[tuple[str, bool, list[int]]]:
        """Each with whether it is mandatory, and its nodes from the one before it to the one after."""
        for name, relation in self.elements.items():
            rule = relation.tags.get("restriction:motorcar", relation.tags.get("restriction"))
            if name[0] != "r" or not rule or "motorcar" in relation.tags.get("except", ""):
                continue
            roles = {
                role: [member for member, its in relation.members if its == role] for role in ["from", "via", "to"]
            }
            ways = roles["from"] + [via for via in roles["via"] if via[0] == "w"] + roles["to"]
            if len(roles["from"]) != 1 or len(roles["to"]) != 1 or not all(way in self.ways for way in ways):
                continue
            first, *others = (self.ways[way].nodes for way in ways)
            for arrival in [first, first[::-1]]:
                path = arrival[-2:]
                for nodes in others:
                    onward = nodes if nodes[0] == path[-1] else nodes[::-1]
                    if onward[0] != path[-1]:
                        break
                    last_step = len(path) + 1
                    path = path + onward[1:]
                else:
                    if len(ways) > 2 or roles["via"] == [f"n{arrival[-1]}"]:
                        yield name, rule.startswith("only_"), path[:last_step]

    def faults(self, nodes: list[int], ways: list[int]) -> Iterator[str]:
        for step in pairwise(nodes):
            options = [(self.ways[name].tags, way) for name, way in self.way_of[step] if int(name[1:]) in ways]
            if not any(tags.get("oneway") != ("-1" if is_forward else "yes") for tags, is_forward in options):
                yield f"against a one-way road at n{step[0]}"
            if all(access(tags) in ("no", "private") for tags, _ in options):
                yield f"on a closed road at n{step[0]}"
        starts = {}
        for at, step in enumerate(pairwise(nodes)):
            starts.setdefault(step, []).append(at)
        for name, is_mandatory, path in self.restrictions:
            for at in starts.get((path[0], path[1]), []):
                taken = nodes[at : at + len(path)]
                if taken != path[: len(taken)] if is_mandatory else taken == path:
                    yield f"breaks {name}"

    def cause(self, ours: list[int], theirs: list[int], is_ours_shorter: bool) -> str:
        """Why two routes differ in length, by what one of them has and the other has not."""
        # OSRM's first and last node may lie just beyond the ends.
        only_theirs = set(pairwise(theirs[1:-1])) - set(pairwise(ours))
        only_ours = set(pairwise(ours)) - set(pairwise(theirs))
        their_ways, our_ways = (
            [self.ways[name].tags for step in steps for name, _ in self.way_of.get(step, [])]
            for steps in [only_theirs, only_ours]
        )
        their_nodes = [self.elements[f"n{node}"].tags for node, _ in only_theirs]
        turned_at = [
            self.elements[f"n{b}"].tags for a, b, c in zip(theirs, theirs[1:], theirs[2:], strict=False) if a == c
        ]
        if not only_theirs and not only_ours:
            return "the same path, so short that rounding counts"
        if is_ours_shorter:
            if any(tags["highway"] in NOT_FOR_CARS for tags in our_ways):
                return "osmtide takes a track or a street for walkers that is open to residents"
            if any(self.elements[f"n{node}"].tags.get("barrier") == "swing_gate" for node, _ in only_ours):
                return "osmtide passes a swing gate, which OSRM takes as closed"
            turns_round = any(a == c for a, c in zip(ours, ours[2:], strict=False))
            return "osmtide turns round where only a closed road goes on" if turns_round else "unexplained"
        if any(access(tags) in ("private", "delivery", "permit") for tags in their_ways + their_nodes):
            return "OSRM takes a private road or gate"
        if any(tags["highway"] in NOT_FOR_CARS for tags in their_ways):
            return "OSRM takes a way for walkers"
        if any("barrier" in tags for tags in turned_at):
            return "OSRM turns round at a barrier"
        return "unexplained"


def access(tags: dict[str, str]) -> str | None:
    return next((tags[key] for key in ACCESS_KEYS if key in tags), None)


def by_distance() -> Path:
    lua = scratch("distance.lua")
    stock = (LUA / "car.lua").read_text()
    lua.write_text(stock.replace("= 'routability',", "= 'distance',"))
    assert lua.read_text() != stock
    return lua


def main(snapshot: Path, count: int, seed: int) -> None:
    store = scratch("s.tide")
    graph = store.with_name("graph")
    osmtide("import", snapshot, store)
    osmtide("routing", "build", store, "-o", graph, "--zoom", 14)
    world = Map(snapshot)
    engine = Osrm(snapshot, by_distance())
    roads = [way for way in world.ways.values() if way.tags["highway"] not in NOT_FOR_CARS]
    nodes = sorted({node for way in roads for node in way.nodes if f"n{node}" in world.elements})
    chance = random.Random(seed)
    report = {"pairs": 0, "equal": 0, "illegal": [], "differences": []}
    for _ in range(10 * count):
        ends = chance.sample(nodes, 2)
        pair = tuple(world.elements[f"n{node}"].point for node in ends)
        places = [f"n{node}" for node in ends]
        ours = json.loads(osmtide("routing", "route", graph, *places, "--shortest", "--json", codes=(0, 1)))
        if not ours["found"]:
            continue
        report["pairs"] += 1
        report["illegal"] += [[places, fault] for fault in world.faults(ours["nodes"], ours["ways"])]
        metres, _, theirs = engine.route(pair) or (float("inf"), 0, [])
        if abs(ours["length_m"] / max(metres, 0.01) - 1) <= TOLERANCE:
            report["equal"] += 1
        else:
            cause = world.cause(ours["nodes"], theirs, ours["length_m"] < metres)
            report["differences"].append({"places": places, "ours": ours["length_m"], "osrm": metres, "cause": cause})
        if report["pairs"] == count:
            break
    report["causes"] = Counter(difference["cause"] for difference in report["differences"])
    print(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 1)
