//! The folders that the first release wrote go on. `c7dc776/README.md` says what they are.

use osmtide_export::Strategy;
use osmtide_publish::Options;
use osmtide_testkit::{Scene, assert_same_lines, osmium_extract, osmium_opl, print};

use crate::folders::{Subscriber, objects_in};
use crate::stores::released;
use crate::support::{Cut, open, summary};

const BOX: &str = "10.004,50.0005,10.008,50.004";

#[track_caller]
fn assert_exact(scene: &Scene, subscriber: &mut Subscriber, strategy: Strategy) {
    let view = open(scene).latest().unwrap();
    scene.write("wider.opl", print::opl(&objects_in(view.scan())));
    let right = osmium_extract(&scene.path(""), &format!("wider.opl -b {BOX}"), &strategy.to_string());
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &right);
    assert_same_lines(&osmium_opl(scene.path("out/latest.osm.pbf")), &right);
}

#[test]
fn a_published_folder_goes_on_and_the_old_simple_rule_is_mended_by_one_diff() {
    for (strategy, mending_diffs) in [(Strategy::CompleteWays, 0), (Strategy::Simple, 1)] {
        let scene = released(&format!("publish/tests/publishing/c7dc776/{strategy}"));
        let mut subscriber = Subscriber::of(&scene.path("out"));
        let cut = Cut { strategy, ..Cut::of(BOX) };
        let publish = || cut.publish(&scene, "out", &Options::default()).succeeds();
        assert_eq!([publish().diffs, publish().diffs], [mending_diffs, 0]);
        assert_exact(&scene, &mut subscriber, strategy);
        if mending_diffs > 0 {
            assert_eq!(summary(&scene, 2), "w2v1 w4v1");
        }
        osmtide_fixtures::update(&scene.path("s.tide"), &scene.path("later"), None);
        let report = publish();
        assert_eq!(report.rebuilt, None);
        assert_eq!(u64::from(report.sequence.0), 2 + mending_diffs);
        assert_exact(&scene, &mut subscriber, strategy);
    }
}
