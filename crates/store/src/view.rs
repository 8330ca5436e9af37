//! A store as of one revision.

use std::fmt;
use std::path::Path;

use osmtide_geometry::Lookup;
use osmtide_model::{Bounds, Coordinate, IdSet, Location, Object, ObjectId, ObjectList, ObjectRef, ObjectType, Result};
use osmtide_replication::ClaimedPosition;

use crate::budget::Budget;
use crate::database::{Database, replaced};
use crate::page::{Pages, Table, key_of, sorted};
use crate::query::find;
use crate::{Cursor, Revision, RevisionInfo, StoreId, migration, revision};

/// The setting that holds the box of the imported file's header, as `W,S,E,N`.
pub(crate) const BOUNDS_SETTING: &str = "bounds";
/// The objects in a list that [`View::fetch`] gives.
const LIST_LENGTH: usize = 8000;

/// A store as of one revision, whatever other processes commit meanwhile.
///
/// It holds up no writer. If its revision leaves the feed, whatever it can no longer know fails as
/// [`Expired`](osmtide_model::ErrorKind::Expired). It caches up to 50 MB of pages, and serves one thread.
pub struct View {
    pub(crate) pages: Pages,
    info: RevisionInfo,
    store: StoreId,
    header_bounds: Option<Bounds>,
    first_of_format_2: Option<Revision>,
}

impl View {
    /// Opens a revision, or else the newest.
    pub(crate) fn open(path: &Path, revision: Option<Revision>, budget: Budget) -> Result<Self> {
        let database = Database::open_to_read(path)?;
        let info = revision.map_or_else(|| revision::newest(&database), |at| revision::find(&database, at))?;
        let store = StoreId::of(&database)?;
        let header_bounds = database.parsed_setting(BOUNDS_SETTING, parse_bounds)?;
        let first_of_format_2 = migration::first_of_format_2(&database)?;
        let pages = Pages::new(database, Some((info.revision, info.feed_end)), budget);
        Ok(Self { pages, info, store, header_bounds, first_of_format_2 })
    }

    pub(crate) fn has_tag_index(&self) -> bool {
        self.is_format_2_by(self.revision())
    }

    /// Whether the store had format 2 at that revision, or was migrated there.
    pub(crate) fn is_format_2_by(&self, revision: Revision) -> bool {
        self.first_of_format_2.is_some_and(|first| first <= revision)
    }

    /// Its revision.
    pub fn revision(&self) -> Revision {
        self.info.revision
    }

    /// Its revision with the position.
    pub fn info(&self) -> &RevisionInfo {
        &self.info
    }

    /// As much of its position as is known.
    #[doc(hidden)]
    pub fn claim(&self) -> ClaimedPosition {
        self.info.claim()
    }

    /// What a follower saves once its output equals this view.
    pub fn cursor(&self) -> Cursor {
        Cursor::new(self.store, &self.info)
    }

    /// The box in the imported file's header.
    pub fn header_bounds(&self) -> Option<Bounds> {
        self.header_bounds
    }

    /// The bytes that a reader of this view should hold in each of its own buffers.
    pub fn buffer_size(&self) -> usize {
        self.pages.budget.buffer()
    }

    /// The objects that a reader of this view should work on at a time.
    pub fn chunk_length(&self) -> usize {
        self.pages.budget.chunk()
    }

    /// Another view of the same revision, for another thread.
    pub fn try_clone(&self) -> Result<Self> {
        let path = self.pages.database.path();
        Some(Self::open(path, Some(self.revision()), self.pages.budget.clone())?)
            .filter(|view| view.cursor() == self.cursor())
            .ok_or_else(|| replaced(path))
    }

    /// One object. It costs one page, and a seek for each later revision that changed the page.
    pub fn get(&self, id: ObjectId) -> Result<Option<Object>> {
        self.with(id, |object| object.to_object())
    }

    /// A node's location.
    pub fn location(&self, node: i64) -> Result<Option<Location>> {
        Ok(self.with(ObjectId::node(node), |node| node.location())?.flatten())
    }

    /// The ids of a way's nodes.
    pub fn way_nodes(&self, way: i64) -> Result<Option<Vec<i64>>> {
        self.with(ObjectId::way(way), |way| way.way_nodes().collect())
    }

    /// What `read` makes of an object, without a copy of it.
    pub fn with<T>(&self, id: ObjectId, read: impl FnOnce(ObjectRef<'_>) -> T) -> Result<Option<T>> {
        let page = self.pages.page::<ObjectList>(Table::Objects(id.kind), key_of(id.id))?;
        Ok(find(&page.content, id).map(read))
    }

    /// The ways and relations that refer to `id`, which need not exist itself. Sorted, each once.
    pub fn parents(&self, id: ObjectId) -> Result<Vec<ObjectId>> {
        self.parents_of_all(&[id])
    }

    /// The parents of any of `ids`, which may be in any order. Sorted, each once. Much cheaper than one call each.
    pub fn parents_of_all(&self, ids: &[ObjectId]) -> Result<Vec<ObjectId>> {
        Ok(sorted(self.pages.references(&sorted(ids.iter().copied()))?.into_iter().map(|reference| reference.parent)))
    }

    /// The relations that have any of `ids` as a member. Sorted, each once. It reads no object, only an index.
    pub fn relations_of_all(&self, ids: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let references = self.pages.relation_references(&sorted(ids.iter().copied()))?;
        Ok(sorted(references.into_iter().map(|reference| reference.parent)))
    }

    /// Each reference to one of the sorted `ids`, as the member and its parent.
    pub fn references(&self, ids: &[ObjectId]) -> Result<Vec<(ObjectId, ObjectId)>> {
        Ok(self.pages.references(ids)?.into_iter().map(|reference| (reference.member, reference.parent)).collect())
    }

    /// A box around each of the sorted ways and relations that has anything located. It may be larger than need be.
    pub fn loose_bounds(&self, ids: &[ObjectId]) -> Result<Vec<Option<Bounds>>> {
        Ok(self.pages.places(ids)?.into_iter().map(|place| place.map(|place| place.bounds())).collect())
    }

    /// Every way and relation whose bounds meet the box, and every node in it that has tags or is in no way.
    ///
    /// A relation's bounds take in those of its member relations. The ids are sorted, each once. **Objects near the
    /// box may be among them**, so test the geometry where that matters.
    pub fn in_box(&self, bounds: Bounds) -> Result<Vec<ObjectId>> {
        Ok(self.ids_in_box(bounds)?.iter().collect())
    }

    /// [`Self::in_box`] in little memory, for a box of any size.
    pub fn ids_in_box(&self, bounds: Bounds) -> Result<IdSet> {
        self.pages.in_box(bounds)
    }

    /// What [`Self::in_box`] finds of one type and some more, in no order, unless that is more than `most`.
    #[doc(hidden)]
    pub fn near_box(&self, kind: ObjectType, bounds: Bounds, most: usize) -> Result<Option<Vec<ObjectId>>> {
        self.pages.near_box(kind, bounds, most)
    }

    /// Gives `visit` each of the sorted `ids` that exists, without a copy. It works on all cores.
    pub fn each_object(&self, ids: &[ObjectId], mut visit: impl FnMut(ObjectRef<'_>)) -> Result<()> {
        self.pages.each_object(ids, |_, object| object.into_iter().for_each(&mut visit))
    }

    /// The objects among `ids` that exist, sorted and each once, in lists of one type. It works on all cores.
    pub fn fetch(&self, ids: &[ObjectId]) -> Result<Vec<ObjectList>> {
        if !ids.is_sorted_by(|a, b| a < b) {
            return self.fetch(&sorted(ids.iter().copied()));
        }
        let mut lists = Vec::new();
        let mut list = ObjectList::default();
        self.pages.each_object(ids, |id, object| {
            let Some(object) = object else { return };
            if list.len() == LIST_LENGTH || (!list.is_empty() && list.get(0).id().kind != id.kind) {
                lists.push(std::mem::take(&mut list));
            }
            list.push(object);
        })?;
        lists.extend((!list.is_empty()).then_some(list));
        Ok(lists)
    }

    /// The location of each node, which may be in any order and repeat. It works on all cores.
    pub fn locations(&self, nodes: &[i64]) -> Result<Vec<Option<Location>>> {
        if nodes.is_sorted_by(|&a, &b| key_of(a) <= key_of(b)) {
            return self.sorted_locations(nodes);
        }
        let order = sorted(nodes.iter().enumerate().map(|(at, &node)| (key_of(node), at)));
        let found = self.sorted_locations(&Vec::from_iter(order.iter().map(|&(_, at)| nodes[at])))?;
        let mut locations = vec![None; nodes.len()];
        order.iter().zip(found).for_each(|(&(_, at), location)| locations[at] = location);
        Ok(locations)
    }

    fn sorted_locations(&self, nodes: &[i64]) -> Result<Vec<Option<Location>>> {
        // The pages of so many nodes would only push each other out of the cache.
        if nodes.len() >= self.chunk_length() {
            return self.pages.skim_locations(nodes);
        }
        self.pages.locations(&Vec::from_iter(nodes.iter().copied().map(ObjectId::node)))
    }

    /// All objects in order, in short lists of one type. It works on all cores, in constant memory.
    pub fn scan(&self) -> impl Iterator<Item = Result<ObjectList>> + '_ {
        ObjectType::ALL.into_iter().flat_map(|kind| self.scan_type(kind))
    }

    /// [`Self::scan`], but it may leave out any node that has no tags.
    #[doc(hidden)]
    pub fn scan_past_bare_nodes(&self) -> impl Iterator<Item = Result<ObjectList>> + '_ {
        let nodes = self.pages.skim_tagged_nodes().filter(|list| !list.as_ref().is_ok_and(ObjectList::is_empty));
        nodes.chain(self.scan_type(ObjectType::Way)).chain(self.scan_type(ObjectType::Relation))
    }

    /// All objects of one type, as [`Self::scan`] gives them.
    pub fn scan_type(&self, kind: ObjectType) -> impl Iterator<Item = Result<ObjectList>> + '_ {
        self.pages.scan(Table::Objects(kind)).filter(|list| !list.as_ref().is_ok_and(ObjectList::is_empty))
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View({} at rev:{})", self.pages.database.path().display(), self.revision())
    }
}

impl Lookup for &View {
    fn location(&mut self, node: i64) -> Result<Option<Location>> {
        View::location(self, node)
    }

    fn way_nodes(&mut self, way: i64) -> Result<Option<Vec<i64>>> {
        View::way_nodes(self, way)
    }
}

impl Lookup for View {
    fn location(&mut self, node: i64) -> Result<Option<Location>> {
        Self::location(self, node)
    }

    fn way_nodes(&mut self, way: i64) -> Result<Option<Vec<i64>>> {
        Self::way_nodes(self, way)
    }
}

pub(crate) fn parse_bounds(text: &str) -> Option<Bounds> {
    let units: Vec<i32> =
        text.split(',').map(|part| Some(part.parse::<Coordinate>().ok()?.0)).collect::<Option<_>>()?;
    let [west, south, east, north] = units.try_into().ok()?;
    Some(Bounds { min: Location { x: west, y: south }, max: Location { x: east, y: north } })
}
