//! What the page needs to know once: the rows and the diagnosis.

use std::borrow::Cow;

use serde_json::{Value, json};

use skewline_model::Location;

use crate::view::{View, label};

/// `runs` are the directories of all that are shown.
pub fn metadata(view: &View, runs: &[Cow<str>]) -> Value {
    let (run, index) = (view.run, &view.index);
    // Taken first, so that the page asks again for whatever appears meanwhile.
    let progress = index.progress();
    let threads = view.threads.iter().enumerate().map(|(row, &location)| {
        let Location { process, thread } = location;
        let group = if row < view.first_quiet { "Threads" } else { "Quiet threads" };
        let detail = format!("{} on {}, pid {}", thread.name, process.host, process.pid);
        json!({ "kind": "thread", "group": group, "label": label(run, location), "detail": detail })
    });
    let others = index.other_rows().iter().map(
        |row| json!({ "kind": row.kind, "group": row.group, "label": row.label, "detail": row.unit }),
    );
    let diagnosis = index.diagnosis.get();
    let known_gaps = || Vec::from_iter(run.gaps.iter().map(|gap| gap.message));
    json!({
        "runs": runs,
        "command": run.command.join(" "),
        "duration_ns": run.duration_ns,
        "ranks": std::collections::BTreeSet::from_iter(run.processes.iter().filter_map(|process| process.rank)).len(),
        "rows": Vec::from_iter(threads.chain(others)),
        "diagnosis": diagnosis,
        "orders": { "waiting": view.order("waiting"), "caused": view.order("caused") },
        "gaps": diagnosis.map_or_else(known_gaps, |it| it.gaps.clone()),
        "progress": progress,
    })
}
