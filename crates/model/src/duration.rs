//! Lengths of time, as people type and read them.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};

use crate::{Error, Result};

const NAMED: [(&str, &str); 7] = [
    ("0", "0s"),
    ("minutely", "1m"),
    ("hourly", "1h"),
    ("daily", "1d"),
    ("weekly", "1w"),
    ("monthly", "1mo"),
    ("yearly", "1y"),
];

/// Reads a length of time in the calendar's units, in any spelling of [`parse_duration`].
pub fn parse_span(text: &str) -> Option<Span> {
    let text = text.trim();
    let lower = text.to_lowercase();
    // `1M` is a month to some and a minute to others.
    if text.ends_with('M') && lower.trim_start_matches(|next: char| next.is_ascii_digit()) == "m" {
        return None;
    }
    let spelled = NAMED.iter().find(|(name, _)| *name == lower).map_or(lower.as_str(), |(_, spelled)| spelled);
    spelled.parse().ok().or_else(|| fraction_of_days(spelled))
}

fn fraction_of_days(text: &str) -> Option<Span> {
    let number = ["d", "day", "days"].iter().find_map(|unit| text.strip_suffix(unit))?;
    let seconds = number.trim().parse::<f64>().ok()? * 86_400.0;
    Span::try_from(SignedDuration::try_from_secs_f64(seconds.round()).ok()?).ok()
}

/// Reads a duration like `90s`, `1h30m`, `3d 4h`, `2 weeks`, `PT20M` or `daily`.
/// A day has 24 hours, a month 30 days and a year 365.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let duration = parse_span(text).filter(|span| !span.is_negative()).and_then(|span| {
        let days = 365 * i64::from(span.get_years()) + 30 * i64::from(span.get_months()) + i64::from(span.get_days());
        let span = span.years(0).months(0).try_days(days).ok()?;
        Duration::try_from(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    });
    duration.ok_or_else(|| Error::usage(format_args!("{text:?} is not a duration like 90s, 10m or 7d")))
}

/// Writes a duration in its two largest units, as in `3d 4h`.
pub fn format_duration(duration: Duration) -> String {
    match duration.as_secs() {
        s @ 86_400.. => format!("{}d {}h", s / 86_400, s % 86_400 / 3600),
        s @ 3600.. => format!("{}h {}m", s / 3600, s % 3600 / 60),
        s @ 60.. => format!("{}m {}s", s / 60, s % 60),
        0 if !duration.is_zero() => format!("{}ms", duration.as_millis()),
        s => format!("{s}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_in_every_spelling() {
        const DAY: u64 = 86_400;
        for (text, seconds) in [
            ("0", 0),
            ("1h30m", 5400),
            ("1.5 Hours", 5400),
            ("PT20M", 1200),
            ("7d", 7 * DAY),
            ("1.5d", 36 * 3600),
            ("2 weeks", 14 * DAY),
            ("3mo", 90 * DAY),
            ("1y", 365 * DAY),
            ("daily", DAY),
        ] {
            assert_eq!(parse_duration(text).unwrap().as_secs(), seconds, "{text}");
        }
        assert_eq!(parse_duration("250ms").unwrap().as_millis(), 250);
    }

    #[test]
    fn what_we_write_is_read_back() {
        for duration in [0, 250, 59_000, 61_000, 3_660_000, 273_600_000].map(Duration::from_millis) {
            assert_eq!(parse_duration(&format_duration(duration)).unwrap(), duration);
        }
    }

    #[test]
    fn durations_need_a_clear_unit() {
        assert!(["90", "-5s", "-1.5d", "1M", "NaNd", ""].iter().all(|text| parse_duration(text).is_err()));
    }
}
