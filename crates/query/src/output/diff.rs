//! `diff` and `adiff`: a query is run at two revisions, and what it prints of each element is compared.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::rc::Rc;

use foldhash::HashMap;
use osmtide_model::{ObjectId, ObjectList, ObjectRef, Result};
use osmtide_store::{Step, View};

use super::{AnswerText, Printer, each_shown, xml};
use crate::data::Data;
use crate::meter::{Charge, Meter};
use crate::run::Receiver;
use crate::set::{Class, Set};
use crate::syntax::{Out, Script, TextOffset, Verbosity};

/// The `out` statement, and the element.
type PrintedKey = (TextOffset, (Class, i64));

struct Entry {
    xml: String,
    object: Option<ObjectId>,
    has_meta: bool,
}

/// All that a query prints at one revision.
pub(crate) struct Printout<'a> {
    script: &'a Script,
    hides_users: bool,
    entries: BTreeMap<PrintedKey, Entry>,
    charge: Charge,
}

/// Bytes that count against the limit.
struct Charged<'a>(Vec<u8>, &'a mut Charge);

impl Write for Charged<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.add(bytes.len() + 2 * size_of::<(PrintedKey, Entry)>()).map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Receiver for Printout<'_> {
    fn receive(&mut self, data: Data<'_>, place: TextOffset, out: &Out, set: &Set) -> Result<()> {
        if out.detail == Verbosity::Count {
            let xml = self.text_of(|printer| printer.count(set))?;
            self.entries.insert((place, (Class::Derived, 0)), Entry { xml, object: None, has_meta: false });
            return Ok(());
        }
        each_shown(data, out, set, self.hides_users, |shown| {
            let xml = self.text_of(|printer| printer.element(shown))?;
            let entry = Entry {
                xml,
                object: shown.element.object().map(ObjectRef::id),
                has_meta: out.detail == Verbosity::Meta,
            };
            self.entries.insert((place, (shown.element.class, shown.element.id())), entry);
            Ok(())
        })
    }
}

impl<'a> Printout<'a> {
    pub fn new(script: &'a Script, hides_users: bool, meter: &Rc<Meter>) -> Self {
        Self { script, hides_users, entries: BTreeMap::new(), charge: Charge::none(meter) }
    }

    fn text_of(&mut self, print: impl FnOnce(&mut Printer<'_>) -> Result<()>) -> Result<String> {
        let mut bytes = Charged(Vec::new(), &mut self.charge);
        let mut printer = Printer::new(self.script, self.hides_users, &mut bytes);
        print(&mut printer)?;
        printer.text.finish()?;
        Ok(String::from_utf8_lossy(&bytes.0).into_owned())
    }

    pub fn print_changes(&self, old: &Self, earlier: &View, now: Data<'_>, printer: &mut Printer<'_>) -> Result<()> {
        let is_augmented = self.script.settings.comparison.is_some_and(|comparison| comparison.is_augmented);
        let gone = old.entries.iter().filter(|(key, _)| is_augmented && !self.entries.contains_key(key));
        let afterwards = Afterwards::of(&now.sorted(gone.filter_map(|(_, entry)| entry.object))?, earlier, now)?;
        let text = &mut printer.text;
        for key in BTreeSet::from_iter(old.entries.keys().chain(self.entries.keys())) {
            now.meter.step()?;
            match (old.entries.get(key), self.entries.get(key)) {
                (None, Some(new)) => text.put("<action type=\"create\">\n").put(&new.xml),
                (Some(old), Some(new)) if old.xml != new.xml => {
                    text.put("<action type=\"modify\">\n<old>\n").put(&old.xml);
                    text.put("</old>\n<new>\n").put(&new.xml).put("</new>\n")
                }
                (Some(old), None) => {
                    text.put("<action type=\"delete\">\n<old>\n").put(&old.xml).put("</old>\n");
                    if let Some(id) = old.object.filter(|_| is_augmented) {
                        afterwards.print(text, id, old.has_meta, self.hides_users);
                    }
                    &mut *text
                }
                _ => continue,
            };
            text.put("</action>\n").pass_on()?;
        }
        Ok(())
    }
}

/// What became of the objects that have left an answer: each one's state, or the record of its delete.
struct Afterwards {
    records: ObjectList,
    indexes: HashMap<ObjectId, usize>,
}

impl Afterwards {
    fn of(ids: &[ObjectId], earlier: &View, now: Data<'_>) -> Result<Self> {
        let mut records = ObjectList::default();
        now.each(ids, |object| {
            records.push(object);
            now.meter.afford(records.memory())
        })?;
        if records.len() < ids.len() {
            for changes in Step::between(earlier, now.view)?.direct_chunks() {
                now.meter.check()?;
                let wanted = changes?.into_iter().filter(|change| ids.binary_search(&change.id).is_ok());
                wanted.filter_map(|change| change.delete_record).for_each(|record| records.push_owned(&record));
            }
        }
        let indexes = records.iter().map(ObjectRef::id).zip(0..).collect();
        Ok(Self { records, indexes })
    }

    fn print(&self, text: &mut AnswerText<'_>, id: ObjectId, has_meta: bool, hides_users: bool) {
        let record = self.indexes.get(&id).map(|&index| self.records.get(index));
        let is_visible = record.is_some_and(|record| record.meta().visible);
        xml::departed(text.put("<new>\n"), id, is_visible, record.filter(|_| has_meta), hides_users);
        text.put("</new>\n");
    }
}
