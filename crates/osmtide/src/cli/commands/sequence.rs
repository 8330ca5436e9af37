//! `osmtide sequence`

use osmtide_model::{Error, ErrorKind, Result, Timestamp};

use crate::cli::Answer;
use crate::cli::arguments::StreamArguments;
use crate::cli::terminal::Terminal;

/// Print the last sequence of a stream that is stamped at or before a time
#[derive(clap::Args)]
#[command(mut_arg("server", |server| server.required(true).help("The stream: an http(s):// or file:// URL, or a folder")))]
pub struct Arguments {
    /// RFC 3339, or a date, which means midnight UTC
    time: Timestamp,
    #[command(flatten)]
    stream: StreamArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let stream = self.stream.open(None)?;
        let found = stream.search(self.time, stream.head(None)?)?;
        let state = found.at_or_before.ok_or_else(|| {
            let oldest =
                found.after.map(|state| format!(": its oldest state is {} ({})", state.sequence, state.timestamp));
            let message =
                format!("{} does not reach back to {}{}", stream.url(), self.time, oldest.unwrap_or_default());
            Error::new(ErrorKind::Expired, message)
        })?;
        terminal.result(&stream.position(state), state.sequence)?;
        Ok(Answer::Done)
    }
}
