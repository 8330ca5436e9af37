//! A run that dies at any point leaves a stream that is whole, and the next one carries on without reusing a number.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use osmtide_formats::Disk;
use osmtide_publish::{Cadence, Options};
use osmtide_testkit::stream::state_path;
use osmtide_testkit::{Program, Scene, assert_same_lines};

use crate::folders::{Seen, Subscriber, expected, files_in};
use crate::stores::{PART, update, with_store};
use crate::support::{Cut, open, publish};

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

#[test]
fn a_disk_that_dies_at_any_operation_of_a_base_a_diff_or_a_restart_is_recovered_from() {
    let scene = with_store(Scene::new(2));
    publish(&scene, PART).succeeds();
    update(&scene);
    let store = open(&scene);
    let right = expected(&scene, PART);
    let out = scene.path("try");
    let targets = [Cut::of(PART).target(out.clone())];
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
