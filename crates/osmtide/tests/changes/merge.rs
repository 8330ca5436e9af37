//! `merge-changes`: its flags.

use osmtide_testkit::Folder;

#[test]
fn with_s_only_the_last_record_is_kept() {
    let folder = Folder::with(&[("0.osc", "n1 v1"), ("1.osc", "n1 v2 dD")]);
    for (options, expected) in [("", "n1 v1; n1 v2 dD"), ("-s", "n1 v2 dD"), ("--simplify --memory 0", "n1 v2 dD")] {
        assert_eq!(folder.osmtide("merge-changes 0.osc 1.osc -O -o out.osc").args(options).succeeds().stderr, "");
        assert_eq!(folder.brief("out.osc"), expected, "{options}");
    }
    folder.osmtide("merge-changes 0.osc absent.osc -O -o out.osc").exits(2).says("absent.osc");
}
