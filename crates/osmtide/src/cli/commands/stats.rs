//! `osmtide stats`

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use osmtide_edits::{Choice, questions};
use osmtide_formats::Sink;
use osmtide_history::History;
use osmtide_history::snapshots::CalendarInterval;
use osmtide_history::stats::{Balance, Counter, Counts, Group, Grouping, Row};
use osmtide_model::{ByType, Error, Result};

use crate::cli::Answer;
use crate::cli::arguments::InputArguments;
use crate::cli::selection::{VersionArguments, warn_of_empty_result};
use crate::cli::terminal::{Terminal, one_line, or_unknown};

/// Count and measure the edits in a history file by user, changeset, month or year, or what existed at each date
#[derive(clap::Args)]
pub struct Arguments {
    /// The history file, or - for standard input
    history: PathBuf,
    /// What to count by
    #[arg(long, required_unless_present = "every")]
    by: Option<By>,
    /// Leave out the length and area that each group won and lost, which is much quicker
    #[arg(long)]
    counts_only: bool,
    /// Give the count, length and area of what existed at dates this far apart, like 1y, 3mo or 7d
    #[arg(long, value_name = "STEP", conflicts_with_all = ["by", "counts_only"])]
    every: Option<CalendarInterval>,
    /// Draw that series into this .svg file too
    #[arg(short, long, value_name = "FILE", conflicts_with = "by")]
    output: Option<PathBuf>,
    /// Replace the output if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    selection: VersionArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    User,
    Changeset,
    Month,
    Year,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let choice = self.selection.choice()?;
        let history = History::open(&self.input.input(&self.history)?, &terminal.progress())?;
        match (self.by, self.every) {
            (Some(by), _) => self.print_groups(history, &choice, by, terminal)?,
            (None, Some(step)) => self.print_series(history, &choice, step, terminal)?,
            (None, None) => unreachable!("one of the two is required"),
        }
        Ok(Answer::Done)
    }

    fn print_groups(&self, history: History, choice: &Choice, by: By, terminal: &Terminal) -> Result<()> {
        let (grouping, first, last) = match by {
            By::User => (Grouping::User, "uid", "  user"),
            By::Changeset => (Grouping::Changeset, "changeset", ""),
            By::Month => (Grouping::Month, "month", ""),
            By::Year => (Grouping::Year, "year", ""),
        };
        let name = history.name().to_owned();
        choice.warn_if_before_start(&history);
        let mut counter = Counter::new(grouping, !self.counts_only);
        if self.counts_only && choice.takes_all() {
            for versions in history {
                versions?.list.iter().for_each(|version| counter.count(version));
            }
        } else {
            questions::count(history, choice, &mut counter)?;
        }
        let mut rows = counter.finish(&name)?.peekable();
        if rows.peek().is_none() {
            warn_of_empty_result(&choice.filter);
        }
        if !terminal.json {
            let measured = |text: String| if self.counts_only { String::new() } else { text };
            let units = measured(format!(" {:>21} {:>21}", "km", "km²"));
            let signs = measured(format!(" {:>10} {:>10}", "won", "lost").repeat(2));
            let types = format!(" {:>9} {:>8} {:>9}", "nodes", "ways", "relations").repeat(3);
            terminal.print(format_args!("{:10} {:>28} {:>28} {:>28}{units}", "", "created", "modified", "deleted"))?;
            terminal.print(format_args!("{first:10}{types}{signs}{last}"))?;
        }
        rows.try_for_each(|row| terminal.result(&row, RowLine(&row)))
    }

    /// The file's name, and the filter.
    fn title(&self) -> String {
        let name = self.history.file_name().unwrap_or_default().to_string_lossy();
        one_line(&format!("{name} {}", self.selection.filter_words().join(" "))).trim().to_owned()
    }

    fn print_series(
        &self,
        history: History,
        choice: &Choice,
        step: CalendarInterval,
        terminal: &Terminal,
    ) -> Result<()> {
        let image = self.output.as_deref().map(|path| match path.extension() {
            Some(ending) if ending.eq_ignore_ascii_case("svg") => Sink::create(Some(path), self.overwrite),
            _ => Err(Error::usage("the chart's name must end in .svg").with_hint("--json prints the series as data")),
        });
        let image = image.transpose()?;
        let series = questions::series(history, choice, step)?;
        if series.iter().all(|stock| stock.count == 0) {
            warn_of_empty_result(&choice.filter);
        }
        if let Some(mut image) = image {
            image.write_all(questions::chart(&self.title(), &series).to_string().as_bytes())?;
            image.finish()?;
        }
        if !terminal.json {
            terminal.print(format_args!("{:20} {:>12} {:>12} {:>12}", "time", "count", "km", "km²"))?;
        }
        series.iter().try_for_each(|stock| {
            let time = stock.timestamp;
            let count = stock.count;
            let length = stock.length_km;
            let area = stock.area_km2;
            terminal.result(stock, format_args!("{time} {count:12} {length:12.3} {area:12.3}"))
        })
    }
}

struct RowLine<'a>(&'a Row);

impl fmt::Display for RowLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, name) = match &self.0.group {
            Group::User { uid, user } => (or_unknown(*uid), user.as_deref()),
            Group::Changeset { changeset } => (or_unknown(*changeset), None),
            Group::Month { month } => (or_unknown(month.as_ref()), None),
            Group::Year { year } => (or_unknown(*year), None),
        };
        write!(f, "{key:10}")?;
        let Counts { created, modified, deleted } = self.0.counts;
        for ByType { nodes, ways, relations } in [created, modified, deleted] {
            write!(f, " {nodes:9} {ways:8} {relations:9}")?;
        }
        if let Some(Balance { length_won_m, length_lost_m, area_won_m2, area_lost_m2 }) = self.0.balance {
            for amount in [length_won_m / 1e3, length_lost_m / 1e3, area_won_m2 / 1e6, area_lost_m2 / 1e6] {
                write!(f, " {amount:10.3}")?;
            }
        }
        name.map_or(Ok(()), |name| write!(f, "  {}", one_line(name)))
    }
}
