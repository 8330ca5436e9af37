//! `log`: what it prints of each version, and of the changes through nodes and members.

use osmtide_testkit::{Folder, assert_same_lines};
use serde_json::{Value, json};

use crate::samples::WAY;

#[track_caller]
fn assert_log(folder: &Folder, ids: &str, expected: &str) {
    let log = folder.osmtide(&format!("log h.osh.pbf {ids}")).succeeds().stdout;
    assert_same_lines(&log.replace("-01-01T00:00:00Z", ""), expected);
}

#[test]
fn a_node_shows_who_changed_which_tags_and_moved_it() {
    let opl = "n1 v1 t2001 c10 i7 uann Ta=1,b=2 x1 y1 \n n1 v2 t2002 c11 i8 ubob Tb=3,c=x%0a%y%1b% x1.5 y1
               n1 v3 dD t2003 \n n1 v6 t2004 i8 Tb=3 x1.5 y1 \n n2 v1 t2001 x1 y1";
    let expected = "\
n1 v1 2001 created by ann (uid 7) in changeset 10
  + a=1
  + b=2
  + location 1,1
n1 v2 2002 modified by bob (uid 8) in changeset 11
  - a=1
  ~ b=2 -> 3
  + c=x\\ny\u{fffd}
  ~ location 1,1 -> 1.5,1
n1 v3 2003 deleted
n1 v6 2004 undeleted by uid 8
  ! the file lacks 2 versions before this one
  - c=x\\ny\u{fffd}
";
    assert_log(&Folder::with_history(opl), "n1", expected);
}

#[test]
fn a_way_shows_the_moves_of_its_nodes_while_they_are_its_nodes() {
    let expected = "\
w1 v1 2001 created
  + nodes n1, n2, n1
w1 v1 2003 changed through its nodes by ann (uid 7) in changeset 5
  ~ n1 v3 1,1 -> 2,1
  ~ n2 v3 1,2 -> 2,2
w1 v2 2005 modified
  - nodes n1, n1
  + nodes n3
  ~ n2 v4 2,2 -> 3,2
w1 v2 2008 changed through its nodes
  - n2 v5 3,2
w1 v3 2009 deleted
";
    let folder = Folder::with_history(WAY);
    assert_log(&folder, "w1", expected);
    let history = folder.read("h.osh.pbf");
    folder.osmtide("log - -F pbf w1").stdin(history).exits(2).says("as a file");
}

#[test]
fn json_has_a_line_for_each_entry_of_the_objects_in_the_order_given() {
    let lines = Folder::with_history(WAY).osmtide("log h.osh.pbf w1 n3 --json").succeeds().json_lines();
    let actions = Value::from_iter(lines.iter().map(|line| line["action"].clone()));
    assert_eq!(actions, json!(["create", "indirect", "modify", "indirect", "delete", "create"]));
}

#[test]
fn a_relation_shows_members_roles_and_order() {
    let opl = "r1 v1 t2001 Mw1@outer,n2@ \n r1 v2 t2002 Mn2@,w1@outer \n r1 v3 t2003 Mn2@,w1@inner,n2@";
    let expected = "\
r1 v1 2001 created
  + members w1@outer, n2
r1 v2 2002 modified
  ~ members reordered
r1 v3 2003 modified
  - members w1@outer
  + members w1@inner, n2
";
    assert_log(&Folder::with_history(opl), "r1", expected);
}

#[test]
fn a_relation_is_followed_into_its_members_while_they_are_its_members() {
    let opl = "
        n1 v1 t2001 x1 y1 \n n1 v2 t2002 c5 uann x2 y1 \n n1 v3 t2005 x3 y1
        n2 v1 t2001 x1 y2 \n n3 v1 t2004 x1 y3 \n n3 v2 t2006 x2 y3 \n n4 v7 t2003 x4 y4 \n n4 v8 t2009 x5 y4
        w1 v1 t2001 Nn1,n2 \n w1 v2 t2003 Tonly=tags Nn1,n2 \n w1 v3 t2004 c6 Nn2,n3 \n w1 v4 dD t2007
        r1 v1 t2001 Mr2@,n4@ \n r1 v2 t2008 Mr2@ \n r2 v1 t2001 Mw1@,r1@,w9@";
    let expected = "\
r1 v1 2001 created
  + members r2, n4
r1 v1 2002 changed through its members by ann in changeset 5
  ~ n1 v2 1,1 -> 2,1
r1 v1 2003 changed through its members
  + n4 v7 4,4
r1 v1 2004 changed through its members in changeset 6
  ~ w1 v3 has other nodes
r1 v1 2006 changed through its members
  ~ n3 v2 1,3 -> 2,3
r1 v1 2007 changed through its members
  - w1 v4 is deleted
r1 v2 2008 modified
  - members n4
";
    let folder = Folder::with_history(opl);
    assert_log(&folder, "r1", expected);
    folder.osmtide("log h.osh.pbf r1 --json").succeeds().says("lacks 1 way of r1");
    let history = folder.read("h.osh.pbf");
    folder.osmtide("log - -F pbf r1").stdin(history).succeeds().says("members are not shown");
}

#[test]
fn a_store_can_take_the_place_of_the_file() {
    let folder = Folder::with(&[("a.osm.pbf", "n1 v1 x1 y1; n2 v3 x1 y1")]);
    folder.osmtide("import a.osm.pbf a.tide").succeeds();
    let lines = folder.osmtide("log --json a.tide n1,n2").succeeds().json_lines();
    assert_eq!(Value::from_iter(lines.iter().map(|line| line["version"].clone())), json!([1, 3]));
}

#[test]
fn what_the_file_lacks_is_named() {
    let folder = Folder::with_history("n1 v1 t2001 x1 y1 \n w1 v1 t2001 Nn1,n2");
    let outcome = folder.osmtide("log h.osh.pbf n5 w1").exits(1).says("no version of n5").says("lacks 1 node of w1");
    assert!(outcome.stdout.starts_with("w1 v1"));
    folder.osmtide("log h.osh.pbf 5").exits(1).says("no version of n5");
    folder.osmtide("log h.osh.pbf x5").exits(2).says("like n123");
}
