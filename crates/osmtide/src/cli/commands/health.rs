//! `osmtide health`

use std::time::Duration;

use osmtide_formats::limits;
use osmtide_model::Result;
use osmtide_replication::{RemoteFile, StreamOptions};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::terminal::Terminal;

/// Ask a running `follow` whether it is healthy, and exit 1 if it is not or does not answer
#[derive(clap::Args)]
pub struct Arguments {
    /// Where it listens: a port on loopback, HOST:PORT, or a URL
    #[arg(default_value = "9187")]
    address: String,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let address = self.address.trim_start_matches(':').trim_end_matches("/healthz").trim_end_matches('/');
        let root = match address.parse::<u16>() {
            Ok(port) => format!("http://127.0.0.1:{port}"),
            Err(_) if RemoteFile::is_url(address) => address.to_owned(),
            Err(_) => format!("http://{address}"),
        };
        let mut options = StreamOptions::default();
        options.retries = 0;
        options.timeout = Duration::from_secs(5);
        match RemoteFile::new(&format!("{root}/healthz"), &options)?.read(limits::STATE) {
            Ok(body) => {
                let health: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
                let state = health["state"].as_str().unwrap_or("unhealthy");
                terminal.result(&health, state)?;
                Ok(if state == "unhealthy" { Answer::No } else { Answer::Done })
            }
            Err(error) => {
                let health = json!({"state": "unhealthy", "reason": error.to_string()});
                terminal.result(&health, format_args!("unhealthy: {error}")).map(|()| Answer::No)
            }
        }
    }
}
