"""Whether a profile is sound on made-up edits to each tag that the engine's own code names: ENGINE [all [N]].

Each edit gets a small network of its own, in which a tested way runs from A by M to B, beside a detour by C:

    start -- A -- M -- B -- end
              `-- C --'
"""

import json
import random
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from engines import LUA, VALHALLA, Pair, network_file, profile_for, relevant, routes, run, scratch

ROADS = ["highway=residential", "highway=primary,oneway=yes", "highway=footway", "highway=track", "route=ferry"]
OTHER_WAYS = ["railway=abandoned", "man_made=dyke", "railway=tram", "highway=raceway", "waterway=ditch"]
NODES = ["", "barrier=gate", "barrier=bollard", "barrier=fence", "highway=traffic_signals", "highway=stop"]
FEW_VALUES = ["no", "1"]
VALUES = [*FEW_VALUES, "yes", "designated", "private", "destination", "-1", "lane", "opposite_lane", "backward", "true"]
# The value of these says what a way is, so every word of the engine's code is tried.
CLASS_KEYS = ["highway", "route", "railway", "amenity", "man_made", "bridge", "public_transport", "service", "leisure"]
# The members are the way to A, A itself, the tested way, and the detour.
RELATIONS = [
    "type=restriction,restriction=no_straight_on Mw{first}@from,n{a}@via,w{tested}@to",
    "type=restriction:motorcar,restriction:motorcar=no_straight_on Mw{first}@from,n{a}@via,w{tested}@to",
    "type=restriction,restriction:bicycle=no_straight_on Mw{first}@from,n{a}@via,w{tested}@to",
    "type=restriction,restriction:hgv=only_left_turn Mw{first}@from,n{a}@via,w{detour}@to",
    "restriction=no_straight_on Mw{first}@from,n{a}@via,w{tested}@to",
    "type=route,route=bicycle,network=ncn Mw{tested}@",
    "type=route,route=mtb Mw{tested}@",
    "type=route,route=bus Mw{tested}@",
    "type=route,route=hiking,network=nwn Mw{tested}@",
    "type=multipolygon,highway=pedestrian,area=yes Mw{tested}@outer,w{detour}@outer",
    "type=boundary,boundary=administrative,admin_level=2,name=Japan,ISO3166-1=JP Mw{ring}@outer",
]


@dataclass
class Edit:
    """What the tested way and M have before, and what is added to one of them."""

    way: str
    node: str = ""
    way_tag: str = ""
    node_tag: str = ""
    relation: str = ""
    detour: str = "highway=residential"
    pairs: list[Pair] = field(default_factory=list, repr=False)


def words_of(engine: str) -> tuple[list[str], list[str]]:
    """What may be a key, and what may be a value."""
    if engine == "valhalla":
        binary = (VALHALLA / "bin/valhalla_build_tiles").read_bytes().decode("latin-1")
        code = binary[binary.index("highway = {") : binary.rindex("function rel_members_proc")]
        keys = set(re.findall(r'kv\["([\w:]+)"\]', code))
        # Its C++ reads more keys, which stand among the program's strings around this one.
        at = binary.index("guidance_view:jct:base\0")
        keys |= set(re.findall(r"(?<=\0)[a-z][a-z_:]{2,30}(?=\0)", binary[at - 9000 : at + 5000]))
        return sorted(keys), sorted(set(re.findall(r'"([a-z_]+)"', code)))
    files = [LUA / f"{engine.removesuffix('_area')}.lua", *(LUA / "lib").glob("*.lua")]
    code = re.sub("--.*", "", "\n".join(file.read_text() for file in files))
    quoted = set(re.findall(r"""["']([a-z][a-z_:]+)["']""", code))
    keys = quoted | {f"{key}:{way}" for key in quoted for way in ["forward", "backward"]}
    keys |= {f"oneway:{vehicle}" for vehicle in ["motorcar", "motor_vehicle", "vehicle", "bicycle", "foot"]}
    return sorted(keys), sorted(quoted | set(re.findall(r"(\w+)\s*=\s*(?:\d|\w+_speed)", code)))


def edits_for(engine: str, is_thorough: bool) -> Iterator[Edit]:
    keys, words = words_of(engine)
    assert len(keys) > 100 and {"surface", "oneway", "barrier"} <= set(keys)
    values = VALUES if is_thorough else FEW_VALUES
    ways = ROADS + OTHER_WAYS if is_thorough else ROADS[:1]
    for way, key, value in product(ways, keys, values):
        yield Edit(way, way_tag=f"{key}={value}")
    for way, key in product(OTHER_WAYS[:1], keys):
        yield Edit(way, way_tag=f"{key}=yes")
    for key, word in product(CLASS_KEYS if is_thorough else CLASS_KEYS[:1], words):
        yield Edit(OTHER_WAYS[-1], way_tag=f"{key}={word}")
    for way in OTHER_WAYS:
        yield Edit(way, way_tag="bridge=movable")
    for node, key, value in product(NODES if is_thorough else NODES[2:3], keys, values if is_thorough else ["no"]):
        yield Edit(ROADS[0], node=node, node_tag=f"{key}={value}")
    yield Edit(ROADS[0], node="barrier=bollard", node_tag="bollard=rising")
    yield Edit(ROADS[0], node="barrier=gate", node_tag="impassable=yes")
    yield Edit(OTHER_WAYS[0], way_tag="lanes:bus=1")
    for relation in RELATIONS:
        is_square = "multipolygon" in relation
        yield Edit("note=x" if is_square else ROADS[0], relation=relation, detour="note=x" if is_square else ROADS[0])


def added(tags: str, tag: str) -> str:
    kept = [old for old in tags.split(",") if old and old.partition("=")[0] != tag.partition("=")[0]]
    return ",".join([*kept, tag] if tag else kept)


def write_world(edits: list[Edit], is_edited: bool, apart_from: int) -> Path:
    """The networks from `apart_from` on lie far from all others, since Valhalla's speeds follow the roads nearby."""
    nodes, ways, relations = [], [], []
    for index, edit in enumerate(edits):
        x, y = 10 + index % 300 * 0.006, 40 + index // 300 * 0.004
        if index >= apart_from:
            x, y = 20 + (index - apart_from) % 4 * 0.06, 40 + (index - apart_from) // 4 * 0.06
        start, a, m, b, end, c, *corners = range(10 * index + 1, 10 * index + 11)
        first, tested, last, detour, ring = range(5 * index + 1, 5 * index + 6)
        places = {start: (0, 0), a: (1, 0), m: (2, 0), b: (3, 0), end: (4, 0), c: (2, 2)}
        if "{ring}" in edit.relation:
            places |= dict(zip(corners, [(-1, -1), (5, -1), (5, 3), (-1, 3)], strict=True))
        points = {
            node: (round(x + east / 1000, 7), round(y + north / 1000, 7)) for node, (east, north) in places.items()
        }
        edit.pairs = [(points[start], points[end]), (points[end], points[start]), (points[start], points[m])]
        for node, (lon, lat) in points.items():
            tags = added(edit.node, edit.node_tag if is_edited else "") if node == m else ""
            nodes.append(f"n{node} v{1 + (is_edited and node == m and bool(edit.node_tag))} T{tags} x{lon} y{lat}")
        version = 1 + (is_edited and bool(edit.way_tag))
        ways.append(f"w{first} v1 Thighway=residential Nn{start},n{a}")
        ways.append(f"w{tested} v{version} T{added(edit.way, edit.way_tag if is_edited else '')} Nn{a},n{m},n{b}")
        ways.append(f"w{last} v1 Thighway=residential Nn{b},n{end}")
        ways.append(f"w{detour} v1 T{edit.detour} Nn{a},n{c},n{b}")
        if "{ring}" in edit.relation:
            ways.append(f"w{ring} v1 N{','.join(f'n{node}' for node in [*corners, corners[0]])}")
        if edit.relation and is_edited:
            members = {"first": first, "a": a, "tested": tested, "detour": detour, "ring": ring}
            relations.append(f"r{index + 1} v1 T{edit.relation.format(**members)}")
    path = scratch("world.opl")
    path.write_text("\n".join([*nodes, *ways, *relations, ""]))
    run("osmium", "cat", path, "-o", path.with_name("world.osm.pbf"))
    return path.with_name("world.osm.pbf")


def verdicts(edits: list[Edit], profiles: list[str]) -> list[list[bool]]:
    """For each profile, whether it calls each edit relevant."""
    before, after = (write_world(edits, is_edited, len(edits)) for is_edited in [False, True])
    change = scratch("change.osc")
    run("osmium", "derive-changes", before, after, "-o", change)
    names = [{f"n{10 * at + 3}", f"w{5 * at + 2}", f"r{at + 1}"} for at in range(len(edits))]
    found = [relevant(before, change, profile) for profile in profiles]
    return [[bool(own & listed) for own in names] for listed in found]


def main(engine: str, is_thorough: bool, one_in: int) -> None:
    profile = profile_for(engine)
    chance = random.Random(1)
    edits = [edit for edit in edits_for(engine, is_thorough) if edit.relation or chance.randrange(one_in) == 0]
    by_own, by_any = verdicts(edits, [profile, "any"])
    judged = list(zip(edits, by_own, by_any, strict=True))
    passed_over = [edit for edit, own, of_any in judged if not (own and of_any) and not edit.relation]
    # These show that the trial can see a change, and that the engine's file has what the full one has.
    controls = [edit for edit, _, _ in judged if edit.relation]
    controls += [Edit(ROADS[0], way_tag="access=no"), Edit(ROADS[0], node_tag="access=no")]
    tried = passed_over + controls
    before, after = (write_world(tried, is_edited, len(passed_over)) for is_edited in [False, True])
    pairs = [pair for edit in tried for pair in edit.pairs]
    right = routes(engine, after, pairs)

    def differing(data: Path) -> list[Edit]:
        found = routes(engine, data, pairs)
        return [edit for at, edit in enumerate(tried) if found[3 * at : 3 * at + 3] != right[3 * at : 3 * at + 3]]

    changed = differing(before)
    irrelevant = {id(edit) for edit, own, of_any in judged if not (own and of_any)}
    report = {
        "edits": len(edits),
        "irrelevant": by_own.count(False),
        "unsound": [repr(edit) for edit in changed if id(edit) in irrelevant],
        "changes_seen": len(changed),
        "differ_in_its_file": [repr(edit) for edit in differing(network_file(after, profile))],
    }
    if is_thorough:
        report["differ_in_the_file_of_any"] = [repr(edit) for edit in differing(network_file(after, "any"))]
    print(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:3] == ["all"], int(sys.argv[3]) if len(sys.argv) > 3 else 1)
