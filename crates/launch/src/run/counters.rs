//! From `-e counter:NAME[@PERIOD]` to the encodings that the runtime opens.

use anyhow::{Context, Result, ensure};
use skewline_counters::{Event, Placed};
use skewline_format::counter::{MAX_PARTS, Part, Request};

/// The manifest's lines for the counters that open here, and the gaps for those that do not.
#[derive(Default)]
pub(super) struct Counters {
    pub lines: Vec<String>,
    pub problems: Vec<String>,
}

/// A name that is wrong stops the run. A counter that will not open only goes without.
pub(super) fn resolve(requests: &[String]) -> Result<Counters> {
    let (mut counters, mut read, mut opened) = (Counters::default(), Vec::new(), Vec::new());
    for (request, settings) in
        requests.iter().filter_map(|request| Some((request, request.strip_prefix("counter:")?)))
    {
        let (event, period) = parse(settings).with_context(|| format!("-e {request}"))?;
        // Those that are read must all fit in the hardware at once.
        let mut together = if period == 0 { read.clone() } else { Vec::new() };
        together.push(event.clone());
        match Event::probe_together(&together) {
            Ok(()) => opened.push((request, event, period)),
            Err(reason) => {
                counters.problems.push(format!("{} is not counted: {reason}", event.name()));
                continue;
            }
        }
        if period == 0 {
            read = together;
        }
    }
    // The runtime opens just the counters that have been probed.
    let (mut layout, mut count) = (Placed::all(&read).into_iter(), 0);
    for (request, event, period) in opened {
        let parts = if period == 0 {
            layout.next()
        } else {
            Placed::all(std::slice::from_ref(&event)).pop()
        };
        let encoded = Vec::from_iter(parts.iter().flatten().map(|part| encode(part).to_string()));
        count += encoded.len();
        ensure!(count <= MAX_PARTS, "-e {request}: a run can have at most {MAX_PARTS} counters");
        let unit = event.unit().replace(' ', "_");
        counters.lines.push(
            Request { period, unit: &unit, parts: &encoded.join(";"), name: event.name() }
                .to_string(),
        );
    }
    Ok(counters)
}

fn parse(settings: &str) -> Result<(Event, u64)> {
    const SOFTWARE: u32 = 1;
    const TRACEPOINT: u32 = 2;
    const BREAKPOINT: u32 = 5;
    let Some((name, period)) = settings.rsplit_once('@') else {
        return Ok((Event::find(settings)?, 0));
    };
    let event = Event::find(name)?;
    let period = period.parse::<u64>().ok().filter(|&period| (1..1 << 63).contains(&period));
    let period = period.context(
        "the period is how many counts lie between two samples, as in counter:cycles@1000000",
    )?;
    ensure!(
        event.parts().len() == 1 && event.parts()[0].coefficient == 1,
        "it is made of several counters, so it cannot be sampled"
    );
    ensure!(
        event.parts()[0].encoding.exclude_kernel,
        "it counts in the kernel, where a sample would cut the program's system calls short; read it without a period"
    );
    /// All, minor and major ones.
    const PAGE_FAULTS: [u64; 3] = [2, 5, 6];
    let least = match event.parts()[0].encoding.kind {
        _ if event.unit() == "ns" => 100_000,
        // The kernel gives up a fault for a signal, and the next attempt would bring another.
        SOFTWARE if PAGE_FAULTS.contains(&event.parts()[0].encoding.config) => 2,
        SOFTWARE | TRACEPOINT | BREAKPOINT => 1,
        _ => 100,
    };
    ensure!(
        period >= least,
        "with a period below {least}, the program would do little but take samples"
    );
    Ok((event, period))
}

fn encode(&Placed { part, place, cores }: &Placed) -> Part {
    let encoding = part.encoding;
    Part {
        factor: part.coefficient,
        place: place as u32,
        cores,
        kind: encoding.kind,
        config: [encoding.config, encoding.config1, encoding.config2],
        breakpoint_kind: encoding.bp_type,
        excludes_user: encoding.exclude_user,
        excludes_kernel: encoding.exclude_kernel,
    }
}
