//! The types of columns that hold a tag, and how a tag's value is read as each.

use serde::{Deserialize, Serialize};

const INCH: f64 = 0.0254;
const POUND: f64 = 0.000_453_592_37;

/// Each unit with its size in km/h.
const SPEEDS: &[(&str, f64)] =
    &[("km/h", 1.0), ("kmh", 1.0), ("kph", 1.0), ("mph", 1.609_344), ("knots", 1.852), ("kn", 1.852)];
/// In metres.
const LENGTHS: &[(&str, f64)] = &[
    ("m", 1.0),
    ("km", 1000.0),
    ("cm", 0.01),
    ("mm", 0.001),
    ("mi", 1609.344),
    ("nmi", 1852.0),
    ("yd", 36.0 * INCH),
    ("ft", 12.0 * INCH),
    ("'", 12.0 * INCH),
    ("in", INCH),
    ("\"", INCH),
];
/// In tonnes.
const WEIGHTS: &[(&str, f64)] =
    &[("t", 1.0), ("kg", 0.001), ("st", 2000.0 * POUND), ("lt", 2240.0 * POUND), ("lbs", POUND), ("lb", POUND)];

/// What a tag's value is read as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TagType {
    /// Anything.
    #[default]
    Text,
    /// A whole number.
    Integer,
    /// Yes or no.
    Boolean,
    /// A decimal number.
    Number,
    /// Kilometres an hour.
    Speed,
    /// Metres.
    Length,
    /// Tonnes.
    Weight,
}

/// A value of a [`TagType`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TagValue<'a> {
    /// Of the type `text`.
    Text(&'a str),
    /// Of the type `integer`.
    Integer(i64),
    /// Of the type `boolean`.
    Boolean(bool),
    /// Of any other type.
    Real(f64),
}

impl TagType {
    /// The value, if the text is one plain value of this type.
    pub fn parse(self, text: &str) -> Option<TagValue<'_>> {
        let trimmed = text.trim();
        let is_one_of = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(trimmed));
        match self {
            Self::Text => Some(TagValue::Text(text)),
            Self::Integer => trimmed.parse().ok().map(TagValue::Integer),
            Self::Boolean if is_one_of(["yes", "true", "1"]) => Some(TagValue::Boolean(true)),
            Self::Boolean => is_one_of(["no", "false", "0"]).then_some(TagValue::Boolean(false)),
            Self::Number => measure(trimmed, &[]).map(TagValue::Real),
            Self::Speed => measure(trimmed, SPEEDS).filter(|speed| *speed >= 0.0).map(TagValue::Real),
            Self::Length => measure(trimmed, LENGTHS).or_else(|| feet_and_inches(trimmed)).map(TagValue::Real),
            Self::Weight => measure(trimmed, WEIGHTS).filter(|weight| *weight >= 0.0).map(TagValue::Real),
        }
    }
}

/// A decimal number, with one of `units` or none. A comma is refused: 3,500 is ambiguous.
fn measure(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let end = text.find(|next: char| !next.is_ascii_digit() && !"+-.".contains(next)).unwrap_or(text.len());
    let number = text[..end].parse::<f64>().ok()?;
    let unit = text[end..].trim_start();
    let size = if unit.is_empty() { 1.0 } else { units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?.1 };
    Some(if size == 1.0 { number } else { tidy(number * size) }).filter(|value| value.is_finite())
}

/// Like `6'7"`.
fn feet_and_inches(text: &str) -> Option<f64> {
    let (feet, inches) = text.strip_suffix('"')?.split_once('\'')?;
    let feet = feet.trim().parse::<u32>().ok()?;
    let inches = measure(inches.trim(), &[])?;
    (0.0..12.0).contains(&inches).then(|| tidy((f64::from(feet) * 12.0 + inches) * INCH))
}

/// Drops the noise of a conversion, so that 35 cm equals 0.35 m.
fn tidy(value: f64) -> f64 {
    (value * 1e9).round() / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_converted() {
        for (kind, text, expected) in [
            (TagType::Speed, "50", 50.0),
            (TagType::Speed, " 30 mph", 48.28032),
            (TagType::Speed, "10knots", 18.52),
            (TagType::Length, "35 cm", 0.35),
            (TagType::Length, "-2.5", -2.5),
            (TagType::Length, "6'7\"", 2.0066),
            (TagType::Length, "10'", 3.048),
            (TagType::Weight, "3500 KG", 3.5),
            (TagType::Weight, "10 st", 9.071_847_4),
            (TagType::Number, ".5", 0.5),
        ] {
            assert_eq!(kind.parse(text), Some(TagValue::Real(expected)), "{text}");
        }
    }

    #[test]
    fn what_is_not_one_plain_value_is_refused() {
        let huge = "9".repeat(400);
        for kind in
            [TagType::Integer, TagType::Boolean, TagType::Number, TagType::Speed, TagType::Length, TagType::Weight]
        {
            for text in ["", "-", "NaN", "inf", "1e3", "3,5", "50;30", "2-3", "5 furlongs", "none", "6'13\"", &huge] {
                assert_eq!(kind.parse(text), None, "{text} as {kind:?}");
            }
        }
        assert_eq!(
            [TagType::Speed.parse("-5"), TagType::Weight.parse("5 m"), TagType::Integer.parse("2.5")],
            [None; 3]
        );
    }
}
