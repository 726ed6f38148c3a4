//! What `skewline run` asked for.

use core::fmt;

use skewline_format::files;
use skewline_format::manifest::{self, Manifest};
use skewline_sys::file::{self, File};
use skewline_sys::text::{Path, Text, parse};
use skewline_sys::{Errno, Result, clock, memory, process};

use crate::Source;

/// The same for a process and the children that it forks.
pub struct Config {
    directory: Path,
    pub manifest: Manifest<'static>,
    pub(crate) sources: &'static [&'static dyn Source],
    /// The rank that the launcher announced.
    pub rank: Option<u32>,
    pub program: Text<256>,
    is_verbose: bool,
}

impl Config {
    pub fn load(
        directory: &[u8],
        program: &[u8],
        rank: Option<u32>,
        sources: &'static [&'static dyn Source],
    ) -> Result<&'static Config> {
        let (directory, program) = (Path::of(directory), Text::of(program));
        let config = memory::leak(Config {
            directory,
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
        self.directory.as_bytes()
    }

    pub(crate) fn number(&self, key: &'static str) -> Option<u64> {
        parse(self.manifest.value(key)?, 10)
    }

    /// The path of a file in the run directory.
    pub fn path(&self, name: fmt::Arguments) -> Path {
        let mut path = self.directory;
        path.append(format_args!("/{name}"));
        path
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
