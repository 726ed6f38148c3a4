//! With nobody connected, Tracy would keep every event in fresh memory, which is slower than its
//! real use. So a thread stands in for its server, and throws away what it is sent.

mod timed;

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

const PROTOCOL: u32 = 83;
const WELCOME: u8 = 1;

fn connect(port: u16) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.write_all(&[&b"TracyPrf"[..], &PROTOCOL.to_le_bytes()].concat())?;
    let mut answer = [0];
    stream.read_exact(&mut answer)?;
    assert_eq!(answer, [WELCOME]);
    Ok(stream)
}

fn main() -> io::Result<()> {
    // Tracy reads its port before `main`.
    let Ok(port) = std::env::var("TRACY_PORT") else {
        return Err(io::Error::other("TRACY_PORT is not set"));
    };
    let port = port.parse().map_err(io::Error::other)?;
    let _client = tracy_client::Client::start();
    let attempt =
        |_| connect(port).inspect_err(|_| std::thread::sleep(Duration::from_millis(10))).ok();
    let mut stream = (0..500).find_map(attempt).expect("Tracy listens");
    std::thread::spawn(move || io::copy(&mut stream, &mut io::sink()));
    timed::repeat(|| {
        let _zone = tracy_client::span!("halo exchange", 0);
        std::hint::black_box(());
    });
    // Tracy's own ending waits for a server that asks for names.
    // SAFETY: the one line of output is written.
    unsafe { libc::_exit(0) }
}
