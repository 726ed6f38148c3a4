//! The keywords, and how to tell a misspelt one from a pattern.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    Files,
    Regions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    Begin(Block),
    End(Block),
    Exclude,
    Include,
    Mangled,
    Demangled,
}

impl Keyword {
    const ALL: [Keyword; 8] = [
        Keyword::Begin(Block::Regions),
        Keyword::End(Block::Regions),
        Keyword::Begin(Block::Files),
        Keyword::End(Block::Files),
        Keyword::Exclude,
        Keyword::Include,
        Keyword::Mangled,
        Keyword::Demangled,
    ];

    fn spelling(self) -> &'static str {
        match self {
            Keyword::Begin(Block::Regions) => "SCOREP_REGION_NAMES_BEGIN",
            Keyword::End(Block::Regions) => "SCOREP_REGION_NAMES_END",
            Keyword::Begin(Block::Files) => "SCOREP_FILE_NAMES_BEGIN",
            Keyword::End(Block::Files) => "SCOREP_FILE_NAMES_END",
            Keyword::Exclude => "EXCLUDE",
            Keyword::Include => "INCLUDE",
            Keyword::Mangled => "MANGLED",
            Keyword::Demangled => "DEMANGLED",
        }
    }

    pub(crate) fn parse(word: &str) -> Option<Keyword> {
        Self::ALL.into_iter().find(|keyword| keyword.spelling() == word)
    }

    /// The keyword that `word` is a few typing slips away from, in any case.
    pub(crate) fn resembling(word: &str) -> Option<Keyword> {
        let word = word.to_ascii_uppercase();
        Self::ALL
            .into_iter()
            .filter(|keyword| keyword.spelling().len().abs_diff(word.len()) <= keyword.tolerance())
            .map(|keyword| (strsim::osa_distance(&word, keyword.spelling()), keyword))
            .filter(|&(slips, keyword)| slips <= keyword.tolerance())
            .min_by_key(|&(slips, _)| slips)
            .map(|(_, keyword)| keyword)
    }

    /// The keyword that `word` was meant to be, in a place where it could also be a pattern.
    ///
    /// Functions called `included` or `mangle` exist, so a word with small letters counts only
    /// if it is a keyword but for its case and stands where a rule would start.
    pub(crate) fn mistaken_for_pattern(word: &str, starts_line: bool) -> Option<Keyword> {
        if word.starts_with('\\') {
            return None;
        }
        Self::resembling(word).filter(|keyword| match keyword {
            Keyword::Begin(_) | Keyword::End(_) => !word.contains(['*', '?', '[']),
            _ if word.contains(char::is_lowercase) => {
                starts_line && word.eq_ignore_ascii_case(keyword.spelling())
            }
            _ => true,
        })
    }

    /// How many slips still leave a word recognisable. Two would take `ANGLE` for `MANGLED`.
    fn tolerance(self) -> usize {
        match self {
            Keyword::Begin(_) | Keyword::End(_) => 6,
            _ => 1,
        }
    }
}

impl fmt::Display for Keyword {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.spelling())
    }
}
