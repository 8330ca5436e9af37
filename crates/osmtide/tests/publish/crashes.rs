//! A run that is killed leaves a stream that is whole, and the next one carries on without reusing a number.

use std::thread;
use std::time::Instant;

use osmtide_testkit::{Scene, assert_same_lines};

use crate::folders::{Seen, Subscriber, expected, files_in};
use crate::stores::{PART, update, with_store};
use crate::support::publish;

#[test]
fn kills_at_any_moment_lose_nothing_and_leave_nothing() {
    let scene = with_store(Scene::new(40));
    let mut rng = fastrand::Rng::with_seed(8);
    let mut kills = 0;
    let out = scene.path("out");
    let start = Instant::now();
    publish(&scene, PART).succeeds();
    let one_run = start.elapsed();
    let mut subscriber = Subscriber::of(&out);
    let mut seen = Seen::default();
    update(&scene);
    for _ in 0..15 {
        let run = publish(&scene, PART).spawn();
        thread::sleep(one_run.mul_f64(2.0 * rng.f64()));
        let outcome = run.kill();
        assert!(matches!(outcome.code, None | Some(0)), "{outcome:?}");
        kills += usize::from(outcome.code.is_none());
        seen.check(&out);
    }
    assert_eq!(publish(&scene, PART).succeeds().json()["sequence"], 41);
    seen.check(&out);
    assert_same_lines(&subscriber.catch_up(&out), &expected(&scene, PART));
    assert_eq!(Subscriber::of(&out).data, subscriber.data);
    assert!(kills > 0 && !files_in(&out).iter().any(|name| name.ends_with(".tmp")));
}
