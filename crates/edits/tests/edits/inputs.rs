//! History files, their tables of edits, and stores that are made of them. The tests of `delta` use these too.

use std::fs;
use std::path::Path;

use osmtide_edits::table::{EditWriter, Format};
use osmtide_edits::{Choice, edits_of_history};
use osmtide_fixtures::update;
use osmtide_formats::{Input, Output, Sink, Writer};
use osmtide_history::{History, Period};
use osmtide_model::{Progress, Timestamp};
use osmtide_store::{ImportOptions, import};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Folder, Stream, shared_data};

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn open(history: &Path) -> History {
    History::open(&Input::new(history, None).unwrap(), &Progress::default()).unwrap()
}

/// A table in the format of its name.
pub fn table_writer(table: &Path) -> EditWriter {
    let format = Format::of_path(Some(table)).unwrap();
    EditWriter::new(Sink::create(Some(table), true).unwrap(), format).unwrap()
}

pub fn save_edits(history: &Path, choice: &Choice, table: &Path) {
    let history = open(history);
    let start = history.header().history_start;
    table_writer(table).write_all(|each| edits_of_history(history.dated(), start, choice, each)).unwrap();
}

pub fn save_period(history: &Path, period: Period, file: &Path) {
    let history = open(history);
    let output = Output::new(Some(file), None, false).unwrap();
    let writer = Writer::create(&output, &period.header(history.header())).unwrap();
    history.write_periods(vec![(period, writer)]).unwrap();
}

/// Makes `s.tide` of the base as sequence 0, and applies all of `stream/`.
pub fn make_store(folder: &Folder, base: &str) {
    import(&folder.path(base), &folder.path("s.tide"), &ImportOptions::default()).unwrap();
    update(&folder.path("s.tide"), &folder.path("stream"), Some(0));
}

/// Andorra's `h.osh.pbf`, and a store of it at the first of the cuts, with a diff from each cut to the next.
pub fn andorra_cut_at(cuts: &[&str]) -> Folder {
    let folder = Folder::new();
    fs::copy(shared_data("history/andorra.osh.pbf"), folder.path("h.osh.pbf")).unwrap();
    let stream = Stream::new(folder.path("stream"));
    let times = Vec::from_iter(cuts.iter().map(|cut| time(cut)));
    stream.publish(0, times[0], &[]);
    for (sequence, [from, to]) in (1..).zip(times.array_windows()) {
        // It also has the versions that were there at its start, as an overlap would.
        let diff = folder.path("stream").join(diff_path(sequence));
        folder.osmium(&format!("time-filter h.osh.pbf {from} {to} -O -o")).arg(diff).succeeds();
        stream.write_state(sequence, *to);
        stream.write_root_state(sequence, *to);
    }
    save_period(&folder.path("h.osh.pbf"), Period::At(times[0]), &folder.path("base.osm.pbf"));
    make_store(&folder, "base.osm.pbf");
    folder
}
