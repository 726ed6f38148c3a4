//! What can be wrong with a filter file.

use crate::MAX_FILE_BYTES;
use crate::keyword::Keyword;
use crate::words::MAX_WORD_BYTES;

/// A mistake in a filter file. It displays as the line, the word at fault and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    /// The line of the mistake, counted from 1.
    pub line: usize,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("found a NUL byte; save the filter as UTF-8 text")]
    NotText,
    #[error("the filter goes on beyond {} MiB; use wildcards", MAX_FILE_BYTES >> 20)]
    LongFile,
    #[error("`{0}...` is longer than {MAX_WORD_BYTES} bytes; end it earlier, with *")]
    LongWord(String),
    #[error("`{0}` ends in a backslash; remove it, as a rule continues on the next line anyway")]
    EscapedLineEnd(String),
    #[error("`{word}` is not a keyword; write {meant}")]
    Misspelt { word: String, meant: Keyword },
    #[error("`{word}` is not a keyword; write {meant}, or `\\{word}` if it is a name to match")]
    MisspeltOrName { word: String, meant: Keyword },
    #[error(
        "`{0}` is outside a block; put SCOREP_REGION_NAMES_BEGIN or SCOREP_FILE_NAMES_BEGIN \
         before it, or # if it is a comment"
    )]
    OutsideBlock(String),
    #[error("`{0}` belongs to no rule; put EXCLUDE or INCLUDE before it")]
    OutsideRule(String),
    #[error("`{0}` applies to function names, not files; remove it")]
    ManglingOfFiles(Keyword),
    #[error("`{found}` is inside the block opened on line {opened}; close that with {end} first")]
    InsideBlock { found: Keyword, opened: usize, end: Keyword },
    #[error("`{found}` does not close the block opened on line {opened}; write {end}")]
    WrongEnd { found: Keyword, opened: usize, end: Keyword },
    #[error("`{0}` closes no block; remove it")]
    StrayEnd(Keyword),
    #[error("`{begin}` is never closed; add {end} after its last rule")]
    Unclosed { begin: Keyword, end: Keyword },
}

impl Problem {
    pub(crate) fn at(self, line: usize) -> ParseError {
        ParseError { line, problem: self }
    }
}
