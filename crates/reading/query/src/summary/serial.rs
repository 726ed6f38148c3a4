//! The finding that a team idles while one thread works alone.

use skewline_store::FunctionId;
use skewline_text::units::{duration, percent, share};

use super::finding::{Finding, LEAST_NS};
use super::places::own_function;
use super::standstill::lead;
use crate::lines::WorkLines;
use crate::outlook::Change;
use crate::profile::Profile;

pub(super) fn finding(profile: &Profile) -> Option<Finding> {
    let teams = Vec::from_iter(profile.causality.serial.iter().filter(|serial| serial.members > 1));
    let worst = teams.iter().max_by_key(|serial| serial.serial_ns)?;
    let alone = worst.location.resolve(profile.run);
    let life_ns = profile.selection.life_ns(alone);
    let cost_ns = teams.iter().fold(0u64, |sum, serial| {
        sum.saturating_add(serial.serial_ns.saturating_mul(serial.members as u64 - 1))
    });
    let name = own_function(&worst.path, &profile.run.functions).unwrap_or("code without a name");
    let sleeps = worst.path.last() == Some(&FunctionId::ASLEEP);
    let remedy = if sleeps {
        "Shorten its sleeps, input and output there".to_owned()
    } else {
        format!("Make {name} parallel")
    };
    // Amdahl's law: this is what the idle threads make of the team's whole time.
    let lost = share(worst.serial_ns, life_ns) * (1.0 - 1.0 / worst.members as f64);
    (worst.serial_ns >= 5 * LEAST_NS && lost >= 0.1).then(|| Finding {
        kind: "serial",
        finding: format!(
            "{}hread {} is alone outside parallel regions for {} ({} of its time), mostly {}in {name}.",
            lead(profile, [alone.process].into_iter()),
            alone.thread.number,
            duration(worst.serial_ns),
            percent(worst.serial_ns, life_ns),
            if sleeps { "off the CPU " } else { "" }
        ),
        cost_ns,
        advice: match profile.selection.since_ns.or(profile.selection.until_ns) {
            Some(_) => format!("{remedy}."),
            None => format!("{remedy}; until then, no number of threads gains more than a factor of {:.1}.", life_ns as f64 / worst.serial_ns as f64),
        },
        function: worst.path.last().copied(),
        pointer: super::causes::pointer(&WorkLines::new(profile), (worst.location, &worst.path), (!sleeps).then_some(worst.serial_ns), profile),
        change: own_function(&worst.path, &profile.run.functions).filter(|it| !sleeps && own_function(&worst.path[..1], &profile.run.functions) != Some(it)).map(|it| Change::Balance(it.to_owned())),
        cause_rank: alone.process.rank,
        culprit: Some(alone.id()),
        cause_path: Some(worst.path.iter().map(|&it| profile.run.functions[it].name.clone()).collect()),
        ..Finding::default()
    })
}
