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

#[test]
fn a_workload_like_the_planet_has_sparse_ids_authors_and_a_country() {
    let folder = tempfile::tempdir().unwrap();
    let workload = Program::new(env!("CARGO_BIN_EXE_osmtide-workload")).arg(repository().join("examples/town.osm.pbf"));
    workload.args(". --copies 9 --diffs 1 --changes 5 --planet --day").within(&folder).succeeds();
    let osmium = |words: &str| Program::osmium(words).within(&folder).succeeds().stdout;

    let highest_node: u64 = osmium("fileinfo -e -g data.maxid.nodes base.osm.pbf").trim().parse().unwrap();
    assert!(highest_node > 1 << 32, "{highest_node}");
    assert_eq!(osmium("fileinfo -e -g metadata.all_objects.user base.osm.pbf").trim(), "yes");
    osmium("tags-filter base.osm.pbf r/admin_level=2 -o country.osm.pbf");
    assert!(osmium("export country.osm.pbf -E -f text --geometry-types=polygon").len() > 2_000_000);

    osmium("apply-changes base.osm.pbf stream/000/001/001.osc.gz stream/000/001/002.osc.gz -o new.osm.pbf");
    osmium("check-refs -r new.osm.pbf");
}
