//! What the summary says about vectorisation.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use skewline_model::accumulate;
use skewline_store::FunctionId;
use skewline_text::units::{duration, percent, share};

use super::finding::{Finding, Pointer};
use crate::lines::{LoopPlace, Spent};
use crate::profile::Profile;

/// With fewer, the width of a loop is not sure.
const LEAST_SAMPLES: u64 = 20;

pub(super) const HOW_TO_VECTORISE: &str = "If it runs over arrays and its turns are independent, ask the compiler what prevents vectors at -O3: \
    -fopt-info-vec-missed in GCC, -Rpass-analysis=loop-vectorize in Clang.";

fn own_loops<'a>(profile: &'a Profile) -> impl Iterator<Item = (&'a LoopPlace, &'a Spent)> {
    profile.lines.loops.iter().filter(|it| profile.run.functions[it.0.place.0].is_own_code())
}

fn name(profile: &Profile, it: &LoopPlace) -> String {
    let function = &profile.run.functions[it.place.0];
    match (&it.place.1, &function.module, it.address) {
        (Some((file, line)), ..) => format!("{}:{line}", file.rsplit('/').next().unwrap_or(file)),
        (_, Some(module), Some(address)) => format!("{module}+{address:#x}"),
        _ => function.name.clone(),
    }
}

/// A sentence about the loop that has most of a hot function's `ns`, if that is scalar.
pub(super) fn scalar_loop(profile: &Profile, function: FunctionId, ns: u64) -> Option<String> {
    let within = |it: &Spent| it.functions_ns.get(&function).copied().unwrap_or(0);
    let (place, spent) = own_loops(profile).max_by_key(|it| (within(it.1), Reverse(it.0)))?;
    // A loop that mostly walks a list or counts gains nothing from vectors.
    let scalar = spent.arithmetic_ns.range(..=(0, true));
    let is_numerical =
        scalar.fold(0u64, |sum, it| sum.saturating_add(*it.1)) >= spent.own.cpu_ns / 2;
    let is_hot = within(spent) >= ns / 2 && spent.own.samples >= LEAST_SAMPLES;
    (is_hot && is_numerical).then(|| {
        let (part, name) = (percent(within(spent), ns), name(profile, place));
        format!("{part} of that is in the loop at {name}, whose floating-point work is scalar.")
    })
}

/// Code for the first processors of a family, on one whose vectors are at least twice as wide.
pub(super) fn narrow(profile: &Profile) -> Option<Finding> {
    let machine_bits = profile.lines.machine_bits.filter(|&bits| bits > 128)?;
    let module_of = |it: &LoopPlace| profile.run.functions[it.place.0].module.as_deref();
    let narrow_ns = |it: &Spent| it.arithmetic_ns.get(&(128, true)).copied().unwrap_or(0);
    let mut modules = BTreeMap::<_, u64>::new();
    own_loops(profile)
        .for_each(|it| accumulate(modules.entry(module_of(it.0)).or_default(), narrow_ns(it.1)));
    let (module, cost_ns) = modules.into_iter().max_by_key(|it| it.1)?;
    let inside = own_loops(profile).filter(|it| module_of(it.0) == module);
    let (hottest, spent) = inside.max_by_key(|it| (narrow_ns(it.1), Reverse(it.0)))?;
    let (cpu_ns, module) = (profile.sum(|totals| totals.cpu_ns), module?);
    (share(cost_ns, cpu_ns) >= 0.2 && spent.own.samples >= LEAST_SAMPLES).then(|| Finding {
        kind: "narrow-vectors",
        finding: format!(
            "Loops of {module} spend {} ({} of CPU time) on vectors of 128 bits, and this machine has {machine_bits}.",
            duration(cost_ns),
            percent(cost_ns, cpu_ns)
        ),
        cost_ns,
        advice: "Build it for this machine, as with -march=native, or use a build that is. \
                 A loop that waits for memory gains little from that."
            .to_owned(),
        pointer: Pointer::to("The costliest is at", hottest.place.1.as_ref()),
        function: Some(hottest.place.0),
        ..Finding::default()
    })
}
