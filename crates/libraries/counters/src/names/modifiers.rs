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
        // libpfm4 would accept any of these, and its choice of modes is not used.
        let lower = word.to_ascii_lowercase();
        let (key, value) = lower.split_once('=').unwrap_or((&lower, "1"));
        let is_on = match value {
            "1" | "y" | "t" => Some(true),
            "0" | "n" | "f" => Some(false),
            _ => None,
        };
        match (key, is_on) {
            ("u", Some(_)) => user = is_on,
            ("k", Some(_)) => kernel = is_on,
            ("uk" | "ku", Some(true)) => (user, kernel) = (is_on, is_on),
            ("h" | "mg", Some(true)) | ("mh", Some(false)) => {
                return Err(malformed(name, "the modes of a hypervisor or guest cannot be chosen"));
            }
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
