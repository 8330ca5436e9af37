//! `osmtide delta`: its options, what it prints and its exit codes.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::Site;

const TOWN: &str = "
    n1 v1 t2020-01-01T00:00:00Z Tamenity=cafe,seats=12 x1 y1
    n2 v1 t2020-01-01T00:00:00Z Tamenity=bench x1 y1
    n3 v1 t2020-01-01T00:00:00Z Tamenity=cafe x5 y5
";

fn sync(site: &Site, options: &str) -> Value {
    site.osmtide("delta s.tide -o t --json").args(options).succeeds().json()
}

fn parquet_files(site: &Site) -> Vec<PathBuf> {
    let paths = fs::read_dir(site.path("t")).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "parquet")).collect()
}

#[test]
fn options_choose_rows_and_columns_and_others_need_a_rebuild() {
    let site = Site::of_opl(TOWN);
    assert_eq!(sync(&site, "--metadata --column places=seats:integer -b 0,0,2,2")["rows"], 2);
    let first_commit = site.read("t/_delta_log/00000000000000000000.json");
    assert!(first_commit.contains("changeset") && first_commit.contains("places"), "{first_commit}");

    site.osmtide("delta s.tide -o t --filter seats").exits(4).says("--filter differs");
    assert_eq!(sync(&site, "--filter seats --rebuild --keep 0s")["rows"], 1);
    assert_eq!(parquet_files(&site).len(), 1, "the first version's file is not kept");
    site.osmtide("delta s.tide -o u --column Tags").exits(2).says("is taken");
    site.osmtide("delta s.tide -o u --column lanes:int").exits(2).says("integer");
}

#[test]
fn the_file_size_is_in_megabytes() {
    let node = |id: u32| format!("n{id} v1 Tref={} x{} y{}\n", id * 7919 % 10007, id % 40, id / 40);
    let site = Site::of_opl(&String::from_iter((1..=1600).map(node)));
    assert!(sync(&site, "--file-size 0.02")["files"].as_u64() > Some(1));
    assert!(parquet_files(&site).iter().all(|file| file.metadata().unwrap().len() <= 20_000));
}

#[test]
fn verify_answers_no_for_a_damaged_file() {
    let site = Site::of_opl(TOWN);
    sync(&site, "");
    site.output("delta s.tide -o t --verify");
    parquet_files(&site).iter().for_each(|file| fs::write(file, "x").unwrap());
    assert_eq!(site.osmtide("delta s.tide -o t --verify --json").exits(1).json()["missing"], 3);
}

#[test]
fn a_table_of_edits_starts_from_a_history() {
    let mut site = Site::of_opl(TOWN);
    site.write("h.osh.opl", &site.read("base.opl"));
    site.edit("n2 v2 t2030-01-01T12:00:00Z Tamenity=bin x1 y1");
    assert_eq!(sync(&site, "--table edits --history h.osh.opl")["rows"], 4);
}
