//! The finding that MPI takes long although nobody is late.

use skewline_causality::mpi::{Communication, Usage};
use skewline_store::{FunctionId, Role};
use skewline_text::units::{counted, duration, percent, share, size};

use super::finding::{Finding, GRAVE, LEAST_NS, Pointer};
use crate::bounds::Overhead;
use crate::outlook::Change;
use crate::profile::Profile;
use crate::views::{self, MpiRow};

/// A shorter message takes its time by being sent at all, and no longer than the second.
const SMALL_BYTES: u64 = 16 << 10;
const LATENCY_NS: u64 = 100_000;

/// To the line whose calls of an MPI function cost the most.
pub(super) fn pointer(
    profile: &Profile,
    call: FunctionId,
    cost: fn(&Usage) -> u64,
) -> Option<Pointer> {
    let lines = profile.communication()?.function_lines.get(&call)?;
    Pointer::to(
        "The costliest of those calls is at",
        Some(&lines.iter().max_by_key(|it| cost(it.1))?.0.position),
    )
}

pub(super) fn finding(communication: &Communication, profile: &Profile) -> Option<Finding> {
    let (calls, loads) = (views::mpi(profile), &communication.loads);
    let role = |it: &MpiRow| profile.run.functions[it.function].role;
    let moving_ns = |it: &&MpiRow| it.total_ns.saturating_sub(it.wait_ns);
    let sum = |all: &mut dyn Iterator<Item = u64>| all.fold(0, u64::saturating_add);
    // Starting processes moves no data, and what measuring adds to the calls is not the program's.
    let spawn_ns =
        sum(&mut calls.iter().filter(|it| role(it) == Role::Spawn).map(|it| moving_ns(&it)));
    let added_ns =
        spawn_ns.saturating_add(Overhead::new(profile).map_or(0, |overhead| overhead.calls_ns));
    let cost_ns = sum(&mut loads.iter().map(|load| load.transfer_ns)).saturating_sub(added_ns);
    let all_ns =
        sum(&mut loads.iter().flat_map(|load| [load.useful_ns, load.wait_ns, load.transfer_ns]));
    (cost_ns >= LEAST_NS && share(cost_ns, all_ns) >= GRAVE).then_some(())?;
    let inside =
        calls.iter().filter(|it| !matches!(role(it), Role::Spawn | Role::Init | Role::Finalize));
    let most = inside.max_by_key(moving_ns)?;
    // A receive or a wait moves the bytes of other calls.
    let completes =
        most.bytes == 0 && matches!(role(most), Role::PointToPoint | Role::Completion | Role::Poll);
    let sends = || {
        calls
            .iter()
            .filter(|it| if completes { it.bytes > 0 } else { it.function == most.function })
    };
    let count = sum(&mut sends().map(|it| it.calls)).max(1);
    let (each_bytes, each_ns) =
        (sum(&mut sends().map(|it| it.bytes)) / count, moving_ns(&most) / count);
    let advice = match role(most) {
        Role::FileIo => {
            "Write and read less often, in larger pieces, or on faster storage.".to_owned()
        }
        _ if profile.run.functions[most.function].is_poll() && most.calls > 10 * count => {
            "Most of those calls find nothing: poll less often.".to_owned()
        }
        _ if each_bytes == 0 => {
            "Those calls move no data of the program's: make fewer of them.".to_owned()
        }
        _ if each_bytes >= SMALL_BYTES => format!(
            "A message has {} on average: move less data, or overlap it with work.",
            size(each_bytes)
        ),
        _ if each_ns <= LATENCY_NS => format!(
            "A message has only {} on average, so their number is what costs: combine them.",
            size(each_bytes)
        ),
        _ => format!(
            "A message has only {} on average, which does not explain that. Check which network the MPI library uses.",
            size(each_bytes)
        ),
    };
    let whole = if loads.len() == 1 { "its" } else { "all ranks'" };
    let (time, part, calls) =
        (duration(cost_ns), percent(cost_ns, all_ns), counted(most.calls, "call"));
    let finding = format!(
        "MPI takes {time} ({part} of {whole} time) apart from waiting, the most in {calls} of {}.",
        most.name
    );
    Some(Finding {
        kind: "transfer",
        finding,
        cost_ns,
        advice,
        function: Some(most.function),
        pointer: pointer(profile, most.function, |it| it.total_ns.saturating_sub(it.wait_ns)),
        change: (role(most) != Role::FileIo).then_some(Change::IdealNetwork),
        ..Finding::default()
    })
}
