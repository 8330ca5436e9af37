//! `sort`, in memory and through the disk.

use osmtide_testkit::{Quirks, World, assert_same_lines, print};

use crate::folder::{Folder, POSITION};

#[test]
fn the_order_is_osmiums_and_a_single_file_keeps_its_position() {
    let folder = Folder::new();
    folder.add("in.osm.pbf", "r1 v1; n2 v1; w-3 v1; n-2 v1; n1 v1; n-1 v1; n2 v1; n0 v1", POSITION);
    folder.osmtide("sort in.osm.pbf -s multipass -o ours.osm.pbf").succeeds();
    folder.osmium("sort in.osm.pbf -o theirs.osm.pbf").succeeds();
    assert_eq!(folder.opl("ours.osm.pbf"), folder.opl("theirs.osm.pbf"));
    assert_eq!(folder.position("ours.osm.pbf"), folder.position("in.osm.pbf"));

    folder.osmtide("sort --unique in.osm.pbf ours.osm.pbf -o both.osm.pbf").succeeds();
    assert_eq!(folder.brief("both.osm.pbf"), "n0 v1; n-1 v1; n-2 v1; n1 v1; n2 v1; w-3 v1; r1 v1");
    assert_eq!(folder.position("both.osm.pbf"), [""; 0]);
}

#[test]
fn history_stays_history() {
    let folder = Folder::with(&[("s.osm", "n2 v1"), ("h.osh.pbf", "n1 v2 dD; n1 v1")]);
    folder.osmtide("sort s.osm h.osh.pbf -o out.osm.pbf").exits(2).says("come back to life");
    folder.osmtide("sort s.osm h.osh.pbf -o out.pbf").succeeds();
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
    folder.osmtide("cat in.osc -o in.osh.pbf -f osh.pbf,pbf_block_size=50").succeeds();
    for input in ["in.osc", "in.osh.pbf"] {
        let sort = |options| folder.osmtide("sort -v -f opl").arg(input).args(options).succeeds();
        let in_memory = sort("");
        assert_eq!((in_memory.stdout.lines().count(), &*in_memory.stderr), (records.len(), ""));
        assert_same_lines(&sort("--memory 0 --temp-dir .").says("spilling to .").stdout, &in_memory.stdout);
    }
    folder.osmtide("sort in.osc -o out.osc --memory 0 --temp-dir absent").exits(2).says("--temp-dir");
    assert_eq!(folder.count_files(), 2);
}

#[test]
fn locations_on_ways_survive_the_disk() {
    let folder = Folder::new();
    folder.write("a.opl", "w2 v1 Nn1x1.5y-2,n2xy\n");
    let sort = "sort a.opl a.opl --unique --memory 0 -f opl,locations_on_ways=true,add_metadata=false";
    assert_eq!(folder.osmtide(sort).succeeds().stdout, "w2 T Nn1x1.5y-2,n2xy\n");
}

#[test]
fn unique_keeps_the_full_copy_and_reports_what_disagrees() {
    let folder = Folder::new();
    let sort = |objects: &str| {
        folder.write("a.opl", objects.replace("; ", "\n"));
        let said = folder.osmtide("sort -u a.opl -O -o out.osm").succeeds().stderr;
        (folder.brief("out.osm"), said)
    };
    assert_eq!(sort("n2 Ta=b x1 y1; w1 Nn2; n2 x1 y1; w1 Tc=d Nn2"), ("n2 v0 Ta=b; w1 v0 Tc=d".into(), String::new()));
    assert_eq!(sort("n2 v4 Ta=b x1 y1; n2 x1 y1"), ("n2 v4 Ta=b".into(), String::new()));
    let (kept, said) = sort("n1 v1 Ta=1; n1 v1 Ta=2; n2 Ta=b x1 y1; n2 x2 y2; n3 v1; n3 v2");
    assert_eq!(kept, "n1 v1 Ta=2; n2 v0; n3 v1; n3 v2");
    assert!(said.contains("n1 (like 1 more) is there twice") && said.contains("n3 has several versions"), "{said}");
}
