//! The Overpass endpoint under `/api/`.

mod alone;
mod job;
mod pools;
mod request;
mod slots;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_query::COPYRIGHT;
use osmtide_store::{RevisionInfo, Store};

pub use self::alone::serve_queries;
use self::job::Job;
use self::pools::Pools;
use self::request::Question;
use self::slots::Slots;
use super::html::Escaped;
use super::server::{Client, HTML, ResponseBody, TEXT, respond};
use crate::arguments::QueryArguments;

const METHODS: HeaderValue = HeaderValue::from_static("GET, HEAD, POST, OPTIONS");

/// Answers queries from a store, which it opens anew for each.
pub(super) struct Endpoint {
    store: PathBuf,
    settings: QueryArguments,
    slots: Slots,
    pools: Pools,
}

impl Endpoint {
    pub(super) fn new(store: &Path, settings: QueryArguments) -> Arc<Self> {
        Arc::new(Self { store: store.to_owned(), slots: Slots::new(&settings), pools: Pools::default(), settings })
    }

    pub(super) fn owns(path: &str) -> bool {
        path.starts_with("/api/")
    }

    pub(super) async fn answer(self: Arc<Self>, request: Request<Bytes>) -> Response<ResponseBody> {
        let mut response = match *request.method() {
            Method::GET | Method::HEAD | Method::POST => self.route(&request).await,
            Method::OPTIONS => preflight(&request),
            _ => respond(StatusCode::METHOD_NOT_ALLOWED, TEXT, "this server is read-only\n"),
        };
        let headers = response.headers_mut();
        headers.insert(header::ALLOW, METHODS);
        headers.extend(self.allowed_origin(&request).map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
        if !self.settings.cors.is_empty() {
            headers.append(header::VARY, HeaderValue::from_static("origin"));
        }
        response
    }

    async fn route(self: &Arc<Self>, request: &Request<Bytes>) -> Response<ResponseBody> {
        let client = request.extensions().get::<Client>().cloned().expect("the server watches clients");
        // Clients join a base that ends in a slash to a path that starts with one.
        let question = match request.uri().path().trim_start_matches("/api").trim_matches('/') {
            "interpreter" => Question::of_interpreter(request),
            "map" => Question::of_map(request),
            "status" => return respond(StatusCode::OK, TEXT, self.slots.status(client.address)),
            "timestamp" => {
                let time = |info: RevisionInfo| info.timestamp.map(String::from).unwrap_or_default() + "\n";
                let current = self.current().await;
                return current.map_or_else(|error| failure(&error), |it| respond(StatusCode::OK, TEXT, time(it)));
            }
            _ => return respond(StatusCode::NOT_FOUND, TEXT, "there are interpreter, status, timestamp and map\n"),
        };
        let question = match question {
            Ok(question) => question,
            Err(error) => return failure(&error),
        };
        match self.slots.take(&client).await {
            Some(slot) => Job { endpoint: Arc::clone(self), question, slot }.answer(client).await,
            None => busy(),
        }
    }

    async fn current(&self) -> Result<RevisionInfo> {
        let store = self.store.clone();
        tokio::task::spawn_blocking(|| Store::open(store)?.current()).await.map_err(std::io::Error::from)?
    }

    fn allowed_origin(&self, request: &Request<Bytes>) -> Option<HeaderValue> {
        let allowed = &self.settings.cors;
        if allowed.iter().any(|origin| origin == "*") {
            return Some(HeaderValue::from_static("*"));
        }
        request.headers().get(header::ORIGIN).filter(|&own| allowed.iter().any(|origin| origin == own)).cloned()
    }
}

/// It permits nothing unless the origin is allowed too.
fn preflight(request: &Request<Bytes>) -> Response<ResponseBody> {
    let mut response = respond(StatusCode::OK, TEXT, "");
    let wanted = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let headers = response.headers_mut();
    headers.extend(wanted.map(|wanted| (header::ACCESS_CONTROL_ALLOW_HEADERS, wanted)));
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, METHODS);
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, 600.into());
    response
}

fn busy() -> Response<ResponseBody> {
    let reason = "runtime error: rate_limited. All slots are taken. Please check /api/status and try again.";
    let mut response = error_page(StatusCode::TOO_MANY_REQUESTS, reason);
    response.headers_mut().insert(header::RETRY_AFTER, 5.into());
    response
}

/// The answer to a request that failed before its first byte went out.
fn failure(error: &Error) -> Response<ResponseBody> {
    let message = error.to_string();
    if !matches!(error.kind(), ErrorKind::Usage | ErrorKind::Limit | ErrorKind::Expired) {
        tracing::error!(hint = error.command_hint(), "a query failed: {error}");
        return error_page(StatusCode::INTERNAL_SERVER_ERROR, "runtime error: the server's log has the reason");
    }
    // overpass turbo marks the line that it finds in this form.
    match message.split_once(", ").filter(|(line, _)| line.starts_with("line ")) {
        Some((line, rest)) => error_page(StatusCode::BAD_REQUEST, format_args!("{line}: parse error: {rest}")),
        None => error_page(StatusCode::BAD_REQUEST, format_args!("static error: {message}")),
    }
}

/// Clients pick the reason out of this very markup.
fn error_page(status: StatusCode, reason: impl Display) -> Response<ResponseBody> {
    let page = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml" lang="en">
<head>
  <title>OSM3S Response</title>
</head>
<body>

<p>{COPYRIGHT}</p>
<p><strong style="color:#FF0000">Error</strong>: {} </p>

</body>
</html>
"#,
        Escaped(reason)
    );
    respond(status, HTML, page)
}
