//! What a step of the store does to each of several extracts.
//!
//! It judges the changed objects in both views. Where a verdict differs, it goes on to the parents or members whose
//! own verdict rests on that one. So it reads around the change, and keeps no list of what an extract holds.

mod objects;
mod rules;
mod sets;

use foldhash::HashSet;
use osmtide_export::Extract;
use osmtide_model::{IdSet, ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::{Step, View};

use self::rules::{Rules, Verdict};
use self::sets::{ExtractSet, each};
pub(crate) use self::sets::{Extracts, MOST_EXTRACTS};

/// The objects that a step changes in one extract. Of these, it held those in `before`, and holds those in `after`.
#[derive(Default)]
pub(crate) struct Moves {
    pub before: IdSet,
    pub after: IdSet,
}

/// Those of the sorted `ids` that the view has and its extract does not.
pub(crate) fn outside(view: &View, extract: &Extract, ids: &[ObjectId]) -> Result<Vec<ObjectId>> {
    let extracts = [extract];
    let extracts = Extracts::new(&extracts);
    let mut rules = Rules::new(view, &extracts);
    let verdicts = ids.iter().copied().zip(rules.judge(ids)?);
    Ok(verdicts
        .filter(|&(id, verdict)| verdict.kept == 0 && rules.objects.get(id).is_some())
        .map(|(id, _)| id)
        .collect())
}

/// The way through one step. It holds bitmaps of the ids that it has met, and a bounded number of objects.
pub(crate) struct Walk<'a> {
    step: &'a Step<'a>,
    old: Rules<'a>,
    new: Rules<'a>,
    extracts: &'a Extracts<'a>,
    /// The objects that are judged at a time.
    batch: usize,
    /// The objects that were judged in both views.
    visited: IdSet,
    /// The objects that were edited.
    pub changed: IdSet,
    /// For each extract.
    pub moves: Vec<Moves>,
}

impl<'a> Walk<'a> {
    /// Finds the moves of the extracts.
    pub fn through(step: &'a Step<'a>, extracts: &'a Extracts<'a>) -> Result<Self> {
        let mut walk = Self {
            step,
            old: Rules::new(step.old, extracts),
            new: Rules::new(step.new, extracts),
            extracts,
            batch: step.new.chunk_length().div_ceil(2),
            visited: IdSet::default(),
            changed: IdSet::default(),
            moves: Vec::from_iter((0..extracts.count()).map(|_| Moves::default())),
        };
        for chunk in step.direct_chunks() {
            let changed = Vec::from_iter(chunk?.iter().map(|change| change.id));
            walk.changed.extend(changed.iter().copied());
            changed.chunks(walk.batch).try_for_each(|changed| walk.start_from(changed))?;
        }
        Ok(walk)
    }

    /// Gives `each` the objects of all moves in order: the extract's place, and the object as that had and has it.
    pub fn each_move(
        mut self,
        mut each: impl FnMut(usize, Option<ObjectRef<'_>>, Option<ObjectRef<'_>>),
    ) -> Result<()> {
        let moves = std::mem::take(&mut self.moves);
        let mut all = IdSet::default();
        let mut queues = Vec::new();
        for Moves { before, after } in &moves {
            let mut own = before.clone();
            own |= after;
            all |= &own;
            queues.push(own.into_ids().peekable());
        }
        for ids in all.chunks(self.batch) {
            self.load(&ids)?;
            for (at, (queue, Moves { before, after })) in queues.iter_mut().zip(&moves).enumerate() {
                while let Some(id) = queue.next_if(|id| Some(id) <= ids.last()) {
                    let old = self.old.objects.get(id).filter(|_| before.contains(id));
                    let new = self.new.objects.get(id).filter(|_| after.contains(id));
                    each(at, old, new);
                }
            }
        }
        Ok(())
    }

    /// Has both views' objects at hand, and forgets all earlier ones if they have become many.
    fn load(&mut self, ids: &[ObjectId]) -> Result<()> {
        if self.old.size().max(self.new.size()) > 2 * self.batch {
            self.old = Rules::new(self.step.old, self.extracts);
            self.new = Rules::new(self.step.new, self.extracts);
        }
        self.old.objects.load(ids)?;
        self.new.objects.load(ids)
    }

    fn start_from(&mut self, changed: &[ObjectId]) -> Result<()> {
        self.load(changed)?;
        let (mut quiet, others): (Vec<_>, Vec<_>) = changed.iter().partition(|&&id| self.is_quiet(id));
        let mut frontier = IdSet::from_iter(others);
        while !frontier.is_empty() {
            frontier -= &self.visited;
            self.visited |= &frontier;
            let mut reached = IdSet::default();
            for ids in frontier.chunks(self.batch) {
                reached.extend(self.visit(&ids)?);
            }
            frontier = reached;
        }
        quiet.retain(|&id| !self.visited.contains(id));
        for (&id, verdict) in quiet.iter().zip(self.new.judge(&quiet)?) {
            self.note(id, verdict.kept, verdict.kept);
        }
        Ok(())
    }

    /// Notes the extracts that held and hold an object. It corrects what was noted of a quiet node.
    fn note(&mut self, id: ObjectId, before: ExtractSet, after: ExtractSet) {
        each(before).for_each(|at| _ = self.moves[at].before.insert(id));
        each(after).for_each(|at| _ = self.moves[at].after.insert(id));
        each(after & !before).for_each(|at| _ = self.moves[at].before.remove(id));
    }

    /// Whether it is a node whose edit means nothing to the rules, as most are. Unless the walk comes to it through
    /// a parent, one view tells its verdict in both.
    fn is_quiet(&self, id: ObjectId) -> bool {
        let own = |rules: &Rules<'_>| {
            let node = rules.objects.get(id)?;
            Some((self.extracts.containing(node.location()), self.extracts.matching(node, self.extracts.filtered)))
        };
        id.kind == ObjectType::Node && own(&self.old) == own(&self.new)
    }

    /// Judges the ids in both views, and gives the objects whose verdict may differ because of them.
    fn visit(&mut self, ids: &[ObjectId]) -> Result<Vec<ObjectId>> {
        self.load(ids)?;
        let verdicts = self.old.judge(ids)?.into_iter().zip(self.new.judge(ids)?);
        let mut reached = Vec::new();
        let mut rising = Vec::new();
        for (&id, (old, new)) in ids.iter().zip(verdicts) {
            let is_edited = self.old.objects.get(id) != self.new.objects.get(id);
            let moved = if is_edited { ExtractSet::MAX } else { old.kept ^ new.kept };
            self.note(id, old.kept & moved, new.kept & moved);
            let [old, new] = [old, new].map(|verdict| Influence::of(id.kind, verdict, self.extracts));
            if old.on_parents != new.on_parents {
                rising.push(id);
            }
            let before = self.old.objects.members(id);
            let after = self.new.objects.members(id);
            if old.on_members != new.on_members {
                reached.extend(before.chain(after));
            } else if new.on_members != [0; 2] {
                reached.extend(HashSet::from_iter(before).symmetric_difference(&HashSet::from_iter(after)));
            }
        }
        // A parent that only the old view has is among the changed objects.
        reached.extend(self.new.objects.view.parents_of_all(&rising)?);
        Ok(reached)
    }
}

/// The parts of a verdict that the verdicts of other objects rest on.
struct Influence {
    on_parents: ExtractSet,
    /// Through the strategy, and through the filter.
    on_members: [ExtractSet; 2],
}

impl Influence {
    fn of(kind: ObjectType, verdict: Verdict, extracts: &Extracts<'_>) -> Self {
        let completed = verdict.cut & extracts.complete;
        let kept = verdict.kept & extracts.filtered;
        match kind {
            ObjectType::Node => Self { on_parents: verdict.touching, on_members: [0; 2] },
            ObjectType::Way => Self { on_parents: verdict.touching, on_members: [completed, kept] },
            ObjectType::Relation => Self { on_parents: completed, on_members: [verdict.completing, kept] },
        }
    }
}
