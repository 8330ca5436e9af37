//! Files that other tools wrote, and the public cases for the XML format.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_testkit::{Program, assert_same_lines, osmium_opl, shared_data};
use tempfile::TempDir;

/// Files that osmium refuses too, and what our message must say.
const REFUSED: [(&str, &str); 1] = [("overpass-tokyodo.osm", "member")];

fn entries(folder: &Path) -> Vec<PathBuf> {
    let paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    paths
}

fn cat(file: &Path) -> Program {
    println!("{}", file.display());
    Program::osmtide("cat -f opl").arg(file)
}

#[test]
#[ignore = "needs ../shared/data"]
fn every_writers_file_reads_as_osmium_reads_it_or_is_refused_for_a_stated_reason() {
    for file in ["writers", "diffs"].into_iter().flat_map(|folder| entries(&shared_data(folder))) {
        match REFUSED.iter().find(|(name, _)| file.ends_with(name)) {
            Some((name, reason)) => drop(cat(&file).exits(2).says(name).says(reason)),
            None => assert_same_lines(&cat(&file).succeeds().stdout, &osmium_opl(&file)),
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_survives_our_writers() {
    let folder = TempDir::new().unwrap();
    for (source, copy) in [
        ("writers/gibraltar.osm.pbf", "a.osm.pbf"),
        ("writers/gibraltar.osm.pbf", "a.osm"),
        ("writers/planet-dump-ng-history.osh.pbf", "a.osh.pbf"),
        ("diffs/planet-minute-2024.osc.gz", "a.osc.gz"),
    ] {
        let source = shared_data(source);
        let copy = folder.path().join(copy);
        Program::osmtide("cat").arg(&source).arg("-o").arg(&copy).succeeds();
        assert_same_lines(&osmium_opl(copy), &osmium_opl(source));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_xml_cases_of_osm_testdata_give_their_expected_results() {
    for case in entries(&shared_data("osm-testdata/xml/data")) {
        let file = entries(&case).into_iter().find(|path| path.file_prefix().unwrap() == "data").unwrap();
        // The case of the old version 0.5 leaves the result open, and only 0.6 is read.
        if fs::read_to_string(case.join("result")).is_ok_and(|result| result.trim() == "valid") {
            assert_same_lines(&cat(&file).succeeds().stdout, &osmium_opl(&file));
        } else {
            cat(&file).exits(2).says("data.osm");
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn fileinfo_gives_osmiums_values() {
    crate::fileinfo::assert_same_as_osmium(&shared_data("streams/monaco-2021-08/base.osm.pbf"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_file_that_only_claims_to_be_sorted_is_refused_as_a_base() {
    let scene = osmtide_testkit::Scene::new(1);
    scene.write(crate::REPLICA, fs::read(shared_data("writers/oshdb-sample-unsorted.osm.pbf")).unwrap());
    crate::assert_refused(&scene, "--server stream --from 100", 2).says("sort");
}
