"""Random queries in Overpass QL, about the tags and places of an extract."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import osmium

TYPES = {"n": "node", "w": "way", "r": "rel"}
CONDITIONS = [
    "count_tags()>3",
    "version()>2",
    "length()>100",
    "is_closed()==1",
    "count_members()>6",
    'is_tag("name")',
    't["name"]<"M"',
    "id()/2>100000000",
    'timestamp()>"2018"',
    "count_members()!=count_distinct_members()",
]
FORMS = [
    "ids",
    "ids",
    "ids",
    "count",
    "skel",
    "",
    "tags",
    "meta",
    "center",
    "bb",
    "geom",
    "skel geom",
    "tags geom",
    "3",
]
STEPS = [">;", ">>;", "<;", "<<;", "(._;>;);", "node(w);", "way(bn);", "rel(bw);", "nwr(r);", 'way(r:"outer");']


@dataclass(frozen=True)
class Sample:
    type: str
    id: int
    tags: list[tuple[str, str]]


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class Queries:
    def __init__(self, extract: Path, random: Random) -> None:
        self.random = random
        self.objects: dict[str, list[Sample]] = {name: [] for name in TYPES.values()}
        self.points: list[tuple[float, float]] = []
        self.areas: list[int] = []
        for item in osmium.FileProcessor(extract).with_filter(osmium.filter.EmptyTagFilter()):
            name = TYPES[item.type_str()]
            self.objects[name].append(Sample(name, item.id, [(tag.k, tag.v) for tag in item.tags]))
            if isinstance(item, osmium.osm.Node):
                self.points.append((item.lat, item.lon))
            elif name == "rel" and item.tags.get("type") in ("boundary", "multipolygon") and "name" in item.tags:
                self.areas.append(item.id)

    def query(self) -> str:
        settings = self.random.choice(["[out:json]"] * 6 + ["[out:xml]", "[out:csv(::type,::id,::lat,name)]"])
        if self.random.random() < 0.1:
            settings += f"[bbox:{self.box()}]"
        form = self.random.choice(FORMS) + (f" geom({self.box()})" if self.random.random() < 0.03 else "")
        return f"{settings};{self.statements()}out {form};"

    def statements(self) -> str:
        choices: list[Callable[[], str]] = [
            self.selection,
            self.selection,
            lambda: f"({self.selection()}{self.selection()});",
            lambda: f"({self.selection()} - {self.selection()});",
            lambda: self.selection() + self.random.choice(STEPS),
            lambda: self.by_id() + self.random.choice(STEPS) + self.random.choice(STEPS),
            lambda: f"{self.by_id()}{self.type()}(around:{self.random.choice([0, 10, 80])}){self.maybe_tag()};",
            lambda: f"{self.selection()}{self.type()}._{self.random.choice([self.place, self.condition])()};",
            lambda: f"way[highway]({self.box()});node({self.random.choice(['way_cnt:2', 'way_link:3-', 'w:1,-1'])});",
            lambda: f"way[landuse]({self.box()});map_to_area;{self.type()}(area){self.maybe_tag()};",
            lambda: f"is_in({self.point()});",
            lambda: f"node({self.box()})[name];is_in;wr(pivot);",
        ]
        return self.random.choice(choices)()

    def type(self) -> str:
        return self.random.choice(["node", "way", "way", "rel", "nwr", "nw", "wr"])

    def sample(self) -> Sample:
        return self.random.choice(self.objects[self.random.choice(["node", "way", "way", "rel"])])

    def by_id(self) -> str:
        sample = self.sample()
        return f"{sample.type}({sample.id});"

    def selection(self) -> str:
        sample = self.sample()
        key, value = map(quoted, self.random.choice(sample.tags))
        start = self.random.choice([f"[{key}={value}]", f"[{key}]{self.place()}", self.place()])
        condition = self.condition() if self.random.random() < 0.15 else ""
        return f"{self.random.choice([sample.type, self.type()])}{start}{self.maybe_tag(sample)}{condition};"

    def condition(self) -> str:
        return f"(if:{self.random.choice(CONDITIONS)})"

    def maybe_tag(self, sample: Sample | None = None) -> str:
        key, value = self.random.choice((sample or self.sample()).tags)
        word = quoted("".join(letter if letter.isalnum() else "." for letter in value[:4]))
        tests = ["", "=" + quoted(value), "!=" + quoted(value), f"~{word}", f"~{word},i", f"!~{word}"]
        others = [f"[!{quoted(key)}]", f'[~"^{key[:3]}"~{word}]', '(newer:"2019-01-01T00:00:00Z")', *[""] * 8]
        return self.random.choice([f"[{quoted(key)}{test}]" for test in tests] + others)

    def place(self) -> str:
        lat, lon = self.random.choice(self.points)
        corners = [self.near(lat, lon) for _ in range(self.random.randint(3, 5))]
        radius = self.random.choice([5, 50, 200])
        places = [
            self.box(),
            self.box(),
            f"around:{radius},{self.point()}",
            f"around:{radius},{','.join(corners)}",
            f'poly:"{" ".join(corners).replace(",", " ")}"',
            f"area:{3_600_000_000 + self.random.choice(self.areas)}" if self.areas else self.box(),
        ]
        return f"({self.random.choice(places)})"

    def near(self, lat: float, lon: float) -> str:
        return f"{lat + self.random.uniform(-0.002, 0.002):.6f},{lon + self.random.uniform(-0.002, 0.002):.6f}"

    def point(self) -> str:
        return self.near(*self.random.choice(self.points))

    def box(self) -> str:
        lat, lon = self.random.choice(self.points)
        reach = self.random.choice([0.0002, 0.001, 0.003])
        return f"{lat - reach:.5f},{lon - reach:.5f},{lat + reach:.5f},{lon + reach:.5f}"
