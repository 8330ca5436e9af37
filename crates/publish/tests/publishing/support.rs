//! Calls of the library on a scene's store.

use std::path::PathBuf;
use std::time::Duration;

use osmtide_export::Strategy;
use osmtide_model::{Object, Result};
use osmtide_publish::{Options, Published, Target, read_regions};
use osmtide_store::{Retention, Store};
use osmtide_testkit::{Called, Scene, call};

use crate::folders::diff_of;
use crate::stores::Updating;

pub const NO_TIME: Retention = Retention::For(Duration::ZERO);

/// What an extract holds. The default is the whole store.
#[derive(Clone, Copy, Default)]
pub struct Cut<'a> {
    pub bbox: Option<&'a str>,
    pub strategy: Strategy,
    pub filter: &'a [&'a str],
}

impl<'a> Cut<'a> {
    pub fn of(bbox: &'a str) -> Self {
        Self { bbox: Some(bbox), ..Self::default() }
    }

    pub fn filtered(filter: &'a [&'a str]) -> Self {
        Self { filter, ..Self::default() }
    }

    pub fn target(self, folder: PathBuf) -> Target {
        let region = self.bbox.map(|bbox| bbox.parse().unwrap());
        let filter = Vec::from_iter(self.filter.iter().map(|&expression| expression.to_owned()));
        Target::new(folder, region, self.strategy, &filter).unwrap()
    }

    /// Publishes it to a folder of the scene. It may fail, but not wait for the store.
    pub fn publish(self, scene: &Scene, folder: &str, options: &Options) -> Called<Published> {
        let targets = [self.target(scene.path(folder))];
        let called = call(|| osmtide_publish::publish(&open(scene), &targets, options).remove(0));
        assert!(!called.result.as_ref().is_ok_and(|published| published.waiting), "the store is behind");
        called
    }
}

pub fn open(scene: &Scene) -> Store {
    Store::open(scene.path("s.tide")).unwrap()
}

/// Publishes a box to `out`.
pub fn publish(scene: &Scene, bbox: &str) -> Called<Published> {
    publish_with(scene, bbox, &Options::default())
}

pub fn publish_with(scene: &Scene, bbox: &str, options: &Options) -> Called<Published> {
    Cut::of(bbox).publish(scene, "out", options)
}

/// Publishes in one pass, in which no target may fail or wait.
#[track_caller]
pub fn publish_all(store: &Store, targets: &[Target]) -> Vec<Published> {
    let outcomes = osmtide_publish::publish(store, targets, &Options::default());
    let all = outcomes.into_iter().collect::<Result<Vec<_>>>().unwrap();
    assert!(all.iter().all(|published| !published.waiting), "{all:?}");
    all
}

/// The targets in the scene's `regions.toml`, each in a folder of `out`.
pub fn regions(scene: &Scene) -> Result<Vec<Target>> {
    read_regions(&scene.path("regions.toml"), &scene.path("out"))
}

pub fn restart() -> Options {
    Options { restart: true, ..Options::default() }
}

pub fn retaining(retain: Retention) -> Options {
    Options { retain, ..Options::default() }
}

pub fn served_at(url: &str) -> Options {
    Options { base_url: Some(url.parse().unwrap()), ..Options::default() }
}

#[track_caller]
pub fn update_until(scene: &Scene, sequence: u32) {
    Updating { until: Some(sequence), ..Updating::default() }.run(&scene.path("s.tide")).unwrap();
}

/// Updates a file of the scene from the published stream that it names.
pub fn update_client(scene: &Scene, name: &str) -> Called<()> {
    call(|| Updating::default().run(&scene.path(name)))
}

/// A diff of `out` in short, like `n1v2 -w1v1`.
pub fn summary(scene: &Scene, sequence: u32) -> String {
    let word = |record: &Object| {
        format!("{}{}v{}", if record.meta.visible { "" } else { "-" }, record.object_id(), record.meta.version)
    };
    Vec::from_iter(diff_of(&scene.path("out"), sequence).iter().map(word)).join(" ")
}
