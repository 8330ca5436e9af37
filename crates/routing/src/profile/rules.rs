//! A profile as its file spells it. `docs/reference/routing-profiles.md` explains each key.

use std::collections::{BTreeMap, BTreeSet};

use osmtide_model::{Error, Result};
use serde::{Deserialize, Serialize};

use super::engine::EngineRules;

pub(super) const FORMAT: u32 = 1;
/// Keeps every travel time finite, and their sums within 64 bits.
const NUMBERS: std::ops::RangeInclusive<f64> = 0.01..=1e6;

/// A number for each key and value. The value `*` stands for all others.
pub(super) type ByTag = BTreeMap<String, BTreeMap<String, f64>>;
/// Some values of each key.
pub(super) type TagList = BTreeMap<String, BTreeSet<String>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rules {
    pub format: u32,
    pub name: String,
    #[serde(skip_serializing)]
    pub extends: Option<String>,
    pub vehicles: Vec<String>,
    pub keys: BTreeSet<String>,
    pub ignore: Option<BTreeSet<String>>,
    pub oneways: bool,
    pub restrictions: bool,
    pub maxspeed_share: Option<f64>,
    pub top_speed: Option<f64>,
    pub open: BTreeSet<String>,
    pub closed: BTreeSet<String>,
    pub passable_barriers: Option<BTreeSet<String>>,
    pub size: BTreeMap<String, f64>,
    pub speeds: ByTag,
    pub permitted: ByTag,
    pub caps: ByTag,
    pub delays: ByTag,
    pub excluded: TagList,
    pub contraflow: TagList,
    // These are left out while they are unused, so that a profile from before them keeps its hash.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by_access: ByTag,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub entry_costs: ByTag,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub passable: TagList,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub u_turn: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<EngineRules>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            format: FORMAT,
            name: "custom".to_owned(),
            extends: None,
            vehicles: Vec::new(),
            keys: BTreeSet::new(),
            ignore: None,
            oneways: true,
            restrictions: true,
            maxspeed_share: None,
            top_speed: None,
            open: BTreeSet::new(),
            closed: BTreeSet::new(),
            passable_barriers: None,
            size: BTreeMap::new(),
            speeds: ByTag::new(),
            permitted: ByTag::new(),
            caps: ByTag::new(),
            delays: ByTag::new(),
            excluded: TagList::new(),
            contraflow: TagList::new(),
            by_access: ByTag::new(),
            entry_costs: ByTag::new(),
            passable: TagList::new(),
            u_turn: None,
            engine: None,
        }
    }
}

impl Rules {
    fn number_tables(&self) -> [(&'static str, &ByTag); 6] {
        [
            ("speeds", &self.speeds),
            ("by_access", &self.by_access),
            ("permitted", &self.permitted),
            ("caps", &self.caps),
            ("delays", &self.delays),
            ("entry_costs", &self.entry_costs),
        ]
    }

    fn lists(&self) -> [(&'static str, &TagList); 3] {
        [("excluded", &self.excluded), ("contraflow", &self.contraflow), ("passable", &self.passable)]
    }

    /// Each tag that a table names: the table, the key and the value.
    pub(super) fn tags(&self) -> Vec<(&'static str, &str, &str)> {
        let mut tags = Vec::new();
        for (table, keys) in self.number_tables() {
            for (key, values) in keys {
                tags.extend(values.keys().map(|value| (table, key.as_str(), value.as_str())));
            }
        }
        for (table, keys) in self.lists() {
            for (key, values) in keys {
                tags.extend(values.iter().map(|value| (table, key.as_str(), value.as_str())));
            }
        }
        tags
    }

    pub(super) fn check_numbers(&self) -> Result<()> {
        let check = |name: String, number: f64| match NUMBERS.contains(&number) {
            true => Ok(()),
            false => Err(Error::input(format_args!("{name} is {number}, not from 0.01 to 1000000"))
                .with_hint("to close a kind of way, list it under [excluded]")),
        };
        for (table, keys) in self.number_tables() {
            for (key, values) in keys {
                // A profile that extends another takes a cost away by setting it to nothing.
                let mut numbers = values.iter().filter(|(_, number)| table != "entry_costs" || **number != 0.0);
                numbers.try_for_each(|(value, &number)| check(format!("{table}.{key}.{value}"), number))?;
            }
        }
        self.size.iter().try_for_each(|(key, &number)| check(format!("size.{key}"), number))?;
        if let Some(share) = self.maxspeed_share.filter(|&share| share > 2.0) {
            return Err(Error::input(format_args!("maxspeed_share is {share}, and must be a factor like 0.8")));
        }
        self.u_turn.filter(|&seconds| seconds != 0.0).map_or(Ok(()), |number| check("u_turn".to_owned(), number))?;
        self.top_speed.map_or(Ok(()), |number| check("top_speed".to_owned(), number))?;
        self.maxspeed_share.map_or(Ok(()), |number| check("maxspeed_share".to_owned(), number))
    }
}

/// The number that a table has for a tag.
pub(super) fn look_up(table: &ByTag, (key, value): (&str, &str)) -> Option<f64> {
    let values = table.get(key)?;
    values.get(value).or_else(|| values.get("*")).copied()
}

pub(super) fn is_listed(list: &TagList, (key, value): (&str, &str)) -> bool {
    list.get(key).is_some_and(|values| values.contains(value))
}
