//! Where the candidates of a selection come from: ids, the tag index, the spatial index, or all objects.
//!
//! The store keeps no statistics. So the indexes are tried in turn with a growing allowance, until one of them gives
//! all of its candidates within it. The other is then read only as far as it can pay for itself. The cost of planning
//! is thus in proportion to the smaller of the two answers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

use osmtide_model::{Bounds, ObjectId, ObjectType, Result};
use osmtide_store::Tagged;

use super::Execution;
use super::select::Criteria;
use crate::data::Ids;
use crate::meter::MeteredList;
use crate::set::Class;
use crate::syntax::{TagTest, TextOffset};

/// The ids that the spatial index may give in the first round.
const FIRST_ALLOWANCE: usize = 8192;
/// Beyond this many ids, reading all objects is the better plan.
const LAST_ALLOWANCE: usize = 32 << 20;
/// A bucket of the tag index costs a page, which is about as much as this many ids from the spatial index.
const IDS_PER_BUCKET: usize = 16;
/// The entries of the tag index that are worth reading to rule out a candidate.
const PAIRS_PER_ID: usize = 4;
/// A search of the spatial index costs about as much as this many of its ids.
const IDS_PER_BOX: usize = 64;

pub(super) enum AccessPath {
    Ids(Ids),
    Tagged(Tagged),
    All(ObjectType),
}

pub(super) type Plan = BTreeMap<(TextOffset, Class), PlanStep>;

/// How one selection found its elements of one type.
#[derive(Debug)]
pub struct PlanStep {
    /// The line of the statement, from 1.
    pub line: u32,
    /// Its column, from 1.
    pub column: u32,
    /// `node`, `way`, `relation`, `area` or `derived`.
    pub kind: &'static str,
    /// Where the candidates came from, the first time.
    pub source: String,
    /// The elements that it found, in all runs.
    pub found: usize,
    /// How often it ran.
    pub runs: usize,
}

impl fmt::Display for PlanStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, column, kind, source, found, runs } = self;
        write!(f, "{line}:{column} {kind}: {found} found through {source}")?;
        if *runs > 1 { write!(f, ", in {runs} runs") } else { Ok(()) }
    }
}

impl Execution<'_> {
    pub fn explaining(self) -> Self {
        Self { plan: Some(RefCell::default()), ..self }
    }

    pub fn into_plan(self) -> Vec<PlanStep> {
        self.plan.unwrap_or_default().into_inner().into_values().collect()
    }

    pub(super) fn note(&self, place: TextOffset, class: Class, source: String, found: usize) {
        let Some(plan) = &self.plan else { return };
        let kind = ["node", "way", "relation", "area", "derived"][class as usize];
        let first = PlanStep { line: place.line, column: place.column, kind, source, found: 0, runs: 0 };
        let mut plan = plan.borrow_mut();
        let step = plan.entry((place, class)).or_insert(first);
        step.found += found;
        step.runs += 1;
    }

    /// The candidates of one type. `how` is set to say where they are from.
    pub(super) fn source(&self, kind: ObjectType, criteria: &Criteria<'_>, how: &mut String) -> Result<AccessPath> {
        if let Some(ids) = &criteria.ids {
            let ids = MeteredList::collect(self.meter, ids.iter().copied().filter(|id| id.kind == kind))?;
            *how = format!("a list of ids ({})", ids.len());
            return self.narrowed(kind, ids, criteria, how);
        }
        let boxes: Vec<Vec<Bounds>> = criteria.shapes.iter().map(|shape| shape.boxes()).collect();
        // The spatial index leaves out the nodes of ways that have no tags.
        let needs_way_nodes = kind == ObjectType::Node && !criteria.tags.iter().any(|test| test.needs_a_tag());
        let most_ids = LAST_ALLOWANCE.min(self.meter.most_bytes() / (4 * size_of::<ObjectId>()));
        let mut allowance = FIRST_ALLOWANCE;
        loop {
            for (shape, boxes) in criteria.shapes.iter().zip(&boxes) {
                let Some(mut ids) = self.near(kind, boxes, allowance)? else { continue };
                if needs_way_nodes {
                    let Some(ways) = self.near(ObjectType::Way, boxes, allowance)? else { continue };
                    let ways = self.not_outside(shape, &ways)?;
                    self.data.each(&ways, |way| ids.extend(way.way_nodes().map(ObjectId::node)))?;
                    ids = ids.into_sorted();
                }
                *how = format!("the spatial index ({} ids)", ids.len());
                return self.narrowed(kind, ids, criteria, how);
            }
            let is_last = boxes.is_empty() || allowance >= most_ids;
            let most_pairs = if is_last { usize::MAX } else { allowance / IDS_PER_BUCKET };
            if let Some(tagged) = self.tagged(kind, criteria, most_pairs)? {
                *how = format!("the tag index ({} buckets)", tagged.buckets());
                return Ok(AccessPath::Tagged(tagged));
            }
            if is_last {
                *how = format!("a scan of all {kind}s");
                return Ok(AccessPath::All(kind));
            }
            allowance = most_ids.min(allowance * 8);
        }
    }

    /// Takes out the ids that the indexes can rule out, before any object is read.
    fn narrowed(
        &self,
        kind: ObjectType,
        mut ids: Ids,
        criteria: &Criteria<'_>,
        how: &mut String,
    ) -> Result<AccessPath> {
        if ids.len() > IDS_PER_BUCKET
            && let Some(tagged) = self.tagged(kind, criteria, ids.len() * PAIRS_PER_ID + 1024)?
        {
            ids.retain(|&id| tagged.may_include(id));
            how.push_str(&format!(" and the tag index ({} left)", ids.len()));
        }
        for shape in criteria.shapes.iter().filter(|_| kind != ObjectType::Node) {
            ids = self.not_outside(shape, &ids)?;
        }
        Ok(AccessPath::Ids(ids))
    }

    fn near(&self, kind: ObjectType, boxes: &[Bounds], allowance: usize) -> Result<Option<Ids>> {
        let Some(allowance) = allowance.checked_sub(boxes.len() * IDS_PER_BOX) else { return Ok(None) };
        let mut all = MeteredList::new(self.meter);
        for &bounds in boxes {
            self.meter.check()?;
            let Some(ids) = self.data.view.near_box(kind, bounds, allowance - all.len())? else { return Ok(None) };
            all.extend(ids)?;
        }
        Ok(Some(all.into_sorted()))
    }

    /// The buckets that have all of the tags, as far as the index tells within `most_pairs` for each.
    fn tagged(&self, kind: ObjectType, criteria: &Criteria<'_>, most_pairs: usize) -> Result<Option<Tagged>> {
        let mut terms: Vec<_> = criteria.tags.iter().filter_map(|test| test.term()).collect();
        terms.sort_by_key(|(_, value)| value.is_none());
        let most_pairs = most_pairs as u64;
        let mut allowance = if terms.len() > 1 { most_pairs.min(1024) } else { most_pairs };
        loop {
            let mut all: Option<Tagged> = None;
            for &(key, value) in &terms {
                self.meter.check()?;
                let worthwhile = all.as_ref().map_or(allowance, |all| (all.buckets() * 64).min(most_pairs));
                let Some(tagged) = self.data.view.tagged(kind, key, value, worthwhile)? else { continue };
                match &mut all {
                    Some(all) => *all &= &tagged,
                    None => all = Some(tagged),
                }
            }
            if all.is_some() || allowance == most_pairs {
                return Ok(all);
            }
            allowance = allowance.saturating_mul(8).min(most_pairs);
        }
    }
}

impl TagTest {
    /// The key, and perhaps the value, that an object must have to pass.
    fn term(&self) -> Option<(&str, Option<&str>)> {
        match self {
            Self::Has(key) | Self::Matches(key, _) => Some((key, None)),
            Self::Equals(key, value) => Some((key, Some(value))),
            _ => None,
        }
    }

    fn needs_a_tag(&self) -> bool {
        self.term().is_some() || matches!(self, Self::AnyMatches(..))
    }
}
