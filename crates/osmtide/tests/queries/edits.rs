//! `edits` on histories and stores, and what `stats` and `versions` make of them.

use std::collections::BTreeMap;

use osmtide_model::Timestamp;
use osmtide_testkit::model::History;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Quirks, Stream, World, assert_same_lines, shared_data};
use serde_json::{Value, json};

use crate::support::{Site, id_of, unindent};

/// ann draws a path and a route on it. bob moves both nodes in one changeset, cy renames the path, and ann deletes all.
const PATH: &str = "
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

fn with_history(opl: &str) -> Site {
    let site = Site::empty();
    site.write("h.osh.opl", &unindent(opl));
    site
}

fn rows(site: &Site, words: &str) -> Vec<Value> {
    site.osmtide("edits").args(words).succeeds().json_lines()
}

/// Some columns of each row, in a line.
fn brief(rows: &[Value], columns: &str) -> Vec<String> {
    let cell = |row: &Value, column: &str| match &row[column] {
        Value::Number(number) if number.is_f64() => format!("{:.0}", number.as_f64().unwrap()),
        other => other.to_string().replace('"', "").replace("T00:00:00Z", ""),
    };
    rows.iter().map(|row| Vec::from_iter(columns.split(' ').map(|column| cell(row, column))).join(" ")).collect()
}

#[test]
fn a_moved_node_is_a_minor_version_by_its_mover() {
    let all = rows(&with_history(PATH), "h.osh.opl");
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
    let site = with_history(PATH);
    let taken = |options: &str| brief(&rows(&site, &format!("h.osh.opl {options}")), "version action").join(", ");
    assert_eq!(taken("--filter name=Shore"), "2 modify, 3 delete");
    assert_eq!(taken("-t way -b -1,-1,0.0005,1"), "1 create, 1 indirect");
    assert_eq!(taken("-t way --since 2020-01-01 --until 2021-03-01"), "1 indirect, 2 modify");
    site.osmtide("edits h.osh.opl --since rev:1").exits(2).says("only times");
}

#[test]
fn parquet_and_csv_have_the_same_rows() {
    let site = with_history(PATH);
    site.output("edits h.osh.opl -o e.parquet");
    site.output("edits h.osh.opl -o e.csv");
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
    assert_eq!(site.python(program), expected);
}

#[test]
fn stats_and_versions_take_filters_and_measure() {
    let site = with_history(PATH);
    let stats = |options: &str| site.osmtide("stats h.osh.opl --json").args(options).succeeds().json_lines();
    assert_eq!(
        brief(&stats("--by year --filter highway"), "year length_won_m length_lost_m"),
        ["2020 2226 0", "2021 0 0", "2022 0 2226"]
    );
    assert_eq!(brief(&stats("--by user -t way"), "user length_won_m"), ["ann 1113", "=cy 0", "bob 1113"]);
    assert_eq!(
        brief(&stats("--every 1y --filter highway --until 2023-01-01 -o chart.svg"), "timestamp count length_km"),
        ["2020-01-01 1 1", "2021-01-01 1 2", "2022-01-01 1 2", "2023-01-01 0 0"]
    );
    let texts = "import xml.etree.ElementTree as x; print([t.text for t in x.parse('chart.svg').iter() if t.text])";
    assert!(site.python(texts).contains("Kilometres of lines"));

    let versions = site.output("versions h.osh.opl -f csv -b 0.02,-1,1,1 --until 2021-12-31 -t node,way");
    let starts = versions.lines().skip(1).map(|line| Vec::from_iter(line.split(',').take(3)).join(" "));
    assert_eq!(Vec::from_iter(starts), ["node 2 2", "node 2 3", "way 1 2"]);
}

/// The tags and geometry of each object, by the rows that are valid at an instant and by `export`.
fn assert_rule_holds(site: &Site, history: &str, rows: &[Value], instant: &str) {
    let is_valid = |row: &&Value| {
        row["valid_from"].as_str().unwrap() <= instant && row["valid_to"].as_str().is_none_or(|end| instant < end)
    };
    let line = |row: &Value| format!("{}{} {}\n", &row["type"].as_str().unwrap()[..1], row["id"], row["geometry"]);
    let ours: String = rows.iter().filter(is_valid).filter(|row| !row["geometry"].is_null()).map(line).collect();
    let features = site.osmtide("export --multilines=routes --at").arg(instant).arg(history).succeeds().json_lines();
    let theirs: String = features.iter().map(|it| format!("{} {}\n", id_of(it), it["geometry"])).collect();
    assert_same_lines(&ours, &theirs);
}

/// What a store can know of each row, by the row's key.
fn knowable(rows: Vec<Value>) -> BTreeMap<String, Value> {
    let keyed = rows.into_iter().map(|mut row| {
        row["minor_version"].take();
        (brief(std::slice::from_ref(&row), "type id version valid_from action").concat(), row)
    });
    keyed.collect()
}

#[track_caller]
fn assert_same_rows(of_store: Vec<Value>, of_history: Vec<Value>) {
    let counted = of_store.iter().zip(&of_history).filter(|(own, _)| !own["minor_version"].is_null());
    let miscounted = counted.filter(|(own, other)| own["minor_version"] != other["minor_version"]).count();
    let text = |rows| knowable(rows).into_iter().map(|(key, row)| format!("{key} {row}\n")).collect::<String>();
    assert_same_lines(&text(of_store), &text(of_history));
    assert_eq!(miscounted, 0);
}

#[test]
fn in_a_random_world_the_rows_equal_the_export_and_the_store_gives_those_of_the_history() {
    for seed in 0..4 {
        let site = Site::empty();
        let mut world = World::new(seed, 80, Quirks::planet());
        let start = world.now();
        let mut history = History::of(world.objects());
        let stream = Stream::new(site.path("stream"));
        stream.publish(0, start, &[]);
        site.write("base.osm.opl", &history.opl());
        let mut instants = Vec::new();
        for sequence in 1..=6 {
            let diff = world.edit(40);
            history.apply(&diff);
            stream.publish(sequence, world.now(), &diff);
            instants.push(world.now().to_string());
        }
        site.write("h.osh.opl", &history.opl());
        site.output("import base.osm.opl s.tide");
        site.output("update s.tide --server stream --from 0");

        let all = rows(&site, "h.osh.opl");
        assert!(all.iter().any(|row| row["action"] == "indirect"));
        assert_rule_holds(&site, "h.osh.opl", &all, &instants[5]);
        assert_same_rows(rows(&site, "s.tide --since rev:0"), rows(&site, &format!("h.osh.opl --since {start}")));
    }
}

/// A store of Andorra at the first of the cuts, with a diff from each cut to the next.
pub fn andorra_cut_at(cuts: &[&str]) -> Site {
    let site = Site::empty();
    std::fs::copy(shared_data("history/andorra.osh.pbf"), site.path("h.osh.pbf")).unwrap();
    let stream = Stream::new(site.path("stream"));
    let times = Vec::from_iter(cuts.iter().map(|cut| cut.parse::<Timestamp>().unwrap()));
    stream.publish(0, times[0], &[]);
    for (sequence, [from, to]) in (1..).zip(times.array_windows()) {
        // It also has the versions that were there at its start, as an overlap would.
        let diff = site.path("stream").join(diff_path(sequence));
        site.osmium(&format!("time-filter h.osh.pbf {from} {to} -O -o")).arg(diff).succeeds();
        stream.write_state(sequence, *to);
        stream.write_root_state(sequence, *to);
    }
    site.output(&format!("time-filter h.osh.pbf {} -o base.osm.pbf", times[0]));
    site.output("import base.osm.pbf s.tide");
    site.output("update s.tide --server stream --from 0");
    site
}

#[test]
#[ignore = "needs ../shared/data"]
fn andorra_equals_its_exports_and_a_store_that_is_given_its_second_half() {
    let site = andorra_cut_at(&["2016-06-01", "2016-09-01", "2017-01-01", "2030-01-01"]);
    let all = rows(&site, "h.osh.pbf");
    for instant in ["2010-01-01T00:00:00Z", "2013-01-01T00:00:00Z", "2017-01-01T00:00:00Z"] {
        assert_rule_holds(&site, "h.osh.pbf", &all, instant);
    }
    assert_same_rows(rows(&site, "s.tide --since rev:0"), rows(&site, "h.osh.pbf --since 2016-06-01"));
    let middle = rows(&site, "h.osh.pbf --since 2016-09-01 --until 2017-01-01");
    assert_same_rows(rows(&site, "s.tide --since 1 --until 2"), middle);

    let stock = |filter: &str| {
        let words = "stats h.osh.pbf --json --every 1y --since 2017-01-01 --until 2017-01-01 --filter";
        site.osmtide(words).arg(filter).succeeds().json()
    };
    assert!((stock("w/highway")["length_km"].as_f64().unwrap() - 1544.0).abs() < 5.0);
    assert!(stock("wr/building")["count"].as_u64().unwrap().abs_diff(1944) < 5);
}

#[test]
fn a_store_credits_each_version_to_its_own_author_and_blames_nobody_for_the_rest() {
    let mut site = Site::of_opl(
        "n1 v1 c1 t2029-01-01T00:00:00Z i1 uann Tname=Good x1 y1
         n2 v4 c1 t2029-01-01T00:00:00Z i1 uann Tname=Edge x2 y2",
    );
    site.edit(
        "n1 v2 c2 t2030-01-01T10:00:00Z i2 uvandal Tname=Bad x1 y1
         n1 v3 c3 t2030-01-01T11:00:00Z i3 ubob Tname=Bad,ele=5 x1 y1
         n2 v4 dD c1 t2029-01-01T00:00:00Z i1 uann
         n3 v1 c2 t2030-01-01T10:00:00Z i2 uvandal Tname=Spam x3 y3
         n3 v2 dD c3 t2030-01-01T11:00:00Z i3 ubob",
    );
    site.edit(
        "n1 v3 c3 t2030-01-01T11:00:00Z i3 ubob Tname=Bad,ele=5 x1 y1
         n2 v4 c1 t2029-01-01T00:00:00Z i1 uann Tname=Edge x2 y2",
    );
    assert_eq!(
        brief(&rows(&site, "s.tide --since rev:0"), "id version action user cause valid_from"),
        [
            "1 2 modify vandal null 2030-01-01T10:00:00Z",
            "1 3 modify bob null 2030-01-01T11:00:00Z",
            "2 4 delete null regional 2030-01-02",
            "2 4 create null regional 2030-01-03",
            "3 1 create vandal null 2030-01-01T10:00:00Z",
            "3 2 delete bob null 2030-01-01T11:00:00Z",
        ]
    );
    site.output("repair s.tide --from base.osm.pbf --force");
    assert_eq!(brief(&rows(&site, "s.tide --since rev:2"), "id version user cause"), ["1 1 null repair"]);
    site.osmtide("edits s.tide").exits(2).says("--since rev:0");
}

#[test]
fn data_without_authors_is_said_to_be_so_once() {
    let mut site = Site::of_opl("n1 v1 Ta=b x1 y1");
    site.edit("n1 v2 Ta=c x1 y1\nn2 v1 Ta=c x1 y1");
    let outcome = site.osmtide("edits s.tide --since rev:0").succeeds();
    assert_eq!(outcome.stderr.matches("names no authors").count(), 1);
}
