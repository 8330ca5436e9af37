//! `sort`: its flags.

use osmtide_testkit::Folder;

#[test]
fn with_u_each_version_is_kept_once() {
    let folder = Folder::with(&[("a.opl", "n2 v1; n1 v1; n2 v1")]);
    for (options, expected) in
        [("-s multipass", "n1 v1; n2 v1; n2 v1"), ("-u", "n1 v1; n2 v1"), ("--unique", "n1 v1; n2 v1")]
    {
        folder.osmtide("sort a.opl -O -o out.osm").args(options).succeeds();
        assert_eq!(folder.brief("out.osm"), expected, "{options}");
    }
}

#[test]
fn flags_say_when_and_where_it_spills() {
    let folder = Folder::with(&[("a.opl", "n2 v1"), ("b.opl", "n1 v1")]);
    let sort = |options| folder.osmtide("sort -v -f opl a.opl b.opl").args(options);
    let in_memory = sort("").succeeds();
    assert_eq!(in_memory.stderr, "");
    assert_eq!(sort("--memory 0 --temp-dir .").succeeds().says("spilling to .").stdout, in_memory.stdout);
    sort("--memory 0 --temp-dir absent").exits(2).says("--temp-dir");
}
