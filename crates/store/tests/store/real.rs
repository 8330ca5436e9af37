//! The indexes and the changes after years of real edits.

use osmtide_store::Revision;
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, shared_data};

use crate::town::Town;
use crate::{model, objects_of};

#[test]
#[ignore = "needs ../shared/data"]
fn views_before_and_after_five_years_of_monaco_equal_the_model() {
    let [old, new] = ["2016-01-01", "2021-04-21"].map(|date| shared_data(&format!("snapshots/monaco-{date}.osm.pbf")));
    let mut town = Town::of_file(&old);
    town.publish(&[]);
    let diff = town.stream.folder().join(diff_path(town.head));
    Program::osmium("derive-changes -O").arg(old).arg(new).arg("-o").arg(diff).succeeds();
    town.update_with(&mut town.writer().with_memory(1 << 20));

    let store = town.store();
    store.verify(&Default::default()).unwrap();
    for revision in [1, 2] {
        let view = store.view(Revision(revision)).unwrap();
        let snapshot = Snapshot::of(&objects_of(&view).unwrap());
        model::assert_view_equals(&view, &snapshot, &mut fastrand::Rng::with_seed(1));
    }
}
