//! Changing pages: objects, then their indexes, each with the record in the feed that undoes it.

mod diff;
mod indexes;
mod objects;
mod places;
mod shared;
mod tags;

use std::collections::BTreeSet;
use std::ops::Range;

use osmtide_model::{IdSet, Result};
use rayon::prelude::*;

use crate::page::{Frame, Packed, Page, PageContent, Pages, Pair, Pairs, Table, sorted};
use crate::query::Reference;
use crate::sources::SourceSet;

/// Writes one diff, or part of a repair, in the transaction that the connection of `pages` has open.
pub(crate) struct PageWriter<'a> {
    pub pages: &'a Pages,
    /// The source whose diff it writes, if the store has to know who holds what.
    pub source: Option<SourceSet>,
    /// The number of the feed's last record. An import has no feed.
    pub feed_end: Option<i64>,
    /// Nodes without tags that are in no way so far. A later part may bring their ways, so they are filed last.
    loose_nodes: IdSet,
    /// The references to missing objects that the parts so far have made.
    dangling: BTreeSet<Reference>,
}

/// What takes the place of one page.
struct Rewritten {
    /// The record that leads back from the pieces to the page.
    undo: Frame,
    /// For a split of objects, a record that only names those that were touched.
    touched: Option<Frame>,
    pieces: Vec<Frame>,
}

impl<'a> PageWriter<'a> {
    pub fn new(pages: &'a Pages, feed_end: Option<i64>) -> Self {
        Self { pages, source: None, feed_end, loose_nodes: IdSet::default(), dangling: BTreeSet::new() }
    }

    /// Applies `change` to a table. `undo` has the same keys, and takes the table back.
    fn write<C: PageContent>(&mut self, table: Table, change: &C, undo: &C) -> Result<()> {
        let mut next = 0;
        let mut touched = Vec::new();
        while next < change.len() {
            // So many items touch at most so many pages. The items of the last key stay together.
            let last = C::key(change.item(change.len().min(next + 4 * self.pages.budget.batch()) - 1));
            let start = next;
            let end = change.search(|key| key <= last);
            self.pages.visit::<C>(
                table,
                end - start,
                |at| C::key(change.item(start + at)),
                |page, share| touched.push((page.clone(), start + share.start..start + share.end)),
            )?;
            let rewritten: Vec<_> =
                touched.par_drain(..).map(|(page, share)| rewrite(table, &page, change, undo, share)).collect();
            for Rewritten { undo, touched, pieces } in rewritten {
                touched.iter().try_for_each(|record| self.record(record).map(drop))?;
                let undo = self.record(&undo)?;
                pieces.into_iter().try_for_each(|piece| self.pages.put(&Frame { undo, ..piece }))?;
            }
            next = end;
        }
        Ok(())
    }

    /// Appends to the feed, and gives the record's number.
    fn record(&mut self, frame: &Frame) -> Result<i64> {
        let Some(number) = &mut self.feed_end else { return Ok(0) };
        *number += 1;
        self.pages.database.execute("INSERT INTO feed VALUES (?, ?)", (*number, frame.seal(*number)))?;
        Ok(*number)
    }

    /// Adds each pair that an index lacks, and removes each that it has. A pair that is given twice stays as it is.
    pub fn toggle(&mut self, table: Table, mut pairs: Vec<Pair>) -> Result<()> {
        pairs.sort_unstable();
        let change = Pairs(pairs.chunk_by(Pair::eq).filter(|same| same.len() % 2 == 1).map(|same| same[0]).collect());
        self.write(table, &change, &change)
    }

    /// Makes an index have the `wanted` pairs and lack the other `doubtful` ones, whichever of them it has now.
    fn settle(&mut self, table: Table, doubtful: Vec<Pair>, wanted: Vec<Pair>) -> Result<()> {
        let all = sorted(doubtful.into_iter().chain(wanted.iter().copied()));
        let mut toggled = wanted;
        self.pages.visit::<Pairs>(
            table,
            all.len(),
            |at| all[at].0,
            |page, share| toggled.extend(all[share].iter().filter(|pair| page.content.0.binary_search(pair).is_ok())),
        )?;
        self.toggle(table, toggled)
    }
}

/// Applies a page's `share` of the change, and splits the page if it has grown too much.
fn rewrite<C: PageContent>(table: Table, page: &Page<C>, change: &C, undo: &C, share: Range<usize>) -> Rewritten {
    let before = page.content.items(0..page.content.len());
    let after = C::apply(&before, &change.items(share.clone()));
    let cuts = C::cut(&after);
    let start = |at: usize| if at == 0 { *page.keys.start() } else { C::key(cuts[at][0]) };
    let end = |at: usize| if at + 1 < cuts.len() { start(at + 1) - 1 } else { *page.keys.end() };
    let piece = |(at, items): (usize, &&[_])| Frame::new(table, start(at)..=end(at), 0, Packed::new::<C>(items));
    let pieces = Vec::from_iter(cuts.iter().enumerate().map(piece));

    let record = |link, items: &[_]| Frame::new(table, page.keys.clone(), link, Packed::new::<C>(items));
    if pieces.len() == 1 {
        return Rewritten { undo: record(page.undo, &undo.items(share)), touched: None, pieces };
    }
    let touched = matches!(table, Table::Objects(_)).then(|| record(0, &undo.items(share)));
    Rewritten { undo: Frame { was_split: true, ..record(page.undo, &before) }, touched, pieces }
}
