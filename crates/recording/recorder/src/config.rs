//! What `skewline run` asked for.

use core::ffi::CStr;
use core::fmt;

use skewline_format::files;
use skewline_format::manifest::{self, Manifest};
use skewline_sys::file::{self, File};
use skewline_sys::text::{Path, Text, parse};
use skewline_sys::{Errno, Result, clock, memory, process};

use crate::Source;

/// The same for a process and the children that it forks.
pub struct Config {
    /// These two are kept whole, since a thread that needs them may have little stack.
    pub(crate) directory: &'static CStr,
    pub(crate) size_counter: &'static CStr,
    /// Where live files go if the run directory is on a network file system; else empty.
    pub(crate) local_folder: &'static [u8],
    pub manifest: Manifest<'static>,
    pub(crate) sources: &'static [&'static dyn Source],
    /// The rank that the launcher announced.
    pub rank: Option<u32>,
    pub program: Text<256>,
    is_verbose: bool,
}

impl Config {
    pub fn load(
        directory: &'static CStr,
        local_folder: &'static [u8],
        program: &[u8],
        rank: Option<u32>,
        sources: &'static [&'static dyn Source],
    ) -> Result<&'static Config> {
        let program = Text::of(program);
        let size_counter = memory::keep(
            directory.to_bytes().iter().copied().chain(*b"/").chain(files::SIZE_COUNTER.bytes()),
        )?;
        let config = memory::leak(Config {
            directory,
            size_counter,
            local_folder,
            manifest: Manifest(&[]),
            sources,
            rank,
            program,
            is_verbose: false,
        })?;
        let file = File::open(
            config.path(format_args!("{}", files::MANIFEST)).as_c_str(),
            libc::O_RDONLY,
        )?;
        config.manifest = Manifest(memory::map_file(&file)?);
        if config.manifest.version() != Some(skewline_format::VERSION) {
            return Err(Errno(libc::EINVAL));
        }
        config.is_verbose = config.manifest.value(manifest::VERBOSE).is_some();
        if config.manifest.value(manifest::MONOTONIC_CLOCK).is_none()
            && clock::cycles_are_reliable()
        {
            clock::use_cycles();
        }
        Ok(config)
    }

    pub fn directory(&self) -> &[u8] {
        self.directory.to_bytes()
    }

    pub(crate) fn number(&self, key: &'static str) -> Option<u64> {
        parse(self.manifest.value(key)?, 10)
    }

    /// The path of a file in the run directory.
    pub fn path(&self, name: fmt::Arguments) -> Path {
        let mut path = Path::of(self.directory());
        path.append(format_args!("/{name}"));
        path
    }

    /// The `skewline` binary that the manifest has under `key`, or the copy that was made for other hosts.
    pub fn helper(&self, key: &'static str) -> Option<Path> {
        let original = self.manifest.value(key)?;
        let mut path = self.path(format_args!("{}/{}", files::STAGE, files::STAGED_HELPER));
        if file::status(path.as_c_str()).is_err() {
            path = Path::new();
            path.extend(manifest::unescape(original));
        }
        Some(path)
    }

    /// Notes a step for `skewline run -v`.
    #[inline]
    pub fn note(&self, step: fmt::Arguments) {
        if self.is_verbose {
            let _ = self.write_note(step);
        }
    }

    #[cold]
    #[inline(never)]
    fn write_note(&self, step: fmt::Arguments) -> Result<()> {
        let line =
            Text::<512>::formatted(format_args!("{}/{} {step}", process::pid(), process::tid()));
        let path = self.path(format_args!("{}", files::DIARY));
        let diary = File::open(path.as_c_str(), libc::O_WRONLY | libc::O_CREAT | libc::O_APPEND)?;
        // The margin is for other writers that pass the same check.
        file::check_size_limit(diary.status()?.st_size as u64 + (64 << 10))?;
        diary.write_parts([line.as_bytes(), b"\n"])
    }
}
