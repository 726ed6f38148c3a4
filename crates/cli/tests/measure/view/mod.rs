//! `skewline view`: its server, the numbers behind its pictures, and its page in Chromium and Firefox.

mod answers;
mod page;
mod pictures;
mod server;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;
use skewline_synthetic::{Delay, Ring};

use crate::support::{Lab, wait_until};

/// It shows the lab's directory `run`.
pub struct Viewer {
    child: Child,
    address: String,
    host: String,
    token: String,
}

impl Viewer {
    fn start(lab: &Lab) -> Viewer {
        Viewer::of(lab, "run")
    }

    fn of(lab: &Lab, runs: &str) -> Viewer {
        let mut command = lab.command(&format!("skewline view {runs} --no-open"));
        let stderr = std::fs::File::create(lab.path("stderr")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let address = address.trim_end().to_owned();
        let parts = address.strip_prefix("http://").and_then(|rest| rest.split_once("/?token="));
        let (host, token) = parts.expect("an address");
        Viewer { child, host: host.to_owned(), token: token.to_owned(), address }
    }

    pub fn indexed(lab: &Lab) -> Viewer {
        let viewer = Viewer::start(lab);
        wait_until("the run is indexed", || viewer.get("progress?")["is_complete"] == true);
        viewer
    }

    /// The status and the body of the first response.
    fn exchange(&self, request: &str) -> (u32, String) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map(Result::unwrap);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = String::new();
        reader.take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
        (head[0][9..12].parse().unwrap(), body)
    }

    fn ask(&self, route: &str) -> (u32, String) {
        let Viewer { host, token, .. } = self;
        self.exchange(&format!("GET /api/{route}&token={token} HTTP/1.1\r\nHost: {host}\r\n\r\n"))
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        let (status, body) = self.ask(route);
        assert_eq!(status, 200, "{route}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    pub fn all_time(&self) -> String {
        format!("from=0&to={}", self.get("run?")["duration_ns"].as_u64().unwrap() + 1)
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// Of 512 ranks in a ring, rank 77 is late once.
fn delayed_ring(lab: &Lab, name: &str, ns: u64) {
    let delays = vec![Delay { rank: 77, step: 10, ns, is_before_barrier: false }];
    std::fs::create_dir(lab.path(name)).unwrap();
    Ring { delays, barrier_period: 20, ..Ring::new(512, 20) }.write(&lab.path(name)).unwrap();
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The field of the function of this name in a profile, or 0.
fn field(profile: &Value, name: &str, field: &str) -> f64 {
    let row = list(&profile["functions"]).iter().find(|row| row["name"] == name);
    row.map_or(0.0, |row| row[field].as_f64().unwrap())
}

/// The share of a track's stream that has a label whose name starts like this.
pub fn area(track: &Value, stream: &Value, name: &str) -> f64 {
    let area = |rectangle: &Value| {
        let [first, end, bottom, top, label] =
            [0, 1, 2, 3, 4].map(|at| rectangle[at].as_f64().unwrap());
        let is_wanted = track["labels"][label as usize]["name"].as_str().unwrap().starts_with(name);
        f64::from(is_wanted) * (end - first) * (top - bottom)
    };
    stream.as_array().into_iter().flatten().map(area).sum::<f64>()
        / 1000.0
        / track["columns"].as_f64().unwrap()
}
