//! `osmtide status`

use std::path::PathBuf;
use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Result, format_duration, parse_duration};
use osmtide_replication::{Clock, SourceInfo, Status, SystemClock};
use osmtide_service::{Remedies, Start};
use osmtide_store::{AnyReplica, Hold, Revision, Store};
use serde::Serialize;

use crate::cli::Answer;
use crate::cli::arguments::StreamArguments;
use crate::cli::terminal::{Terminal, counted, or_unknown, printable};

/// Show a replica's position, and how far it is behind its stream
#[derive(clap::Args)]
pub struct Arguments {
    /// The replica
    replica: PathBuf,
    /// Exit 1 if the data is older than this
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_lag: Option<Duration>,
    #[command(flatten)]
    stream: StreamArguments,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    status: &'a Status,
    #[serde(flatten)]
    store: Option<StoreReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sources: Vec<SourceStatus>,
}

#[derive(Serialize)]
struct StoreReport {
    format: i32,
    revision: Revision,
    log_bytes: u64,
    followers: Vec<Hold>,
}

impl StoreReport {
    fn of(store: &Store) -> Result<Self> {
        Ok(Self {
            format: store.format()?,
            revision: store.current()?.revision,
            log_bytes: store.log_bytes(),
            followers: store.holds()?,
        })
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("Revision:  {}, in a store of format {}", self.revision, self.format)];
        if self.log_bytes > 0 {
            let why = "an update is under way, or a long reader blocks the checkpoint";
            lines.push(format!("Log:       {}; {why}", counted(self.log_bytes, "byte")));
        }
        lines.extend(self.followers.iter().map(describe));
        lines
    }
}

/// One of several sources.
#[derive(Serialize)]
struct SourceStatus {
    name: String,
    #[serde(flatten)]
    status: Status,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let replica = AnyReplica::at(&self.replica);
        let mut status = Status::new(replica.claim()?, SystemClock.now());
        if let Some(catch_up) = replica.settings().unwrap_or_default().unfinished_catch_up(&status.claim) {
            let server = &catch_up.server;
            tracing::warn!("the replica is on a coarser stream; `osmtide update` takes it on to {server}");
        }
        // What the replica says of itself is worth printing even when a stream cannot be asked.
        let mut lines = Vec::new();
        let mut sources = Vec::new();
        let compared = match replica.sources()? {
            only if only.len() == 1 => self.compare(&mut status, &mut lines),
            several => self.compare_each(several, &mut sources, &mut lines),
        };
        let lag = status.lag_seconds.map(Duration::from_secs);
        if !sources.is_empty() {
            status.behind = sources.iter().map(|source| source.status.behind).max().flatten();
            status.expires_in_seconds = sources.iter().filter_map(|source| source.status.expires_in_seconds).min();
            lines.push(format!("Lag:       {}, that of the oldest source", or_unknown(lag.map(format_duration))));
        }
        let store = replica.store()?.as_ref().map(StoreReport::of).transpose()?;
        lines.extend(store.iter().flat_map(StoreReport::lines));
        terminal.result(&Report { status: &status, store, sources }, lines.join("\n"))?;
        compared.map_err(|error| Remedies::new(&self.replica, Start::COMMAND, None).fit_for_reader(error))?;
        match (lag, self.max_lag) {
            (Some(lag), Some(most)) if lag > most => Ok(Answer::No),
            (None, Some(_)) => {
                Err(Error::usage(format_args!("{} has no timestamp to hold against --max-lag", self.replica.display())))
            }
            _ => Ok(Answer::Done),
        }
    }

    /// Fills in what the stream says, and adds the lines that tell it.
    fn compare(&self, status: &mut Status, lines: &mut Vec<String>) -> Result<()> {
        let stream = self.stream.open(status.claim.server.as_ref());
        let asked = stream.as_ref().ok().map(|stream| stream.url().clone());
        let asked = asked.filter(|url| Some(url) != status.claim.server.as_ref()).map(|url| format!(" on {url}"));
        let compared = stream.and_then(|stream| {
            status.compare(&self.replica, &stream)?;
            if let Err(error) = status.estimate_expiry(&stream) {
                tracing::warn!("cannot tell when the next diff expires: {error}");
            }
            Ok(())
        });
        let has_expired = compared.as_ref().is_err_and(|error| error.kind() == ErrorKind::Expired);
        if has_expired {
            status.expires_in_seconds = Some(0);
        }
        let expiry = match status.expires_in_seconds {
            _ if has_expired => "expired".to_owned(),
            _ if status.behind == Some(0) => "no diff is outstanding".to_owned(),
            Some(0) => "at any moment".to_owned(),
            Some(left) => format!("in {}", format_duration(Duration::from_secs(left))),
            None => "none known".to_owned(),
        };
        let lag = status.lag_seconds.map(Duration::from_secs);
        let head =
            status.head_sequence.zip(status.head_timestamp).map(|(sequence, time)| format!("{sequence} ({time})"));
        lines.extend([
            format!("Server:    {}", or_unknown(status.claim.server.as_ref())),
            format!("Sequence:  {}", or_unknown(status.claim.sequence)),
            format!("Timestamp: {}", or_unknown(status.claim.timestamp)),
            format!("Head:      {}{}", or_unknown(head), asked.unwrap_or_default()),
            format!("Behind:    {}", or_unknown(status.behind)),
            format!("Lag:       {}", or_unknown(lag.map(format_duration))),
            format!("Expiry:    {expiry}"),
        ]);
        compared
    }

    fn compare_each(
        &self,
        infos: Vec<SourceInfo>,
        sources: &mut Vec<SourceStatus>,
        lines: &mut Vec<String>,
    ) -> Result<()> {
        if self.stream.server.is_some() {
            return Err(Error::usage("the store has several sources, and --server fits only one of them"));
        }
        let mut errors = Vec::new();
        for SourceInfo { name, claim, .. } in infos {
            let mut status = Status::new(claim, SystemClock.now());
            let mut own = Vec::new();
            errors
                .extend(self.compare(&mut status, &mut own).err().map(|error| error.at(format_args!("source {name}"))));
            lines.push(printable(&format!("Source:    {name}")));
            lines.extend(own.into_iter().map(|line| format!("  {line}")));
            sources.push(SourceStatus { name, status });
        }
        errors.sort_by_key(|error| error.kind().needs_person());
        let gravest = errors.pop();
        errors.iter().for_each(|error| tracing::warn!("{error}"));
        gravest.map_or(Ok(()), Err)
    }
}

fn describe(hold: &Hold) -> String {
    let standing = match (hold.lost, hold.behind) {
        (Some(reason), _) => format!("lost, because {reason}"),
        (None, Some(revisions @ 1..)) => format!("{} behind", counted(revisions, "revision")),
        (None, _) => "current".to_owned(),
    };
    printable(&format!("Follower:  {} at rev:{}, {standing} ({})", hold.holder.name, hold.revision, hold.holder.output))
}
