//! `stats` by user, changeset and month.

use serde_json::{Value, json};

use crate::support::Folder;

const HISTORY: &str = "
    n1 v1 t2003 c3 i7 unew x1 y1 \n n1 v2 dD t2004 c4 i8 uold \n n1 v3 t2005 x1 y1
    w1 v1 t2001 c1 i7 uold \n r1 v2 t2001-01-31T23:59:59Z c1 i7 uold";

/// Each row's key, and its counts as nine digits.
fn rows(folder: &Folder, by: &str, key: &str) -> Value {
    let lines = folder.osmtide(&format!("stats h.osh.pbf --by {by} --json")).succeeds().json_lines();
    let digits = |counts: &Value| ["nodes", "ways", "relations"].map(|kind| counts[kind].to_string()).concat();
    let counts = |line: &Value| ["created", "modified", "deleted"].map(|action| digits(&line[action])).join(" ");
    lines.iter().map(|line| json!([line[key], counts(line)])).collect()
}

#[test]
fn users_are_told_apart_by_uid_and_get_their_latest_name() {
    let folder = Folder::with_history(HISTORY);
    assert_eq!(rows(&folder, "user", "uid"), json!([[7, "110 001 000"], [8, "000 000 100"], [null, "000 100 000"]]));
    let expected = "                                created                     modified                      deleted
uid            nodes     ways relations     nodes     ways relations     nodes     ways relations  user
7                  1        1         0         0        0         1         0        0         0  new
8                  0        0         0         0        0         0         1        0         0  old
unknown            0        0         0         1        0         0         0        0         0
";
    assert_eq!(folder.osmtide("stats h.osh.pbf --by user --counts-only").succeeds().stdout, expected);
}

#[test]
fn changesets_and_months_come_in_order() {
    let folder = Folder::with_history(HISTORY);
    let counts = ["010 001 000", "100 000 000", "000 000 100", "000 100 000"];
    let keyed = |keys: Value| Value::from_iter((0..4).map(|row| json!([keys[row], counts[row]])));
    assert_eq!(rows(&folder, "changeset", "changeset"), keyed(json!([1, 3, 4, null])));
    assert_eq!(rows(&folder, "month", "month"), keyed(json!(["2001-01", "2003-01", "2004-01", "2005-01"])));
}

#[test]
fn a_file_without_the_metadata_gets_a_message_and_no_zeros() {
    let folder = Folder::with_history("w1 v1 \n w1 v2");
    for (by, lack) in [("user", "no user ids"), ("changeset", "no changeset ids"), ("month", "no timestamps")] {
        assert_eq!(folder.osmtide("stats h.osh.pbf --by").arg(by).exits(2).says(lack).stdout, "");
    }
}
