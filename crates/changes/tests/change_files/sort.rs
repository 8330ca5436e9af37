//! Sorting, in memory and through the disk.

use osmtide_formats::{Attributes, WriteOptions};
use osmtide_model::ErrorKind;
use osmtide_testkit::{Folder, Quirks, World, assert_same_lines, print};

use crate::support::{Job, blocks_of, write_pbf};

#[test]
fn the_order_is_osmiums_and_a_single_file_keeps_its_position() {
    let folder = Folder::new();
    folder.add("in.osm.pbf", "r1 v1; n2 v1; w-3 v1; n-2 v1; n1 v1; n-1 v1; n2 v1; n0 v1", Folder::POSITION);
    Job::new(&folder, &["in.osm.pbf"], "ours.osm.pbf").sort().succeeds();
    folder.osmium("sort in.osm.pbf -o theirs.osm.pbf").succeeds();
    assert_eq!(folder.opl("ours.osm.pbf"), folder.opl("theirs.osm.pbf"));
    assert_eq!(folder.position("ours.osm.pbf"), folder.position("in.osm.pbf"));

    Job::new(&folder, &["in.osm.pbf", "ours.osm.pbf"], "both.osm.pbf").sort_unique().succeeds();
    assert_eq!(folder.brief("both.osm.pbf"), "n0 v1; n-1 v1; n-2 v1; n1 v1; n2 v1; w-3 v1; r1 v1");
    assert_eq!(folder.position("both.osm.pbf"), [""; 0]);
}

#[test]
fn history_stays_history() {
    let folder = Folder::with(&[("s.osm", "n2 v1"), ("h.osh.pbf", "n1 v2 dD; n1 v1")]);
    let sort = |output| Job::new(&folder, &["s.osm", "h.osh.pbf"], output).sort();
    sort("out.osm.pbf").fails(ErrorKind::Usage).says("come back to life");
    sort("out.pbf").succeeds();
    assert_eq!(folder.brief("out.pbf"), "n1 v1; n1 v2 dD; n2 v1");
}

#[test]
fn spilling_changes_nothing_and_leaves_nothing() {
    let mut world = World::new(3, 12_000, Quirks::ALL);
    let mut records: Vec<_> = world.objects().cloned().collect();
    records.extend((0..3).flat_map(|_| world.edit(1500)));
    fastrand::Rng::with_seed(3).shuffle(&mut records);
    let folder = Folder::new();
    folder.write("in.osc", print::osm_change(&records));
    // Each block becomes a run, and there are more of them than one pass can merge.
    write_pbf(&folder, "in.osh.pbf", &print::opl(&records), blocks_of(50));
    let sorted = || String::from_utf8(folder.read("out.opl")).unwrap();
    for input in ["in.osc", "in.osh.pbf"] {
        let job = |temp_dir| Job::new(&folder, &[input], "out.opl").spilling_to(folder.path(temp_dir));
        // Only a sort that spills misses its folder.
        job("absent").sort().quietly().succeeds();
        let in_memory = sorted();
        assert_eq!(in_memory.lines().count(), records.len());
        job("absent").memory(0).sort().fails(ErrorKind::Io).says("--temp-dir");
        job(".").memory(0).sort().succeeds();
        assert_same_lines(&sorted(), &in_memory);
    }
    assert_eq!(folder.files("."), ["in.osc", "in.osh.pbf", "out.opl"]);
}

#[test]
fn locations_on_ways_survive_the_disk() {
    let folder = Folder::new();
    folder.write("a.opl", "w2 v1 Nn1x1.5y-2,n2xy\n");
    let options = WriteOptions { locations_on_ways: true, attributes: Attributes::NONE, ..WriteOptions::default() };
    Job::new(&folder, &["a.opl", "a.opl"], "out.opl").writing(options).memory(0).sort_unique().succeeds();
    assert_eq!(folder.read("out.opl"), b"w2 T Nn1x1.5y-2,n2xy\n");
}

#[test]
fn a_string_that_osmium_cannot_read_is_written_with_a_warning() {
    let folder = Folder::new();
    folder.write("long.opl", format!("n1 v99 Tnote={} x1 y1\n", "a".repeat(1025)));
    Job::new(&folder, &["long.opl"], "out.osm.pbf").sort().warns("n1 has a string of over 1024 bytes").succeeds();
    folder.osmium("cat -f opl out.osm.pbf").exits(1);
}

#[test]
fn unique_keeps_the_full_copy_and_reports_what_disagrees() {
    let folder = Folder::new();
    let sort = |objects: &str| {
        folder.write("a.opl", objects.replace("; ", "\n"));
        Job::new(&folder, &["a.opl"], "out.osm").sort_unique()
    };
    sort("n2 Ta=b x1 y1; w1 Nn2; n2 x1 y1; w1 Tc=d Nn2").quietly().succeeds();
    assert_eq!(folder.brief("out.osm"), "n2 v0 Ta=b; w1 v0 Tc=d");
    sort("n2 v4 Ta=b x1 y1; n2 x1 y1").quietly().succeeds();
    assert_eq!(folder.brief("out.osm"), "n2 v4 Ta=b");
    let disagreeing = sort("n1 v1 Ta=1; n1 v1 Ta=2; n2 Ta=b x1 y1; n2 x2 y2; n3 v1; n3 v2");
    disagreeing.warns("n1 (like 1 more) is there twice").warns("n3 has several versions").succeeds();
    assert_eq!(folder.brief("out.osm"), "n1 v1 Ta=2; n2 v0; n3 v1; n3 v2");
}
