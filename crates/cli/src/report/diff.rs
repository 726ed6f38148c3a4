//! `skewline diff`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use skewline_analysis::diff::{Change, Clock, Diff, Pair, Subject, Totals, Traffic};
use skewline_analysis::threads::Detail;
use skewline_analysis::units::{count, duration, percent, size};
use skewline_analysis::{Profile, Selection};

use super::table::{Format, Table};
use super::text::{self, Page};
use crate::warn;

/// As with `diff` and `grep`, status 1 is an answer and not a failure.
pub const FAILURE_STATUS: u8 = 2;

#[derive(clap::Args)]
pub struct Options {
    /// The earlier run
    before: PathBuf,
    /// The later run
    after: PathBuf,
    /// Print text, or rows for a program
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print every change as text too, not only the largest
    #[arg(long)]
    all: bool,
    /// Compare the mean of a rank instead of the sum of all, as for weak scaling
    #[arg(long)]
    per_rank: bool,
    /// Exit with status 1 if the elapsed time grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("expected a percentage, as in 5 or 2.5")
}

pub fn diff(options: &Options) -> Result<ExitCode> {
    let (runs, all) =
        ([super::open(&options.before)?, super::open(&options.after)?], Selection::default());
    let profiles = runs.each_ref().map(|run| {
        let mut profile = Profile::new(run, &all);
        profile.add_waits(&all, Detail::Full);
        profile
    });
    let diff = Diff::new(profiles.each_ref(), options.per_rank);
    let mut out = BufWriter::new(io::stdout().lock());
    let written = match options.format {
        Format::Text => write_text(
            &diff,
            options,
            &mut Page::new(&mut out, text::width_of(io::stdout()), options.all),
        ),
        format => table(&diff).write(format, &diff.gaps, &mut out),
    };
    // The verdict stands even if the reader has seen enough.
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => {
            options.fail_above.map_or(Ok(ExitCode::SUCCESS), |limit| verdict(&diff, limit, options))
        }
    }
}

fn verdict(diff: &Diff, limit_percent: f64, options: &Options) -> Result<ExitCode> {
    for (totals, path) in diff.totals.iter().zip([&options.before, &options.after]) {
        if totals.is_cut_short || totals.elapsed_ns == 0 {
            bail!(
                "--fail-above needs whole runs, and {} is damaged or did not reach its end",
                path.display()
            );
        }
    }
    let elapsed_ns = diff.totals.each_ref().map(|totals| totals.elapsed_ns);
    if elapsed_ns[1] as f64 <= elapsed_ns[0] as f64 * (1.0 + limit_percent / 100.0) {
        return Ok(ExitCode::SUCCESS);
    }
    warn(format_args!(
        "the elapsed time is {}, beyond the limit of {limit_percent}%",
        relative(elapsed_ns)
    ));
    Ok(ExitCode::FAILURE)
}

fn table(diff: &Diff) -> Table<'_> {
    const COLUMNS: [&str; 14] = [
        "kind",
        "name",
        "path",
        "clock",
        "before_ns",
        "after_ns",
        "change_ns",
        "noise_ns",
        "before_count",
        "after_count",
        "before_bytes",
        "after_bytes",
        "from",
        "to",
    ];
    let times = diff.changes.iter().map(|change| {
        let names = || change.path.iter().map(|&function| diff.functions[function].name.as_str());
        let (kind, name) = match change.subject {
            Subject::Function => ("function", names().next_back()),
            Subject::Path => ("path", names().next_back()),
            Subject::Wait(kind) => ("wait", Some(kind)),
        };
        let path = (change.subject != Subject::Function).then(|| Value::from_iter(names()));
        let [before_ns, after_ns] = change.time_ns;
        let [before, after] = [0, 1].map(|side| change.count.map(|count| count[side]));
        let change_ns = after_ns.wrapping_sub(before_ns) as i64;
        let clock = if change.clock == Clock::Cpu { "cpu" } else { "elapsed" };
        json!([
            kind,
            name,
            path,
            clock,
            before_ns,
            after_ns,
            change_ns,
            change.noise_ns,
            before,
            after,
            null,
            null,
            null,
            null
        ])
    });
    let traffic = diff.traffic.iter().map(|Traffic { name, is_function, ranks, count, bytes }| {
        let (kind, (from, to)) = (if *is_function { "mpi" } else { "messages" }, ranks.unzip());
        json!([
            kind, name, null, null, null, null, null, null, count[0], count[1], bytes[0], bytes[1],
            from, to
        ])
    });
    let [before, after] =
        diff.totals.each_ref().map(|Totals { elapsed_ns, cpu_ns, asleep_ns, wait_ns, ranks, .. }| {
            let ranks = (*ranks > 0).then_some(ranks);
            json!({"elapsed_ns": elapsed_ns, "cpu_ns": cpu_ns, "asleep_ns": asleep_ns, "wait_ns": wait_ns, "ranks": ranks})
        });
    let mut table = Table::new(&COLUMNS, times.chain(traffic));
    table.extra.push(("totals", json!({"before": before, "after": after})));
    table
}

fn sign([before, after]: Pair<u64>) -> &'static str {
    if after < before { "-" } else { "+" }
}

fn relative(pair: Pair<u64>) -> String {
    match pair {
        [before, after] if before == after => String::new(),
        [0, _] => "new".to_owned(),
        [_, 0] => "gone".to_owned(),
        [before, after] if after / 10 >= before => format!("×{}", count(after / before)),
        [before, after] => format!("{}{}", sign(pair), percent(before.abs_diff(after), before)),
    }
}

/// The cells for the change, the change in percent, before and after.
fn cells(pair: Pair<u64>, unit: fn(u64) -> String) -> Vec<String> {
    let change = match pair[0].abs_diff(pair[1]) {
        0 => "0".to_owned(),
        change => format!("{}{}", sign(pair), unit(change)),
    };
    vec![change, relative(pair), unit(pair[0]), unit(pair[1])]
}

fn counts([before, after]: Pair<u64>) -> String {
    if before == after { count(before) } else { format!("{} → {}", count(before), count(after)) }
}

fn headings<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&[">change", ">", ">before", ">after"], more].concat()
}

fn write_text(diff: &Diff, options: &Options, page: &mut Page) -> io::Result<()> {
    page.line(format!("From {} to {}", options.before.display(), options.after.display()))?;
    write_totals(diff, options.per_rank, page)?;
    let section = |page: &mut Page, title, noun, is_in: fn(Subject) -> bool| {
        let changes = Vec::from_iter(diff.changes.iter().filter(|change| is_in(change.subject)));
        let shown = page.limit(changes.len(), 8);
        let room = if page.shows_all { usize::MAX } else { page.width.saturating_sub(55).max(40) };
        let rows = Vec::from_iter(changes[..shown].iter().map(|change| row(change, diff, room)));
        write_section(page, title, &headings(&["of", ">count", ""]), &rows)?;
        page.note_hidden(changes.len() - shown, noun)
    };
    section(page, "Functions, without their callees", "functions", |it| it == Subject::Function)?;
    section(page, "Call paths, with the callees that are not listed", "paths", |it| {
        it == Subject::Path
    })?;
    section(page, "Waits", "waits", |it| matches!(it, Subject::Wait(_)))?;
    let shown = page.limit(diff.traffic.len(), 8);
    let rows = diff.traffic[..shown].iter().map(|row| {
        let pair = row.ranks.map(|(from, to)| format!(" from {from} to {to}")).unwrap_or_default();
        [cells(row.bytes, size), vec![counts(row.count), format!("{}{pair}", row.name)]].concat()
    });
    write_section(page, "Messages", &headings(&[">count", ""]), &Vec::from_iter(rows))?;
    page.note_hidden(diff.traffic.len() - shown, "rows")?;
    if diff.changes.is_empty() {
        page.line("")?;
        page.line(match diff.totals.iter().all(|run| run.has_all_times) {
            true => "No function, call path or wait changed by more than noise.",
            false => {
                "Functions and waits cannot be compared, since the size limit ended a timeline."
            }
        })?;
    }
    page.gaps(&diff.gaps)
}

fn write_totals(diff: &Diff, is_per_rank: bool, page: &mut Page) -> io::Result<()> {
    let [before, after] = &diff.totals;
    let rows = [
        ("elapsed", Some([before.elapsed_ns, after.elapsed_ns]), duration as fn(u64) -> String),
        ("CPU time", before.cpu_ns.zip(after.cpu_ns).map(Pair::from), duration),
        ("off the CPU", before.asleep_ns.zip(after.asleep_ns).map(Pair::from), duration),
        ("waiting", before.wait_ns.zip(after.wait_ns).map(Pair::from), duration),
        ("ranks", Some([before.ranks, after.ranks]), count),
    ];
    let rows = rows.into_iter().filter_map(|(name, pair, unit)| {
        Some([cells(pair.filter(|pair| *pair != [0, 0])?, unit), vec![name.to_owned()]].concat())
    });
    page.grid(&headings(&[""]), &Vec::from_iter(rows))?;
    match (is_per_rank, before.ranks == after.ranks) {
        (true, _) => page.line("Times and messages are the mean of a rank."),
        (false, false) => page.paragraph(
            "",
            "Times and messages are summed over the ranks, so work that scales well does not change. \
             --per-rank compares their means.",
        ),
        (false, true) => Ok(()),
    }
}

fn row(change: &Change, diff: &Diff, room: usize) -> Vec<String> {
    let clock = match (change.subject, change.clock) {
        (Subject::Wait(kind), _) => kind,
        (_, Clock::Cpu) => "CPU",
        (_, Clock::Elapsed) => "elapsed",
    };
    let place = match change.subject {
        Subject::Function => text::shortened(&diff.functions[change.path[0]].name, room),
        _ => text::path(&change.path, &diff.functions, room),
    };
    let count = change.count.filter(|count| *count != [0, 0]).map(counts).unwrap_or_default();
    [cells(change.time_ns, duration), vec![clock.to_owned(), count, place]].concat()
}

fn write_section(
    page: &mut Page,
    title: &str,
    headings: &[&str],
    rows: &[Vec<String>],
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    page.line("")?;
    page.line(title)?;
    page.grid(headings, rows)
}
