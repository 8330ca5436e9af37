//! Over any edits, the incremental build is the build from scratch, and the classifier names all that changes.

use std::path::Path;
use std::sync::Arc;

use osmtide_fixtures::{HastyDisk, Town};
use osmtide_model::Progress;
use osmtide_routing::{BuildOptions, Classification, Classifier, Detail, Partitions, Profile, build};
use osmtide_store::{Point, Revision, Store};
use osmtide_testkit::print;
use serde_json::json;

use crate::builds::{artefacts, assert_same_build, boxes, manifest, python};
use crate::editor::Editor;

/// `ROUTING_DIFFS` raises it for a longer search.
const DIFFS: u32 = 70;

/// Builds `incremental` and `scratch` in `folder` at a revision, and checks both properties.
/// Gives the classifier's verdict, unless this is the first build, and whether the graph changed.
pub fn check_step(
    store: &Store,
    folder: &Path,
    rules: Classifier<'_>,
    revision: Revision,
    context: &str,
) -> Option<(Classification, bool)> {
    let options = BuildOptions {
        profile: Some(rules.profile.clone()),
        partitions: Some(rules.partitions.clone()),
        until: Some(revision),
        accept: true,
        name: None,
        disk: Arc::new(HastyDisk),
        ..BuildOptions::default()
    };
    let incremental = folder.join("incremental");
    let scratch = folder.join("scratch");
    let mut verdict = None;
    let before = scratch.exists().then(|| artefacts(&scratch));
    let from = before.as_ref().map(|_| manifest(&scratch)["cursor"].clone());
    let from = from.map(|cursor| serde_json::from_value::<osmtide_store::Cursor>(cursor).unwrap().revision());
    let _is_missing_at_first = std::fs::remove_dir_all(&scratch);
    build(store, &scratch, &options, None).unwrap();
    build(store, &incremental, &options, Some(&mut |found| verdict = Some(found.clone()))).unwrap();
    assert_same_build(&incremental, &scratch, context);

    let before = before?;
    let after = artefacts(&scratch);
    let observed = verdict.expect("an incremental build");
    let verdict = judge_in_any_chunks(store, rules, from?, revision, context);
    assert_eq!(json!(observed.by_type), json!(verdict.by_type), "{context}");
    // After a large step a build compares all partitions, and names none.
    assert!(observed.partitions.is_empty() || observed.partitions == verdict.partitions, "{context}");
    for id in before.keys().chain(after.keys()).filter(|id| before.get(*id) != after.get(*id)) {
        assert!(verdict.relevant > 0 && verdict.partitions.contains(id), "{context}: {id} changed unannounced");
    }
    Some((verdict, before != after))
}

/// The verdict on the changes between two revisions, which must not depend on where a chunk of them ends.
fn judge_in_any_chunks(
    store: &Store,
    rules: Classifier<'_>,
    from: Revision,
    to: Revision,
    context: &str,
) -> Classification {
    let [old, new] = [from, to].map(|revision| store.view(revision).unwrap());
    let changes = new.changes_since(&old).unwrap();
    let judge = |length: usize, detail| {
        let chunks = changes.chunks(length.max(1)).map(|chunk| Ok(chunk.to_vec()));
        rules.between([&old, &new], chunks, detail).unwrap()
    };
    let whole = judge(changes.len(), Detail::Objects);
    let [cut, counts] = [Detail::Objects, Detail::Counts].map(|detail| judge(changes.len() / 10, detail));
    assert_eq!(json!(cut), json!(whole), "{context}");
    for counts in [counts, rules.count_by_comparison([&old, &new]).unwrap()] {
        assert_eq!(json!(counts.by_type), json!(whole.by_type), "{context}");
        assert_eq!(counts.by_reason, whole.by_reason, "{context}");
    }
    whole
}

/// The totals, which come from summaries, must be what NetworkX finds in the tables.
#[track_caller]
pub fn assert_totals_are_true(build: &Path) {
    let code = "
import networkx
graph = networkx.MultiDiGraph(db.sql('SELECT source, target FROM edges').fetchall())
nodes = db.sql('SELECT DISTINCT * FROM nodes').fetchall()
assert set(graph) <= {node[0] for node in nodes}
[[edges]] = db.sql('SELECT count(DISTINCT id) FROM edges').fetchall()
print([len(nodes), edges, max(map(len, networkx.strongly_connected_components(graph)))])";
    let totals = &manifest(build)["totals"];
    assert_eq!(json!([totals["nodes"], totals["edges"], totals["largest_component"]]), python(build, code, ""));
}

fn follow_random_edits(seed: u64, profile: &str, zoom: Option<u8>) {
    let count = std::env::var("ROUTING_DIFFS").map_or(DIFFS, |count| count.parse().unwrap());
    let mut editor = Editor::new(seed);
    let mut town = Town::new(&print::opl(editor.snapshot()));
    let mut diffs = Vec::new();
    for step in 0..count {
        town.write(&format!("{step}.opl"), print::opl(editor.snapshot()));
        diffs.push(town.publish(&editor.diff()));
    }
    town.update();
    // They overlap, and leave the north-east out.
    let polygons =
        [("a", [9.9, 49.9, 10.04, 50.03]), ("b", [10.03, 49.9, 10.2, 50.03]), ("c", [9.9, 50.02, 10.06, 50.1])];
    town.write("parts.geojson", boxes(&polygons));
    let partitions = zoom.map_or_else(|| Partitions::read(&town.path("parts.geojson")), Partitions::tiles).unwrap();
    let profile = Profile::load(Path::new(profile), Path::new("")).unwrap();
    let store = Store::open(town.path("s.tide")).unwrap();
    let rules = Classifier { profile: &profile, partitions: &partitions };

    let mut changed = 0;
    let mut quiet = 0;
    for step in 0..=count {
        let revision = store.resolve(Point::Sequence(osmtide_model::Sequence(100 + step))).unwrap();
        let context = format!("seed {seed}, diff {step}");
        let Some((verdict, has_changed)) = check_step(&store, &town.path(""), rules, revision, &context) else {
            continue;
        };
        let base = town.path(&format!("{}.opl", step - 1));
        let diff = &diffs[step as usize - 1..step as usize];
        assert_eq!(json!(rules.files(&base, diff, &Progress::default()).unwrap()), json!(verdict), "{context}");
        changed += u32::from(has_changed);
        quiet += u32::from(verdict.relevant == 0);
    }
    assert!(changed > count / 4 && quiet > 0, "{changed} diffs changed the graph, and {quiet} were not relevant");
    assert_totals_are_true(&town.path("incremental"));
}

#[test]
fn random_edits_for_a_car_in_tiles() {
    follow_random_edits(1, "car", Some(13));
}

#[test]
fn random_edits_for_a_truck_in_polygons() {
    follow_random_edits(2, "truck", None);
}

#[test]
fn random_edits_for_a_bicycle_in_tiles() {
    follow_random_edits(3, "bicycle", Some(13));
}

#[test]
fn random_edits_for_a_walker_in_large_tiles() {
    follow_random_edits(4, "foot", Some(12));
}

#[test]
fn random_edits_for_osrm_in_small_tiles() {
    follow_random_edits(6, "osrm-car", Some(14));
}

#[test]
fn random_edits_for_any_engine_in_polygons() {
    follow_random_edits(5, "any", None);
}
