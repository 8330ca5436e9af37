//! Overpass QL, answered from the views of a store.
//!
//! [`Query::parse`] reads a query, and [`Query::prepare`] binds it to a revision. The statements then run in order.
//! Each selection is planned when it is reached, since the sets that it reads are only known then.

mod data;
mod meter;
mod output;
mod run;
mod set;
mod shape;
mod syntax;
mod value;

use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use osmtide_model::{Bounds, Error, ErrorKind, IdSet, Result, Timestamp};
use osmtide_store::{Point, Store, View};

use crate::data::Data;
use crate::meter::Meter;
pub use crate::output::{Answered, COPYRIGHT};
use crate::output::{Collector, Discard, Printer, Printout, Visitor};
pub use crate::run::PlanStep;
use crate::run::{Execution, Receiver};
pub use crate::syntax::MOST_QUERY_BYTES;
use crate::syntax::{Format, Script};

/// A query that has been read and checked.
#[derive(Debug)]
pub struct Query(Script);

/// What the one who runs a query decides.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The longest that it may run, whatever it asks for.
    pub most_time: Option<Duration>,
    /// The most bytes that its sets may take, whatever it asks for.
    pub most_memory: Option<usize>,
    /// Leaves user names and ids out of the answer, and refuses a query that asks about them.
    pub hides_users: bool,
    /// Stops the query once it is set.
    pub cancelled: Arc<AtomicBool>,
}

impl Query {
    /// Reads a query, in which `{{bbox}}` stands for `bbox`. An error gives the line and the column.
    pub fn parse(text: &str, bbox: Option<Bounds>) -> Result<Self> {
        syntax::parse(text, bbox).map(Self)
    }

    /// The media type of its answer.
    pub fn media_type(&self) -> &'static str {
        match self.0.settings.format {
            Format::Xml => "application/osm3s+xml",
            Format::Json => "application/json",
            Format::Csv(_) => "text/csv; charset=utf-8",
        }
    }

    /// Has it answer in JSON, unless it names a format itself.
    #[must_use]
    pub fn preferring_json(mut self) -> Self {
        let settings = &mut self.0.settings;
        if !settings.names_format && settings.comparison.is_none() {
            settings.format = Format::Json;
        }
        self
    }

    /// Whether its answer has a place to say that it was cut short. CSV has none.
    pub fn can_remark(&self) -> bool {
        !matches!(self.0.settings.format, Format::Csv(_))
    }

    /// Binds it to `view` as the present, and finds the revisions that its settings name.
    pub fn prepare<'a>(&'a self, store: &'a Store, view: View, options: &Options) -> Result<Prepared<'a>> {
        let script = &self.0;
        let settings = &script.settings;
        if let Some(place) = script.first_use_of_users.filter(|_| options.hides_users) {
            return Err(place.error("this server does not tell user names and ids"));
        }
        let timestamp = view.info().timestamp;
        let period = settings.comparison.map(|comparison| comparison.period);
        let earlier = period.map(|period| view_at(store, &view, period.from)).transpose()?;
        let view = match settings.date.or(period.and_then(|period| period.to)) {
            Some(time) => view_at(store, &view, time)?,
            None => view,
        };
        let timeout = settings.timeout.into_iter().chain(options.most_time).min().unwrap_or(Duration::MAX);
        let memory = settings.maxsize.into_iter().chain(options.most_memory).min().unwrap_or(usize::MAX);
        let meter = Meter::new(timeout, memory, Arc::clone(&options.cancelled));
        Ok(Prepared { script, store, view, earlier, timestamp, meter, hides_users: options.hides_users })
    }
}

/// The store at a time, but no later than `present`.
fn view_at(store: &Store, present: &View, time: Timestamp) -> Result<View> {
    match store.resolve(Point::Time(time)) {
        Ok(revision) => store.view(revision.min(present.revision())),
        // In other words, since the store's own name its file, which is nothing for a server's clients.
        Err(error) if error.kind() == ErrorKind::Expired => {
            let start =
                store.oldest()?.timestamp.map(|oldest| format!(", which start at {oldest}")).unwrap_or_default();
            let message = format_args!("{time} is before the retained revisions{start}");
            let [hint, command_hint] =
                [error.hint(), error.command_hint()].map(|hint| hint.unwrap_or("choose a later time"));
            Err(Error::new(ErrorKind::Expired, message).with_hints(hint, command_hint))
        }
        Err(error) => Err(error),
    }
}

/// A query that is ready to run. Its time counts from when it was prepared.
pub struct Prepared<'a> {
    script: &'a Script,
    store: &'a Store,
    view: View,
    /// What `diff` and `adiff` compare with.
    earlier: Option<View>,
    timestamp: Option<Timestamp>,
    meter: Rc<Meter>,
    hides_users: bool,
}

impl Prepared<'_> {
    /// The revision that it reads.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Writes the answer as it is made, some tens of kilobytes at a time.
    ///
    /// After a failure, such as a limit, XML and JSON are closed with a remark, and the error is returned too.
    /// CSV just ends.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let mut printer = Printer::new(self.script, self.hides_users, out);
        printer.begin(self.timestamp);
        let outcome = match &self.earlier {
            Some(earlier) => self.compare(earlier, &mut printer),
            None => self.run(&self.view, &mut printer),
        };
        let ended = printer.end(outcome.as_ref().err());
        outcome.and(ended)
    }

    fn compare(&self, earlier: &View, printer: &mut Printer<'_>) -> Result<()> {
        let mut old = Printout::new(self.script, self.hides_users, &self.meter);
        self.run(earlier, &mut old)?;
        let mut new = Printout::new(self.script, self.hides_users, &self.meter);
        self.run(&self.view, &mut new)?;
        new.print_changes(&old, earlier, self.data(&self.view), printer)
    }

    /// Gives `visit` each element of the answer, in order.
    pub fn each(&self, mut visit: impl FnMut(Answered<'_>) -> Result<()>) -> Result<()> {
        self.refuse_comparison()?;
        self.run(&self.view, &mut Visitor { script: self.script, visit: &mut visit })
    }

    /// The objects that it would print. An area gives its relation, and `out geom` adds what the geometry is made of.
    pub fn objects(&self) -> Result<IdSet> {
        self.refuse_comparison()?;
        let mut collector = Collector::default();
        self.run(&self.view, &mut collector)?;
        Ok(collector.0)
    }

    fn refuse_comparison(&self) -> Result<()> {
        self.earlier.as_ref().map_or(Ok(()), |_| Err(Error::usage("`diff` and `adiff` are written only as XML")))
    }

    /// Runs it without an answer, and tells how each selection found its elements.
    pub fn explain(&self) -> Result<Vec<PlanStep>> {
        let mut run = Execution::new(self.script, self.store, self.data(&self.view)).explaining();
        run.block(&self.script.statements, &mut Discard)?;
        Ok(run.into_plan())
    }

    fn run(&self, view: &View, receiver: &mut dyn Receiver) -> Result<()> {
        Execution::new(self.script, self.store, self.data(view)).block(&self.script.statements, receiver)
    }

    fn data<'a>(&'a self, view: &'a View) -> Data<'a> {
        Data { view, meter: &self.meter }
    }
}
