//! Counts by user, changeset and month.

use osmtide_history::stats::Grouping;
use osmtide_model::ErrorKind;
use osmtide_testkit::Folder;
use serde_json::{Value, json};

use crate::support::{HISTORY_FILE, count};

const HISTORY: &str = "
    n1 v1 t2003 c3 i7 unew x1 y1 \n n1 v2 dD t2004 c4 i8 uold \n n1 v3 t2005 x1 y1
    w1 v1 t2001 c1 i7 uold \n r1 v2 t2001-01-31T23:59:59Z c1 i7 uold";

/// Each row's key, and its counts as nine digits.
fn rows(folder: &Folder, by: Grouping, key: &str) -> Value {
    let rows = count(&folder.path(HISTORY_FILE), by).succeeds();
    let digits = |counts: &Value| ["nodes", "ways", "relations"].map(|kind| counts[kind].to_string()).concat();
    let counts = |row: &Value| ["created", "modified", "deleted"].map(|action| digits(&row[action])).join(" ");
    rows.iter().map(|row| json!([row[key], counts(row)])).collect()
}

#[test]
fn users_are_told_apart_by_uid_and_get_their_latest_name() {
    let folder = Folder::with_history(HISTORY);
    let by_user = |key| rows(&folder, Grouping::User, key);
    assert_eq!(by_user("uid"), json!([[7, "110 001 000"], [8, "000 000 100"], [null, "000 100 000"]]));
    assert_eq!(by_user("user"), json!([["new", "110 001 000"], ["old", "000 000 100"], [null, "000 100 000"]]));
}

#[test]
fn changesets_and_months_come_in_order() {
    let folder = Folder::with_history(HISTORY);
    let counts = ["010 001 000", "100 000 000", "000 000 100", "000 100 000"];
    let keyed = |keys: Value| Value::from_iter((0..4).map(|row| json!([keys[row], counts[row]])));
    assert_eq!(rows(&folder, Grouping::Changeset, "changeset"), keyed(json!([1, 3, 4, null])));
    assert_eq!(rows(&folder, Grouping::Month, "month"), keyed(json!(["2001-01", "2003-01", "2004-01", "2005-01"])));
}

#[test]
fn a_file_without_the_metadata_gets_a_message_and_no_zeros() {
    let folder = Folder::with_history("w1 v1 \n w1 v2");
    for (by, lack) in
        [(Grouping::User, "no user ids"), (Grouping::Changeset, "no changeset ids"), (Grouping::Month, "no timestamps")]
    {
        count(&folder.path(HISTORY_FILE), by).fails(ErrorKind::Input).says(lack);
    }
}
