use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::{Viewer, field, list};
use crate::support::{Lab, TRACED};

fn small_run() -> Lab {
    let lab = Lab::with(TRACED, "calls.c");
    lab.measure("-- ./calls 1000");
    lab
}

fn calls(viewer: &Viewer, name: &str) -> f64 {
    field(&viewer.get(&format!("profile?{}", viewer.all_time())), name, "calls")
}

#[test]
fn only_the_token_on_a_loopback_name_opens_it() {
    let lab = small_run();
    let viewer = Viewer::start(&lab);
    let (token, port) = (&viewer.token, viewer.host.strip_prefix("127.0.0.1:").unwrap());
    assert!(token.len() == 32 && *token != Viewer::start(&small_run()).token);
    let hint = fs::read_to_string(lab.path("stderr")).unwrap();
    assert!(hint.contains(&format!("ssh -N -L {port}:127.0.0.1:{port} ")), "{hint}");
    let status = |target: &str, headers: &str| {
        viewer.exchange(&format!("GET {target} HTTP/1.1\r\n{headers}\r\n")).0
    };
    for path in ["/", "/api/run"] {
        let right = format!("{path}?token={token}");
        assert_eq!(status(&right, "Host: localhost:1234\r\n"), 200, "a tunnel has its own port");
        for headers in [
            "",
            "Host: other.example\r\n",
            "Host: localhost.other.example\r\n",
            "Host: localhost\r\nHost: other.example\r\n",
        ] {
            assert_eq!(status(&right, headers), 403, "{headers}");
        }
        for query in
            ["", "?token=", &format!("?token={}", &token[1..]), &format!("?token={token}0")]
        {
            assert_eq!(status(&format!("{path}{query}"), "Host: localhost\r\n"), 403, "{query}");
        }
    }
    let taken = lab.execute(&format!("skewline view run --no-open --port {port}")).exits(1);
    assert!(taken.stderr.contains(&format!("cannot listen on port {port}")), "{}", taken.stderr);
}

#[test]
fn a_bad_request_is_refused_and_the_next_is_answered() {
    let lab = small_run();
    let viewer = Viewer::indexed(&lab);
    assert_eq!(viewer.exchange("\0\r\n\r\n").0, 400);
    assert_eq!(viewer.ask("../manifest?").0, 404);
    for query in ["from=5&to=5&width=9", "from=-1&to=5&width=9", "from=0&to=5&width=9&rows=0-99"] {
        assert_eq!(viewer.ask(&format!("timeline?{query}")).0, 400, "{query}");
    }
    for (from, to) in [(0, 1), (0, u64::MAX), (u64::MAX - 1, u64::MAX)] {
        let answer = viewer.get(&format!("timeline?from={from}&to={to}&width=99999&rows=0-1n"));
        assert_eq!(list(&answer["tracks"]).len(), 1);
        viewer.get(&format!("profile?from={from}&to={to}"));
    }
}

#[test]
fn the_index_is_kept_and_a_damaged_one_is_replaced() {
    let lab = small_run();
    let (path, inode) =
        (lab.path("run/view.index"), || lab.path("run/view.index").metadata().unwrap().ino());
    drop(Viewer::indexed(&lab));
    let (first, whole) = (inode(), fs::read(&path).unwrap());
    let viewer = Viewer::start(&lab);
    assert_eq!(viewer.get("progress?")["is_complete"], true);
    assert_eq!((calls(&viewer, "leaf"), inode()), (3001.0, first));
    lab.report("flat").assert_complete();

    fs::write(&path, &whole[..whole.len() - 1]).unwrap();
    assert_eq!(calls(&Viewer::indexed(&lab), "leaf"), 3001.0);

    let mut bytes = fs::read(&path).unwrap();
    let table = u64::from_le_bytes(bytes[bytes.len() - 16..][..8].try_into().unwrap());
    bytes[..table as usize].fill(0);
    fs::write(&path, bytes).unwrap();
    let viewer = Viewer::indexed(&lab);
    let (status, reason) = viewer.ask(&format!("profile?{}", viewer.all_time()));
    assert!(status == 500 && reason.contains("damaged"), "{status} {reason}");
    assert_eq!(calls(&Viewer::indexed(&lab), "leaf"), 3001.0);
}

#[test]
fn a_read_only_run_is_shown() {
    let lab = small_run();
    fs::set_permissions(lab.path("run"), Permissions::from_mode(0o555)).unwrap();
    assert_eq!(calls(&Viewer::indexed(&lab), "leaf"), 3001.0);
    assert!(!lab.path("run/view.index").exists());
    fs::set_permissions(lab.path("run"), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_running_and_then_killed_program_is_shown() {
    let lab = Lab::with(TRACED, "lingering.c");
    let job = lab.start_run("-- ./lingering").ready();
    let assert_shown = |gap: &str| {
        let viewer = Viewer::indexed(&lab);
        assert_eq!(calls(&viewer, "step"), 100.0);
        let gaps = viewer.get("run?")["gaps"].to_string();
        assert!(gaps.contains(gap), "{gaps}");
    };
    assert_shown("still running");
    assert!(!lab.path("run/view.index").exists());
    job.input("die\n").wait().exits(128 + libc::SIGKILL);
    assert_shown("killed");
}
