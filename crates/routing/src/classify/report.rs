//! What the classifier found, as counts, as a list and as a map.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use osmtide_model::{ObjectType, Result};
use serde::Serialize;
use serde_json::json;

use super::edit::ChangedObject;
use super::judge::Verdicts;
use super::reason::{Reason, Relevant};
use crate::partition::{Partition, Partitions};
use crate::sorted::sorted;

/// How much of a [`Classification`] is wanted. Each has what the one before has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The counts, which need no look at where a road lies.
    Counts,
    /// The partitions.
    Partitions,
    /// The relevant objects, which take memory for each.
    Objects,
}

/// The changed objects of one type.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TypeCounts {
    /// Those that can alter a route.
    pub relevant: u64,
    /// All of them.
    pub total: u64,
}

/// The verdict on a set of changes.
#[derive(Clone, Debug, Serialize)]
pub struct Classification {
    /// The objects that can alter a route.
    pub relevant: u64,
    /// The objects that differ.
    pub total: u64,
    /// The same for each type.
    pub by_type: BTreeMap<ObjectType, TypeCounts>,
    /// The objects with each reason.
    pub by_reason: BTreeMap<Reason, u64>,
    /// The ids of the partitions whose graphs may differ.
    pub partitions: Vec<String>,
    /// The relevant objects, sorted.
    pub objects: Vec<Relevant>,
    #[serde(skip)]
    pub(crate) marked: Vec<Partition>,
}

impl Classification {
    pub(super) fn of_nothing() -> Self {
        Self {
            relevant: 0,
            total: 0,
            by_type: ObjectType::ALL.map(|kind| (kind, TypeCounts::default())).into(),
            by_reason: Reason::NAMED.map(|(reason, _)| (reason, 0)).into(),
            partitions: Vec::new(),
            objects: Vec::new(),
            marked: Vec::new(),
        }
    }

    /// Counts one changed object.
    pub(super) fn count(&mut self, kind: ObjectType, verdict: Option<&Relevant>) {
        let share = self.by_type.entry(kind).or_default();
        self.total += 1;
        share.total += 1;
        let Some(verdict) = verdict else { return };
        self.relevant += 1;
        share.relevant += 1;
        verdict.reasons.iter().for_each(|&reason| *self.by_reason.entry(reason).or_default() += 1);
    }

    /// Adds the verdicts on sorted edits that come after all earlier ones.
    pub(super) fn add(
        &mut self,
        edits: &[ChangedObject<'_>],
        verdicts: Verdicts,
        partitions: &Partitions,
        detail: Detail,
    ) {
        let mut relevant = verdicts.objects.iter().peekable();
        for edit in edits {
            self.count(edit.id.kind, relevant.next_if(|object| object.id == edit.id));
        }
        self.marked = sorted(self.marked.drain(..).chain(verdicts.marked));
        self.partitions = self.marked.iter().map(|&partition| partitions.id(partition)).collect();
        if detail == Detail::Objects {
            self.objects.extend(verdicts.objects);
        }
    }

    /// Writes a FeatureCollection of the partitions and the objects. `partitions` must be the classifier's.
    pub fn write_geojson(&self, partitions: &Partitions, out: impl Write) -> Result<()> {
        let outlines = self.marked.iter().map(|&partition| {
            (partitions.outline(partition).to_string(), json!({ "partition": partitions.id(partition) }))
        });
        let objects = self.objects.iter().map(|object| {
            let mut shape = String::new();
            match &object.geometry {
                Some(geometry) => geometry.write_geojson(&mut shape),
                None => shape.push_str("null"),
            }
            let Relevant { id, reasons, keys, .. } = object;
            (shape, json!({ "@type": id.kind, "@id": id.id, "reasons": reasons, "keys": keys }))
        });
        let mut out = BufWriter::new(out);
        write!(out, r#"{{"type":"FeatureCollection","features":["#)?;
        for (index, (geometry, properties)) in outlines.chain(objects).enumerate() {
            let comma = if index == 0 { "" } else { "," };
            write!(out, "{comma}\n{{\"type\":\"Feature\",\"geometry\":{geometry},\"properties\":{properties}}}")?;
        }
        writeln!(out, "\n]}}")?;
        Ok(out.flush()?)
    }
}
