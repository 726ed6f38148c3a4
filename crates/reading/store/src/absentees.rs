//! Processes that ran and have no files, as far as empty files in the run tell of them.

use rustc_hash::FxHashSet;
use skewline_format::files::RANKS_PREFIX;
use skewline_format::obstacle;

use crate::image::Image;
use crate::{Directory, Gaps};

/// Where the ranks use MPI, its analysis knows better which are missing.
pub(crate) fn report(directory: &Directory, images: &[Image], uses_mpi: bool, gaps: &mut Gaps) {
    let mut launched = 0usize;
    for entry in std::fs::read_dir(&directory.path).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let after = |prefix| name.to_str()?.strip_prefix(prefix);
        let kind = after(obstacle::FILE_PREFIX);
        if let Some(obstacle) = obstacle::ALL.iter().find(|obstacle| Some(obstacle.kind) == kind) {
            gaps.add(obstacle.kind, 1, obstacle.message);
        }
        launched =
            launched.max(after(RANKS_PREFIX).and_then(|ranks| ranks.parse().ok()).unwrap_or(0));
    }
    let recorded: FxHashSet<u32> = images.iter().filter_map(|image| image.identity.rank).collect();
    if launched > recorded.len() && !uses_mpi {
        let message = "ranks of a launch have no record: they have not started, their host does not \
            see the run directory, or the launcher did not pass LD_PRELOAD on";
        gaps.add("unmeasured-ranks", (launched - recorded.len()) as u64, message);
    }
}
