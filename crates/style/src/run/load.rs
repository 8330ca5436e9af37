//! All objects of a view.

use osmtide_model::{Doubts, IdSet, ObjectList, ObjectType, Progress, Result};
use osmtide_store::View;

use super::pass::Pass;
use super::worker::Worker;
use super::{Print, RowSink, Stage, Style, StyleRun};
use crate::{Form, LeftOut};

impl StyleRun {
    /// Gives `sink` the rows of every object.
    pub fn load(&mut self, view: &View, form: Form, sink: &mut dyn RowSink, progress: &Progress) -> Result<LeftOut> {
        while self.workers.len() < self.style.threads.get() && !self.callbacks.select {
            let style = Style { print: Print::Nowhere, ..self.style.clone() };
            let worker = Worker::start(style, self.mode, self.schema.clone())?;
            // Rows name their tables and columns by position.
            let loaded = worker.ask(|lua| Ok(lua.loaded())).wait()?;
            if loaded.definition != *self.definition || loaded.locators != self.locator_sources {
                tracing::warn!("the style defines other things each time it is loaded, so one thread runs it");
                self.workers.truncate(1);
                break;
            }
            self.employ(worker)?;
        }
        let mut pass = Pass::new(self, view, form, sink);
        // Knowing them beforehand spares the tables every row that the second stage would replace.
        pass.selected = self.all_selected(view)?;
        let mut done = 0;
        for kind in ObjectType::ALL {
            if self.callbacks.tagged[kind as usize] || self.callbacks.untagged[kind as usize] {
                let lists = view.scan_type(kind).inspect(|list| {
                    done += list.as_ref().map_or(0, ObjectList::len) as u64;
                    progress.report("running the style", done, 0);
                });
                pass.process(lists, Stage::First)?;
            }
            pass.after(kind)?;
        }
        pass.finish()
    }

    fn all_selected(&self, view: &View) -> Result<IdSet> {
        let mut all = IdSet::default();
        if !self.callbacks.select {
            return Ok(all);
        }
        let mut doubts = Doubts::default();
        self.select(view.scan_type(ObjectType::Relation), |relation, selected| {
            if !selected.is_empty() {
                let members = IdSet::from_iter(relation.members().map(|(member, _)| member));
                selected.iter().filter(|&&id| !members.contains(id)).for_each(|&id| doubts.note(id));
                all.extend(selected);
            }
        })?;
        doubts.warn("is selected by a relation that it is not a member of, so updates may leave its rows wrong");
        Ok(all)
    }
}
