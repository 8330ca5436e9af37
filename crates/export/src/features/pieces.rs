//! From a view to text in pieces, each of which one core makes from start to end.
//!
//! A geometry is freed as soon as it is text, and no core waits for another.

use std::ops::Range;
use std::sync::Arc;

use osmtide_formats::Pipeline;
use osmtide_geometry::{Broken, Outcome};
use osmtide_model::{ObjectId, Result};
use osmtide_store::View;

use super::batch::OwnedChunk;
use super::layout::Row;
use super::writer::{TYPICAL_TEXT, write_row};
use crate::{Absences, Export, Exported, Feature, FeatureFormat, FeatureWriter, Layout};

/// About the number of nodes behind one piece.
const PIECE_COST: usize = 1 << 14;
const PIECES_PER_THREAD: usize = 8;

/// What a caller may want to know of some features before they are written.
#[derive(Debug, Default)]
pub struct Findings {
    /// Their number, with the broken ones.
    pub features: usize,
    /// Those that are broken.
    pub broken: Vec<(ObjectId, Broken)>,
}

impl Findings {
    /// Of these features.
    pub fn of(features: &[Feature<'_>]) -> Self {
        let mut findings = Self::default();
        features.iter().for_each(|feature| findings.add(feature));
        findings
    }

    fn add(&mut self, feature: &Feature<'_>) {
        self.features += 1;
        if let Outcome::Broken(reason) = feature.outcome {
            self.broken.push((feature.object.id(), reason));
        }
    }
}

/// Consecutive features.
#[derive(Default)]
pub(super) struct TextPiece {
    pub text: String,
    /// The counts of those in the text.
    pub valid: Exported,
    pub findings: Findings,
}

struct PieceMaker {
    export: Export,
    format: FeatureFormat,
    layout: Layout,
}

impl PieceMaker {
    fn make(&self, chunk: &OwnedChunk, objects: Range<usize>) -> Result<TextPiece> {
        let mut piece = TextPiece::default();
        piece.text.reserve(objects.len() * TYPICAL_TEXT);
        let mut lookup = chunk.parts().lookup();
        for object in chunk.objects(objects) {
            for feature in self.export.features_of(object, &mut lookup)?.iter().flatten() {
                piece.findings.add(feature);
                let Outcome::Valid(geometry) = &feature.outcome else { continue };
                piece.valid.count(feature);
                let unnumbered = Row { object, geometry: Some(geometry), number: 0 };
                write_row(&mut piece.text, unnumbered, self.format, &self.layout);
            }
        }
        Ok(piece)
    }
}

impl Export {
    /// Writes the features of a view. `check` is told of them first, and may refuse them.
    pub fn write_view(
        &self,
        view: &View,
        writer: &mut FeatureWriter,
        mut check: impl FnMut(&Findings) -> Result<()>,
    ) -> Result<Absences> {
        let Some((format, layout)) = writer.text_form() else {
            return self.of_view(view, |features| check(&Findings::of(features)).and_then(|()| writer.write(features)));
        };
        let maker = Arc::new(PieceMaker { export: self.clone(), format, layout });
        let mut pipeline = Pipeline::new(PIECES_PER_THREAD);
        let mut write = |piece: Result<TextPiece>| {
            let piece = piece?;
            check(&piece.findings)?;
            writer.write_piece(&piece)
        };
        let absences = self.each_chunk(view, |chunk| {
            let chunk = Arc::new(chunk);
            for objects in chunk.ranges(PIECE_COST) {
                if pipeline.is_full() {
                    pipeline.pop().map_or(Ok(()), &mut write)?;
                }
                let maker = Arc::clone(&maker);
                let chunk = Arc::clone(&chunk);
                pipeline.push(move || maker.make(&chunk, objects));
            }
            Ok(())
        })?;
        std::iter::from_fn(|| pipeline.pop()).try_for_each(write)?;
        if writer.exported().total() == 0 { self.with_region_checked(view, absences) } else { Ok(absences) }
    }
}
