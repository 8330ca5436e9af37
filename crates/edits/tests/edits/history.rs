//! The edits of a small history, and what the questions make of them.

use osmtide_edits::{Choice, questions};
use osmtide_export::ChangeFilter;
use osmtide_formats::Sink;
use osmtide_history::stats::{Counter, Grouping};
use osmtide_history::table::TableFormat;
use osmtide_model::ObjectType::{Node, Way};
use osmtide_testkit::{Folder, Program};
use serde_json::{Value, json};

use crate::inputs::{open, save_edits, time};
use crate::support::{brief, rows_of_history, tagged};

/// ann draws a path and a route on it. bob moves both nodes in one changeset, cy renames the path, and ann deletes all.
const PATH: &str = "\
n1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann x0 y0
n1 v2 dV c2 t2020-02-01T00:00:00Z i2 ubob x0.001 y0
n2 v1 dV c1 t2020-01-01T00:00:00Z i1 uann x0.01 y0
n2 v2 dV c2 t2020-02-01T00:00:05Z i2 ubob x0.021 y0
n2 v3 dV c5 t2020-02-10T00:00:00Z i2 ubob x0.021 y0
w1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann Thighway=path Nn1,n2
w1 v2 dV c3 t2021-03-01T00:00:00Z i3 u%3d%cy Thighway=path,name=Shore Nn1,n2
w1 v3 dD c4 t2022-04-01T00:00:00Z i1 uann
r1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann Ttype=route Mw1@
";

/// A folder with [`PATH`] as `h.osh.opl`.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("h.osh.opl", PATH);
    folder
}

fn rows(choice: &Choice) -> Vec<Value> {
    rows_of_history(&folder().path("h.osh.opl"), choice)
}

fn ways() -> Choice {
    Choice { types: vec![Way], ..Choice::default() }
}

fn within(bbox: &str) -> ChangeFilter {
    ChangeFilter { tags: None, region: Some(bbox.parse().unwrap()) }
}

fn python(folder: &Folder, program: &str) -> String {
    Program::new("python3").arg("-c").arg(program).within(folder).succeeds().stdout
}

#[test]
fn a_moved_node_is_a_minor_version_by_its_mover() {
    let all = rows(&Choice::default());
    assert_eq!(
        brief(&all, "type version minor_version action user valid_from valid_to length_m length_change_m broken"),
        [
            "way 1 0 create ann 2020-01-01 2020-02-01T00:00:05Z 1113 1113 null",
            "way 1 1 indirect bob 2020-02-01T00:00:05Z 2021-03-01 2226 1113 null",
            "way 2 0 modify =cy 2021-03-01 2022-04-01 2226 0 null",
            "way 3 0 delete ann 2022-04-01 null null -2226 null",
            "relation 1 0 create ann 2020-01-01 2020-02-01T00:00:05Z 1113 1113 null",
            "relation 1 1 indirect bob 2020-02-01T00:00:05Z 2022-04-01 2226 1113 null",
            "relation 1 2 indirect ann 2022-04-01 null null -2226 missing_way",
        ]
    );
    assert_eq!(brief(&all[1..4], "tags_changed geometry_changed"), ["false true", "true false", "true true"]);
    assert_eq!(all[3]["tags_before"], json!({"highway": "path", "name": "Shore"}));
}

#[test]
fn a_filter_or_region_takes_an_edit_for_the_state_before_it_too() {
    let taken = |choice| brief(&rows(&choice), "version action").join(", ");
    assert_eq!(taken(tagged("name=Shore")), "2 modify, 3 delete");
    assert_eq!(taken(Choice { filter: within("-1,-1,0.0005,1"), ..ways() }), "1 create, 1 indirect");
    let in_period = Choice { since: Some(time("2020-01-01")), until: Some(time("2021-03-01")), ..ways() };
    assert_eq!(taken(in_period), "1 indirect, 2 modify");
}

#[test]
fn parquet_and_csv_have_the_same_rows() {
    let folder = folder();
    for table in ["e.parquet", "e.csv"] {
        save_edits(&folder.path("h.osh.opl"), &Choice::default(), &folder.path(table));
    }
    let program = r#"
import csv, duckdb, json, pyarrow.parquet as parquet, shapely
table, lines = parquet.read_table("e.parquet"), list(csv.DictReader(open("e.csv")))
assert table.column_names == list(lines[0])
assert [(wkb or b"").hex().upper() for wkb in table["geometry"].to_pylist()] == [line["geometry"] for line in lines]
print(json.loads(table.schema.metadata[b"geo"])["columns"]["geometry"]["geometry_types"], lines[2]["user"])
print(shapely.from_wkb(lines[1]["geometry"]))
print(duckdb.sql("SELECT action, year(valid_from::timestamp) FROM 'e.parquet' WHERE tags_before['name'] = 'Shore'").fetchall())
"#;
    let expected = "['LineString', 'MultiLineString'] '=cy\nLINESTRING (0.001 0, 0.021 0)\n[('delete', 2022)]\n";
    assert_eq!(python(&folder, program), expected);
}

#[test]
fn counts_take_filters_and_measure() {
    let folder = folder();
    let count = |grouping, choice| {
        let mut counter = Counter::new(grouping, true);
        questions::count(open(&folder.path("h.osh.opl")), &choice, &mut counter).unwrap();
        Vec::from_iter(counter.finish("h.osh.opl").unwrap().map(|row| json!(row)))
    };
    assert_eq!(
        brief(&count(Grouping::Year, tagged("highway")), "year length_won_m length_lost_m"),
        ["2020 2226 0", "2021 0 0", "2022 0 2226"]
    );
    assert_eq!(brief(&count(Grouping::User, ways()), "user length_won_m"), ["ann 1113", "=cy 0", "bob 1113"]);
}

#[test]
fn a_series_takes_filters_and_its_chart_names_what_it_measures() {
    let folder = folder();
    let choice = Choice { until: Some(time("2023-01-01")), ..tagged("highway") };
    let series = questions::series(open(&folder.path("h.osh.opl")), &choice, "1y".parse().unwrap()).unwrap();
    assert_eq!(
        brief(json!(series).as_array().unwrap(), "timestamp count length_km"),
        ["2020-01-01 1 1", "2021-01-01 1 2", "2022-01-01 1 2", "2023-01-01 0 0"]
    );
    folder.write("chart.svg", questions::chart("Paths", &series).to_string());
    let texts = "import xml.etree.ElementTree as x; print([t.text for t in x.parse('chart.svg').iter() if t.text])";
    assert!(python(&folder, texts).contains("Kilometres of lines"));
}

#[test]
fn versions_take_a_region_types_and_an_end() {
    let folder = folder();
    let choice = Choice {
        filter: within("0.02,-1,1,1"),
        types: vec![Node, Way],
        until: Some(time("2021-12-31")),
        ..Choice::default()
    };
    let sink = Sink::create(Some(&folder.path("v.csv")), false).unwrap();
    questions::write_versions(open(&folder.path("h.osh.opl")), &choice, TableFormat::Csv, sink).unwrap();
    let versions = String::from_utf8(folder.read("v.csv")).unwrap();
    let starts = versions.lines().skip(1).map(|line| Vec::from_iter(line.split(',').take(3)).join(" "));
    assert_eq!(Vec::from_iter(starts), ["node 2 2", "node 2 3", "way 1 2"]);
}
