//! Pages: the rows that hold objects and indexes, and the feed's records that take them back in time.
//!
//! The pages of a table cover every key without a gap, so a lost row is noticed. A page names the feed's record of
//! its last change, which holds what undoes that change and names the record before it. Pages split and never join,
//! so each has one such chain. The record of a split is the whole page as it was. A reader that reaches it goes on
//! with that page, which answers for all of the pieces, so however many they are it walks their shared past once.

mod frame;
mod objects;
mod pairs;
mod reader;
mod skim;

use std::ops::{Range, RangeInclusive};

use osmtide_model::{ObjectId, ObjectList, ObjectType};

pub(crate) use self::frame::{Frame, Packed};
pub(crate) use self::pairs::{Pair, Pairs};
pub(crate) use self::reader::{Page, Pages, StoredPage};

/// What pages are ordered by: an object's key, a bucket or a cell.
pub(crate) type Key = i64;

/// The nodes of one bucket share their entries in [`Table::NodeWays`].
pub(crate) const BUCKET_BITS: u32 = 6;

/// A number that sorts as the id does in a file. A positive id is its own key.
#[inline]
pub(crate) fn key_of(id: i64) -> Key {
    ObjectId::node(id).key()
}

/// The inverse of [`key_of`].
#[inline]
pub(crate) fn id_of(kind: ObjectType, key: Key) -> ObjectId {
    ObjectId::from_key(kind, key)
}

/// The items in order, each once.
pub(crate) fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}

/// The way in for a fuzzer, past the checksum: decodes a table's code and a page's content, and encodes them again.
pub fn recode_page(bytes: &[u8]) -> Option<Vec<u8>> {
    fn recode<C: PageContent>(table: Table, bytes: &[u8]) -> Option<Vec<u8>> {
        let content = C::decode(table, bytes)?;
        let mut out = vec![table.code()];
        C::encode(&content.items(0..content.len()), &mut out);
        Some(out)
    }
    let (&code, content) = bytes.split_first()?;
    match Table::from_code(code)? {
        table @ Table::Objects(ObjectType::Node) => {
            let is_skimmed = objects::tagged_nodes(content).and(objects::locations(content, &[i64::MAX])).is_some();
            recode::<ObjectList>(table, content).inspect(|_| assert!(is_skimmed, "a sound page can be skimmed"))
        }
        table if table.object_type().is_some() => recode::<ObjectList>(table, content),
        table => recode::<Pairs>(table, content),
    }
}

/// What a page or a record of the feed belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    /// The objects of one type.
    Objects(ObjectType),
    /// Pairs of a bucket of nodes and a way that has one of them.
    NodeWays,
    /// Pairs of a member of this type and a relation that has it.
    Memberships(ObjectType),
    /// Pairs of a cell and an object of this type that is filed under it.
    Cells(ObjectType),
    /// Pairs of a way or relation and its place.
    Places(ObjectType),
    /// The delete records of diffs. They stand only in the feed.
    Deletes(ObjectType),
    /// Pairs of a tag and a bucket of objects, one of which has it.
    Tags,
    /// The records of diffs that did not take effect, as when a later one replaced them. They stand only in the feed.
    Replaced(ObjectType),
    /// Pairs of a bucket of ids and a place in it where a source's holding begins or ends.
    Holding,
}

impl Table {
    /// The codes in use. A frame has room for 128.
    const CODES: usize = 21;

    /// The tables of pages that every store has.
    pub fn all() -> impl Iterator<Item = Self> {
        let typed = [Self::Objects, Self::Memberships, Self::Cells].into_iter().flat_map(|of| ObjectType::ALL.map(of));
        typed.chain([Self::NodeWays, Self::Places(ObjectType::Way), Self::Places(ObjectType::Relation), Self::Tags])
    }

    pub fn name(self) -> String {
        match self {
            Self::Objects(kind) => format!("{kind}s"),
            Self::NodeWays => "node_ways".to_owned(),
            Self::Memberships(kind) => format!("{kind}_relations"),
            Self::Cells(kind) => format!("{kind}_cells"),
            Self::Places(kind) => format!("{kind}_places"),
            Self::Deletes(kind) => format!("{kind}_deletes"),
            Self::Tags => "tags".to_owned(),
            Self::Holding => "holding".to_owned(),
            Self::Replaced(kind) => format!("replaced_{kind}s"),
        }
    }

    fn code(self) -> u8 {
        match self {
            Self::Objects(kind) => kind as u8,
            Self::Memberships(kind) => 3 + kind as u8,
            Self::Cells(kind) => 6 + kind as u8,
            Self::Places(kind) => 9 + kind as u8,
            Self::Deletes(kind) => 12 + kind as u8,
            Self::NodeWays => 15,
            Self::Tags => 16,
            Self::Replaced(kind) => 17 + kind as u8,
            Self::Holding => 20,
        }
    }

    fn from_code(code: u8) -> Option<Self> {
        let only_in_feed = [Self::Deletes, Self::Replaced].into_iter().flat_map(|of| ObjectType::ALL.map(of));
        Self::all().chain(only_in_feed).chain([Self::Holding]).find(|table| table.code() == code)
    }

    /// The type of its objects, unless it holds pairs.
    pub fn object_type(self) -> Option<ObjectType> {
        match self {
            Self::Objects(kind) | Self::Deletes(kind) | Self::Replaced(kind) => Some(kind),
            _ => None,
        }
    }
}

/// A run of items in the order of their keys: what a page holds, a change to it, or the undoing of that change.
pub(crate) trait PageContent: Sized + Send + Sync + 'static {
    type Item<'a>: Copy;

    /// The weight of a page when it is made. It splits at half as much again.
    const PAGE_WEIGHT: usize;

    fn len(&self) -> usize;
    fn item(&self, index: usize) -> Self::Item<'_>;
    fn key(item: Self::Item<'_>) -> Key;
    fn weight(item: Self::Item<'_>) -> usize;
    fn memory(&self) -> usize;
    fn collect(items: &[Self::Item<'_>]) -> Self;
    /// The items after a change.
    fn apply<'a>(items: &[Self::Item<'a>], change: &[Self::Item<'a>]) -> Vec<Self::Item<'a>>;
    fn encode(items: &[Self::Item<'_>], out: &mut Vec<u8>);
    /// Gives `None` for bytes that [`Self::encode`] did not write.
    fn decode(table: Table, bytes: &[u8]) -> Option<Self>;

    fn items(&self, indexes: Range<usize>) -> Vec<Self::Item<'_>> {
        indexes.map(|index| self.item(index)).collect()
    }

    /// The index of the first item whose key is not `before`.
    #[inline]
    fn search(&self, before: impl Fn(Key) -> bool) -> usize {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if before(Self::key(self.item(middle))) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// The indexes of the items with these keys.
    #[inline]
    fn within(&self, keys: &RangeInclusive<Key>) -> Range<usize> {
        self.search(|key| key < *keys.start())..self.search(|key| key <= *keys.end())
    }

    /// Cuts items into at least one page, all of about the same weight. Items with one key stay together.
    fn cut<'s, 'a>(items: &'s [Self::Item<'a>]) -> Vec<&'s [Self::Item<'a>]> {
        let total: usize = items.iter().map(|&item| Self::weight(item)).sum();
        let share = total.div_ceil(((total + Self::PAGE_WEIGHT / 2) / Self::PAGE_WEIGHT).max(1));
        let mut pages = Vec::new();
        let mut start = 0;
        let mut weight = 0;
        for (at, &item) in items.iter().enumerate() {
            if weight >= share && Self::key(item) != Self::key(items[at - 1]) {
                pages.push(&items[start..at]);
                start = at;
                weight = 0;
            }
            weight += Self::weight(item);
        }
        pages.push(&items[start..]);
        pages
    }
}
