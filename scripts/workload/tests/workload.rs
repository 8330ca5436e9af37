//! A workload is sound data.

use osmtide_testkit::{Program, osmium_opl, repository};

#[test]
fn copies_and_their_edits_leave_no_reference_without_its_object() {
    let folder = tempfile::tempdir().unwrap();
    let town = repository().join("examples/town.osm.pbf");
    let workload = Program::new(env!("CARGO_BIN_EXE_osmtide-workload")).arg(&town);
    workload.args(". --copies 9 --diffs 1 --changes 500").within(&folder).succeeds();
    assert_eq!(osmium_opl(folder.path().join("base.osm.pbf")).lines().count(), 9 * osmium_opl(town).lines().count());
    assert!(osmium_opl(folder.path().join("stream/000/001/001.osc.gz")).contains(" dD "));
    Program::osmium("apply-changes base.osm.pbf stream/000/001/001.osc.gz -o new.osm.pbf").within(&folder).succeeds();
    Program::osmium("check-refs -r new.osm.pbf").within(&folder).succeeds();
}
