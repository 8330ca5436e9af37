//! Instants in whole seconds.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// An instant from 1970 to 9999, in whole seconds.
// Holds the seconds plus one, so that `Option<Timestamp>` takes no more room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Timestamp(NonZeroU64);

impl Timestamp {
    /// The start of 1970, and the earliest instant.
    pub const EPOCH: Self = Self(NonZeroU64::MIN);
    const LAST_SECOND: i64 = 253_402_207_200;

    /// The instant this many seconds after the start of 1970, if it is in range.
    #[inline]
    pub fn from_seconds(seconds: i64) -> Option<Self> {
        (0..=Self::LAST_SECOND).contains(&seconds).then(|| Self(NonZeroU64::MIN.saturating_add(seconds as u64)))
    }

    /// Seconds since the start of 1970.
    #[inline]
    pub fn seconds(self) -> i64 {
        self.0.get() as i64 - 1
    }

    /// The instant that much earlier, or [`Self::EPOCH`].
    #[must_use]
    pub fn saturating_sub(self, duration: Duration) -> Self {
        Self::from_seconds(self.seconds().saturating_sub_unsigned(duration.as_secs())).unwrap_or(Self::EPOCH)
    }

    /// The time from `earlier` to this instant, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_secs(self.0.get().saturating_sub(earlier.0.get()))
    }

    /// Appends the form `2021-08-01T20:21:40Z`.
    pub fn write(self, out: &mut String) {
        let time = Offset::UTC.to_datetime(jiff::Timestamp::from_second(self.seconds()).unwrap_or_default());
        let fields = [
            ((time.year() / 100) as i8, ""),
            ((time.year() % 100) as i8, "-"),
            (time.month(), "-"),
            (time.day(), "T"),
            (time.hour(), ":"),
            (time.minute(), ":"),
            (time.second(), "Z"),
        ];
        for (value, separator) in fields {
            out.push(char::from(b'0' + value as u8 / 10));
            out.push(char::from(b'0' + value as u8 % 10));
            out.push_str(separator);
        }
    }

    /// Reads RFC 3339 only. Files use this: in them a bare date is a cut-off timestamp.
    pub fn parse_rfc3339(text: &str) -> Result<Self> {
        let instant: jiff::Timestamp = text.parse().map_err(|_| not_a_time(text))?;
        Self::from_seconds(instant.as_second()).ok_or_else(|| Error::input(format_args!("{text} is before 1970")))
    }
}

fn not_a_time(text: &str) -> Error {
    if text.len() > "2021-08-01".len() && text.parse::<DateTime>().is_ok() {
        return Error::input(format_args!("{text:?} has no time zone; add Z for UTC"));
    }
    Error::input(format_args!("{text:?} is not a time like 2021-08-01T20:21:40Z"))
}

/// Reads RFC 3339, also as state files, file names and databases spell it. A date, a month or a year means its start
/// in UTC.
impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().trim_start_matches("timestamp=").replace("\\:", ":");
        let text = text.replace(" +", "+").replace(" -", "-");
        let text = text.strip_suffix("UTC").map_or_else(|| text.clone(), |time| format!("{}Z", time.trim_end()));
        // Other numbers of four digits are more likely sequences.
        let year = (text.len() == 4 && text.starts_with("20")).then(|| format!("{text}-01-01"));
        let month = (text.len() == "2021-08".len()).then(|| format!("{text}-01"));
        match Date::strptime("%Y-%m-%d", year.or(month).as_ref().unwrap_or(&text)) {
            Ok(date) => Self::parse_rfc3339(&format!("{date}T00:00:00Z")),
            Err(_) => Self::parse_rfc3339(&text),
        }
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let seconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        Self(NonZeroU64::MIN.saturating_add(seconds.min(Self::LAST_SECOND as u64)))
    }
}

impl From<Timestamp> for String {
    fn from(timestamp: Timestamp) -> Self {
        let mut text = Self::new();
        timestamp.write(&mut text);
        text
    }
}

impl TryFrom<String> for Timestamp {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from(*self))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_midnight_and_an_offset_is_honoured() {
        let read = |text: &str| text.parse::<Timestamp>().map(String::from).map_err(|error| error.to_string());
        assert_eq!(read("2021-08-01").unwrap(), "2021-08-01T00:00:00Z");
        assert_eq!(read("2021-08-01T01:02:03.9+02:00").unwrap(), "2021-07-31T23:02:03Z");
        assert!(read("2021-08-01T01:02:03").unwrap_err().contains("no time zone"));
        assert!(read("1969-12-31").unwrap_err().contains("before 1970"));
        assert!(Timestamp::parse_rfc3339("2021-08-01").is_err());
    }

    #[test]
    fn a_time_is_read_as_our_own_files_and_names_spell_it() {
        for text in [
            r"2021-08-01T20\:21\:40Z",
            r"timestamp=2021-08-01T20\:21\:40Z",
            "2021-08-01T202140Z",
            "20210801T202140Z",
            "2021-08-01 20:21:40+00",
            " 2021-08-01 20:21:40 UTC\r",
            "2021-08-01 22:21:40 +0200",
            "2021-08-01t20:21:40z",
        ] {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), "2021-08-01T20:21:40Z", "{text}");
        }
        assert_eq!("2021-08".parse::<Timestamp>().unwrap().to_string(), "2021-08-01T00:00:00Z");
        assert_eq!("2021".parse::<Timestamp>().unwrap().to_string(), "2021-01-01T00:00:00Z");
        assert!(["3076", "2021-13", "01/08/2021", "2021-02-30"].iter().all(|text| text.parse::<Timestamp>().is_err()));
    }
}
