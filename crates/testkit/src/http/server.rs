//! An HTTP/1.1 server for one folder, which logs requests and misbehaves on demand.

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use socket2::SockRef;

use super::fault::{Answer, Delivery};
use super::listener::Listener;
use super::{Fault, Request};

struct Rule {
    suffix: String,
    remaining: usize,
    fault: Fault,
}

#[derive(Default)]
struct State {
    rules: Vec<Rule>,
    requests: Vec<Request>,
    connections: usize,
    active: usize,
    peak: usize,
}

/// Serves a folder on a free loopback port, with keep-alive, until it is dropped.
pub struct Server {
    listener: Listener,
    state: Arc<Mutex<State>>,
    certificate: Option<String>,
}

impl Server {
    /// A plain HTTP server.
    pub fn http(folder: impl Into<PathBuf>) -> Self {
        Self::start(folder.into(), None, None)
    }

    /// An HTTPS server with a fresh certificate. A client trusts it when `SSL_CERT_FILE` holds [`Self::certificate`].
    pub fn https(folder: impl Into<PathBuf>) -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which a loopback test does not need")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key));
        Self::start(folder.into(), Some(config.unwrap().into()), Some(made.cert.pem()))
    }

    fn start(folder: PathBuf, tls: Option<Arc<ServerConfig>>, certificate: Option<String>) -> Self {
        let site = Site { folder, state: Arc::default() };
        let state = site.state.clone();
        let listener = Listener::start(move |socket| match &tls {
            None => site.converse(&socket, &socket),
            Some(config) => {
                let session = ServerConnection::new(config.clone()).map_err(io::Error::other)?;
                site.converse(StreamOwned::new(session, &socket), &socket)
            }
        });
        Self { listener, state, certificate }
    }

    /// The folder's URL, with a trailing slash.
    pub fn url(&self) -> String {
        format!("{}://{}/", if self.certificate.is_some() { "https" } else { "http" }, self.address())
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// An HTTPS server's certificate, as PEM.
    pub fn certificate(&self) -> &str {
        self.certificate.as_deref().expect("an HTTPS server")
    }

    /// Answers the next `times` requests whose path ends in `suffix` with the fault. Earlier rules go first.
    pub fn fail(&self, suffix: &str, times: usize, fault: Fault) {
        self.state().rules.push(Rule { suffix: suffix.to_owned(), remaining: times, fault });
    }

    /// Answers every request whose path ends in `suffix` with the fault. An empty suffix matches all.
    pub fn fail_always(&self, suffix: &str, fault: Fault) {
        self.fail(suffix, usize::MAX, fault);
    }

    /// Drops all faults.
    pub fn heal(&self) {
        self.state().rules.clear();
    }

    /// The requests so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// How many requests so far had a path that ends in `suffix`.
    pub fn hits(&self, suffix: &str) -> usize {
        self.state().requests.iter().filter(|request| request.path.ends_with(suffix)).count()
    }

    /// Waits until a request's path has ended in `suffix`.
    #[track_caller]
    pub fn wait_for(&self, suffix: &str) {
        let start = Instant::now();
        while self.hits(suffix) == 0 {
            assert!(start.elapsed() < Duration::from_secs(60), "no request for {suffix}");
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// How many connections were opened.
    pub fn connections(&self) -> usize {
        self.state().connections
    }

    /// The most requests that waited for an answer at once. [`Fault::Delay`] makes them overlap.
    pub fn peak_concurrent_requests(&self) -> usize {
        self.state().peak
    }

    /// Empties the log and zeroes the counts.
    pub fn forget(&self) {
        let mut state = self.state();
        state.requests = Vec::new();
        state.connections = 0;
        state.peak = 0;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// What the threads of all connections share.
#[derive(Clone)]
struct Site {
    folder: PathBuf,
    state: Arc<Mutex<State>>,
}

impl Site {
    fn converse(&self, wire: impl Read + Write, socket: &TcpStream) -> io::Result<()> {
        self.state.lock().unwrap().connections += 1;
        let mut wire = BufReader::new(wire);
        loop {
            let request = Request::read(&mut wire)?;
            let answer = self.answer(&request);
            wire.get_mut().write_all(&answer.bytes(&request))?;
            wire.get_mut().flush()?;
            match answer.delivery {
                Delivery::Whole if request.header("connection") != Some("close") => {}
                Delivery::Whole | Delivery::HalfThenClose => return Ok(()),
                Delivery::Reset => return SockRef::from(socket).set_linger(Some(Duration::ZERO)),
                Delivery::Stall | Delivery::HalfThenStall => return io::copy(&mut wire, &mut io::sink()).map(drop),
            }
        }
    }

    fn answer(&self, request: &Request) -> Answer {
        let fault = self.admit(request);
        let inside = request.path.split('/').all(|part| !["", ".."].contains(&part));
        let mut answer = Answer::of(inside.then(|| fs::read(self.folder.join(&request.path)).ok()).flatten());
        if let Some(fault) = fault {
            answer = fault.distort(answer, request);
        }
        // Counted out before the answer leaves, or the client's next request could overtake the count.
        self.state.lock().unwrap().active -= 1;
        answer
    }

    /// Logs the request, and uses up the fault that is due to it.
    fn admit(&self, request: &Request) -> Option<Fault> {
        let mut state = self.state.lock().unwrap();
        state.requests.push(request.clone());
        state.active += 1;
        state.peak = state.peak.max(state.active);
        let rule = state.rules.iter_mut().find(|rule| rule.remaining > 0 && request.path.ends_with(&rule.suffix))?;
        rule.remaining -= 1;
        Some(rule.fault.clone())
    }
}
