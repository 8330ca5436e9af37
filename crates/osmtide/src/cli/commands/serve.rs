//! `osmtide serve`

use std::net::SocketAddr;
use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_service::arguments::QueryArguments;
use osmtide_service::{LogFormat, listen_address, serve_queries};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::cli::terminal::Terminal;
use crate::cli::{Answer, service_log};

/// Answer Overpass queries from a store over HTTP, beside whatever updates it
#[derive(clap::Args)]
pub struct Arguments {
    /// The store, which is only read
    store: PathBuf,
    /// Serve /api/interpreter and /healthz here. A port alone is on loopback
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    listen: SocketAddr,
    #[command(flatten)]
    settings: QueryArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let address = serve_queries(&self.store, self.listen, self.settings)?;
        service_log::FORMAT.get_or_init(|| if terminal.json { LogFormat::Json } else { LogFormat::Text });
        tracing::info!(listen = format!("http://{address}/"), "serving");
        signals.forever().next();
        tracing::info!("stopped");
        Ok(Answer::Done)
    }
}
