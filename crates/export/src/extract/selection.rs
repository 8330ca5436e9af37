//! A choice of objects, and writing it.

use osmtide_formats::{Attributes, Writer};
use osmtide_model::{ByType, IdSet, ObjectList, ObjectRef, ObjectType, Progress, Result, StringId, TagFilter};
use osmtide_store::View;

use crate::scope::{Lists, fetch};
use crate::source::{Dataset, Part, Piece, Share};

/// Some objects of one source. It takes about a bit for each id where ids are dense, and two bytes where not.
pub struct Selection {
    /// In a history, all versions of these. Some may be references that the source lacks.
    pub(super) ids: IdSet,
    pub(super) request: Request,
    /// The types of which `ids` need not list what was requested, since that is decided as a file is written.
    pub(super) undecided: [bool; 3],
}

/// What was asked for, as opposed to what that refers to.
pub(super) enum Request {
    All,
    Matching(TagFilter),
    NotMatching(TagFilter),
    Named(IdSet),
}

impl Request {
    #[inline]
    pub fn names(&self, object: ObjectRef<'_>) -> bool {
        match self {
            Self::All => true,
            Self::Matching(filter) => filter.matches(object),
            Self::NotMatching(filter) => !filter.matches(object),
            Self::Named(ids) => ids.contains(object.id()),
        }
    }
}

/// What is taken off objects as they are written.
#[derive(Clone, Copy, Debug)]
pub struct Removals {
    /// These attributes, off every object.
    pub clean: Attributes,
    /// The tags, off objects that are there only because others refer to them.
    pub bare_references: bool,
}

impl Default for Removals {
    fn default() -> Self {
        Self { clean: Attributes::NONE, bare_references: false }
    }
}

/// What one selection takes of a piece.
struct Taken {
    piece: Piece,
    indexes: Vec<u32>,
    counts: ByType,
}

impl Selection {
    /// Every object.
    pub fn all() -> Self {
        Self { ids: IdSet::default(), request: Request::All, undecided: [true; 3] }
    }

    pub(super) fn of_ids(ids: IdSet) -> Self {
        Self { ids, request: Request::All, undecided: [false; 3] }
    }

    /// The ids of a selection from a view, or `None` if it is the whole view.
    pub fn ids(&self) -> Option<&IdSet> {
        (self.undecided == [false; 3]).then_some(&self.ids)
    }

    /// The objects of a selection from this view, in order and in bounded memory.
    pub(super) fn into_lists(self, view: &View) -> Lists<'_> {
        if self.ids().is_none() { Box::new(view.scan()) } else { fetch(view, self.ids.into_ids()) }
    }

    /// Writes the objects in the source's order, and counts them.
    pub fn write(
        &self,
        source: Dataset<'_>,
        edits: Removals,
        writer: &mut Writer,
        progress: &Progress,
    ) -> Result<ByType> {
        Ok(Self::write_each(std::slice::from_ref(self), source, edits, std::slice::from_mut(writer), progress)?[0])
    }

    /// Writes each selection to its writer, in one pass.
    pub fn write_each(
        selections: &[Self],
        source: Dataset<'_>,
        edits: Removals,
        writers: &mut [Writer],
        progress: &Progress,
    ) -> Result<Vec<ByType>> {
        let mut union = IdSet::default();
        let ids = match selections {
            [only] => &only.ids,
            _ => {
                selections.iter().for_each(|selection| union |= &selection.ids);
                &union
            }
        };
        let is_undecided = |kind: ObjectType| selections.iter().any(|selection| selection.undecided[kind as usize]);
        let part = Part(ObjectType::ALL.map(|kind| if is_undecided(kind) { Share::All } else { Share::Ids(ids) }));

        let choose = |piece: Piece| {
            let piece = cleaned(piece, edits.clean);
            Vec::from_iter(selections.iter().map(|selection| selection.take(&piece, edits)))
        };
        let mut written = vec![ByType::default(); selections.len()];
        source.read(part, choose, |all_taken| {
            for ((taken, writer), written) in all_taken.iter().zip(&mut *writers).zip(&mut written) {
                taken.piece.write(&taken.indexes, writer)?;
                *written += taken.counts;
            }
            // A file reports its own progress.
            if let Dataset::View(_) = source {
                progress.report("writing", written[0].total(), selections[0].ids.len());
            }
            Ok(())
        })?;
        Ok(written)
    }

    #[inline]
    fn holds(&self, object: ObjectRef<'_>) -> bool {
        let id = object.id();
        (self.undecided[id.kind as usize] && self.request.names(object)) || self.ids.contains(id)
    }

    fn take(&self, piece: &Piece, edits: Removals) -> Taken {
        let mut indexes = Vec::new();
        let mut counts = ByType::default();
        for (index, object) in (0..).zip(piece.list.iter()).filter(|&(_, object)| self.holds(object)) {
            indexes.push(index);
            *counts.get_mut(object.id().kind) += 1;
        }
        let objects = indexes.iter().map(|&index| piece.list.get(index as usize));
        let loses_tags = |object: ObjectRef<'_>| !object.tag_ids().is_empty() && !self.request.names(object);
        if !edits.bare_references || !objects.clone().any(loses_tags) {
            return Taken { piece: piece.clone(), indexes, counts };
        }
        let mut list = ObjectList::default();
        objects.for_each(|object| if loses_tags(object) { push_bare(&mut list, object) } else { list.push(object) });
        Taken { indexes: Vec::from_iter(0..list.len() as u32), piece: list.into(), counts }
    }
}

fn cleaned(piece: Piece, clean: Attributes) -> Piece {
    if clean == Attributes::NONE {
        return piece;
    }
    let mut list = std::sync::Arc::unwrap_or_clone(piece.list);
    clean.remove_from(&mut list);
    list.into()
}

/// Copies an object without its tags.
fn push_bare(list: &mut ObjectList, object: ObjectRef<'_>) {
    list.add_packed_way_nodes(object.way_nodes().packed());
    list.add_way_locations(object.way_locations().to_vec());
    for (member, role) in object.members() {
        let role = if role.is_empty() { StringId::EMPTY } else { list.add_string(role) };
        list.add_member(member, role);
    }
    let user = list.add_user(object.user());
    list.finish_object(object.id(), *object.meta(), user, object.location());
}
