//! Files that other tools wrote, and the public cases for the XML format.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_model::ErrorKind;
use osmtide_testkit::{Folder, assert_same_lines, osmium_opl, shared_data};

use crate::support::{assert_reads_as_osmium, copy, read};

/// Files that osmium refuses too, and what our message must say.
const REFUSED: [(&str, &str); 1] = [("overpass-tokyodo.osm", "member")];

fn entries(folder: &Path) -> Vec<PathBuf> {
    let paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    paths
}

#[test]
#[ignore = "needs ../shared/data"]
fn every_writers_file_reads_as_osmium_reads_it_or_is_refused_for_a_stated_reason() {
    for file in ["writers", "diffs"].into_iter().flat_map(|folder| entries(&shared_data(folder))) {
        println!("{}", file.display());
        match REFUSED.iter().find(|(name, _)| file.ends_with(name)) {
            Some((name, reason)) => drop(read(&file).fails(ErrorKind::Input).says(name).says(reason)),
            None => assert_reads_as_osmium(&file),
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_survives_our_writers() {
    let folder = Folder::new();
    for (source, name) in [
        ("writers/gibraltar.osm.pbf", "a.osm.pbf"),
        ("writers/gibraltar.osm.pbf", "a.osm"),
        ("writers/planet-dump-ng-history.osh.pbf", "a.osh.pbf"),
        ("diffs/planet-minute-2024.osc.gz", "a.osc.gz"),
    ] {
        let source = shared_data(source);
        copy(&source, &folder.path(name)).succeeds();
        assert_same_lines(&folder.opl(name), &osmium_opl(source));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_xml_cases_of_osm_testdata_give_their_expected_results() {
    for case in entries(&shared_data("osm-testdata/xml/data")) {
        let file = entries(&case).into_iter().find(|path| path.file_prefix().unwrap() == "data").unwrap();
        println!("{}", file.display());
        // The case of the old version 0.5 leaves the result open, and only 0.6 is read.
        if fs::read_to_string(case.join("result")).is_ok_and(|result| result.trim() == "valid") {
            assert_reads_as_osmium(&file);
        } else {
            read(&file).fails(ErrorKind::Input).says("data.osm");
        }
    }
}
