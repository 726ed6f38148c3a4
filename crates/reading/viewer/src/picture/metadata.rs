//! What the page needs to know once: the rows, the findings and the gaps.

use serde_json::{Value, json};

use skewline_model::Location;

use crate::view::{View, label};

pub fn metadata(view: &View) -> Value {
    let (run, index) = (view.run, &view.index);
    // Taken first, so that the page asks again for whatever appears meanwhile.
    let progress = index.progress();
    let threads = view.threads.iter().enumerate().map(|(row, &location)| {
        let Location { process, thread } = location;
        let group = if row < view.first_quiet { "Threads" } else { "Quiet threads" };
        let detail = format!("{} on {}, pid {}", thread.name, process.host, process.pid);
        json!({ "kind": "thread", "group": group, "label": label(location), "detail": detail })
    });
    let others = index.other_rows().iter().map(
        |row| json!({ "kind": row.kind, "group": row.group, "label": row.label, "detail": row.unit }),
    );
    let findings = index.findings.get();
    let known_gaps = || Vec::from_iter(run.gaps.iter().map(|gap| gap.message));
    json!({
        "command": run.command.join(" "),
        "duration_ns": run.duration_ns,
        "ranks": run.processes.iter().filter(|process| process.rank.is_some()).count(),
        "rows": Vec::from_iter(threads.chain(others)),
        "findings": findings.map(|findings| &findings.rows),
        "gaps": findings.map_or_else(known_gaps, |findings| findings.gaps.clone()),
        "progress": progress,
    })
}
