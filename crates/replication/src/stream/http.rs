//! A stream behind an HTTP or HTTPS URL.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::MultiGzDecoder;
use osmtide_formats::GENERATOR;
use osmtide_formats::limits::Limit;
use osmtide_model::{Error, ErrorKind, Result, format_duration};
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::Url;

use super::cookies::Jar;
use super::proxy::proxy_for;
use super::slots::Slots;
use super::transport::{Fault, Transport, read_within};
use super::{ROOT_STATE, StreamOptions};

const MOST_REDIRECTS: usize = 10;
/// A transfer counts as stalled when it falls behind this rate by the timeout.
const SLOWEST_BYTES_PER_SECOND: u64 = 1024;
/// How long a root state that was served shows that the credentials are good.
const ROOT_VOUCHES: Duration = Duration::from_secs(10);
const LOGIN_WORDS: [&str; 7] = ["login", "log in", "signin", "sign in", "sign_in", "oauth", "password"];

pub(super) struct Http {
    agent: Agent,
    /// Ends in a slash, and has no credentials.
    root: Url,
    authorization: Option<String>,
    jar: Option<Jar>,
    timeout: Duration,
    connections: Slots,
    /// When the root state was last served.
    root_read: Mutex<Option<Instant>>,
}

/// Shows no credentials.
impl std::fmt::Debug for Http {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Http({})", self.root)
    }
}

impl Http {
    pub(super) fn new(mut root: Url, options: &StreamOptions) -> Result<Self> {
        let credentials = format!("{}:{}", root.username(), root.password().unwrap_or_default());
        let encode = |text: &str| BASE64_STANDARD.encode(Vec::from_iter(percent_encoding::percent_decode_str(text)));
        let authorization = (credentials != ":").then(|| format!("Basic {}", encode(&credentials)));
        let _has_host = root.set_username("").and(root.set_password(None));
        root.set_path(&format!("{}/", root.path().trim_end_matches('/')));

        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let timeout = Some(options.timeout);
        let config = Agent::config_builder()
            .user_agent(options.user_agent.as_ref().map_or(GENERATOR.to_owned(), |own| format!("{GENERATOR} - {own}")))
            .accept_encoding("identity")
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections_per_host(options.connections)
            .tls_config(tls.build())
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_send_request(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout);
        Ok(Self {
            agent: config.build().new_agent(),
            jar: options.cookie_jar.as_deref().map(|path| Jar::open(path, &root)).transpose()?,
            root,
            authorization,
            timeout: options.timeout,
            connections: Slots::new(options.connections),
            root_read: Mutex::new(None),
        })
    }

    /// Follows redirects up to a 200, and gives it with the URL that it came from.
    fn open(&self, path: &str) -> Result<Option<(Response<Body>, Url)>, Fault> {
        self.open_url(self.root.join(path).map_err(Error::usage)?, path, None)
    }

    /// The same for any URL, whose path ends in `path`. With a `range`, the answer may be just that.
    pub(super) fn open_url(
        &self,
        mut url: Url,
        path: &str,
        range: Option<&str>,
    ) -> Result<Option<(Response<Body>, Url)>, Fault> {
        for _ in 0..=MOST_REDIRECTS {
            let mut response = self.request(&url, range)?;
            let status = response.status();
            let failure = |kind| Error::new(kind, format_args!("the server answered {status}"));
            match status.as_u16() {
                200 => {
                    if path == ROOT_STATE {
                        *self.root_read.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
                    }
                    return Ok(Some((response, url)));
                }
                206 if range.is_some() => return Ok(Some((response, url))),
                403 if path != ROOT_STATE && is_s3_denial(&mut response) && self.can_read_root()? => return Ok(None),
                404 | 410 => return Ok(None),
                301 | 302 | 303 | 307 | 308 => url = follow(&url, &response, path)?,
                401 | 403 | 407 => return Err(denied(format_args!("the server answered {status}"))),
                400..500 if !matches!(status.as_u16(), 408 | 425 | 429) => {
                    return Err(failure(ErrorKind::NoStream).into());
                }
                _ => return Err(Fault { retry_after: retry_after(&response), ..failure(ErrorKind::Network).into() }),
            }
        }
        Err(Error::new(ErrorKind::Network, format_args!("more than {MOST_REDIRECTS} redirects")).into())
    }

    /// Whether the root state can be read, which shows that the credentials are good. A refusal is an error.
    fn can_read_root(&self) -> Result<bool, Fault> {
        let last = *self.root_read.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(last.is_some_and(|last| last.elapsed() < ROOT_VOUCHES) || self.open(ROOT_STATE)?.is_some())
    }

    fn request(&self, url: &Url, range: Option<&str>) -> Result<Response<Body>> {
        let mut request = self.agent.get(url.as_str()).config().proxy(proxy_for(url)?).build();
        if let Some(range) = range {
            request = request.header("Range", range);
        }
        // The same host and port, or the same host after the usual move from http to https.
        let is_configured_host = url.host() == self.root.host() && url.port() == self.root.port();
        let jar = self.jar.as_ref().filter(|_| is_configured_host);
        let cookies = jar.and_then(|jar| jar.header(url));
        if let Some(cookies) = &cookies {
            request = request.header("Cookie", cookies);
        }
        if let Some(authorization) = self.authorization.as_ref().filter(|_| is_configured_host) {
            request = request.header("Authorization", authorization);
        }
        let response = request.call().map_err(|error| match error {
            ureq::Error::Timeout(_) => Error::new(ErrorKind::Network, stalled(self.timeout)).with_source(error),
            error => Error::new(ErrorKind::Network, &error).with_source(error),
        })?;
        if let Some((jar, sent)) = jar.zip(cookies).filter(|_| response.status().is_success()) {
            let renewals = response.headers().get_all("set-cookie").iter().filter_map(|value| value.to_str().ok());
            renewals.for_each(|set_cookie| jar.renew(url, &sent, set_cookie));
        }
        Ok(response)
    }

    /// The body, which fails if it stalls.
    pub(super) fn paced(&self, response: Response<Body>) -> impl Read {
        Paced { body: response.into_body().into_reader(), timeout: self.timeout, started: Instant::now(), bytes: 0 }
    }

    fn download(&self, path: &str, limit: Limit) -> Result<Option<Vec<u8>>, Fault> {
        let Some((response, url)) = self.open(path)? else { return Ok(None) };
        limit.check(response.body().content_length().unwrap_or(0) as usize)?;
        let gzip_encoded = header(&response, "content-encoding").is_some_and(|name| name.ends_with("gzip"));
        let bytes = read_within(self.paced(response), limit)?;
        let bytes = if gzip_encoded { decode(bytes, path, limit)? } else { bytes };
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]);
        if !is_file(&url, path) && start.trim_start().starts_with('<') && mentions_login(&start) {
            return Err(login_page(&url));
        }
        Ok(Some(bytes))
    }
}

/// Sends a message once, with the TLS, proxy and credential rules of a stream. No error repeats the URL.
///
/// The error is temporary unless the server has refused this message for good.
pub fn post(mut url: Url, headers: &[(&str, String)], body: &str, options: &StreamOptions) -> Result<()> {
    let http = Http::new(url.clone(), options)?;
    let _has_host = url.set_username("").and(url.set_password(None));
    let mut request = http.agent.post(url.as_str()).config().proxy(proxy_for(&url)?).build();
    if let Some(authorization) = &http.authorization {
        request = request.header("Authorization", authorization);
    }
    for (name, value) in headers {
        request = request.header(*name, value);
    }
    let response = request.send(body).map_err(|error| match error {
        ureq::Error::BadUri(_) => Error::usage("the URL is malformed"),
        error => Error::new(ErrorKind::Network, error),
    })?;
    let failure = |kind| Error::new(kind, format_args!("the server answered {}", response.status()));
    match response.status().as_u16() {
        200..300 => Ok(()),
        408 | 429 | 500.. => Err(failure(ErrorKind::Network).with_retry_after(retry_after(&response))),
        _ => Err(failure(ErrorKind::Usage)),
    }
}

impl Transport for Http {
    fn get(&self, path: &str, limit: Limit) -> Result<Option<Vec<u8>>, Fault> {
        self.connections.with_one(|| self.download(path, limit))
    }

    fn exists(&self, path: &str) -> Result<bool, Fault> {
        // Not HEAD, which a redirect to a signed URL may not allow.
        self.connections.with_one(|| Ok(self.open(path)?.is_some()))
    }
}

pub(super) fn header<'r>(response: &'r Response<Body>, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

fn follow(from: &Url, response: &Response<Body>, path: &str) -> Result<Url, Fault> {
    let to = header(response, "location").and_then(|location| from.join(location).ok());
    let to = to.ok_or_else(|| Error::new(ErrorKind::Network, "a redirect names no URL"))?;
    if !is_file(&to, path) && mentions_login(to.path()) {
        return Err(login_page(&to));
    }
    if to.scheme() != "https" && to.scheme() != from.scheme() {
        let message = format!("a redirect from {} to {} is not followed", from.scheme(), to.scheme());
        return Err(Error::new(ErrorKind::NoStream, message).into());
    }
    Ok(to)
}

fn is_file(url: &Url, path: &str) -> bool {
    url.path().ends_with(path)
}

fn mentions_login(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    LOGIN_WORDS.iter().any(|word| text.contains(word))
}

fn login_page(url: &Url) -> Fault {
    denied(format_args!("the server redirects to the login page {}{}", url.origin().ascii_serialization(), url.path()))
}

fn denied(reason: impl std::fmt::Display) -> Fault {
    let error = Error::new(ErrorKind::Authentication, format_args!("authentication failed: {reason}"));
    let hint = "give a fresh cookie jar, or user:password@ in the stream's URL";
    error.with_hints(hint, "give a fresh cookie jar with --cookie, or user:password@ in the --server URL").into()
}

fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let value = header(response, "retry-after")?;
    let until_date = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// Undoes `Content-Encoding: gzip`. Some servers say it of any `.gz` file, and then the body is the file.
fn decode(body: Vec<u8>, path: &str, limit: Limit) -> Result<Vec<u8>> {
    let mut start = [0; 2];
    let holds_gzip = MultiGzDecoder::new(&body[..]).read_exact(&mut start).is_ok() && start == [0x1f, 0x8b];
    if path.ends_with(".gz") && !holds_gzip { Ok(body) } else { read_within(MultiGzDecoder::new(&body[..]), limit) }
}

/// S3 tells a client that may not list a bucket no more than this of a file that is not there.
fn is_s3_denial(response: &mut Response<Body>) -> bool {
    let mut start = Vec::new();
    let _a_part_may_do = response.body_mut().as_reader().take(4096).read_to_end(&mut start);
    let text = String::from_utf8_lossy(&start);
    text.contains("<Error") && text.contains("<Code>AccessDenied</Code>")
}

fn stalled(timeout: Duration) -> String {
    format!("the request stalled for {}", format_duration(timeout))
}

/// Ends a body that stalls, also where the server drips just enough to keep each read alive.
struct Paced<R> {
    body: R,
    timeout: Duration,
    started: Instant,
    bytes: u64,
}

impl<R: Read> Read for Paced<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer);
        self.bytes += *count.as_ref().unwrap_or(&0) as u64;
        let earned = Duration::from_millis(self.bytes * 1000 / SLOWEST_BYTES_PER_SECOND);
        match count {
            Ok(1..) if self.started.elapsed().saturating_sub(earned) > self.timeout => {
                Err(io::Error::other(stalled(self.timeout)))
            }
            Err(error) => Err(io::Error::other(format!("the transfer broke off after {} bytes ({error})", self.bytes))),
            done => done,
        }
    }
}
