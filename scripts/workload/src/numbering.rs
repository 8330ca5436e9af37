//! Which id each object of each copy gets.
//!
//! The ids are dealt in as many rounds as there are copies, and each round has every object of the extract once, in the
//! extract's order. With plain ids, a round is one copy. With ids like the planet's, the extract is cut into sessions,
//! which are objects that got their ids together, and each session of a round comes from another copy.

use fastrand::Rng;
use osmtide_model::ObjectType;

/// About the highest ids on the planet.
const PLANET_IDS: [i64; 3] = [13_000_000_000, 1_450_000_000, 20_000_000];
/// Real ids that are further apart were given in different sessions.
const WIDEST_GAP_IN_A_SESSION: i64 = 8;

/// The ids of one type.
pub struct Numbering {
    copies: i64,
    /// The ids that one round takes.
    span: i64,
    /// For each object of the extract, its id in the first round, and the copy that it has there.
    firsts: Vec<(i64, i64)>,
}

impl Numbering {
    pub fn plain(objects: usize, copies: i64) -> Self {
        Self { copies, span: objects as i64, firsts: (1..=objects as i64).map(|id| (id, 0)).collect() }
    }

    /// Keeps the small gaps of the extract's own ids, and spreads its sessions over the planet's range.
    pub fn like_the_planet(kind: ObjectType, real_ids: &[i64], copies: i64) -> Self {
        let sessions = Vec::from_iter(real_ids.chunk_by(|a, b| b - a <= WIDEST_GAP_IN_A_SESSION));
        let taken: i64 = sessions.iter().map(|ids| ids[ids.len() - 1] - ids[0] + 1).sum();
        let free = (PLANET_IDS[kind as usize] / copies - taken).max(0);
        let mean_gap = free / (sessions.len() as i64).max(1);
        let mut random = Rng::with_seed(kind as u64);
        let mut firsts = Vec::new();
        let mut span = 0;
        for ids in sessions {
            let start = span + 1 + random.i64(0..=2 * mean_gap);
            let copy = random.i64(0..copies);
            firsts.extend(ids.iter().map(|id| (start + id - ids[0], copy)));
            span = start + ids[ids.len() - 1] - ids[0];
        }
        Self { copies, span, firsts }
    }

    pub fn id(&self, index: usize, copy: i64) -> i64 {
        let (first_id, first_copy) = self.firsts[index];
        let round = (copy - first_copy).rem_euclid(self.copies);
        first_id + round * self.span
    }

    /// The inverse of [`Self::id`].
    pub fn index_and_copy(&self, id: i64) -> (usize, i64) {
        let round = (id - 1) / self.span;
        let index = self.firsts.partition_point(|&(first_id, _)| first_id < id - round * self.span);
        (index, self.copy_in_round(index, round))
    }

    pub fn copy_in_round(&self, index: usize, round: i64) -> i64 {
        (self.firsts[index].1 + round) % self.copies
    }

    /// No copy has a higher id.
    pub fn last_id(&self) -> i64 {
        self.span * self.copies
    }
}
