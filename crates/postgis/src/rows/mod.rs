//! From the objects of a view to the rows of a mapping's tables.

mod empty;
mod tuple;

use std::collections::BTreeMap;

use osmtide_export::{Scope, for_each_batch};
use osmtide_geometry::{Broken, Geometry, Lookup, Outcome};
use osmtide_model::{ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;
use serde::Serialize;

pub(crate) use self::empty::likely_cause;
pub(crate) use self::tuple::Tuple;
use crate::mapping::{Mapping, Table, Value};

pub(crate) struct Row {
    pub(crate) id: ObjectId,
    pub(crate) tuple: Tuple,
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
    tuples: Vec<(usize, Tuple)>,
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
    let (tables, mut omissions) = (&mapping.tables, Omissions::default());
    let wanted = |object: ObjectRef<'_>| tables.iter().any(|table| table.wants(object));
    for_each_batch(view, scope, wanted, |batch| {
        let yields = batch.map(|object, lookup| Yield::of(object, mapping, lookup))?;
        let mut rows = Vec::from_iter(tables.iter().map(|_| Vec::new()));
        for (object, Yield { tuples, unparsed, broken }) in batch.objects.iter().zip(yields) {
            let id = object.id();
            tuples.into_iter().for_each(|(table, tuple)| rows[table].push(Row { id, tuple }));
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
            let is_partial = table.has_partial_lines() && object.id().kind == ObjectType::Way;
            let built = &mut outcomes[usize::from(is_partial)];
            if built.is_none() && table.has_geometry() {
                *built = Some(table.build(object, lookup)?);
            }
            match built.as_ref().filter(|_| table.has_geometry()) {
                None => made.add(index, table, object, None, mapping),
                Some(Outcome::Valid(shape)) if table.takes(shape) => {
                    made.add(index, table, object, Some(shape), mapping)
                }
                Some(Outcome::Broken(fault)) => made.broken = Some(*fault),
                Some(_) => {}
            }
        }
        Ok(made)
    }

    /// The fields come in the order of [`Table::layout`].
    fn add(&mut self, index: usize, table: &Table, object: ObjectRef<'_>, shape: Option<&Geometry>, mapping: &Mapping) {
        let (mut tuple, id, meta) = (Tuple::new(), object.id(), object.meta());
        tuple.raw(Some(&[id.kind.letter() as u8]));
        tuple.value(Some(Value::Integer(id.id)));
        tuple.value((meta.version > 0).then_some(Value::Integer(meta.version.into())));
        tuple.timestamp(meta.timestamp);
        for (at, column) in table.columns.iter().enumerate() {
            let parsed = object.tag(column.tag()).map(|text| column.kind.parse(text));
            self.unparsed.extend((parsed == Some(None)).then_some((index, at)));
            tuple.value(parsed.flatten());
        }
        if table.tags {
            tuple.tags(object);
        }
        match shape {
            Some(shape) => tuple.geometry(shape, mapping.srid),
            None => tuple.members(object),
        }
        self.tuples.push((index, tuple));
    }
}
