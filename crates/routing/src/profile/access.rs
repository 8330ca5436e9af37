//! What the access keys of a way or a node say to a traveller.

use std::collections::BTreeSet;

use super::keys::Tags;
use super::rules::{Rules, look_up};
use super::verdicts::Direction;

/// The key of `entry_costs` that stands for whichever access key decides.
const ANY_ACCESS_KEY: &str = "access";
/// The value whose entry cost is also that of the values which a profile does not know.
const UNKNOWN: &str = "unknown";

/// The ruling of the most specific access key with a known value.
#[derive(Clone, Copy)]
pub(super) struct Ruling {
    pub is_open: bool,
    /// Whether the key names one of the profile's vehicles.
    is_own: bool,
}

/// What holds for a class of way where its tags say nothing.
#[derive(Clone, Copy)]
pub(super) enum Untagged {
    Open,
    /// Any access key may open it.
    ClosedUnlessOpened,
    /// Only a key that names the vehicle may.
    ClosedUnlessNamed,
}

impl Untagged {
    pub fn allows(self, ruling: Option<Ruling>) -> bool {
        match (self, ruling) {
            (Self::Open, None) => true,
            (_, None) => false,
            (Self::ClosedUnlessNamed, Some(ruling)) => ruling.is_open && ruling.is_own,
            (_, Some(ruling)) => ruling.is_open,
        }
    }
}

/// The terms on which something is open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access<'a> {
    /// The value of the most specific access key.
    pub value: Option<&'a str>,
    /// Whether the profile does not know that value, and so has passed it over.
    pub is_unknown: bool,
    /// In seconds.
    pub entry_cost: f64,
}

impl Rules {
    pub(super) fn access(&self, tags: &Tags, direction: Option<Direction>) -> Option<Ruling> {
        let found = self.most_specific(tags, "access", direction, |value| self.opens(value));
        found.map(|(is_own, is_open)| Ruling { is_open, is_own })
    }

    pub(super) fn describe_access<'a>(&self, tags: &'a Tags, direction: Option<Direction>) -> Access<'a> {
        let value = self.most_specific(tags, "access", direction, Some).map(|(_, value)| value);
        let is_unknown = value.is_some_and(|value| self.is_unknown_access(value));
        let cost_of = |value| look_up(&self.entry_costs, (ANY_ACCESS_KEY, value)).unwrap_or(0.0);
        let by_access = match value {
            Some(_) if is_unknown => cost_of(UNKNOWN),
            Some(list) => {
                parts(list).filter(|part| self.open.contains(*part)).map(cost_of).reduce(f64::min).unwrap_or(0.0)
            }
            None => 0.0,
        };
        let other_tags = tags.iter().filter(|(key, _)| *key != ANY_ACCESS_KEY);
        let entry_cost = other_tags.filter_map(|tag| look_up(&self.entry_costs, tag)).fold(by_access, f64::max);
        Access { value, is_unknown, entry_cost }
    }

    /// A profile that lists no values does not judge access at all.
    pub(super) fn is_unknown_access(&self, value: &str) -> bool {
        let judges_access = !self.open.is_empty() || !self.closed.is_empty();
        judges_access && self.opens(value).is_none()
    }

    /// A list like `agricultural;destination` opens if any of its parts does.
    fn opens(&self, value: &str) -> Option<bool> {
        let has = |list: &BTreeSet<String>| parts(value).any(|part| list.contains(part));
        if has(&self.open) { Some(true) } else { has(&self.closed).then_some(false) }
    }
}

fn parts(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').map(str::trim)
}
