//! What an outside engine reads of the map, as a profile's table `engine` says.
//!
//! It need not say what the engine makes of it. To name too much costs a needless rebuild, and to name too little a
//! stale route, so the built-in profiles err towards too much.

use foldhash::HashSet;
use osmtide_formats::Digest;
use osmtide_model::{ObjectRef, Result, TagFilter};
use serde::{Deserialize, Serialize};

use super::keys::{self, Tags};

/// An object is of a kind if it matches each of these tag filters.
type Kind = Vec<String>;

/// The table as a file spells it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EngineRules {
    pub graph: String,
    ways: Vec<Kind>,
    relations: Vec<Kind>,
    outlines: Vec<Kind>,
    way_keys: Vec<String>,
    node_keys: Vec<String>,
    relation_keys: Vec<String>,
}

impl Default for EngineRules {
    fn default() -> Self {
        Self {
            graph: "the engine's graph".to_owned(),
            ways: Vec::new(),
            relations: Vec::new(),
            outlines: Vec::new(),
            way_keys: Vec::new(),
            node_keys: Vec::new(),
            relation_keys: Vec::new(),
        }
    }
}

/// What an engine reads of a relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reading {
    pub tags: Tags,
    /// The hash of its members with their roles, in order.
    members: Digest,
}

/// The table, ready to be asked. Without one, nothing is read.
#[derive(Clone, Debug)]
pub(crate) struct EngineKeys {
    ways: Kinds,
    relations: Kinds,
    outlines: Kinds,
    way_keys: KeyList,
    node_keys: KeyList,
    relation_keys: KeyList,
}

impl EngineKeys {
    pub(super) fn new(rules: &EngineRules) -> Result<Self> {
        Ok(Self {
            ways: Kinds::new(&rules.ways).map_err(|error| error.at("engine.ways"))?,
            relations: Kinds::new(&rules.relations).map_err(|error| error.at("engine.relations"))?,
            outlines: Kinds::new(&rules.outlines).map_err(|error| error.at("engine.outlines"))?,
            way_keys: KeyList::new(&rules.way_keys),
            node_keys: KeyList::new(&rules.node_keys),
            relation_keys: KeyList::new(&rules.relation_keys),
        })
    }

    pub(super) fn may_use(&self, way: ObjectRef<'_>) -> bool {
        self.ways.has(way)
    }

    pub(super) fn reads_on_ways(&self, key: &str) -> bool {
        self.way_keys.has(key)
    }

    pub(super) fn reads_on_nodes(&self, key: &str) -> bool {
        self.node_keys.has(key)
    }

    pub fn reads_outlines(&self) -> bool {
        !self.outlines.0.is_empty()
    }

    /// Whether the engine needs the shapes of the relation's ways, whatever their tags.
    pub fn is_outline(&self, relation: ObjectRef<'_>) -> bool {
        self.outlines.has(relation)
    }

    /// `also` names further keys that are read.
    pub(super) fn reading(&self, relation: ObjectRef<'_>, also: impl Fn(&str) -> bool) -> Option<Reading> {
        if !self.relations.has(relation) && !self.is_outline(relation) {
            return None;
        }
        let mut members = Vec::new();
        for (member, role) in relation.members() {
            members.push(member.kind as u8);
            members.extend(member.id.to_le_bytes());
            members.extend(role.len().to_le_bytes());
            members.extend(role.as_bytes());
        }
        let tags = Tags::of(relation, |(key, _)| self.relation_keys.has(key) || also(key));
        Some(Reading { tags, members: Digest(blake3::hash(&members).into()) })
    }
}

#[derive(Clone, Debug)]
struct Kinds(Vec<Vec<TagFilter>>);

impl Kinds {
    fn new(kinds: &[Kind]) -> Result<Self> {
        let filters = |kind: &Kind| kind.iter().map(|text| TagFilter::new([text])).collect();
        kinds.iter().map(filters).collect::<Result<_>>().map(Self)
    }

    fn has(&self, object: ObjectRef<'_>) -> bool {
        self.0.iter().any(|filters| filters.iter().all(|filter| filter.matches(object)))
    }
}

#[derive(Clone, Debug)]
struct KeyList {
    exact: HashSet<String>,
    patterns: Vec<String>,
}

impl KeyList {
    fn new(keys: &[String]) -> Self {
        let (patterns, exact): (Vec<_>, Vec<_>) = keys.iter().cloned().partition(|key| key.ends_with('*'));
        Self { exact: exact.into_iter().collect(), patterns }
    }

    fn has(&self, key: &str) -> bool {
        self.exact.contains(key) || self.patterns.iter().any(|pattern| keys::matches(pattern, key))
    }
}
