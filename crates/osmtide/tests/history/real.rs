//! The full history of Andorra, against osmium and DuckDB.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use osmtide_testkit::{assert_same_lines, shared_data};
use serde_json::{Value, json};

use crate::support::Folder;

fn andorra() -> Folder {
    let folder = Folder::new();
    symlink(shared_data("history/andorra.osh.pbf"), folder.path("h.osh.pbf")).unwrap();
    folder
}

#[test]
#[ignore = "needs ../shared/data"]
fn ten_snapshots_equal_those_of_osmium() {
    let folder = andorra();
    let command = "snapshots h.osh.pbf --every 1y --from 2008-01-01 --until 2017-01-01 -o out --json";
    let snapshots = folder.osmtide(command).succeeds().json_lines();
    assert_eq!(snapshots.len(), 10);
    for snapshot in snapshots {
        let [instant, file] = ["timestamp", "file"].map(|key| snapshot[key].as_str().unwrap());
        let theirs = folder.osmium("time-filter -f opl h.osh.pbf").arg(instant).succeeds().stdout;
        // Where timestamps run backwards, osmium gives a lower version too.
        let lines = Vec::from_iter(theirs.split_inclusive('\n'));
        let objects = lines.chunk_by(|a, b| a.split(' ').next() == b.split(' ').next());
        assert_same_lines(&folder.opl(file), &String::from_iter(objects.map(|lines| lines[lines.len() - 1])));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_range_equals_that_of_osmium() {
    let folder = andorra();
    let command = "time-filter h.osh.pbf 2009-01-01T00:00:00Z 2012-01-01T00:00:00Z -f opl";
    assert_same_lines(&folder.osmtide(command).succeeds().stdout, &folder.osmium(command).succeeds().stdout);
}

#[test]
#[ignore = "needs ../shared/data"]
fn duckdb_reads_the_table_and_agrees_with_stats_and_time_filter() {
    let folder = andorra();
    folder.osmtide("versions h.osh.pbf -o v.parquet").succeeds();
    let actions =
        [("created", "visible AND version = 1"), ("modified", "visible AND version > 1"), ("deleted", "NOT visible")];
    let cells =
        Vec::from_iter(actions.iter().flat_map(|action| ["node", "way", "relation"].map(|kind| (action, kind))));
    let counts = cells.iter().map(|((_, test), kind)| format!(", count(*) FILTER ({test} AND type = '{kind}')"));
    let counts = String::from_iter(counts);
    let count_by = |key| format!("SELECT {key}{counts} FROM 'v.parquet' GROUP BY 1");
    let [users, changesets, months, snapshot, groups] = folder.duckdb([
        &count_by("uid"),
        &count_by("changeset"),
        &count_by("strftime(make_timestamp(epoch_us(timestamp)), '%Y-%m')"),
        "SELECT count(*), sum(cardinality(tags)), sum(len(nodes)), sum(len(members)) FROM 'v.parquet' WHERE visible
         AND timestamp <= '2015-01-01 00:00:00Z' AND (valid_to IS NULL OR valid_to > '2015-01-01 00:00:00Z')",
        "SELECT count(*) FROM parquet_metadata('v.parquet') WHERE path_in_schema = 'id'
         AND 625022 BETWEEN try_cast(stats_min_value AS BIGINT) AND try_cast(stats_max_value AS BIGINT)
         AND row_group_id < 3",
    ]);
    for (by, key, rows) in [("user", "uid", users), ("changeset", "changeset", changesets), ("month", "month", months)]
    {
        let lines = folder.osmtide("stats h.osh.pbf --json --by").arg(by).succeeds().json_lines();
        let row = |line: &Value| {
            let counts = cells.iter().map(|((action, _), kind)| &line[action][format!("{kind}s")]);
            Value::from_iter([&line[key]].into_iter().chain(counts).cloned()).to_string()
        };
        let expected = BTreeSet::from_iter(rows.as_array().unwrap().iter().map(Value::to_string));
        assert_eq!(BTreeSet::from_iter(lines.iter().map(row)), expected, "by {by}");
    }

    let opl = folder.osmtide("time-filter h.osh.pbf 2015-01-01 -f opl").succeeds().stdout;
    let items = |letter| {
        let lists = opl.split([' ', '\n']).filter_map(|field| field.strip_prefix(letter));
        lists.map(|list: &str| list.split_terminator(',').count()).sum::<usize>()
    };
    assert_eq!(snapshot, json!([[opl.lines().count(), items('T'), items('N'), items('M')]]));
    assert_eq!(groups, json!([[1]]), "one of the three groups of nodes can hold an id");
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_history_kept_from_daily_extracts_still_has_its_base() {
    let folder = Folder::new();
    symlink(shared_data("streams/monaco-2021-08"), folder.path("monaco")).unwrap();
    folder.osmtide("merge-changes monaco/base.osm.pbf -o h.osh.pbf").succeeds();
    folder.osmtide("update h.osh.pbf --accept-gaps --server monaco/stream").succeeds();
    folder.osmtide("update monaco/base.osm.pbf -o head.osm.pbf --server monaco/stream").succeeds();
    assert_same_lines(&folder.osmtide("time-filter h.osh.pbf -f opl").succeeds().stdout, &folder.opl("head.osm.pbf"));
    let command = "time-filter h.osh.pbf 2021-08-01T20:21:40Z -f opl";
    for program in [folder.osmtide(command), folder.osmium(command)] {
        assert_same_lines(&program.succeeds().stdout, &folder.opl("monaco/base.osm.pbf"));
    }
}
