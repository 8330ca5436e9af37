//! The values that XML and OPL spell in the same way.

use osmtide_model::{Coordinate, Error, ErrorKind, Location, Result, Timestamp};

/// A version or uid. PBF holds them as signed 32-bit numbers.
#[inline]
pub(crate) fn number(text: &str, name: &str) -> Result<u32> {
    up_to(text, name, i32::MAX.into())
}

#[inline]
pub(crate) fn changeset(text: &str) -> Result<u32> {
    up_to(text, "changeset", u32::MAX.into())
}

/// Writers put nothing, `false`, `None` or a negative number for an unknown one, and -1 may have lost its sign.
fn up_to(text: &str, name: &str, most: i64) -> Result<u32> {
    match text.trim_ascii().parse::<i64>() {
        Ok(number) if number < 0 || number == i64::from(u32::MAX) => Ok(0),
        Ok(number) if number <= most => Ok(number as u32),
        Ok(_) => Err(Error::new(ErrorKind::Limit, format_args!("the {name} {text} is past the limit of {most}"))),
        Err(_) if is_placeholder(text) => Ok(0),
        Err(_) => Err(Error::input(format_args!("{text:?} is not a valid {name}"))),
    }
}

fn is_placeholder(text: &str) -> bool {
    ["", "false", "none", "null"].iter().any(|word| text.trim_ascii().eq_ignore_ascii_case(word))
}

/// An object's timestamp, which is in UTC unless it says otherwise.
/// Writers put the start of 1970, the second before it, or their language's first day for an unknown one.
pub(crate) fn timestamp(text: &str) -> Result<Option<Timestamp>> {
    let year = text.get(..4).and_then(|year| year.parse::<u16>().ok());
    if is_placeholder(text) || text == "0" || year.is_some_and(|year| year < 1970) {
        return Ok(None);
    }
    let timestamp = Timestamp::parse_rfc3339(text).or_else(|error| {
        let spelled_otherwise = text.parse().or_else(|_| format!("{text}Z").parse()).ok();
        // The start of 1970 in a zone east of Greenwich is out of range.
        let placeholder = text.starts_with("1970-01-01").then_some(Timestamp::EPOCH);
        spelled_otherwise.filter(|_| text.len() >= "2021-08-01".len()).or(placeholder).ok_or(error)
    })?;
    Ok(Some(timestamp).filter(|&timestamp| timestamp != Timestamp::EPOCH))
}

pub(crate) fn coordinate(text: &str) -> Result<Option<Coordinate>> {
    let parse = |text: &str| {
        text.parse().map_err(|error: Error| match text.parse::<f64>() {
            Ok(number) if number.is_finite() => error.with_hint("OSM data is in WGS 84 degrees; reproject it"),
            _ if text.contains(',') => error.with_hint("write the decimals after a point, not a comma"),
            _ => error,
        })
    };
    Some(text.trim_ascii()).filter(|text| !text.is_empty()).map(parse).transpose()
}

pub(crate) fn location(lon: Option<Coordinate>, lat: Option<Coordinate>) -> Result<Option<Location>> {
    match (lon, lat) {
        // As in PBF, where this is the mark of no location.
        (Some(Coordinate(i32::MAX)), Some(_)) | (Some(_), Some(Coordinate(i32::MAX))) => Ok(None),
        (Some(Coordinate(x)), Some(Coordinate(y))) => Ok(Some(Location { x, y })),
        (None, None) => Ok(None),
        _ => Err(Error::input("a location needs both a longitude and a latitude")),
    }
}
