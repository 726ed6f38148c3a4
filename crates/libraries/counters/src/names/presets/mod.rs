//! PAPI's portable event names.

mod definitions;
mod meanings;

use super::processor::Processor;
use crate::{Error, ErrorKind, Event, Part, Result};

/// One of PAPI's portable names, such as `PAPI_TOT_INS`. A processor has only some of them.
#[derive(Debug, PartialEq, Eq)]
pub struct Preset(&'static str, &'static str);

impl Preset {
    /// All presets, in the order of PAPI's codes.
    pub fn all() -> &'static [Preset] {
        &meanings::PRESETS
    }

    /// The name, which starts with `PAPI_`.
    pub fn name(&self) -> &'static str {
        self.0
    }

    /// What it stands for.
    pub fn description(&self) -> &'static str {
        self.1
    }

    /// The events whose weighted sum it is on this processor. None of them is a preset.
    pub fn terms(&self) -> Result<Vec<(i64, Event)>> {
        terms(self.0, Processor::here()).ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "the preset has no definition for this processor")
        })
    }

    pub(super) fn event(&self) -> Result<Event> {
        let terms = self.terms()?;
        let part = |(coefficient, event): &(i64, Event)| Part {
            coefficient: *coefficient,
            ..event.parts[0]
        };
        let parts = terms.iter().map(part).collect();
        Ok(Event { parts, ..Event::plain(self.0, self.1, Default::default()) })
    }
}

fn terms(name: &str, processor: Processor) -> Option<Vec<(i64, Event)>> {
    let name = name.strip_prefix("PAPI_")?;
    let rows = definitions::DEFINITIONS.iter();
    rows.filter(|row| row.0 == name && row.1.is_none_or(|only| only == processor))
        .find_map(|row| sum(row.2, processor))
}

fn sum(formula: &str, processor: Processor) -> Option<Vec<(i64, Event)>> {
    let mut all = Vec::new();
    for term in formula.split(' ') {
        let (factor, name) = term.split_once('*').unwrap_or(("1", term));
        let factor: i64 = factor.parse().ok()?;
        let inner = match name.starts_with("PAPI_") {
            true => terms(name, processor)?,
            false => vec![(1, super::lookup(name).ok()??)],
        };
        all.extend(inner.into_iter().map(|(coefficient, event)| (factor * coefficient, event)));
    }
    Some(all)
}

pub fn find(name: &str) -> Result<Option<Event>> {
    Preset::all()
        .iter()
        .find(|preset| preset.0.eq_ignore_ascii_case(name))
        .map(Preset::event)
        .transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(name: &str, processor: Processor) -> Option<String> {
        let word = |(factor, event): &(i64, Event)| format!("{factor:+} {}", event.name());
        Some(terms(name, processor)?.iter().map(word).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn an_unknown_processor_has_the_generic_presets() {
        assert_eq!(
            spelled("PAPI_BR_PRC", Processor::Other).unwrap(),
            "+1 branches -1 branch-misses"
        );
        assert_eq!(spelled("PAPI_FP_OPS", Processor::Other), None);
    }

    #[test]
    fn signs_carry_into_nested_presets() {
        assert_eq!(spelled("PAPI_BR_TKN", Processor::Zen).unwrap(), "+1 rd1 -1 branches +1 rc4");
    }

    /// libpfm4 reads the variable once, so each processor needs a process.
    #[test]
    fn libpfm4_knows_the_names_in_the_definitions() {
        if std::env::var_os("LIBPFM_FORCE_PMU").is_some() {
            for (name, ..) in
                definitions::DEFINITIONS.iter().filter(|row| row.1 != Some(Processor::Zen))
            {
                assert!(spelled(&format!("PAPI_{name}"), Processor::Intel).is_some(), "{name}");
            }
            return assert_eq!(
                terms("PAPI_DP_OPS", Processor::Intel).unwrap()[1].1.parts[0].encoding.config
                    & 0xffff,
                0x04c7
            );
        }
        for pmu in ["bdw_ep", "skx", "icx", "spr"] {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            let output = child.arg("libpfm4_knows").env("LIBPFM_FORCE_PMU", pmu).output().unwrap();
            assert!(output.status.success(), "{pmu}: {}", String::from_utf8_lossy(&output.stdout));
        }
    }
}
