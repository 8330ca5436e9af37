//! Options that several commands share, each defined once.

use std::path::{Path, PathBuf};

use osmtide_changes::{OutputTarget, SortOptions};
use osmtide_formats::{Attributes, Header, Input, Output, Sink};
use osmtide_model::{Error, Result};
pub use osmtide_service::arguments::{StreamArguments, megabytes, positive_duration};
use serde::Serialize;

use crate::cli::Answer;
use crate::cli::terminal::Terminal;
use crate::files::create_sink;
pub(crate) use crate::files::refuse_source;

#[derive(clap::Args)]
#[command(next_help_heading = "Input options")]
pub struct InputArguments {
    /// The format of the input, where its name does not tell: pbf, osm, osh, osc or opl; text may add .gz or .bz2
    #[arg(short = 'F', long, value_name = "FORMAT")]
    input_format: Option<String>,
}

impl InputArguments {
    pub fn input(&self, path: &Path) -> Result<Input> {
        Input::new(path, self.input_format.as_deref())
    }

    pub fn format(&self) -> Option<&str> {
        self.input_format.as_deref()
    }

    pub fn inputs(&self, paths: &[PathBuf]) -> Result<Vec<Input>> {
        refuse_second_stdin(paths)?;
        paths.iter().map(|path| self.input(path)).collect()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output options")]
pub struct OutputArguments {
    /// The file to write, or - for standard output (the default)
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The format of the output, where its name does not tell, and options as in pbf,add_metadata=false
    #[arg(short = 'f', long, value_name = "FORMAT")]
    pub output_format: Option<String>,
    /// Replace the output if it exists
    #[arg(short = 'O', long)]
    pub overwrite: bool,
    #[command(flatten)]
    header: HeaderArguments,
}

#[derive(clap::Args)]
pub struct HeaderArguments {
    /// Set a header field, or copy it from the input with KEY!
    #[arg(long, value_name = "KEY=VALUE")]
    output_header: Vec<String>,
    /// The program to name in the header
    #[arg(long, value_name = "NAME")]
    generator: Option<String>,
    /// Accepted for osmium's sake: outputs are always synced
    #[arg(long)]
    fsync: bool,
}

impl OutputArguments {
    pub fn output(&self) -> Result<Output> {
        Output::new(self.output.as_deref(), self.output_format.as_deref(), self.overwrite)
    }

    /// `header` with the user's settings, where `KEY!` copies from `input`.
    pub fn header(&self, header: Header, input: &Header) -> Result<Header> {
        self.header.apply(header, input)
    }

    /// Runs a job that writes the output. Like osmium it says nothing, but --json prints its counts.
    pub fn write<T: Serialize>(
        &self,
        terminal: &Terminal,
        job: impl FnOnce(OutputTarget<'_>) -> Result<T>,
    ) -> Result<Answer> {
        let output = self.output()?;
        let counts = job(OutputTarget { output: &output, header: &|header, input| self.header(header, input) })?;
        if terminal.json && output.path.is_some() {
            terminal.result(&counts, "")?;
        }
        Ok(Answer::Done)
    }
}

impl HeaderArguments {
    /// `header` with the user's settings, where `KEY!` copies from `input`.
    pub fn apply(&self, header: Header, input: &Header) -> Result<Header> {
        let mut header = Header { generator: self.generator.clone(), ..header };
        for setting in &self.output_header {
            header.set(setting, input).map_err(|error| error.at("--output-header"))?;
        }
        Ok(header)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sorting options")]
pub struct SortArguments {
    /// The memory for records, beyond which they spill to disk
    #[arg(long, value_name = "MB", default_value = "96", value_parser = megabytes)]
    memory: u64,
    /// The folder to spill to [default: the output's]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

impl SortArguments {
    pub fn options(&self, terminal: &Terminal) -> SortOptions {
        SortOptions { memory: self.memory as usize, temp_dir: self.temp_dir.clone(), progress: terminal.progress() }
    }
}

/// What --clean removes.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum CleanedAttribute {
    Version,
    Changeset,
    Timestamp,
    Uid,
    User,
}

impl CleanedAttribute {
    pub fn all(named: &[Self]) -> Attributes {
        named.iter().fold(Attributes::NONE, |all, attribute| {
            all.or(match attribute {
                Self::Version => Attributes::VERSION,
                Self::Changeset => Attributes::CHANGESET,
                Self::Timestamp => Attributes::TIMESTAMP,
                Self::Uid => Attributes::UID,
                Self::User => Attributes::USER,
            })
        })
    }
}

pub fn refuse_second_stdin<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    if paths.into_iter().filter(|path| path.as_os_str() == "-").count() > 1 {
        return Err(Error::usage("standard input can be read only once"));
    }
    Ok(())
}

/// Where the output of a command with formats of its own goes.
#[derive(clap::Args)]
#[command(next_help_heading = "Output options")]
pub struct SinkArguments {
    /// The file to write, or - for standard output (the default)
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the output if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
}

impl SinkArguments {
    /// The file, unless the output is standard output.
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    pub fn sink(&self) -> Result<Sink> {
        create_sink(self.path(), self.overwrite)
    }

    pub fn may_overwrite(&self) -> bool {
        self.overwrite
    }

    /// The same as an OSM file.
    pub fn output(&self, format: Option<&str>) -> Result<Output> {
        Output::new(self.path(), format, self.overwrite)
    }

    /// Refuses to write over the file that is being read.
    pub fn refuse_source(&self, source: &Path) -> Result<()> {
        refuse_source(self.path(), source)
    }
}
