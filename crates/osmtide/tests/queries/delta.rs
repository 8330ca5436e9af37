//! `delta`, as the `deltalake` package, Polars and DuckDB read it.

use std::fs;

use osmtide_testkit::{Program, shared_data};
use serde_json::Value;

use crate::edits::andorra_cut_at;
use crate::support::Site;

const TOWN: &str = "
    n1 v1 x1 y1
    n2 v1 x1.01 y1
    n3 v1 Tamenity=cafe,seats=12,addr:street=Quay x1.02 y1.01
    w1 v1 Thighway=path,maxspeed=10%20%mph Nn1,n2
";

/// `rows` gives the sorted rows of a table, and `same` compares a version with an exported file.
const PRELUDE: &str = r#"
import json, os, sys, duckdb, polars, pyarrow, pyarrow.parquet as parquet
from deltalake import DeltaTable
def rows(table):
    return sorted((list(row.values()) for row in table.to_pylist()), key=str)
def same(version, file):
    ours, theirs = rows(DeltaTable("t", version=version).to_pyarrow_table()), rows(parquet.read_table(file))
    assert ours == theirs and ours, (version, len(ours), len(theirs))
"#;

/// The library's threads can abort an interpreter that shuts down.
fn python(site: &Site, program: &str) -> String {
    site.python(&format!("{PRELUDE}{program}\nsys.stdout.flush()\nos._exit(0)")).trim().to_owned()
}

fn sync(site: &Site, options: &str) -> Value {
    site.osmtide("delta s.tide -o t --json").args(options).succeeds().json()
}

fn assert_equals_export(site: &Site, version: &Value, options: &str) {
    site.output(&format!("export s.tide -O -o e.parquet {options}"));
    python(site, &format!("same({version}, 'e.parquet')"));
}

fn grid(side: u32, version: u32) -> String {
    let node = |id: u32| format!("n{id} v{version} Tref={} x{} y{}\n", id * 7919 % 10007, id % side, id / side);
    (1..=side * side).map(node).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn after_real_edits_each_version_equals_the_export_at_its_revision() {
    let site = Site::empty();
    let stream = shared_data("streams/monaco-2021-08");
    site.osmtide("import").arg(stream.join("base.osm.pbf")).arg("s.tide").succeeds();
    let update = |options: &str| site.osmtide("update s.tide --server").arg(stream.join("stream")).args(options).run();
    let mut versions = vec![sync(&site, "--file-size 0.03 --metadata")];
    for options in ["--size 0", "--size 0", "--size 0", ""] {
        update(options);
        versions.push(sync(&site, "--metadata"));
    }
    assert!(versions[4]["version"].as_u64() > Some(1) && versions[0]["files"].as_u64() > Some(20));
    for summary in &versions {
        site.output(&format!("export s.tide --metadata --at rev:{} -O -o e.parquet", summary["revision"]));
        python(&site, &format!("same({}, 'e.parquet')", summary["version"]));
    }
    let counts = r#"
table = DeltaTable("t")
features = table.to_pyarrow_dataset()
print(json.dumps([
    len(polars.read_delta("t")),
    duckdb.sql("SELECT count(*) FROM features").fetchall()[0][0],
    duckdb.read_parquet(table.file_uris()).count("*").fetchall()[0][0],
]))"#;
    assert_eq!(python(&site, counts), format!("[{0}, {0}, {0}]", versions[4]["rows"]));
    site.output("delta s.tide -o t --verify");
}

#[test]
fn a_sync_rewrites_only_the_files_with_changed_rows_and_splits_and_joins_them() {
    let mut site = Site::of_opl(&grid(60, 1));
    let first = sync(&site, "--file-size 0.02");
    assert!(first["files"].as_u64() > Some(5), "{first}");
    site.edit("n70 v2 Tref=new x10 y1\nn71 v2 Tref=2057 x11 y1");
    assert_eq!(sync(&site, "")["files_written"], 1);
    assert_eq!(sync(&site, "")["committed"], false);

    let crowd = (1..3000).map(|id| format!("n{} v1 Tref={} x5.{id:04} y5\n", 10_000 + id, id * 7919));
    site.edit(&crowd.collect::<String>());
    let grown = sync(&site, "");
    assert!(grown["files"].as_u64() > first["files"].as_u64() && grown["rebuilt"].is_null());
    let sizes = fs::read_dir(site.path("t")).unwrap().map(|file| file.unwrap().path());
    let sizes =
        sizes.filter(|path| path.extension().is_some_and(|it| it == "parquet")).map(|it| it.metadata().unwrap().len());
    assert!(sizes.max() <= Some(20_000));
    assert_equals_export(&site, &grown["version"], "");

    let gone = (1..=3600).chain(10_001..13_000).filter(|id| id % 100 != 0).map(|id| format!("n{id} v3 dD\n"));
    site.edit(&gone.collect::<String>());
    let shrunk = sync(&site, "--file-size 0.1");
    assert!(shrunk["files"].as_u64() < Some(4), "{shrunk}");
    assert_equals_export(&site, &shrunk["version"], "");
    site.output("delta s.tide -o t --verify");
}

#[test]
fn the_statistics_in_the_log_let_a_box_skip_most_files() {
    let site = Site::of_opl(&grid(80, 1));
    let files = sync(&site, "--file-size 0.02")["files"].as_u64().unwrap();
    let program = r#"
files = pyarrow.table(DeltaTable("t").get_add_actions(flatten=True))
print(duckdb.sql('''SELECT count(*) FROM files WHERE "min.bbox.xmin" <= 31 AND "max.bbox.xmax" >= 30
    AND "min.bbox.ymin" <= 31 AND "max.bbox.ymax" >= 30''').fetchall()[0][0])"#;
    assert!((1..=files / 4).contains(&python(&site, program).parse().unwrap()));
}

#[test]
fn tags_become_typed_columns_and_other_options_need_a_rebuild() {
    let site = Site::of_opl(TOWN);
    let options = "--column seats:integer --column limit=maxspeed:speed --column street=addr:street -b 0,0,2,2";
    sync(&site, options);
    let table = r#"print(polars.read_delta("t").sort("osm_id").select("osm_type", "seats", "limit", "street").rows())"#;
    assert_eq!(python(&site, table), "[('way', None, 16.09344, None), ('node', 12, None, 'Quay')]");
    site.output("delta s.tide -o t --verify");

    site.osmtide("delta s.tide -o t --filter highway").exits(4).says("--filter differs");
    assert_equals_export(&site, &sync(&site, "--rebuild --filter highway")["version"], "--filter highway");
    site.osmtide("delta s.tide -o u --column Tags").exits(2).says("is taken");
    site.osmtide("delta s.tide -o u --column lanes:int").exits(2).says("integer");
}

#[test]
fn checkpoints_let_old_versions_go() {
    let mut site = Site::of_opl(TOWN);
    for version in 2..14 {
        sync(&site, if version < 13 { "" } else { "--keep 0s" });
        site.edit(&format!("n3 v{version} Tseats={version} x1 y1"));
    }
    let last = sync(&site, "--keep 0s");
    let names = |folder| Vec::from_iter(fs::read_dir(site.path(folder)).unwrap().map(|it| it.unwrap().file_name()));
    // The checkpoint of version 10, its pointer, and three commits.
    assert_eq!(names("t/_delta_log").len(), 5);
    assert_eq!(names("t").iter().filter(|name| name.to_string_lossy().ends_with(".parquet")).count(), 1);
    assert_equals_export(&site, &last["version"], "");
    let position = r#"table = DeltaTable("t"); print(table.transaction_version("osmtide"), json.loads(next(table.history(1))["userMetadata"])["timestamp"])"#;
    assert_eq!(python(&site, position), "12 2030-01-13T00:00:00Z");
}

#[test]
fn another_writers_commit_stops_it() {
    let mut site = Site::of_opl(TOWN);
    sync(&site, "");
    python(&site, r#"DeltaTable("t").delete("osm_id = 3")"#);
    let theirs = site.read("t/_delta_log/00000000000000000001.json");
    site.edit("n3 v2 Ta=b x1 y1");
    site.osmtide("delta s.tide -o t").exits(4).says("another writer has made version 1");
    site.osmtide("delta s.tide -o t --verify").exits(4).says("another writer");
    assert_eq!(site.read("t/_delta_log/00000000000000000001.json"), theirs);
}

#[test]
fn after_a_restore_features_are_mended_and_edits_are_refused() {
    let mut site = Site::of_opl(&grid(40, 1));
    site.output("backup s.tide -o backup.tide");
    sync(&site, "--file-size 0.02");
    site.edit("n70 v2 Tref=new x30 y1");
    sync(&site, "");
    site.output("delta s.tide -o edits --table edits");
    Program::new("cp").args("backup.tide s.tide").within(site.path("")).succeeds();

    let mended = sync(&site, "");
    assert_eq!([&mended["version"], &mended["files_written"]], [2, 1]);
    assert_equals_export(&site, &mended["version"], "");
    site.osmtide("delta s.tide -o edits --table edits").exits(4).says("cannot be mended");
}

#[test]
fn a_damaged_file_is_found_and_mended() {
    let site = Site::of_opl(TOWN);
    sync(&site, "");
    let files = fs::read_dir(site.path("t")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.to_string_lossy().ends_with(".parquet")).for_each(|path| fs::write(path, "x").unwrap());
    assert_eq!(site.osmtide("delta s.tide -o t --verify --json").exits(1).json()["missing"], 2);
    assert_equals_export(&site, &sync(&site, "--rebuild")["version"], "");
}

#[test]
fn edits_are_appended_and_their_small_files_joined() {
    let mut site = Site::of_opl(TOWN);
    for version in 2..21 {
        site.edit(&format!("n3 v{version} Tseats={version} x1 y1"));
        sync(&site, "--table edits");
    }
    let program = r#"
table = DeltaTable("t")
print(sorted(table.to_pyarrow_table()["version"].to_pylist()) == list(range(2, 21)), len(table.file_uris()))
print("valid_to" in table.schema().to_arrow().names)"#;
    assert_eq!(python(&site, program), "True 4\nFalse");
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_store_carries_on_from_a_history_with_no_edit_twice_or_missing() {
    let site = andorra_cut_at(&["2016-06-01", "2016-09-01", "2030-01-01"]);
    site.output("edits h.osh.pbf -o all.parquet");
    let program = r#"
columns = ["type", "id", "version", "action", "valid_from", "user", "length_m"]
assert rows(DeltaTable("t").to_pyarrow_table(columns=columns)) == rows(parquet.read_table("all.parquet", columns=columns))"#;
    site.output("time-filter h.osh.pbf 2000-01-01 2016-07-15 -o july.osh.pbf");
    sync(&site, "--table edits --history july.osh.pbf");
    python(&site, program);

    site.output("time-filter h.osh.pbf 2000-01-01 2016-03-01 -o march.osh.pbf");
    site.osmtide("delta s.tide -o u --table edits --history march.osh.pbf").exits(4).says("leaves a gap");
}
