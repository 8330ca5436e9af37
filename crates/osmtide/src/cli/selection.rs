//! The options that choose a part of the data: a region, a tag filter and a revision.

use std::path::Path;

use osmtide_edits::Choice;
use osmtide_export::ChangeFilter;
use osmtide_geometry::LineRelation;
use osmtide_model::{Error, ObjectType, Result, Timestamp};
use osmtide_service::arguments::ChangeArguments;
pub use osmtide_service::arguments::{FilterArguments, RegionArguments};
use osmtide_store::{Point, Store, View};

#[derive(clap::Args)]
#[command(next_help_heading = "Selection options")]
pub struct PointArguments {
    /// Read the data as it was at rev:N, a sequence or a time
    #[arg(long, value_name = "POINT")]
    pub at: Option<Point>,
}

impl PointArguments {
    pub fn view(&self, store: &Path) -> Result<View> {
        view_at(&Store::open(store)?, self.at)
    }
}

/// The view at a point, or else the newest.
pub fn view_at(store: &Store, point: Option<Point>) -> Result<View> {
    point.map_or_else(|| store.latest(), |point| store.view(store.resolve(point)?))
}

#[derive(clap::Args)]
pub struct LineArguments {
    /// Give routes and boundaries their ways as lines. --multilines=routes or =boundaries takes one kind
    #[arg(long, value_name = "KINDS", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = "routes,boundaries")]
    pub multilines: Vec<LineRelation>,
}

/// A region, a tag filter and types, which an edit must fit before it or after it.
#[derive(clap::Args)]
#[command(next_help_heading = "Selection options")]
pub struct EditArguments {
    #[command(flatten)]
    changes: ChangeArguments,
    /// Take only these types of objects: node, way or relation
    #[arg(short = 't', long = "type", value_name = "TYPES", value_delimiter = ',')]
    types: Vec<ObjectType>,
}

impl EditArguments {
    pub fn choice(&self, since: Option<Timestamp>, until: Option<Timestamp>) -> Result<Choice> {
        if let Some((since, until)) = since.zip(until).filter(|(since, until)| until < since) {
            return Err(Error::usage(format_args!("--until {until} is before --since {since}")));
        }
        Ok(Choice { filter: self.changes.filter()?, types: self.types.clone(), since, until, ..Choice::default() })
    }
}

/// The same with a range of time.
#[derive(clap::Args)]
#[command(next_help_heading = "Selection options")]
pub struct VersionArguments {
    /// Start after this time
    #[arg(long, value_name = "TIME", alias = "from")]
    since: Option<Timestamp>,
    /// Go up to and including this time
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
    #[command(flatten)]
    edits: EditArguments,
}

impl VersionArguments {
    pub fn choice(&self) -> Result<Choice> {
        self.edits.choice(self.since, self.until)
    }

    pub fn filter_words(&self) -> &[String] {
        self.edits.changes.filter_words()
    }
}

pub fn warn_of_empty_result(filter: &ChangeFilter) {
    tracing::warn!("the result is empty: {}", filter.why_empty());
}
