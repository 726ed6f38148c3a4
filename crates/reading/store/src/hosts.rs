//! What one host of several does for a run: it fetches the live files from a folder of its own, and
//! finishes its own processes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use skewline_format::files::{COPY_SUFFIX, LIVE_SUFFIX, LOG_SUFFIX, Stem};
use skewline_sys::process::{Machine, Status};

use crate::directory::write_atomically;
use crate::image::{Image, Liveness};
use crate::naming::Namer;
use crate::{Directory, disk};

fn is_of(machine: &Machine, stem: &str) -> bool {
    Stem::parse(stem)
        .is_some_and(|name| Stem { host: machine.host.as_bytes(), ..name }.to_string() == stem)
}

impl Directory {
    /// Like [`Directory::finish`], but it opens no file of another host.
    pub fn finish_here(&self, is_wanted: impl Fn(Option<u32>) -> bool + Sync) -> io::Result<()> {
        let (machine, mut stems) = (Machine::this(), self.unfinished_stems());
        stems.retain(|stem| is_of(&machine, stem));
        self.finish_with(&Namer::default(), &stems, is_wanted)
    }

    /// How many processes are not finished.
    pub fn unfinished(&self) -> usize {
        self.unfinished_stems().len()
    }

    /// How many processes of other hosts are not finished.
    pub fn unfinished_elsewhere(&self) -> usize {
        let machine = Machine::this();
        self.unfinished_stems().iter().filter(|stem| !is_of(&machine, stem)).count()
    }

    pub(crate) fn is_live_file_linked(&self, stem: &str) -> bool {
        self.file(stem, LIVE_SUFFIX).is_symlink()
    }

    /// Moves the live files of ended processes from `folder` into the run, and copies the others.
    /// One that fails stays where it is, which a report says. Returns how many are known to be in use.
    pub fn fetch(&self, folder: &Path) -> io::Result<usize> {
        // The folder is local, so a lock can be relied on.
        let lock = File::open(folder)?;
        lock.lock()?;
        let (machine, mut running) = (Machine::this(), 0);
        for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
            let Some(stem) = path.file_stem().and_then(|stem| stem.to_str()) else { continue };
            let Some(name) = Stem::parse(stem) else { continue };
            let is_running = Status::of(Some(name.pid))
                .is_some_and(|status| status.is_running && status.birth == name.birth);
            // The image also knows whether that pid means anything here.
            let image = (!is_running).then(|| Image::load(self, stem, &machine));
            if let Some(image) = image.filter(|image| image.liveness == Liveness::Ended) {
                let moved = if image.is_finished() { Ok(()) } else { self.take_in(stem, &path) };
                let _ = moved
                    .and_then(|()| fs::remove_file(&path))
                    .and_then(|()| fs::remove_file(self.file(stem, COPY_SUFFIX)));
            } else {
                running += usize::from(is_running);
                let _ = self.copy_in(stem, &path);
            }
        }
        Ok(running)
    }

    /// The file takes the place of the link to it.
    fn take_in(&self, stem: &str, live: &Path) -> io::Result<()> {
        write_atomically(&self.file(stem, LIVE_SUFFIX), |file| {
            io::copy(&mut File::open(live)?, file).map(drop)
        })
    }

    fn copy_in(&self, stem: &str, live: &Path) -> io::Result<()> {
        let log = File::open(self.file(stem, LOG_SUFFIX))?;
        let Some(bytes) = disk::copy_of(&File::open(live)?, &log)? else { return Ok(()) };
        // Other hosts must see as much of the log as the copy counts on.
        log.sync_data()?;
        write_atomically(&self.file(stem, COPY_SUFFIX), |file| file.write_all(&bytes))
    }
}
