//! Edits as rows of JSON.

use std::fs;
use std::path::Path;

use osmtide_edits::Choice;
use osmtide_export::ChangeFilter;
use osmtide_model::TagFilter;
use osmtide_testkit::Folder;
use serde_json::Value;

use crate::inputs::save_edits;

pub fn tagged(expression: &str) -> Choice {
    let filter = ChangeFilter { tags: Some(TagFilter::new([expression]).unwrap()), region: None };
    Choice { filter, ..Choice::default() }
}

/// The lines of the `.jsonl` file that `write` makes.
pub fn json_lines(write: impl FnOnce(&Path)) -> Vec<Value> {
    let scratch = Folder::new();
    let file = scratch.path("rows.jsonl");
    write(&file);
    fs::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn rows_of_history(history: &Path, choice: &Choice) -> Vec<Value> {
    json_lines(|table| save_edits(history, choice, table))
}

/// Some columns of each row, in a line.
pub fn brief(rows: &[Value], columns: &str) -> Vec<String> {
    let cell = |row: &Value, column: &str| match &row[column] {
        Value::Number(number) if number.is_f64() => format!("{:.0}", number.as_f64().unwrap()),
        other => other.to_string().replace('"', "").replace("T00:00:00Z", ""),
    };
    rows.iter().map(|row| Vec::from_iter(columns.split(' ').map(|column| cell(row, column))).join(" ")).collect()
}
