//! The state files of a stream.

use std::fmt;

use osmtide_model::{Error, Result, Sequence, Timestamp};

/// What a state file says: the data after diff `sequence` is as of `timestamp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamState {
    /// The diff that the state follows.
    pub sequence: Sequence,
    /// The time of the data after it.
    pub timestamp: Timestamp,
}

impl StreamState {
    /// Reads `key=value` lines in any order, passing over comments and unknown keys.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let value = |key: &str| {
            let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
            let mut values = lines.filter_map(|line| line.split_once('=')).filter(|(name, _)| name.trim() == key);
            match (values.next(), values.next()) {
                (Some((_, value)), None) => Ok(value.trim().replace("\\:", ":")),
                (Some(_), Some(_)) => Err(Error::input(format_args!("the state has {key} twice"))),
                (None, _) => Err(Error::input(format_args!("the state has no {key}"))),
            }
        };
        Ok(Self {
            sequence: value("sequenceNumber")?.parse()?,
            timestamp: Timestamp::parse_rfc3339(&value("timestamp")?)?,
        })
    }

    /// Whether the file ends inside its sequence number, so that a cut would leave a plausible smaller one.
    pub fn may_be_cut(bytes: &[u8]) -> bool {
        let last_line = bytes.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        last_line.trim_ascii_start().starts_with(b"sequenceNumber") && last_line.last().is_some_and(u8::is_ascii_digit)
    }
}

/// Writes the file, with the timestamp last so that no cut goes unnoticed.
impl fmt::Display for StreamState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "sequenceNumber={}\ntimestamp={}", self.sequence, self.timestamp.to_string().replace(':', "\\:"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_of_a_state_passes_as_another_state() {
        let planet = "#comment=1\r\nsequenceNumber=3076\r\ntxnMax=5\r\ntimestamp=2021-08-30T20\\:21\\:43Z\r\n";
        let geofabrik = "\u{feff}timestamp=2021-08-30T20:21:43Z\nsequenceNumber=3076";
        let whole = StreamState { sequence: Sequence(3076), timestamp: "2021-08-30T20:21:43Z".parse().unwrap() };
        for text in [planet, geofabrik, &whole.to_string()] {
            assert_eq!(StreamState::parse(text.as_bytes()).unwrap(), whole);
            for cut in (0..text.len()).map(|length| &text.as_bytes()[..length]) {
                assert!(
                    StreamState::parse(cut).ok().is_none_or(|state| state == whole || StreamState::may_be_cut(cut))
                );
            }
        }
        assert!(!StreamState::may_be_cut(planet.as_bytes()));
    }
}
