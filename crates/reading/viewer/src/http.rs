//! Serving requests without a body, each of which may take long to answer.

use std::io;
use std::str::FromStr;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{StatusCode, header};
use hyper_util::rt::{TokioIo, TokioTimer};

/// For a request's head to arrive, so that a stranger cannot hold connections.
const PATIENCE: Duration = Duration::from_secs(20);

pub type Request = hyper::http::request::Parts;

pub trait Query {
    /// A parameter, decoded.
    fn text(&self, name: &str) -> Option<String>;

    fn number<T: FromStr>(&self, name: &str) -> Result<T, String> {
        let number = self.text(name).and_then(|text| text.parse().ok());
        number.ok_or_else(|| format!("`{name}` must be a whole number"))
    }
}

impl Query for Request {
    fn text(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.uri.query()?.as_bytes());
        pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into_owned())
    }
}

pub struct Response {
    pub status: StatusCode,
    pub content_type: &'static str,
    /// What a page may load.
    pub policy: String,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(status: StatusCode, content_type: &'static str, body: Vec<u8>) -> Response {
        Response { status, content_type, policy: String::new(), body }
    }

    pub fn refusal(status: StatusCode, reason: &str) -> Response {
        Response::new(status, "text/plain", format!("{reason}\n").into())
    }

    fn with_headers(self) -> hyper::http::Result<hyper::Response<Full<Bytes>>> {
        let Response { status, content_type, policy, body } = self;
        let policy = format!("default-src 'none'; frame-ancestors 'none'; {policy}");
        hyper::Response::builder()
            .status(status)
            .header(header::CONTENT_TYPE, format!("{content_type}; charset=utf-8"))
            .header(header::CONNECTION, if status.is_success() { "keep-alive" } else { "close" })
            .header(header::CACHE_CONTROL, "no-store")
            .header(header::CONTENT_SECURITY_POLICY, policy)
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::REFERRER_POLICY, "no-referrer")
            .body(body.into())
    }
}

type Answer = &'static (dyn Fn(&Request) -> Response + Sync);

/// Returns only if it cannot begin.
pub fn serve(listener: std::net::TcpListener, answer: Answer) -> io::Result<()> {
    let service = service_fn(move |request: hyper::Request<Incoming>| async move {
        let (request, _) = request.into_parts();
        let response = tokio::task::spawn_blocking(move || answer(&request)).await?;
        response.with_headers().map_err(io::Error::other)
    });
    let mut connections = http1::Builder::new();
    connections.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    tokio::spawn(connections.serve_connection(TokioIo::new(stream), service));
                }
                // Descriptors may have run out, until a connection ends.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    })
}
