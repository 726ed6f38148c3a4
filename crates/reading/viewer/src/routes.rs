//! Who may ask, and what. The routes are private to the page, which comes from the same binary.

use std::io;
use std::ops::Range;

use serde::Serialize;

use crate::http::{BAD_REQUEST, OK, Request, Response};
use crate::picture::{self, Effort};
use crate::view::View;

const FORBIDDEN: &str = "403 Forbidden";
const MOST_TRACKS: usize = 256;
const MOST_PIXELS: usize = 4096;

pub struct Routes<'a> {
    view: &'a View<'a>,
    token: String,
    page: String,
    policy: String,
    /// For the second, finer look, which must not hold up the next zoom.
    refiners: rayon::ThreadPool,
}

/// A page of another site can point its own name at loopback. The port is free, as a tunnel's is.
fn is_loopback(host: &[u8]) -> bool {
    let is_port = |rest: &[u8]| match rest {
        [b':', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ => rest.is_empty(),
    };
    let mut names = ["127.0.0.1", "localhost", "[::1]"].into_iter();
    names.any(|name| host.strip_prefix(name.as_bytes()).is_some_and(is_port))
}

/// Takes as long wherever the two differ.
fn is_same_secret(first: &str, second: &str) -> bool {
    let difference = first.bytes().zip(second.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
    first.len() == second.len() && std::hint::black_box(difference) == 0
}

fn json(value: impl Serialize) -> Result<Response, String> {
    let body = serde_json::to_vec(&value).map_err(|error| error.to_string())?;
    Ok(Response::new(OK, "application/json", body))
}

impl<'a> Routes<'a> {
    pub fn new(view: &'a View<'a>, token: String, nonce: &str) -> io::Result<Routes<'a>> {
        let page = include_str!("../page/index.html")
            .replace("NONCE", nonce)
            .replace("/* style */", include_str!("../page/style.css"))
            .replace("/* script */", include_str!("../page/dist/page.js"));
        let policy = format!(
            "script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; \
             img-src data:; base-uri 'none'; form-action 'none'"
        );
        Ok(Routes { view, token, page, policy, refiners: crate::pool::background()? })
    }

    pub fn answer(&self, request: &Request) -> Response {
        if !request.host.is_some_and(is_loopback) {
            return Response::refusal(FORBIDDEN, "The host must be 127.0.0.1 or localhost.");
        }
        if !request.text("token").is_some_and(|token| is_same_secret(&token, &self.token)) {
            let reason = "Use the whole address that `skewline view` printed, with its token.";
            return Response::refusal(FORBIDDEN, reason);
        }
        if request.method != "GET" {
            return Response::refusal("405 Method Not Allowed", "There is only GET.");
        }
        let response = match request.text("fine") {
            Some(_) => self.refiners.install(|| self.route(request, Effort::Fine)),
            None => self.route(request, Effort::Quick),
        };
        match self.view.index.store.failure().filter(|_| request.path != "/") {
            Some(failure) => Response::refusal("500 Internal Server Error", failure),
            None => response.unwrap_or_else(|reason| Response::refusal(BAD_REQUEST, &reason)),
        }
    }

    fn route(&self, request: &Request, effort: Effort) -> Result<Response, String> {
        let view = self.view;
        let window_ns = || match request.number::<u64>("from")?..request.number("to")? {
            window if window.is_empty() => Err("`to` must come after `from`".to_owned()),
            window => Ok(window),
        };
        let find = request.text("find").unwrap_or_default().to_lowercase();
        match request.path {
            "/" => {
                let page = Response::new(OK, "text/html", self.page.clone().into());
                Ok(Response { policy: self.policy.clone(), ..page })
            }
            "/api/run" => json(picture::metadata(view)),
            "/api/progress" => json(view.index.progress()),
            "/api/timeline" => {
                let pixels = request.number::<usize>("width")?.clamp(1, MOST_PIXELS);
                let wanted = picture::Request { window_ns: window_ns()?, pixels, effort, find };
                json(picture::timeline(view, &wanted, &self.tracks(request)?))
            }
            "/api/profile" => {
                let tracks = self.tracks(request)?;
                let threads = tracks.first().map_or(0..view.first_quiet, |track| track.0.clone());
                json(picture::profile(view, threads, &window_ns()?, effort))
            }
            "/api/matrix" => json(picture::matrix(view, &window_ns()?)),
            "/api/locate" => {
                let is_wanted = |name: &str| name.to_lowercase().contains(&find);
                json(picture::locate(view, &is_wanted))
            }
            _ => Ok(Response::refusal("404 Not Found", "There is no such page.")),
        }
    }

    /// Such as `0-64,64-65n`: ranges of rows, each with whether its calls are shown nested.
    fn tracks(&self, request: &Request) -> Result<Vec<(Range<usize>, bool)>, String> {
        let rows = self.view.threads.len() + self.view.index.other_rows().len();
        let track = |text: &str| {
            let (start, end) = text.trim_end_matches('n').split_once('-')?;
            let range: Range<usize> = start.parse().ok()?..end.parse().ok()?;
            (!range.is_empty() && range.end <= rows).then_some((range, text.ends_with('n')))
        };
        let list = request.text("rows").unwrap_or_default();
        let tracks: Option<Vec<_>> = list.split_terminator(',').map(track).collect();
        tracks.filter(|all| all.len() <= MOST_TRACKS).ok_or_else(|| "`rows` is wrong".to_owned())
    }
}
