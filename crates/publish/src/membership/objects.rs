//! The objects of a view that have been asked for.

use foldhash::HashMap;
use osmtide_model::{ObjectId, ObjectList, ObjectRef, Result};
use osmtide_store::View;

/// Scattered objects, kept without the pages that they came in.
pub(super) struct KeptObjects<'a> {
    pub view: &'a View,
    lists: Vec<ObjectList>,
    /// The list and the index of each, or `None` if the view lacks it.
    places: HashMap<ObjectId, Option<(u32, u32)>>,
}

impl<'a> KeptObjects<'a> {
    pub fn new(view: &'a View) -> Self {
        Self { view, lists: Vec::new(), places: HashMap::default() }
    }

    pub fn load(&mut self, ids: &[ObjectId]) -> Result<()> {
        let ids = unknown(ids, &self.places);
        self.places.extend(ids.iter().map(|&id| (id, None)));
        for list in self.view.fetch(&ids)? {
            let at = self.lists.len() as u32;
            self.places.extend((0..).zip(list.iter()).map(|(index, object)| (object.id(), Some((at, index)))));
            self.lists.push(list);
        }
        Ok(())
    }

    /// The ids that have been asked for.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// An object that was loaded, if it exists.
    pub fn get(&self, id: ObjectId) -> Option<ObjectRef<'_>> {
        self.places[&id].map(|(list, index)| self.lists[list as usize].get(index as usize))
    }

    /// The nodes or members of an object that was loaded.
    pub fn members(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        let members = |object| {
            let nodes = ObjectRef::way_nodes(object).map(ObjectId::node);
            nodes.chain(ObjectRef::members(object).map(|(member, _)| member))
        };
        self.get(id).into_iter().flat_map(members)
    }
}

/// The ids that are not yet `known`, sorted and once each.
pub(super) fn unknown<T>(ids: &[ObjectId], known: &HashMap<ObjectId, T>) -> Vec<ObjectId> {
    let mut ids = Vec::from_iter(ids.iter().copied().filter(|id| !known.contains_key(id)));
    ids.sort();
    ids.dedup();
    ids
}
