//! Calling a library, and checking what it gave and what it warned of.

use std::cell::RefCell;
use std::fmt::{Debug, Write};
use std::sync::Once;

use osmtide_model::{Error, ErrorKind, Result};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

thread_local! {
    static WARNINGS: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work`, and keeps what it warns of on this thread.
pub fn call<T>(work: impl FnOnce() -> Result<T>) -> Called<T> {
    static LISTENING: Once = Once::new();
    LISTENING.call_once(|| tracing::subscriber::set_global_default(Listener).unwrap());
    let earlier = WARNINGS.take();
    let result = work();
    Called { result, warnings: WARNINGS.replace(earlier) }
}

/// How a call ended.
#[must_use]
pub struct Called<T> {
    /// What it gave.
    pub result: Result<T>,
    /// Its warnings, a line each.
    pub warnings: String,
}

impl<T> Called<T> {
    /// Checks that it succeeded, and gives its value.
    #[track_caller]
    pub fn succeeds(self) -> T {
        self.result.unwrap_or_else(|error| panic!("{error:?}\n{}", self.warnings))
    }

    /// Checks that it warned of this, in any case.
    #[track_caller]
    pub fn warns(self, text: impl ToString) -> Self {
        assert_holds(&self.warnings, &text.to_string());
        self
    }

    /// Checks that it warned of nothing.
    #[track_caller]
    pub fn quietly(self) -> Self {
        assert_eq!(self.warnings, "", "the warnings");
        self
    }

    /// Checks that it failed in this way.
    #[track_caller]
    pub fn fails(self, kind: ErrorKind) -> Failure {
        let Err(error) = self.result else { panic!("no {kind:?} error, but a success\n{}", self.warnings) };
        assert_eq!(error.kind(), kind, "the kind of: {error}");
        Failure(error)
    }
}

/// The error of a call.
#[derive(Debug)]
pub struct Failure(pub Error);

impl Failure {
    /// Checks that the message or either wording of the hint holds this text, in any case.
    #[track_caller]
    pub fn says(self, text: impl ToString) -> Self {
        let hints = [self.0.hint(), self.0.command_hint()].map(Option::unwrap_or_default);
        assert_holds(&format!("{}\n{}", self.0, hints.join("\n")), &text.to_string());
        self
    }
}

#[track_caller]
fn assert_holds(said: &str, text: &str) {
    assert!(said.to_lowercase().contains(&text.to_lowercase()), "{text:?} is not in:\n{said}");
}

/// One for the whole process, since `tracing` remembers for all threads whether anyone listens.
struct Listener;

impl Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |_: &Field, value: &dyn Debug| write!(line, "{value:?} ").unwrap());
        WARNINGS.with_borrow_mut(|warnings| writeln!(warnings, "{}", line.trim_end()).unwrap());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
