//! Overlapping regions as the sources of one store, against `osmium merge`.

use osmtide_model::{ErrorKind, Progress, Sequence, StreamUrl, Timestamp};
use osmtide_replication::ledger::Event;
use osmtide_replication::{SourcesUpdate, StreamPoint, UpdateOptions};
use osmtide_store::{NewSource, Point, ReplicaOptions, StoreReplica, import_sources};
use osmtide_testkit::{
    Called, Fault, Program, Publisher, REGIONS, Scene, Stream, assert_same_lines, call, shared_data,
};

use crate::replicas::{REPLAYED, disagreements, ledger, objects, overwriting, replay, replica, verified};
use crate::scenes::{STORE, open};
use crate::updating::quick_requests;

/// Updates every source, and fails if any of them does.
fn update_sources(scene: &Scene, options: &UpdateOptions) -> Called<()> {
    call(|| {
        let mut store = StoreReplica::open(scene.path(STORE), ReplicaOptions::default())?;
        let mut update = SourcesUpdate::new(&store, None, &quick_requests(), options, None)?;
        update.run(&mut store, &mut drop)?;
        update.failure().map_or(Ok(()), Err)
    })
}

/// The sequence of each source, after checking the store in full.
fn sequences(scene: &Scene) -> Vec<u32> {
    let sources = replica(scene, STORE).verify(&Progress::default()).unwrap().sources;
    sources.iter().map(|source| source.claim.sequence.unwrap().0).collect()
}

#[test]
fn an_update_goes_on_without_a_source_that_fails_and_the_ledger_replays_each() {
    let site = Publisher::new(3);
    let scene = &site.scene;
    let sources = REGIONS.map(|region| NewSource {
        file: scene.path(&format!("site/{region}-latest.osm.pbf")),
        server: Some(StreamUrl::new(&site.url(&format!("{region}-updates")))),
        ..NewSource::default()
    });
    import_sources(&sources, &scene.path(STORE), &Default::default()).unwrap();
    REGIONS.into_iter().for_each(|region| (101..=103).for_each(|sequence| site.publish(region, sequence)));
    site.server.fail_always("west-updates/000/000/102.osc.gz", Fault::Status(500));
    update_sources(scene, &UpdateOptions::default()).fails(ErrorKind::Network).says("source west");
    assert_eq!(sequences(scene), [103, 101]);
    let position = verified(scene, STORE);
    assert_eq!(position.sequence, None);
    assert_eq!(position.timestamp, Some(site.time(101)));

    site.server.heal();
    update_sources(scene, &UpdateOptions::default()).succeeds();
    assert_eq!(sequences(scene), [103, 103]);
    assert_same_lines(&objects(scene, STORE), &site.merged(&REGIONS, 103));
    let of_west = ledger(scene, STORE).into_iter().filter(|entry| entry.source.as_deref() == Some("west"));
    assert_eq!(of_west.filter(|entry| matches!(entry.event, Event::Diff(_))).count(), 3);

    call(|| open(scene).resolve(Point::Sequence(Sequence(103)))).fails(ErrorKind::Usage).says("several sources");
    let mut to_a_sequence = UpdateOptions::default();
    to_a_sequence.until = Some(StreamPoint::Sequence(Sequence(103)));
    update_sources(scene, &to_a_sequence).fails(ErrorKind::Usage).says("--source");

    replay(scene, "site/west-latest.osm.pbf", STORE, 102).succeeds();
    assert_same_lines(&objects(scene, REPLAYED), &site.extract("west", 102).opl());
}

#[test]
#[ignore = "needs ../shared/data"]
fn overlapping_parts_of_real_snapshots_equal_their_merge_in_little_more_space() {
    let scene = Scene::new(0);
    let osmium = |words: &str| Program::osmium(words).within(scene.path(""));
    let dates = ["2021-04-21", "2023-12-26", "2026-03-10"];
    let boxes = ["7.3,43.6,7.421,43.9", "7.419,43.6,7.43,43.9", "7.428,43.6,7.6,43.9"];
    for (part, bounds) in boxes.into_iter().enumerate() {
        let stream = Stream::new(scene.path(&format!("stream{part}")));
        for (sequence, date) in (0..).zip(dates) {
            let time: Timestamp = date.parse().unwrap();
            let fields = [format!("sequence_number={sequence}"), format!("timestamp={time}")];
            let fields = fields.into_iter().chain([format!("base_url=file://{}", stream.folder().display())]);
            let cut = osmium(&format!("extract -b {bounds} -o p{part}.{sequence}.osm.pbf"));
            let cut = fields.fold(cut, |cut, field| cut.arg(format!("--output-header=osmosis_replication_{field}")));
            cut.arg(shared_data(&format!("snapshots/monaco-{date}.osm.pbf"))).succeeds();
            stream.publish(sequence, time, &[]);
            if sequence > 0 {
                let files = format!("p{part}.{}.osm.pbf p{part}.{sequence}.osm.pbf", sequence - 1);
                osmium(&format!("derive-changes -O {files} -o stream{part}/000/000/00{sequence}.osc.gz")).succeeds();
            }
        }
    }
    let parts = |sequence| [0, 1, 2].map(|part| format!("p{part}.{sequence}.osm.pbf"));
    let import = |files: &[String]| {
        let sources = files.iter().map(|file| NewSource { file: scene.path(file), ..NewSource::default() });
        import_sources(&Vec::from_iter(sources), &scene.path(STORE), &overwriting()).unwrap()
    };
    import(&parts(0));
    update_sources(&scene, &UpdateOptions::default()).succeeds();
    let merged = "merged.osm.pbf".to_owned();
    osmium(&format!("merge {} -o {merged}", parts(2).join(" "))).succeeds();
    assert!(disagreements(&scene, STORE, &scene.path(&merged)).succeeds().is_empty());

    let ratio = import(&parts(2)).bytes as f64 / import(&[merged]).bytes as f64;
    assert!(ratio <= 1.03, "{ratio}");
}
