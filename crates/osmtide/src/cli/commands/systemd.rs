//! `osmtide systemd`

use std::path::PathBuf;
use std::sync::Arc;

use osmtide_formats::{Draft, RealDisk, refuse_existing};
use osmtide_model::{Error, Result};
use osmtide_service::{UnitOptions, units};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::terminal::Terminal;

/// Write a hardened systemd unit that runs `follow` with a config
#[derive(clap::Args)]
pub struct Arguments {
    /// The config that the service will read
    #[arg(short, long, value_name = "FILE")]
    config: PathBuf,
    /// Write a service that updates once, and a timer that starts it at the config's interval
    #[arg(long)]
    timer: bool,
    /// The folder for the units, such as /etc/systemd/system
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace units that exist
    #[arg(short = 'O', long)]
    overwrite: bool,
    /// The name of the units
    #[arg(long, default_value = "osmtide")]
    name: String,
    /// The user who runs the service [default: the replica's owner]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let Self { config, timer, output, overwrite, name, user } = self;
        let units = units(&UnitOptions { launcher: crate::cli::launcher()?, config, name, user, timer })?;
        let files: Vec<_> = units.iter().map(|unit| output.join(&unit.name)).collect();
        if !overwrite {
            files.iter().try_for_each(|file| refuse_existing(file))?;
        }
        std::fs::create_dir_all(&output).map_err(|error| Error::io("create", &output, error))?;
        for (unit, file) in units.iter().zip(&files) {
            Draft::save(Arc::new(RealDisk), file, unit.text.as_bytes())?;
        }
        let names: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        let to_enable = units.last().map_or("", |unit| &unit.name);
        let next = format!("systemctl daemon-reload && systemctl enable --now {to_enable}");
        let text = format!("Wrote {}. From /etc/systemd/system, start it with:\n  {next}", names.join(" and "));
        terminal.result(&json!({ "files": names, "enable": to_enable }), text)?;
        Ok(Answer::Done)
    }
}
