//! `skewline list`.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail};
use skewline_counters::Event;
use skewline_store::Gaps;

use skewline_launch::runtime::{Runtime, Support};
use skewline_query::row;
use skewline_query::table::Table;
use skewline_report::{Format, write_rows};

row! {
    pub struct SourceRow<'a> {
        name: &'a str,
        description: &'a str,
        available: bool,
        reason: Option<String>,
        usage: &'a str,
        default: bool,
    }
}

row! {
    pub struct CounterRow<'a> {
        name: &'a str,
        description: &'a str,
        available: bool,
        reason: Option<&'a str>,
        unit: Option<&'a str>,
    }
}

#[derive(clap::ValueEnum, Clone)]
enum Subject {
    Sources,
    Counters,
    GpuCounters,
}

#[derive(clap::Args)]
pub struct Options {
    /// What to list
    #[arg(default_value = "sources")]
    subject: Subject,
    /// Only the GPU counters with this in their name or description
    word: Option<String>,
    /// The GPU counters of this chip, such as GH100, which need not be here
    #[arg(long, value_name = "NAME")]
    chip: Option<String>,
    /// Print text, or rows for a program
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn list(options: &Options) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let (chip, word) = (options.chip.as_deref(), options.word.as_deref());
    match options.subject {
        Subject::GpuCounters => crate::list_gpu::write(chip, word, options.format, &mut out),
        _ if chip.or(word).is_some() => bail!("only `gpu-counters` takes a word or --chip"),
        Subject::Sources => sources(options.format, &mut out),
        Subject::Counters => counters(options.format, &mut out),
    }?;
    Ok(out.flush()?)
}

fn sources(format: Format, out: &mut dyn Write) -> Result<()> {
    let catalog = Runtime::install()?.catalog;
    let all = catalog.sources();
    let sources = all.iter().map(|source| {
        let (is_available, reason) = match catalog.support(source) {
            Support::Full => (true, None),
            Support::Limited(reason) => (true, Some(reason)),
            Support::Missing(reason) => (false, Some(reason)),
        };
        (source, is_available, reason)
    });
    if format == Format::Text {
        for (source, is_available, reason) in sources {
            let when = if source.is_default { "default" } else { "on request" };
            writeln!(out, "{:<23}{when:<12}{}", source.usage, source.description)?;
            if let Some(reason) = reason {
                writeln!(
                    out,
                    "{:35}{}: {reason}",
                    "",
                    if is_available { "Limited" } else { "Not available" }
                )?;
            }
        }
        return Ok(());
    }
    let rows = sources.map(|(source, available, reason)| SourceRow {
        name: &source.name,
        description: &source.description,
        available,
        reason,
        usage: &source.usage,
        default: source.is_default,
    });
    Ok(write_rows(Table::new(rows), format, &Gaps::default(), out)?)
}

/// Each is opened before it is called available.
fn counters(format: Format, out: &mut dyn Write) -> Result<()> {
    let all: Vec<_> = Event::all()
        .into_iter()
        .map(|event| (event.probe().err().map(|reason| reason.to_string()), event))
        .collect();
    if format != Format::Text {
        let rows = all.iter().map(|(reason, event)| CounterRow {
            name: event.name(),
            description: event.description(),
            available: reason.is_none(),
            reason: reason.as_deref(),
            unit: Some(event.unit()).filter(|unit| !unit.is_empty()),
        });
        return Ok(write_rows(Table::new(rows), format, &Gaps::default(), out)?);
    }
    // Hundreds of events are missing for one reason.
    let mut missing = Vec::<(&String, Vec<&str>)>::new();
    for (reason, event) in &all {
        let Some(reason) = reason else {
            writeln!(out, "{:<32} {}", event.name(), event.description())?;
            continue;
        };
        match missing.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(event.name()),
            None => missing.push((reason, vec![event.name()])),
        }
    }
    for (reason, names) in missing {
        const SHOWN: usize = 8;
        let more = names
            .len()
            .checked_sub(SHOWN)
            .filter(|&more| more > 0)
            .map(|more| format!(" and {more} more"));
        writeln!(
            out,
            "\nNot available: {}{}\n  {reason}",
            names[..names.len().min(SHOWN)].join(", "),
            more.unwrap_or_default()
        )?;
    }
    Ok(())
}
