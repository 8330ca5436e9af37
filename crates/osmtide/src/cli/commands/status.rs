//! `osmtide status`

use std::path::PathBuf;
use std::time::Duration;

use osmtide_model::{format_duration, parse_duration};
use osmtide_service::{Invocation, Remedies};
use serde::Serialize;

use crate::cli::Answer;
use crate::cli::arguments::StreamArguments;
use crate::cli::terminal::{Terminal, counted, or_unknown, printable};
use crate::status::SourceInquiry;
use crate::{Error, Hold, Replica, Result, Revision, Status, Store};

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
    sources: Vec<SourceStatus<'a>>,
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
struct SourceStatus<'a> {
    name: &'a str,
    #[serde(flatten)]
    status: &'a Status,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let replica = Replica { requests: self.stream.options(), ..Replica::at(&self.replica) };
        let inquiry = replica.inquire(self.stream.server.as_deref())?;
        let store = replica.file.store()?.as_ref().map(StoreReport::of).transpose()?;
        let lag = inquiry.status.lag_seconds.map(Duration::from_secs);

        let mut lines = Vec::new();
        let mut sources = Vec::new();
        if let [only] = &inquiry.sources[..] {
            lines.extend(source_lines(only));
        } else {
            for source in &inquiry.sources {
                lines.push(printable(&format!("Source:    {}", source.name)));
                lines.extend(source_lines(source).map(|line| format!("  {line}")));
                sources.push(SourceStatus { name: &source.name, status: &source.status });
            }
            lines.push(format!("Lag:       {}, that of the oldest source", or_unknown(lag.map(format_duration))));
        }
        lines.extend(store.iter().flat_map(StoreReport::lines));
        terminal.result(&Report { status: &inquiry.status, store, sources }, lines.join("\n"))?;

        let remedies = Remedies::new(&self.replica, Invocation::COMMAND, None);
        inquiry.outcome().map_err(|error| remedies.fit_for_reader(error))?;
        match (lag, self.max_lag) {
            (Some(lag), Some(most)) if lag > most => Ok(Answer::No),
            (None, Some(_)) => {
                Err(Error::usage(format_args!("{} has no timestamp to hold against --max-lag", self.replica.display())))
            }
            _ => Ok(Answer::Done),
        }
    }
}

fn source_lines(source: &SourceInquiry) -> [String; 7] {
    let status = &source.status;
    let expiry = match status.expires_in_seconds {
        _ if source.has_expired() => "expired".to_owned(),
        _ if status.behind == Some(0) => "no diff is outstanding".to_owned(),
        Some(0) => "at any moment".to_owned(),
        Some(left) => format!("in {}", format_duration(Duration::from_secs(left))),
        None => "none known".to_owned(),
    };
    let lag = status.lag_seconds.map(Duration::from_secs);
    let head = status.head_sequence.zip(status.head_timestamp).map(|(sequence, time)| format!("{sequence} ({time})"));
    let other_stream = source.other_stream.as_ref().map(|url| format!(" on {url}"));
    [
        format!("Server:    {}", or_unknown(status.server.as_ref())),
        format!("Sequence:  {}", or_unknown(status.sequence)),
        format!("Timestamp: {}", or_unknown(status.timestamp)),
        format!("Head:      {}{}", or_unknown(head), other_stream.unwrap_or_default()),
        format!("Behind:    {}", or_unknown(status.behind)),
        format!("Lag:       {}", or_unknown(lag.map(format_duration))),
        format!("Expiry:    {expiry}"),
    ]
}

fn describe(hold: &Hold) -> String {
    let standing = match (hold.lost, hold.behind) {
        (Some(reason), _) => format!("lost, because {reason}"),
        (None, Some(revisions @ 1..)) => format!("{} behind", counted(revisions, "revision")),
        (None, _) => "current".to_owned(),
    };
    printable(&format!("Follower:  {} at rev:{}, {standing} ({})", hold.holder.name, hold.revision, hold.holder.output))
}
