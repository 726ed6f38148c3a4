//! Filter files in Score-P's syntax: which functions record no events.
//!
//! The text becomes lines and words (`words`), and rules (`parse`). The rules are indexed
//! by what they are compared with (`files`, `regions`). `docs/reference/filters.md` is the manual.
//!
//! ```
//! use skewline_filter::{Filter, Subject};
//!
//! let filter = Filter::parse(b"SCOREP_REGION_NAMES_BEGIN EXCLUDE std::* SCOREP_REGION_NAMES_END")?;
//! let subject =
//!     Subject { name: "std::abs", signature: "std::abs(long)", mangled: "_ZSt3absl", file: None };
//! assert!(filter.excludes(&subject));
//! # Ok::<(), skewline_filter::ParseError>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod files;
mod glob;
mod keyword;
mod parse;
mod patterns;
mod regions;
mod signature;
mod words;
mod write;

use encoding_rs::UTF_8;

pub use error::ParseError;
use error::Problem;
pub use write::excluding;

/// A longer file is refused.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// A function to decide on.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    /// The demangled name, without parameters.
    pub name: &'a str,
    /// The demangled name with parameters, where the language has them in its symbols.
    pub signature: &'a str,
    /// The linker's symbol.
    pub mangled: &'a str,
    /// The source file that defines the function. File rules do not apply without it.
    pub file: Option<&'a str>,
}

/// The rules of one filter file. The default excludes nothing.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    files: files::FileRules,
    regions: regions::RegionRules,
    globs: Vec<Glob>,
}

/// One pattern on plain names, for a matcher that has only `fnmatch`.
#[derive(Clone, Debug)]
pub struct Glob {
    /// One for files matches a whole path.
    pub pattern: String,
    /// Whether it is about source files, and not functions.
    pub is_for_files: bool,
    /// Whether it stands under `EXCLUDE`.
    pub excludes: bool,
}

impl Filter {
    /// Reads the contents of a filter file, stopping at its first mistake. It is in UTF-8, unless
    /// a byte order mark says UTF-16.
    pub fn parse(bytes: &[u8]) -> Result<Filter, ParseError> {
        let (text, ..) = UTF_8.decode(bytes);
        match words::lines(&text).position(|line| line.contains('\0')) {
            Some(index) => Err(Problem::NotText.at(index + 1)),
            None if bytes.len() > MAX_FILE_BYTES => {
                Err(Problem::LongFile.at(words::lines(&text).count()))
            }
            None => parse::parse(&text),
        }
    }

    /// The patterns in order, without the `MANGLED` ones.
    pub fn globs(&self) -> &[Glob] {
        &self.globs
    }

    /// Whether [`Subject::file`] can change a decision, and so is worth looking up.
    pub fn uses_files(&self) -> bool {
        self.files.can_exclude()
    }

    /// Whether the function is excluded, by its file or by its name.
    pub fn excludes(&self, subject: &Subject) -> bool {
        subject.file.is_some_and(|file| self.files.excludes(file)) || self.regions.excludes(subject)
    }
}
