//! Thousands of small diffs, with faults and kills. `OSMTIDE_SOAK_DIFFS=10000` runs it in full.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use osmtide_store::Store;
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::stream::{ROOT_STATE, diff_path, state_path, state_text};
use osmtide_testkit::{Daemon, Fault, Program, Quirks, Scene, World, assert_same_lines, print};

use crate::store::{RECORD, assert_list};
use crate::{REPLICA, STORE, import, lines_of};

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// A stream that grows. Unlike a scene it keeps the diffs, and not a snapshot for each.
struct Soak {
    scene: Scene,
    random: Rng,
    diffs: Vec<Vec<osmtide_model::Object>>,
    size: u32,
}

impl Soak {
    fn new() -> Self {
        let seed = setting("OSMTIDE_SOAK_SEED", 1).into();
        let scene = Scene::of(World::new(seed, 300, Quirks::ALL), 0);
        import(&scene, "");
        Self { scene, random: Rng::with_seed(seed), diffs: Vec::new(), size: setting("OSMTIDE_SOAK_DIFFS", 200) }
    }

    fn head(&self) -> u32 {
        Scene::BASE + self.diffs.len() as u32
    }

    fn follow(&self, replica: &str, lines: &str) -> Program {
        let waits = "interval = '5ms'\nmax_back_off = '40ms'\nretries = 1\nretry_wait = '1ms'\ntimeout = '300ms'";
        self.scene.write("osmtide.toml", format!("replica = '{replica}'\nlisten = 0\n{waits}\n{lines}"));
        self.scene.osmtide("follow --config osmtide.toml")
    }

    fn publish(&mut self, with_faults: bool) {
        let sequence = self.head() + 1;
        let mut diff = self.scene.world.edit(self.random.usize(1..6));
        // Repeated records alone can make a copy of the last diff, which is a fault that never passes.
        while self.diffs.last() == Some(&diff) {
            diff.extend(self.scene.world.edit(1));
        }
        self.scene.stream.write_diff(sequence, &diff);
        self.scene.stream.write_state(sequence, self.scene.world.now());
        if with_faults && self.random.u8(..5) == 0 {
            let (path, fault) = self.fault(sequence);
            let times = if matches!(fault, Fault::Stall | Fault::StallInBody) { 1 } else { self.random.usize(1..5) };
            self.scene.server.fail(&path, times, fault);
        }
        self.scene.stream.write_root_state(sequence, self.scene.world.now());
        self.diffs.push(diff);
    }

    /// One of the faults of a stream that passes by itself, and the file that it strikes.
    fn fault(&mut self, sequence: u32) -> (String, Fault) {
        let diff = diff_path(sequence);
        let stream = &self.scene.stream;
        let random = &mut self.random;
        let path = [&diff, &diff, &state_path(sequence), ROOT_STATE][random.usize(..4)].to_owned();
        let mut bytes = stream.read(&path);
        let fault = match random.u8(..18) {
            0 => Fault::Status(random.choice([408, 429, 500, 502, 503]).unwrap()),
            1 => Fault::RetryAfter(429, "0".into()),
            2 => Fault::Status(404),
            3 => Fault::Status(random.choice([401, 403]).unwrap()),
            4 => Fault::Redirect(format!("{}login", self.scene.server.url())),
            5 => Fault::Reset,
            6 => Fault::ShortBody,
            7 => random.choice([Fault::Stall, Fault::StallInBody]).unwrap(),
            8 => Fault::Html,
            9 => Fault::Empty,
            10 | 11 => Fault::Bytes(bytes[..random.usize(1..bytes.len() - 2)].to_vec()),
            12 => return (diff, random.choice([Fault::LabelledGzip, Fault::EncodedGzip]).unwrap()),
            13 => {
                bytes = stream.read(&diff);
                *bytes.iter_mut().nth_back(5).unwrap() ^= 1;
                return (diff, Fault::Bytes(bytes));
            }
            // The base's own diff is empty, and an empty diff may be repeated.
            14 if sequence > Scene::BASE + 1 => return (diff, Fault::Bytes(stream.read(&diff_path(sequence - 1)))),
            15 => {
                let unclosed = print::osm_change(&[]).replace("</osmChange>", "");
                return (diff, Fault::Bytes(osmtide_testkit::stream::gzip(unclosed)));
            }
            16 => {
                return (ROOT_STATE.into(), Fault::Bytes(state_text(Scene::BASE, self.scene.time(Scene::BASE)).into()));
            }
            _ => Fault::Delay(Duration::from_millis(20)),
        };
        (path, fault)
    }

    /// Publishes all diffs with faults, killing the service once for each hundred and at least eight times.
    fn run_with_kills(&mut self, replica: &str, lines: &str) -> Daemon {
        let kills = (self.size / 100).max(8);
        for kill in 1..=kills {
            let daemon = Daemon::start(self.follow(replica, lines));
            while (self.diffs.len() as u32) < self.size * kill / kills {
                // Every so often the service must get there, or the kills could hide a standstill.
                if self.random.u8(..40) == 0 {
                    daemon.wait_for("sequence", self.head());
                }
                self.publish(true);
                sleep(Duration::from_millis(self.random.u64(..8)));
            }
            sleep(Duration::from_micros(self.random.u64(..20_000)));
            assert_eq!(daemon.process.kill().code, None, "it lived until it was killed");
            self.scene.server.forget();
        }
        let daemon = Daemon::start(self.follow(replica, lines));
        daemon.wait_for("sequence", self.head());
        daemon.wait_for("healthy", true);
        daemon
    }

    fn model(&self) -> Snapshot {
        let mut model = self.scene.snapshot(Scene::BASE).clone();
        self.diffs.iter().for_each(|diff| model.apply(diff));
        model
    }

    fn assert_each_sequence_once(&self, replica: &str) {
        let ledger = self.scene.osmtide("ledger --json").arg(replica).succeeds().json_lines();
        let diffs = ledger.iter().filter(|entry| entry["kind"] == "diff");
        let sequences = diffs.map(|entry| entry["sequence"].as_u64().unwrap() as u32);
        assert!(sequences.eq(Scene::BASE + 1..=self.head()));
        self.scene.osmtide("verify").arg(replica).succeeds();
    }
}

#[test]
fn a_store_ends_equal_to_the_model_and_the_lists_cover_every_revision() {
    let mut soak = Soak::new();
    let daemon = soak.run_with_kills(STORE, RECORD);
    daemon.wait_for(r#"follower_revisions_behind{follower="exec"}"#, 0);
    daemon.stop();
    soak.assert_each_sequence_once(STORE);
    let view = Store::open(soak.scene.path(STORE)).unwrap().latest().unwrap();
    let mut objects = Vec::new();
    view.scan().for_each(|list| objects.extend(list.unwrap().iter().map(|object| object.to_object())));
    assert_same_lines(&print::opl(&objects), &soak.model().opl());

    let mut runs = lines_of(&soak.scene, "runs");
    let mut reached = 0;
    let all = runs.len();
    let mut model = soak.scene.snapshot(Scene::BASE).clone();
    runs.dedup();
    for run in &runs {
        let numbers: Vec<usize> = run.split(' ').map(|word| word.parse().unwrap()).collect();
        assert_eq!(numbers[0], reached, "{run} follows the run before it");
        let old = model.clone();
        soak.diffs[reached..numbers[1]].iter().for_each(|diff| model.apply(diff));
        assert_list(&lines_of(&soak.scene, &format!("list-{reached}-{}", numbers[1])), &old, &model);
        reached = numbers[1];
    }
    assert_eq!(reached, soak.diffs.len());
    eprintln!("{reached} revisions in {} lists, of which {} were repeated", runs.len(), all - runs.len());
}

#[test]
fn a_pbf_ends_equal_to_the_model_and_leaves_no_draft() {
    let mut soak = Soak::new();
    soak.run_with_kills(REPLICA, "").stop();
    soak.assert_each_sequence_once(REPLICA);
    assert_same_lines(&osmtide_testkit::osmium_opl(soak.scene.path(REPLICA)), &soak.model().opl());
    assert!(!soak.scene.files().iter().any(|name| name.ends_with(".tmp")));
}

#[test]
fn memory_descriptors_and_threads_stay_flat_in_one_process() {
    let mut soak = Soak::new();
    let daemon = Daemon::start(soak.follow(STORE, "exec = 'true'"));
    let count = |what| fs::read_dir(format!("/proc/{}/{what}", daemon.process.id())).unwrap().count();
    let mut samples = Vec::new();
    for fifth in 1..=5 {
        while (soak.diffs.len() as u32) < soak.size * fifth / 5 {
            (0..4).for_each(|_| soak.publish(true));
            daemon.wait_for("sequence", soak.head());
            daemon.get("/");
            soak.scene.server.forget();
        }
        daemon.wait_for(r#"follower_revisions_behind{follower="exec"}"#, 0);
        let status = fs::read_to_string(format!("/proc/{}/status", daemon.process.id())).unwrap();
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next());
        samples.push((kilobytes.unwrap().parse::<usize>().unwrap(), count("fd"), count("task")));
    }
    eprintln!("kB, descriptors and threads after each fifth: {samples:?}");
    // The margins are for a request or a download in flight, and for SQLite's cache, which fills as the store grows.
    let first = samples[0];
    let last = samples[4];
    assert!(last.0 < first.0 + 12_000 && last.1 <= first.1 + 6 && last.2 <= first.2 + 4, "{samples:?}");
}
