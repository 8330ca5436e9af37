//! Where a replica stands, beside its stream.

use osmtide_replication::{ClaimedPosition, Clock, SourceInfo, Stream, SystemClock};
use serde::Serialize;

use crate::{Error, ErrorKind, Replica, Result, Sequence, StreamUrl, Timestamp};

/// A replica's position, beside its stream's head. What is not known is `None`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The stream that it follows.
    pub server: Option<StreamUrl>,
    /// Its sequence in that stream.
    pub sequence: Option<Sequence>,
    /// The time of its data.
    pub timestamp: Option<Timestamp>,
    /// The stream's newest sequence.
    pub head_sequence: Option<Sequence>,
    /// The time of that sequence.
    pub head_timestamp: Option<Timestamp>,
    /// The diffs that it lacks. With several sources, the most that any lacks.
    pub behind: Option<u32>,
    /// The age of its data.
    pub lag_seconds: Option<u64>,
    /// About how long the stream will keep the next diff: 0 if that is its oldest, or is gone. `None` also if it has
    /// never dropped one.
    pub expires_in_seconds: Option<u64>,
}

/// What came of asking the streams of a replica. What it says of itself is known even if they failed.
pub(crate) struct Inquiry {
    pub status: Status,
    pub sources: Vec<SourceInquiry>,
}

/// The same for one source.
pub(crate) struct SourceInquiry {
    pub name: String,
    pub status: Status,
    /// The stream that was asked, if it is not the source's own.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub other_stream: Option<StreamUrl>,
    pub failure: Option<Error>,
}

impl Replica {
    /// What the replica says of itself. It asks no server.
    pub fn position(&self) -> Result<Status> {
        Ok(Status::of(osmtide_replication::Status::new(self.file.claim()?, SystemClock.now())))
    }

    /// The same with what its stream says, or another `server`: a URL or a folder. It fails if the two do not fit.
    pub fn status(&self, server: Option<&str>) -> Result<Status> {
        let inquiry = self.inquire(server)?;
        inquiry.outcome().map(|()| inquiry.status)
    }

    pub(crate) fn inquire(&self, server: Option<&str>) -> Result<Inquiry> {
        let claim = self.file.claim()?;
        if let Some(catch_up) = self.file.settings().unwrap_or_default().unfinished_catch_up(&claim) {
            tracing::warn!("the replica is on a coarser stream; `osmtide update` takes it on to {}", catch_up.server);
        }
        let sources = self.file.sources()?;
        if sources.len() > 1 && server.is_some() {
            return Err(Error::usage("the store has several sources, and a server fits only one of them")
                .with_hints("leave it out", "leave out --server"));
        }
        let sources = Vec::from_iter(sources.into_iter().map(|source| self.inquire_of(source, server)));
        let status = match &sources[..] {
            [only] => only.status.clone(),
            several => Status {
                behind: several.iter().filter_map(|source| source.status.behind).max(),
                expires_in_seconds: several.iter().filter_map(|source| source.status.expires_in_seconds).min(),
                ..self.position()?
            },
        };
        Ok(Inquiry { status, sources })
    }

    fn inquire_of(&self, SourceInfo { name, claim, .. }: SourceInfo, server: Option<&str>) -> SourceInquiry {
        let stream = self.stream(&claim, server);
        let asked = stream.as_ref().ok().map(|stream| stream.url().clone());
        let other_stream = asked.filter(|url| Some(url) != claim.server.as_ref());
        let mut status = osmtide_replication::Status::new(claim, SystemClock.now());
        let compared = stream.and_then(|stream| {
            status.compare(self.file.path(), &stream)?;
            if let Err(error) = status.estimate_expiry(&stream) {
                tracing::warn!("cannot tell when the next diff expires: {error}");
            }
            Ok(())
        });
        let mut source = SourceInquiry { name, status: Status::of(status), other_stream, failure: compared.err() };
        if source.has_expired() {
            source.status.expires_in_seconds = Some(0);
        }
        source
    }

    fn stream(&self, claim: &ClaimedPosition, server: Option<&str>) -> Result<Stream> {
        let address = server.or(claim.server.as_ref().map(StreamUrl::as_str)).ok_or_else(|| {
            Error::usage("no stream is known, and there is no default one")
                .with_hints("give its server", "name it with --server URL")
        })?;
        Stream::open(address, &self.requests)
    }
}

impl Inquiry {
    /// The gravest failure. The others become warnings.
    pub fn outcome(&self) -> Result<()> {
        let named = |source: &SourceInquiry| match self.sources.len() {
            1 => source.failure.clone(),
            _ => source.failure.clone().map(|error| error.at(format_args!("source {}", source.name))),
        };
        let mut errors = Vec::from_iter(self.sources.iter().filter_map(named));
        errors.sort_by_key(|error| error.kind().needs_person());
        let gravest = errors.pop();
        errors.iter().for_each(|error| tracing::warn!("{error}"));
        gravest.map_or(Ok(()), Err)
    }
}

impl SourceInquiry {
    pub fn has_expired(&self) -> bool {
        self.failure.as_ref().is_some_and(|error| error.kind() == ErrorKind::Expired)
    }
}

impl Status {
    fn of(status: osmtide_replication::Status) -> Self {
        Self {
            server: status.claim.server,
            sequence: status.claim.sequence,
            timestamp: status.claim.timestamp,
            head_sequence: status.head_sequence,
            head_timestamp: status.head_timestamp,
            behind: status.behind,
            lag_seconds: status.lag_seconds,
            expires_in_seconds: status.expires_in_seconds,
        }
    }
}
