//! Who may ask, and what. The routes are private to the page, which comes from the same binary.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use hyper::{Method, StatusCode, header};
use serde::Serialize;
use serde_json::Value;

use crate::http::{Query, Request, Response};
use crate::picture::{self, Effort};
use crate::studies::{Studies, comparison};
use crate::view::View;

const MOST_TRACKS: usize = 256;
const MOST_PIXELS: usize = 4096;

pub struct Routes<'a> {
    /// One run, or the earlier and the later one.
    runs: Vec<(&'a View<'a>, Studies<'a>)>,
    comparison: OnceLock<Value>,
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
    Ok(Response::new(StatusCode::OK, "application/json", body))
}

impl<'a> Routes<'a> {
    pub fn new(
        views: &'a [View<'a>],
        sources: &'a [PathBuf],
        token: String,
        nonce: &str,
    ) -> io::Result<Routes<'a>> {
        let page = include_str!("../page/index.html")
            .replace("NONCE", nonce)
            .replace("/* style */", include_str!("../page/style.css"))
            .replace("/* script */", include_str!("../page/dist/page.js"));
        let policy = format!(
            "script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; \
             img-src data:; base-uri 'none'; form-action 'none'"
        );
        let runs = views.iter().map(|view| (view, Studies::new(view.run, sources))).collect();
        Ok(Routes {
            runs,
            comparison: OnceLock::new(),
            token,
            page,
            policy,
            refiners: crate::pool::background()?,
        })
    }

    pub fn answer(&self, request: &Request) -> Response {
        let hosts = Vec::from_iter(request.headers.get_all(header::HOST));
        if !matches!(hosts[..], [host] if is_loopback(host.as_bytes())) {
            return Response::refusal(
                StatusCode::FORBIDDEN,
                "The host must be 127.0.0.1 or localhost.",
            );
        }
        let has_token =
            request.text("token").is_some_and(|token| is_same_secret(&token, &self.token));
        if request.method != Method::GET {
            return Response::refusal(StatusCode::METHOD_NOT_ALLOWED, "There is only GET.");
        }
        if request.uri.path() == "/" {
            // The page holds nothing of the run. Without the token, it asks for the right address.
            let status = if has_token { StatusCode::OK } else { StatusCode::FORBIDDEN };
            let page = Response::new(status, "text/html", self.page.clone().into());
            return Response { policy: self.policy.clone(), ..page };
        }
        if !has_token {
            let reason = "Use the whole address that `skewline view` printed, with its token.";
            return Response::refusal(StatusCode::FORBIDDEN, reason);
        }
        let is_earlier = request.text("run").is_some_and(|it| it == "before");
        let (view, studies) = &self.runs[if is_earlier { 0 } else { self.runs.len() - 1 }];
        let response = match request.text("fine") {
            Some(_) => self.refiners.install(|| self.route(view, request, Effort::Fine)),
            None => self
                .study(studies, request)
                .unwrap_or_else(|| self.route(view, request, Effort::Quick)),
        };
        match view.index.store.failure() {
            Some(failure) => Response::refusal(StatusCode::INTERNAL_SERVER_ERROR, failure),
            None => response
                .unwrap_or_else(|reason| Response::refusal(StatusCode::BAD_REQUEST, &reason)),
        }
    }

    /// These wait for one another, and so stay out of any pool until their work begins.
    fn study(&self, studies: &Studies, request: &Request) -> Option<Result<Response, String>> {
        let name = request.text("name").unwrap_or_default();
        Some(match (request.uri.path(), &self.runs[..]) {
            ("/api/source", _) => json(studies.source(&name)),
            ("/api/what-if", _) => studies.what_if(&name).and_then(json),
            ("/api/comparison", [(before, _), (after, _)]) => {
                json(self.comparison.get_or_init(|| comparison([before.run, after.run])))
            }
            _ => return None,
        })
    }

    fn route(&self, view: &View, request: &Request, effort: Effort) -> Result<Response, String> {
        let window_ns = || match request.number::<u64>("from")?..request.number("to")? {
            window if window.is_empty() => Err("`to` must come after `from`".to_owned()),
            window => Ok(window),
        };
        let find = request.text("find").unwrap_or_default().trim().to_lowercase();
        let order = view.order(&request.text("order").unwrap_or_default());
        let tracks = tracks(request, order.len())?;
        let threads = || {
            let positions = tracks.first().map_or(0..view.first_quiet, |track| track.0.clone());
            Vec::from_iter(order[positions].iter().copied().filter(|&row| row < view.threads.len()))
        };
        match request.uri.path() {
            "/api/run" => {
                let runs = self.runs.iter().map(|(view, _)| view.run.path.to_string_lossy());
                json(picture::metadata(view, &Vec::from_iter(runs)))
            }
            "/api/progress" => json(view.index.progress()),
            "/api/timeline" => {
                let pixels = request.number::<usize>("width")?.clamp(1, MOST_PIXELS);
                let wanted =
                    picture::Request { window_ns: window_ns()?, pixels, effort, find, order };
                json(picture::timeline(view, &wanted, &tracks))
            }
            "/api/overview" => json(picture::overview(view)),
            "/api/profile" => json(picture::profile(view, &threads(), &window_ns()?, effort)),
            "/api/function" => {
                let name = request.text("name").unwrap_or_default();
                json(picture::function(view, &name, &threads(), &window_ns()?, effort))
            }
            "/api/matrix" => json(picture::matrix(view, &window_ns()?)),
            "/api/locate" => {
                let is_wanted = |name: &str| name.to_lowercase().contains(&find);
                json(picture::locate(view, None, &is_wanted))
            }
            _ => Ok(Response::refusal(StatusCode::NOT_FOUND, "There is no such page.")),
        }
    }
}

/// Such as `0-64,64-65n`: ranges of the positions of rows, each with whether its calls are shown nested.
fn tracks(request: &Request, rows: usize) -> Result<Vec<(Range<usize>, bool)>, String> {
    let track = |text: &str| {
        let (start, end) = text.trim_end_matches('n').split_once('-')?;
        let range: Range<usize> = start.parse().ok()?..end.parse().ok()?;
        (!range.is_empty() && range.end <= rows).then_some((range, text.ends_with('n')))
    };
    let list = request.text("rows").unwrap_or_default();
    let tracks: Option<Vec<_>> = list.split_terminator(',').map(track).collect();
    tracks.filter(|all| all.len() <= MOST_TRACKS).ok_or_else(|| "`rows` is wrong".to_owned())
}
