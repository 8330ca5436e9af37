//! Keeping the tag index in line with objects that are about to be written.

use osmtide_model::{ObjectList, ObjectRef, ObjectType, Result};

use super::PageWriter;
use super::objects::{Transition, Transitions};
use crate::page::{PageContent, Pair, Table, sorted};
use crate::tags::{Term, bucket_of, keys_of};

impl PageWriter<'_> {
    /// Call it before the objects are written, while their pages are in the cache.
    pub(super) fn update_tags(&mut self, edits: &Transitions) -> Result<()> {
        let mut toggled = Vec::new();
        for kind in ObjectType::ALL {
            let retagged = Vec::from_iter(edits.of(kind).filter(|edit| tags_of(edit.old).ne(tags_of(edit.new))));
            for neighbours in retagged.chunk_by(|a, b| bucket_of(a.id) == bucket_of(b.id)) {
                toggled.extend(self.changed_pairs(neighbours)?);
            }
        }
        self.toggle(Table::Tags, toggled)
    }

    /// The pairs that come or go with the edits of one bucket: those that no other object in it has.
    fn changed_pairs(&self, edits: &[Transition<'_>]) -> Result<Vec<Pair>> {
        let before = sorted(edits.iter().filter_map(|edit| edit.old).flat_map(Term::all_of));
        let after = sorted(edits.iter().filter_map(|edit| edit.new).flat_map(Term::all_of));
        let mut changed = sorted(before.iter().chain(&after).copied());
        changed.retain(|term| before.binary_search(term).is_ok() != after.binary_search(term).is_ok());

        let first = edits[0].id;
        let bucket = bucket_of(first);
        let keys = keys_of(bucket);
        for page in self.pages.covering::<ObjectList>(Table::Objects(first.kind), &keys) {
            let list = &page?.content;
            let others = list.within(&keys).map(|at| list.item(at)).filter(|object| !object.tag_ids().is_empty());
            let others = others.filter(|object| edits.binary_search_by_key(&object.id(), |edit| edit.id).is_err());
            for term in others.flat_map(Term::all_of) {
                if let Ok(at) = changed.binary_search(&term) {
                    changed.remove(at);
                }
            }
        }
        Ok(changed.into_iter().map(|term| term.pair(bucket)).collect())
    }
}

fn tags_of(object: Option<ObjectRef<'_>>) -> impl Iterator<Item = (&str, &str)> {
    object.into_iter().flat_map(ObjectRef::tags)
}
