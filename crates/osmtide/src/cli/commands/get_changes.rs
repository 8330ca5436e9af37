//! `osmtide get-changes`

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_changes::{Fetch, OutputTarget, SequenceFile};
use osmtide_formats::{Input, Output};
use osmtide_model::{Error, Result, Sequence, Timestamp, parse_duration};
use osmtide_replication::{StreamPoint, UpdateOptions};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::arguments::{SortArguments, StreamArguments, megabytes, positive_duration};
use crate::cli::terminal::{Terminal, counted};

/// pyosmium's limit where no end is given.
const DEFAULT_SIZE: u64 = 100 << 20;
/// What stands for pyosmium's timeout of 0, which is none.
const ENDLESS: Duration = Duration::from_secs(86_400);

/// Download the diffs of a stream as one change file, and print the last sequence in it
#[derive(clap::Args)]
#[command(mut_arg("timeout", |timeout| timeout.alias("socket-timeout").value_parser(seconds_or_duration)))]
pub struct Arguments {
    /// The file to write, or - for standard output. Without it, only the sequence to start after is given
    #[arg(short, long, visible_alias = "output", value_name = "FILE")]
    outfile: Option<PathBuf>,
    /// The format of the output, where its name does not tell
    #[arg(long, visible_alias = "output-format", value_name = "FORMAT")]
    format: Option<String>,
    /// Replace the output if it exists (or -O)
    #[arg(long)]
    overwrite: bool,
    /// The last sequence already in the data
    #[arg(short = 'I', long, value_name = "SEQ", group = "start")]
    start_id: Option<Sequence>,
    /// The time of the data
    #[arg(short = 'D', long, value_name = "TIME", group = "start")]
    start_date: Option<Timestamp>,
    /// Start at this file's position, or else at the time of its newest object
    #[arg(long, value_name = "FILE", group = "start")]
    start_osm_data: Option<PathBuf>,
    /// Go by the newest object of --start-osm-data, whatever its header says
    #[arg(long)]
    ignore_osmosis_headers: bool,
    /// Start after the sequence in this file unless told otherwise, and write the last one fetched to it (or -f)
    #[arg(long, value_name = "FILE")]
    sequence_file: Option<PathBuf>,
    /// The last diff to fetch
    #[arg(long, value_name = "SEQ", group = "end")]
    end_id: Option<Sequence>,
    /// Stop at the last diff stamped at or before this time
    #[arg(short = 'E', long, value_name = "TIME", group = "end")]
    end_date: Option<Timestamp>,
    /// Stop after this many megabytes of unpacked diffs [default: 100, where no end is given]
    #[arg(short, long, value_name = "MB", value_parser = megabytes)]
    size: Option<u64>,
    /// Keep every record, not only the last of each object
    #[arg(short = 'd', long)]
    no_deduplicate: bool,
    /// The margin by which a start from a time is wound back
    #[arg(long, value_name = "DURATION", default_value = "3h", value_parser = parse_duration)]
    wind_back: Duration,
    #[arg(long, hide = true, value_parser = ["osc.gz"])]
    diff_type: Option<String>,
    #[arg(long, hide = true)]
    fsync: bool,
    /// Alone it is osmium's --overwrite, and with a file pyosmium's --start-osm-data
    #[arg(short = 'O', hide = true)]
    short_o: Option<Option<PathBuf>>,
    /// With a format it is osmium's --output-format, and otherwise pyosmium's --sequence-file
    #[arg(short = 'f', hide = true)]
    short_f: Vec<PathBuf>,
    #[command(flatten)]
    stream: StreamArguments,
    #[command(flatten)]
    sort: SortArguments,
}

impl Arguments {
    pub fn run(mut self, terminal: &Terminal) -> Result<Answer> {
        self.resolve_short_options()?;
        let sequence_file = self.sequence_file.as_deref().map(SequenceFile::open).transpose()?;
        let mut options = UpdateOptions::default();
        options.from = self.start_id.map(StreamPoint::Sequence).or(self.start_date.map(StreamPoint::Time));
        options.until = self.end_id.map(StreamPoint::Sequence).or(self.end_date.map(StreamPoint::Time));
        options.size = self.size.or(options.until.is_none().then_some(DEFAULT_SIZE));
        options.wind_back = Some(self.wind_back);
        options.progress = terminal.progress();
        let fetch = match (&self.start_osm_data, &sequence_file, options.from) {
            (Some(data), _, None) => Fetch::after(Input::new(data, None)?, self.ignore_osmosis_headers)?,
            (None, _, Some(_)) => Fetch::default(),
            (None, Some(file), None) => {
                options.from = Some(StreamPoint::Sequence(file.read()?));
                Fetch::default()
            }
            _ => {
                return Err(Error::usage("there must be one place to start from")
                    .with_hint("give --start-id, --start-date, --start-osm-data or --sequence-file"));
            }
        };
        let stream = self.stream.open(fetch.position().server.as_ref())?;

        let (sequence, json) = if let Some(path) = &self.outfile {
            let output = Output::new(Some(path), self.format.as_deref(), self.overwrite)?;
            let target = OutputTarget { output: &output, header: &|header, _| Ok(header) };
            let fetched = fetch.run(&stream, &options, target, !self.no_deduplicate, &self.sort.options(terminal))?;
            tracing::info!("fetched {}; {} more", counted(fetched.diffs, "diff"), fetched.behind);
            (fetched.position.sequence, json!(fetched))
        } else {
            let sequence = fetch.start(&stream, &options)?;
            (sequence, json!({ "server": stream.url(), "sequence": sequence }))
        };
        let prints = self.outfile.as_deref() != Some(Path::new("-")) && (terminal.json || sequence_file.is_none());
        sequence_file.map_or(Ok(()), |file| file.save(sequence))?;
        if prints {
            terminal.result(&json, sequence)?;
        }
        Ok(Answer::Done)
    }

    /// osmium and pyosmium give -O and -f different meanings, and their values tell which one a script has in mind.
    fn resolve_short_options(&mut self) -> Result<()> {
        let twice = |option| Err(Error::usage(format_args!("{option} is given twice")));
        match self.short_o.take() {
            Some(Some(_)) if self.start_osm_data.is_some() => return twice("--start-osm-data"),
            Some(None) => self.overwrite = true,
            Some(data) => self.start_osm_data = data,
            None => {}
        }
        for value in std::mem::take(&mut self.short_f) {
            let text = value.to_string_lossy().into_owned();
            let is_format = |text: &str| Output::new(None, Some(text), false).is_ok();
            // A file's name can end like a format, so the start must be one too.
            if text.split(['.', ',']).next().is_some_and(is_format) && is_format(&text) {
                if self.format.replace(text).is_some() {
                    return twice("--format");
                }
            } else if self.sequence_file.replace(value).is_some() {
                return twice("--sequence-file");
            }
        }
        Ok(())
    }
}

fn seconds_or_duration(text: &str) -> Result<Duration> {
    match text.parse::<u32>() {
        Ok(0) => Ok(ENDLESS),
        Ok(seconds) => Ok(Duration::from_secs(seconds.into())),
        Err(_) => positive_duration(text),
    }
}
