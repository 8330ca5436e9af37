//! Tables of features.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::Duration;

use osmtide_delta::{Delta, Summary, Table, TableContent, TagColumn, Verdict, verify};
use osmtide_export::{Export, FeatureFormat, FeatureWriter, Layout};
use osmtide_fixtures::{Town, update};
use osmtide_formats::Sink;
use osmtide_model::{ErrorKind, Progress, TagFilter};
use osmtide_store::{ImportOptions, Retention, import};
use osmtide_testkit::stream::{ROOT_STATE, state_path};
use osmtide_testkit::{Called, Folder, Stream, call, shared_data};

use crate::support::{TOWN, python, store_beside, sync, table};

fn features(town: &Town) -> Delta {
    table(town.path("t"), Table::Features)
}

/// Syncs with a new size for the files, which the table remembers.
fn sync_with_file_bytes(town: &Town, bytes: u64) -> Summary {
    sync(&Delta { file_bytes: Some(bytes), ..features(town) }).succeeds()
}

fn verdict(table: &Delta) -> Called<Verdict> {
    call(|| verify(&store_beside(table)?, &table.folder, &Progress::default()))
}

fn parquet_files(table: &Delta) -> Vec<PathBuf> {
    let paths = fs::read_dir(&table.folder).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "parquet")).collect()
}

/// Compares the version that a sync left with all features at its revision.
fn assert_equals_export(table: &Delta, synced: &Summary) {
    assert_equals(table, synced, &Export::default(), Layout::default());
}

fn assert_equals(table: &Delta, synced: &Summary, export: &Export, layout: Layout) {
    let view = store_beside(table).unwrap().view(synced.revision).unwrap();
    let sink = Sink::create(Some(&table.folder.with_file_name("e.parquet")), true).unwrap();
    let mut writer = FeatureWriter::new(sink, FeatureFormat::GeoParquet, layout).unwrap();
    export.of_view(&view, |features| writer.write(features)).unwrap();
    writer.finish().unwrap();
    python(table, &format!("same({}, 'e.parquet')", synced.version));
}

fn grid(side: u32, version: u32) -> String {
    let node = |id: u32| format!("n{id} v{version} Tref={} x{} y{}\n", id * 7919 % 10007, id % side, id / side);
    (1..=side * side).map(node).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn after_real_edits_each_version_equals_the_export_at_its_revision() {
    let folder = Folder::new();
    let monaco = shared_data("streams/monaco-2021-08");
    import(&monaco.join("base.osm.pbf"), &folder.path("s.tide"), &ImportOptions::default()).unwrap();
    // The real diffs, under a root state that says how far to go.
    let stream = Stream::new(folder.path("stream"));
    symlink(monaco.join("stream/000"), folder.path("stream/000")).unwrap();

    let mut table = table(folder.path("t"), Table::Features);
    table.content = TableContent::new(Table::Features, &[], None, true, &[]).unwrap();
    table.file_bytes = Some(30_000);
    let mut versions = vec![sync(&table).succeeds()];
    table.file_bytes = None;
    for head in [3048, 3049, 3050, 3076] {
        stream.write(ROOT_STATE, stream.read(&state_path(head)));
        update(&folder.path("s.tide"), stream.folder(), None);
        versions.push(sync(&table).succeeds());
    }
    assert!(versions[4].version > 1 && versions[0].files > 20);
    for synced in &versions {
        assert_equals(&table, synced, &Export::default(), Layout { metadata: true, ..Layout::default() });
    }
    let counts = r#"
table = DeltaTable("t")
features = table.to_pyarrow_dataset()
print(json.dumps([
    len(polars.read_delta("t")),
    duckdb.sql("SELECT count(*) FROM features").fetchall()[0][0],
    duckdb.read_parquet(table.file_uris()).count("*").fetchall()[0][0],
]))"#;
    assert_eq!(python(&table, counts), format!("[{0}, {0}, {0}]", versions[4].rows));
    assert!(verdict(&table).succeeds().equal);
}

#[test]
fn a_sync_rewrites_only_the_files_with_changed_rows_and_splits_and_joins_them() {
    let mut town = Town::new(&grid(60, 1));
    let table = features(&town);
    let first = sync_with_file_bytes(&town, 20_000);
    assert!(first.files > 5, "{first:?}");
    town.edit("n70 v2 Tref=new x10 y1\nn71 v2 Tref=2057 x11 y1");
    assert_eq!(sync(&table).succeeds().files_written, 1);
    assert!(!sync(&table).succeeds().committed);

    let crowd = (1..3000).map(|id| format!("n{} v1 Tref={} x5.{id:04} y5\n", 10_000 + id, id * 7919));
    town.edit(&crowd.collect::<String>());
    let grown = sync(&table).succeeds();
    assert!(grown.files > first.files && grown.rebuilt.is_none());
    let largest = parquet_files(&table).iter().map(|file| file.metadata().unwrap().len()).max();
    assert!(largest <= Some(20_000));
    assert_equals_export(&table, &grown);

    let gone = (1..=3600).chain(10_001..13_000).filter(|id| id % 100 != 0).map(|id| format!("n{id} v3 dD\n"));
    town.edit(&gone.collect::<String>());
    let shrunk = sync_with_file_bytes(&town, 100_000);
    assert!(shrunk.files < 4, "{shrunk:?}");
    assert_equals_export(&table, &shrunk);
    assert!(verdict(&table).succeeds().equal);
}

#[test]
fn the_statistics_in_the_log_let_a_box_skip_most_files() {
    let town = Town::new(&grid(80, 1));
    let files = sync_with_file_bytes(&town, 20_000).files;
    let program = r#"
files = pyarrow.table(DeltaTable("t").get_add_actions(flatten=True))
print(duckdb.sql('''SELECT count(*) FROM files WHERE "min.bbox.xmin" <= 31 AND "max.bbox.xmax" >= 30
    AND "min.bbox.ymin" <= 31 AND "max.bbox.ymax" >= 30''').fetchall()[0][0])"#;
    assert!((1..=files / 4).contains(&python(&features(&town), program).parse().unwrap()));
}

#[test]
fn tags_become_typed_columns_and_other_options_need_a_rebuild() {
    let town = Town::new(TOWN);
    let columns = ["seats:integer", "limit=maxspeed:speed", "street=addr:street"].map(|text| text.parse().unwrap());
    let region = "0,0,2,2".parse().unwrap();
    let mut table = features(&town);
    table.content = TableContent::new(Table::Features, &[], Some(&region), false, &columns).unwrap();
    sync(&table).succeeds();
    let rows = r#"print(polars.read_delta("t").sort("osm_id").select("osm_type", "seats", "limit", "street").rows())"#;
    assert_eq!(python(&table, rows), "[('way', None, 16.09344, None), ('node', 12, None, 'Quay')]");
    assert!(verdict(&table).succeeds().equal);

    let highways = ["highway".to_owned()];
    table.content = TableContent::new(Table::Features, &highways, None, false, &[]).unwrap();
    sync(&table).fails(ErrorKind::Position).says("--filter differs");
    table.rebuild = true;
    let rebuilt = sync(&table).succeeds();
    let export = Export { filter: Some(TagFilter::new(&highways).unwrap()), ..Export::default() };
    assert_equals(&table, &rebuilt, &export, Layout::default());
}

#[test]
fn a_column_needs_a_free_name_and_a_known_type() {
    let with_column = |text: &str| {
        call(|| {
            let column: TagColumn = text.parse()?;
            TableContent::new(Table::Features, &[], None, false, &[column])
        })
    };
    with_column("Tags").fails(ErrorKind::Usage).says("is taken");
    with_column("lanes:int").fails(ErrorKind::Usage).says("integer");
}

#[test]
fn checkpoints_let_old_versions_go() {
    let mut town = Town::new(TOWN);
    let mut table = features(&town);
    for version in 2..14 {
        if version == 13 {
            table.keep = Retention::For(Duration::ZERO);
        }
        sync(&table).succeeds();
        town.edit(&format!("n3 v{version} Tseats={version} x1 y1"));
    }
    let last = sync(&table).succeeds();
    // The checkpoint of version 10, its pointer, and three commits.
    assert_eq!(fs::read_dir(town.path("t/_delta_log")).unwrap().count(), 5);
    assert_eq!(parquet_files(&table).len(), 1);
    assert_equals_export(&table, &last);
    let position = r#"table = DeltaTable("t"); print(table.transaction_version("osmtide"), json.loads(next(table.history(1))["userMetadata"])["timestamp"])"#;
    // A town starts at revision 1, so this is its twelfth diff.
    assert_eq!(python(&table, position), "13 2027-01-15T09:52:00Z");
}

#[test]
fn another_writers_commit_stops_it() {
    let mut town = Town::new(TOWN);
    let table = features(&town);
    sync(&table).succeeds();
    python(&table, r#"DeltaTable("t").delete("osm_id = 3")"#);
    let commit = town.path("t/_delta_log/00000000000000000001.json");
    let theirs = fs::read_to_string(&commit).unwrap();
    town.edit("n3 v2 Ta=b x1 y1");
    sync(&table).fails(ErrorKind::Position).says("another writer has made version 1");
    verdict(&table).fails(ErrorKind::Position).says("another writer");
    assert_eq!(fs::read_to_string(&commit).unwrap(), theirs);
}

#[test]
fn after_a_restore_features_are_mended_and_edits_are_refused() {
    let mut town = Town::new(&grid(40, 1));
    let features = features(&town);
    let edits = table(town.path("edits"), Table::Edits);
    store_beside(&features).unwrap().back_up(&town.path("backup.tide"), false, &Progress::default()).unwrap();
    sync_with_file_bytes(&town, 20_000);
    town.edit("n70 v2 Tref=new x30 y1");
    sync(&features).succeeds();
    sync(&edits).succeeds();
    fs::copy(town.path("backup.tide"), town.path("s.tide")).unwrap();

    let mended = sync(&features).succeeds();
    assert_eq!(mended.version, 2);
    assert_eq!(mended.files_written, 1);
    assert_equals_export(&features, &mended);
    sync(&edits).fails(ErrorKind::Position).says("cannot be mended");
}

#[test]
fn a_damaged_file_is_found_and_mended() {
    let town = Town::new(TOWN);
    let mut table = features(&town);
    sync(&table).succeeds();
    parquet_files(&table).iter().for_each(|file| fs::write(file, "x").unwrap());
    let found = verdict(&table).succeeds();
    assert!(!found.equal);
    assert_eq!(found.missing, 2);
    table.rebuild = true;
    assert_equals_export(&table, &sync(&table).succeeds());
}
