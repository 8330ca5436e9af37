//! Finding the objects that two runs of blocks have in common, from their bytes.
//!
//! Two rows are paired only if they are sure to decode to the same object. A pair that is missed only costs time.

use std::cmp::Ordering;
use std::ops::{Range, RangeBounds};

use osmtide_model::{ObjectId, ObjectList, ObjectType};

use super::decode::decode_group;
use super::rows::{Coding, PlainBlock, RowRun, Rows, join};
use super::wire::{Column, FieldValue, Fields};
use crate::Survey;

/// The most rows that are paired, or not, as one.
const ROWS_AT_ONCE: usize = 256;

/// A block whose ids rise, with its rows that have been looked at so far.
pub(super) struct BlockRows<'a> {
    strings: Vec<&'a str>,
    rows: Rows<'a>,
    /// For each row, whether the other file has the same object.
    is_paired: Vec<bool>,
    /// The rows before `next` that are not paired, with their indexes.
    unpaired: Vec<(Range<usize>, RowRun<'a>)>,
    next: usize,
    /// Whether a row could not be taken, and so none after it.
    is_stuck: bool,
    /// Taking rows notes their strings here.
    used: Vec<bool>,
}

impl<'a> BlockRows<'a> {
    /// Gives `None` for a block that has to be decoded.
    pub(super) fn new(block: &'a [u8]) -> Option<Self> {
        let PlainBlock { strings, group } = PlainBlock::parse(block)?;
        let rows = Rows::new(group).filter(Rows::ids_rise)?;
        let is_paired = vec![false; rows.ids.len()];
        let used = vec![false; strings.len()];
        Some(Self { strings, rows, is_paired, unpaired: Vec::new(), next: 0, is_stuck: false, used })
    }

    pub(super) fn is_paired(&self) -> &[bool] {
        &self.is_paired
    }

    /// If the block is sound: what a check of it would find, and its unpaired objects among `ids`, with some outside.
    pub(super) fn finish(&mut self, ids: &impl RangeBounds<ObjectId>) -> Option<(Survey, ObjectList)> {
        self.pass_over(self.rest().len());
        let survey = self.rows.survey().filter(|_| !self.is_stuck)?;
        let kind = self.rows.kind;
        let is_wanted = |&id: &i64| ids.contains(&ObjectId::new(kind, id));
        let wanted = self.unpaired.drain(..).filter(|(rows, _)| self.rows.ids[rows.clone()].iter().any(is_wanted));
        let runs = Vec::from_iter(wanted.map(|(_, run)| run));
        let list = if runs.is_empty() {
            ObjectList::default()
        } else {
            decode_group(&self.strings, &join(kind, &runs)).ok()?
        };
        Some((survey, list))
    }

    fn rest(&self) -> &[i64] {
        &self.rows.ids[self.next..]
    }

    fn next_id(&self) -> Option<ObjectId> {
        self.rest().first().filter(|_| !self.is_stuck).map(|&id| ObjectId::new(self.rows.kind, id))
    }

    fn take(&mut self, count: usize) -> Option<RowRun<'a>> {
        self.next += count;
        let run = if self.is_stuck { None } else { self.rows.take_until(self.next, &mut self.used) };
        self.is_stuck = run.is_none();
        run
    }

    fn pass_over(&mut self, count: usize) {
        let run = self.take(count);
        self.unpaired.extend(run.map(|run| (self.next - count..self.next, run)));
    }

    fn pass_over_those_before(&mut self, id: ObjectId) {
        self.pass_over(self.rest().partition_point(|&own| ObjectId::new(self.rows.kind, own) < id));
    }
}

/// Marks the rows that both runs of blocks have.
pub(super) fn pair_off([old, new]: &mut [Vec<Option<BlockRows<'_>>>; 2]) {
    let mut olds = old.iter_mut().flatten().peekable();
    let mut news = new.iter_mut().flatten().peekable();
    while let (Some(old), Some(new)) = (olds.peek_mut(), news.peek_mut()) {
        match (old.next_id(), new.next_id()) {
            (None, _) => _ = olds.next(),
            (_, None) => _ = news.next(),
            (Some(old_id), Some(new_id)) => match old_id.cmp(&new_id) {
                Ordering::Less => old.pass_over_those_before(new_id),
                Ordering::Greater => new.pass_over_those_before(old_id),
                Ordering::Equal => pair_next(old, new),
            },
        }
    }
}

/// Takes the next rows of both, for as long as they have the same ids.
fn pair_next(old: &mut BlockRows<'_>, new: &mut BlockRows<'_>) {
    let count = old.rest().iter().zip(new.rest()).take(ROWS_AT_ONCE).take_while(|(a, b)| a == b).count();
    let Some(run) = old.take(count) else { return };
    let kind = old.rows.kind;
    let strings = StringTables { old: &old.strings, new: &new.strings };
    if new.rows.take_like(&run, |coding, old, new| strings.pass_same(kind, coding, old, new)).is_none() {
        old.unpaired.push((old.next - count..old.next, run));
        new.pass_over(count);
        return;
    }
    new.next += count;
    new.rows.marks_deletes |= old.rows.marks_deletes;
    old.is_paired[old.next - count..old.next].fill(true);
    new.is_paired[new.next - count..new.next].fill(true);
}

/// Compares old rows, which have been checked, with new ones. Each method gives `None` unless they are the same.
struct StringTables<'a> {
    old: &'a [&'a str],
    new: &'a [&'a str],
}

impl StringTables<'_> {
    /// Moves `new` past all the values of `old`.
    fn pass_same(&self, kind: ObjectType, coding: Coding, mut old: Column<'_>, new: &mut Column<'_>) -> Option<()> {
        match coding {
            _ if kind != ObjectType::Node => return self.same_objects(kind, old, new),
            Coding::Users => return self.same_users(old, new),
            Coding::Tags => return self.same_dense_tags(old, new),
            // Only the first difference depends on what came before.
            Coding::Deltas => require(old.delta().ok()? == new.delta().ok()?)?,
            Coding::Plain => {}
        }
        new.rest = new.rest.strip_prefix(old.rest)?;
        Some(())
    }

    /// Index 0 can mean no string at all, so it equals only itself.
    #[inline]
    fn same_string(&self, old: u64, new: u64) -> Option<()> {
        require((old == 0) == (new == 0) && self.old.get(old as usize)? == self.new.get(new as usize)?)
    }

    fn same_users(&self, mut old: Column<'_>, new: &mut Column<'_>) -> Option<()> {
        while !old.is_empty() {
            self.same_string(old.small_delta().ok()? as u64, new.small_delta().ok()? as u64)?;
            same_zeros(&mut old, new)?;
        }
        Some(())
    }

    fn same_dense_tags(&self, mut old: Column<'_>, new: &mut Column<'_>) -> Option<()> {
        same_zeros(&mut old, new)?;
        while !old.is_empty() {
            // A value may have index 0, so keys and values are taken in pairs.
            let key = old.small().ok().filter(|&key| key != 0)?;
            self.same_string(key, new.small().ok()?)?;
            self.same_string(old.small().ok()?, new.small().ok()?)?;
            same_zeros(&mut old, new)?;
        }
        Some(())
    }

    fn same_objects(&self, kind: ObjectType, old: Column<'_>, new: &mut Column<'_>) -> Option<()> {
        let same_info = |field, old: FieldValue<'_>, new: FieldValue<'_>| match field {
            5 => self.same_string(old.int().ok()? as u64, new.int().ok()? as u64),
            _ => require(old == new),
        };
        let same_part = |field, old: FieldValue<'_>, new: FieldValue<'_>| match (field, kind) {
            (2 | 3, _) | (8, ObjectType::Relation) => self.same_strings(old.bytes().ok()?, new.bytes().ok()?),
            (4, _) => same_fields(old.bytes().ok()?, new.bytes().ok()?, same_info),
            _ => require(old == new),
        };
        let mut olds = Fields(old.rest);
        let mut news = Fields(new.rest);
        while let Some((field, old)) = olds.next().ok()? {
            same_fields(old.bytes().ok()?, news.bytes_of(field)?, same_part)?;
        }
        new.rest = news.0;
        Some(())
    }

    #[inline]
    fn same_strings(&self, old: &[u8], new: &[u8]) -> Option<()> {
        let mut old = Column::new(old);
        let mut new = Column::new(new);
        while !old.is_empty() {
            self.same_string(old.small().ok()?, new.small().ok()?)?;
        }
        require(new.is_empty())
    }
}

#[inline(always)]
fn same_zeros(old: &mut Column<'_>, new: &mut Column<'_>) -> Option<()> {
    let zeros = old.skip_zeros(usize::MAX);
    require(new.skip_zeros(zeros) == zeros)
}

/// Two messages must have the same fields in the same order, with values that `same` accepts.
#[inline(always)]
fn same_fields<'a>(
    old: &'a [u8],
    new: &'a [u8],
    same: impl Fn(u64, FieldValue<'a>, FieldValue<'a>) -> Option<()>,
) -> Option<()> {
    let mut old = Fields(old);
    let mut new = Fields(new);
    while let Some((field, old_value)) = old.next().ok()? {
        let (_, new_value) = new.next().ok()?.filter(|&(other, _)| other == field)?;
        same(field, old_value, new_value)?;
    }
    require(new.0.is_empty())
}

#[inline(always)]
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
