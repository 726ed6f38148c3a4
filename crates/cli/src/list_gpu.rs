//! `skewline list gpu-counters`.

use std::io::Write;

use anyhow::Result;
use serde_json::json;
use skewline_store::Gaps;

use skewline_launch::gpu::{Catalog, Counter, USUAL_SUFFIXES, ask};
use skewline_query::row;
use skewline_query::table::Table;
use skewline_report::{Format, write_rows};
use skewline_text::printable;

const KINDS: [&str; 3] = ["counter", "ratio", "throughput"];

row! {
    pub struct CounterRow<'a> {
        name: &'a str,
        description: &'a str,
        available: bool,
        reason: Option<&'a str>,
        unit: Option<&'a str>,
        hardware_unit: &'a str,
        kind: &'a str,
        chip: &'a str,
    }
}

pub fn write(
    chip: Option<&str>,
    word: Option<&str>,
    format: Format,
    out: &mut dyn Write,
) -> Result<()> {
    let option = chip.map(|chip| format!("--chip={chip}"));
    let arguments: Vec<&str> = ["list"].into_iter().chain(option.as_deref()).collect();
    let mut catalog: Catalog = ask(&arguments)?;
    let word = word.unwrap_or_default().to_lowercase();
    for (_, counters) in &mut catalog.chips {
        counters.retain(|counter| {
            [&counter.name, &counter.description]
                .iter()
                .any(|text| text.to_lowercase().contains(&word))
        });
        counters.sort_by(|a, b| (&a.hardware_unit, &a.name).cmp(&(&b.hardware_unit, &b.name)));
    }
    if format == Format::Text {
        write_text(&catalog, out)
    } else {
        write_table(&catalog, format, out)
    }
}

fn write_table(
    Catalog { devices, chips, obstacle }: &Catalog,
    format: Format,
    out: &mut dyn Write,
) -> Result<()> {
    let rows = chips.iter().flat_map(|(chip, counters)| {
        counters.iter().map(move |Counter { name, description, hardware_unit, unit, kind }| {
            CounterRow {
                name,
                description,
                available: obstacle.is_none(),
                reason: obstacle.as_deref(),
                unit: Some(&**unit).filter(|unit| !unit.is_empty()),
                hardware_unit,
                kind: KINDS[*kind as usize],
                chip,
            }
        })
    });
    Ok(write_rows(Table::new(rows).with("devices", json!(devices)), format, &Gaps::default(), out)?)
}

fn write_text(Catalog { devices, chips, obstacle }: &Catalog, out: &mut dyn Write) -> Result<()> {
    let mut line = |text: String| writeln!(out, "{}", printable(&text));
    for (chip, counters) in chips {
        for device in devices.iter().filter(|device| device.chip == *chip) {
            let (number, capability) = (device.device, &device.compute_capability);
            line(format!("Device {number}: {}, compute capability {capability}", device.name))?;
        }
        line(format!(
            "Chip {chip}: {}",
            skewline_text::units::counted(counters.len() as u64, "counter")
        ))?;
        for group in counters.chunk_by(|first, second| first.hardware_unit == second.hardware_unit)
        {
            line(String::new())?;
            line(group[0].hardware_unit.clone())?;
            for Counter { name, description, unit, kind, .. } in group {
                let unit = if unit.is_empty() { String::new() } else { format!(" [{unit}]") };
                line(format!("  {name}{}{unit}", USUAL_SUFFIXES[*kind as usize]))?;
                line(format!("      {description}"))?;
            }
        }
        line(String::new())?;
    }
    line(
        "Each name has its usual suffix; others include .avg, .max and .sum.per_second.".to_owned(),
    )?;
    Ok(obstacle.iter().try_for_each(|reason| line(format!("Not available: {reason}")))?)
}
