//! Running each tool on a history file.

use std::path::Path;

use osmtide_formats::{Input, Output, Reader, Sink, Writer};
use osmtide_history::log::Log;
use osmtide_history::snapshots::{self, CalendarInterval, Written};
use osmtide_history::stats::{Counter, Grouping};
use osmtide_history::table::TableFormat;
use osmtide_history::{History, Period};
use osmtide_model::{ObjectId, Progress, Result, Timestamp};
use osmtide_testkit::{Called, Folder, call};
use serde_json::{Value, json};

/// The file that [`Folder::with_history`] writes.
pub const HISTORY_FILE: &str = "h.osh.pbf";

/// Like [`Folder::with_history`], with this many versions in a block.
pub fn history_in_blocks(opl: &str, size: usize) -> Folder {
    let folder = Folder::with_history(opl);
    let path = folder.path(HISTORY_FILE);
    let reader = Reader::open_path(&path).unwrap();
    let mut output = Output::new(Some(&path), None, true).unwrap();
    output.format.options.block_size = size;
    let mut writer = Writer::create(&output, reader.header()).unwrap();
    reader.for_each(|list| writer.write_list(list.unwrap()).unwrap());
    writer.finish().unwrap();
    folder
}

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn at(instant: &str) -> Period {
    Period::At(time(instant))
}

pub fn between(from: &str, to: &str) -> Period {
    Period::between(time(from), time(to)).unwrap()
}

/// The instants of a step like `1y`, with both ends.
pub fn series(step: &str, from: &str, until: &str) -> Result<Vec<Timestamp>> {
    step.parse::<CalendarInterval>()?.instants(time(from), time(until))
}

pub fn open(history: &Path) -> Result<History> {
    History::open(&Input::new(history, None)?, &Progress::default())
}

/// Writes one period to a file, which it may replace.
pub fn filter(history: &Path, period: Period, output: &Path) -> Called<Vec<u64>> {
    call(|| {
        let history = open(history)?;
        let output = Output::new(Some(output), None, true)?;
        let writer = Writer::create(&output, &period.header(history.header()))?;
        history.write_periods(vec![(period, writer)])
    })
}

/// A folder for snapshots as PBF, in which none may be replaced.
pub fn pbfs_in(path: &Path) -> snapshots::Folder<'_> {
    snapshots::Folder { path, format: "pbf", overwrite: false }
}

pub fn write_snapshots(history: &Path, instants: &[Timestamp], out: &snapshots::Folder<'_>) -> Called<Vec<Written>> {
    call(|| out.write(&Input::new(history, None)?, instants.to_vec(), |header, _| Ok(header), &Progress::default()))
}

pub fn read_log(history: &Path, ids: &[ObjectId]) -> Called<Log> {
    call(|| Log::read(&Input::new(history, None)?, ids, &Progress::default()))
}

/// Writes the table of all versions, in the format of its name.
pub fn write_table(history: &Path, table: &Path) -> Called<()> {
    call(|| {
        let format = TableFormat::of_path(Some(table))?;
        format.write(open(history)?, Sink::create(Some(table), false)?)
    })
}

/// The rows of the counts, serialised.
pub fn count(history: &Path, by: Grouping) -> Called<Vec<Value>> {
    call(|| {
        let history = open(history)?;
        let name = history.name().to_owned();
        let mut counter = Counter::new(by, false);
        for versions in history {
            versions?.list.iter().for_each(|version| counter.count(version));
        }
        Ok(counter.finish(&name)?.map(|row| json!(row)).collect())
    })
}

/// The ids and versions in OPL, like `n1v2 w1v1`.
pub fn versions_in(opl: &str) -> String {
    Vec::from_iter(opl.lines().map(|line| line.split(' ').take(2).collect::<String>())).join(" ")
}
