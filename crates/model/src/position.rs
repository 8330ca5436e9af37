//! Where a replica stands: stream, sequence number and timestamp.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::redact::starts_with_password;

/// The number of a diff and of the state after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Sequence(pub u32);

impl Sequence {
    /// The largest number that a stream's nine-digit paths can hold.
    pub const MAX: Self = Self(999_999_999);

    /// The sequence with this number, if a stream can have it.
    pub fn new(number: impl TryInto<u32>) -> Option<Self> {
        number.try_into().ok().map(Self).filter(|sequence| *sequence <= Self::MAX)
    }

    /// The one after this.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl std::str::FromStr for Sequence {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        let sequence = text.parse::<u32>().ok().and_then(Self::new);
        sequence.ok_or_else(|| crate::Error::input(format_args!("{text:?} is not a sequence number")))
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A stream's URL as configured, without credentials.
///
/// Two are equal when they differ only in a trailing slash, or in `http` against `https`.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct StreamUrl(String);

impl StreamUrl {
    /// Takes the URL as it is, but for any `user:password@`, which must not reach headers, ledgers or logs.
    pub fn new(url: &str) -> Self {
        let Some((scheme, rest)) = url.split_once("://") else { return Self(url.to_owned()) };
        // A password that was not percent-encoded can hold a slash.
        let authority = rest.split('/').next().unwrap_or_default();
        let authority = if starts_with_password(rest) && !authority.contains('@') { rest } else { authority };
        Self(format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..]))
    }

    /// The URL.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn identity(&self) -> &str {
        let url = self.0.trim_end_matches('/');
        url.strip_prefix("https://").or_else(|| url.strip_prefix("http://")).unwrap_or(url)
    }
}

impl PartialEq for StreamUrl {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl fmt::Display for StreamUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A point in a stream. A replica at this position holds every diff up to and including `sequence`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The stream.
    pub server: StreamUrl,
    /// The last diff in the data.
    pub sequence: Sequence,
    /// The time in that sequence's state.
    pub timestamp: Timestamp,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_the_same_whatever_its_scheme_slash_or_credentials() {
        let url = StreamUrl::new("https://me:p@ss@example.org/a@b/");
        assert_eq!(url.as_str(), "https://example.org/a@b/");
        assert_eq!(url, StreamUrl::new("http://example.org/a@b"));
        assert_eq!(StreamUrl::new("http://me:se/cret@host/a").as_str(), "http://host/a");
        assert_eq!(StreamUrl::new("http://host:80/a@b").as_str(), "http://host:80/a@b");
        assert_ne!(url, StreamUrl::new("https://example.org/a"));
    }
}
