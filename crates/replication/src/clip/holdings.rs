//! What clipping asks of a replica's data, and a PBF's answers.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use osmtide_formats::{PbfFile, Pipeline};
use osmtide_model::{ObjectId, ObjectRef, Result};

use super::sorted;

/// The objects of a replica, with all that is staged.
pub trait Holdings {
    /// Gives `visit` those of the sorted `ids` that exist.
    fn each_of(&self, ids: &[ObjectId], visit: &mut dyn FnMut(ObjectRef<'_>)) -> Result<()>;

    /// The ways that have any of the sorted `nodes`.
    fn ways_with(&self, nodes: &[ObjectId]) -> Result<Vec<ObjectId>>;
}

impl Holdings for PbfFile {
    /// It costs decoding each block that could hold one of them.
    fn each_of(&self, mut ids: &[ObjectId], visit: &mut dyn FnMut(ObjectRef<'_>)) -> Result<()> {
        let mut shares = Vec::new();
        while let Some(&first) = ids.first() {
            let blocks = self.blocks_with(first)?;
            let count = self.first_id(blocks.end)?.map_or(ids.len(), |next| ids.partition_point(|&id| id < next));
            // Only an unsorted file needs the lower limit, and its splice fails when it reads the blocks.
            let (share, rest) = ids.split_at(count.max(1));
            shares.extend(blocks.map(|block| (block, share)));
            ids = rest;
        }
        let mut jobs = shares.iter().map(|&(block, _)| {
            let file = self.clone();
            move || file.read_block(block)
        });
        let mut pipeline = Pipeline::new(2);
        for &(_, share) in &shares {
            let list = pipeline.next_from(&mut jobs).expect("each share has a job")?;
            let places = share.iter().map(|&id| (id, list.lower_bound(id))).filter(|&(_, at)| at < list.len());
            places.map(|(id, at)| (id, list.get(at))).filter(|(id, it)| it.id() == *id).for_each(|(_, it)| visit(it));
        }
        Ok(())
    }

    /// It costs decoding all ways.
    fn ways_with(&self, nodes: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let wanted: Arc<HashSet<i64>> = Arc::new(nodes.iter().map(|node| node.id).collect());
        let blocks = self.blocks_with(ObjectId::way(0))?.start..self.blocks_with(ObjectId::relation(0))?.end;
        let mut jobs = blocks.map(|block| {
            let file = self.clone();
            let wanted = Arc::clone(&wanted);
            move || -> Result<Vec<ObjectId>> {
                let list = file.read_block(block)?;
                let ways = list.iter().filter(|way| way.way_nodes().any(|node| wanted.contains(&node)));
                Ok(ways.map(ObjectRef::id).collect())
            }
        });
        let mut pipeline = Pipeline::new(4);
        let mut ways = Vec::new();
        while let Some(found) = pipeline.next_from(&mut jobs) {
            ways.extend(found?);
        }
        Ok(ways)
    }
}

/// Those of the ways that are held, and lack a node.
pub(crate) fn still_incomplete(holdings: &dyn Holdings, ways: &BTreeSet<i64>) -> Result<BTreeSet<i64>> {
    let mut references = Vec::new();
    let mut held = HashSet::default();
    holdings.each_of(&sorted(ways.iter().copied().map(ObjectId::way)), &mut |way| {
        references.extend(way.way_nodes().map(|node| (way.id().id, ObjectId::node(node))));
    })?;
    holdings.each_of(&sorted(references.iter().map(|&(_, node)| node)), &mut |node| held.extend([node.id()]))?;
    Ok(references.into_iter().filter(|(_, node)| !held.contains(node)).map(|(way, _)| way).collect())
}
