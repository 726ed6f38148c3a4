//! `skewline what-if`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use skewline_query::outlook::Change;
use skewline_query::what_if::WhatIf;
use skewline_report::{Format, Page, what_if, width_of, write_rows};

use crate::opening::Opening;

#[derive(clap::Args)]
pub struct Options {
    /// Make a function or region so many times as fast, with its callees and without their waits
    #[arg(long, value_name = "NAME=FACTOR", value_parser = speedup)]
    faster: Vec<(String, f64)>,
    /// Spread the work of a function or region evenly over the ranks or threads
    #[arg(long, value_name = "NAME")]
    balance: Vec<String>,
    /// Let MPI calls take no time but for their waits
    #[arg(long)]
    ideal_network: bool,
    /// Print text, or rows for a program
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    opening: Opening,
}

fn speedup(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(name, factor)| {
        Some((name.trim(), factor.trim().trim_end_matches('x').parse::<f64>().ok()?))
    });
    let (name, factor) = parsed
        .filter(|it| !it.0.is_empty() && it.1 > 0.0)
        .ok_or("expected a name and a factor above 0, as in solve=2")?;
    Ok((name.to_owned(), factor))
}

pub fn what_if(options: &Options) -> Result<()> {
    let faster = options.faster.iter().map(|(name, factor)| Change::Faster(name.clone(), *factor));
    let balanced = options.balance.iter().cloned().map(Change::Balance);
    let changes = Vec::from_iter(
        faster.chain(balanced).chain(options.ideal_network.then_some(Change::IdealNetwork)),
    );
    options.opening.open(|run, selection| {
        let all =
            skewline_text::with_progress("Replaying", || WhatIf::new(run, selection, &changes))
                .map_err(anyhow::Error::msg)?;
        Ok(if run.workers.is_lead() { print(&all, options.format) } else { Ok(()) })
    })
}

fn print(all: &WhatIf, format: Format) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match format {
        Format::Text => {
            what_if::write_text(all, &mut Page::new(&mut out, width_of(io::stdout()), false))?
        }
        format => write_rows(all.table(), format, &all.gaps, &mut out)?,
    }
    Ok(out.flush()?)
}
