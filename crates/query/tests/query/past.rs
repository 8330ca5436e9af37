//! `date`, `diff`, `adiff` and `changed`, within the retained revisions.

use crate::{Map, json};

/// On 2 January a cafe becomes a bar and a street's node moves. On the 3rd the other cafe goes, and a new one comes.
fn edited() -> Map {
    let mut map = Map::of_opl(
        "n1 v1 t2029-01-01T00:00:00Z Tamenity=cafe x1 y1
         n2 v1 t2029-01-01T00:00:00Z Tamenity=cafe x2 y1
         n3 v1 t2029-01-01T00:00:00Z x3 y1
         n4 v1 t2029-01-01T00:00:00Z x4 y1
         w1 v1 t2029-01-01T00:00:00Z Thighway=path Nn3,n4",
    );
    map.edit(
        "n1 v2 t2030-01-02T00:00:00Z Tamenity=bar x1 y1
         n4 v2 t2030-01-02T00:00:00Z x4 y5",
    );
    map.edit(
        "n2 v2 dD t2030-01-03T00:00:00Z
         n5 v1 t2030-01-03T00:00:00Z Tamenity=cafe x5 y1",
    );
    map
}

#[test]
fn a_date_reads_both_indexes_as_they_were() {
    let map = edited();
    let on = |day: u32, query: &str| map.ids(&format!("[date:'2030-01-0{day}T12:00:00Z']; {query}; out;"));
    assert_eq!([1, 2, 3].map(|day| on(day, "node[amenity=cafe]")), ["n1 n2", "n2", "n5"]);
    assert_eq!([1, 2].map(|day| on(day, "way(4.9,3.9,5.1,4.1)")), ["", "w1"]);
    assert_eq!([1, 2].map(|day| on(day, "way(0.9,3.4,1.1,3.6)")), ["w1", ""]);
}

#[test]
fn changed_finds_a_way_whose_node_moved() {
    let map = edited();
    assert_eq!(map.ids("nw(changed:'2030-01-01T12:00:00Z','2030-01-02T12:00:00Z'); out;"), "n1 n4 w1");
    assert_eq!(map.ids("nw(changed:'2030-01-02T12:00:00Z'); out;"), "n5");
}

#[test]
fn a_diff_has_an_action_for_each_difference() {
    let map = edited();
    let actions = |setting: &str| {
        let answer = map.answer(&format!("[{setting}:'2030-01-01T12:00:00Z']; node[amenity=cafe]; out meta;"));
        let is_telling = |line: &&str| line.starts_with("<action") || line.starts_with("<node");
        let start = |line: &str| line.split(" lat=").next().unwrap().split(" version=").next().unwrap().to_owned();
        answer.lines().map(str::trim).filter(is_telling).map(start).collect::<Vec<_>>().join(" ").replace('"', "'")
    };
    assert_eq!(
        actions("diff"),
        "<action type='delete'> <node id='1' <action type='delete'> <node id='2' <action type='create'> <node id='5'"
    );
    // It also tells an object that only left the answer from one that was deleted.
    let augmented = actions("adiff");
    assert!(augmented.contains("<node id='1' visible='true'"), "{augmented}");
    assert!(augmented.contains("<node id='2' visible='false'"), "{augmented}");
}

#[test]
fn a_time_before_the_retained_revisions_is_refused() {
    let map = edited();
    for query in ["[date:'2029-06-01T00:00:00Z']; node(1); out;", "[adiff:'2029-06-01T00:00:00Z']; node(1); out;"] {
        let refusal = map.refusal(query);
        assert!(refusal.contains("before the retained revisions, which start at 2030-01-01"), "{refusal}");
    }
    let answer = json(&map.answer("[out:json]; node(1); out;"));
    assert_eq!(answer["osm3s"]["timestamp_osm_base"], "2030-01-03T00:00:00Z");
}
