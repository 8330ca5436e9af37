//! `osmtide follow`

use std::path::PathBuf;
use std::thread;

use clap::Args;
use osmtide_model::Result;
use osmtide_replication::Ending;
use osmtide_service::{Config, Control, LogFormat, Service, ServiceArguments, follow_once};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::update;
use crate::cli::terminal::{Terminal, or_unknown};
use crate::cli::{Answer, service_log};

/// Keep a replica current until stopped, with alerts, metrics and a status page
#[derive(Args)]
pub struct Arguments {
    /// A PBF file or a store
    #[arg(required_unless_present = "config", conflicts_with = "config")]
    replica: Option<PathBuf>,
    /// Take the replica, its settings and its followers from this file
    #[arg(short, long, value_name = "FILE", conflicts_with_all = flags_that_a_config_replaces())]
    config: Option<PathBuf>,
    /// Update once, run each follower, and exit with the code that `update` would
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    service: ServiceArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let format = self.service.log_format.or(terminal.json.then_some(LogFormat::Json));
        let config = match &self.config {
            Some(file) => {
                let mut config = Config::load(file)?;
                config.arguments.listen = self.service.listen.or(config.arguments.listen);
                config
            }
            None => Config::new(self.replica.unwrap_or_default(), self.service)?,
        };
        let given = &config.arguments.update;
        let base = config.base.as_ref().filter(|_| given.overwrite || !config.replica.exists());
        if given.dry_run || base.is_some() {
            let mut update = given.clone();
            update.output.take_if(|_| base.is_none());
            let answer =
                update::Arguments { replica: base.unwrap_or(&config.replica).clone(), update }.run(terminal)?;
            if given.dry_run {
                return Ok(answer);
            }
        }
        service_log::FORMAT.get_or_init(|| format.or(config.arguments.log_format).unwrap_or(LogFormat::Text));
        config.make_missing_store(terminal.progress())?;
        if self.once {
            let (claim, ending) = follow_once(config)?;
            let text = match claim.sequence {
                Some(sequence) => format!("At sequence {sequence} ({}).", or_unknown(claim.timestamp)),
                None => format!("As of {}.", or_unknown(claim.timestamp)),
            };
            terminal.result(&claim, text)?;
            return Ok(if ending == Ending::Reached { Answer::Done } else { Answer::No });
        }
        let service = Service::new(config)?;
        let signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
        let control = service.control();
        thread::spawn(move || obey(signals, &control));
        service.run().map(|()| Answer::Done)
    }
}

fn flags_that_a_config_replaces() -> Vec<clap::Id> {
    let command = ServiceArguments::augment_args(clap::Command::new(""));
    command
        .get_arguments()
        .map(|flag| flag.get_id().clone())
        .filter(|id| id != "log_format" && id != "listen")
        .collect()
}

fn obey(mut signals: Signals, control: &Control) {
    let mut is_second = false;
    for signal in &mut signals {
        match signal {
            SIGHUP => control.try_again(),
            _ if std::mem::replace(&mut is_second, true) => control.end(),
            _ => control.finish(),
        }
    }
}
