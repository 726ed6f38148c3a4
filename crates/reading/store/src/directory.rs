//! The files of a run.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use skewline_format::chunk::{Header, Stream};
use skewline_format::files::{
    self, DEFERRED_SUFFIX, EXIT_SUFFIX, LIVE_SUFFIX, LOG_SUFFIX, Stem, TRACE_SUFFIX,
};
use skewline_format::manifest::{self, Manifest};
use skewline_format::payload::Decoder;
use skewline_format::record::Record;
use skewline_sys::process::Machine;

use crate::disk::{Payloads, plain_chunk};
use crate::fate::Reaping;
use crate::{Gaps, text};

/// The stems that were finished together, one on each line, by which a lost trace is noticed.
const ROSTER_SUFFIX: &str = "roster";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{} does not exist", .0.display())]
    Missing(PathBuf),
    #[error("{} is not a Skewline run: {}", .0.display(), .1)]
    NotARun(PathBuf, &'static str),
    #[error("{} has format version {}, and this Skewline reads up to {}; use a newer one", .0.display(), .1, skewline_format::VERSION)]
    Newer(PathBuf, u16),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
}

pub struct Directory {
    pub path: PathBuf,
    /// Empty if the file is missing or is no manifest.
    manifest: Vec<u8>,
}

impl Directory {
    pub fn open(path: &Path) -> Result<Directory, OpenError> {
        let owned = path.to_owned();
        match std::fs::read_dir(path).map_err(|error| (error.kind(), error)) {
            Ok(_) => {}
            Err((io::ErrorKind::NotFound, _)) => return Err(OpenError::Missing(owned)),
            Err((io::ErrorKind::NotADirectory, _)) => {
                return Err(OpenError::NotARun(owned, "it is not a directory"));
            }
            Err((_, error)) => return Err(OpenError::Unreadable(owned, error)),
        }
        let manifest = read_small(&path.join(files::MANIFEST)).unwrap_or_default();
        match Manifest(&manifest).version() {
            Some(version) if version > skewline_format::VERSION && is_intact(&manifest) => {
                Err(OpenError::Newer(owned, version))
            }
            Some(_) => Ok(Directory { path: owned, manifest }),
            None => {
                let directory = Directory { path: owned, manifest: Vec::new() };
                if directory.image_stems().is_empty() {
                    return Err(OpenError::NotARun(
                        directory.path,
                        "it has no manifest and no recorded process",
                    ));
                }
                Ok(directory)
            }
        }
    }

    pub(crate) fn has_whole_manifest(&self) -> bool {
        !self.manifest.is_empty() && is_intact(&self.manifest)
    }

    /// The manifest's values for `key`.
    pub fn values(&self, key: &str) -> Vec<String> {
        Manifest(&self.manifest)
            .values(key)
            .map(|value| text(&manifest::unescape(value).collect::<Vec<_>>()))
            .collect()
    }

    pub(crate) fn file(&self, stem: &str, suffix: &str) -> PathBuf {
        self.path.join(format!("{stem}.{suffix}"))
    }

    /// The names, without suffix, of the files that have one of `suffixes`.
    fn names(&self, suffixes: &[&str]) -> impl Iterator<Item = String> {
        std::fs::read_dir(&self.path).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let (stem, suffix) = name.to_str()?.rsplit_once('.')?;
            suffixes.contains(&suffix).then(|| stem.to_owned())
        })
    }

    fn stems(&self, suffixes: &[&str]) -> BTreeSet<String> {
        self.names(suffixes).filter(|stem| Stem::parse(stem).is_some()).collect()
    }

    pub(crate) fn hosts_with_notes(&self) -> BTreeSet<String> {
        self.names(&[DEFERRED_SUFFIX]).collect()
    }

    /// Lets the processes of this host defer their recording, unless a source needs each of them from
    /// its start. Without the file, they only start more slowly.
    pub fn allow_deferral(&self) {
        const EAGER_SOURCES: [&str; 4] = ["counter", "plugin", "io", "memory"];
        let requests = self.values(manifest::SOURCE);
        let has = |name| requests.iter().any(|request| source_of(request) == name);
        if has("cpu")
            && !EAGER_SOURCES.into_iter().any(has)
            && self.values(manifest::VERBOSE).is_empty()
        {
            let host = skewline_sys::process::host_name();
            let name = Vec::from_iter(host.as_bytes().iter().map(|&byte| files::plain_byte(byte)));
            let path = self.file(&text(&name), DEFERRED_SUFFIX);
            let _ = File::options().append(true).create(true).mode(0o600).open(path);
        }
    }

    fn image_stems(&self) -> BTreeSet<String> {
        self.stems(&[LOG_SUFFIX, LIVE_SUFFIX, TRACE_SUFFIX])
    }

    pub(crate) fn unfinished_stems(&self) -> BTreeSet<String> {
        self.stems(&[LOG_SUFFIX, LIVE_SUFFIX])
    }

    pub(crate) fn write_roster(&self, stems: &[String]) -> io::Result<()> {
        let Some(first) = stems.first() else { return Ok(()) };
        let lines: String = stems.iter().flat_map(|stem| [stem, "\n"]).collect();
        write_atomically(&self.file(first, ROSTER_SUFFIX), |file| {
            io::Write::write_all(file, lines.as_bytes())
        })
    }

    /// The images that have files, and those that a roster says should have one.
    pub(crate) fn expected_stems(&self) -> BTreeSet<String> {
        let mut stems = self.image_stems();
        for roster in self.stems(&[ROSTER_SUFFIX]) {
            let lines = text(&read_small(&self.file(&roster, ROSTER_SUFFIX)).unwrap_or_default());
            let whole = lines.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            let is_stem = |line: &&str| !line.contains('/') && Stem::parse(line).is_some();
            stems.extend(whole.filter(is_stem).map(str::to_owned));
        }
        stems
    }

    /// How many commands that `skewline run` started here have ended.
    pub fn ended_commands(&self) -> usize {
        self.stems(&[EXIT_SUFFIX]).len()
    }

    /// Stores how the command with `pid` ended; `status` is that of `waitpid`, and `cpu_ns` is all
    /// that it was charged.
    pub fn note_exit(&self, pid: u32, status: i32, cpu_ns: u64) -> io::Result<()> {
        let monotonic_ns = skewline_sys::clock::read_ns(libc::CLOCK_MONOTONIC);
        let machine = Machine::this();
        let stem = Stem { host: machine.host.as_bytes(), pid, birth: 0, image: 0 };
        let mut payloads = Payloads::default();
        payloads.push(&Record::ChildEnded { pid, status: status as u32, monotonic_ns, cpu_ns });
        let chunk = plain_chunk(
            Header { stream: Stream::DEFINITIONS, ..Header::default() },
            &payloads.0[0],
        );
        write_atomically(&self.file(&stem.to_string(), EXIT_SUFFIX), |file| {
            io::Write::write_all(file, &chunk)
        })
    }

    pub(crate) fn noted_exits(&self, gaps: &mut Gaps) -> Vec<Reaping> {
        let read = |stem: &str| {
            let bytes = read_small(&self.file(stem, EXIT_SUFFIX)).ok()?;
            let payload =
                &bytes[Header::decode(&bytes).map(|_| skewline_format::chunk::HEADER_BYTES)?..];
            (Header::decode(&bytes)?.checksum == skewline_format::chunk::checksum(payload))
                .then_some(())?;
            Reaping::from_record(
                &text(Stem::parse(stem)?.host),
                &Decoder::new(payload).records().next()?,
            )
            .map(|reaping| Reaping { is_ours: true, ..reaping })
        };
        let read_or_report = |stem: String| {
            read(&stem).or_else(|| {
                gaps.damaged(
                    &format!("{stem}.{EXIT_SUFFIX}"),
                    "it does not say how the command ended",
                );
                None
            })
        };
        self.stems(&[EXIT_SUFFIX]).into_iter().filter_map(read_or_report).collect()
    }
}

/// Readers see the whole file or none. Two writers may race, since both write the same.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = tempfile::Builder::new()
        .prefix(skewline_format::files::PARTIAL_PREFIX)
        .tempfile_in(path.with_file_name("."))?;
    write(file.as_file_mut())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The lines of a manifest, with their checksum put in as the second.
pub fn sealed(lines: &[u8]) -> Vec<u8> {
    let (first, rest) = split_line(lines);
    let checksum = format!("{:08x}", skewline_format::chunk::checksum(lines));
    let second: Vec<u8> = manifest::line(manifest::CHECKSUM, checksum.as_bytes()).collect();
    [first, &second, rest].concat()
}

fn split_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |end| end + 1))
}

/// A manifest need not have a checksum.
fn is_intact(bytes: &[u8]) -> bool {
    let (first, rest) = split_line(bytes);
    let (second, rest) = split_line(rest);
    match Manifest(second).value(manifest::CHECKSUM) {
        Some(_) => sealed(&[first, rest].concat()) == bytes,
        None => bytes.ends_with(b"\n"),
    }
}

/// Refuses a pipe or a device, which might never end, in a run that came from elsewhere.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
}

fn read_small(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(16 << 20).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `cpu` for `cpu@500Hz`.
pub(crate) fn source_of(request: &str) -> &str {
    manifest::split_request(request).0
}
