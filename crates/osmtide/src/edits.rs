//! Every edit of a history or a store.

use std::path::Path;

use osmtide_edits::{Choice, edits_of_history, edits_of_store};
use osmtide_formats::Input;
use osmtide_history::History;

use crate::features::counter;
use crate::{Edit, Error, ObjectType, Point, Progress, Region, Result, Step, Store, TagFilter, Timestamp};

/// The edits to objects that have or had tags, each with its geometry and its author. A way or an area whose shape
/// changed through its nodes has an edit too.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Edits {
    pub(crate) choice: Choice,
    pub(crate) since: Option<Point>,
    pub(crate) until: Option<Point>,
    pub(crate) format: Option<String>,
    pub(crate) progress: Progress,
}

impl Edits {
    /// All of them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only those whose object matches before or after.
    pub fn filter(mut self, filter: TagFilter) -> Self {
        self.choice.filter.tags = Some(filter);
        self
    }

    /// Only those whose object shares a point with a region, before or after.
    pub fn region(mut self, region: Region) -> Self {
        self.choice.filter.region = Some(region);
        self
    }

    /// Only those to these types of objects.
    pub fn types(mut self, types: impl IntoIterator<Item = ObjectType>) -> Self {
        self.choice.types = types.into_iter().collect();
        self
    }

    /// Starts after this point. A store needs one, and a history takes only a time.
    pub fn since(mut self, point: Point) -> Self {
        self.since = Some(point);
        self
    }

    /// Goes up to and including this point.
    pub fn until(mut self, point: Point) -> Self {
        self.until = Some(point);
        self
    }

    /// Who is told how far it has come, and may stop it.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Gives `each` the edits of a history file or a store, some thousands at a time, by object and then by version.
    ///
    /// For a history, the pasts of all nodes and ways go to the system's temporary folder.
    pub fn run(&self, source: impl AsRef<Path>, each: impl FnMut(Vec<Edit>) -> Result<()>) -> Result<()> {
        let source = source.as_ref();
        let each = self.counting(each);
        if Store::is_store(source) { self.of_store(&Store::open(source)?, each) } else { self.of_history(source, each) }
    }

    /// The same for one step of a store, as a [`Follower`](crate::Follower) gets it. The step takes the place of
    /// [`since`](Self::since) and [`until`](Self::until).
    pub fn of_step(&self, store: &Store, step: &Step<'_>, each: impl FnMut(Vec<Edit>) -> Result<()>) -> Result<()> {
        edits_of_store(store, step, None, &self.choice, self.counting(each))
    }

    fn counting(&self, mut each: impl FnMut(Vec<Edit>) -> Result<()>) -> impl FnMut(Vec<Edit>) -> Result<()> {
        let mut count = counter(&self.progress, "edits");
        move |edits| count(edits.len()).and_then(|()| each(edits))
    }

    fn of_store(&self, store: &Store, each: impl FnMut(Vec<Edit>) -> Result<()>) -> Result<()> {
        let Some(since) = self.since else {
            let all = format!("rev:{} gives all that it retains", store.oldest()?.revision);
            return Err(Error::usage("the edits of a store need a point to start from")
                .with_hints(format_args!("since {all}"), format_args!("--since {all}")));
        };
        let old = store.view(store.resolve(since)?)?;
        let new = store.latest()?;
        let until = self.until.map(|until| store.resolve(until)).transpose()?;
        if until.is_some_and(|until| until < old.revision()) {
            return Err(ends_before_start());
        }
        self.progress.cancellation().check()?;
        edits_of_store(store, &Step::between(&old, &new)?, until, &self.choice, each)
    }

    fn of_history(&self, path: &Path, each: impl FnMut(Vec<Edit>) -> Result<()>) -> Result<()> {
        let choice = Choice { since: time_of(self.since)?, until: time_of(self.until)?, ..self.choice.clone() };
        if choice.since.zip(choice.until).is_some_and(|(since, until)| until < since) {
            return Err(ends_before_start());
        }
        let history = History::open(&Input::new(path, self.format.as_deref())?, &self.progress)?;
        choice.warn_if_before_start(&history);
        let start = history.header().history_start;
        edits_of_history(history.dated(), start, &choice, each)
    }
}

fn ends_before_start() -> Error {
    Error::usage("the end is before the start")
        .with_hints("`until` must not be before `since`", "--until is before --since")
}

fn time_of(point: Option<Point>) -> Result<Option<Timestamp>> {
    match point {
        None => Ok(None),
        Some(Point::Time(time)) => Ok(Some(time)),
        Some(other) => Err(Error::usage(format_args!("{other} is no time, and a history has only times"))
            .with_hint("write a date, like 2017-01-01")),
    }
}
