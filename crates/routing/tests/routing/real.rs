//! Real snapshots, years apart: the same two properties, and the figures of `docs/design/routing.md`.

use std::collections::HashSet;
use std::path::Path;

use osmtide_fixtures::update;
use osmtide_model::ObjectId;
use osmtide_routing::{Classifier, Partitions, Profile};
use osmtide_store::{ImportOptions, Retention, Store, import};
use osmtide_testkit::{Program, Stream, shared_data, stream};

use crate::continuity::{assert_totals_are_true, check_step};

/// The usual filter on a diff. With `-R` it adds no nodes to the ways that it keeps.
const TAG_FILTER: &str = "-R w/highway w/route=ferry n/highway n/barrier r/type=restriction";

fn follow_snapshots(place: &str, dates: &[&str], zoom: u8) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let guide = include_str!("../../../../docs/design/routing.md");
    let snapshot = |date| shared_data(&format!("snapshots/{}-{date}.osm.pbf", place.to_lowercase()));
    let profile = Profile::default();
    let partitions = Partitions::tiles(zoom).unwrap();
    let stream = Stream::new(folder.join("stream"));
    let mut rows = Vec::new();
    let options = ImportOptions { retention: Retention::Forever, ..ImportOptions::default() };
    import(&snapshot(dates[0]), &folder.join("s.tide"), &options).unwrap();
    for (sequence, date) in (0..).zip(dates) {
        stream.publish(sequence, date.parse().unwrap(), &[]);
        let diff = stream.folder().join(stream::diff_path(sequence));
        let earlier = dates[sequence.saturating_sub(1) as usize];
        Program::osmium("derive-changes -O -o").arg(&diff).arg(snapshot(earlier)).arg(snapshot(date)).succeeds();
        update(&folder.join("s.tide"), stream.folder(), (sequence == 0).then_some(0));
        let store = Store::open(folder.join("s.tide")).unwrap();
        let rules = Classifier { profile: &profile, partitions: &partitions };
        let revision = store.current().unwrap().revision;
        let Some((verdict, has_changed)) = check_step(&store, folder, rules, revision, date) else { continue };
        assert!(has_changed);

        let relevant: HashSet<_> = verdict.objects.iter().map(|it| it.id).collect();
        let kept = kept_by_filter(&diff);
        let misses = relevant.difference(&kept).count();
        let alarms = kept.difference(&relevant).count();
        let total = verdict.total;
        let share = 100.0 * verdict.relevant as f64 / verdict.total as f64;
        rows.push(format!(
            "| {place}, {earlier} to {date} | {total} | {} ({share:.1}%) | {} | {misses} ({:.0}%) | {alarms} ({:.0}%) |",
            relevant.len(),
            kept.len(),
            100.0 * misses as f64 / relevant.len() as f64,
            100.0 * alarms as f64 / kept.len() as f64,
        ));
    }
    assert_totals_are_true(&folder.join("incremental"));
    assert!(rows.iter().all(|row| guide.contains(row)), "the guide should have:\n{}", rows.join("\n"));
}

fn kept_by_filter(diff: &Path) -> HashSet<ObjectId> {
    let kept = Program::osmium("tags-filter -f opl").arg(diff).args(TAG_FILTER).succeeds().stdout;
    kept.lines().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn along_the_snapshots_of_monaco() {
    let dates = ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"];
    follow_snapshots("Monaco", &dates, 16);
}

#[test]
#[ignore = "needs ../shared/data"]
fn along_the_snapshots_of_liechtenstein() {
    follow_snapshots("Liechtenstein", &["2021-10-28", "2022-07-25"], 15);
}
