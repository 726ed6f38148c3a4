//! Asking the library about its sources. The other half is `catalog.rs` in the runtime.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;

use anyhow::{Result, bail};
use libloading::Library;
use skewline_format::files::DIRECTORY_VARIABLE;

type Answer = [u8; 4096];

pub struct Catalog {
    describe: extern "C" fn(usize, &mut Answer) -> bool,
    probe: extern "C" fn(usize, &mut Answer) -> u32,
    check: unsafe extern "C" fn(*const c_char, &mut Answer) -> bool,
}

pub struct Source {
    index: usize,
    pub name: String,
    pub usage: String,
    pub description: String,
    pub is_default: bool,
}

pub enum Support {
    Full,
    Limited(String),
    Missing(String),
}

fn text(answer: &Answer) -> String {
    CStr::from_bytes_until_nul(answer).unwrap_or_default().to_string_lossy().into_owned()
}

impl Catalog {
    pub(super) fn load(path: &Path) -> Result<Catalog> {
        // SAFETY: there is no other thread yet. Without the variable the library's constructor
        // does nothing; its functions have these types, and it is never unloaded.
        unsafe {
            std::env::remove_var(DIRECTORY_VARIABLE);
            let library = Box::leak(Box::new(Library::new(path)?));
            Ok(Catalog {
                describe: *library.get(b"skewline_describe_source")?,
                probe: *library.get(b"skewline_probe_source")?,
                check: *library.get(b"skewline_check_request")?,
            })
        }
    }

    pub fn sources(&self) -> Vec<Source> {
        let source = |index| {
            let mut answer = [0; _];
            (self.describe)(index, &mut answer).then_some(())?;
            let answer = text(&answer);
            let mut fields = answer.split('\t').map(str::to_owned);
            Some(Source {
                index,
                name: fields.next()?,
                usage: fields.next()?,
                description: fields.next()?,
                is_default: fields.next()? == "default",
            })
        };
        (0..).map_while(source).collect()
    }

    /// Tries the source on this machine, which may take some milliseconds.
    pub fn support(&self, source: &Source) -> Support {
        let mut reason = [0; _];
        match (self.probe)(source.index, &mut reason) {
            0 => Support::Full,
            1 => Support::Limited(text(&reason)),
            _ => Support::Missing(text(&reason)),
        }
    }

    pub fn check(&self, request: &str) -> Result<()> {
        let mut reason = [0; _];
        // SAFETY: the request is a C string.
        if !unsafe { (self.check)(CString::new(request)?.as_ptr(), &mut reason) } {
            bail!("-e {request}: {}", text(&reason));
        }
        Ok(())
    }
}
