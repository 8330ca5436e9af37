"""Tables, as other libraries take them."""

import json
import logging

import duckdb
import geopandas
import osmtide
import polars
import pyarrow
import pyarrow.parquet
import pytest
import shapely


def test_every_taker_gets_the_features_that_the_command_exports(store, command):
    exported = [json.loads(line) for line in command("export", "town.tide").splitlines()]
    table = store.view().features(keys=["name"], metadata=True)
    frame = geopandas.GeoDataFrame.from_arrow(table)
    assert frame.crs.to_string() == "OGC:CRS84" and frame["timestamp"].dt.tz is not None
    assert list(frame.geometry) == [shapely.geometry.shape(feature) for feature in exported]
    names = [feature["properties"].get("name") for feature in exported]
    assert pyarrow.table(table)["name"].to_pylist() == names
    assert polars.DataFrame(table.plain())["name"].to_list() == names
    assert [name for (name,) in duckdb.from_arrow(table).select("tags['name']").fetchall()] == names


def test_a_file_and_a_store_give_the_same_part(town):
    corner = shapely.box(10.004, 50.003, 10.006, 50.005)
    tables = [
        town.view().features("w/highway", bbox=corner.bounds),
        town.view().features(["w/highway"], polygon=corner),
        osmtide.features("examples/town.osm.pbf", "w/highway", polygon=corner.__geo_interface__),
    ]
    first, *others = map(pyarrow.table, tables)
    assert 0 < first.num_rows < pyarrow.table(town.view().features("w/highway")).num_rows and others == [first, first]
    assert len(geopandas.GeoDataFrame.from_arrow(town.view().features("none"))) == 0


def test_edits_are_the_rows_that_the_command_writes(store, command):
    command("edits", "town.tide", "--since", "100", "-o", "edits.parquet")
    right = pyarrow.parquet.read_table("edits.parquet")
    assert right.num_rows > 5 and pyarrow.table(osmtide.edits(store, since=100)).to_pylist() == right.to_pylist()


def test_a_broken_feature_is_warned_of_and_a_late_error_is_no_short_table(folder, caplog):
    (folder / "broken.opl").write_text("n1 x1 y1\nw1 Thighway=path Nn1,n2\n")
    with caplog.at_level(logging.WARNING, "osmtide"):
        assert pyarrow.table(osmtide.features("broken.opl")).num_rows == 0
    assert "w1 is broken" in caplog.text
    (folder / "unsorted.opl").write_text("n2 Ta=b x1 y1\nn1 Ta=b x1 y1\n")
    for take in [pyarrow.table, lambda table: duckdb.from_arrow(table).fetchall()]:
        with pytest.raises(Exception, match="not sorted"):
            take(osmtide.features("unsorted.opl"))
