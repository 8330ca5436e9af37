//! The columns and indexes that a table of a mapping names.

use osmtide_geometry::Geometry;
use osmtide_model::{Error, ObjectRef, Result, TagType};
use serde::{Deserialize, Serialize};

use super::Value;
use super::name::Name;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a column like { name = "lanes", type = "integer" }"#)]
pub(crate) struct Column {
    pub(crate) name: Name,
    #[serde(rename = "type", default)]
    pub(crate) kind: TagType,
    tag: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) from: Option<Property>,
}

/// What a column can hold in place of a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Property {
    Area,
    Length,
    Changeset,
    Uid,
    User,
}

impl Column {
    pub(crate) fn tag(&self) -> &str {
        self.tag.as_deref().unwrap_or(self.name.as_str())
    }

    pub(crate) fn sql(&self) -> &'static str {
        let kind = match self.from {
            None => self.kind,
            Some(Property::Area | Property::Length) => TagType::Number,
            Some(Property::Changeset | Property::Uid) => TagType::Integer,
            Some(Property::User) => TagType::Text,
        };
        match kind {
            TagType::Text => "text",
            TagType::Integer => "bigint",
            TagType::Boolean => "boolean",
            TagType::Number | TagType::Speed | TagType::Length | TagType::Weight => "double precision",
        }
    }

    pub(super) fn check(&self, has_geometry: bool) -> Result<()> {
        let fault = match self.from {
            Some(_) if self.tag.is_some() || self.kind != TagType::default() => "has `from`, and so no `tag` or `type`",
            Some(Property::Area | Property::Length) if !has_geometry => "measures a geometry, and the table has none",
            _ => return Ok(()),
        };
        Err(Error::input(format_args!("the column {} {fault}", self.name)))
    }
}

impl Property {
    /// Null for what the data leaves out, and for the area of a line or the length of an area.
    pub(crate) fn of<'a>(self, object: ObjectRef<'a>, shape: Option<&Geometry>) -> Option<Value<'a>> {
        let known = |number: u32| (number > 0).then_some(Value::Integer(number.into()));
        match self {
            Self::Area => shape?.area_m2().map(Value::Real),
            Self::Length => shape?.length_m().map(Value::Real),
            Self::Changeset => known(object.meta().changeset),
            Self::Uid => known(object.meta().uid),
            Self::User => Some(object.user()).filter(|user| !user.is_empty()).map(Value::Text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an index like { columns = ["name"], method = "btree" }"#)]
pub(crate) struct Index {
    pub(crate) columns: Vec<Name>,
    #[serde(default)]
    pub(crate) method: Method,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    #[default]
    Btree,
    Hash,
    Gin,
    Gist,
    Spgist,
    Brin,
}

impl Method {
    pub(crate) fn sql(self) -> &'static str {
        match self {
            Self::Btree => "btree",
            Self::Hash => "hash",
            Self::Gin => "gin",
            Self::Gist => "gist",
            Self::Spgist => "spgist",
            Self::Brin => "brin",
        }
    }
}
