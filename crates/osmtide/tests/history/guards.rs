//! How every history command ends on input that it refuses.

use osmtide_testkit::Folder;

const COMMANDS: [&str; 5] = [
    "time-filter FILE 2005-01-01 -o out.osm.pbf",
    "snapshots FILE --at 2005-01-01 -o .",
    "log FILE w1",
    "versions FILE -o out.parquet",
    "stats FILE --by month",
];

#[test]
fn a_refusal_is_bad_input_and_prints_no_result() {
    let folder = Folder::with_history("n1 v1 t2001 x1 y1 \n w1 v1 t2001");
    let bytes = folder.read("h.osh.pbf");
    folder.write("cut.osh.pbf", &bytes[..bytes.len() - 5]);
    folder.osmium("cat h.osh.pbf -f osm.pbf -o snapshot.osh.pbf").succeeds();
    folder.add("unsorted.osh.pbf", "w1 v2 t2002-01-01T00:00:00Z; w1 v1 t2001-01-01T00:00:00Z", "");
    let before = folder.files(".");
    for (file, reason) in
        [("snapshot.osh.pbf", "HistoricalInformation"), ("unsorted.osh.pbf", "not sorted"), ("cut.osh.pbf", "cut off")]
    {
        for command in COMMANDS {
            assert_eq!(folder.osmtide(&command.replace("FILE", file)).exits(2).says(file).says(reason).stdout, "");
            assert_eq!(folder.files("."), before, "{command}");
        }
    }
}
