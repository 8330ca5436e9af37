//! A view or an OSM file behind one face, so that the rules of selection are written once.

mod file;
mod part;
mod stream;

use std::sync::Arc;

use osmtide_formats::{Header, PbfFile, Writer};
use osmtide_geometry::Region;
use osmtide_model::{Bounds, IdSet, ObjectId, ObjectList, ObjectRef, ObjectType, Result, TagFilter};
use osmtide_store::View;

pub use self::file::OsmFile;
pub(crate) use self::part::{Part, Share};
pub use self::stream::OnePass;

/// So many pairs of the tag index are read in about the time that one object is fetched.
const PAIRS_FOR_AN_OBJECT: u64 = 4;

/// Data that can be read more than once, and in part.
#[derive(Clone, Copy)]
pub enum Dataset<'a> {
    /// A store at one revision.
    View(&'a View),
    /// A file of any format.
    File(&'a OsmFile),
}

/// Consecutive objects of a source.
#[derive(Clone)]
pub(crate) struct Piece {
    pub list: Arc<ObjectList>,
    /// The PBF and its block, if the list is all of one.
    pub block: Option<(PbfFile, usize)>,
}

impl From<ObjectList> for Piece {
    fn from(list: ObjectList) -> Self {
        Self { list: Arc::new(list), block: None }
    }
}

impl Piece {
    /// Writes the objects at these rising indexes. A whole block is copied as it is.
    pub fn write(&self, indexes: &[u32], writer: &mut Writer) -> Result<()> {
        match &self.block {
            _ if indexes.is_empty() => Ok(()),
            Some((file, block)) if indexes.len() == self.list.len() => writer.copy_block(file, *block, &self.list),
            _ => writer.write_selected(&self.list, indexes),
        }
    }
}

impl Dataset<'_> {
    /// The header of a whole copy.
    pub fn header(self) -> Header {
        match self {
            Self::View(view) => Header {
                bounds: view.header_bounds().map(Into::into),
                timestamp: view.info().timestamp,
                sequence: view.info().sequence,
                server: view.info().server.clone(),
                sorted: true,
                ..Header::default()
            },
            Self::File(file) => Header { sorted: file.is_sorted(), ..file.header().clone() },
        }
    }

    /// The header of a part. It has no sequence and no stream, since the stream's diffs fit only the whole.
    /// Whether a file is sorted may be known only once something has been selected from it.
    pub fn header_of_part(self) -> Header {
        let whole = self.header();
        Header { timestamp: whole.timestamp, sorted: whole.sorted, ..whole.derived() }
    }

    /// Whether it has one version of each object.
    pub(crate) fn is_snapshot(self) -> bool {
        match self {
            Self::View(_) => true,
            Self::File(file) => file.is_snapshot(),
        }
    }

    /// Whether it has no object at all.
    pub fn is_empty(self) -> bool {
        match self {
            Self::View(view) => view.scan().next().is_none(),
            Self::File(file) => file.is_empty(),
        }
    }

    /// Whether there is data in or around the box. A file can tell only after its nodes have been read.
    pub(crate) fn has_data_near(self, bounds: Bounds) -> Result<bool> {
        Ok(match self {
            Self::View(view) => view.ids_in_box(bounds)?.iter().any(|id| id.kind != ObjectType::Relation),
            Self::File(file) => file.extent().is_some_and(|extent| extent.intersects(bounds)),
        })
    }

    /// Objects among which are all nodes in the regions, and all that refer to those at any remove.
    /// `None` if there is no index to tell.
    pub(crate) fn near(self, regions: &[&Region]) -> Result<Option<IdSet>> {
        let Self::View(view) = self else { return Ok(None) };
        // Whatever has a node inside has bounds that meet the region's, and each node is in the index or in a way that is.
        let mut near = IdSet::default();
        for region in regions {
            near |= &view.ids_in_box(region.bounds())?;
        }
        near |= &self.nodes_of_ways(&near)?;
        Ok(Some(near))
    }

    /// The objects of one type in `scope` that match. A store's matches are found here and nowhere else.
    pub(crate) fn matches(self, filter: &TagFilter, kind: ObjectType, scope: Option<&IdSet>) -> Result<IdSet> {
        if !filter.can_match(kind) {
            return Ok(IdSet::default());
        }
        let most_pairs = scope.map_or(u64::MAX, |scope| scope.len() * PAIRS_FOR_AN_OBJECT);
        let indexed = match self {
            Self::View(view) => view.may_match(kind, filter, most_pairs)?.map(|tagged| (view, tagged)),
            Self::File(_) => None,
        };
        match (indexed, scope) {
            (None, _) => self.those(kind, scope, |object| filter.matches(object)),
            (Some((_, tagged)), Some(scope)) => {
                let candidates = scope.of_type(kind).filter(|&id| tagged.may_include(id)).collect();
                self.those(kind, Some(&candidates), |object| filter.matches(object))
            }
            (Some((view, tagged)), None) => {
                let mut found = IdSet::default();
                for list in view.scan_tagged(tagged) {
                    found.extend(list?.iter().filter(|&object| filter.matches(object)).map(ObjectRef::id));
                }
                Ok(found)
            }
        }
    }

    /// The nodes of the ways among `ids`.
    pub(crate) fn nodes_of_ways(self, ids: &IdSet) -> Result<IdSet> {
        self.gather(ObjectType::Way, Some(ids), |way, found| found.extend(way.way_nodes().map(ObjectId::node)))
    }

    /// The objects of one type, of all or only `among` some, of which a version passes `test`.
    pub(crate) fn those(
        self,
        kind: ObjectType,
        among: Option<&IdSet>,
        test: impl Fn(ObjectRef<'_>) -> bool + Sync,
    ) -> Result<IdSet> {
        self.gather(kind, among, |object, found| found.extend(test(object).then(|| object.id())))
    }

    /// The ids that `find` names for the objects of one type, of all or only `among` some.
    pub(crate) fn gather(
        self,
        kind: ObjectType,
        among: Option<&IdSet>,
        find: impl Fn(ObjectRef<'_>, &mut Vec<ObjectId>) + Sync,
    ) -> Result<IdSet> {
        let mut sets = [IdSet::default()];
        self.gather_into(&mut sets, kind, among, |object, found| find(object, &mut found[0]))?;
        let [set] = sets;
        Ok(set)
    }

    /// [`Self::gather`] for several sets in one pass. `find` is given a list for each.
    pub(crate) fn gather_into(
        self,
        sets: &mut [IdSet],
        kind: ObjectType,
        among: Option<&IdSet>,
        find: impl Fn(ObjectRef<'_>, &mut [Vec<ObjectId>]) + Sync,
    ) -> Result<()> {
        let part = Part::of_type(kind, among);
        let count = sets.len();
        let search = |piece: Piece| {
            let mut found = vec![Vec::new(); count];
            piece.list.iter().filter(|object| part.covers(object.id())).for_each(|object| find(object, &mut found));
            for ids in &mut found {
                ids.sort_unstable();
                ids.dedup();
            }
            found
        };
        self.read(part, search, |found| {
            sets.iter_mut().zip(found).for_each(|(set, ids)| set.extend(ids));
            Ok(())
        })
    }

    /// Gives `take`, in order, what `work` makes of each piece that holds some of `part`. A piece may hold more.
    pub(crate) fn read<T: Send>(
        self,
        part: Part<'_>,
        work: impl Fn(Piece) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::View(view) => part.lists(view).try_for_each(|list| take(work(list?.into()))),
            Self::File(file) => file.read(part, work, take),
        }
    }
}
