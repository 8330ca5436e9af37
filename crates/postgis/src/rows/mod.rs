//! From the objects of a view to the rows of a mapping's tables.

mod empty;
mod tuple;

use std::collections::BTreeMap;

use osmtide_export::{Scope, for_each_batch_with_lines};
use osmtide_geometry::{Broken, Geometry, Lookup, Outcome, hilbert_place};
use osmtide_model::{ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;
use serde::Serialize;

pub(crate) use self::empty::likely_cause;
pub(crate) use self::tuple::Tuple;
use crate::mapping::{Mapping, Table, Tags, Value};

pub(crate) struct Row {
    pub(crate) id: ObjectId,
    pub(crate) tuple: Tuple,
    /// Rows that are near each other on the map have near numbers. It is 0 without a geometry.
    pub(crate) place: u64,
}

/// What could not be put into the tables, among the objects that were looked at.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Omissions {
    /// The objects that have no row for lack of a valid geometry, by fault.
    pub broken: BTreeMap<&'static str, u64>,
    /// The values that did not parse and became null, by `table.column`.
    pub unparsed: BTreeMap<String, u64>,
}

impl Omissions {
    pub(crate) fn add(&mut self, other: Self) {
        for (fault, count) in other.broken {
            *self.broken.entry(fault).or_default() += count;
        }
        for (column, count) in other.unparsed {
            *self.unparsed.entry(column).or_default() += count;
        }
    }
}

/// What one object gives. Tables and columns go by their index.
#[derive(Default)]
struct Yield {
    rows: Vec<(usize, Row)>,
    unparsed: Vec<(usize, usize)>,
    broken: Option<Broken>,
}

/// Gives `each` the rows of the objects in `scope`, in order and a batch at a time: a list for each table.
pub(crate) fn for_each(
    view: &View,
    scope: Scope<'_>,
    mapping: &Mapping,
    mut each: impl FnMut(Vec<Vec<Row>>) -> Result<()>,
) -> Result<Omissions> {
    let tables = &mapping.tables;
    let mut omissions = Omissions::default();
    let wanted = |object: ObjectRef<'_>| tables.iter().any(|table| table.wants(object));
    let needs_lines = |object: ObjectRef<'_>| tables.iter().any(|it| it.takes_lines_of(object) && it.wants(object));
    for_each_batch_with_lines(view, scope, wanted, needs_lines, |batch| {
        let yields = batch.map(|object, lookup| Yield::of(object, mapping, lookup))?;
        let mut rows = Vec::from_iter(tables.iter().map(|_| Vec::new()));
        for (object, Yield { rows: made, unparsed, broken }) in batch.objects.iter().zip(yields) {
            let id = object.id();
            made.into_iter().for_each(|(table, row)| rows[table].push(row));
            if let Some(fault) = broken {
                tracing::info!("{id} is broken: {fault}");
                *omissions.broken.entry(fault.name()).or_default() += 1;
            }
            for (table, column) in unparsed.into_iter().map(|(table, at)| (&tables[table], &tables[table].columns[at]))
            {
                let place = format!("{}.{}", table.name.as_str(), column.name.as_str());
                tracing::info!("{id}: {:?} does not parse for {place}", object.tag(column.tag()).unwrap_or_default());
                *omissions.unparsed.entry(place).or_default() += 1;
            }
        }
        each(rows)
    })?;
    Ok(omissions)
}

impl Yield {
    fn of(object: ObjectRef<'_>, mapping: &Mapping, lookup: &mut impl Lookup) -> Result<Self> {
        let mut made = Self::default();
        // Without partial lines, and with them.
        let mut outcomes = [None, None];
        for (index, table) in mapping.tables.iter().enumerate().filter(|(_, table)| table.wants(object)) {
            if !table.has_geometry() {
                made.add(index, table, object, None, mapping);
                continue;
            }
            let is_partial = table.has_partial_lines() && object.id().kind == ObjectType::Way;
            let built = &mut outcomes[usize::from(is_partial)];
            if built.is_none() && table.takes_shape_of(object) {
                *built = Some(table.build(object, lookup)?);
            }
            let own = built.as_ref().filter(|_| table.takes_shape_of(object));
            let needs_lines = table.takes_lines_of(object) && !matches!(own, Some(Outcome::Valid(_)));
            let lines = needs_lines.then(|| table.build_lines(object, lookup)).transpose()?;
            match lines.as_ref().or(own) {
                Some(Outcome::Valid(shape)) if table.takes(shape) => {
                    made.add(index, table, object, Some(shape), mapping)
                }
                Some(Outcome::Broken(fault)) => made.broken = Some(*fault),
                _ => {}
            }
        }
        Ok(made)
    }

    /// The fields come in the order of [`Table::layout`].
    fn add(&mut self, index: usize, table: &Table, object: ObjectRef<'_>, shape: Option<&Geometry>, mapping: &Mapping) {
        let mut tuple = Tuple::new();
        let id = object.id();
        let meta = object.meta();
        tuple.raw(Some(&[id.kind.letter() as u8]));
        tuple.value(Some(Value::Integer(id.id)));
        tuple.value((meta.version > 0).then_some(Value::Integer(meta.version.into())));
        tuple.timestamp(meta.timestamp);
        for (at, column) in table.columns.iter().enumerate() {
            if let Some(property) = column.from {
                tuple.value(property.of(object, shape));
                continue;
            }
            let parsed = object.tag(column.tag()).map(|text| column.kind.parse(text));
            self.unparsed.extend((parsed == Some(None)).then_some((index, at)));
            tuple.value(parsed.flatten());
        }
        match table.tags() {
            Tags::None => {}
            Tags::Jsonb => tuple.tags(object),
            Tags::Hstore => tuple.hstore(object),
        }
        match shape {
            Some(shape) => tuple.geometry(shape, mapping.srid),
            None if !table.lists_members() => tuple.members(object),
            None => match member_rows(&tuple, object) {
                Some(rows) => tuple = rows,
                None => return,
            },
        }
        let place = shape.and_then(place_of).unwrap_or_default();
        self.rows.push((index, Row { id, tuple, place }));
    }
}

/// A row for each member, which starts with the fields of its relation.
fn member_rows(start: &Tuple, relation: ObjectRef<'_>) -> Option<Tuple> {
    let mut rows = relation.members().zip(1..).map(|((member, role), position)| {
        let mut row = start.clone();
        row.value(Some(Value::Integer(position)));
        row.raw(Some(&[member.kind.letter() as u8]));
        row.value(Some(Value::Integer(member.id)));
        row.value(Some(Value::Text(role)));
        row
    });
    let mut all = rows.next()?;
    rows.for_each(|row| all.append(&row));
    Some(all)
}

fn place_of(shape: &Geometry) -> Option<u64> {
    let bounds = shape.bounds()?;
    let centre = [(bounds.min.lon() + bounds.max.lon()) / 2.0, (bounds.min.lat() + bounds.max.lat()) / 2.0];
    Some(hilbert_place(centre, 180.0))
}
