//! Bounding the requests that one server gets at a time.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use osmtide_formats::limits::Limit;
use url::Url;

use super::{Fault, Stream, Transport};

/// Lets a number of threads work at one time.
#[derive(Debug)]
pub(super) struct Slots {
    free: Mutex<usize>,
    freed: Condvar,
}

impl Slots {
    pub fn new(count: usize) -> Self {
        Self { free: Mutex::new(count.max(1)), freed: Condvar::new() }
    }

    pub fn with_one<T>(&self, work: impl FnOnce() -> T) -> T {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        let result = work();
        *self.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.freed.notify_one();
        result
    }
}

/// The servers of several streams. Twenty regions of one publisher take no more connections than one would.
#[derive(Default)]
pub(crate) struct Hosts(BTreeMap<String, Arc<Slots>>);

impl Hosts {
    /// Makes the stream share its server's connections. It takes one at a time, so a stall leaves the others theirs.
    pub fn share(&mut self, stream: Stream) -> Stream {
        let Some(url) = Url::parse(stream.url.as_str()).ok().filter(Url::has_host) else { return stream };
        let host = self.0.entry(url.authority().to_owned()).or_insert_with(|| Slots::new(stream.connections()).into());
        let shared = Shared { transport: Arc::clone(&stream.transport), own: Slots::new(1), host: Arc::clone(host) };
        Stream { transport: Arc::new(shared), ..stream }
    }
}

#[derive(Debug)]
struct Shared {
    transport: Arc<dyn Transport>,
    own: Slots,
    host: Arc<Slots>,
}

impl Transport for Shared {
    fn get(&self, path: &str, limit: Limit) -> Result<Option<Vec<u8>>, Fault> {
        self.own.with_one(|| self.host.with_one(|| self.transport.get(path, limit)))
    }

    fn exists(&self, path: &str) -> Result<bool, Fault> {
        self.own.with_one(|| self.host.with_one(|| self.transport.exists(path)))
    }
}
