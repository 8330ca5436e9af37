//! A view or a sorted file, read once from start to end.

use std::sync::Arc;

use osmtide_formats::{Header, Input, OrderCheck, PbfFile, Pipeline, Reader};
use osmtide_model::merge::Keep;
use osmtide_model::{Progress, Result};
use osmtide_store::View;

use super::file::open_by_block;
use super::{Dataset, Piece};

type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece>> + 'a>;

/// All objects of a view or a file, for work that needs one pass. So a pipe needs no temporary file.
pub struct OnePass<'a> {
    name: String,
    header: Header,
    pieces: Pieces<'a>,
}

impl<'a> OnePass<'a> {
    /// A view, which messages call `name`.
    pub fn of_view(view: &'a View, name: String) -> Self {
        let pieces = Box::new(view.scan().map(|list| list.map(Piece::from)));
        Self { name, header: Dataset::View(view).header(), pieces }
    }

    /// Opens a file.
    pub fn open(input: &Input, progress: &Progress) -> Result<Self> {
        let name = input.name();
        if let Some(pbf) = open_by_block(input)? {
            return Ok(Self { name, header: pbf.header().clone(), pieces: blocks(pbf, progress.clone()) });
        }
        let reader = Reader::open(input)?.with_progress(progress);
        let header = reader.header().clone();
        Ok(Self { name, header, pieces: Box::new(reader.map(|list| list.map(Piece::from))) })
    }

    /// Its name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Its pieces, none of them empty. It fails unless they are sorted, with each object or each version once.
    pub(crate) fn sorted_pieces(self, keep: Keep) -> Pieces<'a> {
        let Self { name, pieces, .. } = self;
        let mut order = OrderCheck::new(keep);
        let checked = pieces.map(move |piece| {
            let piece = piece?;
            order.check(&piece.list).map_err(|error| error.at(&name))?;
            Ok(piece)
        });
        Box::new(checked.filter(|piece| !piece.as_ref().is_ok_and(|piece| piece.list.is_empty())))
    }
}

fn blocks(pbf: PbfFile, progress: Progress) -> Pieces<'static> {
    let count = pbf.block_count();
    let mut jobs = (0..count).map(move |index| {
        progress.report("reading", index as u64, count as u64);
        let pbf = pbf.clone();
        move || Ok(Piece { list: Arc::new(pbf.read_block(index)?), block: Some((pbf, index)) })
    });
    let mut pipeline = Pipeline::new(2);
    Box::new(std::iter::from_fn(move || pipeline.next_from(&mut jobs)))
}
