//! The objects of a block as rows of bytes, which can be checked, cut apart and joined without decoding them.
//!
//! Only the usual layout is understood. For any other, and for any damage, the answer is `None`, and the decoder
//! either reads the block or says what is wrong with it.

use osmtide_model::{ObjectId, ObjectType, varint};

use super::wire::{Column, FieldValue, Fields, put_bytes, put_nested};
use crate::{Survey, limits};

/// The columns of dense nodes, in the order in which they are written: whether each is in `DenseInfo`, and its field.
const DENSE: [(bool, u8, Coding); 10] = [
    (false, 1, Coding::Deltas),
    (true, 1, Coding::Plain),
    (true, 2, Coding::Deltas),
    (true, 3, Coding::Deltas),
    (true, 4, Coding::Deltas),
    (true, 5, Coding::Users),
    (true, 6, Coding::Plain),
    (false, 8, Coding::Deltas),
    (false, 9, Coding::Deltas),
    (false, 10, Coding::Tags),
];
const VISIBLE: usize = 6;
const REQUIRED: [usize; 3] = [0, 7, 8];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coding {
    Plain,
    Deltas,
    /// Differences between indexes of strings.
    Users,
    /// Indexes of keys and values, and a zero after each node's.
    Tags,
}

/// A block of one string table and one group, at the default scale.
pub(super) struct PlainBlock<'a> {
    pub(super) strings: Vec<&'a str>,
    pub(super) group: &'a [u8],
}

impl<'a> PlainBlock<'a> {
    pub(super) fn parse(block: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(block);
        let mut table = Fields(fields.bytes_of(1)?);
        let group = fields.bytes_of(2)?;
        while let Some((field, value)) = fields.next().ok()? {
            matches!(
                (field, value),
                (17, FieldValue::Varint(100)) | (18, FieldValue::Varint(1000)) | (19 | 20, FieldValue::Varint(0))
            )
            .then_some(())?;
        }
        let mut strings = Vec::new();
        while !table.0.is_empty() {
            strings.push(str::from_utf8(table.bytes_of(1)?).ok().filter(|text| text.len() <= limits::STRING.most)?);
        }
        (!strings.is_empty()).then_some(Self { strings, group })
    }
}

/// The rows of a group that have not been taken yet.
pub(super) struct Rows<'a> {
    pub(super) kind: ObjectType,
    /// The id of each row of the group.
    pub(super) ids: Vec<i64>,
    /// Whether any row taken so far may be a delete.
    pub(super) marks_deletes: bool,
    taken: usize,
    /// Ways and relations are whole messages in the first. An absent column is `None`.
    columns: [Option<Column<'a>>; DENSE.len()],
}

/// Consecutive rows.
pub(super) struct RowRun<'a> {
    rows: usize,
    /// Each column's bytes with the sum of the differences before them, and that sum after them.
    columns: [Option<(Column<'a>, i64)>; DENSE.len()],
}

impl<'a> Rows<'a> {
    pub(super) fn new(group: &'a [u8]) -> Option<Self> {
        let mut rows =
            Self { kind: ObjectType::Node, ids: Vec::new(), marks_deletes: false, taken: 0, columns: [None; _] };
        let mut objects = Fields(group);
        match Fields(group).next().ok()? {
            None => {}
            Some((2, _)) => rows.find_columns(objects.bytes_of(2)?, false).and_then(|()| rows.read_node_ids())?,
            Some((field @ (3 | 4), _)) => {
                rows.kind = if field == 3 { ObjectType::Way } else { ObjectType::Relation };
                rows.columns[0] = Some(Column::new(group));
                while !objects.0.is_empty() {
                    let (1, FieldValue::Varint(id)) = Fields(objects.bytes_of(field)?).next().ok()?? else {
                        return None;
                    };
                    rows.ids.push(id as i64);
                }
            }
            _ => return None,
        }
        (objects.0.is_empty() && rows.ids.len() <= limits::BLOCK_OBJECTS.most).then_some(rows)
    }

    /// Whether there are rows, with positive ids that rise.
    pub(super) fn ids_rise(&self) -> bool {
        let starts_well = self.ids.first().is_some_and(|&first| first > 0);
        self.ids.array_windows().fold(starts_well, |rise, [a, b]| rise & (a < b))
    }

    /// Of rows whose ids rise and that have all been taken, unless one may be a delete.
    pub(super) fn survey(&self) -> Option<Survey> {
        let ends = [*self.ids.first()?, *self.ids.last()?].map(|id| ObjectId::new(self.kind, id));
        (!self.marks_deletes).then(|| Survey::of_ids(ends, self.ids.len() as u64))
    }

    fn find_columns(&mut self, message: &'a [u8], in_info: bool) -> Option<()> {
        let mut fields = Fields(message);
        while let Some((field, value)) = fields.next().ok()? {
            let bytes = value.bytes().ok()?;
            match DENSE.iter().position(|column| (column.0, u64::from(column.1)) == (in_info, field)) {
                None if !in_info && field == 5 => self.find_columns(bytes, true)?,
                Some(_) if bytes.is_empty() => {}
                Some(index) if self.columns[index].is_none() => self.columns[index] = Some(Column::new(bytes)),
                _ => return None,
            }
        }
        Some(())
    }

    fn read_node_ids(&mut self) -> Option<()> {
        let [ids, lats, lons] = REQUIRED.map(|index| self.columns[index]);
        let mut ids = lats.and(lons).and(ids)?;
        self.ids.resize(Some(ids.len()).filter(|&count| count <= limits::BLOCK_OBJECTS.most)?, 0);
        self.marks_deletes = self.columns[VISIBLE].is_some();
        self.ids.iter_mut().try_for_each(|id| ids.small_delta().map(|next| *id = next)).ok()
    }

    /// Takes the rows before `end`, checking them and marking the strings that they use.
    pub(super) fn take_until(&mut self, end: usize, used: &mut [bool]) -> Option<RowRun<'a>> {
        let rows = end.checked_sub(self.taken)?;
        let is_rest = end == self.ids.len();
        let mut piece = RowRun { rows, columns: [None; _] };
        for ((column, taken), (.., coding)) in self.columns.iter_mut().zip(&mut piece.columns).zip(DENSE) {
            let Some(column) = column else { continue };
            let before = *column;
            match coding {
                _ if self.kind != ObjectType::Node => {
                    self.marks_deletes |= skip_objects(column, self.kind, rows, used)?;
                }
                Coding::Plain | Coding::Deltas => column.skip(rows)?,
                Coding::Users => skip_users(column, rows, used)?,
                Coding::Tags => skip_tags(column, rows, used)?,
            }
            (!is_rest || column.is_empty()).then_some(())?;
            let rest = &before.rest[..before.rest.len() - column.rest.len()];
            *taken = Some((Column { rest, ..before }, column.sum));
        }
        self.taken = end;
        Some(piece)
    }

    /// Takes as many rows as `run` has, unless `pass` fails for a column. It gets that of `run`, and must move this
    /// group's past the same values. So the rows need no check and no sum of their own.
    pub(super) fn take_like(
        &mut self,
        run: &RowRun<'_>,
        pass: impl Fn(Coding, Column<'_>, &mut Column<'a>) -> Option<()>,
    ) -> Option<()> {
        let is_rest = self.taken + run.rows == self.ids.len();
        let mut columns = self.columns;
        for ((own, other), (.., coding)) in columns.iter_mut().zip(run.columns).zip(DENSE) {
            let (own, (other, sum_after)) = match (own.as_mut(), other) {
                (None, None) => continue,
                (own, other) => (own?, other?),
            };
            pass(coding, other, own)?;
            (!is_rest || own.is_empty()).then_some(())?;
            if coding == Coding::Deltas {
                own.sum = sum_after;
            }
        }
        self.columns = columns;
        self.taken += run.rows;
        Some(())
    }

    /// Checks all rows of a fresh group. It is quicker than taking them, since no sums are needed.
    pub(super) fn check(&mut self, strings: usize) -> Option<()> {
        let rows = self.ids.len();
        for (column, (.., coding)) in self.columns.iter_mut().zip(DENSE) {
            if self.kind == ObjectType::Node && matches!(coding, Coding::Plain | Coding::Deltas) {
                column.take().is_none_or(|it| it.len() == rows && varint::is_well_formed(it.rest)).then_some(())?;
            }
        }
        self.take_until(rows, &mut vec![false; strings]).map(drop)
    }
}

#[inline(always)]
fn mark(used: &mut [bool], index: u64) -> Option<()> {
    used.get_mut(index as usize).map(|used| *used = true)
}

/// Marks each string of a packed column, and counts them.
#[inline(always)]
fn mark_all(used: &mut [bool], mut indexes: &[u8]) -> Option<usize> {
    let mut count = 0;
    while !indexes.is_empty() {
        mark(used, varint::read_small(&mut indexes)?)?;
        count += 1;
    }
    Some(count)
}

fn skip_users(column: &mut Column<'_>, mut rows: usize, used: &mut [bool]) -> Option<()> {
    while rows > 0 {
        mark(used, column.small_delta().ok()? as u64)?;
        rows -= 1 + column.skip_zeros(rows - 1);
    }
    Some(())
}

fn skip_tags(column: &mut Column<'_>, mut rows: usize, used: &mut [bool]) -> Option<()> {
    while rows > 0 {
        let start = column.rest.len();
        while let key @ 1.. = column.small().ok()? {
            mark(used, key).and(mark(used, column.small().ok()?))?;
        }
        (start - column.rest.len() <= limits::TAGS.most).then_some(())?;
        rows -= 1 + column.skip_zeros(rows - 1);
    }
    Some(())
}

/// Skips ways or relations, and says whether any is a delete.
fn skip_objects(column: &mut Column<'_>, kind: ObjectType, rows: usize, used: &mut [bool]) -> Option<bool> {
    let mut objects = Fields(column.rest);
    let mut deletes = false;
    for _ in 0..rows {
        let mut fields = Fields(objects.next().ok()??.1.bytes().ok()?);
        let _id = fields.next().ok()?;
        let mut counts = [0; 11];
        while let Some((field, value)) = fields.next().ok()? {
            let bytes = value.bytes().ok()?;
            let count = match (field, kind) {
                (2 | 3, _) | (8, ObjectType::Relation) => mark_all(used, bytes)?,
                (4, _) => skip_info(bytes, used).map(|visible| deletes |= !visible).map(|()| 0)?,
                (8, _) => varint::is_well_formed(bytes).then_some(bytes.len())?,
                (9, ObjectType::Relation) => varint::is_well_formed(bytes).then(|| Column::new(bytes).len())?,
                (10, ObjectType::Relation) => bytes.iter().all(|&kind| kind < 3).then_some(bytes.len())?,
                _ => return None,
            };
            counts[field as usize] += count;
        }
        let [_, _, keys, values, .., first, second, third] = counts;
        let even = keys == values && (kind == ObjectType::Way || [second, third] == [first; 2]);
        (even && keys <= limits::TAGS.most && first <= limits::MEMBERS.most).then_some(())?;
    }
    column.rest = objects.0;
    Some(deletes)
}

/// Says whether the object is visible.
#[inline(always)]
fn skip_info(message: &[u8], used: &mut [bool]) -> Option<bool> {
    let mut fields = Fields(message);
    let mut visible = true;
    while let Some((field, value)) = fields.next().ok()? {
        let FieldValue::Varint(value) = value else { return None };
        match field {
            5 => mark(used, value)?,
            6 => visible = value != 0,
            _ => {}
        }
    }
    Some(visible)
}

/// The group that holds these pieces, which share a string table. A column that only some have is filled in.
pub(super) fn join(kind: ObjectType, pieces: &[RowRun<'_>]) -> Vec<u8> {
    let pieces: Vec<_> = pieces.iter().filter(|piece| piece.rows > 0).collect();
    let bytes = || pieces.iter().flat_map(|piece| piece.columns.iter().flatten()).map(|(column, _)| column.rest);
    if kind != ObjectType::Node || pieces.is_empty() {
        return Vec::from_iter(bytes()).concat();
    }
    let write = |out: &mut Vec<u8>, indexes: std::ops::Range<usize>| {
        for index in indexes.filter(|&index| pieces.iter().any(|piece| piece.columns[index].is_some())) {
            put_nested(out, DENSE[index].1, |out| join_column(out, index, &pieces));
        }
    };
    let mut nodes = Vec::with_capacity(bytes().map(<[u8]>::len).sum::<usize>() * 9 / 8);
    write(&mut nodes, 0..1);
    put_nested(&mut nodes, 5, |out| write(out, 1..VISIBLE + 1));
    write(&mut nodes, VISIBLE + 1..DENSE.len());
    let mut group = Vec::new();
    put_bytes(&mut group, 2, &nodes);
    group
}

fn join_column(out: &mut Vec<u8>, index: usize, pieces: &[&RowRun<'_>]) {
    let mut sum = 0;
    for piece in pieces {
        let filler = if piece.columns[index].is_none() { vec![u8::from(index == VISIBLE); piece.rows] } else { vec![] };
        let (mut column, sum_after) = piece.columns[index].unwrap_or((Column::new(&filler), 0));
        // Only the first difference depends on what came before.
        if matches!(DENSE[index].2, Coding::Deltas | Coding::Users) {
            let first = column.delta().expect("a piece's rows were checked");
            varint::write(out, varint::zigzag(first.wrapping_sub(sum)));
            sum = sum_after;
        }
        out.extend_from_slice(column.rest);
    }
}
