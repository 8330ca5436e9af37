//! Taking one thing from many pages of nodes, without unpacking the rest, and past the cache.

use std::ops::Range;

use osmtide_model::{Location, ObjectId, ObjectList, ObjectType, Result};
use rayon::prelude::*;

use super::reader::{FoundPage, PAGES_PER_JOB};
use super::{Key, Pages, StoredPage, Table, key_of, objects};
use crate::query::find;

const NODES: Table = Table::Objects(ObjectType::Node);

impl Pages {
    /// The location of each of the sorted `nodes`.
    pub fn skim_locations(&self, nodes: &[i64]) -> Result<Vec<Option<Location>>> {
        let mut locations = Vec::with_capacity(nodes.len());
        let mut next = 0;
        while next < nodes.len() {
            let batch = self.find_batch(NODES, &mut next, nodes.len(), &|at| key_of(nodes[at]))?;
            let read = |(page, share): &(_, Range<usize>)| locations_in(page, &nodes[share.clone()]);
            let found = batch.par_iter().with_min_len(PAGES_PER_JOB).map(read).collect::<Result<Vec<_>, Key>>();
            locations.extend(found.map_err(|key| self.unreadable(NODES, key))?.into_iter().flatten());
        }
        Ok(locations)
    }

    /// The nodes with tags of each page, in order. A list may have other nodes too.
    pub fn skim_tagged_nodes(&self) -> impl Iterator<Item = Result<ObjectList>> + '_ {
        self.scan_with(NODES, Some, tagged_nodes_in)
    }
}

fn locations_in(page: &FoundPage<ObjectList>, nodes: &[i64]) -> Result<Vec<Option<Location>>, Key> {
    let in_list =
        |list: &ObjectList| Vec::from_iter(nodes.iter().map(|&node| find(list, ObjectId::node(node))?.location()));
    match page {
        FoundPage::Cached(page) => Ok(in_list(&page.content)),
        FoundPage::Stored(stored) => match stored.unchanged() {
            Some(frame) => frame.read(|bytes| objects::locations(bytes, nodes)).ok_or(*stored.keys().start()),
            None => Ok(in_list(&stored.content()?)),
        },
    }
}

fn tagged_nodes_in(page: &StoredPage) -> Result<ObjectList, Key> {
    match page.unchanged() {
        Some(frame) => frame.read(objects::tagged_nodes).ok_or(*page.keys().start()),
        None => page.content(),
    }
}
