//! Checking a store's sources: their positions against the ledger, and that each object has one.

use std::collections::BTreeMap;

use osmtide_model::{ObjectList, Result, Sequence};
use osmtide_replication::ledger::{Base, Entry, Event, Repair};

use crate::View;
use crate::sources::holding::HoldingReader;
use crate::sources::{Roster, SourceSet};

/// The sequence that the ledger last names for each source.
#[derive(Default)]
pub(super) struct Ledgered(BTreeMap<String, Option<Sequence>>);

impl Ledgered {
    pub fn note(&mut self, entry: Entry) {
        let Some(name) = entry.source else { return };
        match entry.event {
            Event::Base(Base { source, .. })
            | Event::Repair(Repair { source, .. })
            | Event::SourceAdded(Repair { source, .. }) => self.0.insert(name, source.claim.sequence),
            Event::Start(start) => self.0.insert(name, Some(start.sequence)),
            Event::Diff(diff) => self.0.insert(name, Some(diff.sequence)),
            Event::SourceRemoved(_) => self.0.remove(&name),
            _ => None,
        };
    }

    /// A source that was there before the second came may have no entry with its name.
    pub fn check(mut self, view: &View, roster: &Roster) -> Result<()> {
        let disagrees =
            |name: &str| view.pages.database.damage(format_args!("its ledger and its source {name} disagree"));
        for member in &roster.members {
            if self.0.remove(&member.info.name).is_some_and(|sequence| sequence != member.info.claim.sequence) {
                return Err(disagrees(&member.info.name));
            }
        }
        if roster.claim() != view.claim() {
            return Err(view.pages.database.damage("its newest revision and its sources disagree"));
        }
        self.0.keys().next().map_or(Ok(()), |name| Err(disagrees(name)))
    }
}

/// Checks that each object is held by one of the store's sources, and by no other.
pub(super) fn check_holders(
    view: &View,
    roster: &Roster,
    holding: &mut HoldingReader<'_>,
    list: &ObjectList,
) -> Result<()> {
    for id in list.iter().map(|object| object.id()) {
        let holders = holding.holders(id)?;
        if holders == SourceSet::NONE || holders.without(roster.everyone()) != SourceSet::NONE {
            return Err(view.pages.database.damage(format_args!("it does not know which source holds {id}")));
        }
    }
    Ok(())
}
