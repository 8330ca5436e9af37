//! Input that every tool refuses.

use std::fs;

use osmtide_history::stats::Grouping;
use osmtide_model::{ErrorKind, ObjectId, Result};
use osmtide_testkit::{Folder, call};

use crate::support::{
    HISTORY_FILE, at, count, filter, history_in_blocks, pbfs_in, read_log, time, write_snapshots, write_table,
};

#[derive(Clone, Copy, Debug)]
enum Tool {
    TimeFilter,
    Snapshots,
    Log,
    Table,
    Stats,
}

impl Tool {
    const ALL: [Self; 5] = [Self::TimeFilter, Self::Snapshots, Self::Log, Self::Table, Self::Stats];

    /// Any output goes beside the file.
    fn run(self, folder: &Folder, name: &str) -> Result<()> {
        let file = folder.path(name);
        match self {
            Self::TimeFilter => filter(&file, at("2005-01-01"), &folder.path("out.osm.pbf")).result.map(drop),
            Self::Snapshots => {
                write_snapshots(&file, &[time("2005-01-01")], &pbfs_in(folder.as_ref())).result.map(drop)
            }
            Self::Log => read_log(&file, &[ObjectId::way(1)]).result.map(drop),
            Self::Table => write_table(&file, &folder.path("out.parquet")).result,
            Self::Stats => count(&file, Grouping::Month).result.map(drop),
        }
    }
}

#[track_caller]
fn all_refuse(folder: &Folder, file: &str, reason: &str) {
    let before = folder.files(".");
    for tool in Tool::ALL {
        call(|| tool.run(folder, file)).fails(ErrorKind::Input).says(file).says(reason);
        assert_eq!(folder.files("."), before, "{tool:?}");
    }
}

#[track_caller]
fn all_accept(folder: &Folder, file: &str) {
    for tool in Tool::ALL {
        tool.run(folder, file).unwrap();
    }
}

#[test]
fn the_header_decides_what_is_history_and_not_the_name() {
    let folder = Folder::with_history("w1 v1 t2001");
    folder.osmium("cat h.osh.pbf -f osm.pbf -o snapshot.osh.pbf").succeeds();
    all_refuse(&folder, "snapshot.osh.pbf", "HistoricalInformation");
    fs::rename(folder.path(HISTORY_FILE), folder.path("h.osm.pbf")).unwrap();
    all_accept(&folder, "h.osm.pbf");
}

#[test]
fn text_is_history_only_if_named_so() {
    let folder = Folder::with_history("w1 v1 t2001 Nn1");
    for (name, reason) in [("h.osm", "not named .osh"), ("h.osc", "holds changes")] {
        folder.osmium("cat h.osh.pbf -o").arg(name).succeeds();
        all_refuse(&folder, name, reason);
    }
    folder.osmium("cat h.osh.pbf -o h.osh.gz").succeeds();
    all_accept(&folder, "h.osh.gz");
}

#[test]
fn an_unsorted_history_is_refused() {
    all_refuse(&Folder::with_history("w1 v2 t2002 \n w1 v1 t2001"), HISTORY_FILE, "not sorted");
    all_refuse(&history_in_blocks("w2 v1 t2002 \n w1 v1 t2001", 1), HISTORY_FILE, "not sorted");
}

#[test]
fn a_cut_history_is_refused() {
    let folder = Folder::with_history("n1 v1 t2001 x1 y1 \n w1 v1 t2001");
    let bytes = folder.read(HISTORY_FILE);
    folder.write(HISTORY_FILE, &bytes[..bytes.len() - 5]);
    all_refuse(&folder, HISTORY_FILE, "cut off");
}

#[test]
fn a_version_without_a_timestamp_is_not_placed_in_time() {
    let folder = Folder::with_history("w1 v1 t2001 \n w1 v2");
    for tool in [Tool::TimeFilter, Tool::Snapshots] {
        call(|| tool.run(&folder, HISTORY_FILE)).fails(ErrorKind::Input).says("w1 version 2 has no timestamp");
    }
}
