//! `stats`: its table, and the counts that come with measuring, which take another way through the file.

use osmtide_testkit::Folder;
use serde_json::{Value, json};

const HISTORY: &str = "
    n1 v1 t2003 c3 i7 unew x1 y1 \n n1 v2 dD t2004 c4 i8 uold \n n1 v3 t2005 x1 y1
    w1 v1 t2001 c1 i7 uold \n r1 v2 t2001-01-31T23:59:59Z c1 i7 uold";

/// Checks the counts of each grouping against those of `--counts-only`.
#[track_caller]
pub fn assert_measuring_changes_no_count(folder: &Folder) {
    for (by, key) in [("user", "uid"), ("changeset", "changeset"), ("month", "month")] {
        let counts = |options| {
            let lines = folder.osmtide("stats h.osh.pbf --json --by").arg(by).args(options).succeeds().json_lines();
            let row =
                |line: &Value| json!([line.get(key).unwrap(), line["created"], line["modified"], line["deleted"]]);
            Vec::from_iter(lines.iter().map(row))
        };
        let measured = counts("");
        assert!(!measured.is_empty(), "by {by}");
        assert_eq!(measured, counts("--counts-only"), "by {by}");
    }
}

#[test]
fn measuring_changes_no_count() {
    assert_measuring_changes_no_count(&Folder::with_history(HISTORY));
}

#[test]
fn the_table_has_a_row_for_each_user() {
    let folder = Folder::with_history(HISTORY);
    let expected = "                                created                     modified                      deleted
uid            nodes     ways relations     nodes     ways relations     nodes     ways relations  user
7                  1        1         0         0        0         1         0        0         0  new
8                  0        0         0         0        0         0         1        0         0  old
unknown            0        0         0         1        0         0         0        0         0
";
    assert_eq!(folder.osmtide("stats h.osh.pbf --by user --counts-only").succeeds().stdout, expected);
}

#[test]
fn a_file_without_the_metadata_gets_a_message_and_no_zeros() {
    let folder = Folder::with_history("w1 v1 \n w1 v2");
    for (by, lack) in [("user", "no user ids"), ("changeset", "no changeset ids"), ("month", "no timestamps")] {
        assert_eq!(folder.osmtide("stats h.osh.pbf --by").arg(by).exits(2).says(lack).stdout, "");
    }
}
