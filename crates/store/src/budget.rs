//! What the readers of a store may hold in memory, and a count of what they have done.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// What a store's views have read. Tests bound it, since unlike time it is the same on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// The pages that were read from the file.
    pub pages: u64,
    /// The records that were read from the feed.
    pub records: u64,
}

impl Work {
    /// Pages and records together.
    pub fn total(self) -> u64 {
        self.pages + self.records
    }
}

/// The sizes of the buffers of one view. Clones count their work together.
#[derive(Clone, Debug)]
pub(crate) struct Budget {
    /// The bytes of unpacked pages that a view may cache. The other buffers are in proportion.
    cache: usize,
    pages: Arc<AtomicU64>,
    records: Arc<AtomicU64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(48 << 20)
    }
}

impl Budget {
    pub fn new(cache: usize) -> Self {
        Self { cache, pages: Arc::default(), records: Arc::default() }
    }

    /// The bytes in each of the cache's two generations.
    pub fn generation(&self) -> usize {
        self.cache / 2
    }

    /// The pages that are read in one transaction, and unpacked together.
    pub fn batch(&self) -> usize {
        (self.cache / (96 << 10)).max(2)
    }

    /// The objects that are compared or changed at a time.
    pub fn chunk(&self) -> usize {
        (self.cache / 1024).max(16)
    }

    /// The bytes that a sort or a list holds before it goes on in a temporary file.
    pub fn buffer(&self) -> usize {
        self.cache / 8
    }

    pub fn count_page(&self) {
        self.pages.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count_record(&self) {
        self.records.fetch_add(1, Ordering::Relaxed);
    }

    pub fn work(&self) -> Work {
        Work { pages: self.pages.load(Ordering::Relaxed), records: self.records.load(Ordering::Relaxed) }
    }
}
