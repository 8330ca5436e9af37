//! A stream of minutes with its roll-ups. Here a "day" is 30 minutes and an "hour" is 5.

use std::time::Duration;

use osmtide_model::Object;

use crate::{Quirks, Scene, Server, Stream, World};

const LATENESS: Duration = Duration::from_secs(90);

/// A scene's stream of minutes, with its two roll-ups in `hours/` and `days/`.
pub struct Planet {
    /// The minutes, and a replica at [`Self::START`].
    pub scene: Scene,
    /// The server of the hours.
    pub hours: Server,
    /// The server of the days.
    pub days: Server,
    /// The stream of the days.
    pub day_files: Stream,
}

impl Planet {
    /// The replica starts here, so that every stream reaches back past it by a margin of four minutes.
    pub const START: u32 = 112;

    /// Often the minute after a full hour is a late upload: it is stamped before that hour, and rolled into the next.
    pub fn new(seed: u64, minutes: u32) -> Self {
        let mut scene = Scene::of(World::new(seed, 120, Quirks::planet()), 0);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut diffs = Vec::<Vec<Object>>::new();
        for minute in 1..=minutes {
            let mut diff = scene.world.edit(6);
            while diffs.last() == Some(&diff) {
                diff.extend(scene.world.edit(1));
            }
            scene.publish_records(&diff);
            if minute % 5 == 1 && minute > 1 && minute < minutes && random.u8(..3) > 0 {
                scene.stream.write_state(scene.head(), scene.world.now().saturating_sub(LATENESS));
            }
            diffs.push(diff);
        }
        let [hours, days] = [("hours", 5), ("days", 30)].map(|(name, size)| {
            let stream = Stream::new(scene.path(name));
            stream.write_state(0, scene.time(Scene::BASE));
            for (sequence, whole) in (1..).zip(diffs.chunks_exact(size as usize)) {
                stream.publish(sequence, scene.time(Scene::BASE + sequence * size), &whole.concat());
            }
            stream
        });
        scene.write_replica(Self::START);
        Self { scene, hours: Server::http(hours.folder()), days: Server::http(days.folder()), day_files: days }
    }
}
