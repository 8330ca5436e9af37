//! Coordinates as OSM stores them: whole numbers of 10⁻⁷ degrees.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

const UNITS_PER_DEGREE: i32 = 10_000_000;

/// A number below 1,000, with leading zeros.
#[inline]
fn three_digits(number: usize) -> &'static str {
    const BYTES: [[u8; 3]; 1000] = {
        let mut bytes = [[0; 3]; 1000];
        let mut number = 0;
        while number < 1000 {
            bytes[number] = [b'0' + (number / 100) as u8, b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8];
            number += 1;
        }
        bytes
    };
    const ALL: &str = match str::from_utf8(BYTES.as_flattened()) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    };
    &ALL[3 * number..3 * number + 3]
}

/// One longitude or latitude in units of 10⁻⁷ degrees, for reading and writing it as decimal text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coordinate(pub i32);

impl Coordinate {
    /// The value in degrees.
    pub fn degrees(self) -> f64 {
        f64::from(self.0) / f64::from(UNITS_PER_DEGREE)
    }

    /// Appends the shortest decimal form.
    #[inline]
    pub fn write(self, out: &mut String) {
        if self.0 < 0 {
            out.push('-');
        }
        let units = self.0.unsigned_abs() as usize;
        let degrees = units / UNITS_PER_DEGREE as usize;
        let fraction = units % UNITS_PER_DEGREE as usize;
        let digit = |number: usize| char::from(b'0' + (number % 10) as u8);
        if degrees >= 100 {
            out.push(digit(degrees / 100));
        }
        if degrees >= 10 {
            out.push(digit(degrees / 10));
        }
        out.push(digit(degrees));
        if fraction != 0 {
            out.push('.');
            out.push_str(three_digits(fraction / 10_000));
            out.push_str(three_digits(fraction / 10 % 1000));
            out.push(digit(fraction));
            while out.ends_with('0') {
                out.pop();
            }
        }
    }

    /// Works on the digits, since a detour through binary fractions would misround halves.
    fn parse(text: &str) -> Option<Self> {
        let (negative, unsigned) = match text.as_bytes() {
            [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
            all => (false, all),
        };
        let mut mantissa = 0_u64;
        let mut shift = 7_i32;
        let mut in_fraction = false;
        let mut has_digit = false;
        for (at, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' if mantissa < 10_u64.pow(17) => {
                    mantissa = mantissa * 10 + u64::from(byte - b'0');
                    shift -= i32::from(in_fraction);
                    has_digit = true;
                }
                b'0'..=b'9' if in_fraction => {}
                b'.' if !in_fraction => in_fraction = true,
                b'e' | b'E' => {
                    shift += i32::from(str::from_utf8(&unsigned[at + 1..]).ok()?.parse::<i16>().ok()?);
                    break;
                }
                _ => return None,
            }
        }
        let units = match 10_u64.checked_pow(shift.unsigned_abs()) {
            scale if shift >= 0 => mantissa.checked_mul(scale?)?,
            Some(scale) => (mantissa + scale / 2) / scale,
            None => 0,
        };
        let units = i32::try_from(units).ok().filter(|_| has_digit)?;
        Some(Self(if negative { -units } else { units }))
    }
}

/// Reads decimal degrees, rounded to seven places.
impl FromStr for Coordinate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| Error::input(format_args!("{text:?} is not a coordinate in degrees")))
    }
}

impl fmt::Display for Coordinate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.write_str(&text)
    }
}

/// A point in WGS 84.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// Longitude in units of 10⁻⁷ degrees.
    pub x: i32,
    /// Latitude in units of 10⁻⁷ degrees.
    pub y: i32,
}

impl Location {
    /// The point nearest to these degrees. Fails unless it lies on the globe.
    pub fn from_degrees(lon: f64, lat: f64) -> Result<Self> {
        let [x, y] = [lon, lat].map(|degrees| (degrees * f64::from(UNITS_PER_DEGREE)).round() as i32);
        Some(Self { x, y }).filter(|point| point.is_valid() && !lon.is_nan() && !lat.is_nan()).ok_or_else(|| {
            Error::input(format_args!("longitude {lon:?}, latitude {lat:?} is not on the globe"))
                .with_hint("give WGS 84 degrees, longitude first, and cut a shape in two at the antimeridian")
        })
    }

    /// Longitude in degrees.
    pub fn lon(self) -> f64 {
        Coordinate(self.x).degrees()
    }

    /// Latitude in degrees.
    pub fn lat(self) -> f64 {
        Coordinate(self.y).degrees()
    }

    /// Whether the point lies on the globe. Files can hold ones that do not.
    pub fn is_valid(self) -> bool {
        Bounds::WORLD.contains(self)
    }
}

/// Writes `LON,LAT`.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", Coordinate(self.x), Coordinate(self.y))
    }
}

/// A box that includes its edges and does not cross the antimeridian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    /// The south-west corner.
    pub min: Location,
    /// The north-east corner.
    pub max: Location,
}

impl Bounds {
    /// The whole globe.
    pub const WORLD: Self = Self {
        min: Location { x: -180 * UNITS_PER_DEGREE, y: -90 * UNITS_PER_DEGREE },
        max: Location { x: 180 * UNITS_PER_DEGREE, y: 90 * UNITS_PER_DEGREE },
    };

    /// The box of one point.
    #[inline]
    pub fn of(point: Location) -> Self {
        Self { min: point, max: point }
    }

    /// The smallest box around the points, if there are any.
    pub fn around(points: impl IntoIterator<Item = Location>) -> Option<Self> {
        points.into_iter().map(Self::of).reduce(Self::union)
    }

    /// The smallest box around both.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: Location { x: self.min.x.min(other.min.x), y: self.min.y.min(other.min.y) },
            max: Location { x: self.max.x.max(other.max.x), y: self.max.y.max(other.max.y) },
        }
    }

    /// Whether the point is inside or on an edge.
    #[inline]
    pub fn contains(self, point: Location) -> bool {
        self.intersects(Self::of(point))
    }

    /// Whether the two share a point.
    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.min.x <= other.max.x && other.min.x <= self.max.x && self.min.y <= other.max.y && other.min.y <= self.max.y
    }
}

/// Writes `W,S,E,N`.
impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.min, self.max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinates_round_to_seven_places() {
        for (text, shortest) in [
            ("7.42", "7.42"),
            ("-0.00000005", "-0.0000001"),
            ("1.00000004999999999999999999", "1"),
            ("+.5", "0.5"),
            ("4.37e+01", "43.7"),
            ("1E-99", "0"),
            ("-180.", "-180"),
        ] {
            assert_eq!(text.parse::<Coordinate>().unwrap().to_string(), shortest);
        }
    }

    #[test]
    fn what_is_not_a_coordinate_is_refused() {
        for text in ["", "-", ".", "7,42", "1.2.3", "NaN", "1e", "e5", "215", "1e99", "99999999999999999999999"] {
            assert!(text.parse::<Coordinate>().is_err(), "{text}");
        }
    }
}
