//! `skewline view`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use skewline_viewer::Server;

use skewline_text::printable;

use crate::annotate::Sources;
use crate::opening::{Directory, opened};

/// How long the address waits for the runs to open, so that a wrong directory gets only its error.
const PATIENCE: Duration = Duration::from_millis(400);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    directory: Directory,
    /// A later run to compare it with
    #[arg(value_name = "AFTER")]
    later: Option<PathBuf>,
    #[command(flatten)]
    sources: Sources,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address, and start no browser
    #[arg(long)]
    no_open: bool,
}

pub fn view(options: &Options) -> Result<()> {
    let wanted = options.port.unwrap_or(0);
    let server = Server::bind(wanted).with_context(|| format!("cannot listen on port {wanted}"))?;
    let (sources, first) = (options.sources.folders()?, options.directory.path()?);
    let paths = Vec::from_iter([first].into_iter().chain(options.later.clone()));
    let (is_open, opening) = mpsc::channel();
    let runs = std::thread::scope(|scope| {
        let announcer = scope.spawn(|| match { opening }.recv_timeout(PATIENCE) {
            Ok(false) => Ok(()),
            _ => announce(&server, &paths, options),
        });
        let runs = paths.iter().map(|path| opened(path)).collect::<Result<Vec<_>>>();
        let _ = is_open.send(runs.is_ok());
        announcer.join().expect("printing does not panic").and(runs)
    })?;
    server.serve(runs, sources.to_vec()).context("cannot start the viewer")
}

/// A browser that comes before the runs are open waits for them.
fn announce(server: &Server, paths: &[PathBuf], options: &Options) -> Result<()> {
    let names = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())).join(" and ");
    let (port, address) = (server.port()?, server.address()?);
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or("HOST".into());
    let user = std::env::var("USER").map(|user| user + "@").unwrap_or_default();
    let _ = writeln!(
        io::stderr(),
        "Showing {} at the address below, until Ctrl-C. On another machine, first run:\n  \
         ssh -N -L {port}:127.0.0.1:{port} {}",
        printable(&names),
        printable(&(user + host.trim())),
    );
    writeln!(io::stdout(), "{address}")?;
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_screen = (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && !is_set("SSH_CONNECTION");
    if has_screen && !options.no_open {
        std::thread::spawn(move || {
            if let Err(error) = open_browser(&address) {
                skewline_text::warn(format_args!("cannot start a browser with xdg-open: {error}"));
            }
        });
    }
    Ok(())
}

/// Every user can read a command line, so the token goes by way of a private file.
fn open_browser(address: &str) -> io::Result<()> {
    let mut file = tempfile::Builder::new().prefix("skewline-").suffix(".html").tempfile()?;
    writeln!(file, "<!doctype html><meta http-equiv=\"refresh\" content=\"0; url={address}\">")?;
    let mut command = Command::new("xdg-open");
    command.arg(file.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut opener = command.spawn()?;
    // The opener may end before the browser has read the file, or only with the browser.
    std::thread::sleep(Duration::from_secs(30));
    drop(file);
    opener.wait().map(drop)
}
