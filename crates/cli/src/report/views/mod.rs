//! The views. A new one is a file here and a line in each match.

mod flat;
mod measures;
mod summary;
mod threads;
mod tree;

use std::io;

use serde_json::Value;
use skewline_analysis::Profile;
use skewline_store::{FunctionId, Functions};

use super::table::Table;
use super::text::Page;

#[derive(clap::ValueEnum, Clone, Copy)]
pub(super) enum View {
    /// Where the time goes, and what to do about it
    Summary,
    /// Time by function
    Flat,
    /// Time by call path
    Tree,
    /// Each thread, and how it ended
    Threads,
}

impl View {
    pub(super) fn table<'a>(self, profile: &'a Profile) -> Table<'a> {
        match self {
            View::Summary => summary::table(profile),
            View::Flat => flat::table(profile),
            View::Tree => tree::table(profile),
            View::Threads => threads::table(profile),
        }
    }

    pub(super) fn write_text(self, profile: &Profile, page: &mut Page) -> io::Result<()> {
        match self {
            View::Summary => summary::write_text(profile, page),
            View::Flat => flat::write_text(profile, page),
            View::Tree => tree::write_text(profile, page),
            View::Threads => threads::write_text(profile, page),
        }?;
        page.gaps(&profile.gaps)
    }
}

fn names(path: &[FunctionId], functions: &Functions) -> Value {
    path.iter().map(|&function| functions[function].name.as_str()).collect()
}
