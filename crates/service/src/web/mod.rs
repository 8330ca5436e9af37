//! The read-only web server: the page, the metrics, the health check and the followers' folders.

mod chart;
mod files;
mod metrics;
mod page;

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Result};
use serde_json::json;
use touche::header::{self, HeaderValue};
use touche::{Body, Method, Request, Response, Server, StatusCode};

use crate::alerts::Alert;
use crate::board::{Board, Facts};
use crate::{Config, replica};

/// Each thread serves one connection at a time, so this bounds the descriptors too. Further clients queue.
const THREADS: usize = 32;
const READ_TIMEOUT: Duration = Duration::from_secs(5);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
const TEXT: &str = "text/plain; charset=utf-8";
/// No script runs and nothing is loaded, whatever text should reach the page.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'";

pub(crate) struct Site {
    listener: TcpListener,
    title: String,
    quarantine: PathBuf,
    /// The folder of each follower that has one to serve.
    folders: HashMap<String, PathBuf>,
}

impl Site {
    pub(crate) fn bind(address: SocketAddr, config: &Config) -> Result<Self> {
        let listener = TcpListener::bind(address).map_err(|error| {
            Error::new(ErrorKind::Io, format_args!("cannot listen on {address}: {error}"))
                .with_hint("choose another address with --listen, or `listen` in the config")
        })?;
        let title = config.replica.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let folders = config
            .followers
            .iter()
            .filter_map(|(it, task)| {
                Some((
                    it.name().to_owned(),
                    task.public.as_ref().filter(|it| it.endings.is_none() || !it.is_listed)?.folder.clone(),
                ))
            })
            .collect();
        Ok(Self { listener, title, quarantine: replica::quarantine(&config.replica), folders })
    }

    /// Serves for as long as the process lives. Gives the address, with the port that was chosen if it was 0.
    pub(crate) fn serve(self, board: &Arc<Board>) -> Result<SocketAddr> {
        let (address, site) = (self.listener.local_addr()?, Arc::new(self));
        for _ in 0..THREADS {
            let (site, board) = (Arc::clone(&site), Arc::clone(board));
            thread::Builder::new().spawn(move || {
                let server = Server::builder().read_timeout(READ_TIMEOUT).nodelay(true);
                let answer = |request| Ok::<_, Infallible>(site.answer(&request, &board));
                server.from_connections(site.connections()).serve_single_thread(answer)
            })?;
        }
        Ok(address)
    }

    fn connections(&self) -> impl Iterator<Item = TcpStream> {
        self.listener.incoming().filter_map(|accepted| {
            let socket = accepted.and_then(|socket| socket.set_write_timeout(Some(WRITE_TIMEOUT)).map(|()| socket));
            // Out of descriptors, `accept` fails at once and for a while.
            socket.inspect_err(|_| thread::sleep(Duration::from_millis(100))).ok()
        })
    }

    fn answer(&self, request: &Request<Body>, board: &Board) -> Response<Body> {
        let facts = || board.lock().clone();
        let mut response = match request.uri().path() {
            _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
                let mut response = respond(StatusCode::METHOD_NOT_ALLOWED, TEXT, "this server is read-only\n");
                response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
                response
            }
            "/" => respond(StatusCode::OK, "text/html; charset=utf-8", page::render(&self.title, &facts())),
            "/metrics" => respond(StatusCode::OK, prometheus::TEXT_FORMAT, metrics::render(&facts(), &self.quarantine)),
            "/healthz" => health(&facts()),
            path => files::answer(&self.folders, path, request.method())
                .unwrap_or_else(|| respond(StatusCode::NOT_FOUND, TEXT, "there is no such file\n")),
        };
        for (name, value) in [
            (header::CACHE_CONTROL, "no-cache"),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        // An idle connection holds a thread. Only a stream's client has another request ready.
        if !request.uri().path().starts_with(files::PREFIX) {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

fn health(facts: &Facts) -> Response<Body> {
    let document = json!({
        "healthy": facts.is_healthy(),
        "sequence": facts.claim.sequence,
        "timestamp": facts.claim.timestamp,
        "head_sequence": facts.head.map(|head| head.sequence),
        "behind": facts.behind(),
        "lag_seconds": facts.lag().map(|lag| lag.as_secs()),
        "alerts": Vec::from_iter(facts.alerts.iter().map(Alert::json)),
    });
    let status = if facts.is_healthy() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    respond(status, "application/json", format!("{document}\n"))
}

fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
