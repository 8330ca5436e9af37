//! The queries that run, and those that wait their turn.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use osmtide_model::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::arguments::QueryArguments;
use crate::board::now;
use crate::web::server::Client;

/// When each running query started, by its number.
#[derive(Clone, Default)]
struct RunningQueries(Arc<Mutex<BTreeMap<u64, Timestamp>>>);

impl RunningQueries {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, Timestamp>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Slots {
    settings: QueryArguments,
    free: Arc<Semaphore>,
    queue: Semaphore,
    running: RunningQueries,
    started: AtomicU64,
}

/// The right to run one query.
pub(super) struct Slot {
    number: u64,
    running: RunningQueries,
    _permit: OwnedSemaphorePermit,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.running.lock().remove(&self.number);
    }
}

impl Slots {
    pub(super) fn new(settings: &QueryArguments) -> Self {
        Self {
            settings: settings.clone(),
            free: Arc::new(Semaphore::new(settings.slots.into())),
            queue: Semaphore::new(settings.queue.into()),
            running: RunningQueries::default(),
            started: AtomicU64::new(0),
        }
    }

    /// Waits for a slot, in the order of arrival. `None` if the queue is full, the wait too long or the client gone.
    pub(super) async fn take(&self, client: &Client) -> Option<Slot> {
        let permit = match Arc::clone(&self.free).try_acquire_owned() {
            Ok(permit) => permit,
            Err(_) => {
                let _place = self.queue.try_acquire().ok()?;
                let turn = timeout(self.settings.max_wait, Arc::clone(&self.free).acquire_owned());
                client.unless_gone(turn).await?.ok()?.ok()?
            }
        };
        let number = self.started.fetch_add(1, Ordering::Relaxed) + 1;
        self.running.lock().insert(number, now());
        Some(Slot { number, running: self.running.clone(), _permit: permit })
    }

    /// The text of `/api/status`. OSMnx reads its fifth line, and waits for as long as that starts with no number.
    pub(super) fn status(&self, client: IpAddr) -> String {
        let QueryArguments { slots, max_memory, max_time, .. } = &self.settings;
        let client = match client.to_canonical() {
            IpAddr::V4(address) => address.to_bits(),
            IpAddr::V6(address) => (address.to_bits() >> 96) as u32,
        };
        let mut text = format!(
            "Connected as: {client}\nCurrent time: {}\nAnnounced endpoint: none\nRate limit: {slots}\n\
             {} slots available now.\nCurrently running queries (pid, space limit, time limit, start time):\n",
            now(),
            self.free.available_permits()
        );
        for (number, start) in self.running.lock().iter() {
            let _it_cannot_fail = writeln!(text, "{number}\t{max_memory}\t{}\t{start}", max_time.as_secs());
        }
        text
    }
}
