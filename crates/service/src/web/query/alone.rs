//! The endpoint without a service around it.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use hyper::body::Bytes;
use hyper::{Request, Response, StatusCode};
use osmtide_model::Result;
use osmtide_store::Store;
use sd_notify::NotifyState;
use serde_json::json;

use super::Endpoint;
use crate::arguments::QueryArguments;
use crate::supervisor::notify;
use crate::web::cannot_listen;
use crate::web::server::{ResponseBody, Routes, Server, TEXT, respond};

struct Alone(Arc<Endpoint>);

/// Answers queries from a store for as long as the process lives. Gives the address, with the port that was chosen.
pub fn serve_queries(store: &Path, address: SocketAddr, settings: QueryArguments) -> Result<SocketAddr> {
    Store::open(store)?;
    let server = Server::bind(address).map_err(|error| cannot_listen(address, &error, "--listen"))?;
    let address = server.serve(Alone(Endpoint::new(store, settings)))?;
    notify(NotifyState::Ready);
    Ok(address)
}

impl Routes for Alone {
    fn is_urgent(&self, _: &str) -> bool {
        false
    }

    fn answers_queries(&self) -> bool {
        true
    }

    async fn answer(self: Arc<Self>, request: Request<Bytes>) -> Response<ResponseBody> {
        match request.uri().path() {
            path if Endpoint::owns(path) => Arc::clone(&self.0).answer(request).await,
            "/" => respond(StatusCode::OK, TEXT, "Send queries in Overpass QL to api/interpreter.\n"),
            "/healthz" => self.health().await,
            _ => respond(StatusCode::NOT_FOUND, TEXT, "there is no such file\n"),
        }
    }
}

impl Alone {
    /// It is healthy while the store can be read. How old the data may be is for its updater to say.
    async fn health(&self) -> Response<ResponseBody> {
        let current = self.0.current().await.inspect_err(|error| tracing::error!("{error}")).ok();
        let document = json!({
            "healthy": current.is_some(),
            "state": if current.is_some() { "healthy" } else { "unhealthy" },
            "revision": current.as_ref().map(|info| info.revision),
            "sequence": current.as_ref().and_then(|info| info.sequence),
            "timestamp": current.as_ref().and_then(|info| info.timestamp),
        });
        let status = if current.is_some() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        respond(status, "application/json", format!("{document}\n"))
    }
}
