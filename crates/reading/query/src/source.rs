//! The text of a listing. It comes only from a file that the run's debug information names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use skewline_store::{Run, SourceFile};

use crate::annotate::Listing;

/// Lines without figures, on either side of one that has some.
const CONTEXT: u32 = 3;
const TAB: &str = "    ";

/// The lines of a listing that are worth showing.
pub struct Excerpt {
    pub path: PathBuf,
    /// A sentence, if the file is missing or may not be the one that was compiled.
    pub warning: Option<String>,
    pub has_text: bool,
    /// Each with its number.
    pub lines: Vec<(u32, String)>,
}

impl Excerpt {
    /// `folders` are where the sources may have moved to.
    pub fn new(run: &Run, listing: &Listing, folders: &[PathBuf]) -> Excerpt {
        let (function, source) = (&run.functions[listing.function], find(listing, folders));
        let warning = match source.as_ref().map(|it| it.doubt) {
            None => Some(
                "The file is not there; --source-path says where the sources are now.".to_owned(),
            ),
            Some(doubt) => doubt.map(|doubt| {
                format!("The file {doubt}, so the figures may stand beside the wrong lines.")
            }),
        };
        let text = Vec::from_iter(
            source.iter().flat_map(|it| it.text.trim_start_matches('\u{feff}').lines()),
        );
        let start = function.line.filter(|_| function.file.as_deref() == Some(&*listing.file));
        let first = start.filter(|start| listing.margins.keys().all(|it| it >= start)).unwrap_or(1);
        let near = |&line: &u32| {
            line.saturating_sub(CONTEXT).max(first)
                ..=line.saturating_add(CONTEXT).min(text.len() as u32)
        };
        let mut shown = BTreeSet::from_iter(listing.margins.keys().flat_map(near));
        shown.extend(listing.margins.keys().copied().chain(start.filter(|_| !text.is_empty())));
        let code =
            |line: u32| text.get((line as usize).wrapping_sub(1)).unwrap_or(&"").replace('\t', TAB);
        Excerpt {
            path: source.as_ref().map_or(Path::new(&*listing.file), |it| &it.path).to_owned(),
            warning,
            has_text: !text.is_empty(),
            lines: shown.into_iter().map(|line| (line, code(line))).collect(),
        }
    }
}

struct Source {
    path: PathBuf,
    text: String,
    /// Why its lines may not be those that were compiled.
    doubt: Option<&'static str>,
}

/// Tries ever shorter ends of the path under each folder. A file that is unchanged wins over any other.
fn find(listing: &Listing, folders: &[PathBuf]) -> Option<Source> {
    let built = Path::new(&*listing.file);
    let parts = Vec::from_iter(built.strip_prefix("/").unwrap_or(built));
    let under = |folder: &Path| {
        Vec::from_iter(
            (0..parts.len()).map(|start| folder.join(PathBuf::from_iter(&parts[start..]))),
        )
    };
    let named = Vec::from_iter(folders.iter().flat_map(|it| under(it)).chain([built.to_owned()]));
    let read = |path: &PathBuf| Some((path.clone(), SourceFile::read(path)?));
    let checksum = listing.source.and_then(|it| it.checksum);
    let here = under(Path::new(""));
    let same = named.iter().chain(&here).filter_map(read).find(|it| Some(it.1.1) == checksum);
    let (path, (bytes, sum, written_ns)) = same.or_else(|| named.iter().find_map(read))?;
    let doubt = match (checksum, listing.source) {
        (Some(known), _) => (known != sum).then_some("has changed since the build"),
        (None, Some(it)) => (written_ns > it.built_ns).then_some("is newer than the build"),
        (None, None) => Some("may have changed since the build"),
    };
    Some(Source { path, text: String::from_utf8_lossy(&bytes).into_owned(), doubt })
}
