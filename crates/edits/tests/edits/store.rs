//! The edits of a store, against those of a history and against exported features.

use std::collections::BTreeMap;
use std::path::Path;

use osmtide_edits::{Choice, edits_of_store, questions};
use osmtide_export::{Export, FeatureFormat, FeatureWriter, Layout};
use osmtide_fixtures::objects;
use osmtide_formats::Sink;
use osmtide_geometry::LineRelation;
use osmtide_model::Sequence;
use osmtide_store::{Point, Revision, Step, Store};
use osmtide_testkit::model::History;
use osmtide_testkit::{Folder, Quirks, Stream, World, assert_same_lines};
use serde_json::Value;

use crate::inputs::{andorra_cut_at, make_store, open, table_writer, time};
use crate::support::{brief, json_lines, rows_of_history, tagged};

const IMPORT: Point = Point::Revision(Revision(0));

fn rows_of_store(folder: &Folder, since: Point, until: Option<Point>) -> Vec<Value> {
    let store = Store::open(folder.path("s.tide")).unwrap();
    let old = store.view(store.resolve(since).unwrap()).unwrap();
    let new = store.latest().unwrap();
    let step = Step::between(&old, &new).unwrap();
    let until = until.map(|point| store.resolve(point).unwrap());
    json_lines(|table| {
        table_writer(table).write_all(|each| edits_of_store(&store, &step, until, &Choice::default(), each)).unwrap();
    })
}

fn features_at(history: &Path, instant: &str) -> Vec<Value> {
    let export = Export { multilines: vec![LineRelation::Route], ..Export::default() };
    json_lines(|file| {
        let sink = Sink::create(Some(file), false).unwrap();
        let mut writer = FeatureWriter::new(sink, FeatureFormat::GeoJsonLines, Layout::default()).unwrap();
        export.of_lists(open(history).at(time(instant)), |features| writer.write(features)).unwrap();
        writer.finish().unwrap();
    })
}

/// The geometry of each object, by the rows that are valid at an instant and by an export.
fn assert_rule_holds(history: &Path, rows: &[Value], instant: &str) {
    let is_valid = |row: &&Value| {
        row["valid_from"].as_str().unwrap() <= instant && row["valid_to"].as_str().is_none_or(|end| instant < end)
    };
    let line = |kind: &Value, id: &Value, geometry: &Value| format!("{kind} {id} {geometry}\n");
    let of_row = |row: &Value| line(&row["type"], &row["id"], &row["geometry"]);
    let of_feature = |it: &Value| line(&it["properties"]["@type"], &it["properties"]["@id"], &it["geometry"]);
    let ours: String = rows.iter().filter(is_valid).filter(|row| !row["geometry"].is_null()).map(of_row).collect();
    let theirs: String = features_at(history, instant).iter().map(of_feature).collect();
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
        let folder = Folder::new();
        let mut world = World::new(seed, 80, Quirks::planet());
        let start = world.now();
        let mut history = History::of(world.objects());
        let stream = Stream::new(folder.path("stream"));
        stream.publish(0, start, &[]);
        folder.write("base.osm.opl", history.opl());
        let mut instants = Vec::new();
        for sequence in 1..=6 {
            let diff = world.edit(40);
            history.apply(&diff);
            stream.publish(sequence, world.now(), &diff);
            instants.push(world.now().to_string());
        }
        folder.write("h.osh.opl", history.opl());
        make_store(&folder, "base.osm.opl");

        let file = folder.path("h.osh.opl");
        let all = rows_of_history(&file, &Choice::default());
        assert!(all.iter().any(|row| row["action"] == "indirect"));
        assert_rule_holds(&file, &all, &instants[5]);
        let later = Choice { since: Some(start), ..Choice::default() };
        assert_same_rows(rows_of_store(&folder, IMPORT, None), rows_of_history(&file, &later));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn andorra_equals_its_exports_and_a_store_that_is_given_its_second_half() {
    let folder = andorra_cut_at(&["2016-06-01", "2016-09-01", "2017-01-01", "2030-01-01"]);
    let history = folder.path("h.osh.pbf");
    let all = rows_of_history(&history, &Choice::default());
    for instant in ["2010-01-01T00:00:00Z", "2013-01-01T00:00:00Z", "2017-01-01T00:00:00Z"] {
        assert_rule_holds(&history, &all, instant);
    }
    let later = Choice { since: Some(time("2016-06-01")), ..Choice::default() };
    assert_same_rows(rows_of_store(&folder, IMPORT, None), rows_of_history(&history, &later));
    let new_year = Some(time("2017-01-01"));
    let middle = Choice { since: Some(time("2016-09-01")), until: new_year, ..Choice::default() };
    let second_diff = rows_of_store(&folder, Point::Sequence(Sequence(1)), Some(Point::Sequence(Sequence(2))));
    assert_same_rows(second_diff, rows_of_history(&history, &middle));

    let stock = |filter| {
        let choice = Choice { since: new_year, until: new_year, ..tagged(filter) };
        let series = questions::series(open(&history), &choice, "1y".parse().unwrap()).unwrap();
        assert_eq!(series.len(), 1);
        series[0]
    };
    assert!((stock("w/highway").length_km - 1544.0).abs() < 5.0);
    assert!(stock("wr/building").count.abs_diff(1944) < 5);
}

#[test]
fn a_store_credits_each_version_to_its_own_author_and_blames_nobody_for_the_rest() {
    let base = "\
        n1 v1 c1 t2029-01-01T00:00:00Z i1 uann Tname=Good x1 y1\n\
        n2 v4 c1 t2029-01-01T00:00:00Z i1 uann Tname=Edge x2 y2\n";
    let first = "\
        n1 v2 c2 t2030-01-01T10:00:00Z i2 uvandal Tname=Bad x1 y1\n\
        n1 v3 c3 t2030-01-01T11:00:00Z i3 ubob Tname=Bad,ele=5 x1 y1\n\
        n2 v4 dD c1 t2029-01-01T00:00:00Z i1 uann\n\
        n3 v1 c2 t2030-01-01T10:00:00Z i2 uvandal Tname=Spam x3 y3\n\
        n3 v2 dD c3 t2030-01-01T11:00:00Z i3 ubob";
    let second = "\
        n1 v3 c3 t2030-01-01T11:00:00Z i3 ubob Tname=Bad,ele=5 x1 y1\n\
        n2 v4 c1 t2029-01-01T00:00:00Z i1 uann Tname=Edge x2 y2";
    let folder = Folder::new();
    folder.write("base.opl", base);
    let stream = Stream::new(folder.path("stream"));
    stream.publish(0, time("2030-01-01"), &[]);
    stream.publish(1, time("2030-01-02"), &objects(first));
    stream.publish(2, time("2030-01-03"), &objects(second));
    make_store(&folder, "base.opl");
    assert_eq!(
        brief(&rows_of_store(&folder, IMPORT, None), "id version action user cause valid_from"),
        [
            "1 2 modify vandal null 2030-01-01T10:00:00Z",
            "1 3 modify bob null 2030-01-01T11:00:00Z",
            "2 4 delete null regional 2030-01-02",
            "2 4 create null regional 2030-01-03",
            "3 1 create vandal null 2030-01-01T10:00:00Z",
            "3 2 delete bob null 2030-01-01T11:00:00Z",
        ]
    );
}
