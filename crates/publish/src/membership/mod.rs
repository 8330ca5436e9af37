//! What a step of the store does to each of several extracts.
//!
//! It judges the changed objects in both views. Where a verdict differs, it goes on to the parents or members whose
//! own verdict rests on that one. So it reads around the change, and keeps no list of what an extract holds.

mod objects;
mod rules;
mod sets;

use foldhash::{HashMap, HashSet};
use osmtide_export::Extract;
use osmtide_model::{Difference, ObjectId, ObjectType, Result};
use osmtide_store::Step;

use self::objects::unknown;
use self::rules::{Rules, Verdict};
pub(crate) use self::sets::MOST_EXTRACTS;
use self::sets::{Extracts, Set, each};
use crate::edits::Edits;

/// The diff of each extract, of which there are at most [`MOST_EXTRACTS`].
pub(crate) fn edits(step: &Step<'_>, extracts: &[&Extract]) -> Result<Vec<Edits>> {
    let sets = Extracts::new(extracts);
    let (old, new) = (Rules::new(step.old, &sets), Rules::new(step.new, &sets));
    let mut walk = Walk { old, new, extracts: &sets, kept: HashMap::default() };
    let mut changed = Vec::new();
    for chunk in step.direct_chunks() {
        changed.extend(chunk?.iter().map(|change| change.id));
    }
    walk.run(&changed)?;

    let mut kept = Vec::from_iter(walk.kept.into_iter().filter(|&(_, [old, new])| old | new != 0));
    kept.sort_unstable();
    let mut edits = Vec::from_iter(extracts.iter().map(|_| Edits::default()));
    for (id, [before, after]) in kept {
        let (old, new) = (walk.old.objects.get(id), walk.new.objects.get(id));
        let modified =
            old.zip(new).filter(|(old, new)| old != new).map(|(old, new)| Difference::Different { old, new });
        for (set, difference) in [
            (before & !after, old.map(Difference::OnlyOld)),
            (after & !before, new.map(Difference::OnlyNew)),
            (before & after, modified),
        ] {
            if let Some(difference) = difference {
                each(set).for_each(|at| edits[at].add(difference));
            }
        }
    }
    Ok(edits)
}

struct Walk<'a> {
    old: Rules<'a>,
    new: Rules<'a>,
    extracts: &'a Extracts<'a>,
    /// The extracts that hold each object so far reached, before and after.
    kept: HashMap<ObjectId, [Set; 2]>,
}

impl Walk<'_> {
    fn run(&mut self, changed: &[ObjectId]) -> Result<()> {
        self.old.objects.load(changed)?;
        self.new.objects.load(changed)?;
        let (quiet, mut frontier): (Vec<_>, Vec<_>) = changed.iter().partition(|&&id| self.is_quiet(id));
        while !frontier.is_empty() {
            let reached = self.visit(&frontier)?;
            frontier = unknown(&reached, &self.kept);
        }
        let quiet = unknown(&quiet, &self.kept);
        let verdicts = self.new.judge(&quiet)?;
        self.kept.extend(quiet.into_iter().zip(verdicts.into_iter().map(|verdict| [verdict.kept; 2])));
        Ok(())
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
        let verdicts = self.old.judge(ids)?.into_iter().zip(self.new.judge(ids)?);
        let (mut reached, mut rising) = (Vec::new(), Vec::new());
        for (&id, (old, new)) in ids.iter().zip(verdicts) {
            self.kept.insert(id, [old.kept, new.kept]);
            let [old, new] = [old, new].map(|verdict| Influence::of(id.kind, verdict, self.extracts));
            if old.on_parents != new.on_parents {
                rising.push(id);
            }
            let (before, after) = (self.old.objects.members(id), self.new.objects.members(id));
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
    on_parents: Set,
    /// Through the strategy, and through the filter.
    on_members: [Set; 2],
}

impl Influence {
    fn of(kind: ObjectType, verdict: Verdict, extracts: &Extracts<'_>) -> Self {
        let (completed, kept) = (verdict.cut & extracts.complete, verdict.kept & extracts.filtered);
        match kind {
            ObjectType::Node => Self { on_parents: verdict.touching, on_members: [0; 2] },
            ObjectType::Way => Self { on_parents: verdict.touching, on_members: [completed, kept] },
            ObjectType::Relation => Self { on_parents: completed, on_members: [verdict.completing, kept] },
        }
    }
}
