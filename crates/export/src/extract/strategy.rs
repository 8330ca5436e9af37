//! What an extract holds besides the nodes in its region: osmium's strategies and their options.

use std::fmt;
use std::str::FromStr;

use osmtide_model::{Error, ObjectRef, Result, TagFilter};
use serde::{Deserialize, Serialize};

/// What an extract holds besides the nodes in its region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strategy {
    /// Ways with a node inside, and relations whose first node or way member is in the extract.
    Simple,
    /// Ways with a node inside, and all their nodes; relations with such a way or a node inside, and their ancestors.
    #[default]
    CompleteWays,
    /// Also the member nodes and ways of each `type=multipolygon` relation with such a way or a node inside.
    Smart,
}

impl Strategy {
    const NAMED: [(Self, &str); 3] =
        [(Self::Simple, "simple"), (Self::CompleteWays, "complete_ways"), (Self::Smart, "smart")];
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::NAMED.iter().find(|(_, name)| *name == text).map(|&(strategy, _)| strategy);
        named.ok_or_else(|| Error::usage(format_args!("{text:?} is not simple, complete_ways or smart")))
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMED[*self as usize].1)
    }
}

/// A strategy with its options.
#[derive(Clone, Debug)]
pub struct CutRules {
    pub(super) strategy: Strategy,
    /// Whether the extract has relations.
    pub(super) relations: bool,
    /// The values of `type` for which a relation is completed. `None` is any.
    types: Option<Vec<String>>,
    /// A relation with this share of its members in the region is completed whatever its type.
    percent: usize,
    /// No relation is completed unless it matches.
    tags: Option<TagFilter>,
}

impl From<Strategy> for CutRules {
    fn from(strategy: Strategy) -> Self {
        Self { strategy, relations: true, types: Some(vec!["multipolygon".to_owned()]), percent: 100, tags: None }
    }
}

impl CutRules {
    /// Sets one option of `osmium extract -S`. As there, one that the strategy does not have only draws a warning.
    pub fn set(&mut self, option: &str) -> Result<()> {
        let (key, value) = option.split_once('=').unwrap_or((option, "true"));
        let items = || value.split(',').map(str::trim).filter(|item| !item.is_empty());
        let refuse = |fault: &str| Error::usage(format_args!("-S {option}: {fault}"));
        match (self.strategy, key) {
            (Strategy::CompleteWays, "relations") => {
                self.relations = match value {
                    "true" | "yes" => true,
                    "false" | "no" => false,
                    _ => return Err(refuse("the value must be true or false")),
                }
            }
            (Strategy::Smart, "types") if ["any", "true"].contains(&value) => self.types = None,
            (Strategy::Smart, "types") => self.types = Some(items().map(str::to_owned).collect()),
            (Strategy::Smart, "complete-partial-relations") => {
                let percent = value.parse().ok().filter(|percent| (1..=100).contains(percent));
                self.percent = percent.ok_or_else(|| refuse("the value must be a number from 1 to 100"))?;
            }
            (Strategy::Smart, "tags") => self.tags = Some(TagFilter::new(items().map(|tag| format!("r/{tag}")))?),
            (strategy, _) => tracing::warn!(
                "-S {key} is ignored, since the strategy {strategy} has no such option: complete_ways has relations, \
                 and smart has types, tags and complete-partial-relations"
            ),
        }
        Ok(())
    }

    /// Whether the smart strategy takes all members of a relation that has `present` of them in the region.
    pub(super) fn completes(&self, relation: ObjectRef<'_>, present: usize) -> bool {
        let is_listed = |types: &Vec<String>| types.iter().any(|listed| relation.tag("type") == Some(listed));
        let is_nearly_whole = present * 100 >= relation.member_ids().len() * self.percent;
        present > 0
            && (is_nearly_whole || self.types.as_ref().is_none_or(is_listed))
            && self.tags.as_ref().is_none_or(|tags| tags.matches(relation))
    }
}
