//! The life of an object: each version with what it changed, and the changes of its nodes or members.

mod difference;
mod find;
mod geometry;
mod retained;

use std::collections::BTreeSet;

use osmtide_formats::Input;
use osmtide_model::snapshot::Lifetime;
use osmtide_model::{ByType, Location, ObjectId, ObjectList, ObjectRef, ObjectType, Progress, Result, Timestamp};
use osmtide_store::Store;
use serde::Serialize;

pub use self::difference::{ListChange, TagChange, VersionDifference};
use self::find::{Finder, FoundVersions};
use self::geometry::parts_of;
pub use self::geometry::{MemberChange, NodeMove};
use crate::known;
pub use crate::known::{Author, KnownMember};

/// All versions of some objects, and of all parts that they ever had.
pub struct Log {
    found: FoundVersions,
    asked: BTreeSet<ObjectId>,
    is_of_store: bool,
}

/// What happened to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogAction {
    /// Version 1.
    Create,
    /// A later visible version.
    Modify,
    /// A delete.
    Delete,
    /// A visible version after a delete.
    Undelete,
    /// Its geometry changed through its nodes or members, while its version did not.
    Indirect,
}

/// A change of location. A node has none before it exists, and while it is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The location before.
    pub from: Option<Location>,
    /// The location after.
    pub to: Option<Location>,
}

/// Writes each location as `[lon, lat]`.
impl Serialize for Move {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let degrees = |location: Option<Location>| location.map(|location| [location.lon(), location.lat()]);
        serializer.collect_map([("from", degrees(self.from)), ("to", degrees(self.to))])
    }
}

/// One moment in an object's life.
#[derive(Clone, Debug, Serialize)]
pub struct Entry<'a> {
    /// The object.
    #[serde(flatten)]
    pub id: ObjectId,
    /// Its version from this moment on.
    pub version: Option<u32>,
    /// What happened.
    pub action: LogAction,
    /// False from a delete on.
    pub visible: bool,
    /// When it happened.
    pub timestamp: Option<Timestamp>,
    /// Who did it.
    #[serde(flatten)]
    pub author: Author<'a>,
    /// How many versions just below this one the file lacks, as after a redaction.
    pub missing_versions: u32,
    /// What differs from the last visible version.
    #[serde(flatten)]
    pub difference: VersionDifference<'a>,
    /// The nodes that moved at this moment: a way's, or a relation's at any depth.
    pub moved_nodes: Vec<NodeMove>,
    /// For a relation, the ways and relations in it that changed at this moment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_members: Option<Vec<MemberChange>>,
}

impl Log {
    /// Finds these objects. In a PBF file that takes a bisection and the blocks that hold them.
    /// Any other input is read whole, and once more for each level of parts.
    pub fn read(input: &Input, ids: &[ObjectId], progress: &Progress) -> Result<Self> {
        Self::gather(Finder::new(input, progress)?, ids)
    }

    /// Finds these objects in a store's retained revisions. It reads the feed once for each level of parts.
    pub fn of_store(store: &Store, ids: &[ObjectId]) -> Result<Self> {
        Self::gather(Finder::Store(store, Box::new(store.latest()?)), ids)
    }

    fn gather(mut finder: Finder<'_>, ids: &[ObjectId]) -> Result<Self> {
        let is_of_store = matches!(finder, Finder::Store(..));
        let mut log = Self { found: FoundVersions::new(), asked: BTreeSet::new(), is_of_store };
        let mut wanted = BTreeSet::from_iter(ids.iter().copied());
        while !wanted.is_empty() {
            log.asked.extend(&wanted);
            let mut found = finder.find(wanted)?;
            let versions = || found.values().flat_map(ObjectList::iter);
            wanted = versions().flat_map(parts_of).filter(|part| !log.asked.contains(part)).collect();
            if !wanted.is_empty() && !finder.can_repeat() && versions().all(|it| it.id().kind != ObjectType::Way) {
                tracing::warn!("standard input is read only once, so the changes of members are not shown");
                wanted.clear();
            }
            log.found.append(&mut found);
        }
        Ok(log)
    }

    /// The nodes or members that this object has had, with theirs, of which no version was found.
    pub fn missing_parts(&self, id: ObjectId) -> ByType {
        let mut missing = ByType::default();
        let mut seen = BTreeSet::from([id]);
        let mut waiting = vec![id];
        while let Some(next) = waiting.pop() {
            match self.found.get(&next) {
                Some(versions) => waiting.extend(versions.iter().flat_map(parts_of).filter(|&it| seen.insert(it))),
                None if next != id && self.asked.contains(&next) => *missing.get_mut(next.kind) += 1,
                None => {}
            }
        }
        missing
    }

    /// The object's entries in order of version, or none if the file does not have it.
    pub fn entries(&self, id: ObjectId) -> Vec<Entry<'_>> {
        let Some(versions) = self.found.get(&id) else { return Vec::new() };
        let mut entries = Vec::new();
        let mut previous = None::<ObjectRef<'_>>;
        let mut last_visible = None;
        for (version, lifetime) in versions.iter().zip(Lifetime::of_all(versions.iter().map(ObjectRef::meta))) {
            let meta = version.meta();
            let below = previous.replace(version).map(ObjectRef::meta);
            let action = match below {
                _ if !meta.visible => LogAction::Delete,
                Some(below) if !below.visible => LogAction::Undelete,
                _ if meta.version == 1 => LogAction::Create,
                _ => LogAction::Modify,
            };
            let bare = Entry {
                id,
                version: known::number(meta.version),
                action,
                visible: meta.visible,
                timestamp: meta.timestamp,
                author: Author::of(version),
                missing_versions: 0,
                difference: VersionDifference::default(),
                moved_nodes: Vec::new(),
                changed_members: (id.kind == ObjectType::Relation).then(Vec::new),
            };
            let missing_versions =
                meta.version.saturating_sub(below.map_or(0, |below| below.version)).saturating_sub(1);
            entries.push(Entry { missing_versions, ..bare.clone() });
            if !meta.visible {
                continue;
            }
            let own = entries.len() - 1;
            entries[own].difference = VersionDifference::between(last_visible.replace(version), version);
            for ((instant, author), moment) in geometry::moments(version, lifetime, &self.found, self.is_of_store) {
                let mut at = own;
                if Some(instant) != meta.timestamp {
                    at = entries.len();
                    entries.push(Entry {
                        action: LogAction::Indirect,
                        timestamp: Some(instant),
                        author,
                        ..bare.clone()
                    });
                }
                entries[at].moved_nodes.extend(moment.nodes.into_values());
                if let Some(members) = &mut entries[at].changed_members {
                    members.extend(moment.members.into_values());
                }
            }
        }
        entries
    }
}
