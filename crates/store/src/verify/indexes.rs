//! Comparing the stored indexes with those derived from the objects.

use osmtide_model::{Error, ObjectList, ObjectType, Result};

use crate::View;
use crate::derive::{Index, Indexes, Places};
use crate::page::{Key, PageContent, Pages, Pair, Pairs, Table, id_of, sorted};
use crate::place::Place;

pub(super) struct Checker<'a>(pub &'a View);

impl Indexes for Checker<'_> {
    fn open(&self, table: Table) -> Box<dyn Index + '_> {
        if table == Table::Tags && !self.0.has_tag_index() {
            return Box::new(Absent);
        }
        Box::new(StoredIndex::new(&self.0.pages, table))
    }

    /// The stored places, which may be larger than need be. Each must be of an object that exists.
    fn places<'a>(&'a self, kind: ObjectType, smallest: Places<'a>) -> Places<'a> {
        let mut stored = StoredIndex::new(&self.0.pages, Table::Places(kind));
        let mut existing = each_of::<ObjectList, _>(&self.0.pages, Table::Objects(kind), ObjectList::key);
        let mut smallest = smallest.peekable();
        let mut next = move || {
            let Some((key, place)) = stored.pairs.next().transpose()?.map(|(key, place)| (key, Place(place))) else {
                return smallest.next().transpose()?.map_or(Ok(None), |(key, _)| Err(stored.disagrees(key)));
            };
            let needed = smallest.next_if(|next| next.as_ref().map_or(true, |next| next.0 <= key)).transpose()?;
            if let Some((at, _)) = needed.filter(|&(at, needed)| at != key || !place.covers(needed.bounds())) {
                return Err(stored.disagrees(at));
            }
            let object = existing.find(|at| at.as_ref().map_or(true, |&at| at >= key)).transpose()?;
            if object == Some(key) { Ok(Some((key, place))) } else { Err(stored.disagrees(key)) }
        };
        Box::new(std::iter::from_fn(move || next().transpose()))
    }
}

impl Checker<'_> {
    /// Checks that each relation's place covers those of its member relations.
    pub fn check_member_relations(&self) -> Result<()> {
        self.0.pages.scan::<Pairs>(Table::Memberships(ObjectType::Relation)).try_for_each(|pairs| {
            let pairs = pairs?.0;
            let keys = sorted(pairs.iter().flat_map(|&(member, parent)| [member, parent]));
            let places =
                self.0.pages.places(&Vec::from_iter(keys.iter().map(|&key| id_of(ObjectType::Relation, key))))?;
            let place = |key: Key| places[keys.binary_search(&key).ok()?];
            let is_covered = |&&(member, parent): &&Pair| {
                place(member).is_none_or(|inner| place(parent).is_some_and(|outer| outer.covers(inner.bounds())))
            };
            let wrong = pairs.iter().find(|pair| !is_covered(pair));
            wrong.map_or(Ok(()), |&(_, parent)| {
                Err(disagrees(&self.0.pages, Table::Places(ObjectType::Relation), parent))
            })
        })
    }
}

/// An index that the revision does not have.
struct Absent;

impl Index for Absent {
    fn push(&mut self, _: Pair) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// An index as the store has it.
struct StoredIndex<'a> {
    pages: &'a Pages,
    table: Table,
    pairs: Box<dyn Iterator<Item = Result<Pair>> + 'a>,
}

impl<'a> StoredIndex<'a> {
    fn new(pages: &'a Pages, table: Table) -> Self {
        Self { pages, table, pairs: Box::new(each_of::<Pairs, _>(pages, table, |pair| pair)) }
    }

    fn disagrees(&self, key: Key) -> Error {
        disagrees(self.pages, self.table, key)
    }
}

impl Index for StoredIndex<'_> {
    fn push(&mut self, pair: Pair) -> Result<()> {
        match self.pairs.next().transpose()? {
            Some(stored) if stored == pair => Ok(()),
            stored => Err(self.disagrees(stored.map_or(pair, |stored| stored.min(pair)).0)),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.pairs.next().transpose()?.map_or(Ok(()), |(key, _)| Err(self.disagrees(key)))
    }
}

/// What `read` makes of each item of a table.
fn each_of<C: PageContent, T>(
    pages: &Pages,
    table: Table,
    read: fn(C::Item<'_>) -> T,
) -> impl Iterator<Item = Result<T>> {
    pages.scan::<C>(table).flat_map(move |content| match content {
        Ok(content) => (0..content.len()).map(|at| Ok(read(content.item(at)))).collect(),
        Err(error) => vec![Err(error)],
    })
}

fn disagrees(pages: &Pages, table: Table, key: Key) -> Error {
    pages.database.damage(format_args!("the index {} does not agree with the objects at {key}", table.name()))
}

#[cfg(test)]
mod tests {
    use osmtide_model::{ErrorKind, Progress};

    use super::*;
    use crate::budget::Budget;
    use crate::database::Database;
    use crate::page::{Frame, Packed};
    use crate::{ImportOptions, Store, import};

    const TOWN: &str = "n1 x1 y1 Ta=b\nn2 x2 y2\nw1 Nn1,n2\nr1 Mn1@,w1@\nr2 Mr1@\n";

    /// A fault of the program itself would leave pages that are whole, and wrong.
    #[test]
    fn a_pair_too_few_too_many_or_changed_is_found_in_every_index() {
        let edits: [fn(&mut Vec<Pair>); 3] =
            [|pairs| pairs.truncate(pairs.len() - 1), |pairs| pairs.push((1 << 50, 9)), |pairs| pairs[0].1 ^= 1 << 40];
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("town.opl");
        let store = folder.path().join("town.tide");
        std::fs::write(&file, TOWN).unwrap();
        import(&file, &store, &ImportOptions::default()).unwrap();
        let pages = Pages::new(Database::open_to_write(&store).unwrap(), None, Budget::default());
        let verify_with = |table, pairs: &[Pair]| {
            let packed = Packed::new::<Pairs>(pairs);
            pages.put(&Frame::new(table, Key::MIN..=Key::MAX, 0, packed)).unwrap();
            Store::open(&store).unwrap().verify(&Progress::default())
        };
        for table in Table::all().filter(|table| !matches!(table, Table::Objects(_))) {
            let right = pages.page::<Pairs>(table, 0).unwrap().content.0.clone();
            for edit in edits {
                let mut wrong = right.clone();
                edit(&mut wrong);
                assert_eq!(verify_with(table, &wrong).unwrap_err().kind(), ErrorKind::Damage, "{table:?}");
            }
            verify_with(table, &right).unwrap();
        }
    }
}
