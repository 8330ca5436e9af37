"""OSRM and Valhalla, each built from a file and asked for routes. They need Python 3.12."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import osrm
import valhalla

Point = tuple[float, float]
Pair = tuple[Point, Point]

OSRM = Path(osrm.__file__).parent
VALHALLA = Path(valhalla.__file__).parent
LUA = OSRM / "share/profiles"
COSTINGS = ["auto", "bicycle", "pedestrian", "truck", "bus"]


def run(*words: object, codes: tuple[int, ...] = (0,)) -> str:
    environment = {**os.environ, "LUA_PATH": f"{LUA}/?.lua"}
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=environment)
    assert done.returncode in codes, (
        f"{words} ended with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
    )
    return done.stdout


def osmtide(*words: object, codes: tuple[int, ...] = (0,)) -> str:
    return run(os.environ["OSMTIDE"], *words, codes=codes)


def scratch(name: str) -> Path:
    """A path in a new folder below the current one."""
    return Path(tempfile.mkdtemp(dir=Path.cwd())) / name


@dataclass
class Element:
    tags: dict[str, str]
    point: Point | None
    nodes: list[int]
    members: list[tuple[str, str]]


def read(path: Path) -> dict[str, Element]:
    """The objects of a file, by names like w12."""

    def plain(text: str) -> str:
        return re.sub("%([0-9a-f]+)%", lambda code: chr(int(code[1], 16)), text)

    elements = {}
    for line in run("osmium", "cat", path, "-f", "opl").splitlines():
        name, *rest = line.split(" ")
        fields = {field[0]: field[1:] for field in rest}
        lists = {key: [item for item in fields.get(key, "").split(",") if item] for key in "TNM"}
        elements[name] = Element(
            tags=dict(map(plain, tag.split("=")) for tag in lists["T"]),
            point=(float(fields["x"]), float(fields["y"])) if fields.get("x") else None,
            nodes=[int(node[1:]) for node in lists["N"]],
            members=[tuple(member.split("@")) for member in lists["M"]],
        )
    return elements


class Osrm:
    def __init__(self, data: Path, lua: Path) -> None:
        copy = shutil.copy(data, scratch("map.osm.pbf"))
        base = copy.with_name("map.osrm")
        # Otherwise it moves an end that lies on a small island of the graph to the mainland.
        run(OSRM / "bin/osrm-extract", "--small-component-size", 1, "-t", 1, "-p", lua, copy)
        run(OSRM / "bin/osrm-contract", "-t", 1, base)
        self.engine = osrm.OSRM(algorithm="CH", storage_config=str(base), use_shared_memory=False)

    def route(self, pair: Pair) -> tuple[float, float, list[int]] | None:
        """Its metres, its seconds and its nodes."""
        wanted = osrm.RouteParameters(coordinates=list(pair), annotations=["nodes"], radiuses=[30, 30])
        try:
            found = self.engine.Route(wanted)["routes"][0]
        except RuntimeError:
            return None
        return found["distance"], found["duration"], [int(node) for node in found["legs"][0]["annotation"]["nodes"]]


class Valhalla:
    def __init__(self, data: Path) -> None:
        config_file = scratch("config.json")
        folder = config_file.parent
        config = valhalla.get_config(tile_extract="", tile_dir=folder)
        config["mjolnir"] |= {"admin": str(folder / "admin.sqlite"), "concurrency": 1, "pedestrian_areas": True}
        config["loki"]["service_defaults"] |= {"search_cutoff": 30, "minimum_reachability": 0}
        config_file.write_text(json.dumps(config))
        for program in ["valhalla_build_admins", "valhalla_build_tiles"]:
            run(VALHALLA / "bin" / program, "-c", config_file, data)
        self.engine = valhalla.Actor(config_file)

    def route(self, pair: Pair) -> list[object]:
        """For each costing the measures and the shape, or the error."""
        return [self.route_by(pair, costing) for costing in COSTINGS]

    def route_by(self, pair: Pair, costing: str) -> object:
        locations = [{"lon": lon, "lat": lat} for lon, lat in pair]
        try:
            trip = self.engine.route({"locations": locations, "costing": costing, "directions_type": "none"})["trip"]
        except RuntimeError:
            return None
        return [trip["summary"][key] for key in ["length", "time", "cost"]], trip["legs"][0]["shape"]


def routes(engine: str, data: Path, pairs: list[Pair]) -> list[object]:
    """`engine` is valhalla, or the name of one of OSRM's profiles."""
    built = Valhalla(data) if engine == "valhalla" else Osrm(data, LUA / f"{engine}.lua")
    return [built.route(pair) for pair in pairs]


def profile_for(engine: str) -> str:
    return engine if engine == "valhalla" else f"osrm-{engine.removesuffix('_area')}"


def relevant(base: Path, change: Path, profile: str) -> set[str]:
    """The names of the objects that `classify` lists."""
    report = json.loads(osmtide("routing", "classify", base, change, "--profile", profile, "--json"))
    return {f"{found['type'][0]}{found['id']}" for found in report["objects"]}


def network_file(data: Path, profile: str) -> Path:
    """What the engine follower writes of a snapshot. Its stream is a folder with one state and no diff."""
    store = scratch("s.tide")
    stream = store.with_name("stream")
    (stream / "000/000").mkdir(parents=True)
    for name in ["state.txt", "000/000/001.state.txt"]:
        (stream / name).write_text("sequenceNumber=1\ntimestamp=2030-01-01T00\\:00\\:00Z\n")
    # This drops the header, which names a public server.
    run("osmium", "cat", data, "-o", store.with_name("plain.osm.pbf"))
    osmtide("import", store.with_name("plain.osm.pbf"), store)
    osmtide("update", store, "--server", stream, "--from", 1)
    follower = f"kind = 'engine'\noutput = 'roads.osm.pbf'\ncommand = 'true'\nprofile = '{profile}'"
    store.with_name("osmtide.toml").write_text(f"replica = 's.tide'\n[[follower]]\n{follower}\n")
    osmtide("follow", "--once", "--config", store.with_name("osmtide.toml"))
    return store.with_name("roads.osm.pbf")
