//! The read-only site: the page, the metrics, the health check, the followers' folders and queries.

mod chart;
mod files;
pub(crate) mod html;
mod metrics;
mod page;
mod query;
mod server;
mod watches;

use std::net::SocketAddr;
use std::sync::Arc;

use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::AnyReplica;
use serde_json::{Value, json};

use self::files::{Folders, FoundPath};
use self::page::StatusPage;
use self::query::Endpoint;
pub use self::query::serve_queries;
use self::server::{HTML, ResponseBody, Routes, Server, TEXT, respond};
use crate::board::{Alert, AlertKind, Board, Facts, Health, Problem, SourceFacts, now};
use crate::config::Config;

/// A site that has its port.
pub(crate) struct Bound(Server, Site);

struct Site {
    board: Arc<Board>,
    title: String,
    is_store: bool,
    folders: Folders,
    endpoint: Option<Arc<Endpoint>>,
}

impl Bound {
    pub(crate) fn new(address: SocketAddr, config: &Config, board: Arc<Board>) -> Result<Self> {
        let setting = if config.file.is_some() { "`listen` in the config" } else { "--listen" };
        let server = Server::bind(address).map_err(|error| cannot_listen(address, &error, setting))?;
        let public = config.followers.iter().filter_map(|(it, task)| {
            let mut public = task.public.clone()?;
            if public.folder.as_os_str().is_empty() {
                public.folder = crate::task::own_folder(&config.folder(), it.name());
            }
            Some((it.name().to_owned(), public))
        });
        let site = Site {
            board,
            title: config.replica.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            is_store: AnyReplica::at(&config.replica).is_store(),
            folders: Folders(public.collect()),
            endpoint: config.query.clone().map(|settings| Endpoint::new(&config.replica, settings)),
        };
        Ok(Self(server, site))
    }

    /// Serves for as long as the process lives. Gives the address, with the port that was chosen if it was 0.
    pub(crate) fn serve(self) -> Result<SocketAddr> {
        Ok(self.0.serve(self.1)?)
    }
}

fn cannot_listen(address: SocketAddr, cause: &std::io::Error, setting: &str) -> Error {
    Error::new(ErrorKind::Io, format_args!("cannot listen on {address}: {cause}"))
        .with_hint(format_args!("choose another address with {setting}"))
}

impl Routes for Site {
    fn is_urgent(&self, path: &str) -> bool {
        matches!(path, "/healthz" | "/metrics")
    }

    fn answers_queries(&self) -> bool {
        self.endpoint.is_some()
    }

    async fn answer(self: Arc<Self>, request: Request<Bytes>) -> Response<ResponseBody> {
        if let Some(endpoint) = self.endpoint.clone().filter(|_| Endpoint::owns(request.uri().path())) {
            return endpoint.answer(request).await;
        }
        match request.uri().path() {
            _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
                let mut response = respond(StatusCode::METHOD_NOT_ALLOWED, TEXT, "this server is read-only\n");
                response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
                response
            }
            "/" => respond(StatusCode::OK, HTML, self.page(request.uri().query() == Some("reload"))),
            "/metrics" => respond(StatusCode::OK, prometheus::TEXT_FORMAT, metrics::render(&self.facts())),
            "/healthz" => health(&self.facts()),
            _ => {
                let found = self.file(request.map(drop)).await;
                found.unwrap_or_else(|| respond(StatusCode::NOT_FOUND, TEXT, "there is no such file\n"))
            }
        }
    }
}

impl Site {
    fn facts(&self) -> Facts {
        self.board.lock().clone()
    }

    fn page(&self, reloads: bool) -> String {
        let Self { title, is_store, folders, .. } = self;
        StatusPage { title, is_store: *is_store, folders, facts: &self.facts(), now: now(), reloads }.to_string()
    }

    async fn file(self: Arc<Self>, request: Request<()>) -> Option<Response<ResponseBody>> {
        let uri = request.uri().clone();
        match tokio::task::spawn_blocking(move || self.folders.find(uri.path(), uri.query())).await.ok()?? {
            FoundPath::File(path) => files::send(&path, request).await,
            FoundPath::Answer(response) => Some(response),
        }
    }
}

fn health(facts: &Facts) -> Response<ResponseBody> {
    let health = facts.health();
    let mut document = json!({
        "healthy": health != Health::Unhealthy,
        "state": health.name(),
        "sequence": facts.claim.sequence,
        "timestamp": facts.claim.timestamp,
        "head_sequence": facts.head.map(|head| head.sequence),
        "behind": facts.behind(),
        "lag_seconds": facts.lag().map(|lag| lag.as_secs()),
        "last_answer": facts.last_answer,
        "alerts": Vec::from_iter(facts.alerts.iter().map(Alert::json)),
        "problems": Vec::from_iter(facts.problems().iter().map(problem)),
    });
    if !facts.sources.is_empty() {
        document["sources"] = facts.sources.iter().map(source).collect();
    }
    let status = if health == Health::Unhealthy { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
    respond(status, "application/json", format!("{document}\n"))
}

fn source(source: &SourceFacts) -> Value {
    let claim = &source.report.info.claim;
    json!({
        "name": source.name(),
        "sequence": claim.sequence,
        "timestamp": claim.timestamp,
        "head_sequence": source.report.head.map(|head| head.sequence),
        "behind": source.behind(),
        "lag_seconds": source.lag().map(|lag| lag.as_secs()),
        "failing": source.failure.is_some(),
    })
}

fn problem(problem: &Problem) -> Value {
    json!({
        "alert": problem.alert.map(AlertKind::name),
        "follower": problem.follower,
        "reason": problem.reason,
        "hint": problem.hint,
        "since": problem.since,
        "next_attempt": problem.next_attempt,
    })
}
