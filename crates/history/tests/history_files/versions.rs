//! The table of all versions, read back by DuckDB.

use osmtide_testkit::Folder;
use serde_json::json;

use crate::support::{HISTORY_FILE, history_in_blocks, write_table};

const HISTORY: &str = "
    n1 v1 t2001 c10 i7 uann Tname=a%2c%%22%%0a%b,x=1 x-1.5 y2.0000001 \n n1 v2 dD t2003
    w1 v1 t2001 Nn1,n2 \n w1 v2 t2009 \n w1 v3 t2005 Nn2 \n r1 v1 Mw1@outer,n1@";

#[test]
fn parquet_has_a_typed_row_for_each_version_with_nulls_for_what_is_missing() {
    let folder = history_in_blocks(HISTORY, 2);
    write_table(&folder.path(HISTORY_FILE), &folder.path("v.parquet")).succeeds();
    let year = |column| format!("year(make_timestamp(epoch_us({column}))) AS {column}");
    let rows = format!("SELECT * REPLACE ({}, {}) FROM 'v.parquet'", year("timestamp"), year("valid_to"));
    let [rows, groups] = folder.duckdb([
        &rows,
        "SELECT stats_min_value, stats_max_value FROM parquet_metadata('v.parquet') WHERE path_in_schema = 'type'",
    ]);
    let members = json!([{"type": "way", "id": 1, "role": "outer"}, {"type": "node", "id": 1, "role": ""}]);
    let expected = json!([
        ["node", 1, 1, true, 2001, 2003, 10, 7, "ann", {"name": "a,\"\nb", "x": "1"}, -1.5, 2.0000001, null, null],
        ["node", 1, 2, false, 2003, null, null, null, null, {}, null, null, null, null],
        ["way", 1, 1, true, 2001, 2005, null, null, null, {}, null, null, [1, 2], null],
        ["way", 1, 2, true, 2009, 2009, null, null, null, {}, null, null, [], null],
        ["way", 1, 3, true, 2005, null, null, null, null, {}, null, null, [2], null],
        ["relation", 1, 1, true, null, null, null, null, null, {}, null, null, null, members],
    ]);
    assert_eq!(rows, expected);
    assert_eq!(groups, json!([["node", "node"], ["way", "way"], ["relation", "relation"]]));
}

#[test]
fn a_repeated_key_and_an_empty_history_still_give_a_table() {
    let many = String::from_iter((0..40).map(|key| format!("k{key}=v,")));
    let folder = Folder::with_history(&format!("w1 v1 Ta=1,b=2,a=3 \n w2 v1 Ta=4,{many}a=5"));
    write_table(&folder.path(HISTORY_FILE), &folder.path("v.parquet")).succeeds();
    folder.write("empty.osh.opl", "");
    write_table(&folder.path("empty.osh.opl"), &folder.path("empty.parquet")).succeeds();
    let rows = folder.duckdb(["SELECT tags['a'], cardinality(tags) FROM 'v.parquet'", "FROM 'empty.parquet'"]);
    assert_eq!(rows, [json!([["1", 2], ["4", 41]]), json!([])]);
}

#[test]
fn csv_has_the_same_columns_with_json_for_tags_and_lists() {
    let folder = Folder::with_history(HISTORY);
    write_table(&folder.path(HISTORY_FILE), &folder.path("V.CSV")).succeeds();
    let expected = r#"type,id,version,visible,timestamp,valid_to,changeset,uid,user,tags,lon,lat,nodes,members
node,1,1,true,2001,2003,10,7,ann,"{""name"":""a,\""\nb"",""x"":""1""}",-1.5,2.0000001,,
node,1,2,false,2003,,,,,{},,,,
way,1,1,true,2001,2005,,,,{},,,"[1,2]",
way,1,2,true,2009,2009,,,,{},,,[],
way,1,3,true,2005,,,,,{},,,[2],
relation,1,1,true,,,,,,{},,,,"[{""type"":""way"",""id"":1,""role"":""outer""},{""type"":""node"",""id"":1,""role"":""""}]"
"#;
    assert_eq!(String::from_utf8(folder.read("V.CSV")).unwrap().replace("-01-01T00:00:00Z", ""), expected);
}

#[test]
fn text_in_csv_cannot_become_a_formula() {
    let names = ["%3d%1+1", "+1", "-1", "%40%SUM(A1)", "%09%%3d%1", "%20%%3d%1", "'x", "a%2c%%3d%1"];
    let lines = names.iter().zip(1..).map(|(name, id)| format!("w{id} v1 i1 u{name} T{name}={name}\n"));
    let folder = Folder::with_history(&lines.collect::<String>());
    write_table(&folder.path(HISTORY_FILE), &folder.path("v.csv")).succeeds();
    let [cells] = folder.duckdb([r#"SELECT list("user"), list(DISTINCT tags[1]) FROM read_csv('v.csv', quote = '"')"#]);
    assert_eq!(cells, json!([[["'=1+1", "'+1", "'-1", "'@SUM(A1)", "'\t=1", "' =1", "''x", "a,=1"], ["{"]]]));
}
