//! The domain within a name: perf's `:u`, `:k` and `pmu/event/u`, and libpfm4's `:u=1:k=0`.

use super::malformed;
use crate::{Domain, Result};

/// The name without those, and the domain if it had one.
pub fn split(name: &str) -> Result<(String, Option<Domain>)> {
    let spaced = match name.rsplit_once('/') {
        Some((event, modifier @ ("u" | "k" | "uk" | "ku"))) => format!("{event}/:{modifier}"),
        _ => name.into(),
    };
    let (mut user, mut kernel) = (None, None);
    let mut words = spaced.split(':');
    let mut kept = Vec::from_iter(words.next());
    for word in words {
        match word {
            "u" | "u=1" | "u=0" => user = Some(word != "u=0"),
            "k" | "k=1" | "k=0" => kernel = Some(word != "k=0"),
            "uk" | "ku" => (user, kernel) = (Some(true), Some(true)),
            _ => kept.push(word),
        }
    }
    let domain = match (user, kernel) {
        (None, None) => None,
        (Some(true), Some(true)) => Some(Domain::All),
        (Some(true), _) | (None, Some(false)) => Some(Domain::User),
        (_, Some(true)) | (Some(false), None) => Some(Domain::Kernel),
        (Some(false), Some(false)) => return Err(malformed(name, "it would count in no mode")),
    };
    Ok((kept.join(":"), domain))
}
