//! `skewline list`.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;
use skewline_store::Gaps;

use crate::report::table::{Format, Table};
use crate::runtime::{Runtime, Support};

#[derive(clap::ValueEnum, Clone)]
enum Subject {
    Sources,
}

#[derive(clap::Args)]
pub struct Options {
    #[arg(default_value = "sources")]
    subject: Subject,
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn list(Options { subject: Subject::Sources, format }: &Options) -> Result<()> {
    let (catalog, out) = (Runtime::install()?.catalog, &mut io::stdout().lock());
    let sources = catalog.sources().into_iter().map(|source| {
        let (is_available, reason) = match catalog.support(&source) {
            Support::Full => (true, None),
            Support::Limited(reason) => (true, Some(reason)),
            Support::Missing(reason) => (false, Some(reason)),
        };
        (source, is_available, reason)
    });
    if *format == Format::Text {
        for (source, is_available, reason) in sources {
            let when = if source.is_default { "default" } else { "on request" };
            writeln!(out, "{:<14}{when:<12}{}", source.usage, source.description)?;
            if let Some(reason) = reason {
                writeln!(
                    out,
                    "{:26}{}: {reason}",
                    "",
                    if is_available { "Limited" } else { "Not available" }
                )?;
            }
        }
        return Ok(());
    }
    let rows = sources.map(|(source, is_available, reason)| {
        json!([
            source.name,
            source.description,
            is_available,
            reason,
            source.usage,
            source.is_default
        ])
    });
    let table =
        Table::new(&["name", "description", "available", "reason", "usage", "default"], rows);
    Ok(table.write(*format, &Gaps::default(), out)?)
}
