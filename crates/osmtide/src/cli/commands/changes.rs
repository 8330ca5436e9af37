//! `osmtide changes`

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use osmtide_export::{Report, ReportFolder, write_change_list, write_osm_change};
use osmtide_formats::{Content, Format};
use osmtide_model::{Error, Result};
use osmtide_service::arguments::ChangeArguments;
use osmtide_service::followers::reports::{KeepArguments, TileArguments};
use osmtide_store::{Point, Step, Store};

use crate::cli::Answer;
use crate::cli::arguments::SinkArguments;
use crate::cli::selection::{view_at, warn_of_empty_result};
use crate::cli::terminal::{Terminal, counted};

/// List what changed between two points of a store: objects, an OsmChange, an augmented diff or tiles
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// The state to start from: rev:N, a sequence or a time
    #[arg(long, value_name = "POINT", required_unless_present = "into")]
    since: Option<Point>,
    /// The state to end at. The newest is the default
    #[arg(long, value_name = "POINT")]
    until: Option<Point>,
    #[command(flatten)]
    output: SinkArguments,
    /// The format, where the name does not tell. json is the default
    #[arg(short = 'f', long, value_name = "FORMAT")]
    output_format: Option<ReportFormat>,
    /// Add numbered tile lists or augmented diffs to this folder, going on from where the last run stopped
    #[arg(long, value_name = "DIR", conflicts_with_all = ["since", "output"], requires = "output_format")]
    into: Option<PathBuf>,
    #[command(flatten)]
    keep: KeepArguments,
    #[command(flatten)]
    selection: ChangeArguments,
    #[command(flatten)]
    tiles: TileArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    #[value(alias = "jsonl")]
    Json,
    Osc,
    Adiff,
    Tiles,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        self.output.refuse_source(&self.store)?;
        let form = self.form()?;
        let store = Store::open(&self.store)?;
        if let Some(folder) = &self.into {
            return self.follow(&store, folder, form, terminal);
        }
        if self.keep.keep.is_some() {
            return Err(Error::usage("--keep is for the folder of --into"));
        }
        let filter = self.selection.filter()?;
        let old = view_at(&store, self.since)?;
        let new = view_at(&store, self.until)?;
        let step = Step::between(&old, &new)?;
        let changes = filter.of(&step);
        if changes.misses_all()? {
            warn_of_empty_result(&filter);
        }
        if let ReportFormat::Osc = form {
            let named = self.output.path().is_some_and(is_named_osc);
            write_osm_change(changes, &self.output.output((!named).then_some("osc"))?)?;
            return Ok(Answer::Done);
        }
        let mut sink = self.output.sink()?;
        match self.report(form) {
            Some(report) => report.write(changes, &mut sink)?,
            None => write_change_list(changes, BufWriter::new(&mut sink)).map(drop)?,
        }
        sink.finish()?;
        Ok(Answer::Done)
    }

    fn form(&self) -> Result<ReportFormat> {
        let (None, Some(path)) = (self.output_format, self.output.path()) else {
            return Ok(self.output_format.unwrap_or(ReportFormat::Json));
        };
        let by_ending = || clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok();
        is_named_osc(path).then_some(ReportFormat::Osc).or_else(by_ending).ok_or_else(|| {
            Error::usage(format_args!("cannot tell the format of {} from its name", path.display()))
                .with_hint("give -f json, osc, adiff or tiles")
        })
    }

    fn report(&self, form: ReportFormat) -> Option<Report> {
        match form {
            ReportFormat::Tiles => Some(Report::Tiles(self.tiles.options())),
            ReportFormat::Adiff => Some(Report::AugmentedDiff),
            ReportFormat::Json | ReportFormat::Osc => None,
        }
    }

    fn follow(&self, store: &Store, folder: &Path, form: ReportFormat, terminal: &Terminal) -> Result<Answer> {
        let report = self.report(form).ok_or_else(|| Error::usage("--into needs -f tiles or -f adiff"))?;
        let until = self.until.map(|point| store.resolve(point)).transpose()?;
        let filter = self.selection.filter()?;
        let mut reports = ReportFolder::open(folder, report)?.keeping(self.keep.keep).filtered(filter);
        let synced = reports.follow(store, report.ending(), until)?;
        let folder = folder.display();
        let revision = synced.revision;
        let text = match synced.from {
            Some(_) => format!("{folder} is at revision {revision}, after {}", counted(synced.changes, "change")),
            None => format!("{folder} starts at revision {revision}"),
        };
        terminal.result(&synced, text)?;
        Ok(Answer::Done)
    }
}

fn is_named_osc(path: &Path) -> bool {
    Format::of_path(path).is_some_and(|format| format.content == Some(Content::Changes))
}
