//! The objects that a step changes, and all others whose rows change with them.

use std::collections::BTreeMap;

use osmtide_model::{Body, ErrorKind, IdSet, Meta, Object, ObjectId, ObjectList, ObjectType, Result};
use osmtide_store::{Action, Change, Step};

use super::pass::{Pass, fetch};
use super::{RowSink, Stage, StyleRun};
use crate::{Form, LeftOut};

/// What a step has to do to the rows.
#[derive(Default)]
struct Plan {
    /// The objects that were created or modified.
    changed: IdSet,
    /// The others whose rows are made again.
    affected: IdSet,
    /// Those of them for which only the places of nodes have changed.
    reshaped: IdSet,
    /// The objects whose rows go.
    stale: IdSet,
    /// The relations that were deleted.
    deleted: IdSet,
    /// The members that the second stage makes the rows of.
    selected: IdSet,
    /// What the style must see before it makes those, and whose own rows stay.
    context: IdSet,
}

impl StyleRun {
    /// Tells `sink` which rows go over a step, and gives it those that come. It also counts the step's changes.
    pub fn advance(&mut self, step: &Step<'_>, sink: &mut dyn RowSink) -> Result<(u64, LeftOut)> {
        let (mut plan, changes) = self.plan(step)?;
        if self.callbacks.select {
            self.plan_members(step, &mut plan)?;
        }
        let absent = self.absent_deletes(step)?;
        plan.stale.extend(absent.keys().copied());
        plan.stale |= &plan.affected;
        plan.stale |= &plan.selected;
        sink.reshaped(plan.reshaped);
        plan.stale.chunks(step.new.chunk_length()).try_for_each(|ids| sink.remove(&ids))?;

        // osm2pgsql comes to the affected objects after `after_relations`, and styles that log changes count on that.
        // A style with two stages counts on the order of a load instead: ways before relations, and those by id.
        if self.callbacks.select {
            plan.changed |= &std::mem::take(&mut plan.affected);
            plan.changed |= &plan.context;
        }
        let mut pass = Pass::new(self, step.new, Form::Binary, sink);
        pass.selected = plan.selected;
        pass.context = plan.context;
        for kind in ObjectType::ALL {
            if self.callbacks.deleted[kind as usize] {
                pass.process_deleted(absent.values().filter(|delete| delete.object_id().kind == kind).collect())?;
                for chunk in step.chunks() {
                    pass.process_deleted(deletes(&chunk?, kind))?;
                }
            }
            pass.process(fetch(step.new, &plan.changed, kind), Stage::First)?;
            pass.after(kind)?;
        }
        for kind in ObjectType::ALL {
            pass.process(fetch(step.new, &plan.affected, kind), Stage::First)?;
        }
        Ok((changes, pass.finish()?))
    }

    fn plan(&self, step: &Step<'_>) -> Result<(Plan, u64)> {
        let mut plan = Plan::default();
        let mut count = 0;
        let mut moved = IdSet::default();
        let mut maybe_cached = IdSet::default();
        let has_cache = self.definition.tables.iter().flat_map(|table| &table.ids).any(|ids| ids.is_cached);
        for chunk in step.chunks() {
            for change in chunk? {
                count += 1;
                let id = change.id;
                if change.geometry_changed && id.kind != ObjectType::Relation {
                    moved.insert(id);
                }
                if has_cache && id.kind == ObjectType::Node && change.action == Action::Modify {
                    maybe_cached.insert(id);
                }
                if !self.concerns(&change) {
                    continue;
                }
                match change.action {
                    Action::Create | Action::Modify => plan.changed.insert(id),
                    Action::Indirect => plan.reshaped.insert(id),
                    Action::Delete => id.kind == ObjectType::Relation && plan.deleted.insert(id),
                };
                // What is created has rows only if its delete once made some.
                let is_new = change.action == Action::Create && !self.callbacks.deleted[id.kind as usize];
                if !is_new && change.action != Action::Indirect {
                    plan.stale.insert(id);
                }
            }
        }
        // A style sees nothing of a member relation, so its change is none to its parent.
        let mut unmoved = IdSet::default();
        for list in fetch(step.new, &plan.reshaped, ObjectType::Relation) {
            let list = list?;
            let relations =
                list.iter().filter(|relation| !relation.members().any(|(member, _)| moved.contains(member)));
            unmoved.extend(relations.map(|relation| relation.id()));
        }
        plan.reshaped -= &unmoved;
        plan.affected = plan.reshaped.clone();
        for nodes in maybe_cached.chunks(step.new.chunk_length()) {
            for way in step.new.parents_of_all(&nodes)?.into_iter().filter(|parent| parent.kind == ObjectType::Way) {
                plan.affected.insert(way);
                plan.reshaped.remove(way);
            }
        }
        plan.affected -= &plan.changed;
        Ok((plan, count))
    }

    /// Most changes create or delete an untagged node, which few styles are told of.
    fn concerns(&self, change: &Change) -> bool {
        let kind = change.id.kind as usize;
        let sees_untagged = self.callbacks.untagged[kind] || self.callbacks.deleted[kind] || self.callbacks.select;
        let is_untagged = matches!(change.action, Action::Create | Action::Delete) && !change.tags_changed;
        sees_untagged || !is_untagged
    }

    /// Adds the members whose relations have changed, and the relations of the members that have.
    fn plan_members(&self, step: &Step<'_>, plan: &mut Plan) -> Result<()> {
        let mut redone = plan.changed.clone();
        redone |= &plan.affected;

        // What a relation selected or selects is made again. A style may note more members than it selects, so the
        // others are too, if any relation selects them.
        let mut marked = IdSet::default();
        let mut candidates = redone.clone();
        let mut earlier = plan.changed.clone();
        earlier |= &plan.deleted;
        let old = fetch(step.old, &earlier, ObjectType::Relation);
        self.select(old.chain(fetch(step.new, &redone, ObjectType::Relation)), |relation, selected| {
            marked.extend(selected);
            if earlier.contains(relation.id()) {
                candidates.extend(relation.members().map(|(member, _)| member));
            }
        })?;
        candidates |= &marked;

        self.select(fetch(step.new, &relations_of(step, &candidates)?, ObjectType::Relation), |_, selected| {
            plan.selected.extend(selected.into_iter().filter(|&member| candidates.contains(member)));
        })?;
        plan.reshaped -= &marked;
        plan.reshaped -= &plan.selected;
        marked -= &plan.selected;
        marked -= &plan.changed;
        plan.affected |= &marked;

        plan.context = relations_of(step, &plan.selected)?;
        plan.context |= &plan.selected;
        plan.context -= &redone;
        Ok(())
    }

    /// The deletes of objects that the store never had, as in an extract that follows a larger stream. They change
    /// nothing, but osm2pgsql tells a style of them.
    fn absent_deletes(&self, step: &Step<'_>) -> Result<BTreeMap<ObjectId, Object>> {
        let mut deletes = BTreeMap::new();
        if !self.callbacks.deleted.contains(&true) {
            return Ok(deletes);
        }
        let lists = match step.replaced_records() {
            Err(error) if error.kind() == ErrorKind::Expired => return Ok(deletes),
            lists => lists?,
        };
        for list in lists {
            for record in list?.iter().filter(|record| !record.meta().visible) {
                let id = record.id();
                if step.old.with(id, |_| ())?.is_none() && step.new.with(id, |_| ())?.is_none() {
                    deletes.insert(id, record.to_object());
                }
            }
        }
        Ok(deletes)
    }
}

/// The relations that have one of these nodes and ways as a member after the step.
fn relations_of(step: &Step<'_>, objects: &IdSet) -> Result<IdSet> {
    let mut relations = IdSet::default();
    for mut members in objects.chunks(step.new.chunk_length()) {
        members.retain(|member| member.kind != ObjectType::Relation);
        relations.extend(step.new.relations_of_all(&members)?);
    }
    Ok(relations)
}

/// A delete that a repair made has nothing but its id.
fn deletes(changes: &[Change], kind: ObjectType) -> ObjectList {
    let mut list = ObjectList::default();
    for change in changes.iter().filter(|change| change.action == Action::Delete && change.id.kind == kind) {
        let body = match kind {
            ObjectType::Node => Body::Node(None),
            ObjectType::Way => Body::Way(Vec::new()),
            ObjectType::Relation => Body::Relation(Vec::new()),
        };
        let bare = Object { id: change.id.id, meta: Meta::default(), user: String::new(), tags: Vec::new(), body };
        list.push_owned(change.delete_record.as_ref().unwrap_or(&bare));
    }
    list
}
