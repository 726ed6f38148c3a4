//! The finding about the line that spends the most in Global Arrays.

use skewline_text::units::{counted, duration, percent, share, size};

use super::finding::{Finding, LEAST_NS};
use super::places::own_function;
use crate::aggregates::latency_period;
use crate::profile::Profile;
use crate::views::arrays;

const NOTABLE: f64 = 0.05;
/// Below this, an operation costs about the same whatever it moves.
const SMALL_BYTES: u64 = 1024;

pub(super) fn finding(profile: &Profile) -> Option<Finding> {
    let (rows, functions) = (arrays(profile), &profile.run.functions);
    let sites = rows.iter().filter_map(|row| Some((row.name, row.sites.first()?)));
    let (name, site) = sites.max_by_key(|(_, site)| site.traffic.latency_ns)?;
    let first_threads = profile.threads.iter().filter(|(_, thread, _)| thread.number == 0);
    let all_ns = first_threads.fold(0u64, |sum, (.., totals)| sum.saturating_add(totals.wall_ns));
    let (traffic, path) = (site.traffic, &site.path);
    (traffic.latency_ns >= LEAST_NS && share(traffic.latency_ns, all_ns) >= NOTABLE)
        .then_some(())?;
    let (&call, callers) = path.split_last()?;
    let line = site
        .file
        .zip(site.line)
        .map(|(file, line)| format!(" at {}:{line}", file.rsplit('/').next().unwrap_or(file)));
    let each_bytes = traffic.bytes.checked_div(traffic.operations);
    let amount = match each_bytes {
        Some(bytes) => format!("{} of {}", counted(traffic.operations, "operation"), size(bytes)),
        None => counted(traffic.waits, "call"),
    };
    let remote = traffic.remote_bytes().filter(|_| traffic.bytes > 0);
    let advice = match (each_bytes, remote) {
        (None, _) => "Do more work between starting a transfer and waiting for it.",
        (_, Some(remote)) if remote < traffic.bytes / 10 => {
            "The data is the rank's own, so use it in place with NGA_Access."
        }
        (Some(..SMALL_BYTES), _) => "Move larger patches in fewer operations.",
        _ => {
            "Overlap it with work through the non-blocking calls, or let each rank work on the part that it holds."
        }
    };
    Some(Finding {
        kind: "global-array",
        finding: format!(
            "{} on the array {name}, in {}{}, takes {}{} ({} of all ranks' time) for {amount}{}.",
            functions[call].name,
            own_function(callers, functions).unwrap_or("code without a name"),
            line.unwrap_or_default(),
            if latency_period(profile.run).is_some() { "about " } else { "" },
            duration(traffic.latency_ns),
            percent(traffic.latency_ns, all_ns),
            remote
                .map(|remote| format!(", {} remote", percent(remote, traffic.bytes)))
                .unwrap_or_default()
        ),
        cost_ns: traffic.latency_ns,
        advice: advice.to_owned(),
        function: Some(call),
        ..Finding::default()
    })
}
