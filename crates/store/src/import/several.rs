//! The snapshots of several sources as one sorted set of objects, with a note of who holds each.

use osmtide_formats::Reader;
use osmtide_model::merge::{self, Keep};
use osmtide_model::{Doubts, ObjectList, Result};

use crate::page::Pages;
use crate::sources::holding::HoldingWriter;
use crate::sources::{IdUnion, SourceSet};
use crate::write::PageWriter;

const LIST_LENGTH: usize = 8000;

/// Each object once, at its highest version. The reader at an index is the source in that slot.
pub(super) fn merged<'a>(
    pages: &'a Pages,
    readers: Vec<Reader>,
) -> Result<impl Iterator<Item = Result<ObjectList>> + 'a> {
    let slots = 0..readers.len() as u8;
    let mut walk = IdUnion::new(readers.into_iter().map(|reader| Box::new(reader.checking_order(Keep::Current)) as _));
    let mut writer = PageWriter::new(pages, None);
    writer.begin_sharing()?;
    let mut holding = HoldingWriter::default();
    let mut conflicts = Doubts::default();
    let mut next_list = move || {
        let mut list = ObjectList::default();
        while list.len() < LIST_LENGTH {
            let Some(id) = walk.advance()? else {
                writer.set_holding(std::mem::take(&mut holding))?;
                std::mem::take(&mut conflicts)
                    .warn("differs between files at the same version; the later file's is kept");
                break;
            };
            if holding.len() > pages.budget.chunk() && holding.is_complete_before(id) {
                writer.set_holding(std::mem::take(&mut holding))?;
            }
            let holders = slots.clone().filter(|&slot| walk.object_in(slot.into()).is_some());
            holding.push(id, holders.map(SourceSet::of).fold(SourceSet::NONE, SourceSet::with));
            let versions = slots.clone().filter_map(|slot| walk.object_in(slot.into()));
            let Some(winner) = merge::winner(versions.clone()) else { continue };
            if versions.clone().nth(1).is_some() && versions.into_iter().any(|other| merge::conflict(other, winner)) {
                conflicts.note(id);
            }
            list.push(winner);
        }
        Ok(Some(list).filter(|list| !list.is_empty()))
    };
    Ok(std::iter::from_fn(move || next_list().transpose()))
}
