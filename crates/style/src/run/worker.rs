//! A Lua state on a thread of its own, so that the store and the database are served meanwhile.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use osmtide_model::{Error, Result};

use super::{Mode, Style};
use crate::lua::Interpreter;

/// Lua allows 200 nested calls from C, and each may come through several frames of ours.
const STACK_SIZE: usize = 16 << 20;

type Job = Box<dyn FnOnce(&Interpreter) -> Result<()> + Send>;

pub(super) struct Worker {
    jobs: Option<Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

/// The answer to a job, when it is done.
pub(super) struct Promise<T>(Receiver<Result<T>>);

impl<T> Promise<T> {
    pub(super) fn wait(self) -> Result<T> {
        self.0.recv().map_err(|_| Error::input("the style's thread has ended"))?
    }
}

impl Worker {
    /// Loads the style.
    pub(super) fn start(style: Style, mode: Mode, schema: String) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (loaded, outcome) = mpsc::channel();
        let work = move || match Interpreter::new(style, mode, schema) {
            Ok(interpreter) => {
                _ = loaded.send(Ok(()));
                // After an error the state is not to be trusted.
                _ = queue.into_iter().try_for_each(|job| job(&interpreter));
            }
            Err(error) => _ = loaded.send(Err(error)),
        };
        let thread = thread::Builder::new().name("style".to_owned()).stack_size(STACK_SIZE).spawn(work)?;
        let worker = Self { jobs: Some(jobs), thread: Some(thread) };
        Promise(outcome).wait().map(|()| worker)
    }

    /// Jobs are done in the order in which they are asked for.
    pub(super) fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Interpreter) -> Result<T> + Send + 'static,
    ) -> Promise<T> {
        let (reply, answer) = mpsc::channel();
        let job = move |interpreter: &Interpreter| {
            let outcome = work(interpreter);
            let ending = outcome.as_ref().map(drop).map_err(Error::clone);
            _ = reply.send(outcome);
            ending
        };
        // A job that is not taken breaks its promise, which says so.
        _ = self.jobs.as_ref().map(|jobs| jobs.send(Box::new(job)));
        Promise(answer)
    }
}

/// Closing the state writes out the files that the style has left open.
impl Drop for Worker {
    fn drop(&mut self) {
        self.jobs = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}
