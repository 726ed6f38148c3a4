//! From `-e counter:NAME[@PERIOD]` to the encodings that the runtime opens.

use anyhow::{Context, Result, ensure};
use skewline_counters::Event;
use skewline_format::counter::{MAX_PARTS, Part, Request};

/// The manifest's lines for the counters that open here, and the gaps for those that do not.
#[derive(Default)]
pub(super) struct Counters {
    pub lines: Vec<String>,
    pub problems: Vec<String>,
}

/// A name that is wrong stops the run. A counter that will not open only goes without.
pub(super) fn resolve(requests: &[String]) -> Result<Counters> {
    let (mut counters, mut read, mut parts) = (Counters::default(), Vec::new(), 0);
    for (request, settings) in
        requests.iter().filter_map(|request| Some((request, request.strip_prefix("counter:")?)))
    {
        let (event, period) = parse(settings).with_context(|| format!("-e {request}"))?;
        // Those that are read must all fit in the hardware at once.
        let together = if period == 0 {
            [&read[..], std::slice::from_ref(&event)].concat()
        } else {
            vec![event.clone()]
        };
        if let Err(reason) = Event::probe_together(&together) {
            counters.problems.push(format!("{} is not counted: {reason}", event.name()));
            continue;
        }
        parts += event.parts().len();
        ensure!(parts <= MAX_PARTS, "-e {request}: a run can have at most {MAX_PARTS} counters");
        let encoded: Vec<String> =
            event.parts().iter().map(|part| encode(part).to_string()).collect();
        let unit = event.unit().replace(' ', "_");
        counters.lines.push(
            Request { period, unit: &unit, parts: &encoded.join(";"), name: event.name() }
                .to_string(),
        );
        if period == 0 {
            read = together;
        }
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
    let least = match event.parts()[0].encoding.kind {
        _ if event.unit() == "ns" => 100_000,
        SOFTWARE | TRACEPOINT | BREAKPOINT => 1,
        _ => 100,
    };
    ensure!(
        period >= least,
        "with a period below {least}, the program would do little but take samples"
    );
    Ok((event, period))
}

fn encode(&skewline_counters::Part { coefficient, encoding }: &skewline_counters::Part) -> Part {
    Part {
        factor: coefficient,
        kind: encoding.kind,
        config: [encoding.config, encoding.config1, encoding.config2],
        breakpoint_kind: encoding.bp_type,
        excludes_user: encoding.exclude_user,
        excludes_kernel: encoding.exclude_kernel,
    }
}
