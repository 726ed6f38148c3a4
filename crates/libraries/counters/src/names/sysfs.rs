//! Events that the kernel describes in sysfs: `PMU/EVENT/` and `PMU/TERM=VALUE,.../`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{malformed, number};
use skewline_sys::text::listed;

use crate::{Domain, Encoding, Event, Result};

const DEVICES: &str = "/sys/bus/event_source/devices";

struct Pmu(PathBuf);

fn names_in(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

fn pmus() -> impl Iterator<Item = (String, Pmu)> {
    names_in(Path::new(DEVICES))
        .into_iter()
        .map(|name| (name.clone(), Pmu(Path::new(DEVICES).join(name))))
}

impl Pmu {
    fn text(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.0.join(file)).ok().map(|text| text.trim().into())
    }

    fn kind(&self) -> Option<u32> {
        self.text("type")?.parse().ok()
    }

    fn is_core(&self) -> bool {
        self.kind() == Some(Encoding::RAW) || self.0.join("cpus").exists()
    }

    fn event(&self, name: &str, terms: &str) -> std::result::Result<Event, String> {
        let mut encoding = Encoding::of(self.kind().ok_or("there is no such PMU")?, 0);
        let mut unit = String::new();
        for term in terms.split(',') {
            let file = |ending| self.text(&format!("events/{term}{ending}"));
            file("")
                .as_deref()
                .unwrap_or(term)
                .split(',')
                .try_for_each(|term| self.apply(term, &mut encoding))?;
            if let Some(named) = file(".unit") {
                unit = file(".scale").map_or(named.clone(), |scale| format!("{scale} {named}"));
            }
        }
        let description = format!(
            "An event of the kernel's `{}` PMU",
            self.0.file_name().unwrap_or_default().display()
        );
        let event = Event { unit, ..Event::plain(name, &description, encoding) };
        // The other PMUs cannot tell the modes apart, and refuse to be asked.
        let has_modes = self.is_core() || encoding.kind == Encoding::SOFTWARE;
        Ok(if has_modes && !super::generic::happens_only_in_kernel(encoding) {
            event
        } else {
            event.confined_to(Domain::All)
        })
    }

    /// A format, such as `config:0-7,32-35`, says where the bits of a term's value go.
    fn apply(&self, term: &str, encoding: &mut Encoding) -> std::result::Result<(), String> {
        let (key, value) = term.split_once('=').unwrap_or((term, "1"));
        let mut value = number(value).ok_or_else(|| format!("`{key}` needs a number"))?;
        let format = self.text(&format!("format/{key}")).unwrap_or_else(|| format!("{key}:0-63"));
        let (field, ranges) = match format.split_once(':') {
            Some(("config", ranges)) => (&mut encoding.config, ranges),
            Some(("config1", ranges)) => (&mut encoding.config1, ranges),
            Some(("config2", ranges)) => (&mut encoding.config2, ranges),
            _ => return Err(format!("the PMU has no event or term `{key}`")),
        };
        for bit in listed(ranges).filter(|&bit| bit < 64) {
            *field = *field & !(1 << bit) | (value & 1) << bit;
            value >>= 1;
        }
        if value == 0 { Ok(()) } else { Err(format!("the value of `{key}` is too large")) }
    }
}

pub fn find(name: &str) -> Result<Option<Event>> {
    let Some((pmu, terms)) = name.strip_suffix('/').and_then(|name| name.split_once('/')) else {
        return Ok(None);
    };
    match Pmu(Path::new(DEVICES).join(pmu)).event(name, terms) {
        Ok(event) => Ok(Some(event)),
        // Without a term it is a plain name, for which there may be a near match.
        Err(_) if !terms.contains('=') => Ok(None),
        Err(problem) => Err(malformed(name, problem)),
    }
}

pub fn all() -> impl Iterator<Item = Event> {
    pmus().flat_map(|(pmu_name, pmu)| {
        let names = names_in(&pmu.0.join("events")).into_iter().filter(|name| !name.contains('.'));
        names.filter_map(move |name| pmu.event(&format!("{pmu_name}/{name}/"), &name).ok())
    })
}

pub fn has_core_pmu() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| pmus().any(|(_, pmu)| pmu.is_core()))
}

/// On a processor with several kinds of core, the PMUs of those that are in the cpuset. It is empty
/// on any other, and where they are all the big cores of Intel, which generic events then mean.
pub fn core_kinds() -> &'static [u32] {
    static KINDS: OnceLock<Vec<u32>> = OnceLock::new();
    KINDS.get_or_init(|| {
        // A thread's own affinity says nothing of the others': OpenMP pins the first before `main`.
        let cpuset = fs::read_to_string("/proc/self/cpuset").unwrap_or_default();
        let allowed =
            fs::read_to_string(format!("/sys/fs/cgroup{}/cpuset.cpus.effective", cpuset.trim()));
        let all = pmus().filter_map(|(_, pmu)| Some((pmu.kind()?, pmu.text("cpus")?)));
        usable_kinds(&Vec::from_iter(all), allowed.as_deref().unwrap_or("0-65535"))
    })
}

/// Each PMU comes with the list of its CPUs.
fn usable_kinds(all: &[(u32, String)], allowed: &str) -> Vec<u32> {
    let is_usable =
        |it: &&(u32, String)| listed(&it.1).any(|cpu| listed(allowed).any(|it| it == cpu));
    let kinds = Vec::from_iter(all.iter().filter(is_usable).map(|it| it.0));
    if all.len() < 2 || kinds == [Encoding::RAW] { Vec::new() } else { kinds }
}

pub fn counts_whole_cpus(kind: u32) -> bool {
    // A listing asks for each event that is refused, and a server has hundreds of PMUs.
    static KINDS: OnceLock<Vec<u32>> = OnceLock::new();
    let kind_if_whole =
        |(_, pmu): (String, Pmu)| pmu.kind().filter(|_| pmu.0.join("cpumask").exists());
    KINDS.get_or_init(|| pmus().filter_map(kind_if_whole).collect()).contains(&kind)
}

pub fn is_online(cpu: u32) -> bool {
    fs::read_to_string("/sys/devices/system/cpu/online")
        .map_or(true, |list| listed(&list).any(|online| online == cpu))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kinds_of_core_that_can_be_reached_matter() {
        let all = [(10, "4-7".to_owned()), (4, "0-3".to_owned())];
        assert_eq!(
            ["0-7", "0,5", "1-2", "6"].map(|it| usable_kinds(&all, it)),
            [&[10, 4][..], &[10, 4], &[], &[10]]
        );
        assert_eq!(usable_kinds(&all[..1], "0-7"), []);
    }

    #[test]
    fn scatters_terms_over_their_bits() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("type", "4"),
            ("format/event", "config:0-7,32-35"),
            ("format/edge", "config:18"),
            ("format/latency", "config1:0-15"),
            ("events/slow", "event=0x1c2,latency=3"),
            ("events/slow.unit", "Joules"),
            ("events/slow.scale", "0.5"),
        ];
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| fs::write(path, text))
                .unwrap();
        }
        let pmu = Pmu(folder.path().into());
        let event = pmu.event("", "slow,edge,latency=8").unwrap();
        let encoding = event.parts[0].encoding;
        assert_eq!(
            (encoding.config, encoding.config1, event.unit()),
            (0x1_0004_00c2, 8, "0.5 Joules")
        );
        assert!(pmu.event("", "event=0x1000").unwrap_err().contains("too large"));
        assert!(pmu.event("", "umask=1").unwrap_err().contains("no event or term"));
    }
}
