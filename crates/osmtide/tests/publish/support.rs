//! The command that these tests run.

use osmtide_testkit::{Program, Scene};

/// `publish` of a box to `out`.
pub fn publish(scene: &Scene, bbox: &str) -> Program {
    scene.osmtide("publish s.tide -o out --json -b").arg(bbox)
}
