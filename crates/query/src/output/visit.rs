//! An answer as elements, for callers who want no text.

use osmtide_model::{Location, ObjectRef, Result};

use super::{counts_of, each_shown};
use crate::data::Data;
use crate::run::Receiver;
use crate::set::Set;
use crate::syntax::{Out, Script, TextOffset, Verbosity};

/// One element of an answer. It is whole, however little of it the form of `out` would print.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answered<'a> {
    /// `node`, `way`, `relation`, `area`, `count`, or the type that `make` or `convert` gave it.
    pub kind: &'a str,
    /// Its id, as Overpass has it.
    pub id: i64,
    /// Its tags, or the figures of a count.
    pub tags: Vec<(&'a str, &'a str)>,
    /// The node, way or relation. For an area it is the relation.
    pub object: Option<ObjectRef<'a>>,
    /// The middle of a way's or a relation's box, after `out center`.
    pub center: Option<Location>,
}

pub(crate) struct Visitor<'a> {
    pub script: &'a Script,
    pub visit: &'a mut dyn FnMut(Answered<'_>) -> Result<()>,
}

impl Receiver for Visitor<'_> {
    fn receive(&mut self, data: Data<'_>, _: TextOffset, out: &Out, set: &Set) -> Result<()> {
        if out.detail == Verbosity::Count {
            let counts = counts_of(set, self.script);
            let texts = Vec::from_iter(counts.into_iter().map(|(name, count)| (name, count.to_string())));
            let tags = texts.iter().map(|(name, count)| (*name, count.as_str())).collect();
            return (self.visit)(Answered { kind: "count", id: 0, tags, object: None, center: None });
        }
        each_shown(data, out, set, false, |shown| {
            let element = shown.element;
            (self.visit)(Answered {
                kind: element.type_name(),
                id: element.id(),
                tags: element.ordered_tags(),
                object: element.source(),
                center: shown.center(),
            })
        })
    }
}
