//! Streams for clients that merge diffs and, of records that tie, take the first.
//!
//! Such a client loses an object that is deleted in one diff and returns unchanged in a later one. So what leaves the
//! extract stays in the stream for a while, and each record ranks strictly above the object's earlier ones.

use std::collections::BTreeMap;
use std::time::Duration;

use osmtide_export::{Extract, Strategy};
use osmtide_model::{IdSet, Meta, Object, ObjectId, ObjectList, ObjectRef, Result, Timestamp};
use osmtide_store::{Retention, View};
use serde::{Deserialize, Serialize};

use crate::membership;

/// Sorted objects, in short lists.
pub(crate) type Lists<'a> = Box<dyn Iterator<Item = Result<ObjectList>> + 'a>;

/// How a stream's head differs from the extract.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Linger {
    /// How long an object stays, unless that is for ever.
    seconds: Option<u64>,
    /// The objects that are in the stream and not in the extract, with the time of the data at which they left.
    #[serde(with = "by_name")]
    left: BTreeMap<ObjectId, Timestamp>,
    /// The objects that have a later time in the stream than in the store, with their version and that time.
    #[serde(with = "by_name")]
    stamps: BTreeMap<ObjectId, (u32, Timestamp)>,
}

/// What happened between the stream's head and a view.
pub(crate) struct Events<'a> {
    /// Objects of the head that the view's extract lacks. Those that linger already need not be among them.
    pub outside: &'a IdSet,
    /// Whether an object that lingers is in the extract again.
    pub is_back: &'a dyn Fn(ObjectId) -> bool,
    /// Whether an object that lingers may have been edited.
    pub is_changed: &'a dyn Fn(ObjectId) -> bool,
}

impl Linger {
    /// Sets how long objects stay, and tells whether that is new.
    pub fn set_stay(&mut self, stay: Retention) -> bool {
        let seconds = if let Retention::For(duration) = stay { Some(duration.as_secs()) } else { None };
        std::mem::replace(&mut self.seconds, seconds) != seconds
    }

    pub fn ids(&self) -> impl Iterator<Item = ObjectId> {
        self.left.keys().copied()
    }

    pub fn has(&self, id: ObjectId) -> bool {
        self.left.contains_key(&id)
    }

    /// Works out what lingers at `view`, whose time is `now`.
    pub fn advance(&mut self, view: &View, extract: &Extract, now: Timestamp, events: &Events<'_>) -> Result<()> {
        let stay = self.seconds.map(Duration::from_secs);
        let stays = |left_at: Timestamp| stay.is_none_or(|stay| now.since(left_at) < stay);
        self.left.retain(|&id, _| !(events.is_back)(id));
        let mut unsure = events.outside.clone();
        unsure.extend(self.ids().filter(|&id| (events.is_changed)(id)));
        let has_whole_ways = extract.region.is_none() || extract.strategy != Strategy::Simple;
        let mut needed = BTreeMap::new();
        for ids in unsure.chunks(view.chunk_length()) {
            let earlier = BTreeMap::from_iter(ids.iter().filter_map(|id| self.left.remove_entry(id)));
            for object in view.fetch(&ids)?.iter().flat_map(ObjectList::iter) {
                let left_at = earlier.get(&object.id()).copied().unwrap_or(now);
                if stays(left_at) {
                    self.left.insert(object.id(), left_at);
                    for node in object.way_nodes().filter(|_| has_whole_ways) {
                        keep_later(&mut needed, ObjectId::node(node), left_at);
                    }
                }
            }
        }
        self.left.retain(|_, left_at| stays(*left_at));
        self.add_nodes(view, extract, &needed)
    }

    /// Lets the nodes of ways that linger stay at least as long as those.
    fn add_nodes(&mut self, view: &View, extract: &Extract, needed: &BTreeMap<ObjectId, Timestamp>) -> Result<()> {
        for nodes in Vec::from_iter(needed.keys().copied()).chunks(view.chunk_length()) {
            for node in membership::outside(view, extract, nodes)? {
                keep_later(&mut self.left, node, needed[&node]);
            }
        }
        Ok(())
    }

    /// The object as the stream has it, if that is with another time than the store's.
    pub fn stamped(&self, object: ObjectRef<'_>) -> Option<Object> {
        let &(version, time) = self.stamps.get(&object.id())?;
        let applies = object.meta().version == version && object.meta().timestamp < Some(time);
        applies.then(|| with_time(object, time))
    }

    /// Notes that `object` is published after a record with the metadata `earlier`. Gives a copy with a later time if
    /// it would not win otherwise.
    pub fn outrank(&mut self, object: ObjectRef<'_>, earlier: Option<&Meta>) -> Option<Object> {
        self.stamps.remove(&object.id());
        let Meta { version, timestamp, .. } = *object.meta();
        let earlier = earlier.filter(|earlier| earlier.version == version && earlier.timestamp >= timestamp)?;
        let time = just_after(earlier.timestamp);
        self.stamps.insert(object.id(), (version, time));
        Some(with_time(object, time))
    }

    /// Notes that an object is deleted, and gives the time at which the delete wins over it.
    pub fn delete(&mut self, object: ObjectRef<'_>) -> Timestamp {
        self.stamps.remove(&object.id());
        just_after(object.meta().timestamp)
    }

    /// The `extract` of `view`, with what lingers and with the stream's times.
    pub fn added_to<'a>(&self, extract: Lists<'a>, view: &View) -> Result<Lists<'a>> {
        let linger = self.clone();
        let lingering = view.fetch(&Vec::from_iter(self.ids()))?;
        let mut lingering = Vec::from_iter(lingering.iter().flat_map(ObjectList::iter).map(ObjectRef::to_object));
        lingering.reverse();
        let lists = extract.map(Some).chain([None]).map(move |list| {
            let mut merged = ObjectList::default();
            let Some(list) = list.transpose()? else {
                lingering.drain(..).rev().for_each(|object| linger.push_owned(&mut merged, &object));
                return Ok(merged);
            };
            for object in list.iter() {
                while let Some(earlier) = lingering.pop_if(|next| next.object_id() < object.id()) {
                    linger.push_owned(&mut merged, &earlier);
                }
                linger.push(&mut merged, object);
            }
            Ok(merged)
        });
        Ok(Box::new(lists))
    }

    fn push(&self, list: &mut ObjectList, object: ObjectRef<'_>) {
        match self.stamped(object) {
            Some(stamped) => list.push_owned(&stamped),
            None => list.push(object),
        }
    }

    fn push_owned(&self, list: &mut ObjectList, object: &Object) {
        self.push(list, ObjectList::from_iter([object]).get(0));
    }
}

fn keep_later(times: &mut BTreeMap<ObjectId, Timestamp>, id: ObjectId, time: Timestamp) {
    let kept = times.entry(id).or_insert(time);
    *kept = time.max(*kept);
}

/// Readers take a time of 0 for none, so the first after none is 1.
fn just_after(time: Option<Timestamp>) -> Timestamp {
    let time = time.unwrap_or(Timestamp::EPOCH);
    Timestamp::from_seconds(time.seconds() + 1).unwrap_or(time)
}

fn with_time(object: ObjectRef<'_>, time: Timestamp) -> Object {
    let mut copy = object.to_object();
    copy.meta.timestamp = Some(time);
    copy
}

/// A map as a JSON object with keys like `w12`.
mod by_name {
    use std::collections::BTreeMap;

    use osmtide_model::ObjectId;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(map: &BTreeMap<ObjectId, impl Serialize>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(map.iter().map(|(id, value)| (id.to_string(), value)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
        from: D,
    ) -> Result<BTreeMap<ObjectId, T>, D::Error> {
        let named = BTreeMap::<String, T>::deserialize(from)?;
        named.into_iter().map(|(name, value)| Ok((name.parse().map_err(D::Error::custom)?, value))).collect()
    }
}
