//! A series of snapshots in a folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Span;
use jiff::tz::Offset;
use osmtide_formats::{Content, Format, Header, Input, Output, Writer, refuse_existing};
use osmtide_model::{Error, ErrorKind, Progress, Result, Timestamp};
use serde::Serialize;

use crate::{History, Period};

/// The most snapshots in one series. More is nearly always a mistaken unit.
const MOST_SNAPSHOTS: usize = 10_000;
/// Each snapshot of a pass takes an open file and a block's memory.
const SNAPSHOTS_PER_PASS: usize = 240;

/// A step through the calendar, like `1y`, `3mo`, `2w`, `7d` or `12h`.
#[derive(Clone, Copy, Debug)]
pub struct CalendarInterval(Span);

impl FromStr for CalendarInterval {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let has_fraction =
            |span: &Span| [span.get_milliseconds(), span.get_microseconds(), span.get_nanoseconds()] != [0; 3];
        let span = osmtide_model::parse_span(text).filter(|span| span.is_positive() && !has_fraction(span)).map(Self);
        span.ok_or_else(|| Error::usage(format_args!("{text:?} is not a step like 1y, 3mo, 2w, 7d or 12h")))
    }
}

impl CalendarInterval {
    /// `from` and each step after it, up to and including `until`.
    /// Each is counted from the start, so that a series from the 31st returns to it after a short month.
    pub fn instants(self, from: Timestamp, until: Timestamp) -> Result<Vec<Timestamp>> {
        if until < from {
            return Err(Error::usage(format_args!("--until {until} is before --from {from}")));
        }
        let after = |steps| {
            let start = Offset::UTC.to_datetime(jiff::Timestamp::from_second(from.seconds()).ok()?);
            let instant = Offset::UTC.to_timestamp(start.checked_add(self.0.checked_mul(steps).ok()?).ok()?).ok()?;
            Timestamp::from_seconds(instant.as_second()).filter(|&instant| instant <= until)
        };
        let instants = Vec::from_iter((0..).map_while(after).take(MOST_SNAPSHOTS + 1));
        if instants.len() > MOST_SNAPSHOTS {
            return Err(Error::new(ErrorKind::Limit, format_args!("past the limit of {MOST_SNAPSHOTS} snapshots"))
                .with_hint("take a longer step: 1m is a minute, and 1mo a month"));
        }
        Ok(instants)
    }
}

/// Where and how the snapshots are written.
pub struct Folder<'a> {
    /// The folder, which is created if need be.
    pub path: &'a Path,
    /// The format with its options, like `osm.pbf` or `opl,add_metadata=false`. Its name ends each file's name.
    pub format: &'a str,
    /// Whether existing files may be replaced.
    pub overwrite: bool,
}

/// A snapshot that was written.
#[derive(Debug, Serialize)]
pub struct Written {
    /// Its instant.
    pub timestamp: Timestamp,
    /// Its file.
    pub file: String,
    /// The number of its objects.
    pub objects: u64,
}

impl Folder<'_> {
    /// Writes the snapshot at each instant, in order of time.
    /// `edit_header` gets each snapshot's header and the history's, and gives the one to write.
    pub fn write(
        &self,
        input: &Input,
        mut instants: Vec<Timestamp>,
        edit_header: impl Fn(Header, &Header) -> Result<Header>,
        progress: &Progress,
    ) -> Result<Vec<Written>> {
        instants.sort_unstable();
        instants.dedup();
        let outputs = instants.iter().map(|&instant| Ok((instant, self.output(instant)?)));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        if outputs.len() > SNAPSHOTS_PER_PASS && !input.path.as_deref().is_some_and(Path::is_file) {
            return Err(Error::usage(format_args!("more than {SNAPSHOTS_PER_PASS} snapshots take several passes"))
                .with_hint("give the history as a file"));
        }
        let mut written = Vec::new();
        for pass in outputs.chunks(SNAPSHOTS_PER_PASS) {
            let history = History::open(input, progress)?;
            fs::create_dir_all(self.path).map_err(|error| Error::io("create the folder", self.path, error))?;
            let writers = pass.iter().map(|(instant, output)| {
                let period = Period::At(*instant);
                let header = edit_header(period.header(history.header()), history.header())?;
                Ok((period, Writer::create(output, &header)?))
            });
            let writers = writers.collect::<Result<_>>()?;
            for ((timestamp, output), objects) in pass.iter().zip(history.write_periods(writers)?) {
                written.push(Written { timestamp: *timestamp, file: output.name(), objects });
            }
        }
        Ok(written)
    }

    fn output(&self, instant: Timestamp) -> Result<Output> {
        let name = self.format.split(',').next().filter(|name| !name.contains('=')).unwrap_or("pbf");
        let ending = match Format::choose(None, Some(name), "-f")?.content {
            None => format!("osm.{name}"),
            Some(Content::Snapshot) => name.to_owned(),
            Some(_) => return Err(Error::usage(format_args!("{name} is not a format for snapshots"))),
        };
        // Some file systems and many tools cannot take a colon in a name.
        let path: PathBuf = self.path.join(format!("{}.{ending}", instant.to_string().replace(':', "")));
        if !self.overwrite {
            refuse_existing(&path)?;
        }
        Output::new(Some(&path), Some(self.format), self.overwrite)
    }
}
