//! Why the loop, a request or a follower last failed.

use std::time::{Duration, Instant, SystemTime};

use osmtide_model::{Error, ErrorKind, Timestamp, redact};

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    /// The error, without credentials.
    pub(crate) error: Error,
    /// When the first of the failures in a row came.
    pub(crate) since: Instant,
    /// The wait before the next attempt.
    pub(crate) back_off: Duration,
    /// When that wait ends.
    pub(crate) next_attempt: Option<Timestamp>,
    pub(crate) at_cap: bool,
    pub(crate) needs_person: bool,
}

impl Failure {
    /// A failure that carries on from an `earlier` one, if there was no success between them.
    pub(crate) fn new(error: &Error, earlier: Option<&Self>) -> Self {
        Self {
            error: without_credentials(error),
            since: earlier.map_or_else(Instant::now, |earlier| earlier.since),
            back_off: Duration::ZERO,
            next_attempt: None,
            at_cap: false,
            needs_person: error.kind().needs_person(),
        }
    }

    pub(crate) fn backing_off(self, wait: Duration, at_cap: bool) -> Self {
        Self { back_off: wait, next_attempt: Some((SystemTime::now() + wait).into()), at_cap, ..self }
    }
}

pub(crate) fn without_credentials(error: &Error) -> Error {
    let clean = Error::new(error.kind(), redact(&error.to_string()));
    error.command_hint().into_iter().fold(clean, |clean, hint| clean.with_hint(redact(hint)))
}

/// The kind as metrics and logs name it, such as `stream_behind`.
pub(crate) fn label(kind: ErrorKind) -> String {
    let name = format!("{kind:?}");
    let parted = name.chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain([letter]));
    String::from_iter(parted.skip(1)).to_lowercase()
}
