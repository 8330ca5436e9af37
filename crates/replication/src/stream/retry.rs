//! Trying a file again with capped, jittered back-off, and what is left behind on giving up.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use osmtide_formats::{Draft, RealDisk};
use osmtide_model::{Error, ErrorKind, Result, format_duration};

use super::{Fault, Stream};

const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
/// A server that asks for a longer wait gets it from whoever runs the next update.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

impl Stream {
    /// A clone whose retries end once the returned guard is dropped.
    pub(crate) fn abandonable(&self) -> (Self, Abandon) {
        let clone = Self { abandoned: Arc::default(), ..self.clone() };
        (clone.clone(), Abandon(clone))
    }

    pub(super) fn fetch<T>(&self, path: &str, attempt: impl Fn() -> Result<T, Fault>) -> Result<T> {
        let url = || format!("{}/{path}", self.url.as_str().trim_end_matches('/'));
        let mut attempts = 0;
        loop {
            self.options.cancellation.check()?;
            let fault = match attempt() {
                Ok(value) => {
                    self.options.watcher.iter().for_each(|watcher| watcher.answered(&url()));
                    return Ok(value);
                }
                Err(fault) => fault,
            };
            attempts += 1;
            if self.abandoned.load(Ordering::Relaxed) {
                return Err(fault.error);
            }
            let asked = fault.retry_after.unwrap_or_default();
            if !fault.error.kind().is_temporary() || attempts > self.options.retries || asked > LONGEST_RETRY_AFTER {
                return Err(self.give_up(fault, path, &url(), attempts));
            }
            let back_off = self.options.retry_wait.saturating_mul(1 << (attempts - 1).min(30)).min(LONGEST_BACK_OFF);
            let wait = back_off.mul_f64(0.5 + fastrand::f64() / 2.0).max(asked);
            tracing::warn!("{}: {}; trying again in {}", url(), fault.error, format_duration(wait));
            self.options.watcher.iter().for_each(|watcher| watcher.retrying(&url(), &fault.error, wait));
            self.clock.sleep(wait);
        }
    }

    fn give_up(&self, Fault { error, retry_after, bytes }: Fault, path: &str, url: &str, attempts: u32) -> Error {
        // A file past a limit will not shrink on a retry, but it is the stream's fault like any unreadable one.
        let error = if error.kind() == ErrorKind::Limit { error.with_kind(ErrorKind::Unreadable) } else { error };
        let error =
            if attempts > 1 { error.at(format_args!("{url}, after {attempts} attempts")) } else { error.at(url) };
        if !error.kind().is_temporary() {
            return error;
        }
        let mut hint = match retry_after {
            Some(wait) => format!("the server asks to try again in {}", format_duration(wait)),
            None => "try again later".to_owned(),
        };
        if let (Some(folder), Some(bytes)) = (&self.quarantine, bytes) {
            match self.put_in_quarantine(folder, path, &bytes, &error) {
                Ok(()) => hint += &format!("; the bytes and the reason are in {}", folder.display()),
                Err(failure) => tracing::warn!("{failure}"),
            }
        }
        error.with_hint(hint).with_retry_after(retry_after)
    }

    /// The name comes from the path, so a file that stays bad for weeks takes its room only once.
    fn put_in_quarantine(&self, folder: &Path, path: &str, bytes: &[u8], reason: &Error) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))?;
        let file = folder.join(path.replace('/', ""));
        Draft::save(Arc::new(RealDisk), &file, bytes)?;
        let reason = format!("{} {reason}\n", self.clock.now());
        Draft::save(Arc::new(RealDisk), &file.with_added_extension("reason.txt"), reason.as_bytes())
    }
}

/// Ends the retries of a [`Stream::abandonable`] clone when dropped.
#[derive(Debug)]
pub(crate) struct Abandon(Stream);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Ordering::Relaxed);
    }
}
