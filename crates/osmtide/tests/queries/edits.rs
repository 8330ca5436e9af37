//! `edits`, `stats` and `versions`: their options, and what they print.

use serde_json::{Value, json};

use crate::support::{Site, unindent};

/// ann draws a path, bob moves one of its nodes, cy names it, and ann deletes it.
const PATH: &str = "
    n1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann Tbarrier=gate x0 y0
    n2 v1 dV c1 t2020-01-01T00:00:00Z i1 uann x0.01 y0
    n2 v2 dV c2 t2020-02-01T00:00:00Z i2 ubob x0.02 y0
    w1 v1 dV c1 t2020-01-01T00:00:00Z i1 uann Thighway=path Nn1,n2
    w1 v2 dV c3 t2021-03-01T00:00:00Z i3 ucy Thighway=path,name=Shore Nn1,n2
    w1 v3 dD c4 t2022-04-01T00:00:00Z i1 uann
";

fn with_history() -> Site {
    let site = Site::empty();
    site.write("h.osh.opl", &unindent(PATH));
    site
}

/// One field of each line of JSON that a command prints.
fn column(site: &Site, words: &str, field: &str) -> Value {
    site.osmtide(words).succeeds().json_lines().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn options_choose_the_edits_of_a_history_and_the_outputs_name_their_format() {
    let site = with_history();
    let actions = |options: &str| column(&site, &format!("edits h.osh.opl {options}"), "action");
    assert_eq!(actions("--filter name=Shore"), json!(["modify", "delete"]));
    assert_eq!(actions("-t node"), json!(["create"]));
    assert_eq!(actions("-b 0.015,-1,1,1"), json!(["indirect", "modify", "delete"]));
    assert_eq!(actions("--since 2020-01-01 --until 2021-03-01"), json!(["indirect", "modify"]));
    site.osmtide("edits h.osh.opl --since rev:1").exits(2).says("only times");

    site.output("edits h.osh.opl -o e.csv");
    assert_eq!(site.read("e.csv").lines().count(), 6);
    site.output("edits h.osh.opl -o e.parquet");
    assert!(std::fs::read(site.path("e.parquet")).unwrap().starts_with(b"PAR1"));
}

#[test]
fn stats_and_versions_take_the_same_options() {
    let site = with_history();
    let stats = |options: &str, field| column(&site, &format!("stats h.osh.opl --json {options}"), field);
    assert_eq!(stats("--by year --filter name", "year"), json!([2021, 2022]));
    assert_eq!(stats("--by user -t node", "user"), json!(["ann", "bob"]));
    let series = "--every 1y --filter highway --since 2021-01-01 --until 2023-01-01 -o chart.svg";
    assert_eq!(stats(series, "count"), json!([1, 1, 0]));
    assert!(site.read("chart.svg").contains("Kilometres of lines"));

    let versions = site.output("versions h.osh.opl -f csv -b 0.015,-1,1,1 --until 2021-12-31 -t node,way");
    let starts = versions.lines().skip(1).map(|line| Vec::from_iter(line.split(',').take(3)).join(" "));
    assert_eq!(Vec::from_iter(starts), ["node 2 2", "way 1 2"]);
}

#[test]
fn a_store_needs_a_start_and_blames_nobody_for_a_repair() {
    let mut site = Site::of_opl(
        "n1 v1 c1 t2029-01-01T00:00:00Z i1 uann Tname=Good x1 y1
         n2 v4 c1 t2029-01-01T00:00:00Z i1 uann Tname=Edge x2 y2",
    );
    site.edit("n1 v2 c2 t2030-01-01T10:00:00Z i2 uvandal Tname=Bad x1 y1");
    site.edit("n1 v3 c3 t2030-01-02T11:00:00Z i3 ubob Tname=Bad,ele=5 x1 y1");
    assert_eq!(column(&site, "edits s.tide --since 0 --until 1", "user"), json!(["vandal"]));
    site.osmtide("edits s.tide").exits(2).says("--since rev:0");

    site.output("repair s.tide --from base.osm.pbf --force");
    let row = site.osmtide("edits s.tide --since rev:2").succeeds().json();
    assert_eq!(json!([row["id"], row["version"], row["user"], row["cause"]]), json!([1, 1, null, "repair"]));
}

#[test]
fn data_without_authors_is_said_to_be_so_once() {
    let mut site = Site::of_opl("n1 v1 Ta=b x1 y1");
    site.edit("n1 v2 Ta=c x1 y1\nn2 v1 Ta=c x1 y1");
    let outcome = site.osmtide("edits s.tide --since rev:0").succeeds();
    assert_eq!(outcome.stderr.matches("names no authors").count(), 1);
}
