//! The finding that input and output cost much.

use skewline_model::overlap;
use skewline_store::Role;
use skewline_text::units::{counted, duration, percent, share, size};

use super::finding::Finding;
use super::places::own_function;
use crate::profile::Profile;
use crate::views::files;

const NOTABLE: f64 = 0.1;
/// For each process. An MPI library reads its settings for tens of milliseconds.
const LEAST_NS: u64 = 50_000_000;
const SMALL_BYTES: u64 = 4096;

pub(super) fn finding(profile: &Profile) -> Option<Finding> {
    let rows = files(profile);
    let file = rows.iter().max_by_key(|row| row.busy_ns)?;
    let cost_ns = rows.iter().fold(0u64, |sum, row| sum.saturating_add(row.busy_ns));
    let (mut processes, mut elapsed_ns) = (0, 0u64);
    for threads in profile.threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0)) {
        let process = threads[0].0;
        let ticks =
            overlap(&profile.selection.ticks(process), process.start_ticks..process.end_ticks);
        (processes, elapsed_ns) =
            (processes + 1, elapsed_ns.saturating_add(process.clock.duration_ns(ticks)));
    }
    // Several threads of a process may be in such calls at once.
    let whole_ns = elapsed_ns.max(cost_ns);
    if share(cost_ns, whole_ns) < NOTABLE || cost_ns < LEAST_NS * processes {
        return None;
    }
    let (path, functions) = (&file.costliest_path, &profile.run.functions);
    let (&function, callers) = path.split_last()?;
    let call = &functions[function].name;
    let caller =
        own_function(callers, functions).or(callers.last().map(|&it| &*functions[it].name));
    let place = caller.map(|caller| format!(" under {caller}")).unwrap_or_default();
    let [operations, bytes] = file.costliest_amounts;
    let each_bytes = bytes / operations.max(1);
    let each = if bytes > 0 { format!(" of {} each", size(each_bytes)) } else { String::new() };
    let role = functions[function].role;
    let advice = if role == Role::Flush {
        "Flush less often, or let another thread do it."
    } else if role == Role::Open {
        "Use fewer files, and keep them open."
    } else if role == Role::Conversion {
        "Converting numbers to and from text is slow: use a binary format, or less output."
    } else if each_bytes < SMALL_BYTES {
        "Make fewer calls, with more bytes in each."
    } else {
        "Move less data, overlap it with computing, or use faster storage."
    };
    Some(Finding {
        kind: "io",
        finding: format!(
            "Input and output take {} ({} of the elapsed time), the most on {}, in {call}{place}: {}{each}.",
            duration(cost_ns),
            percent(cost_ns, whole_ns),
            file.name,
            counted(operations, "call"),
        ),
        cost_ns,
        advice: format!("{advice} `--view files` lists every file."),
        function: Some(function),
        ..Finding::default()
    })
}
