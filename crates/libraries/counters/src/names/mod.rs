//! From a name to an event. Each module knows one kind of name.

mod generic;
mod libpfm;
mod modifiers;
mod nearest;
pub mod presets;
mod processor;
mod spelled;
pub mod sysfs;

use crate::{Domain, Error, ErrorKind, Event, Preset, Result};

/// `Ok(None)` means that the name is not of this kind.
type Finder = fn(&str) -> Result<Option<Event>>;

/// libpfm4 comes last, since loading it is slow.
const FINDERS: [Finder; 7] = [
    generic::find,
    presets::find,
    spelled::raw,
    spelled::breakpoint,
    sysfs::find,
    spelled::tracepoint,
    libpfm::find,
];

pub fn find(name: &str) -> Result<Event> {
    let (base, domain) = modifiers::split(name)?;
    let event = Event { name: name.into(), ..lookup(&base)?.ok_or_else(|| unknown(&base))? };
    match domain {
        Some(Domain::User) if generic::happens_only_in_kernel(event.parts[0].encoding) => {
            Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "`{base}` happens only in the kernel, so in user mode it would always read zero"
                ),
            ))
        }
        Some(domain) => Ok(event.confined_to(domain)),
        None => Ok(event),
    }
}

fn lookup(name: &str) -> Result<Option<Event>> {
    FINDERS.iter().find_map(|finder| finder(name).transpose()).transpose()
}

pub fn all() -> Vec<Event> {
    let presets = Preset::all().iter().filter_map(|preset| preset.event().ok());
    generic::all().chain(presets).chain(sysfs::all()).chain(libpfm::all()).collect()
}

fn unknown(name: &str) -> Error {
    let events = generic::all().chain(sysfs::all()).chain(libpfm::all()).map(|event| event.name);
    let known = events.chain(Preset::all().iter().map(|preset| preset.name().into()));
    let hint = match nearest::among(name, known) {
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None if !libpfm::is_installed() => {
            "; native names need libpfm4, which is not installed".into()
        }
        None => String::new(),
    };
    Error::new(ErrorKind::UnknownName, format!("no event is called `{name}`{hint}"))
}

fn malformed(name: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::UnknownName, format!("`{name}`: {problem}"))
}

/// Decimal, or hexadecimal after `0x`.
fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
        .ok()
}
