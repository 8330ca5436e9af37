//! What is written of a feature besides its geometry.

use std::str::FromStr;

use foldhash::HashSet;
use osmtide_geometry::Geometry;
use osmtide_model::{Error, ObjectId, ObjectRef, ObjectType, Result};

use crate::FeatureRules;

/// Up to this many tags, a search for a repeated key is faster than a set.
const FEW_TAGS: usize = 32;

/// What is written of each feature besides its geometry.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Adds the version, timestamp, changeset, uid and user, where they are known.
    pub metadata: bool,
    /// Exactly these attributes as osmium writes them, in place of the type, the id and any metadata.
    pub attributes: Option<Vec<Attribute>>,
    /// Adds an id that no other feature has.
    pub unique_id: Option<UniqueId>,
    /// Has `pg` write the tags as hstore, not as JSON.
    pub hstore: bool,
    /// Decides which tags are shown.
    pub rules: FeatureRules,
}

impl Layout {
    /// Those of the named attributes, each once and in osmium's order.
    pub(super) fn ordered_attributes(&self) -> impl Iterator<Item = Attribute> {
        let named = self.attributes.as_deref().unwrap_or_default();
        Attribute::NAMED.into_iter().map(|(attribute, _)| attribute).filter(|attribute| named.contains(attribute))
    }

    /// The tags to show. Of a repeated key it gives the first.
    #[inline]
    pub(super) fn tags<'a>(&self, object: ObjectRef<'a>) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let tags = self.rules.tags(object);
        let mut seen = (object.tags().len() > FEW_TAGS).then(HashSet::default);
        let firsts = tags.clone().enumerate().filter(move |&(at, (key, _))| match &mut seen {
            Some(seen) => seen.insert(key),
            None => tags.clone().take(at).all(|(earlier, _)| earlier != key),
        });
        firsts.map(|(_, tag)| tag)
    }
}

/// One of the attributes of `osmium export -a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// `node`, `way` or `relation`.
    Type,
    /// The object's number.
    Id,
    /// The version, or 0.
    Version,
    /// The changeset, or 0.
    Changeset,
    /// The user's id, or 0.
    Uid,
    /// The user's name.
    User,
    /// The time, which JSON has in seconds since 1970.
    Timestamp,
    /// The nodes of a line.
    WayNodes,
}

impl Attribute {
    const NAMED: [(Self, &str); 8] = [
        (Self::Type, "type"),
        (Self::Id, "id"),
        (Self::Version, "version"),
        (Self::Changeset, "changeset"),
        (Self::Uid, "uid"),
        (Self::User, "user"),
        (Self::Timestamp, "timestamp"),
        (Self::WayNodes, "way_nodes"),
    ];

    pub(super) fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }
}

impl FromStr for Attribute {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::NAMED.iter().find(|(_, name)| *name == text.trim()).map(|&(attribute, _)| attribute);
        named.ok_or_else(|| {
            Error::usage(format_args!("{text:?} is not one of {}", Self::NAMED.map(|(_, name)| name).join(", ")))
        })
    }
}

/// A way to tell features apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UniqueId {
    /// 1, 2, 3 and so on.
    Counter,
    /// `n1` or `w2`. An area has `a` and twice its way's number, or twice its relation's and one more.
    TypeId,
}

impl FromStr for UniqueId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "counter" => Ok(Self::Counter),
            "type_id" => Ok(Self::TypeId),
            _ => Err(Error::usage(format_args!("{text:?} is not counter or type_id"))),
        }
    }
}

/// A feature as it is written.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub object: ObjectRef<'a>,
    pub geometry: Option<&'a Geometry>,
    /// Its place in the output, from 1.
    pub number: u64,
}

impl Row<'_> {
    pub fn unique_id(self, kind: UniqueId) -> String {
        let id = self.object.id();
        match (kind, self.geometry) {
            (UniqueId::Counter, _) => self.number.to_string(),
            (UniqueId::TypeId, Some(Geometry::Area(_))) => area_id(id),
            (UniqueId::TypeId, _) => id.to_string(),
        }
    }

    /// The ids of a line's nodes, with commas between them.
    pub fn way_nodes(self) -> Option<String> {
        let is_line = matches!(self.geometry, Some(Geometry::Line(_)));
        is_line.then(|| Vec::from_iter(self.object.way_nodes().map(|node| node.to_string())).join(","))
    }
}

fn area_id(ObjectId { kind, id }: ObjectId) -> String {
    let sign = if id < 0 { "-" } else { "" };
    format!("a{sign}{}", 2 * u128::from(id.unsigned_abs()) + u128::from(kind == ObjectType::Relation))
}
