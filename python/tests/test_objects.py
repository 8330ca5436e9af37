"""Objects, from files and from views."""

import copy
import pickle
from datetime import datetime, timedelta, timezone
from pathlib import Path

import osmium
import osmtide
import pytest
import shapely.geometry


def as_pyosmium_reads(path):
    for it in osmium.FileProcessor(str(path)):
        yield (
            f"{it.type_str()}{it.id}",
            dict(it.tags),
            (it.version or None, it.timestamp, it.user or None, it.visible),
            (it.lon, it.lat) if it.is_node() and it.location.valid() else (None, None),
            [node.ref for node in it.nodes] if it.is_way() else [],
            [(f"{member.type}{member.ref}", member.role) for member in it.members] if it.is_relation() else [],
        )


@pytest.mark.parametrize("name", ["../shared/data/snapshots/monaco-2026-03-10.osm.pbf", "examples/town.osm"])
def test_objects_that_are_kept_are_what_pyosmium_reads(name, checkout):
    path = checkout / name
    if not path.exists():
        pytest.skip("needs ../shared/data")
    kept = list(osmtide.read(path))
    ours = [
        (it.ref, it.tags, (it.version, it.timestamp, it.user, it.visible), (it.lon, it.lat), it.nodes, it.members)
        for it in kept
    ]
    assert ours == list(as_pyosmium_reads(path))


def test_what_is_written_is_read_back_and_a_failed_block_leaves_no_file():
    time = datetime(2025, 1, 1, 14, tzinfo=timezone(timedelta(hours=2)))
    objects = [
        osmtide.Object("n1", location=(-1.5, 2.25), tags={"name": '<"é">'}, version=3, timestamp=time, user="a", uid=7),
        osmtide.Object("w1", nodes=[1, 1]),
        osmtide.Object("r1", members=[("w1", "outer")]),
    ]
    for name in ["out.osm.pbf", "out.osm.gz", "out.opl"]:
        with osmtide.Writer(Path(name)) as writer:
            for obj in objects:
                writer.add(obj)
        assert list(osmtide.read(name)) == objects == pickle.loads(pickle.dumps(objects))
    with pytest.raises(ZeroDivisionError), osmtide.Writer("failed.osm") as writer:
        writer.add(objects[1 // 0])
    assert not list(Path().glob("*failed*"))


def test_a_writer_keeps_its_header_and_its_folder(monkeypatch):
    header = osmtide.header("examples/town.osm.pbf")
    with osmtide.Writer("copy.osm.pbf", header=header):
        monkeypatch.chdir("examples")
    assert osmtide.header("../copy.osm.pbf") == header and header.sequence == 100


def test_a_view_gives_geometry_as_of_its_revision(store):
    before, after = (shapely.geometry.shape(store.view(at).get("w5")) for at in [101, None])
    assert before.geom_type == "LineString" and after.equals(shapely.from_wkb(store.view()["w5"].wkb))
    assert copy.deepcopy(store.view()["w5"]).wkb == after.wkb
    moved = [change for change in store.changes(101, 102) if change.action == "indirect" and change.new.geometry]
    assert moved and all(change.old.tags == change.new.tags and change.old.wkb != change.new.wkb for change in moved)
    restriction = next(store.view().objects("r/type=restriction"))
    assert restriction.geometry is None and not hasattr(restriction, "__geo_interface__")
    with pytest.raises(osmtide.GeometryError, match="not from a store"):
        _ = next(osmtide.read("examples/town.osm", types="way")).__geo_interface__


def test_a_point_may_be_a_revision_a_sequence_or_a_time(store):
    first = store.view(at=101)
    assert first.timestamp.tzinfo is not None
    for at in [f"rev:{first.revision}", "101", first.timestamp.astimezone(timezone(timedelta(hours=-5)))]:
        assert store.view(at=at).sequence == 101
    assert "n23" in first and "n23" not in store.view() and store.view().get("n23") is None


def test_memory_does_not_follow_the_file_even_if_some_objects_are_kept(many_nodes, python, command):
    def peak(count):
        command("cat", many_nodes(count), "-o", f"{count}.osm.pbf")
        script = f"""
import osmtide, pathlib, re
kept = [obj for obj in osmtide.read("{count}.osm.pbf") if obj.id % 1000 == 0]
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])"""
        return int(python(script))

    assert peak(1_000_000) < 1.5 * peak(100_000)
