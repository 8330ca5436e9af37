//! Adding, repairing and removing a source. Each says anew what that one source holds, in one revision.

use std::path::{Path, PathBuf};

use osmtide_model::{Bounds, ByType, Difference, Error, ObjectList, ObjectRef, Progress, Result, StreamUrl, merge};
use osmtide_replication::ledger::{Event, Provenance, Removal, Repair};
use osmtide_replication::{
    ClaimedPosition, EachDifference, Replica, SourceInfo, find_source, push_replacement, source_name,
};

use super::holding::{HoldingReader, HoldingWriter};
use super::{IdUnion, Roster, SourceSet};
use crate::import::SnapshotFile;
use crate::page::Table;
use crate::{StoreReplica, View};

/// A snapshot that is to become a source.
#[derive(Clone, Debug, Default)]
pub struct NewSource {
    /// The file.
    pub file: PathBuf,
    /// The source's name, if not that of the file.
    pub name: Option<String>,
    /// Where a fresh snapshot can be had.
    pub snapshot: Option<String>,
    /// Its stream, if not the one in the file's header.
    pub server: Option<StreamUrl>,
}

impl NewSource {
    pub(crate) fn info(&self, claim: ClaimedPosition) -> SourceInfo {
        SourceInfo {
            name: self.name.clone().unwrap_or_else(|| source_name(&self.file)),
            claim: ClaimedPosition { server: self.server.clone().or(claim.server), ..claim },
            snapshot: self.snapshot.clone(),
        }
    }
}

type Lists<'a> = Box<dyn Iterator<Item = Result<ObjectList>> + 'a>;

/// What becomes of one object when a source's snapshot does or does not have it.
struct Outcome<'a> {
    old: Option<ObjectRef<'a>>,
    new: Option<ObjectRef<'a>>,
    holders: SourceSet,
}

impl<'a> Outcome<'a> {
    fn new(old: Option<ObjectRef<'a>>, held_by: SourceSet, source: SourceSet, given: Option<ObjectRef<'a>>) -> Self {
        let others = if old.is_some() { held_by.without(source) } else { SourceSet::NONE };
        let holders = if given.is_some() { others.with(source) } else { others };
        let new = merge::winner(old.into_iter().chain(given)).filter(|_| holders != SourceSet::NONE);
        Self { old, new, holders }
    }

    fn difference(&self) -> Option<Difference<'a>> {
        match (self.old, self.new) {
            (Some(old), Some(new)) => (old != new).then_some(Difference::Different { old, new }),
            (Some(old), None) => Some(Difference::OnlyOld(old)),
            (None, new) => new.map(Difference::OnlyNew),
        }
    }
}

/// What a change of a source did to the store.
#[derive(Default)]
pub(crate) struct Counts {
    created: ByType,
    modified: ByType,
    deleted: ByType,
}

impl StoreReplica {
    /// Adds a source. The store gains the objects that it lacked, and the versions that are higher than its own.
    pub fn add_source(&mut self, new: &NewSource, progress: &Progress) -> Result<Repair> {
        if self.settings()?.region.is_some() {
            let message = format!("{} is kept to a region, and so can have only one source", self.path().display());
            return Err(Error::usage(message).with_hint("make it forget the region with `osmtide update --no-region`"));
        }
        let file = SnapshotFile::open(&new.file, None, self.path(), progress)?;
        let reader = file.read_in_order()?;
        let info = new.info(file.claim()?);
        let mut roster = self.roster.clone();
        if roster.members[0].info.claim.timestamp.is_none() {
            roster.members[0].info.claim.timestamp = self.newest_object(progress)?;
        }
        let index = roster.admit(info.clone(), reader.header().bounds.map(Bounds::from))?;

        let lists = reader.checking_order(merge::Keep::Current);
        let Counts { created, modified, deleted } = self.stage_source(&roster, index, Box::new(lists))?;
        let source = Provenance::new(&file.name, file.digest, info.claim);
        let entry = Repair { source, forced: false, automatic: false, created, modified, deleted };
        self.commit_roster(roster, vec![(Some(info.name), Event::SourceAdded(entry.clone()))])?;
        Ok(entry)
    }

    /// Fails if it has a source of this name.
    pub fn refuse_taken_name(&self, name: &str) -> Result<()> {
        self.roster.refuse_taken_name(name)
    }

    /// Removes the source with this name, snapshot or stream, and the objects that no other holds. Gives its name.
    pub fn remove_source(&mut self, wanted: &str) -> Result<(String, Removal)> {
        let index = find_source(self.path(), &self.sources(), wanted)?;
        let mut roster = self.roster.clone();
        let name = roster.members[index].info.name.clone();
        if !roster.has_several() {
            return Err(Error::usage(format_args!("{name} is the only source of {}", self.path().display()))
                .with_hint("add another first, or remove the store"));
        }
        let removal = Removal { deleted: self.stage_source(&roster, index, Box::new(std::iter::empty()))?.deleted };
        roster.members.remove(index);
        self.commit_roster(roster, vec![(Some(name.clone()), Event::SourceRemoved(removal))])?;
        Ok((name, removal))
    }

    /// Makes a repair act on the source with this name or, without one, on the source that `snapshot` is plainly of.
    pub fn choose_source(&mut self, wanted: Option<&str>, snapshot: &Path, server: Option<&StreamUrl>) -> Result<()> {
        let sources = self.sources();
        let find = |wanted: &str| find_source(self.path(), &sources, wanted);
        let index = match wanted {
            Some(wanted) => find(wanted)?,
            None if !self.roster.has_several() => 0,
            None => {
                let by_stream = server.and_then(|server| find(server.as_str()).ok());
                by_stream.or_else(|| find(&source_name(snapshot)).ok()).ok_or_else(|| {
                    let names = Vec::from_iter(sources.iter().map(|source| source.name.as_str())).join(", ");
                    Error::usage(format_args!("cannot tell which source {} is a snapshot of", snapshot.display()))
                        .with_hint(format_args!("name one with --source: {names}"))
                })?
            }
        };
        self.chosen = self.roster.has_several().then_some(index);
        Ok(())
    }

    /// Gives `each` what would differ in the store if a source held these objects.
    pub(crate) fn compare_source(&self, index: usize, lists: Lists<'_>, each: &mut EachDifference<'_>) -> Result<()> {
        let view = self.committed()?;
        each_outcome(&view, &self.roster, self.roster.members[index].alone(), lists, |outcome| {
            outcome.difference().map_or(Ok(()), &mut *each)
        })
    }

    /// Stages that the source at `index` of the coming roster holds these objects, and no others.
    pub(crate) fn stage_source(&mut self, coming: &Roster, index: usize, lists: Lists<'_>) -> Result<Counts> {
        let view = self.committed()?;
        let roster = self.roster.clone();
        let mut counts = Counts::default();
        let mut objects = ObjectList::default();
        let mut holding = HoldingWriter::default();
        let staged = self.stage_with(|writer| {
            if !roster.was_shared {
                writer.begin_sharing()?;
            }
            each_outcome(&view, &roster, coming.members[index].alone(), lists, |outcome| {
                let Some(id) = outcome.old.or(outcome.new).map(ObjectRef::id) else { return Ok(()) };
                if objects.memory() > view.buffer_size() {
                    writer.replace(&std::mem::take(&mut objects))?;
                }
                if holding.len() > view.chunk_length() && holding.is_complete_before(id) {
                    writer.set_holding(std::mem::take(&mut holding))?;
                }
                if outcome.new.is_some() {
                    holding.push(id, outcome.holders);
                }
                if let Some(difference) = outcome.difference() {
                    counts.note(difference);
                    push_replacement(&mut objects, difference);
                }
                Ok(())
            })?;
            writer.replace(&objects)?;
            writer.set_holding(holding)?;
            writer.finish()
        });
        staged.map(|_| counts)
    }
}

impl Counts {
    fn note(&mut self, difference: Difference<'_>) {
        let count = match difference {
            Difference::OnlyNew(_) => &mut self.created,
            Difference::Different { .. } => &mut self.modified,
            Difference::OnlyOld(_) => &mut self.deleted,
        };
        *count.get_mut(difference.id().kind) += 1;
    }
}

/// Goes through the objects of the store and of `source`'s snapshot.
fn each_outcome(
    view: &View,
    roster: &Roster,
    source: SourceSet,
    snapshot: Lists<'_>,
    mut each: impl FnMut(Outcome<'_>) -> Result<()>,
) -> Result<()> {
    let mut walk = IdUnion::new([Box::new(view.scan()) as Lists<'_>, snapshot]);
    let mut holding = HoldingReader::new(&view.pages);
    while let Some(id) = walk.advance()? {
        let old = walk.object_in(0);
        let held_by = if roster.is_shared && old.is_some() { holding.holders(id)? } else { roster.everyone() };
        each(Outcome::new(old, held_by, source, walk.object_in(1)))?;
    }
    Ok(())
}

impl crate::write::PageWriter<'_> {
    /// Puts the gathered pairs in place of those that their buckets have.
    pub(crate) fn set_holding(&mut self, gathered: HoldingWriter) -> Result<()> {
        let mut toggled = self.pages.pairs(Table::Holding, &gathered.buckets)?;
        toggled.extend(gathered.pairs);
        self.toggle(Table::Holding, toggled)
    }
}
