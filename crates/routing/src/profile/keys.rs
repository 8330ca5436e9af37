//! Which keys matter, and an object's tags cut down to those.

use foldhash::HashSet;
use osmtide_model::ObjectRef;

use super::rules::Rules;
use crate::sorted::sorted;

/// The keys that give a speed limit. The later ones count only for a zone like `DE:zone30`, where the first is missing.
pub(super) const SPEED_LIMITS: [&str; 3] = ["maxspeed", "maxspeed:type", "zone:maxspeed"];

/// The tags of an object that matter, sorted by key. Of a repeated key only the first counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tags(Vec<(String, String)>);

impl Tags {
    pub(super) fn of(object: ObjectRef<'_>, keep: impl Fn((&str, &str)) -> bool) -> Self {
        let mut tags: Vec<(String, String)> =
            object.tags().filter(|&tag| keep(tag)).map(|(key, value)| (key.into(), value.into())).collect();
        tags.sort_by(|a, b| a.0.cmp(&b.0));
        tags.dedup_by(|later, first| later.0 == first.0);
        Self(tags)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> + Clone {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok().map(|at| self.0[at].1.as_str())
    }

    /// The keys that one of the two lacks or has another value for, sorted.
    pub fn differing_keys(&self, other: &Self) -> Vec<String> {
        let keys = self.iter().chain(other.iter()).map(|(key, _)| key);
        sorted(keys.filter(|key| self.get(key) != other.get(key)).map(str::to_owned))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Keys {
    /// Those that the profile lists, and those that its rules read.
    named: HashSet<String>,
    ignored: Option<Vec<String>>,
}

impl Keys {
    pub fn new(rules: &Rules) -> Self {
        let mut named = HashSet::default();
        for table in [&rules.speeds, &rules.by_access, &rules.permitted, &rules.caps, &rules.entry_costs] {
            named.extend(table.keys().cloned());
        }
        for list in [&rules.excluded, &rules.contraflow, &rules.passable] {
            named.extend(list.keys().cloned());
        }
        named.extend(rules.size.keys().chain(&rules.keys).chain(&rules.vehicles).cloned());
        named.extend(["access", "barrier", "duration", "locked"].map(String::from));
        if rules.maxspeed_share.is_some() {
            named.extend(SPEED_LIMITS.map(String::from));
        }
        if rules.oneways {
            named.extend(["oneway", "junction"].map(String::from));
        } else {
            named.extend(rules.vehicles.iter().map(|vehicle| format!("oneway:{vehicle}")));
        }
        Self { named, ignored: rules.ignore.as_ref().map(|keys| keys.iter().cloned().collect()) }
    }

    /// Whether it is a named key in any of its forms, or the profile takes all keys and does not ignore it.
    pub fn matters(&self, key: &str) -> bool {
        self.ignored.as_ref().is_some_and(|ignored| !ignored.iter().any(|pattern| matches(pattern, key)))
            || self.is_named(key)
    }

    fn is_named(&self, mut key: &str) -> bool {
        while !self.named.contains(key) {
            match key.rsplit_once(':') {
                Some((stem, "forward" | "backward" | "conditional")) => key = stem,
                Some((stem, vehicle)) if self.named.contains(vehicle) => key = stem,
                _ => return false,
            }
        }
        true
    }
}

/// A `*` at the end of the pattern stands for any rest.
pub(super) fn matches(pattern: &str, key: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == key, |start| key.starts_with(start))
}
