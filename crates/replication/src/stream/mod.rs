//! The stream client: states and diffs that are whole, or an error that says why not.

mod cookies;
mod horizon;
mod http;
mod overflow;
mod proxy;
mod retry;
mod search;
mod slots;
mod snapshot;
mod transport;

use std::cell::OnceCell;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use osmtide_formats::{Digest, StartOfDiff, StreamState, limits, read_start_of_diff};
use osmtide_model::{Cancellation, Diff, Error, ErrorKind, Position, Result, Sequence, StreamUrl, Timestamp};
use sha2::{Digest as _, Sha256};
use url::Url;

pub use self::horizon::Horizon;
pub use self::http::post;
pub use self::overflow::Overflow;
pub(crate) use self::retry::Abandon;
pub use self::search::Bracket;
pub(crate) use self::slots::Hosts;
pub use self::snapshot::RemoteFile;
pub use self::transport::{Fault, Transport};
use crate::{Clock, SystemClock, Watcher};

const NO_STREAM_HINT: &str = "a stream's URL names the folder that holds state.txt";
/// What to do when the diffs that a replica needs are gone.
pub(crate) const START_AFRESH: &str =
    "start from a fresh snapshot, or catch up from a coarser stream that reaches further back";
/// The same at the command line.
pub const EXPIRED_HINT: &str = "download a fresh snapshot, and run `osmtide repair REPLICA --from SNAPSHOT`; or run \
    `osmtide update REPLICA --catch-up URL` with a coarser stream that reaches further back";
const ROOT_STATE: &str = "state.txt";
/// The most diffs that are probed to tell an expired stretch from a hole.
const EXPIRY_PROBES: usize = 25;

/// How to talk to a stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamOptions {
    /// A Netscape cookie jar, for the configured host only.
    pub cookie_jar: Option<PathBuf>,
    /// How long one request may stall.
    pub timeout: Duration,
    /// The further attempts at one file.
    pub retries: u32,
    /// The wait before the first retry. It doubles with each further one.
    pub retry_wait: Duration,
    /// The most requests at one time.
    pub connections: usize,
    /// Text to add to the User-Agent, such as a way to reach the operator.
    pub user_agent: Option<String>,
    /// Told of each attempt that failed and is repeated.
    pub watcher: Option<Arc<dyn Watcher>>,
    /// Keeps any further request from being made.
    pub cancellation: Cancellation,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self {
            cookie_jar: None,
            timeout: Duration::from_secs(60),
            retries: 5,
            retry_wait: Duration::from_millis(500),
            connections: 2,
            user_agent: None,
            watcher: None,
            cancellation: Cancellation::default(),
        }
    }
}

/// A diff that arrived whole.
#[derive(Clone, Debug)]
pub struct FetchedDiff {
    /// Its number.
    pub sequence: Sequence,
    /// The time in its state, if that was read.
    pub timestamp: Option<Timestamp>,
    /// The hash of the bytes as published.
    pub sha256: Digest,
    /// The size of its XML.
    pub unpacked_size: u64,
    /// Its records. If it has an overflow, only the first of them.
    pub diff: Diff,
    /// The whole of a diff that is larger than [`Stream::holding_at_most`] allows.
    pub overflow: Option<Overflow>,
}

/// A numbered series of diffs behind a URL or in a folder. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Stream {
    url: StreamUrl,
    transport: Arc<dyn Transport>,
    clock: Arc<dyn Clock>,
    options: StreamOptions,
    quarantine: Option<PathBuf>,
    /// The bytes of a diff's records that are held, and the folder for a diff that has more.
    overflow: Option<(usize, PathBuf)>,
    /// Set when nobody waits for this clone's answers any more.
    abandoned: Arc<AtomicBool>,
}

impl Stream {
    /// The stream at `address`: `http://…`, `https://…`, `file://…` or a folder. Nothing is requested yet.
    pub fn open(address: &str, options: &StreamOptions) -> Result<Self> {
        let shown = StreamUrl::new(address);
        let refuse = |why: &str| Error::usage(format_args!("{shown} is not a stream's URL: {why}"));
        let url = if address.contains("://") {
            Url::parse(address).map_err(|error| refuse(&error.to_string()))?
        } else {
            let host = address.split('/').next().unwrap_or_default();
            let is_host = host.parse::<SocketAddr>().is_ok() || host.starts_with("localhost:") || host.contains('@');
            let is_domain = host.split('.').filter(|label| !label.is_empty()).count() > 2;
            if (is_host || is_domain) && !Path::new(host).exists() {
                return Err(refuse("it lacks http:// or https://"));
            }
            // The header will hold this URL, and the next run may start in another folder.
            let folder = std::path::absolute(address).map_err(|error| refuse(&error.to_string()))?;
            Url::from_file_path(folder).map_err(|()| refuse("the path is not absolute"))?
        };
        if url.query().is_some() || url.fragment().is_some() {
            return Err(Error::usage("a stream's URL cannot have a query or a fragment"));
        }
        let transport: Arc<dyn Transport> = match url.scheme() {
            "http" | "https" => Arc::new(http::Http::new(url.clone(), options)?),
            "file" => Arc::new(transport::Folder(url.to_file_path().map_err(|()| refuse("write file:///path"))?)),
            _ => return Err(refuse("it must start with http://, https:// or file://, or name a folder")),
        };
        let url = if address.contains("://") { shown } else { StreamUrl::new(url.as_str()) };
        Ok(Self::new(url, transport, Arc::new(SystemClock), options))
    }

    /// A stream with a transport and a clock of the caller's choice.
    pub fn new(url: StreamUrl, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>, options: &StreamOptions) -> Self {
        Self {
            url,
            transport,
            clock,
            options: options.clone(),
            quarantine: None,
            overflow: None,
            abandoned: Arc::default(),
        }
    }

    /// Another stream, with the options, the clock and the quarantine of this one.
    pub fn sibling(&self, address: &str) -> Result<Self> {
        let clock = Arc::clone(&self.clock);
        let quarantine = self.quarantine.clone();
        Ok(Self { clock, quarantine, overflow: self.overflow.clone(), ..Self::open(address, &self.options)? })
    }

    /// Keeps the bytes of each file that stays unreadable in `folder`, with the reason.
    #[must_use]
    pub fn with_quarantine(self, folder: &Path) -> Self {
        Self { quarantine: Some(folder.to_owned()), ..self }
    }

    /// Gives each diff whose records take more than `memory` an [`Overflow`] in `folder`.
    #[must_use]
    pub fn holding_at_most(self, memory: usize, folder: &Path) -> Self {
        Self { overflow: Some((memory, folder.to_owned())), ..self }
    }

    /// The stream's identity.
    pub fn url(&self) -> &StreamUrl {
        &self.url
    }

    /// The clock that the stream waits by.
    pub fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
    }

    /// The position at one of this stream's states.
    pub fn position(&self, StreamState { sequence, timestamp }: StreamState) -> Position {
        Position { server: self.url.clone(), sequence, timestamp }
    }

    /// Reads the root state. `known` is a state that the caller has from elsewhere, and that can confirm it.
    pub fn head(&self, known: Option<StreamState>) -> Result<StreamState> {
        // Some servers replace the file in two steps.
        let absent = if self.url.as_str().starts_with("file:") { ErrorKind::NoStream } else { ErrorKind::Missing };
        let head = self.fetch(ROOT_STATE, || {
            let bytes = self.transport.get(ROOT_STATE, limits::STATE)?;
            let bytes = bytes.ok_or_else(|| Error::new(absent, "there is no such file"))?;
            let may_be_cut = StreamState::may_be_cut(&bytes);
            let state = checked(bytes, StreamState::parse)?;
            if may_be_cut && known != Some(state) && self.try_state(state.sequence)? != Some(state) {
                let message =
                    format!("it may be cut off: it ends at {}, and that state does not agree", state.sequence);
                return Err(Error::new(ErrorKind::Unreadable, message).into());
            }
            Ok(state)
        });
        head.map_err(|error| match error.kind() {
            kind if kind == absent => Error::new(ErrorKind::NoStream, format_args!("{error}, so this is not a stream"))
                .with_hint(NO_STREAM_HINT),
            _ => error,
        })
    }

    /// Reads a numbered state, which may be missing.
    pub fn state(&self, sequence: Sequence) -> Result<Option<StreamState>> {
        self.fetch(&path_of(sequence, "state.txt"), || self.try_state(sequence))
    }

    /// Reads a state up to the head. The root state stands in for the head's own, should that be missing.
    pub fn state_within(&self, sequence: Sequence, head: StreamState) -> Result<Option<StreamState>> {
        Ok(self.state(sequence)?.or((sequence == head.sequence).then_some(head)))
    }

    /// Downloads and reads a diff. It must not be a repeat of `previous`, the hash of the one before it.
    pub fn diff(&self, sequence: Sequence, previous: Option<Digest>) -> Result<FetchedDiff> {
        self.required_diff(sequence, previous, || Ok(()))
    }

    /// The diff after `last`, for a caller who has no proof yet that the stream reaches back to it.
    pub fn first_diff(&self, last: Sequence, head: Sequence) -> Result<FetchedDiff> {
        // Waiting does not bring an expired diff back, so that is settled before any retry.
        let verdict = OnceCell::new();
        self.required_diff(last.next(), None, || verdict.get_or_init(|| self.refuse_expired(last, head)).clone())
    }

    /// The hash of a diff as published, if the stream has it.
    pub fn diff_hash(&self, sequence: Sequence) -> Result<Option<Digest>> {
        let published = self.fetch(&path_of(sequence, "osc.gz"), || self.try_diff(sequence, None))?;
        Ok(published.map(|published| published.sha256))
    }

    fn required_diff(
        &self,
        sequence: Sequence,
        previous: Option<Digest>,
        when_missing: impl Fn() -> Result<()>,
    ) -> Result<FetchedDiff> {
        let fetched = self.fetch(&path_of(sequence, "osc.gz"), || match self.try_diff(sequence, previous)? {
            Some(published) => Ok(published),
            None => Err(when_missing().err().unwrap_or_else(|| Error::new(ErrorKind::Missing, "it is missing")).into()),
        });
        fetched.map_err(|error| error.at(format_args!("diff {sequence}")))
    }

    fn try_diff(&self, sequence: Sequence, previous: Option<Digest>) -> Result<Option<FetchedDiff>, Fault> {
        let Some(bytes) = self.transport.get(&path_of(sequence, "osc.gz"), limits::DIFF)? else { return Ok(None) };
        let sha256 = sha256(&bytes);
        let (start, overflow) = checked(bytes, |bytes| {
            let start = read_start_of_diff(bytes, self.overflow.as_ref().map_or(usize::MAX, |(memory, _)| *memory))?;
            if previous == Some(sha256) && !start.diff.is_empty() {
                return Err(Error::input("it is byte for byte the diff before it"));
            }
            // A failure to save it is this machine's, and not the stream's.
            let overflow = self.overflow.as_ref().filter(|_| !start.is_whole);
            Ok((start, overflow.map(|(_, folder)| Overflow::save(bytes, folder))))
        })?;
        let StartOfDiff { diff, unpacked_size, .. } = start;
        Ok(Some(FetchedDiff {
            sequence,
            timestamp: None,
            sha256,
            unpacked_size,
            diff,
            overflow: overflow.transpose()?,
        }))
    }

    /// Whether the stream has a diff.
    pub fn has_diff(&self, sequence: Sequence) -> Result<bool> {
        let path = path_of(sequence, "osc.gz");
        self.fetch(&path, || self.transport.exists(&path))
    }

    /// Fails if the diff after `last` is gone for good: it is missing, so are those before it, and the head's is there.
    pub fn refuse_expired(&self, last: Sequence, head: Sequence) -> Result<()> {
        let distances = [0].into_iter().chain((0..u32::BITS).map(|power| 1 << power));
        let earlier = distances.map_while(|distance| last.0.checked_sub(distance)).map(Sequence);
        for sequence in [last.next()].into_iter().chain(earlier.take(EXPIRY_PROBES)) {
            if sequence > head || self.has_diff(sequence)? {
                return Ok(());
            }
        }
        let is_alive = self.has_diff(head)? || self.began_anew(last, head)?;
        if !is_alive || self.has_one_hole_after(last, head)? {
            return Ok(());
        }
        let message = format!("the diffs after sequence {last} have expired: the stream no longer has them");
        Err(Error::new(ErrorKind::Expired, message).with_hints(START_AFRESH, EXPIRED_HINT))
    }

    /// A stream that has just begun anew has a state at its head, no diff, and no state of the old numbers.
    fn began_anew(&self, last: Sequence, head: Sequence) -> Result<bool> {
        if head <= last.next() || self.state(head)?.is_none() {
            return Ok(false);
        }
        let old_states = [self.state(last)?, self.state(last.next())?];
        Ok(old_states == [None, None])
    }

    /// A stream's first state has no diff, so a hole just after it looks like expiry but for what lies beyond.
    fn has_one_hole_after(&self, last: Sequence, head: Sequence) -> Result<bool> {
        let has_next_state = self.state(last.next())?.is_some();
        let beyond = last.next().next();
        Ok(has_next_state && beyond <= head && self.has_diff(beyond)?)
    }

    fn try_state(&self, sequence: Sequence) -> Result<Option<StreamState>, Fault> {
        let parse = |bytes: &[u8]| match StreamState::parse(bytes)? {
            state if state.sequence == sequence => Ok(state),
            other => Err(Error::input(format_args!("state {sequence} names sequence {}", other.sequence))),
        };
        let bytes = self.transport.get(&path_of(sequence, "state.txt"), limits::STATE)?;
        bytes.map(|bytes| checked(bytes, parse)).transpose()
    }

    pub(crate) fn connections(&self) -> usize {
        self.options.connections.max(1)
    }
}

fn path_of(Sequence(number): Sequence, ending: &str) -> String {
    format!("{:03}/{:03}/{:03}.{ending}", number / 1_000_000, number / 1000 % 1000, number % 1000)
}

pub(crate) fn sha256(bytes: &[u8]) -> Digest {
    Digest(Sha256::digest(bytes).into())
}

/// Reads bytes that the stream served. If they are bad, that is the stream's fault, and they go with it.
fn checked<T>(bytes: Vec<u8>, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T, Fault> {
    read(&bytes).map_err(|error| {
        let error = match bytes.trim_ascii_start() {
            _ if error.kind() == ErrorKind::Limit => error,
            [] => Error::new(ErrorKind::Unreadable, "the file has no content"),
            [b'<', ..] => Error::new(ErrorKind::Unreadable, "the server sent a web page, or XML that is not packed"),
            _ => error.with_kind(ErrorKind::Unreadable),
        };
        Fault { error, retry_after: None, bytes: Some(bytes) }
    })
}
