//! GeoParquet, as DuckDB, Polars and pyarrow read it.

use osmtide_export::{Export, Exported, Layout};
use osmtide_fixtures::Town;
use osmtide_geometry::LineRelation::{Boundary, Route};
use serde_json::{Value, json};

use crate::features::{LAND, RELATIONS};
use crate::support::{Objects, python, tags};

fn save(town: &Town, export: &Export, layout: Layout, name: &str) -> Exported {
    Objects::of(town.path("s.tide")).save(export, layout, &town.path(name)).succeeds()
}

fn with_metadata() -> Layout {
    Layout { metadata: true, ..Layout::default() }
}

#[test]
fn duckdb_reads_the_geoparquet_as_geometry() {
    let town = Town::new(LAND);
    save(&town, &Export::default(), with_metadata(), "all.parquet");
    let none = Export { filter: tags(&["none"]), ..Export::default() };
    save(&town, &none, Layout::default(), "none.parquet");
    let printed = python(
        &town.path(""),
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
fn an_old_polars_reads_the_geoparquet_and_pyarrow_uses_its_box_statistics() {
    let town = Town::new(LAND);
    save(&town, &Export::default(), with_metadata(), "all.parquet");
    let printed = python(
        &town.path(""),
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

#[test]
fn multilines_are_counted_apart_from_the_lines_of_ways() {
    let town = Town::new(&format!("{LAND}\n{RELATIONS}"));
    let export = Export { multilines: vec![Route, Boundary], ..Export::default() };
    let counts = save(&town, &export, Layout::default(), "all.parquet");
    let broken = json!({"crossing": 1, "missing_way": 2});
    assert_eq!(json!(counts), json!({"points": 1, "lines": 1, "multilines": 3, "areas": 2, "broken": broken}));
}
