//! Several sources in one store.
//!
//! While any source holds an object, the store has it, at the highest version seen. A regional stream sends a delete
//! when an object merely leaves its region, so the store has to know who holds what. A store that has only ever had one
//! source keeps no such table, and follows the plain merge rule.

mod change;
pub(crate) mod holding;
mod walk;

use std::path::Path;

use osmtide_model::{Bounds, Error, ErrorKind, Result, Timestamp};
use osmtide_replication::ledger::Event;
use osmtide_replication::{ClaimedPosition, SourceInfo, source_name};
use serde::{Deserialize, Serialize};

pub use self::change::NewSource;
pub(crate) use self::holding::SourceSet;
pub(crate) use self::walk::IdUnion;
use crate::database::Database;
use crate::view::{BOUNDS_SETTING, parse_bounds};
use crate::{RevisionInfo, ledger};

const SETTING: &str = "sources";

/// A store's sources, as of its newest revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Roster {
    /// Whether the table of who holds what is kept, and decides what a delete does.
    pub is_shared: bool,
    /// Whether it has ever been. From then on the ledger's entries name their source.
    pub was_shared: bool,
    pub members: Vec<RosterEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RosterEntry {
    /// Its bit in a [`SourceSet`].
    pub slot: u8,
    #[serde(flatten)]
    pub info: SourceInfo,
    /// The box in its snapshot's header, as `W,S,E,N`.
    pub bounds: Option<String>,
}

impl RosterEntry {
    pub fn alone(&self) -> SourceSet {
        SourceSet::of(self.slot)
    }
}

impl Roster {
    /// `current` is the newest revision. A lone source's position is that revision's, and is not kept twice.
    pub fn read(database: &Database, current: &RevisionInfo) -> Result<Self> {
        let saved: Option<Self> = database.parsed_setting(SETTING, |text| serde_json::from_str(text).ok())?;
        let mut roster = saved.map_or_else(|| Self::of_base(database), Ok)?;
        if let [only] = &mut roster.members[..] {
            only.info.claim = current.claim();
            only.bounds = database.setting(BOUNDS_SETTING)?;
        }
        Ok(roster)
    }

    fn of_base(database: &Database) -> Result<Self> {
        let Event::Base(base) = ledger::entry(database, 1)?.event else {
            return Err(database.damage("its ledger does not begin with a base"));
        };
        let info = SourceInfo { name: source_name(Path::new(&base.source.file)), ..SourceInfo::default() };
        Ok(Self { members: vec![RosterEntry { info, ..RosterEntry::default() }], ..Self::default() })
    }

    pub fn save(&self, database: &Database) -> Result<()> {
        database.set_setting(SETTING, Some(&serde_json::to_string(self).expect("a roster is plain data")))
    }

    pub fn has_several(&self) -> bool {
        self.members.len() > 1
    }

    pub fn infos(&self) -> Vec<SourceInfo> {
        self.members.iter().map(|member| member.info.clone()).collect()
    }

    pub fn everyone(&self) -> SourceSet {
        self.members.iter().fold(SourceSet::NONE, |set, member| set.with(member.alone()))
    }

    /// The name for the ledger's entries of one member.
    pub fn name_in_ledger(&self, index: usize) -> Option<String> {
        self.was_shared.then(|| self.members[index].info.name.clone())
    }

    /// The store's position. With several sources it has no stream and no sequence, and the time of the oldest.
    pub fn claim(&self) -> ClaimedPosition {
        match &self.members[..] {
            [only] => only.info.claim.clone(),
            _ => ClaimedPosition { timestamp: self.times().min().flatten(), ..ClaimedPosition::default() },
        }
    }

    /// The time of the newest of several sources.
    pub fn latest(&self) -> Option<Timestamp> {
        self.times().max().flatten().filter(|_| self.has_several())
    }

    fn times(&self) -> impl Iterator<Item = Option<Timestamp>> {
        self.members.iter().map(|member| member.info.claim.timestamp)
    }

    /// The box around all sources, if each has one.
    pub fn bounds(&self) -> Option<Bounds> {
        let boxes = self.members.iter().map(|member| parse_bounds(member.bounds.as_ref()?));
        boxes.collect::<Option<Vec<_>>>()?.into_iter().reduce(Bounds::union)
    }

    pub fn refuse_taken_name(&self, name: &str) -> Result<()> {
        if self.members.iter().all(|other| other.info.name.to_lowercase() != name.to_lowercase()) {
            return Ok(());
        }
        Err(Error::usage(format_args!("there is already a source named {name:?}"))
            .with_hint("to renew it, run `osmtide repair`; to add another, give it a --name"))
    }

    /// Adds a source in the first free slot, and gives its index.
    pub fn admit(&mut self, info: SourceInfo, bounds: Option<Bounds>) -> Result<usize> {
        let same_stream =
            |other: &RosterEntry| info.claim.server.is_some() && other.info.claim.server == info.claim.server;
        self.refuse_taken_name(&info.name)?;
        if let Some(other) = self.members.iter().find(|other| same_stream(other)) {
            tracing::warn!("the sources {} and {} name the same stream", other.info.name, info.name);
        }
        let free = (0..SourceSet::SLOTS).find(|&slot| !self.everyone().meets(SourceSet::of(slot)));
        let too_many =
            || Error::new(ErrorKind::Limit, format_args!("a store has at most {} sources", SourceSet::SLOTS));
        let bounds = bounds.map(|bounds| bounds.to_string());
        self.members.push(RosterEntry { slot: free.ok_or_else(too_many)?, info, bounds });
        self.is_shared |= self.has_several();
        self.was_shared |= self.is_shared;
        Ok(self.members.len() - 1)
    }
}
