//! The way of objects through a run: from the view in batches, through Lua, to the sink in order.

use std::collections::VecDeque;
use std::mem;

use osmtide_export::{Parts, Scope};
use osmtide_model::{IdSet, ObjectId, ObjectList, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use super::worker::Promise;
use super::{RowSink, Stage, StyleChunk, StyleOutput, StyleRun};
use crate::{Form, LeftOut};

/// The nodes behind a batch, for each object that a view suggests working on at a time.
const NODES_PER_OBJECT: usize = 4;
/// What an object costs by itself, and for each member, as a number of nodes.
const OBJECT_COST: usize = 8;
const MEMBER_COST: usize = 30;
/// The batches that wait for each state, or for the sink.
const QUEUE_LENGTH: usize = 2;

/// What will have been made of some objects.
struct PendingOutput {
    stage: Stage,
    made: Promise<StyleOutput>,
}

pub(super) struct Pass<'a> {
    run: &'a StyleRun,
    view: &'a View,
    form: Form,
    sink: &'a mut dyn RowSink,
    /// The objects whose rows come from the second stage, in the tables with ids.
    pub(super) selected: IdSet,
    /// The objects that go through the first stage only for the state that they leave.
    pub(super) context: IdSet,
    /// For each table with a cache, the nodes that got a row in this pass.
    caches: Vec<Option<IdSet>>,
    pending: VecDeque<PendingOutput>,
    /// The batches so far.
    batches: usize,
    left_out: LeftOut,
}

/// The objects of a set that are of one type and exist, in order and in bounded memory.
pub(super) fn fetch<'a>(
    view: &'a View,
    ids: &'a IdSet,
    kind: ObjectType,
) -> impl Iterator<Item = Result<ObjectList>> + 'a {
    let mut ids = ids.of_type(kind);
    let chunks = std::iter::from_fn(move || {
        Some(Vec::from_iter(ids.by_ref().take(view.chunk_length()))).filter(|chunk| !chunk.is_empty())
    });
    chunks.flat_map(|chunk| Vec::from_iter(Scope::Ids(&chunk).lists(view)))
}

impl<'a> Pass<'a> {
    pub(super) fn new(run: &'a StyleRun, view: &'a View, form: Form, sink: &'a mut dyn RowSink) -> Self {
        let ids = run.definition.tables.iter().map(|table| table.ids.as_ref());
        Self {
            run,
            view,
            form,
            sink,
            selected: IdSet::default(),
            context: IdSet::default(),
            caches: ids.map(|ids| ids.filter(|ids| ids.is_cached).map(|_| IdSet::default())).collect(),
            pending: VecDeque::new(),
            batches: 0,
            left_out: LeftOut::default(),
        }
    }

    /// Processes objects of one type, as far as the style has a callback for them.
    pub(super) fn process(&mut self, lists: impl Iterator<Item = Result<ObjectList>>, stage: Stage) -> Result<()> {
        let mut batch = ObjectList::default();
        let mut spent = 0;
        for list in lists {
            for object in list?.iter().filter(|&object| *self.run.callbacks.of(object, stage)) {
                batch.push(object);
                spent += cost(object);
                if spent >= NODES_PER_OBJECT * self.view.chunk_length() {
                    self.submit(mem::take(&mut batch), stage)?;
                    spent = 0;
                }
            }
        }
        if batch.is_empty() { Ok(()) } else { self.submit(batch, stage) }
    }

    pub(super) fn process_deleted(&mut self, deletes: ObjectList) -> Result<()> {
        let form = self.form;
        let made = self.run.workers[0].ask(move |lua| lua.process_deleted(&deletes, form));
        self.queue(PendingOutput { stage: Stage::First, made })
    }

    /// Tells the style that the objects of a type are through.
    pub(super) fn after(&mut self, kind: ObjectType) -> Result<()> {
        // Ways ask the caches, so those must be whole.
        if self.run.workers.len() > 1 || self.caches.iter().any(Option::is_some) {
            self.deliver_until(0)?;
        }
        let form = self.form;
        let made = self.run.workers[0].ask(move |lua| lua.after(kind, form));
        self.queue(PendingOutput { stage: Stage::First, made })
    }

    /// Runs the second stage, and waits for all rows.
    pub(super) fn finish(mut self) -> Result<LeftOut> {
        let selected = self.selected.clone();
        for kind in [ObjectType::Node, ObjectType::Way] {
            self.process(fetch(self.view, &selected, kind), Stage::Second)?;
        }
        self.deliver_until(0)?;
        Ok(self.left_out)
    }

    fn submit(&mut self, list: ObjectList, stage: Stage) -> Result<()> {
        let batch =
            StyleChunk { parts: Parts::of(self.view, list.iter())?, cached: self.cached(&list)?, objects: list };
        let form = self.form;
        let worker = &self.run.workers[self.batches % self.run.workers.len()];
        self.batches += 1;
        self.queue(PendingOutput { stage, made: worker.ask(move |lua| lua.process(batch, stage, form)) })
    }

    fn cached(&mut self, ways: &ObjectList) -> Result<Vec<Option<IdSet>>> {
        let mut cached = Vec::new();
        for (table, cache) in self.caches.iter().enumerate() {
            let Some(cache) = cache else {
                cached.push(None);
                continue;
            };
            let nodes = Vec::from_iter(ways.iter().flat_map(ObjectRef::way_nodes));
            let mut found =
                IdSet::from_iter(nodes.iter().copied().map(ObjectId::node).filter(|&node| cache.contains(node)));
            if !nodes.is_empty() {
                found.extend(self.sink.cached(table, &nodes)?.into_iter().map(ObjectId::node));
            }
            cached.push(Some(found));
        }
        Ok(cached)
    }

    fn queue(&mut self, pending: PendingOutput) -> Result<()> {
        self.pending.push_back(pending);
        self.deliver_until(QUEUE_LENGTH * self.run.workers.len())
    }

    fn deliver_until(&mut self, length: usize) -> Result<()> {
        while self.pending.len() > length
            && let Some(PendingOutput { stage, made }) = self.pending.pop_front()
        {
            let StyleOutput { mut tables, left_out } = made.wait()?;
            self.left_out.add(left_out);
            if stage == Stage::First {
                for ((rows, table), cache) in tables.iter_mut().zip(&self.run.definition.tables).zip(&mut self.caches) {
                    cache.iter_mut().for_each(|cache| cache.extend(rows.iter().filter_map(|row| row.object)));
                    let is_replaced = |object| table.ids.is_some() && self.selected.contains(object);
                    rows.retain(|object| !self.context.contains(object) && !is_replaced(object));
                }
            }
            self.sink.add(tables)?;
        }
        Ok(())
    }
}

fn cost(object: ObjectRef<'_>) -> usize {
    OBJECT_COST + object.way_nodes().count() + MEMBER_COST * object.members().len()
}
