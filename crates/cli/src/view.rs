//! `skewline view`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use skewline_viewer::Server;

use skewline_query::{newest_run, open};
use skewline_text::printable;

#[derive(clap::Args)]
pub struct Options {
    /// The run directory [default: the newest one here]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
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
    let run = open(&options.directory.clone().map_or_else(newest_run, Ok)?)?;
    let (port, address) = (server.port()?, server.address()?);
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or("HOST".into());
    let user = std::env::var("USER").map(|user| user + "@").unwrap_or_default();
    let _ = writeln!(
        io::stderr(),
        "Showing {} at the address below, until Ctrl-C. On another machine, first run:\n  \
         ssh -N -L {port}:127.0.0.1:{port} {}",
        printable(&run.path.to_string_lossy()),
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
    server.serve(&run).context("cannot start the viewer")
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
