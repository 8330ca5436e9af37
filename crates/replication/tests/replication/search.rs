//! The search for the last state stamped at or before a time.

use std::collections::BTreeMap;

use osmtide_model::{ErrorKind, Timestamp};
use osmtide_testkit::stream::state_path;
use osmtide_testkit::{Called, Fault, Folder, Server, Stream, shifted};

use crate::sequence_at;

/// A stream of states alone, each given in seconds after a fixed start.
struct States {
    seconds: BTreeMap<u32, i64>,
    server: Server,
    _folder: Folder,
}

fn time(seconds: i64) -> Timestamp {
    shifted("2024-01-01".parse().unwrap(), seconds)
}

impl States {
    fn new(states: impl IntoIterator<Item = (u32, i64)>) -> Self {
        let folder = Folder::new();
        let seconds = BTreeMap::from_iter(states);
        let stream = Stream::new(folder.as_ref());
        seconds.iter().for_each(|(&sequence, &at)| stream.write_state(sequence, time(at)));
        let (&head, &at) = seconds.last_key_value().unwrap();
        stream.write_root_state(head, time(at));
        Self { seconds, server: Server::http(folder.as_ref()), _folder: folder }
    }

    fn search(&self, seconds: i64) -> Called<Option<u32>> {
        sequence_at(&self.server.url(), time(seconds))
    }

    fn found(&self, seconds: i64) -> u32 {
        self.search(seconds).succeeds().unwrap()
    }

    #[track_caller]
    fn assert_exact(&self, targets: impl IntoIterator<Item = i64>) {
        for target in targets {
            let expected = self.seconds.iter().rfind(|(_, at)| **at <= target).unwrap().0;
            assert_eq!(self.found(target), *expected, "at {target} seconds");
        }
    }
}

#[test]
fn it_searches_uneven_times_in_few_requests() {
    let states = States::new((0..1500).map(|n| (5_999_000 + n, i64::from(n * 60 + n / 700 * 500_000))));
    for target in [0, 59, 60, 61, 41_940, 300_000, 542_000, 1_089_939, 1_089_940, 9_000_000] {
        states.server.forget();
        states.assert_exact([target]);
        assert!(states.server.requests().len() <= 100, "{} requests", states.server.requests().len());
    }
}

#[test]
fn it_steps_over_missing_states() {
    let present = (0..120).filter(|n| n % 7 != 4 && !(55..66).contains(n));
    States::new(present.map(|n| (n, i64::from(n) * 60))).assert_exact((0..7300).step_by(170));
}

#[test]
fn of_states_that_share_a_time_it_takes_the_last() {
    States::new((1..40).map(|n| (n, i64::from(n / 5) * 60))).assert_exact((0..480).step_by(60));
}

#[test]
fn where_time_steps_backwards_the_answer_is_never_later_than_the_target() {
    let states = States::new((1..60).map(|n| (n, i64::from(n) * 60 - if n % 6 == 0 { 100 } else { 0 })));
    for target in (60..3600).step_by(110) {
        let found = states.found(target);
        assert!(states.seconds[&found] <= target, "{found} at {target} seconds");
        assert!(states.seconds.get(&(found + 1)).is_none_or(|next| *next > target), "{found} at {target} seconds");
    }
}

#[test]
fn a_time_before_the_oldest_state_has_no_sequence() {
    let states = States::new((4000..4050).map(|n| (n, i64::from(n - 4000) * 60)));
    states.assert_exact([0, 70]);
    assert_eq!(states.search(-1).succeeds(), None);
}

#[test]
fn a_server_error_is_not_taken_for_a_missing_state() {
    let states = States::new((1..20).map(|n| (n, i64::from(n) * 60)));
    states.server.fail_always(&state_path(7), Fault::Status(500));
    states.search(7 * 60).fails(ErrorKind::Network);
}
