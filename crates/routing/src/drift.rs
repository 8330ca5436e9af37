//! How the counts of a profile's tags moved between two snapshots.

use std::collections::BTreeMap;
use std::path::Path;

use osmtide_model::{ObjectList, ObjectType, Progress, Result, Timestamp};
use osmtide_store::Store;
use serde::Serialize;

use crate::Profile;
use crate::source::open_snapshot;

const SECONDS_PER_YEAR: f64 = 365.25 * 86_400.0;
/// Mappers mostly add tags, so a count may fall only by this share of what it may rise.
const REMOVALS: f64 = 0.2;
/// The share of ordinary mapping that may give one and the same unparsable value.
const SLIPS: f64 = 0.05;

/// When a count has moved enough to be mass retagging: by both least amounts, beyond what growth and time explain.
#[derive(Clone, Copy, Debug)]
pub struct DriftOptions {
    /// The least number of objects.
    pub min_count: u64,
    /// The least percentage of the old count.
    pub min_percent: f64,
    /// The percentage of all roads by which ordinary mapping may raise a count in a year.
    pub yearly_percent: f64,
}

impl Default for DriftOptions {
    fn default() -> Self {
        Self { min_count: 50, min_percent: 20.0, yearly_percent: 6.0 }
    }
}

/// The objects of one type with a key, or with one value of it.
#[derive(Clone, Debug, Serialize)]
pub struct TagDrift {
    /// Their type.
    #[serde(rename = "type")]
    pub kind: ObjectType,
    /// The key.
    pub key: String,
    /// The value, or `None` for all values together.
    pub value: Option<String>,
    /// The count in the old snapshot.
    pub old: u64,
    /// The count in the new one.
    pub new: u64,
    /// Whether it moved by both thresholds.
    pub mass_retagging: bool,
    /// Whether the profile reads the key and cannot parse the value.
    pub unparsable: bool,
    /// Whether it is mass retagging, or an unparsable value that spread.
    #[serde(skip)]
    pub is_flagged: bool,
}

/// The drift between two snapshots.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    /// The number of `tags` that are [flagged](TagDrift::is_flagged).
    pub flagged: u64,
    /// The counts that moved, and the unparsable values. The flagged come first, then the greatest moves.
    pub tags: Vec<TagDrift>,
    /// The time between the two, or 0 if either has no time.
    #[serde(skip)]
    pub years: f64,
    /// The factor by which the number of roads has changed.
    #[serde(skip)]
    pub growth: f64,
}

/// What was counted in the two snapshots, the old one first.
#[derive(Default)]
struct Census {
    tags: BTreeMap<(ObjectType, String), BTreeMap<String, [u64; 2]>>,
    roads: [u64; 2],
    /// The time in its header, or else that of its newest object.
    times: [Option<Timestamp>; 2],
}

/// How far a count may move for no other cause than growth and ordinary mapping.
struct Allowance {
    /// The factor by which the roads have grown in number, and at least 1.
    growth: f64,
    /// The objects that mappers may have retagged in the time between.
    mapped: f64,
}

impl Allowance {
    fn is_mass_retagging(&self, [old, new]: [u64; 2], options: DriftOptions) -> bool {
        let expected = (new as f64).clamp(old as f64, old as f64 * self.growth);
        let unexplained = (new as f64 - expected).abs() - if new < old { self.mapped * REMOVALS } else { self.mapped };
        unexplained > 0.0
            && unexplained >= options.min_count as f64
            && unexplained * 100.0 >= options.min_percent * expected
    }

    fn has_spread(&self, [old, new]: [u64; 2]) -> bool {
        new as f64 > old as f64 * self.growth + self.mapped * SLIPS
    }
}

/// Counts the tags that matter on ways of the profile's kinds, open or closed, and on barriers, signals and
/// restrictions. Each snapshot is a sorted file or a store.
pub fn drift(snapshots: [&Path; 2], profile: &Profile, options: DriftOptions, progress: &Progress) -> Result<Drift> {
    let mut census = Census::default();
    for (side, path) in snapshots.into_iter().enumerate() {
        census.read(profile, path, side, progress)?;
    }
    let [old_roads, new_roads] = census.roads.map(|count| count as f64);
    let growth = if old_roads > 0.0 { new_roads / old_roads } else { 1.0 };
    let years = match census.times {
        [Some(old), Some(new)] => old.seconds().abs_diff(new.seconds()) as f64 / SECONDS_PER_YEAR,
        _ => 0.0,
    };
    let allowance = Allowance { growth: growth.max(1.0), mapped: new_roads * years * options.yearly_percent / 100.0 };
    let mut tags = Vec::new();
    for ((kind, key), values) in census.tags {
        let total = [0, 1].map(|side| values.values().map(|counts| counts[side]).sum());
        let by_value = values.into_iter().map(|(value, counts)| (Some(value), counts));
        for (value, counts @ [old, new]) in [(None, total)].into_iter().chain(by_value) {
            let unparsable = value.as_ref().is_some_and(|value| profile.cannot_parse((&key, value)));
            if old != new || unparsable {
                let mass_retagging = allowance.is_mass_retagging(counts, options);
                let is_flagged = mass_retagging || (unparsable && allowance.has_spread(counts));
                tags.push(TagDrift { kind, key: key.clone(), value, old, new, mass_retagging, unparsable, is_flagged });
            }
        }
    }
    tags.sort_by_key(|tag| std::cmp::Reverse((tag.is_flagged, tag.old.abs_diff(tag.new))));
    let flagged = tags.iter().filter(|tag| tag.is_flagged).count() as u64;
    Ok(Drift { flagged, tags, years, growth })
}

impl Census {
    fn read(&mut self, profile: &Profile, path: &Path, side: usize, progress: &Progress) -> Result<()> {
        let add = |list: Result<ObjectList>| list.map(|list| self.add(profile, &list, side));
        let stated_time = if Store::is_store(path) {
            let view = Store::open(path)?.latest()?;
            view.scan().try_for_each(add)?;
            view.info().timestamp
        } else {
            let mut reader = open_snapshot(path, progress)?;
            reader.try_for_each(add)?;
            reader.header().timestamp
        };
        self.times[side] = stated_time.or(self.times[side]);
        Ok(())
    }

    fn add(&mut self, profile: &Profile, list: &ObjectList, side: usize) {
        for object in list.iter() {
            self.times[side] = self.times[side].max(object.meta().timestamp);
            let kind = object.id().kind;
            let tags = match kind {
                ObjectType::Node => profile.control(object).map(|control| control.tags),
                ObjectType::Way => profile.knows(object).then(|| profile.way_tags(object)),
                ObjectType::Relation => profile.restriction_tags(object),
            };
            self.roads[side] += u64::from(kind == ObjectType::Way && tags.is_some());
            for (key, value) in tags.iter().flat_map(|tags| tags.iter()) {
                self.tags.entry((kind, key.to_owned())).or_default().entry(value.to_owned()).or_default()[side] += 1;
            }
        }
    }
}
