//! Long work on a thread of its own. That thread never touches Python: the caller's waits without the GIL, and in
//! between looks for Ctrl-C, calls the progress callback and passes on warnings.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use osmtide::{Cancellation, Error, ErrorKind, Progress, Result};
use osmtide_model::redact;
use pyo3::prelude::*;

use crate::error::{exception, named};
use crate::log::deliver_warnings;
use crate::process::{Local, enter, lock};

/// How often a waiting caller looks for signals, and is told of progress.
const PULSE: Duration = Duration::from_millis(50);
/// How long an interrupted caller waits for the work to end. Work that is stuck in a request ends later, by itself.
const GRACE: Duration = Duration::from_secs(2);

/// A Python function of the step, the amount done and the total.
pub(crate) type Callback = Option<Py<PyAny>>;
/// Hands over a result. It fails once nobody wants any more.
pub(crate) type Give<'a, T> = &'a mut dyn FnMut(T) -> Result<()>;

enum Message<T> {
    Item(T),
    /// The work waits until the receipt is dropped, so that a callback which raises stops it there.
    Progress {
        report: (&'static str, u64, u64),
        _receipt: SyncSender<()>,
    },
    End(Result<()>),
    Panic,
}

pub(crate) struct Task<T> {
    messages: Local<Mutex<Receiver<Message<T>>>>,
    cancellation: Cancellation,
    callback: Callback,
}

/// Runs work that has one result.
pub(crate) fn call<T: Send + 'static>(
    py: Python<'_>,
    callback: Callback,
    work: impl FnOnce(Progress) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let task = Task::start(callback, |give, progress| give(work(progress)?))?;
    Ok(task.next(py)?.expect("work that succeeds gives its result"))
}

impl<T: Send + 'static> Task<T> {
    pub fn start(
        callback: Callback,
        work: impl FnOnce(Give<'_, T>, Progress) -> Result<()> + Send + 'static,
    ) -> PyResult<Self> {
        enter()?;
        let (sender, messages) = sync_channel(1);
        let cancellation = Cancellation::default();
        let progress = if callback.is_some() { reporting_to(sender.clone()) } else { Progress::default() };
        let progress = progress.cancelled_by(&cancellation);
        std::thread::Builder::new().name("osmtide".to_owned()).stack_size(8 << 20).spawn(move || {
            let unwanted = |_| Error::new(ErrorKind::Cancelled, "nobody wants the result");
            let mut give = |item| sender.send(Message::Item(item)).map_err(unwanted);
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut give, progress)));
            let _may_be_unwanted = sender.send(outcome.map_or(Message::Panic, Message::End));
        })?;
        Ok(Self { messages: Local::new(Mutex::new(messages)), cancellation, callback })
    }

    /// The next result, if there is one.
    pub fn next(&self, py: Python<'_>) -> PyResult<Option<T>> {
        let messages = self.messages.get()?;
        loop {
            let message = py.detach(|| lock(messages).recv_timeout(PULSE));
            let report = if let Ok(Message::Progress { report, .. }) = message { Some(report) } else { None };
            if let Err(interruption) = self.attend(py, report) {
                self.cancellation.cancel();
                drop(message);
                py.detach(|| wait_for_end(&lock(messages)));
                return Err(interruption);
            }
            match message {
                Ok(Message::Item(item)) => return Ok(Some(item)),
                Ok(Message::Progress { .. }) | Err(RecvTimeoutError::Timeout) => {}
                Ok(Message::End(Err(error))) => return Err(exception(&error)),
                Ok(Message::Panic) => return Err(named("InternalError", "osmtide failed; this is a bug", None)),
                // After an interruption, an end must not look as if all had been read.
                Ok(Message::End(Ok(()))) | Err(RecvTimeoutError::Disconnected) => {
                    return self.cancellation.check().map(|()| None).map_err(|error| exception(&error));
                }
            }
        }
    }

    fn attend(&self, py: Python<'_>, report: Option<(&'static str, u64, u64)>) -> PyResult<()> {
        py.check_signals()?;
        deliver_warnings(py)?;
        self.callback.as_ref().zip(report).map_or(Ok(()), |(callback, report)| callback.call1(py, report).map(drop))
    }

    /// The same for a thread that may not ask for the GIL, since the one that has it may be waiting for this one.
    pub fn next_without_python(&self) -> Result<Option<T>, String> {
        let messages = self.messages.get().map_err(|error| error.to_string())?;
        loop {
            match lock(messages).recv() {
                Ok(Message::Item(item)) => return Ok(Some(item)),
                Ok(Message::Progress { .. }) => {}
                Ok(Message::End(Err(error))) => return Err(redact(&error.to_string())),
                Ok(Message::Panic) => return Err("osmtide failed; this is a bug".to_owned()),
                Ok(Message::End(Ok(()))) | Err(_) => {
                    return self.cancellation.check().map(|()| None).map_err(|error| error.to_string());
                }
            }
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.cancellation.cancel();
    }
}

/// It passes on the start and the end of each step, and some reports in between.
fn reporting_to<T: Send + 'static>(sender: SyncSender<Message<T>>) -> Progress {
    let last = Mutex::new(("", Instant::now()));
    Progress::new(move |step, done, total| {
        let mut last = lock(&last);
        if last.0 == step && last.1.elapsed() < PULSE && done != total {
            return;
        }
        let (receipt, was_seen) = sync_channel(0);
        if sender.send(Message::Progress { report: (step, done, total), _receipt: receipt }).is_ok() {
            let _ends_when_the_receipt_is_dropped = was_seen.recv();
        }
        *last = (step, Instant::now());
    })
}

fn wait_for_end<T>(messages: &Receiver<Message<T>>) {
    let deadline = Instant::now() + GRACE;
    let next = || messages.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
    std::iter::from_fn(next).find(|message| matches!(message, Message::End(_) | Message::Panic));
}
