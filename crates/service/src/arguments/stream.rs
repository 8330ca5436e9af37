//! The options for talking to a stream.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint;
use osmtide_model::{Error, Result, StreamUrl};
use osmtide_replication::{Stream, StreamOptions};

use super::values::{duration, header_text, positive_duration};

/// Which stream, and how to talk to it.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Stream options")]
pub struct StreamArguments {
    /// The stream: an http(s):// or file:// URL, or a folder. A replica's own is the default
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    pub server: Option<String>,
    /// How to talk to it.
    #[command(flatten)]
    pub request: RequestArguments,
}

/// How to talk to a server.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Stream options")]
pub struct RequestArguments {
    /// A Netscape cookie jar, sent to the stream's host only
    #[arg(long, value_name = "JAR")]
    cookie: Option<PathBuf>,
    /// How long one request may stall
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = positive_duration)]
    timeout: Duration,
    /// Further attempts at one file
    #[arg(long, value_name = "N", default_value_t = StreamOptions::default().retries)]
    retries: u32,
    /// The wait before the first retry. It doubles each time, up to a minute
    #[arg(long, value_name = "DURATION", default_value = "500ms", value_parser = duration)]
    retry_wait: Duration,
    /// Requests at one time. Public servers ask for at most two
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=32))]
    connections: u8,
    /// Text to add to the User-Agent, such as a way to reach you
    #[arg(long, value_name = "TEXT", value_parser = header_text)]
    user_agent: Option<String>,
}

impl RequestArguments {
    /// The options for a stream or a download.
    pub fn options(&self) -> StreamOptions {
        let mut options = StreamOptions::default();
        options.cookie_jar.clone_from(&self.cookie);
        options.timeout = self.timeout;
        options.retries = self.retries;
        options.retry_wait = self.retry_wait;
        options.connections = self.connections.into();
        options.user_agent.clone_from(&self.user_agent);
        options
    }
}

impl StreamArguments {
    /// How to talk to the stream.
    pub fn options(&self) -> StreamOptions {
        self.request.options()
    }

    /// The stream that `--server` names, or else `own`.
    pub fn open(&self, own: Option<&StreamUrl>) -> Result<Stream> {
        let address = self.server.as_deref().or(own.map(StreamUrl::as_str)).ok_or_else(|| {
            Error::usage("no stream is known, and there is no default one").with_hint("name it with --server URL")
        })?;
        Stream::open(address, &self.options())
    }
}
