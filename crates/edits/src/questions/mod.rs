//! What `stats` and `versions` ask of a history's edits.

mod chart;
mod series;

use std::sync::mpsc::sync_channel;
use std::thread;

use osmtide_formats::Sink;
use osmtide_history::stats::Counter;
use osmtide_history::table::TableFormat;
use osmtide_history::{History, Versions};
use osmtide_model::{Error, ObjectList, Result};
use osmtide_store::Action;

pub use self::chart::chart;
pub use self::series::{Stock, series};
use crate::{Choice, Edit, EditState, edits_of_history};

/// Gives `each` the chosen edits, with the versions of objects that have no tags.
fn all_edits(history: History, choice: &Choice, each: impl FnMut(Vec<Edit>) -> Result<()>) -> Result<()> {
    let start = history.header().history_start;
    let choice = Choice { takes_untagged: true, ..choice.clone() };
    if choice.since.or(choice.until).is_some() || choice.filter.region.is_some() {
        return edits_of_history(history.dated(), start, &choice, each);
    }
    edits_of_history(history, start, &choice, each)
}

/// By how much an edit changed the length and the area of what is chosen. An object counts whole, or not at all.
fn gains(edit: &Edit) -> [f64; 2] {
    let gain =
        |measure: fn(&EditState) -> Option<f64>| edit.change_in(|state| measure(state).filter(|_| state.is_chosen));
    [EditState::length_m, EditState::area_m2].map(|measure| gain(measure).unwrap_or(0.0))
}

/// Counts the chosen versions, and measures the chosen edits.
pub fn count(history: History, choice: &Choice, counter: &mut Counter) -> Result<()> {
    all_edits(history, choice, |edits| {
        for edit in &edits {
            if edit.action != Action::Indirect {
                counter.count(edit.after.object());
            }
            let [metres, square_metres] = gains(edit);
            if metres != 0.0 || square_metres != 0.0 {
                counter.measure(edit.author(), edit.valid_from, metres, square_metres);
            }
        }
        Ok(())
    })
}

/// Writes the table of the chosen versions, and gives their number.
pub fn write_versions(history: History, choice: &Choice, format: TableFormat, sink: Sink) -> Result<usize> {
    if choice.takes_all() {
        return write_counting(history, format, sink);
    }
    thread::scope(|scope| {
        let (sender, receiver) = sync_channel(1);
        scope.spawn(move || {
            let outcome = all_edits(history, choice, |edits| {
                sender.send(Ok(versions_among(&edits))).map_err(|_| Error::input("the table has ended"))
            });
            let _the_writer_may_have_failed_first = outcome.map_err(|error| sender.send(Err(error)));
        });
        write_counting(receiver.into_iter(), format, sink)
    })
}

fn write_counting(all: impl Iterator<Item = Result<Versions>>, format: TableFormat, sink: Sink) -> Result<usize> {
    let mut rows = 0;
    format.write(all.inspect(|versions| rows += versions.as_ref().map_or(0, |versions| versions.list.len())), sink)?;
    Ok(rows)
}

fn versions_among(edits: &[Edit]) -> Versions {
    let mut list = ObjectList::default();
    let mut ends = Vec::new();
    for edit in edits.iter().filter(|edit| edit.action != Action::Indirect) {
        list.push(edit.after.object());
        ends.push(edit.version_end);
    }
    Versions::chosen(list, &ends)
}
