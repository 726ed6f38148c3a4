//! The child process, which calls the driver and CUPTI.

use std::ffi::{CStr, CString};
use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use skewline_cupti::counters::{Chip, Counters, KINDS, Schedule, Text};
use skewline_cupti::{PATH_VARIABLE, Status};

use super::driver::Driver;
use super::{Catalog, Counter, Device, Verdict};

/// One for each of [`KINDS`].
pub const USUAL_SUFFIXES: [&str; 3] = [".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"];

#[derive(clap::Subcommand)]
pub enum Question {
    List {
        #[arg(long)]
        chip: Option<String>,
    },
    Check {
        #[arg(long)]
        permission: bool,
        names: Vec<String>,
    },
}

/// Prints it as a line of JSON.
pub fn answer(question: Question) -> Result<()> {
    fn json(answer: Result<impl serde::Serialize>) -> serde_json::Result<String> {
        serde_json::to_string(&answer.map_err(|error| format!("{error:#}")))
    }
    let line = match question {
        Question::List { chip } => json(list(chip)),
        Question::Check { permission, names } => json(check(&names, permission)),
    }?;
    Ok(writeln!(io::stdout(), "\n{line}")?)
}

fn text(text: &CStr) -> String {
    text.to_string_lossy().into_owned()
}

fn explained(status: Status) -> anyhow::Error {
    anyhow!("{status}")
}

/// The first CUPTI that knows counters, and that the driver accepts if there is one.
fn find(has_driver: bool) -> Result<Counters> {
    let variable = text(PATH_VARIABLE);
    let mut reason = format!("libcupti.so was not found; install CUPTI, or name it in {variable}");
    let found = skewline_cupti::find(|library| {
        let path = text(library.path);
        let cupti = Counters::bind(&library)
            .inspect_err(|name| {
                reason = format!("{path} lacks {name}; counters need CUDA 12.6 or later")
            })
            .ok()?;
        let works = cupti.chips().and_then(|_| if has_driver { cupti.chip_of(0) } else { Ok(c"") });
        works.inspect_err(|status| reason = format!("{status}, says {path}")).ok().map(|_| cupti)
    });
    found.context(reason)
}

fn devices(&(driver, count): &(Driver, u32), cupti: Counters) -> Result<Vec<Device>> {
    let describe = |device| {
        let (name, compute_capability) = driver.describe(device)?;
        let chip = text(cupti.chip_of(device).map_err(explained)?);
        Ok(Device { device, name, compute_capability, chip })
    };
    (0..count).map(describe).collect()
}

fn chips_of(devices: &[Device]) -> Vec<String> {
    let chips = devices.iter().map(|device| device.chip.clone());
    chips.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn open(cupti: Counters, chip: &str) -> Result<Chip> {
    cupti
        .chip(&CString::new(chip)?)
        .map_err(|status| anyhow!("CUPTI has no counters for {chip}: {status}"))
}

fn list(chip: Option<String>) -> Result<Catalog> {
    let driver = Driver::start();
    if let (Err(error), None) = (&driver, &chip) {
        bail!("{error}; name a chip to see its counters, as in --chip GH100");
    }
    let cupti = find(driver.is_ok())?;
    let mut devices = driver.as_ref().map_or(Ok(Vec::new()), |driver| devices(driver, cupti))?;
    let mut names = chips_of(&devices);
    if let Some(chip) = chip {
        let known: Vec<String> = cupti.chips().map_err(explained)?.map(text).collect();
        let name = known.iter().find(|name| name.eq_ignore_ascii_case(&chip));
        let name = name.with_context(|| {
            format!("unknown chip `{chip}`; the chips are {}", known.join(", "))
        })?;
        devices.retain(|device| device.chip == *name);
        names = vec![name.clone()];
    }
    let obstacle = match (driver, devices.first()) {
        (Err(error), _) => Some(error),
        (_, None) => Some(anyhow!("there is no such GPU here")),
        (Ok((driver, _)), Some(device)) => {
            try_on(&driver, cupti, device, &[c"sm__cycles_elapsed.sum".as_ptr()]).err()
        }
    };
    let chips =
        names.into_iter().map(|name| Ok((name.clone(), counters(&mut open(cupti, &name)?)?)));
    let chips = chips.collect::<Result<_>>()?;
    Ok(Catalog { devices, chips, obstacle: obstacle.map(|error| error.to_string()) })
}

fn counters(chip: &mut Chip) -> Result<Vec<Counter>> {
    let mut all = Vec::new();
    for (kind, suffix) in KINDS.into_iter().zip(USUAL_SUFFIXES) {
        let names: Vec<String> = chip.names(kind).map_err(explained)?.map(text).collect();
        for name in names {
            let mut describe = |suffix| {
                let about = chip.about(&CString::new(format!("{name}{suffix}")).ok()?).ok()?;
                Some([about.description, about.hardware, about.unit].map(text))
            };
            let [description, hardware_unit, unit] =
                describe("").or_else(|| describe(suffix)).unwrap_or_default();
            all.push(Counter { name, description, hardware_unit, unit, kind });
        }
    }
    Ok(all)
}

fn check(names: &[String], asks_permission: bool) -> Result<Verdict> {
    let driver = Driver::start()?;
    let cupti = find(true)?;
    let devices = devices(&driver, cupti)?;
    let texts =
        names.iter().map(|name| CString::new(name.as_str())).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<Text> = texts.iter().map(|name| name.as_ptr()).collect();
    let chips = chips_of(&devices);
    let mut objections = Vec::new();
    for chip in &chips {
        objections.extend(objection(cupti, chip, names, &pointers)?);
    }
    Ok(match (objections.pop(), devices.first().filter(|_| asks_permission)) {
        (Some(objection), _) if objections.len() + 1 == chips.len() => Verdict::Refused(objection),
        (Some(objection), _) => Verdict::Doubtful(objection),
        (None, Some(device)) if let Err(error) = try_on(&driver.0, cupti, device, &pointers) => {
            Verdict::Doubtful(format!("the GPU's counters cannot be collected: {error}"))
        }
        _ => Verdict::Fine,
    })
}

fn schedule<'a>(cupti: Counters, chip: &str, names: &'a [Text]) -> Result<Option<Schedule<'a>>> {
    // SAFETY: every caller here passes C strings.
    Ok(unsafe { open(cupti, chip)?.schedule(names) }.ok())
}

/// Why these counters cannot be collected together on a chip.
fn objection(
    cupti: Counters,
    chip: &str,
    names: &[String],
    pointers: &[Text],
) -> Result<Option<String>> {
    let passes = |pointers| anyhow::Ok(schedule(cupti, chip, pointers)?.map(|it| it.passes));
    let together = passes(pointers)?;
    if together.is_some_and(|passes| passes <= 1) {
        return Ok(None);
    }
    for (name, pointer) in names.iter().zip(pointers.chunks(1)) {
        match passes(pointer)? {
            None => return unknown(&mut open(cupti, chip)?, chip, name).map(Some),
            Some(passes @ 2..) => {
                return Ok(Some(format!(
                    "`{name}` needs {passes} passes on {chip}, and a kernel runs only once; choose a plainer counter"
                )));
            }
            Some(_) => {}
        }
    }
    let passes = together.context("CUPTI refuses these counters together")?;
    Ok(Some(format!(
        "these GPU counters need {passes} passes together on {chip}, and a kernel runs only once; divide them among several runs"
    )))
}

fn unknown(chip: &mut Chip, chip_name: &str, name: &str) -> Result<String> {
    let base = name.split('.').next().unwrap_or(name);
    for (kind, usual) in KINDS.into_iter().zip(USUAL_SUFFIXES) {
        if chip.names(kind).map_err(explained)?.any(|known| known.to_bytes() == base.as_bytes()) {
            let whole = CString::new(format!("{base}{usual}"))?;
            let suffixes: Vec<_> =
                chip.suffixes(&whole, kind).map_err(explained)?.map(text).collect();
            return Ok(format!(
                "`{name}` needs a suffix, as in {base}{usual}; it has {}",
                suffixes.join(" ")
            ));
        }
    }
    Ok(format!(
        "{chip_name} has no counter `{base}`; search with `skewline list gpu-counters WORD`"
    ))
}

/// Goes as far as counting can without a kernel.
fn try_on(driver: &Driver, cupti: Counters, device: &Device, names: &[Text]) -> Result<()> {
    let schedule = schedule(cupti, &device.chip, names)?.context("CUPTI refuses the counters")?;
    ensure!(schedule.passes <= 1, "they need several passes");
    let context = driver.context(device.device)?;
    // SAFETY: the context is this thread's, lies on that chip, and is never destroyed.
    unsafe {
        let mut profiler = schedule.enable(context).map_err(explained)?;
        let started = profiler.start().inspect(|()| _ = profiler.stop(&mut []));
        profiler.disable();
        started.map_err(explained)
    }
}
