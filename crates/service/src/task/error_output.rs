//! Passing a command's error output on to the service's, and keeping its end to say why it failed.

use std::io::{self, Read, Write};
use std::process::ChildStderr;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use osmtide_model::redact;

const KEPT_BYTES: usize = 16 << 10;
const SHOWN_LINES: usize = 5;
const SHOWN_BYTES: usize = 600;
/// How long to wait for the last bytes. A daemon that the command left behind keeps the pipe open for good.
const DRAINING: Duration = Duration::from_secs(2);

pub(super) struct ErrorOutput {
    kept: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when the pipe has ended.
    ended: Receiver<()>,
}

impl ErrorOutput {
    pub(super) fn forward(mut pipe: ChildStderr) -> io::Result<Self> {
        let kept = Arc::<Mutex<Vec<u8>>>::default();
        let (alive, ended) = mpsc::channel();
        let shared = Arc::clone(&kept);
        thread::Builder::new().spawn(move || {
            let _alive = alive;
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                let _nowhere_to_say_it = io::stderr().write_all(&buffer[..count]);
                let mut kept = shared.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend(&buffer[..count]);
                let excess = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..excess);
            }
        })?;
        Ok(Self { kept, ended })
    }

    /// Waits until all that an ended command wrote has been passed on.
    pub(super) fn drain(&self) {
        let _a_daemon_may_have_the_pipe = self.ended.recv_timeout(DRAINING);
    }

    /// The last lines, without credentials.
    pub(super) fn end(&self) -> String {
        last_lines(&self.kept.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Credentials go before the text is cut, since the rest of a URL no longer looks like one.
fn last_lines(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let whole_words =
        if bytes.len() < KEPT_BYTES { &text } else { text.trim_start_matches(|it: char| !it.is_whitespace()) };
    let text = redact(whole_words);
    let lines = Vec::from_iter(text.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()));
    let end = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
    end[end.ceil_char_boundary(end.len().saturating_sub(SHOWN_BYTES))..].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_is_shown_and_no_cut_lays_a_password_bare() {
        assert_eq!(last_lines(b"1\n2\n3\r\n4\n\n5\r6\n"), "2\n3\n4\n5\n6");
        for length in 580..620 {
            let end = last_lines(format!("postgres://me:hunter2@db/{}", "é".repeat(length / 2)).as_bytes());
            assert!(end.len() <= SHOWN_BYTES && !end.contains("r2"), "{end}");
        }
    }
}
