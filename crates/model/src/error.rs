//! The one error type: what happened, what to do next, and whether trying again can help.

use std::fmt::{self, Display};
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// The result of anything in osmtide that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The cause of an [`Error`], coarse enough to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request contradicts itself or the replica.
    Usage,
    /// A local file is malformed, unsorted or of the wrong kind.
    Input,
    /// A local file is past one of the stated limits.
    Limit,
    /// A local read or write failed.
    Io,
    /// The network or the server failed.
    Network,
    /// The stream lacks a file that it should have.
    Missing,
    /// The stream served a file that cannot be read.
    Unreadable,
    /// The stream has not yet reached the replica, or the point asked for.
    StreamBehind,
    /// Another process holds the lock.
    Locked,
    /// There is no usable stream at the URL.
    NoStream,
    /// The server wants credentials.
    Authentication,
    /// What is needed is no longer kept.
    Expired,
    /// The replica's position does not fit the stream.
    Position,
    /// A replica or its ledger is damaged, or the two disagree.
    Damage,
    /// A database lacks something that is needed, or refuses a statement.
    Database,
    /// A version was skipped where every version is required.
    VersionJump,
    /// An OsmChange cannot express the step, because a version would fall.
    Replace,
    /// A build failed a check that it must pass to be promoted.
    Gate,
    /// The caller's [`Cancellation`](crate::Cancellation) stopped the work.
    Cancelled,
}

impl ErrorKind {
    /// Whether the same request may succeed later, with nobody stepping in.
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::Network | Self::Missing | Self::Unreadable | Self::StreamBehind | Self::Locked)
    }

    /// Whether the data or the stream is in a state on which someone has to decide.
    pub fn needs_person(self) -> bool {
        !self.is_temporary() && !matches!(self, Self::Usage | Self::Input | Self::Limit | Self::Io | Self::Cancelled)
    }
}

/// A failure. Its text names the cause and the file, object or sequence concerned.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    command_hint: Option<String>,
    retry_after: Option<Duration>,
    source: Option<Arc<Underlying>>,
}

/// It is only ever read, so an error stays as safe to unwind past as its texts are.
type Underlying = AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>;

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, message, hint: None, command_hint: None, retry_after: None, source: None }))
    }

    /// An error of kind [`ErrorKind::Input`].
    #[cold]
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// An error of kind [`ErrorKind::Usage`].
    #[cold]
    pub fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// A failure to `verb` the file at `path`.
    #[cold]
    pub fn io(verb: &str, path: &Path, cause: io::Error) -> Self {
        let is_absent = cause.kind() == io::ErrorKind::NotFound;
        if let Some(error) = Self::url_for_file(path) {
            return error;
        }
        let error =
            Self::new(ErrorKind::Io, format_args!("cannot {verb} {}: {cause}", path.display())).with_source(cause);
        if is_absent && path.starts_with("~") {
            return error.with_hint("the shell leaves ~ alone inside quotes and after =; write $HOME instead");
        }
        error
    }

    /// The error for a URL that stands where a file should, if `path` is one.
    #[doc(hidden)]
    pub fn url_for_file(path: &Path) -> Option<Self> {
        let text = path.to_str()?;
        let start = ["https://", "http://", "ftp://", "s3://", "file://"].iter().find_map(|it| text.find(it))?;
        let url = &text[start..];
        let hint = if url.starts_with("file") { "give its path" } else { "download it first, as with `curl -LO URL`" };
        Some(Self::new(ErrorKind::Io, format_args!("{url} is a URL, and a local file is needed here")).with_hint(hint))
    }

    /// Says what to do next.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self.0.command_hint = None;
        self
    }

    /// Says what to do next, and the same for someone at the command line, who has flags to do it with.
    #[doc(hidden)]
    #[must_use]
    pub fn with_hints(self, hint: impl Display, command_hint: impl Display) -> Self {
        let mut error = self.with_hint(hint);
        error.0.command_hint = Some(command_hint.to_string());
        error
    }

    /// Keeps the error that led to this one, as its [`source`](std::error::Error::source).
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(Box::new(source))));
        self
    }

    /// Says how long a server asked us to stay away.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Option<Duration>) -> Self {
        self.0.retry_after = wait;
        self
    }

    /// Changes the kind, for a caller who knows better what the failure means.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Puts the place where it happened before the message.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// How long the server asked us to stay away, if it did.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// What to do next, where that is known.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The same for the command line.
    #[doc(hidden)]
    pub fn command_hint(&self) -> Option<&str> {
        self.0.command_hint.as_deref().or(self.hint())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}

/// Recovers an [`Error`] that travelled through `Read` or `Write` inside [`io::Error::other`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.get_ref().is_some_and(|inner| inner.is::<Self>()) {
            true => Self::from(&error),
            false => Self::from(&error).with_source(error),
        }
    }
}

impl From<&io::Error> for Error {
    fn from(error: &io::Error) -> Self {
        let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>());
        inner.cloned().unwrap_or_else(|| Self::new(ErrorKind::Io, error))
    }
}
