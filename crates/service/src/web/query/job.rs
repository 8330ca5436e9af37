//! One query, on threads of its own, and its answer on the way to the client.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use http_body_util::Channel;
use http_body_util::channel::Sender;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode};
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_query::{Options, Query};
use osmtide_store::Store;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tower_http::BoxError;

use super::pools::Loan;
use super::request::Question;
use super::slots::Slot;
use super::{Endpoint, error_page, failure};
use crate::web::server::{Client, ResponseBody, boxed};

/// The pieces of an answer that may wait for the client.
const PIECES: usize = 4;
/// How long after its time limit a client may take to read the end of an answer.
const LAST_WORDS: Duration = Duration::from_secs(5);

pub(super) struct Job {
    pub endpoint: Arc<Endpoint>,
    pub question: Question,
    pub slot: Slot,
}

impl Job {
    /// Gives the head of the answer as soon as there is a first piece. The query then goes on behind its body.
    pub(super) async fn answer(self, client: Client) -> Response<ResponseBody> {
        let settings = &self.endpoint.settings;
        // The rest is for the cache of pages, and for those that are being read.
        let for_sets = settings.max_memory as usize / 4 * 3;
        let options = Options {
            most_time: Some(settings.max_time),
            most_memory: Some(for_sets),
            hides_users: !settings.show_users,
            cancelled: Arc::default(),
        };
        let (head, first_piece) = oneshot::channel();
        let deadline = Instant::now() + settings.max_time + LAST_WORDS;
        let outlet = Outlet { runtime: Handle::current(), deadline, media_type: "", head: Some(head), body: None };
        let (is_running, ended) = oneshot::channel::<()>();
        let cancelled = Arc::clone(&options.cancelled);
        let pools = self.endpoint.pools.clone();
        let started = pools.spawn(move |loan| {
            self.run(&options, outlet, loan);
            drop(is_running);
        });
        if let Err(error) = started {
            return failure(&error);
        }
        tokio::spawn(async move { cancelled.store(client.unless_gone(ended).await.is_none(), Ordering::Relaxed) });
        first_piece.await.unwrap_or_else(|_| failure(&Error::new(ErrorKind::Io, "its thread crashed")))
    }

    fn run(self, options: &Options, mut outlet: Outlet, loan: Loan) {
        let written = self.write(options, &mut outlet);
        // A client that has its whole answer may ask again at once.
        drop(loan);
        drop(self.slot);
        match written {
            Ok(AnswerEnding::Closed) => outlet.close(),
            Ok(AnswerEnding::Cut(error)) if error.kind() == ErrorKind::Limit => {
                outlet.refuse(|| error_page(StatusCode::GATEWAY_TIMEOUT, format_args!("runtime error: {error}")));
            }
            Ok(AnswerEnding::Cut(error)) | Err(error) => outlet.refuse(|| failure(&error)),
        }
    }

    fn write(&self, options: &Options, outlet: &mut Outlet) -> Result<AnswerEnding> {
        let query = Query::parse(&self.question.text, self.question.bbox)?;
        let cache = (self.endpoint.settings.max_memory as usize / 16).min(48 << 20);
        let unreadable = |error: Error| error.with_kind(ErrorKind::Io);
        let store = Store::open(&self.endpoint.store).map_err(unreadable)?.with_memory(cache);
        let prepared = query.prepare(&store, store.latest()?, options)?;
        outlet.media_type = query.media_type();
        Ok(match prepared.write(outlet) {
            Ok(()) => AnswerEnding::Closed,
            Err(error) if !query.can_remark() => AnswerEnding::Cut(error),
            Err(error) => {
                if error.kind() == ErrorKind::Damage {
                    tracing::error!(hint = error.command_hint(), "a query failed: {error}");
                }
                AnswerEnding::Closed
            }
        })
    }
}

enum AnswerEnding {
    /// The answer is whole, or says itself that it is not.
    Closed,
    /// Only HTTP can say that it is not.
    Cut(Error),
}

/// Where an answer is written. Unless it is closed, the connection breaks off, so that no client takes a part for the whole.
struct Outlet {
    runtime: Handle,
    deadline: Instant,
    media_type: &'static str,
    head: Option<oneshot::Sender<Response<ResponseBody>>>,
    body: Option<Sender<Bytes, BoxError>>,
}

impl Outlet {
    fn begin(&mut self) {
        let Some(head) = self.head.take() else { return };
        let (sender, body) = Channel::new(PIECES);
        let mut response = Response::new(boxed(body));
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(self.media_type));
        self.body = head.send(response).ok().map(|()| sender);
    }

    fn close(mut self) {
        self.begin();
        self.body = None;
    }

    /// Answers with an error, unless the head has gone out.
    fn refuse(mut self, response: impl FnOnce() -> Response<ResponseBody>) {
        if let Some(head) = self.head.take() {
            let _the_client_may_be_gone = head.send(response());
        }
    }

    fn break_off(&mut self) {
        if let Some(body) = self.body.take() {
            body.abort("the answer was cut short".into());
        }
    }
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.begin();
        let body = self.body.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        let sending = async { timeout_at(self.deadline, body.send_data(Bytes::copy_from_slice(bytes))).await };
        if let Ok(Ok(())) = self.runtime.block_on(sending) {
            return Ok(bytes.len());
        }
        self.break_off();
        Err(io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        self.break_off();
    }
}
