//! Filling an empty table from its first key to its last.

use osmtide_formats::Pipeline;
use osmtide_model::Result;

use crate::derive::{Index, Indexes};
use crate::page::{Frame, Key, Packed, PageContent, Pages, Pair, Pairs, Table};

/// The pairs that are packed at a time.
const PAIRS_AT_ONCE: usize = 1 << 15;

/// Stores each page once the next one shows where its keys end.
pub(super) struct Filler<'a> {
    pages: &'a Pages,
    table: Table,
    waiting: Option<(Key, Packed)>,
}

impl<'a> Filler<'a> {
    pub fn new(pages: &'a Pages, table: Table) -> Self {
        Self { pages, table, waiting: None }
    }

    /// Adds the page whose first item has this key.
    pub fn push(&mut self, mut first: Key, packed: Packed) -> Result<()> {
        match self.waiting.take() {
            Some((start, packed)) => self.put(start, first - 1, packed)?,
            None => first = Key::MIN,
        }
        self.waiting = Some((first, packed));
        Ok(())
    }

    pub fn finish<C: PageContent>(mut self) -> Result<()> {
        let (start, packed) = self.waiting.take().unwrap_or_else(|| (Key::MIN, Packed::new::<C>(&[])));
        self.put(start, Key::MAX, packed)
    }

    fn put(&self, first: Key, last: Key, packed: Packed) -> Result<()> {
        self.pages.put(&Frame::new(self.table, first..=last, 0, packed))
    }
}

/// Writes derived indexes into a new store.
pub(crate) struct NewIndexes<'a>(pub &'a Pages);

impl Indexes for NewIndexes<'_> {
    fn open(&self, table: Table) -> Box<dyn Index + '_> {
        Box::new(PairFiller { filler: Filler::new(self.0, table), pairs: Vec::new(), packing: Pipeline::new(2) })
    }
}

struct PairFiller<'a> {
    filler: Filler<'a>,
    pairs: Vec<Pair>,
    packing: Pipeline<Vec<(Key, Packed)>>,
}

impl PairFiller<'_> {
    fn flush(&mut self) -> Result<()> {
        if self.packing.is_full() {
            self.store_oldest()?;
        }
        let pairs = std::mem::take(&mut self.pairs);
        let pack = |page: &[Pair]| Some((page.first()?.0, Packed::new::<Pairs>(page)));
        self.packing.push(move || Pairs::cut(&pairs).into_iter().filter_map(pack).collect());
        Ok(())
    }

    /// Tells whether any pages were being packed.
    fn store_oldest(&mut self) -> Result<bool> {
        let Some(pages) = self.packing.pop() else { return Ok(false) };
        pages.into_iter().try_for_each(|(first, packed)| self.filler.push(first, packed))?;
        Ok(true)
    }
}

impl Index for PairFiller<'_> {
    fn push(&mut self, pair: Pair) -> Result<()> {
        if self.pairs.len() >= PAIRS_AT_ONCE && self.pairs.last().is_some_and(|last| last.0 != pair.0) {
            self.flush()?;
        }
        self.pairs.push(pair);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        while self.store_oldest()? {}
        self.filler.finish::<Pairs>()
    }
}
