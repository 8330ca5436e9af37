//! Answers, laid out as Overpass writes them.

mod collect;
mod csv;
mod diff;
mod json;
mod shown;
mod text;
mod visit;
mod xml;

use std::io::Write;

use osmtide_model::{Error, Result, Timestamp};

pub(crate) use self::collect::{Collector, Discard};
pub(crate) use self::diff::Printout;
use self::shown::{Shown, each_shown};
use self::text::AnswerText;
pub use self::visit::Answered;
pub(crate) use self::visit::Visitor;
use crate::data::Data;
use crate::run::Receiver;
use crate::set::{Class, Set};
use crate::syntax::{Format, Out, Script, TextOffset, Verbosity};

/// The note that each answer carries.
pub const COPYRIGHT: &str =
    "The data included in this document is from www.openstreetmap.org. The data is made available under ODbL.";

/// The name and the value of each figure of `out count`.
type Counts = [(&'static str, usize)];

fn counts_of(set: &Set, script: &Script) -> Vec<(&'static str, usize)> {
    let of = |class| set.of(class).len();
    let mut counts = vec![("nodes", of(Class::Node)), ("ways", of(Class::Way)), ("relations", of(Class::Relation))];
    counts.extend(script.uses_areas.then(|| ("areas", of(Class::Area))));
    counts.push(("total", set.elements().len()));
    counts
}

pub(crate) struct Printer<'a> {
    script: &'a Script,
    hides_users: bool,
    text: AnswerText<'a>,
    has_elements: bool,
}

impl<'a> Printer<'a> {
    pub fn new(script: &'a Script, hides_users: bool, out: &'a mut dyn Write) -> Self {
        Self { script, hides_users, text: AnswerText::new(out), has_elements: false }
    }

    pub fn begin(&mut self, timestamp: Option<Timestamp>) {
        let timestamp = timestamp.map(String::from).unwrap_or_default();
        match &self.script.settings.format {
            Format::Xml => xml::begin(&mut self.text, self.script, &timestamp),
            Format::Json => json::begin(&mut self.text, self.script, &timestamp),
            Format::Csv(table) => csv::begin(&mut self.text, table),
        }
    }

    pub fn end(mut self, failure: Option<&Error>) -> Result<()> {
        let remark = failure.map(|error| format!("runtime error: {error}"));
        match self.script.settings.format {
            Format::Xml => xml::end(&mut self.text, remark.as_deref()),
            Format::Json => json::end(&mut self.text, remark.as_deref()),
            // The less of it has gone out, the sooner a server can still answer with an error.
            Format::Csv(_) if failure.is_some() => return Ok(()),
            Format::Csv(_) => {}
        }
        self.text.finish()
    }

    fn separate(&mut self) {
        if std::mem::replace(&mut self.has_elements, true) && matches!(self.script.settings.format, Format::Json) {
            self.text.put(",\n");
        }
    }

    fn count(&mut self, set: &Set) -> Result<()> {
        let counts = counts_of(set, self.script);
        self.separate();
        match &self.script.settings.format {
            Format::Xml => xml::count(&mut self.text, &counts),
            Format::Json => json::count(&mut self.text, &counts),
            Format::Csv(table) => csv::count(&mut self.text, table, &counts),
        }
        self.text.pass_on()
    }

    fn element(&mut self, shown: &Shown<'_>) -> Result<()> {
        self.separate();
        match &self.script.settings.format {
            Format::Xml => xml::element(&mut self.text, shown)?,
            Format::Json => json::element(&mut self.text, shown)?,
            Format::Csv(table) => csv::element(&mut self.text, table, shown)?,
        }
        self.text.pass_on()
    }
}

impl Receiver for Printer<'_> {
    fn receive(&mut self, data: Data<'_>, _: TextOffset, out: &Out, set: &Set) -> Result<()> {
        if out.detail == Verbosity::Count {
            return self.count(set);
        }
        each_shown(data, out, set, self.hides_users, |shown| self.element(shown))
    }
}
