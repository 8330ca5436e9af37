//! A time series for a chart, in bounded memory.

use std::collections::VecDeque;

use osmtide_model::Timestamp;

const MOST_POINTS: usize = 240;
/// The seconds that a point can cover. The series widens its points up to the last of these, and then forgets.
/// Each divides the next, so merging loses nothing.
const WIDTHS: [i64; 9] = [1, 5, 15, 30, 60, 300, 900, 1800, 3600];

/// How values that fall into one point combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aggregation {
    /// A duration, of which a point keeps the highest.
    Seconds,
    /// A count, of which a point keeps the sum.
    Count,
}

#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub(crate) measure: Aggregation,
    /// The seconds that each point covers.
    pub(crate) width: i64,
    /// The start of each point in Unix seconds, rising, and its value.
    pub(crate) points: VecDeque<(i64, f64)>,
}

impl Series {
    pub(crate) fn new(measure: Aggregation) -> Self {
        Self { measure, width: WIDTHS[0], points: VecDeque::new() }
    }

    pub(crate) fn add(&mut self, time: Timestamp, value: f64) {
        self.merge(time.seconds(), value);
        while self.points.front().is_some_and(|(first, _)| time.seconds() - first >= self.width * MOST_POINTS as i64) {
            match WIDTHS.into_iter().find(|width| *width > self.width) {
                Some(width) => {
                    self.width = width;
                    std::mem::take(&mut self.points).into_iter().for_each(|(time, value)| self.merge(time, value));
                }
                None => drop(self.points.pop_front()),
            }
        }
    }

    fn merge(&mut self, time: i64, value: f64) {
        let start = time - time % self.width;
        match self.points.back_mut() {
            // A clock that was set back lands here too.
            Some((last, held)) if *last >= start => {
                *held = if self.measure == Aggregation::Count { *held + value } else { held.max(value) };
            }
            _ => self.points.push_back((start, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_survive_widening_and_a_year_takes_no_more_room_than_a_day() {
        let mut series = Series::new(Aggregation::Count);
        for minute in 0..525_600 {
            series.add(Timestamp::from_seconds(minute * 60).unwrap(), 1.0);
            assert!(series.points.len() <= MOST_POINTS);
            if minute == 1439 {
                assert_eq!(series.points.iter().map(|(_, count)| count).sum::<f64>(), 1440.0);
            }
        }
        assert!(series.points.iter().all(|(_, count)| *count == 60.0));
    }
}
