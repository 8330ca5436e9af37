//! `osmtide export`

use osmtide_testkit::{Quirks, Scene, World};
use serde_json::{Value, json};

use crate::support::{Site, assert_same_output, id_of, unindent};

const LAND: &str = "
    n1 v1 x0 y0\nn2 v1 x9 y0\nn3 v1 x9 y9\nn4 v1 x0 y9
    n5 v3 t2020-01-01T00:00:00Z c7 i8 uAda Tname=A%22%%a%B,%40%id=x,name=again x1 y2
    n6 v1 x6 y6\nn7 v1 x8 y6\nn8 v1 x8 y8\nn9 v1 x6 y8
    w1 v1 Nn1,n2,n3,n4,n1\nw2 v1 Nn6,n7,n8,n9,n6
    w3 v1 Thighway=path Nn1,n3
    w4 v1 Tbuilding=yes Nn6,n8,n7,n9,n6
    r1 v1 Ttype=multipolygon,landuse=forest Mw1@outer,w2@inner
    r2 v1 Ttype=route Mw3@";

fn exported(site: &Site, options: &str) -> String {
    let features = site.osmtide("export").args(options).succeeds().json_lines();
    Vec::from_iter(features.iter().map(id_of)).join(" ")
}

#[test]
fn tagged_objects_become_features_and_a_broken_one_is_reported_and_left_out() {
    let site = Site::of_opl(LAND);
    let outcome = site.osmtide("export s.tide -o all.GeoJSON --json").succeeds();
    let summary = outcome.says("w4 is broken (crossing): segments cross at 7,7").json();
    assert_eq!(summary, json!({"points": 1, "lines": 1, "areas": 1, "broken": {"crossing": 1}}));
    let collection: Value = serde_json::from_str(&site.read("all.GeoJSON")).unwrap();
    let features = collection["features"].as_array().unwrap();
    assert_eq!(features[0]["properties"], json!({"@type": "node", "@id": 5, "name": "A\"\nB", "@@id": "x"}));
    let rings = json!([[[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]], [[6, 6], [6, 8], [8, 8], [8, 6], [6, 6]]]);
    assert_eq!(features[2]["geometry"], json!({"type": "MultiPolygon", "coordinates": [rings]}));
    assert_eq!(&site.osmtide("export s.tide").succeeds().json_lines(), features);
    assert_eq!(
        site.output("export s.tide -f geojsons"),
        site.output("export s.tide").replace("{\"type\":\"F", "\u{1e}{\"type\":\"F")
    );
    assert_eq!(site.osmtide("export s.tide --filter none -f geojson").succeeds().json()["features"], json!([]));
}

#[test]
fn a_region_finds_the_road_that_only_crosses_it_and_the_forest_around_it() {
    let site = Site::of_opl(LAND);
    for source in ["s.tide", "base.osm.pbf"] {
        assert_eq!(exported(&site, &format!("{source} -b 4,4,5,4.5")), "w3 r1");
        assert_eq!(exported(&site, &format!("{source} -b 0.5,1.5,1,3")), "n5 r1");
        assert_eq!(exported(&site, &format!("{source} -b 7.2,6.2,7.8,6.8")), "", "in the hole");
        assert_eq!(exported(&site, &format!("{source} -b 4,4,5,4.5 --filter w/highway n/name")), "w3");
    }
    assert_eq!(site.osmtide("export s.tide -b 4,4,5,4.5").succeeds().stderr, "");
}

#[test]
fn a_store_at_a_point_gives_what_the_file_of_that_point_does() {
    let scene = Scene::of(World::new(5, 2000, Quirks::ALL), 4);
    scene.osmtide("import town.osm.pbf s.tide").succeeds();
    scene.osmtide("update s.tide").succeeds();
    scene.write("then.opl", scene.snapshot(102).opl());
    for options in ["--metadata", "-b 7.02,47.03,7.06,47.07"] {
        let [ours, file] = ["s.tide --at 102", "then.opl"].map(|source| scene.osmtide("export").args(source));
        assert_same_output(ours.args(options), file.args(options));
    }
}

#[test]
fn a_history_gives_geometry_from_the_node_versions_of_the_instant() {
    let site = Site::empty();
    let history =
        "n1 v1 t2010-01-01T00:00:00Z x1 y1\nn1 v2 t2012-01-01T00:00:00Z x3 y3\nn2 v1 t2010-01-01T00:00:00Z x2 y2
                   w1 v1 t2010-01-01T00:00:00Z Thighway=path Nn1,n2\nw1 v2 dD t2014-01-01T00:00:00Z";
    site.write("h.osh.opl", &unindent(history));
    let line =
        |time| site.osmtide("export h.osh.opl --at").arg(time).succeeds().json()["geometry"]["coordinates"].take();
    assert_eq!([line("2011-01-01"), line("2013-01-01")], [json!([[1, 1], [2, 2]]), json!([[3, 3], [2, 2]])]);
    assert_eq!(site.output("export h.osh.opl --at 2015-01-01"), "");
    site.osmtide("export h.osh.opl").exits(2).says("--at TIME");
    site.osmtide("export h.osh.opl --at rev:1").exits(2).says("needs a store");
}

#[test]
fn a_file_may_have_its_locations_on_its_ways_but_must_be_a_sorted_snapshot() {
    let site = Site::empty();
    site.write("ways.opl", "w1 Thighway=path Nn1x1y1,n2x2y2\n");
    assert_eq!(exported(&site, "ways.opl"), "w1");
    site.osmtide("export ways.opl --at 2020-01-01").exits(2).says("not a history file");
    site.osmtide("export ways.opl -o out.shp").exits(2).says("cannot tell the format");
    site.write("unsorted.opl", "n2 Ta=b x1 y1\nn1 Ta=b x1 y1\n");
    site.osmtide("export unsorted.opl -o out.geojson").exits(2).says("osmtide sort");
    assert!(!site.path("out.geojson").exists());
}

#[test]
fn duckdb_reads_the_geoparquet_as_geometry() {
    let site = Site::of_opl(LAND);
    site.output("export s.tide --metadata -o all.parquet");
    site.output("export s.tide --filter none -o none.parquet");
    let printed = site.python(
        r#"
import duckdb, json
def rows(query): return duckdb.sql(query).fetchall()
print(json.dumps({
    "rows": rows('''select "@type", "@id", "@version", epoch("@timestamp"), "@user", tags, st_astext(geometry), bbox.xmax
                    from 'all.parquet' '''),
    "geo": json.loads(rows("select value from parquet_kv_metadata('all.parquet') where key = 'geo'")[0][0]),
    "none": rows("select * from 'none.parquet'"),
}))"#,
    );
    let read: Value = serde_json::from_str(&printed).unwrap();
    let area = "MULTIPOLYGON (((0 0, 9 0, 9 9, 0 9, 0 0), (6 6, 6 8, 8 8, 8 6, 6 6)))";
    let rows = json!([
        ["node", 5, 3, 1_577_836_800.0, "Ada", {"name": "A\"\nB", "@id": "x"}, "POINT (1 2)", 1.0],
        ["way", 3, 1, null, null, {"highway": "path"}, "LINESTRING (0 0, 9 9)", 9.0],
        ["relation", 1, 1, null, null, {"type": "multipolygon", "landuse": "forest"}, area, 9.0],
    ]);
    assert_eq!([&read["rows"], &read["none"]], [&rows, &json!([])]);
    let column = &read["geo"]["columns"]["geometry"];
    assert_eq!(column["geometry_types"], json!(["Point", "LineString", "MultiPolygon"]));
    assert_eq!(column["bbox"], json!([0.0, 0.0, 9.0, 9.0]));
}

#[test]
fn partial_lines_keeps_a_way_that_lost_nodes_at_the_border() {
    let site =
        Site::of_opl("n1 x1 y1\nn2 x2 y1\nn3 x2 y2\nw1 Thighway=path Nn9,n1,n8,n2\nw2 Tbuilding=yes Nn1,n2,n9,n3,n1");
    for source in ["s.tide", "base.osm.pbf"] {
        assert_eq!(exported(&site, source), "");
        let outcome = site.osmtide("export --partial-lines").arg(source).succeeds().says("w2 is broken (missing_node)");
        assert_eq!(outcome.json()["geometry"], json!({"type": "LineString", "coordinates": [[1, 1], [2, 1]]}));
    }
}

#[test]
fn multilines_gives_routes_and_boundaries_their_ways_as_lines() {
    let relations =
        "r3 Ttype=boundary,ref=3 Mw2@outer\nr4 Ttype=boundary,ref=4 Mw3@outer,w9@outer\nr5 Ttype=boundary Mw9@";
    let site = Site::of_opl(&format!("{LAND}\n{relations}\nr6 Ttype=site Mw3@"));
    let shapes = |command: &str| {
        let features = site.osmtide(command).succeeds().json_lines();
        let shape = |feature: &Value| format!("{} {}", id_of(feature), feature["geometry"]["type"]).replace('"', "");
        Vec::from_iter(features.iter().map(shape)).join(", ")
    };
    let all = "r1 MultiPolygon, r2 MultiLineString, r3 MultiPolygon, r3 MultiLineString, r4 MultiLineString";
    for source in ["s.tide", "base.osm.pbf"] {
        let export = |options: &str| shapes(&format!("export --filter r/type {options} -- {source}"));
        assert_eq!(export("--metadata"), "r1 MultiPolygon, r3 MultiPolygon");
        assert_eq!(export("--multilines"), all);
        assert_eq!(export("--multilines=routes"), "r1 MultiPolygon, r2 MultiLineString, r3 MultiPolygon");
        assert_eq!(
            export("--multilines=boundaries --geometry-types linestring"),
            "r3 MultiLineString, r4 MultiLineString"
        );
        assert_eq!(export("--multilines -b 1,1,2,2"), "r1 MultiPolygon, r2 MultiLineString, r4 MultiLineString");
    }
    let counts = site.osmtide("export --multilines s.tide -o all.parquet --json").succeeds().json();
    let broken = json!({"crossing": 1, "missing_way": 2});
    assert_eq!(counts, json!({"points": 1, "lines": 1, "multilines": 3, "areas": 2, "broken": broken}));
    assert_eq!(shapes("get s.tide --multilines r1 r2 r3 r4 r5 r6 -f geojsonseq"), format!("{all}, r5 null, r6 null"));
    site.osmtide("get s.tide r2 --multilines").exits(2).says("add -f geojson");
}

#[test]
fn an_old_polars_reads_the_geoparquet_and_pyarrow_uses_its_box_statistics() {
    let site = Site::of_opl(LAND);
    site.output("export s.tide --metadata -o all.parquet");
    let printed = site.python(
        r#"
import json, polars, pyarrow.parquet
group = pyarrow.parquet.ParquetFile("all.parquet").metadata.row_group(0)
box = [column for column in map(group.column, range(group.num_columns)) if column.path_in_schema.startswith("bbox.")]
print(json.dumps({
    "ids": polars.read_parquet("all.parquet")["@id"].to_list(),
    "greatest": [column.statistics.has_min_max and column.statistics.max for column in box],
}))"#,
    );
    let read: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(read, json!({"ids": [5, 3, 1], "greatest": [1.0, 2.0, 9.0, 9.0]}));
}
