//! The downloads behind a new store or a repair.

use osmtide_model::ErrorKind;
use osmtide_replication::RepairOptions;
use osmtide_sources::{Snapshot, repair_from};
use osmtide_testkit::{Fault, Publisher};

use crate::{STORE, assert_store, found, requests};

const EAST: &str = "east-latest.osm.pbf";

#[test]
fn a_cut_download_is_resumed_within_a_run_and_by_the_next() {
    let site = Publisher::new(0);
    site.server.fail_always(EAST, Fault::RangesThenCut);
    found(&site, &["east"], 0).fails(ErrorKind::Network).says("broke off");
    assert!(!site.scene.path(STORE).exists());
    site.server.heal();
    site.server.forget();
    site.server.fail(EAST, 3, Fault::RangesThenCut);
    site.server.fail_always(EAST, Fault::Ranges);
    found(&site, &["east"], 1).succeeds();
    let mut requests = site.server.requests().into_iter().filter(|request| request.path == EAST);
    assert!(requests.all(|request| request.header("range").is_some()));
    assert_store(&site, &["east"], 100);
}

#[test]
fn a_download_is_never_joined_from_two_days() {
    for redirects in [false, true] {
        let site = Publisher::new(1);
        let serve = |sequence: u32, fault: Fault| {
            site.renew_snapshot("east", sequence);
            site.server.heal();
            if redirects {
                let dated = format!("east-{sequence}.osm.pbf");
                site.scene.write(&format!("site/{dated}"), site.scene.read(&format!("site/{EAST}")));
                site.server.fail_always(EAST, Fault::Redirect(site.url(&dated)));
            }
            site.server.fail_always(".pbf", fault);
        };
        serve(100, Fault::RangesThenCut);
        found(&site, &["east"], 0).fails(ErrorKind::Network);
        serve(101, Fault::Ranges);
        found(&site, &["east"], 0).warns("starts again").succeeds();
        assert_store(&site, &["east"], 101);
    }
}

#[test]
fn a_wrong_md5_leaves_no_store() {
    let site = Publisher::new(0);
    site.scene.write("site/east-latest.osm.pbf.md5", format!("{:032}  {EAST}\n", 7));
    found(&site, &["east"], 1).fails(ErrorKind::Unreadable).says("the published one is 0000");
    assert!(!site.scene.path(STORE).exists());
}

#[test]
fn an_import_and_a_repair_take_urls() {
    let site = Publisher::new(1);
    found(&site, &[&site.url("north.osm.pbf")], 0).fails(ErrorKind::Usage).says("no such file");
    found(&site, &[&site.url(EAST)], 0).succeeds();
    site.renew_snapshot("east", 101);
    let snapshot = Snapshot::at(&site.url(EAST), &requests(0)).unwrap();
    repair_from(&site.scene.path(STORE), None, &snapshot, &RepairOptions::default()).unwrap();
    assert_store(&site, &["east"], 101);
}
