//! What Overpass 0.7.62 answered on Monaco.

use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use osmtide_testkit::shared_data;

use crate::{Map, json};

/// The lines of an answer, but for those that name the program and the time of its data.
fn lines(answer: &str) -> Vec<String> {
    let is_about_the_source = |line: &&str| ["generator", "osm_base", "areas_base"].iter().any(|it| line.contains(it));
    answer.lines().filter(|line| !is_about_the_source(line)).map(str::to_owned).collect()
}

/// The elements in an order of their own. A derived element's number follows from the order, and is left out.
fn unordered(answer: &str) -> Vec<String> {
    let mut elements = json(answer)["elements"].as_array().unwrap().clone();
    for element in elements.iter_mut().filter(|element| element["type"] == "stat") {
        element["id"].take();
    }
    let mut texts = Vec::from_iter(elements.iter().map(ToString::to_string));
    texts.sort();
    texts
}

#[test]
#[ignore = "needs ../shared/data"]
fn each_recorded_answer_is_matched_line_for_line() {
    let map = Map::of_file(&shared_data("snapshots/monaco-2026-03-10.osm.pbf"));
    let records = GzDecoder::new(File::open(shared_data("overpass/monaco-2026-03-10.jsonl.gz")).unwrap());
    let records = Vec::from_iter(BufReader::new(records).lines().map(|line| json(&line.unwrap())));
    assert!(records.len() >= 106);
    let mut failures = Vec::new();
    for record in records {
        let [name, query, expected] = ["name", "query", "answer"].map(|field| record[field].as_str().unwrap());
        let has_free_order = [" qt;", "foreach", "convert", "make"].iter().any(|word| query.contains(word));
        let [ours, theirs] = [&map.answer(query), expected].map(if has_free_order { unordered } else { lines });
        if let Some(at) = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at)) {
            failures.push(format!("{name}, at {at}: {:?}, expected {:?}", ours.get(at), theirs.get(at)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
