//! Reading the value of an option.

use std::time::Duration;

use osmtide_model::{Error, Result, parse_duration};

/// Anything longer means the same, and could overflow a clock.
const LONGEST: Duration = Duration::from_hours(100 * 8766);

/// A duration like `90s`.
pub fn duration(text: &str) -> Result<Duration> {
    Ok(parse_duration(text)?.min(LONGEST))
}

/// A duration that is not zero.
pub fn positive_duration(text: &str) -> Result<Duration> {
    match duration(text)? {
        Duration::ZERO => Err(Error::usage("it must be more than zero")),
        duration => Ok(duration),
    }
}

/// A number of megabytes, which may have a fraction, as bytes.
pub fn megabytes(text: &str) -> Result<u64> {
    let amount = text.parse::<f64>().ok().filter(|amount| amount.is_finite() && *amount >= 0.0);
    let bytes = amount.map(|amount| (amount * f64::from(1 << 20)) as u64);
    bytes.ok_or_else(|| Error::usage(format_args!("{text:?} is not a number of megabytes")))
}

/// A percentage, with or without its sign.
pub fn percentage(text: &str) -> Result<f64> {
    let number = text.trim_end_matches('%').parse::<f64>().ok().filter(|number| *number >= 0.0);
    number.ok_or_else(|| Error::usage("it must be a percentage, from 0 up"))
}

pub(super) fn metres(text: &str) -> Result<u32> {
    let metres = text.parse::<f64>().ok().filter(|metres| (0.0..=f64::from(u32::MAX)).contains(metres));
    metres.map(|metres| metres.ceil() as u32).ok_or_else(|| Error::usage("it must be a number of metres, 0 or more"))
}

pub(super) fn header_text(text: &str) -> Result<String> {
    let is_plain = text.chars().all(|character| character == ' ' || character.is_ascii_graphic());
    is_plain.then(|| text.to_owned()).ok_or_else(|| Error::usage("it must be printable ASCII"))
}
