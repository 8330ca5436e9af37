//! A time series as inline SVG: a line for durations, bars for counts.

use std::fmt;
use std::time::Duration;

use osmtide_model::{Timestamp, format_duration};

use super::html::{Escaped, grouped};
use crate::board::{Aggregation, Series};

/// The picture's own units. The style sheet stretches it to its place.
const WIDTH: f64 = 500.0;
const HEIGHT: f64 = 100.0;
/// The fewest points' room that the time axis has, so that a young chart's bars stay narrow.
const FEWEST_POINTS: i64 = 40;

pub(super) struct Chart<'a> {
    pub(super) title: &'a str,
    pub(super) series: &'a Series,
    pub(super) now: Timestamp,
}

impl Chart<'_> {
    fn label(&self, value: f64) -> String {
        match self.series.measure {
            Aggregation::Seconds => duration(value as i64),
            Aggregation::Count => grouped(value as u64),
        }
    }

    /// The top of the value axis: twice a round number of the largest unit that fits.
    fn ceiling(&self) -> f64 {
        let half = self.series.points.iter().map(|(_, value)| value / 2.0).fold(1.0, f64::max);
        let units = if self.series.measure == Aggregation::Seconds { &[86_400.0, 3600.0, 60.0][..] } else { &[] };
        let unit = units.iter().copied().find(|unit| half >= *unit).unwrap_or(1.0);
        let power = unit * 10_f64.powf((half / unit).log10().floor());
        2.0 * power * (half / power).ceil()
    }
}

impl fmt::Display for Chart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Series { measure, width, points } = self.series;
        let title = Escaped(self.title);
        let end = points.back().map_or(0, |(last, _)| *last).max(self.now.seconds()) + width;
        let start = points.front().map_or(end, |(first, _)| *first).min(end - FEWEST_POINTS * width);
        let ceiling = self.ceiling();
        let x = |time: i64| WIDTH * (time - start) as f64 / (end - start) as f64;
        let y = |value: f64| HEIGHT - HEIGHT * value / ceiling;

        let per = if *measure == Aggregation::Count { format!(" per {}", duration(*width)) } else { String::new() };
        write!(f, "<figure><figcaption>{title}<small>{per}</small></figcaption>")?;
        let values = [ceiling, ceiling / 2.0, 0.0];
        f.write_str(r#"<div class="chart"><div class="values">"#)?;
        values.iter().try_for_each(|&value| write!(f, "<span>{}</span>", self.label(value)))?;
        write!(f, r#"</div><svg viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none" role="img""#)?;
        write!(f, r#" aria-label="{title} over time">"#)?;
        values.iter().try_for_each(|&value| write!(f, r#"<path class="grid" d="M0 {}H{WIDTH}"/>"#, y(value)))?;

        if *measure == Aggregation::Seconds {
            let corner = |&(time, value): &(i64, f64)| format!("{:.1},{:.1} ", x(time), y(value));
            let last = points.back().map(|&(time, value)| (time + width, value));
            write!(f, r#"<polyline points="{}"/>"#, String::from_iter(points.iter().chain(&last).map(corner)))?;
        } else {
            let bar = (x(start + width) * 0.8).max(1.0);
            for &(time, value) in points {
                let x = x(time);
                let y = y(value);
                let label = self.label(value);
                write!(f, r#"<rect x="{x:.1}" y="{y:.1}" width="{bar:.1}" height="{:.1}">"#, HEIGHT - y)?;
                write!(f, "<title>{label}</title></rect>")?;
            }
        }
        let ago = duration(end - start);
        write!(f, r#"</svg><div class="times"><span>{ago} ago</span><span>now</span></div></div></figure>"#)
    }
}

/// `5m` rather than `5m 0s`.
fn duration(seconds: i64) -> String {
    let text = format_duration(Duration::from_secs(seconds.unsigned_abs()));
    text.split_once(" 0").map_or(&*text, |(round, _)| round).to_owned()
}
