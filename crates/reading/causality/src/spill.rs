//! Pages of bytes in a temporary file, for what grows with the number of events.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use skewline_store::Run;

/// In the last pages of all threads together, and the least and the most in one.
const ALL_BYTES: usize = 8 << 20;
const PAGE_BYTES: [usize; 2] = [512, 64 << 10];

pub(crate) enum Page {
    /// Its offset and length.
    Written(u64, usize),
    /// The last of a location, or any if the file cannot be written.
    Held(Vec<u8>),
}

/// The file that all of a worker's pages share.
pub(crate) struct Spill {
    pub page_bytes: usize,
    file: OnceLock<Option<File>>,
    length: AtomicU64,
}

impl Spill {
    pub fn new(run: &Run) -> Spill {
        let threads: usize = run.processes.iter().map(|process| process.threads.len()).sum();
        let page_bytes = (ALL_BYTES / threads.max(1)).clamp(PAGE_BYTES[0], PAGE_BYTES[1]);
        Spill { page_bytes, file: OnceLock::new(), length: AtomicU64::new(0) }
    }

    fn file(&self) -> Option<&File> {
        self.file.get_or_init(|| tempfile::tempfile().ok()).as_ref()
    }

    pub fn write(&self, bytes: Vec<u8>) -> Page {
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        match self.file().map(|file| file.write_all_at(&bytes, offset)) {
            Some(Ok(())) => Page::Written(offset, bytes.len()),
            _ => Page::Held(bytes),
        }
    }

    pub fn read(&self, page: &Page) -> Vec<u8> {
        match *page {
            Page::Held(ref bytes) => bytes.clone(),
            Page::Written(offset, length) => {
                let mut bytes = vec![0; length];
                let read = self.file().and_then(|file| file.read_exact_at(&mut bytes, offset).ok());
                read.map(|()| bytes).expect("a temporary file can be read back")
            }
        }
    }
}
