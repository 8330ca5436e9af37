"""Bad input gives an exception of its kind."""

import pickle
import random
import re
from datetime import datetime
from pathlib import Path

import osmtide
import pytest

CASES = {
    "NotFoundError": ["osmtide.read('no.osm.pbf')", "osmtide.Store('no.tide')", "osmtide.edits('no.osh.pbf')"],
    "InputError": ["osmtide.edits('examples/town.osm')"],
    "UsageError": [
        "osmtide.import_file('examples/town.osm', 'town.tide')",
        "osmtide.edits(store)",
        "store.view().features(bbox=(0, 0, 200, 100))",
        "store.view(at=datetime(2025, 1, 1))",
        "store.view(at='soon')",
        "store.view().get('21x')",
        "store.view().features('x/building')",
        "store.view().features(keys='id')",
        "store.view().objects([])",
        "store.view().objects({'amenity': 'cafe'})",
        "store.changes(None)",
        "store.view().query('node(; out;')",
        "store.view().query('[out:xml]; node(1); out;')",
        "store.changes(103, 101)",
        "store.update(timeout=-1)",
        "osmtide.Object('n1', nodes=[1])",
    ],
    "StreamBehindError": ["store.update(until=999)"],
    "NoStreamError": ["store.update('examples')"],
    "ExpiredError": ["store.view(at='2001-01-01')"],
}


@pytest.mark.parametrize(("kind", "call"), [(kind, call) for kind, calls in CASES.items() for call in calls])
def test_each_kind_is_a_class_and_names_no_flag(kind, call, store):
    with pytest.raises(getattr(osmtide, kind)) as caught:
        eval(call, {"osmtide": osmtide, "store": store, "datetime": datetime})
    assert not re.search(r"[ `]--?[a-zA-Z]", str(caught.value))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_every_kind_of_the_library_has_its_class(checkout):
    source = (checkout / "crates/model/src/error.rs").read_text()
    kinds = re.findall(r"^    (\w+),$", source.split("pub enum ErrorKind")[1].split("}")[0], re.MULTILINE)
    assert len(kinds) > 15 and all(issubclass(getattr(osmtide, f"{kind}Error"), osmtide.Error) for kind in kinds)


def test_a_missing_file_is_also_pythons_own_error_and_keeps_its_cause():
    with pytest.raises(FileNotFoundError) as caught:
        osmtide.read("no.osm.pbf")
    assert caught.value.__cause__.errno == 2


@pytest.mark.parametrize("name", ["examples/town.osm.pbf", "examples/town.osm", "town.tide"])
def test_damaged_files_raise_and_do_not_abort(name, town):
    chance = random.Random(1)
    good = Path(name).read_bytes()
    refusals = 0
    for number in range(60):
        damaged = bytearray(good[: chance.randrange(len(good))] if number % 4 == 0 else good)
        for _ in range(1 + len(damaged) // 500):
            at = chance.randrange(len(good))
            damaged[at : at + 1] = chance.randbytes(1)
        path = Path(f"{number}-{Path(name).name}")
        path.write_bytes(damaged)
        try:
            list(osmtide.Store(path).view() if name == "town.tide" else osmtide.read(path))
        except osmtide.Error as error:
            assert not isinstance(error, osmtide.InternalError)
            refusals += 1
    assert refusals > 10
