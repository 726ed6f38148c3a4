//! As much HTTP as the page needs: GET without a body, with limits on what a stranger can hold.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

const MOST_CONNECTIONS: usize = 128;
/// Cookies that other servers on `localhost` have set count too.
const MOST_HEAD_BYTES: usize = 64 << 10;
/// For a whole request to arrive, and for each part of a response to leave.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    query: &'a str,
    /// `None` unless there is exactly one.
    pub host: Option<&'a [u8]>,
}

pub struct Response {
    pub status: &'static str,
    pub content_type: &'static str,
    pub policy: String,
    pub body: Vec<u8>,
}

pub const OK: &str = "200 OK";
pub const BAD_REQUEST: &str = "400 Bad Request";

impl Response {
    pub fn new(status: &'static str, content_type: &'static str, body: Vec<u8>) -> Response {
        Response { status, content_type, policy: String::new(), body }
    }

    pub fn refusal(status: &'static str, reason: &str) -> Response {
        Response::new(status, "text/plain", format!("{reason}\n").into())
    }

    fn write(&self, stream: &mut TcpStream) -> io::Result<()> {
        let Response { status, content_type, policy, body } = self;
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}; charset=utf-8\r\n\
             Content-Length: {}\r\nConnection: {}\r\nCache-Control: no-store\r\n\
             Content-Security-Policy: default-src 'none'; frame-ancestors 'none'; {policy}\r\n\
             X-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n\r\n",
            body.len(),
            if *status == OK { "keep-alive" } else { "close" },
        );
        stream.write_all(&[head.as_bytes(), body].concat())
    }
}

impl Request<'_> {
    /// A parameter of the query, decoded.
    pub fn text(&self, name: &str) -> Option<String> {
        let mut pairs = self.query.split('&').filter_map(|pair| pair.split_once('='));
        let value = pairs.find(|pair| pair.0 == name)?.1.replace('+', " ");
        let mut parts = value.split('%');
        let mut bytes = parts.next()?.as_bytes().to_vec();
        for part in parts {
            let (digits, rest) = part.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(digits, 16).ok()?);
            bytes.extend(rest.bytes());
        }
        String::from_utf8(bytes).ok()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<T, String> {
        let number = self.text(name).and_then(|text| text.parse().ok());
        number.ok_or_else(|| format!("`{name}` must be a whole number"))
    }
}

type Answer<'a> = &'a (dyn Fn(&Request) -> Response + Sync);

pub fn serve(listener: &TcpListener, answer: Answer) -> ! {
    let connections = Arc::new(());
    std::thread::scope(|scope| {
        loop {
            match listener.accept() {
                Ok(_) if Arc::strong_count(&connections) > MOST_CONNECTIONS => {}
                Ok((stream, _)) => {
                    let ticket = Arc::clone(&connections);
                    let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                        let _ = converse(stream, answer);
                        drop(ticket);
                    });
                }
                // Descriptors may have run out, until a connection ends.
                Err(_) => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    })
}

fn converse(mut stream: TcpStream, answer: Answer) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let (mut received, mut since) = (Vec::new(), Instant::now());
    loop {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(&received) {
            Ok(httparse::Status::Complete(length)) => {
                let target = head.path.unwrap_or_default();
                let (path, query) = target.split_once('?').unwrap_or((target, ""));
                let mut hosts =
                    head.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host"));
                let host = hosts.next().filter(|_| hosts.next().is_none()).map(|host| host.value);
                let method = head.method.unwrap_or_default();
                let response = answer(&Request { method, path, query, host });
                response.write(&mut stream)?;
                if response.status != OK {
                    return Ok(());
                }
                received.drain(..length);
                since = Instant::now();
            }
            Ok(httparse::Status::Partial) if received.len() < MOST_HEAD_BYTES => {
                let mut buffer = [0; 8192];
                // A timeout of zero is an error, which ends the connection.
                stream.set_read_timeout(Some(PATIENCE.saturating_sub(since.elapsed())))?;
                match stream.read(&mut buffer)? {
                    0 => return Ok(()),
                    length => received.extend(&buffer[..length]),
                }
            }
            _ => {
                let reason = "The request is malformed or too long.";
                return Response::refusal(BAD_REQUEST, reason).write(&mut stream);
            }
        }
    }
}
