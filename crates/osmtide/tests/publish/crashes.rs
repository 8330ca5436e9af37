//! A run that dies at any point leaves a stream that is whole, and the next one carries on without reusing a number.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::thread;
use std::time::Instant;

use osmtide_formats::Disk;
use osmtide_publish::{Cadence, Options, Target};
use osmtide_store::Store;
use osmtide_testkit::stream::{diff_path, state_path};
use osmtide_testkit::{Program, Scene, assert_same_lines};

use crate::support::{PART, Subscriber, expected, files_in, head_of, publish, update, with_store};

/// A disk that fails from one operation on. It does not really sync.
#[derive(Debug)]
struct Dying(AtomicIsize);

impl Dying {
    fn spend(&self) -> io::Result<()> {
        if self.0.fetch_sub(1, Ordering::Relaxed) > 0 { Ok(()) } else { Err(io::Error::other("the disk died")) }
    }
}

impl Disk for Dying {
    fn write(&self, mut file: &File, _: &Path, bytes: &[u8]) -> io::Result<()> {
        self.spend().and_then(|()| file.write_all(bytes))
    }

    fn sync(&self, _: &File, _: &Path) -> io::Result<()> {
        self.spend()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.spend().and_then(|()| fs::rename(from, to))
    }

    fn sync_folder_of(&self, _: &Path) -> io::Result<()> {
        self.spend()
    }
}

/// Every numbered file that was ever public.
#[derive(Default)]
struct Seen(BTreeMap<String, Vec<u8>>);

impl Seen {
    #[track_caller]
    fn check(&mut self, out: &Path) {
        let updates = out.join("updates");
        if !updates.exists() {
            return;
        }
        for name in files_in(&updates).into_iter().filter(|name| name.starts_with('0') && !name.contains("/.")) {
            let bytes = fs::read(updates.join(&name)).unwrap();
            assert!(*self.0.entry(name.clone()).or_insert_with(|| bytes.clone()) == bytes, "{name} changed");
        }
        if updates.join("state.txt").exists() {
            let head = head_of(out);
            assert_eq!(fs::read(updates.join("state.txt")).unwrap(), self.0[&state_path(head)]);
            assert!((Subscriber::of(out).sequence + 1..=head).all(|at| updates.join(diff_path(at)).exists()));
        }
    }
}

#[test]
fn a_disk_that_dies_at_any_operation_of_a_base_a_diff_or_a_restart_is_recovered_from() {
    let scene = with_store(Scene::new(2));
    publish(&scene, PART).succeeds();
    update(&scene);
    let store = Store::open(scene.path("s.tide")).unwrap();
    let right = expected(&scene, PART);
    let out = scene.path("try");
    let targets = [Target::new(out.clone(), Some(PART[3..].parse().unwrap()), Default::default(), &[]).unwrap()];
    let run = |operations: isize, options: Options| {
        let options = Options { disk: Arc::new(Dying(operations.into())), ..options };
        osmtide_publish::publish(&store, &targets, &options).remove(0)
    };
    for (is_first, restart) in [(true, false), (false, false), (false, true)] {
        let mut operations = 0..200;
        let survived = operations.find(|&operations| {
            let _absent = fs::remove_dir_all(&out);
            let mut seen = Seen::default();
            if !is_first {
                Program::new("cp").arg("-r").arg(scene.path("out")).arg(&out).succeeds();
            }
            let survived = run(operations, Options { restart, ..Options::default() }).is_ok();
            seen.check(&out);
            // At this cadence nothing is due, so whatever it publishes is what the dead run had committed.
            run(isize::MAX, Options { cadence: Cadence::Daily, ..Options::default() }).unwrap();
            seen.check(&out);
            let published = run(isize::MAX, Options::default()).unwrap();
            seen.check(&out);
            assert_same_lines(&Subscriber::of(&out).data.opl(), &right);
            if !is_first && out.join("updates").join(state_path(1)).exists() {
                assert_same_lines(&Subscriber::of(&scene.path("out")).catch_up(&out), &right);
                assert_eq!(published.sequence.0, 3);
            }
            assert_eq!(files_in(&out.join(".osmtide")), ["record.json"]);
            survived
        });
        assert!(survived > Some(10), "{survived:?}");
    }
}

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
