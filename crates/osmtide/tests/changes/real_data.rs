//! Files that other tools wrote.

use std::collections::HashSet;

use osmtide_testkit::{assert_same_lines, osmium_opl, shared_data};

use crate::folder::Folder;

#[test]
#[ignore = "needs ../shared/data"]
fn the_earlier_maldives_plus_the_versions_that_it_lacks_is_the_later() {
    let [earlier, later] = ["02", "08"].map(|month| shared_data(&format!("history/maldives-2017-{month}.osh.pbf")));
    let had = osmium_opl(&earlier);
    let expected = osmium_opl(&later);
    let had: HashSet<_> = had.lines().collect();
    let lacking: Vec<_> = expected.lines().filter(|line| !had.contains(line)).collect();
    assert!(lacking.len() > 10_000);
    let folder = Folder::new();
    folder.write("lacking.opl", lacking.join("\n") + "\n");
    folder.osmium("cat lacking.opl -o lacking.osc").succeeds();
    for command in ["apply-changes -H", "merge-changes --memory 8"] {
        folder.osmtide(command).arg(&earlier).args("lacking.osc -O -o out.osh.pbf").succeeds();
        assert_same_lines(&folder.opl("out.osh.pbf"), &expected);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn deriving_and_applying_reproduces_each_snapshot_of_monaco() {
    let dates = ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"];
    let snapshots = dates.map(|date| shared_data(&format!("snapshots/monaco-{date}.osm.pbf")));
    let folder = Folder::new();
    folder.write("ours.osm.pbf", std::fs::read(&snapshots[0]).unwrap());
    for snapshot in &snapshots[1..] {
        folder.osmtide("derive-changes ours.osm.pbf -O -o c.osc.gz").arg(snapshot).succeeds();
        folder.osmium("apply-changes ours.osm.pbf c.osc.gz -O -o theirs.osm.pbf").succeeds();
        folder.osmtide("apply-changes ours.osm.pbf c.osc.gz -O -o ours.osm.pbf").succeeds();
        let expected = osmium_opl(snapshot);
        assert_same_lines(&folder.opl("ours.osm.pbf"), &expected);
        assert_same_lines(&folder.opl("theirs.osm.pbf"), &expected);
    }
    folder.osmtide("derive-changes ours.osm.pbf -o back.osc").arg(&snapshots[0]).exits(4).says("more");
}

#[test]
#[ignore = "needs ../shared/data"]
fn merging_and_sorting_real_files_gives_what_osmium_gives() {
    let diffs = ["2016", "2020", "2024"].map(|year| shared_data(&format!("diffs/planet-minute-{year}.osc.gz")));
    let unsorted = [shared_data("writers/oshdb-sample-unsorted.osm.pbf")];
    let folder = Folder::new();
    for (command, files, ending) in
        [("merge-changes", &diffs[..], "osc"), ("merge-changes -s", &diffs, "osc"), ("sort", &unsorted, "osh.pbf")]
    {
        let [ours, theirs] =
            [(folder.osmtide(command), "ours"), (folder.osmium(command), "theirs")].map(|(tool, name)| {
                let output = format!("{name}.{ending}");
                files.iter().fold(tool, |tool, file| tool.arg(file)).args("-O -o").arg(&output).succeeds();
                folder.opl(&output)
            });
        assert_same_lines(&ours, &theirs);
    }
}
