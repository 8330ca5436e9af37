//! HTTP itself: connections, their limits and deadlines, and compression. Only `web` is asynchronous.
//!
//! One thread has the sockets, and answers what is urgent. Another does all else, so that no number of downloads or
//! pages can keep a health check waiting.

use std::convert::Infallible;
use std::future::{Ready, pending, ready};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsFd;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Channel, Full, LengthLimitError, Limited};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::Extensions;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode, Version};
use hyper_util::rt::{TokioIo, TokioTimer};
use osmtide_query::MOST_QUERY_BYTES;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tower_http::compression::Compression;
use tower_http::{BoxError, CompressionLevel};
use tower_service::Service;

const MOST_CONNECTIONS: u64 = 4096;
/// The descriptors that clients cannot take from the updates and the followers.
const SPARE_DESCRIPTORS: u64 = 256;
const LONGEST_HEAD: usize = 32 << 10;
const LONGEST_BODY: usize = 256 << 10;
/// A query may be longer. This many such bodies are read at a time.
const MOST_LONG_BODIES: usize = 16;
/// How often it is checked that a query's client is still there.
const GLANCE: Duration = Duration::from_millis(100);
/// The time for a request's head, and then for its body. An idle connection ends after it too.
const READ_DEADLINE: Duration = Duration::from_secs(10);
/// How long a client may take no byte of an answer.
const WRITE_STALL: Duration = Duration::from_secs(60);
/// The bytes that wait in the kernel for a slow client. Filling megabytes for each would keep a health check waiting.
#[cfg(target_os = "linux")]
const MOST_UNSENT: u32 = 32 << 10;
/// A compressor takes some hundred kilobytes. Answers beyond this many at a time go out as they are.
const MOST_COMPRESSORS: usize = 32;
const DISK_THREADS: usize = 8;
/// No script runs and nothing is loaded, whatever text should reach the page.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'";

pub(super) const TEXT: &str = "text/plain; charset=utf-8";
pub(super) const HTML: &str = "text/html; charset=utf-8";

pub(super) type ResponseBody = UnsyncBoxBody<Bytes, BoxError>;

/// What a server serves.
pub(super) trait Routes: Send + Sync + 'static {
    /// Whether this path is answered ahead of all others. Its answer must then be small, and wait for nothing.
    fn is_urgent(&self, path: &str) -> bool;

    /// Whether bodies may be as long as a query, and each request has a [`Client`] among its extensions.
    fn answers_queries(&self) -> bool;

    /// The answer to a request that has arrived whole. Work that blocks belongs in `spawn_blocking`.
    fn answer(self: Arc<Self>, request: Request<Bytes>) -> impl Future<Output = Response<ResponseBody>> + Send;
}

/// The other end of a connection.
#[derive(Clone)]
pub(super) struct Client {
    pub address: IpAddr,
    /// A second descriptor of the socket, since hyper does not read from it while an answer is being made.
    socket: Weak<std::net::TcpStream>,
}

impl Client {
    /// The result of `work`, unless the client leaves first. Closing only its sending half looks the same.
    pub(super) async fn unless_gone<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        loop {
            if let Ok(result) = timeout(GLANCE, &mut work).await {
                return Some(result);
            }
            let peeked = self.socket.upgrade()?.peek(&mut [0]);
            if peeked.map_or_else(|error| error.kind() != io::ErrorKind::WouldBlock, |length| length == 0) {
                return None;
            }
        }
    }
}

/// A port that is bound.
pub(super) struct Server {
    listener: TcpListener,
    sockets: Runtime,
}

struct Shared<R> {
    routes: Arc<R>,
    /// The thread for all that is not urgent.
    work: Handle,
    compressors: Semaphore,
    long_bodies: Semaphore,
}

impl Server {
    pub(super) fn bind(address: SocketAddr) -> io::Result<Self> {
        let sockets = runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = sockets.block_on(async {
            let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(MOST_CONNECTIONS as u32)
        })?;
        Ok(Self { listener, sockets })
    }

    /// Serves for as long as the process lives. Gives the address, with the port that was chosen if it was 0.
    pub(super) fn serve(self, routes: impl Routes) -> io::Result<SocketAddr> {
        let Self { listener, sockets } = self;
        let address = listener.local_addr()?;
        let work = runtime::Builder::new_current_thread().enable_time().max_blocking_threads(DISK_THREADS).build()?;
        let shared = Arc::new(Shared {
            routes: Arc::new(routes),
            work: work.handle().clone(),
            compressors: Semaphore::new(MOST_COMPRESSORS),
            long_bodies: Semaphore::new(MOST_LONG_BODIES),
        });
        thread::Builder::new().spawn(move || work.block_on(pending::<()>()))?;
        thread::Builder::new().spawn(move || sockets.block_on(accept(listener, shared)))?;
        Ok(address)
    }
}

/// Raises the limit on descriptors as far as is needed and allowed. A download takes two, and a [`Client`] one more.
fn room_for_connections(answers_queries: bool) -> usize {
    let each = 2 + u64::from(answers_queries);
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = (each * MOST_CONNECTIONS + SPARE_DESCRIPTORS).min(maximum.unwrap_or(u64::MAX));
    let descriptors = match current.filter(|current| *current < wanted) {
        Some(current) => {
            setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).map_or(current, |()| wanted)
        }
        None => wanted,
    };
    (descriptors.saturating_sub(SPARE_DESCRIPTORS) / each).max(8) as usize
}

async fn accept(listener: TcpListener, shared: Arc<Shared<impl Routes>>) {
    let room = Arc::new(Semaphore::new(room_for_connections(shared.routes.answers_queries())));
    while let Ok(place) = Arc::clone(&room).acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of descriptors, `accept` fails at once and for a while.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let shared = Arc::clone(&shared);
        tokio::spawn(async move {
            let _the_client_is_at_fault = converse(socket, shared).await;
            drop(place);
        });
    }
}

async fn converse(socket: TcpStream, shared: Arc<Shared<impl Routes>>) -> Result<(), BoxError> {
    socket.set_nodelay(true)?;
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_notsent_lowat(MOST_UNSENT)?;
    let address = socket.peer_addr()?.ip();
    let second = shared.routes.answers_queries().then(|| socket.as_fd().try_clone_to_owned()).transpose()?;
    let second = second.map(|descriptor| Arc::new(descriptor.into()));
    let client = second.as_ref().map(|socket| Client { address, socket: Arc::downgrade(socket) });
    let mut socket = TimeoutStream::new(socket);
    socket.set_write_timeout(Some(WRITE_STALL));
    let service = service_fn(|mut request: Request<Incoming>| {
        if let Some(client) = &client {
            request.extensions_mut().insert(client.clone());
        }
        let shared = Arc::clone(&shared);
        async move { Ok::<_, Infallible>(with_guards(shared.handle(request).await)) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_DEADLINE).half_close(true);
    http.max_header_size(LONGEST_HEAD).max_buf_size(LONGEST_HEAD);
    Ok(http.serve_connection(TokioIo::new(Box::pin(socket)), service).await?)
}

impl<R: Routes> Shared<R> {
    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<ResponseBody> {
        let (head, body) = request.into_parts();
        let body = match self.read_body(body).await {
            Ok(body) => body,
            Err(status) => return respond(status, TEXT, format!("{status}\n")),
        };
        let request = Request::from_parts(head, body);
        if self.routes.is_urgent(request.uri().path()) {
            let accepted = accepted_encodings(&request);
            return compressed(Arc::clone(&self.routes).answer(request).await, accepted).await;
        }
        let (sender, answer) = tokio::sync::oneshot::channel();
        self.work.clone().spawn(self.work_on(request, sender));
        answer.await.unwrap_or_else(|_| respond(StatusCode::INTERNAL_SERVER_ERROR, TEXT, "the log has the reason\n"))
    }

    /// Makes the answer, and then its body piece by piece, as fast as the client takes it.
    async fn work_on(
        self: Arc<Self>,
        request: Request<Bytes>,
        answer: tokio::sync::oneshot::Sender<Response<ResponseBody>>,
    ) {
        let accepted = accepted_encodings(&request);
        let response = Arc::clone(&self.routes).answer(request).await;
        let compressor = self.compressors.try_acquire().ok();
        let (head, mut body) = compressed(response, accepted.filter(|_| compressor.is_some())).await.into_parts();
        let _compressor = compressor.filter(|_| head.headers.contains_key(header::CONTENT_ENCODING));
        let (mut pieces, relayed) = Channel::<Bytes, BoxError>::new(1);
        let _the_client_may_be_gone = answer.send(Response::from_parts(head, boxed(relayed)));
        while let Some(piece) = body.frame().await {
            let piece = match piece {
                Ok(piece) => piece,
                Err(error) => return pieces.abort(error),
            };
            if pieces.send(piece).await.is_err() {
                return;
            }
        }
    }

    async fn read_body(&self, body: Incoming) -> Result<Bytes, StatusCode> {
        let longest = if self.routes.answers_queries() { MOST_QUERY_BYTES } else { LONGEST_BODY };
        if body.size_hint().lower() > longest as u64 {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        let reading = async {
            if body.size_hint().lower() <= LONGEST_BODY as u64 {
                return Limited::new(body, LONGEST_BODY).collect().await;
            }
            let _turn = self.long_bodies.acquire().await;
            Limited::new(body, longest).collect().await
        };
        match timeout(READ_DEADLINE, reading).await {
            Ok(Ok(whole)) => Ok(whole.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(StatusCode::PAYLOAD_TOO_LARGE),
            Ok(Err(_)) => Err(StatusCode::BAD_REQUEST),
            Err(_) => Err(StatusCode::REQUEST_TIMEOUT),
        }
    }
}

fn accepted_encodings(request: &Request<Bytes>) -> Option<HeaderValue> {
    request.headers().get(header::ACCEPT_ENCODING).cloned()
}

/// The answer in an encoding that the client accepts, if it is text.
async fn compressed(response: Response<ResponseBody>, accepted: Option<HeaderValue>) -> Response<ResponseBody> {
    let is_text = |status: StatusCode, _: Version, headers: &HeaderMap, _: &Extensions| {
        let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        status == StatusCode::OK && (kind.starts_with("text/") || kind.ends_with("json") || kind.ends_with("xml"))
    };
    let mut request = Request::new(());
    request.headers_mut().extend(accepted.map(|accepted| (header::ACCEPT_ENCODING, accepted)));
    let mut service =
        Compression::new(ReadyAnswer(Some(response))).quality(CompressionLevel::Precise(2)).compress_when(is_text);
    let Ok(mut response) = service.call(request).await;
    // These are other bytes than the file's, so a range of the file cannot continue them.
    let headers = response.headers_mut();
    if headers.contains_key(header::CONTENT_ENCODING)
        && let Some(tag) = headers.remove(header::ETAG)
        && let Ok(weak) = HeaderValue::from_bytes(&[b"W/", tag.as_bytes()].concat())
    {
        headers.insert(header::ETAG, weak);
    }
    response.map(boxed)
}

/// An answer that is made already, as the service that [`Compression`] wraps.
struct ReadyAnswer(Option<Response<ResponseBody>>);

impl Service<Request<()>> for ReadyAnswer {
    type Response = Response<ResponseBody>;
    type Error = Infallible;
    type Future = Ready<Result<Response<ResponseBody>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Request<()>) -> Self::Future {
        ready(Ok(self.0.take().expect("it is called once")))
    }
}

fn with_guards(mut response: Response<ResponseBody>) -> Response<ResponseBody> {
    for (name, value) in [
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) fn respond(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Response<ResponseBody> {
    let body = body.into();
    let length = body.len();
    let mut response = Response::new(boxed(Full::new(body)));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
    response
}

pub(super) fn boxed(
    body: impl hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
) -> ResponseBody {
    body.map_err(Into::into).boxed_unsync()
}
