//! The first pass of an import: objects into pages, and their references into sorters.

use osmtide_formats::{OrderCheck, Pipeline, Survey};
use osmtide_model::merge::Keep;
use osmtide_model::{ByType, ObjectList, ObjectType, Result};

use super::fill::Filler;
use crate::derive::{GatheredReferences, ListReferences};
use crate::page::{Key, Packed, PageContent, Pages, Table};

/// What becomes of one list of the file.
#[derive(Default)]
struct PackedList {
    survey: Survey,
    counts: ByType,
    pages: Vec<(ObjectType, Key, Packed)>,
    references: ListReferences,
}

/// `name` is what errors call the lists.
pub(super) fn write(
    pages: &Pages,
    lists: impl Iterator<Item = Result<ObjectList>>,
    name: &str,
    references: &mut GatheredReferences,
) -> Result<ByType> {
    let mut fillers = ObjectType::ALL.map(|kind| Filler::new(pages, Table::Objects(kind)));
    let mut order = OrderCheck::new(Keep::Current);
    let mut counts = ByType::default();
    let mut jobs = lists.map(|list| move || list.map(|list| PackedList::of(&list)));
    let mut pipeline = Pipeline::new(2);
    while let Some(part) = pipeline.next_from(&mut jobs) {
        let part = part?.and_then(|part| order.append(part.survey).map(|()| part)).map_err(|error| error.at(name))?;
        counts += part.counts;
        part.pages.into_iter().try_for_each(|(kind, first, packed)| fillers[kind as usize].push(first, packed))?;
        references.add(part.references)?;
    }
    fillers.into_iter().try_for_each(Filler::finish::<ObjectList>)?;
    Ok(counts)
}

impl PackedList {
    fn of(list: &ObjectList) -> Result<Self> {
        let mut order = OrderCheck::new(Keep::Current);
        order.check(list)?;
        let mut part = Self { survey: order.survey(), references: ListReferences::of(list), ..Self::default() };
        for objects in list.items(0..list.len()).chunk_by(|a, b| a.id().kind == b.id().kind) {
            let kind = objects[0].id().kind;
            *part.counts.get_mut(kind) += objects.len() as u64;
            let pages = ObjectList::cut(objects).into_iter();
            part.pages.extend(pages.map(|page| (kind, ObjectList::key(page[0]), Packed::new::<ObjectList>(page))));
        }
        Ok(part)
    }
}
