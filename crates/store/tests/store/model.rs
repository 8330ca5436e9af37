//! What a store must answer, worked out slowly from a plain map of objects.

use std::collections::{BTreeMap, BTreeSet};

use osmtide_model::{Body, Bounds, Location, Object, ObjectId, ObjectType};
use osmtide_store::{Action, View};
use osmtide_testkit::model::Snapshot;

use crate::objects_of;

/// An action, and whether tags and geometry changed.
pub type Expected = (Action, bool, bool);

fn members(object: &Object) -> Vec<ObjectId> {
    match &object.body {
        Body::Node(_) => Vec::new(),
        Body::Way(nodes) => nodes.iter().map(|&id| ObjectId::node(id)).collect(),
        Body::Relation(members) => members.iter().map(|member| member.id).collect(),
    }
}

/// Each member with a parent.
fn references(snapshot: &Snapshot) -> BTreeSet<(ObjectId, ObjectId)> {
    let of = |(&parent, object)| members(object).into_iter().map(move |member| (member, parent));
    snapshot.0.iter().flat_map(of).collect()
}

/// The references that dangle after, and did not before.
pub fn newly_dangling(before: &Snapshot, after: &Snapshot) -> usize {
    let [before, after] = [before, after].map(|snapshot| {
        BTreeSet::from_iter(references(snapshot).into_iter().filter(|(member, _)| !snapshot.0.contains_key(member)))
    });
    after.difference(&before).count()
}

pub fn changes(old: &Snapshot, new: &Snapshot) -> BTreeMap<ObjectId, Expected> {
    let tags = |object: &Object| BTreeSet::from_iter(object.tags.clone());
    let mut changes = BTreeMap::new();
    for id in old.0.keys().chain(new.0.keys()) {
        changes.extend(match (old.0.get(id), new.0.get(id)) {
            (None, Some(new)) => Some((*id, (Action::Create, !new.tags.is_empty(), true))),
            (Some(old), None) => Some((*id, (Action::Delete, !old.tags.is_empty(), true))),
            (Some(old), Some(new)) if old != new => {
                Some((*id, (Action::Modify, tags(old) != tags(new), old.body != new.body)))
            }
            _ => None,
        });
    }
    let references = references(new);
    loop {
        let before = changes.clone();
        for (member, parent) in &references {
            if changes.get(member).is_some_and(|change| change.2) {
                changes.entry(*parent).or_insert((Action::Indirect, false, true)).2 = true;
            }
        }
        if changes == before {
            return changes;
        }
    }
}

/// The box around every node that can be reached from each object.
fn bounds(snapshot: &Snapshot) -> BTreeMap<ObjectId, Bounds> {
    let point = |object: &Object| if let Body::Node(at) = object.body { at.map(Bounds::of) } else { None };
    let mut bounds: BTreeMap<_, _> = snapshot.0.iter().filter_map(|(&id, object)| Some((id, point(object)?))).collect();
    let references = references(snapshot);
    loop {
        let before = bounds.clone();
        for (member, parent) in &references {
            if let Some(&inner) = bounds.get(member) {
                bounds.entry(*parent).and_modify(|outer| *outer = outer.union(inner)).or_insert(inner);
            }
        }
        if bounds == before {
            return bounds;
        }
    }
}

/// Checks the two ways in which a view takes only a part from pages of nodes.
fn assert_skims(view: &View, snapshot: &Snapshot, nodes: &[i64], locations: &[Option<Location>]) {
    // Only so many nodes at once are skimmed, and only in pages that are not in the cache.
    let times = view.chunk_length().div_ceil(nodes.len().max(1));
    let found = view.try_clone().unwrap().locations(&nodes.repeat(times)).unwrap();
    assert!(found == locations.repeat(times), "the skimmed locations in {view:?}");

    let is_due = |object: &Object| !object.tags.is_empty() || object.object_id().kind != ObjectType::Node;
    let lists = Vec::from_iter(view.scan_past_bare_nodes().map(Result::unwrap));
    let scanned = lists.iter().flat_map(|list| list.iter()).map(|object| object.to_object());
    assert!(scanned.filter(is_due).eq(snapshot.objects().filter(|object| is_due(object)).cloned()), "{view:?}");
}

/// Checks every kind of question that a view answers.
pub fn assert_view_equals(view: &View, snapshot: &Snapshot, random: &mut fastrand::Rng) {
    assert!(objects_of(view).unwrap().iter().eq(snapshot.objects()), "the objects of {view:?}");

    let references = references(snapshot);
    let bounds = bounds(snapshot);
    let known = BTreeSet::from_iter(snapshot.0.keys().chain(references.iter().map(|(member, _)| member)).copied());
    let sample: Vec<ObjectId> = random.choose_multiple(known, 60);
    let parents = |ids: &[ObjectId]| {
        let parents = references.iter().filter(|(member, _)| ids.contains(member)).map(|&(_, parent)| parent);
        Vec::from_iter(BTreeSet::from_iter(parents))
    };
    for &id in &sample {
        assert_eq!(view.get(id).unwrap().as_ref(), snapshot.0.get(&id), "{id} in {view:?}");
        assert_eq!(view.parents(id).unwrap(), parents(&[id]), "the parents of {id} in {view:?}");
    }
    assert_eq!(view.parents_of_all(&sample).unwrap(), parents(&sample));
    let fetched = view.fetch(&sample).unwrap();
    let expected = snapshot.objects().filter(|object| sample.contains(&object.object_id())).cloned();
    assert!(fetched.iter().flat_map(|list| list.iter()).map(|object| object.to_object()).eq(expected));
    let nodes: Vec<i64> = sample.iter().chain(&sample).map(|id| id.id).collect();
    let locations = nodes.iter().map(|&node| bounds.get(&ObjectId::node(node)).map(|point| point.min));
    let locations = Vec::from_iter(locations);
    assert_eq!(view.locations(&nodes).unwrap(), locations);
    assert_skims(view, snapshot, &nodes, &locations);

    for object in sample.iter().filter_map(|id| snapshot.0.get(id)).take(10) {
        let Some((key, value)) = object.tags.first() else { continue };
        assert_tagged(view, snapshot, object.object_id().kind, key, Some(value));
        assert_tagged(view, snapshot, object.object_id().kind, key, None);
    }

    let in_a_way: BTreeSet<_> =
        references.iter().filter(|(_, parent)| parent.kind == ObjectType::Way).map(|&(node, _)| node).collect();
    let is_filed = |id: &ObjectId| !in_a_way.contains(id) || !snapshot.0[id].tags.is_empty();
    let everywhere = bounds.values().copied().reduce(Bounds::union);
    let corners: Vec<_> = sample.iter().filter_map(|id| bounds.get(id)).flat_map(|own| [own.min, own.max]).collect();
    let spans = corners.chunks(5).filter_map(|corners| Bounds::around(corners.iter().copied()));
    for query in corners.iter().take(20).copied().map(Bounds::of).chain(spans.take(5)).chain(everywhere) {
        let found = view.in_box(query).unwrap();
        assert!(found.is_sorted_by(|a, b| a < b));
        assert!(found.iter().all(|id| snapshot.0.contains_key(id) && is_filed(id)), "{query} in {view:?}");
        for (id, _) in bounds.iter().filter(|(id, own)| own.intersects(query) && is_filed(id)) {
            assert!(found.binary_search(id).is_ok(), "{query} lacks {id} in {view:?}");
        }
    }
}

/// The index names exactly the buckets that have the tag, and their pages have the objects.
fn assert_tagged(view: &View, snapshot: &Snapshot, kind: ObjectType, key: &str, value: Option<&str>) {
    let Some(tagged) = view.tagged(kind, key, value, u64::MAX).unwrap() else { return };
    let fits = |(k, v): &(String, String)| k == key && value.is_none_or(|value| v == value);
    let has_it = |object: &Object| object.object_id().kind == kind && object.tags.iter().any(fits);
    let expected = Vec::from_iter(snapshot.objects().filter(|object| has_it(object)).cloned());
    let buckets = BTreeSet::from_iter(expected.iter().map(|object| object.object_id().key() >> 6));
    assert_eq!(tagged.buckets(), buckets.len() as u64, "{key}={value:?} in {view:?}");
    let lists = Vec::from_iter(view.scan_tagged(tagged).map(Result::unwrap));
    let found = lists.iter().flat_map(|list| list.iter()).map(|object| object.to_object()).filter(has_it);
    assert_eq!(Vec::from_iter(found), expected, "{key}={value:?} in {view:?}");
}
