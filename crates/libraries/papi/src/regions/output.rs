//! The JSON file, in the layout that PAPI's `papi_hl_output_writer.py` reads. Every value is a string.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{env, process};

use skewline_format::launchers::announced_rank;

use super::log::{CLOCKS, Log, Region};
use super::settings::Settings;
use crate::machine::hardware;
use crate::status::warn;

/// Renames an earlier run's results, which would pass for more ranks of this one. Each rank tries,
/// and none makes the directory again before it exits.
pub fn set_aside(directory: &Path) {
    if let Ok(modified) = fs::metadata(directory).and_then(|found| found.modified()) {
        let stamp = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
        let name = format!("papi_hl_output-{}.{:09}", stamp.as_secs(), stamp.subsec_nanos());
        let _ = fs::rename(directory, directory.with_file_name(name));
    }
}

pub fn write(settings: &Settings, logs: &[Log]) {
    let unfinished = logs.iter().flat_map(|log| &log.regions).filter(|region| !region.has_ended);
    if let Some(first) = unfinished.clone().next() {
        warn(format_args!(
            "regions that never ended are left out: {}, such as {:?}",
            unfinished.count(),
            first.name
        ));
    }
    let written = create(&settings.directory)
        .and_then(|file| document(&mut BufWriter::new(file), settings, logs));
    if let Err(error) = written {
        warn(format_args!("cannot write the regions to {}: {error}", settings.directory.display()));
    }
    if settings.prints_report {
        // SAFETY: null stands for all streams. What the program has printed comes first.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        let _ = document(&mut BufWriter::new(io::stdout()), settings, logs);
    }
}

/// A process without a rank, or whose rank is taken, goes by a number from its id upwards.
fn create(directory: &Path) -> io::Result<File> {
    fs::create_dir_all(directory)?;
    let rank = announced_rank(|name| env::var(name).ok()?.parse().ok());
    let attempts = rank
        .into_iter()
        .chain(process::id()..)
        .map(|number| File::create_new(directory.join(format!("rank_{number:06}.json"))));
    let mut attempts = attempts.filter(|file| {
        !file.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    });
    attempts.next().unwrap_or(Err(io::ErrorKind::AlreadyExists.into()))
}

/// Writes nested objects as it goes.
struct Json<'a> {
    out: &'a mut dyn Write,
    depth: usize,
    is_first: bool,
}

impl Json<'_> {
    fn string(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(b"\"")?;
        for letter in text.chars() {
            match letter {
                '"' | '\\' | ..' ' => write!(self.out, "\\u{:04x}", u32::from(letter))?,
                _ => write!(self.out, "{letter}")?,
            }
        }
        self.out.write_all(b"\"")
    }

    fn key(&mut self, key: impl ToString) -> io::Result<&mut Self> {
        let comma = if std::mem::take(&mut self.is_first) { "" } else { "," };
        write!(self.out, "{comma}\n{:1$}", "", 2 * self.depth)?;
        self.string(&key.to_string())?;
        self.out.write_all(b":").map(|()| self)
    }

    fn field(&mut self, key: impl ToString, value: impl ToString) -> io::Result<()> {
        self.key(key)?.string(&value.to_string())
    }

    fn object(&mut self, fields: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        self.out.write_all(b"{")?;
        (self.depth, self.is_first) = (self.depth + 1, true);
        fields(self)?;
        (self.depth, self.is_first) = (self.depth - 1, false);
        write!(self.out, "\n{:1$}}}", "", 2 * self.depth)
    }
}

fn document(out: &mut dyn Write, settings: &Settings, logs: &[Log]) -> io::Result<()> {
    let cpu = hardware::info();
    Json { out, depth: 0, is_first: true }.object(|json| {
        json.field(
            "papi_version",
            crate::abi::release::version().to_be_bytes().map(|it| it.to_string()).join("."),
        )?;
        json.field("cpu_info", String::from_utf8_lossy(cpu.model_name.bytes()))?;
        json.field("max_cpu_rate_mhz", cpu.max_mhz)?;
        json.field("min_cpu_rate_mhz", cpu.min_mhz)?;
        json.key("event_definitions")?.object(|json| definitions(json, settings))?;
        json.key("threads")?.object(|json| {
            logs.iter().enumerate().try_for_each(|(index, log)| {
                json.key(index)?.object(|json| thread(json, settings, log))
            })
        })
    })?;
    writeln!(out).and_then(|()| out.flush())
}

fn definitions(json: &mut Json, settings: &Settings) -> io::Result<()> {
    settings.metrics.iter().try_for_each(|metric| {
        json.key(&metric.name)?.object(|json| {
            json.field("component", "perf_event")?;
            json.field("type", if metric.is_instant { "instant" } else { "delta" })?;
            if settings.options.multiplex { json.field("estimated", true) } else { Ok(()) }
        })
    })
}

fn thread(json: &mut Json, settings: &Settings, log: &Log) -> io::Result<()> {
    let mut ended = log.regions.iter().enumerate().filter(|(_, region)| region.has_ended);
    json.key("regions")?.object(|json| {
        ended.try_for_each(|(id, one)| json.key(id)?.object(|json| region(json, settings, one)))
    })
}

fn region(json: &mut Json, settings: &Settings, region: &Region) -> io::Result<()> {
    json.field("name", region.name.to_string_lossy())?;
    json.field("parent_region_id", region.parent.map_or(-1, |parent| parent as i64))?;
    let rows: Vec<_> = region.rows.chunks(CLOCKS + settings.metrics.len()).collect();
    let [first, reads @ .., last] = &rows[..] else { return Ok(()) };
    let metrics = settings.metrics.iter().map(|metric| (metric.name.as_str(), metric.is_instant));
    for (column, (name, is_instant)) in
        [("cycles", false), ("real_time_nsec", false)].into_iter().chain(metrics).enumerate()
    {
        let value =
            |row: &[i64]| row[column].wrapping_sub(if is_instant { 0 } else { first[column] });
        if reads.is_empty() {
            json.field(name, value(last))?;
            continue;
        }
        json.key(name)?.object(|json| {
            json.field("region_value", value(last))?;
            (1..)
                .zip(reads)
                .try_for_each(|(number, row)| json.field(format!("read_{number}"), value(row)))
        })?;
    }
    Ok(())
}
