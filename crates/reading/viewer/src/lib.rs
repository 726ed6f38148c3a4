//! The page that shows a run, and its server.
//!
//! `replay` replays a thread and `index` keeps what that adds up to, at every scale. `picture` turns
//! either into pixels' worth of data, and `studies` asks `query` about whole runs. `routes` hands both
//! to the page, whose source is in `page/`.

#![forbid(unsafe_code)]

mod build;
mod fill;
mod http;
mod index;
mod picture;
mod pool;
mod replay;
mod routes;
mod studies;
mod view;

use std::fs::File;
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use skewline_store::Run;

use pool::background;
use routes::Routes;
use view::View;

pub struct Server {
    listener: TcpListener,
    token: String,
}

impl Server {
    /// Listens on loopback. Port 0 is any free one.
    pub fn bind(port: u16) -> io::Result<Server> {
        Ok(Server { listener: TcpListener::bind((Ipv4Addr::LOCALHOST, port))?, token: secret()? })
    }

    pub fn port(&self) -> io::Result<u16> {
        Ok(self.listener.local_addr()?.port())
    }

    /// It holds the token, so whoever has it can read the run.
    pub fn address(&self) -> io::Result<String> {
        Ok(format!("http://127.0.0.1:{}/?token={}", self.port()?, self.token))
    }

    /// Answers until the process ends, from the start, and builds any missing index meanwhile.
    /// There is one run, or an earlier and a later one. `sources` are where source files may have moved to.
    pub fn serve(self, runs: Vec<Run>, sources: Vec<PathBuf>) -> io::Result<()> {
        // All of this lasts as long as the process.
        let views = runs.leak().iter().map(View::new).collect::<io::Result<Vec<_>>>()?;
        let views = &*views.leak();
        let routes = Routes::new(views, sources.leak(), self.token, &secret()?)?;
        let builders = background()?;
        std::thread::spawn(move || {
            for view in views.iter().rev() {
                // The page would otherwise wait for ever.
                if catch_unwind(AssertUnwindSafe(|| builders.install(|| build::build(view))))
                    .is_err()
                {
                    view.index.store.fail("Indexing failed; the terminal says why.".to_owned());
                }
            }
        });
        http::serve(self.listener, Box::leak(Box::new(move |request: &_| routes.answer(request))))
    }
}

fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
