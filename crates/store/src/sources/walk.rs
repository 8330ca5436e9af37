//! Going through several sorted sets of objects side by side.

use osmtide_model::{ObjectId, ObjectList, ObjectRef, Result};

type Lists<'a> = Box<dyn Iterator<Item = Result<ObjectList>> + 'a>;

struct Strand<'a> {
    lists: Lists<'a>,
    list: ObjectList,
    at: usize,
}

impl Strand<'_> {
    fn head(&self) -> Option<ObjectRef<'_>> {
        (self.at < self.list.len()).then(|| self.list.get(self.at))
    }

    fn fill(&mut self) -> Result<()> {
        while self.at == self.list.len() {
            let Some(list) = self.lists.next() else { break };
            self.list = list?;
            self.at = 0;
        }
        Ok(())
    }
}

/// Visits each id that any of the sets has, in order.
pub(crate) struct IdUnion<'a> {
    strands: Vec<Strand<'a>>,
    id: Option<ObjectId>,
}

impl<'a> IdUnion<'a> {
    pub fn new(sets: impl IntoIterator<Item = Lists<'a>>) -> Self {
        let strand = |lists: Lists<'a>| Strand { lists: Box::new(lists.fuse()), list: ObjectList::default(), at: 0 };
        Self { strands: sets.into_iter().map(strand).collect(), id: None }
    }

    /// Moves to the next id.
    pub fn advance(&mut self) -> Result<Option<ObjectId>> {
        for strand in &mut self.strands {
            strand.at += usize::from(strand.head().is_some_and(|head| Some(head.id()) == self.id));
            strand.fill()?;
        }
        self.id = self.strands.iter().filter_map(Strand::head).map(ObjectRef::id).min();
        Ok(self.id)
    }

    /// The object with the present id in one of the sets.
    pub fn object_in(&self, set: usize) -> Option<ObjectRef<'_>> {
        self.strands[set].head().filter(|head| Some(head.id()) == self.id)
    }
}
