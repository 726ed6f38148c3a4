//! What the environment asks of the regions.

use std::env;
use std::ffi::{CStr, c_char};
use std::path::PathBuf;

use skewline_counters::{Event, EventSet, Options};

use crate::events;
use crate::status::{Result, warn};

/// A function of the runtime's, which takes a region's name.
pub type Hook = unsafe extern "C" fn(*const c_char);

pub struct Metric {
    pub name: String,
    pub event: Event,
    /// The value at a region's end is reported, and not the difference.
    pub is_instant: bool,
}

pub struct Settings {
    pub metrics: Vec<Metric>,
    pub options: Options,
    pub directory: PathBuf,
    /// The results also go to stdout.
    pub prints_report: bool,
    /// Present under `skewline run`.
    pub enter: Option<Hook>,
    pub exit: Option<Hook>,
}

fn hook(name: &CStr) -> Option<Hook> {
    let address = skewline_sys::symbol::lookup_global(name);
    // SAFETY: the address is null, or the runtime's function of this type.
    unsafe { std::mem::transmute::<usize, Option<Hook>>(address) }
}

/// Splits at commas, but not at those within `pmu/term,term/`.
fn names(list: &str) -> impl Iterator<Item = &str> {
    let (mut is_inside, mut start) = (false, 0);
    let ends = list.match_indices([',', '/']).filter_map(move |(at, mark)| {
        is_inside ^= mark == "/" && !list[start..].trim_start().starts_with("mem:");
        (mark == "," && !is_inside).then(|| std::mem::replace(&mut start, at + 1)..at)
    });
    let ranges: Vec<_> = ends.collect();
    let last = ranges.last().map_or(0, |range| range.end + 1)..list.len();
    ranges.into_iter().chain([last]).map(|range| list[range].trim()).filter(|name| !name.is_empty())
}

fn metric(word: &str, trial: &mut EventSet) -> Result<Metric> {
    let instant = word.strip_suffix("=instant");
    let name = instant.or(word.strip_suffix("=delta")).unwrap_or(word);
    let event = events::event(events::code(name)?)?;
    trial.add(event.clone())?;
    Ok(Metric { name: name.into(), event, is_instant: instant.is_some() })
}

impl Settings {
    pub fn from_environment() -> Settings {
        let is_on = |name| env::var(name).is_ok_and(|value| value != "0");
        let options = Options { multiplex: is_on("PAPI_MULTIPLEX"), ..Options::default() };
        let mut trial = EventSet::new(options);
        let mut chosen = |word| {
            metric(word, &mut trial)
                .inspect_err(|failure| warn(format_args!("{word} is left out: {failure}")))
                .ok()
        };
        let list = env::var("PAPI_EVENTS").unwrap_or_default();
        let metrics = match list.trim() {
            "NONE" => Vec::new(),
            "" => ["PAPI_TOT_CYC", "perf::TASK-CLOCK"]
                .iter()
                .find_map(|name| metric(name, &mut trial).ok())
                .into_iter()
                .collect(),
            list => names(list).filter_map(&mut chosen).collect(),
        };
        // The program may change its directory before it ends.
        let base = env::current_dir()
            .unwrap_or_default()
            .join(env::var_os("PAPI_OUTPUT_DIRECTORY").unwrap_or_default());
        Settings {
            metrics,
            options,
            directory: base.join("papi_hl_output"),
            prints_report: is_on("PAPI_REPORT"),
            enter: hook(c"skewline_papi_enter"),
            exit: hook(c"skewline_papi_exit"),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_within_a_name_do_not_split_it() {
        let names: Vec<_> =
            super::names("cs, mem:16/4:w,cpu/event=1,umask=2/,,cycles=instant").collect();
        assert_eq!(names, ["cs", "mem:16/4:w", "cpu/event=1,umask=2/", "cycles=instant"]);
    }
}
