//! The coordinate systems that tables can have.

use std::fmt;
use std::str::FromStr;

use osmtide_model::{Error, Result};
use serde::{Deserialize, Serialize};

/// The coordinate system of the geometries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub enum Srid {
    /// Longitude and latitude.
    #[default]
    Degrees = 4326,
    /// Web Mercator.
    Mercator = 3857,
}

impl TryFrom<u32> for Srid {
    type Error = Error;

    fn try_from(code: u32) -> Result<Self> {
        let known = [Self::Degrees, Self::Mercator].into_iter().find(|srid| *srid as u32 == code);
        known.ok_or_else(|| Error::usage("the SRID is 4326 or 3857"))
    }
}

impl From<Srid> for u32 {
    fn from(srid: Srid) -> Self {
        srid as Self
    }
}

impl FromStr for Srid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.to_ascii_uppercase().trim_start_matches("EPSG:").parse().unwrap_or(0).try_into()
    }
}

impl fmt::Display for Srid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        u32::from(*self).fmt(f)
    }
}
