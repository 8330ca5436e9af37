//! Runs a command through a power cut at each of its steps, and through the failure of each.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;

use fastrand::Rng;
use osmtide_testkit::{Outcome, Program, Scene};
use tempfile::TempDir;

use crate::disk::{Disk, Loss, restore};

const GO: u8 = 0;
const IO_ERROR: u8 = 5;
const DISK_FULL: u8 = 28;

static GATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gate.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/power/gate.c");
    Program::new("cc").args("-shared -fPIC -Wall -Werror -o").arg(&library).arg(source).arg("-ldl").succeeds();
    library
});

/// The most cuts, and the most failures, that a trial tries: a seeded sample. `OSMTIDE_POWER=all` tries them all.
fn sample<T>(mut cases: Vec<T>, random: &mut Rng) -> Vec<T> {
    random.shuffle(&mut cases);
    cases.truncate(if std::env::var("OSMTIDE_POWER").is_ok_and(|it| it == "all") { usize::MAX } else { 16 });
    cases
}

/// Runs osmtide, asking `answer` before each step that changes the scene's folder.
fn run_gated(scene: &Scene, words: &str, mut answer: impl FnMut(char, &Path) -> u8 + Send) -> Outcome {
    let folder = TempDir::new().unwrap();
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).unwrap();
    let program = scene.osmtide(words).env("LD_PRELOAD", &*GATE).env("POWER_SOCKET", &socket);
    let running = program.env("POWER_FOLDER", scene.path("").canonicalize().unwrap()).spawn();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| running.wait());
        scope.spawn(move || {
            for mut gate in listener.incoming().map(Result::unwrap) {
                let mut message = String::new();
                gate.read_to_string(&mut message).unwrap();
                let Some(step) = message.chars().next() else { break };
                gate.write_all(&[answer(step, Path::new(&message[1..]))]).unwrap();
            }
        });
        let outcome = waiter.join();
        UnixStream::connect(&socket).and_then(|end| end.shutdown(Shutdown::Write)).unwrap();
        outcome.unwrap()
    })
}

/// Checks that whatever befalls the command, `state` is one of `allowed`, and that a second run reaches the last.
///
/// A run that exits 0 must have made that last state durable.
pub fn assert_survives(scene: &Scene, words: &str, state: impl Fn() -> String, allowed: &[String]) {
    let folder = scene.path("");
    let mut random = Rng::with_seed(1);
    let mut disk = Disk::new(&folder);
    let goal = allowed.last().unwrap();
    let start = disk.cut(Loss::All, &mut random);
    let assert_recovers = |case: &str| {
        let found = state();
        assert!(allowed.contains(&found), "{words}: {case} leaves a state of its own in {:?}:\n{found}", scene.files());
        let outcome = scene.osmtide(words).run();
        assert_eq!(outcome.code, Some(0), "{words}: the run after {case}:\n{}", outcome.stderr);
        assert!(state() == *goal, "{words}: the run after {case} misses the goal");
    };

    let mut steps = Vec::new();
    let mut seen = BTreeSet::new();
    let mut cuts = Vec::new();
    let observe = |step, file: &Path| {
        for loss in [Loss::All, Loss::Contents, Loss::Random, Loss::Random] {
            let image = disk.cut(loss, &mut random);
            cuts.extend(seen.insert(image.clone()).then_some((steps.len(), image)));
        }
        if step == 's' {
            disk.sync(file);
        }
        steps.push(step);
        GO
    };
    run_gated(scene, words, observe).exited(0);
    assert!(steps.contains(&'w') && steps.contains(&'s'), "{words}: the gate saw only {steps:?}");
    println!("{words}: {} steps, {} states after a cut", steps.len(), cuts.len());
    restore(&folder, &disk.cut(Loss::All, &mut random));
    assert!(state() == *goal, "{words}: it exited 0 before its result was durable");

    for (step, image) in sample(cuts, &mut random) {
        restore(&folder, &image);
        assert_recovers(&format!("a cut before step {step} of {}", String::from_iter(&steps)));
    }
    let failures = (0..steps.len()).flat_map(|step| [(step, IO_ERROR), (step, DISK_FULL)]);
    for (failing, error) in sample(failures.collect(), &mut random) {
        restore(&folder, &start);
        let case = format!("error {error} at step {failing} of {}", String::from_iter(&steps));
        let mut count = 0..;
        // An I/O error strikes once. A full disk stays full, but lets files be removed.
        let outcome = run_gated(scene, words, |step, _| match (count.next().unwrap(), error) {
            (number, IO_ERROR) if number == failing => error,
            (number, DISK_FULL) if number >= failing && step != 'u' => error,
            _ => GO,
        });
        assert!(matches!(outcome.code, Some(0 | 2)), "{words}: {case}: exit {:?}\n{}", outcome.code, outcome.stderr);
        assert!(outcome.code != Some(0) || state() == *goal, "{words}: {case} is passed over in silence");
        assert_recovers(&case);
    }
}
