//! How much existed at each date.

use std::collections::BTreeMap;

use jiff::tz::Offset;
use osmtide_history::History;
use osmtide_history::snapshots::CalendarInterval;
use osmtide_model::{Error, Result, Timestamp};
use serde::Serialize;

use crate::{Choice, edits_of_history};

/// Changes are added up by the hour, so that memory does not grow with their number.
const HOUR: i64 = 3600;

/// The chosen objects with tags that existed at one instant.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Stock {
    /// The instant.
    pub timestamp: Timestamp,
    /// Their number.
    pub count: u64,
    /// The length of their lines.
    pub length_km: f64,
    /// The size of their areas.
    pub area_km2: f64,
}

/// The stock at the choice's `since` and at each step after it, up to its `until`. Without those it goes from the
/// start of the year of the first chosen edit to the end of the history.
pub fn series(history: History, choice: &Choice, step: CalendarInterval) -> Result<Vec<Stock>> {
    let origin = choice.since.map_or(0, Timestamp::seconds);
    let start = history.header().history_start;
    let mut end = history.header().timestamp;
    choice.since.inspect(|&since| history.warn_if_before_start(since));
    let has_stated_end = end.is_some();
    let lists = history.dated().inspect(|versions| {
        for versions in versions.iter().filter(|_| !has_stated_end) {
            end = versions.list.iter().map(|version| version.meta().timestamp).fold(end, Ord::max);
        }
    });
    let mut changes = BTreeMap::<i64, [f64; 3]>::new();
    let mut add = |time: Timestamp, sign: f64, amounts: [f64; 3]| {
        let hour = origin - (origin - time.seconds()).div_euclid(HOUR) * HOUR;
        changes.entry(hour).or_default().iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += sign * amount);
    };
    edits_of_history(lists, start, &Choice { since: None, until: None, ..choice.clone() }, |edits| {
        for edit in edits.iter().filter(|edit| edit.after.is_chosen && edit.after.has_tags()) {
            let amounts = [1.0, edit.after.length_m().unwrap_or(0.0), edit.after.area_m2().unwrap_or(0.0)];
            edit.valid_from.inspect(|&time| add(time, 1.0, amounts));
            edit.valid_to.inspect(|&time| add(time, -1.0, amounts));
        }
        Ok(())
    })?;

    let first = choice.since.or_else(|| start.or_else(|| start_of_year(*changes.keys().next()?)));
    let Some((first, last)) = first.zip(choice.until.or(end)) else { return Ok(Vec::new()) };
    let mut changes = changes.into_iter().peekable();
    let mut sums = [0.0; 3];
    let stock = |timestamp: Timestamp| {
        if (timestamp.seconds() - origin) % HOUR != 0 {
            return Err(Error::usage("the step must be whole hours").with_hint("1m is a minute, and 1mo a month"));
        }
        while let Some((_, amounts)) = changes.next_if(|&(hour, _)| hour <= timestamp.seconds()) {
            sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
        }
        let [count, metres, square_metres] = sums.map(|sum| sum.round().max(0.0) + 0.0);
        Ok(Stock { timestamp, count: count as u64, length_km: metres / 1e3, area_km2: square_metres / 1e6 })
    };
    let first = Timestamp::from_seconds(origin - (origin - first.seconds()).div_euclid(HOUR) * HOUR).unwrap_or(first);
    step.instants(first, last.max(first))?.into_iter().map(stock).collect()
}

fn start_of_year(seconds: i64) -> Option<Timestamp> {
    let day = Offset::UTC.to_datetime(jiff::Timestamp::from_second(seconds).ok()?).first_of_year().start_of_day();
    Timestamp::from_seconds(Offset::UTC.to_timestamp(day).ok()?.as_second())
}
