//! A table in a folder beside the store `s.tide`.

use std::path::PathBuf;

use osmtide_delta::{Delta, Summary, Table, TableContent};
use osmtide_model::{Progress, Result};
use osmtide_store::{Retention, Store};
use osmtide_testkit::{Called, Program, call};

pub const TOWN: &str = "\
n1 v1 x1 y1
n2 v1 x1.01 y1
n3 v1 Tamenity=cafe,seats=12,addr:street=Quay x1.02 y1.01
w1 v1 Thighway=path,maxspeed=10%20%mph Nn1,n2
";

/// `rows` gives the sorted rows of a table, and `same` compares a version with an exported file.
const PRELUDE: &str = r#"
import json, os, sys, duckdb, polars, pyarrow, pyarrow.parquet as parquet
from deltalake import DeltaTable
def rows(table):
    return sorted((list(row.values()) for row in table.to_pylist()), key=str)
def same(version, file):
    ours, theirs = rows(DeltaTable("t", version=version).to_pyarrow_table()), rows(parquet.read_table(file))
    assert ours == theirs and ours, (version, len(ours), len(theirs))
"#;

/// A table of all features or all edits.
pub fn table(folder: PathBuf, rows: Table) -> Delta {
    Delta {
        folder,
        content: TableContent::new(rows, &[], None, false, &[]).unwrap(),
        history: None,
        file_bytes: None,
        keep: Retention::default(),
        name: "delta".to_owned(),
        rebuild: false,
        until: None,
        progress: Progress::default(),
    }
}

pub fn store_beside(table: &Delta) -> Result<Store> {
    Store::open(table.folder.with_file_name("s.tide"))
}

pub fn sync(table: &Delta) -> Called<Summary> {
    call(|| table.sync(&store_beside(table)?))
}

/// What a program prints in the store's folder. The library's threads can abort an interpreter that shuts down.
#[track_caller]
pub fn python(table: &Delta, program: &str) -> String {
    let program = format!("{PRELUDE}{program}\nsys.stdout.flush()\nos._exit(0)");
    let python = Program::new("python3").arg("-c").arg(program).within(table.folder.parent().unwrap());
    python.succeeds().stdout.trim().to_owned()
}
