//! The full history of Andorra, against osmium and DuckDB.

use std::collections::BTreeSet;
use std::path::PathBuf;

use osmtide_history::Period;
use osmtide_history::stats::Grouping;
use osmtide_testkit::{Folder, Program, assert_same_lines, osmium_opl, shared_data};
use serde_json::{Value, json};

use crate::support::{at, between, count, filter, pbfs_in, series, write_snapshots, write_table};

fn andorra() -> PathBuf {
    shared_data("history/andorra.osh.pbf")
}

/// The OPL of one period.
fn filtered(period: Period) -> String {
    let folder = Folder::new();
    filter(&andorra(), period, &folder.path("out.opl")).succeeds();
    String::from_utf8(folder.read("out.opl")).unwrap()
}

/// The same from osmium, for an instant or a range.
fn filtered_by_osmium(times: &str) -> String {
    Program::osmium("time-filter -f opl").arg(andorra()).args(times).succeeds().stdout
}

#[test]
#[ignore = "needs ../shared/data"]
fn ten_snapshots_equal_those_of_osmium() {
    let folder = Folder::new();
    let instants = series("1y", "2008-01-01", "2017-01-01").unwrap();
    let snapshots = write_snapshots(&andorra(), &instants, &pbfs_in(folder.as_ref())).succeeds();
    assert_eq!(snapshots.len(), 10);
    for snapshot in snapshots {
        let theirs = filtered_by_osmium(&snapshot.timestamp.to_string());
        // Where timestamps run backwards, osmium gives a lower version too.
        let lines = Vec::from_iter(theirs.split_inclusive('\n'));
        let objects = lines.chunk_by(|a, b| a.split(' ').next() == b.split(' ').next());
        let highest = String::from_iter(objects.map(|lines| lines[lines.len() - 1]));
        assert_same_lines(&osmium_opl(snapshot.file), &highest);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_range_equals_that_of_osmium() {
    let from = "2009-01-01T00:00:00Z";
    let to = "2012-01-01T00:00:00Z";
    assert_same_lines(&filtered(between(from, to)), &filtered_by_osmium(&format!("{from} {to}")));
}

#[test]
#[ignore = "needs ../shared/data"]
fn duckdb_reads_the_table_and_agrees_with_stats_and_time_filter() {
    let folder = Folder::new();
    write_table(&andorra(), &folder.path("v.parquet")).succeeds();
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
    for (by, key, rows) in [
        (Grouping::User, "uid", users),
        (Grouping::Changeset, "changeset", changesets),
        (Grouping::Month, "month", months),
    ] {
        let lines = count(&andorra(), by).succeeds();
        let row = |line: &Value| {
            let counts = cells.iter().map(|((action, _), kind)| &line[action][format!("{kind}s")]);
            Value::from_iter([&line[key]].into_iter().chain(counts).cloned()).to_string()
        };
        let expected = BTreeSet::from_iter(rows.as_array().unwrap().iter().map(Value::to_string));
        assert_eq!(BTreeSet::from_iter(lines.iter().map(row)), expected, "by {by:?}");
    }

    let opl = filtered(at("2015-01-01"));
    let items = |letter| {
        let lists = opl.split([' ', '\n']).filter_map(|field| field.strip_prefix(letter));
        lists.map(|list: &str| list.split_terminator(',').count()).sum::<usize>()
    };
    assert_eq!(snapshot, json!([[opl.lines().count(), items('T'), items('N'), items('M')]]));
    assert_eq!(groups, json!([[1]]), "one of the three groups of nodes can hold an id");
}
