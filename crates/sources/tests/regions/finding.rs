//! From what a person calls a source to its snapshot and its streams.

use std::fs;

use osmtide_model::ErrorKind;
use osmtide_testkit::{Program, Publisher, Scene, call, shared_data};

use crate::{finder, found, open};

#[test]
fn the_planet_follows_the_minutely_stream_with_days_and_hours_to_catch_up() {
    let site = Publisher::new(0);
    fs::create_dir(site.scene.path("site/pbf")).unwrap();
    site.scene.write("site/pbf/planet-latest.osm.pbf", site.scene.read(Scene::REPLICA));
    found(&site, &["Planet"], 0).warns("no published MD5").succeeds();
    let source = open(&site).sources().unwrap().remove(0);
    assert!(source.claim.server.unwrap().as_str().starts_with(&site.url("replication/minute")));
    let planet = finder(&site, 0).find("Planet").unwrap();
    assert_eq!(planet.catch_up, [site.url("replication/day"), site.url("replication/hour")]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_real_index_gives_regions_by_id_name_and_code() {
    let site = Publisher::new(0);
    let index =
        Program::new("gunzip").arg("-c").arg(shared_data("geofabrik/index-v1-nogeom.json.gz")).succeeds().stdout;
    site.scene.write("site/index.json", index.replace("https://download.geofabrik.de/", &site.url("")));
    let finder = finder(&site, 0);
    let index = finder.index().unwrap();
    assert_eq!(Vec::from_iter(index.search("georgia").iter().map(|region| &region.id)), ["georgia", "us/georgia"]);
    assert!(index.search("atlantis").is_empty());
    call(|| finder.find("georgia")).fails(ErrorKind::Usage).says("europe/georgia").says("us/georgia");
    call(|| finder.find("Lichtenstein")).fails(ErrorKind::Usage).says("did you mean liechtenstein");
    for (word, file) in [
        ("li", "europe/liechtenstein"),
        ("LIECHTENSTEIN", "europe/liechtenstein"),
        ("GE", "europe/georgia"),
        ("europe/georgia", "europe/georgia"),
        ("us-ga", "north-america/us/georgia"),
        ("Lower Silesian Voivodeship", "europe/poland/dolnoslaskie"),
    ] {
        // The site has only the index, so the error names the file that was asked for.
        found(&site, &[word], 0).fails(ErrorKind::Usage).says(format_args!("{file}-latest.osm.pbf"));
    }
}
