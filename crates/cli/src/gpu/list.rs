//! `skewline list gpu-counters`.

use std::io::Write;

use anyhow::Result;
use serde_json::json;
use skewline_store::Gaps;

use super::probe::USUAL_SUFFIXES;
use super::{Catalog, Counter, ask};
use crate::report::table::{Format, Table};
use crate::report::text::printable;

const KINDS: [&str; 3] = ["counter", "ratio", "throughput"];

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
            let (unit, kind) = (Some(unit).filter(|unit| !unit.is_empty()), KINDS[*kind as usize]);
            json!([
                name,
                description,
                obstacle.is_none(),
                obstacle,
                unit,
                hardware_unit,
                kind,
                chip
            ])
        })
    });
    let columns =
        ["name", "description", "available", "reason", "unit", "hardware_unit", "kind", "chip"];
    let mut table = Table::new(&columns, rows);
    table.extra.push(("devices", json!(devices)));
    Ok(table.write(format, &Gaps::default(), out)?)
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
            skewline_analysis::units::counted(counters.len() as u64, "counter")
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
