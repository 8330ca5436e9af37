//! Receivers that print nothing.

use osmtide_model::{IdSet, ObjectId, ObjectType, Result};

use super::shown::limited;
use crate::data::Data;
use crate::run::Receiver;
use crate::set::{Set, members};
use crate::syntax::{GeometryDetail, Out, TextOffset, Verbosity};

pub(crate) struct Discard;

impl Receiver for Discard {
    fn receive(&mut self, _: Data<'_>, _: TextOffset, _: &Out, _: &Set) -> Result<()> {
        Ok(())
    }
}

/// Gathers the objects of an answer, for a file in another format.
#[derive(Default)]
pub(crate) struct Collector(pub IdSet);

impl Receiver for Collector {
    fn receive(&mut self, data: Data<'_>, place: TextOffset, out: &Out, set: &Set) -> Result<()> {
        let refusal = |what: &str| place.error(format_args!("{what} can be written only as XML, JSON or CSV"));
        if out.detail == Verbosity::Count {
            return Err(refusal("a count"));
        }
        let mut parts = IdSet::default();
        for element in limited(out, set) {
            let object = element.source().ok_or_else(|| refusal("what `make` and `convert` give"))?;
            self.0.insert(object.id());
            if out.geometry == GeometryDetail::Full {
                parts.extend(members(object).map(|(id, _)| id).filter(|id| id.kind != ObjectType::Relation));
            }
        }
        self.0 |= &parts;
        data.each(&data.sorted(parts.of_type(ObjectType::Way))?, |way| {
            self.0.extend(way.way_nodes().map(ObjectId::node));
            Ok(())
        })
    }
}
