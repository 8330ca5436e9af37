//! A CONNECT proxy in front of one test server.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::listener::Listener;
use super::{Request, Server};

/// Tunnels every CONNECT to the same server, whatever host it names, so nothing leaves loopback.
pub struct Proxy {
    listener: Listener,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Proxy {
    /// A proxy on a free loopback port.
    pub fn to(server: &Server) -> Self {
        let target = server.address();
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        let listener = Listener::start(move |client| {
            let mut from_client = BufReader::new(&client);
            let request = Request::read(&mut from_client)?;
            log.lock().unwrap().push(request.clone());
            if request.method != "CONNECT" {
                return (&client).write_all(b"HTTP/1.1 405 Only CONNECT\r\nContent-Length: 0\r\n\r\n");
            }
            let upstream = TcpStream::connect(target)?;
            (&client).write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
            thread::scope(|scope| {
                scope.spawn(|| (io::copy(&mut &upstream, &mut &client), client.shutdown(Shutdown::Both)));
                let _ = io::copy(&mut from_client, &mut &upstream);
                upstream.shutdown(Shutdown::Both)
            })
        });
        Self { listener, requests }
    }

    /// The value for `http_proxy` or `https_proxy`.
    pub fn url(&self) -> String {
        format!("http://{}", self.listener.address)
    }

    /// The requests so far. A CONNECT's path is its `host:port`.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}
