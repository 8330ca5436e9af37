//! A build's hold, and a build that an earlier osmtide wrote.

use osmtide_store::{Revision, Store};
use osmtide_testkit::{Program, repository};
use serde_json::json;

use crate::support::{CROSSING, Town, assert_same_build, manifest};

#[test]
fn a_build_by_hand_holds_its_place_in_the_feed() {
    let mut town = Town::new(CROSSING);
    town.osmtide("update s.tide --retain 0s").succeeds();
    let revision = town.build("-o g").succeeds().json()["revision"].as_u64().unwrap();
    (2..5).for_each(|version| town.edit(&format!("n6 v{version} x10.02{version} y50.010")));
    let holds = Store::open(town.path("s.tide")).unwrap().holds().unwrap();
    assert_eq!(Vec::from_iter(holds.iter().map(|hold| hold.revision)), [Revision(revision)]);
    assert_eq!(town.build("-o g").succeeds().json()["from_scratch"], json!(null));
}

/// `format-1/README.md` says what the fixture is.
#[test]
fn a_build_of_the_first_release_opens_and_says_why_it_is_built_again() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = repository().join("crates/osmtide/tests/routing/format-1/town.tar.gz");
    Program::new("tar").arg("-xzf").arg(fixture).within(&folder).succeeds();
    let osmtide = |words: &str| Program::osmtide(words).within(&folder);
    osmtide("routing compare g g").succeeds();
    osmtide("routing route g n1 n9").exits(2).says("without turns");
    let built = osmtide("routing build s.tide -o g --json").succeeds();
    built.says("without the table of turns").says("the built-in profile car was corrected");
    let ferry = &manifest(&folder.path().join("g"))["partitions"][1];
    assert_eq!(ferry["summary"]["centiseconds"], 2 * 120_000);

    osmtide("update s.tide --from 100 --server").arg(repository().join("examples/stream")).succeeds();
    assert_eq!(osmtide("routing build s.tide -o g --json").succeeds().json()["from_scratch"], json!(null));
    osmtide("routing build s.tide -o scratch").succeeds();
    assert_same_build(&folder.path().join("g"), &folder.path().join("scratch"), "carried on");
}
