//! `time-filter`: its times, its flags and standard input.

use osmtide_testkit::Folder;

#[test]
fn it_takes_no_time_an_instant_or_a_range() {
    let folder = Folder::with_history("w1 v1 t2001 \n w1 v2 t2002 \n w1 v3 t2003");
    let filter = |times| folder.osmtide("time-filter h.osh.pbf -O -o out.pbf").args(times);
    for (times, expected) in [("", "w1 v3"), ("2001-01-01 2003-01-01", "w1 v1; w1 v2"), ("2002-01-01", "w1 v2")] {
        assert_eq!(filter(times).succeeds().stderr, "");
        assert_eq!(folder.brief("out.pbf"), expected, "{times}");
    }
    assert_eq!(folder.header("out.pbf", "timestamp"), "2002-01-01T00:00:00Z");
    filter("2004-01-01 2002-01-01").exits(2).says("before it starts");
}

#[test]
fn it_takes_the_options_of_osmium_and_standard_input() {
    let folder = Folder::with_history("w1 v1 t2001 \n w1 v2 t2003");
    let options = "-F pbf - 2002-01-01T00:00:00Z --fsync --generator mine --no-progress -o out.osm";
    folder.osmtide(&format!("time-filter {options}")).stdin(folder.read("h.osh.pbf")).succeeds();
    assert_eq!(folder.brief("out.osm"), "w1 v1");
    assert!(String::from_utf8(folder.read("out.osm")).unwrap().contains("generator=\"mine\""));
    folder.osmtide("time-filter h.osh.pbf -o out.osm").exits(2).says("exists");
}
