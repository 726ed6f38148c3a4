//! The page's pictures. Each has a size that does not grow with the run.

use std::collections::BTreeMap;
use std::io::{self, Write};

use skewline_query::causality::mpi::flow;
use skewline_query::summary::{Basis, Summary};
use skewline_query::{Profile, views};
use skewline_text::units::{counted, duration, percent, share, size};

use super::escaped::Escaped;

const MAX_BARS: usize = 32;
/// The matrix has at most so many rows and columns.
const MAX_BINS: u32 = 48;
const MAX_FLAME_DEPTH: usize = 48;
/// Narrower frames would be less than two pixels wide.
const LEAST_FLAME_SHARE: f64 = 0.002;

/// How each rank or thread spends its time. Neighbours are averaged if there are many.
pub(crate) fn bars(profile: &Profile, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let loads = profile.communication().map(|all| &all.loads).filter(|loads| loads.len() > 1);
    let [outside, inside] =
        ["outside", "in"].map(|it| format!("{it} {}", profile.run.library_of_ranks()));
    let (title, parts, bars): (_, &[_], Vec<(String, Vec<u64>)>) = match loads {
        Some(loads) => (
            "Ranks",
            &[("compute", &*outside), ("mpi", &*inside), ("wait", "waiting")],
            Vec::from_iter(loads.iter().map(|own| {
                (format!("rank {}", own.rank), vec![own.useful_ns, own.transfer_ns, own.wait_ns])
            })),
        ),
        None => (
            "Workers",
            &[
                ("compute", "compute"),
                ("kernel", "kernel"),
                ("mpi", "MPI"),
                ("wait", "synchronisation"),
                ("other", "other or asleep"),
            ],
            Vec::from_iter(summary.breakdowns.iter().map(|own| {
                let rest_ns =
                    own.other_ns.saturating_add(own.asleep_ns).saturating_add(own.runnable_ns);
                (
                    own.label.clone(),
                    vec![
                        own.compute_ns,
                        own.kernel_ns,
                        own.mpi_ns,
                        own.synchronisation_ns,
                        rest_ns,
                    ],
                )
            })),
        ),
    };
    if bars.len() < 2 {
        return Ok(());
    }
    let sum = |parts: &mut dyn Iterator<Item = u64>| parts.fold(0, u64::saturating_add);
    let longest_ns =
        bars.iter().map(|(_, parts)| sum(&mut parts.iter().copied())).max().unwrap_or(0);
    write!(out, "<h2>{title}</h2>\n<p class=\"legend\">")?;
    parts.iter().try_for_each(|(class, name)| write!(out, "<i class=\"{class}\"></i>{name} "))?;
    writeln!(out, "</p>\n<div class=\"bars\">")?;
    for group in bars.chunks(bars.len().div_ceil(MAX_BARS)) {
        let label = match group {
            [(first, _), .., (last, _)] => format!("{first} to {last}, mean"),
            _ => group[0].0.clone(),
        };
        write!(out, "<span>{}</span><div>", Escaped(&label))?;
        for (index, (class, name)) in parts.iter().enumerate() {
            let ns = sum(&mut group.iter().map(|(_, parts)| parts[index])) / group.len() as u64;
            let (width, time) = (100.0 * share(ns, longest_ns), duration(ns));
            write!(
                out,
                "<i class=\"{class}\" style=\"width:{width:.2}%\" title=\"{name}: {time}\"></i>"
            )?;
        }
        writeln!(out, "</div>")?;
    }
    writeln!(out, "</div>")
}

/// Callers are above their callees.
pub(crate) fn flame_graph(profile: &Profile, basis: Basis, out: &mut dyn Write) -> io::Result<()> {
    let (tree, functions, totals) = (&profile.tree, &profile.run.functions, profile.tree.totals());
    let all_ns = basis.ns(totals[0]);
    // By depth: where the next frame starts, and the class of its caller.
    let (mut next, mut frames) = (vec![(0.0, "compute")], Vec::new());
    for (node, depth) in tree.in_order(&totals, functions) {
        let (function, ns) = (tree[node].function, basis.ns(totals[node.index()]));
        next.truncate(depth + 1);
        let ((left, outer), width) = (next[depth], share(ns, all_ns));
        let class = match &functions[function] {
            own if own.is_mpi() => "mpi",
            own if own.is_synchronisation() => "wait",
            _ if function.is_stand_in() => "other",
            _ if outer == "other" => "compute",
            _ => outer,
        };
        next[depth].0 += width;
        next.push((left, class));
        if width >= LEAST_FLAME_SHARE && depth < MAX_FLAME_DEPTH {
            frames.push((depth, class, 100.0 * left, 100.0 * width, &functions[function].name, ns));
        }
    }
    // A deep sliver would leave much of the picture empty.
    let wide = frames.iter().filter(|&&(_, _, _, width, ..)| width >= 1.0);
    let rows = wide.map(|(depth, ..)| depth + 1).max().unwrap_or(1);
    frames.retain(|&(depth, ..)| depth < rows);
    writeln!(out, "<div class=\"flame\" style=\"--rows:{rows}\">")?;
    for (depth, class, left, width, name, ns) in frames {
        let (label, time, part) =
            (Escaped(if width > 2.0 { name } else { "" }), duration(ns), percent(ns, all_ns));
        writeln!(
            out,
            "<i class=\"{class}\" style=\"--row:{depth};left:{left:.2}%;width:{width:.2}%\" \
             title=\"{}: {time}, {part}\">{label}</i>",
            Escaped(name)
        )?;
    }
    writeln!(out, "</div>")
}

/// One for each kind of message, since a sum of gets and puts says nothing of either.
pub(crate) fn message_matrices(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let pairs = || {
        views::messages(profile).filter_map(|row| Some((flow(row.kind, row.from, row.to?), row)))
    };
    let Some(last) = pairs().map(|((from, to), _)| from.max(to)).max() else { return Ok(()) };
    let (step, mut kinds) = (last / MAX_BINS + 1, BTreeMap::<_, Cells>::new());
    for ((from, to), row) in pairs() {
        let (bytes, count) =
            kinds.entry(row.kind).or_default().entry((from / step, to / step)).or_default();
        (*bytes, *count) = (bytes.saturating_add(row.bytes), count.saturating_add(row.count));
    }
    writeln!(out, "<h2>Messages</h2>")?;
    kinds.iter().try_for_each(|(kind, cells)| message_matrix(kind, cells, (step, last), out))
}

/// The bytes and the messages from a row's ranks to a column's.
type Cells = BTreeMap<(u32, u32), (u64, u64)>;

fn message_matrix(
    kind: &str,
    cells: &Cells,
    (step, last): (u32, u32),
    out: &mut dyn Write,
) -> io::Result<()> {
    let (most, bins) =
        (cells.values().map(|&(bytes, _)| bytes).max().unwrap_or(0), last / step + 1);
    let label = |bin: u32| match (bin * step, (bin * step + step - 1).min(last)) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    let is_small = bins <= 8;
    writeln!(
        out,
        "<p class=\"note\">The bytes that {kind}s move from the rank of a row to that of a column; \
         the strongest colour is {}.</p>\n<div class=\"wide\"><table class=\"matrix{}\">\n<tr><th>",
        size(most),
        if is_small { " small" } else { "" }
    )?;
    (0..bins).try_for_each(|to| write!(out, "<th><span>{}</span>", label(to)))?;
    for from in 0..bins {
        write!(out, "\n<tr><th>{}", label(from))?;
        for to in 0..bins {
            let Some(&(bytes, count)) = cells.get(&(from, to)) else {
                write!(out, "<td>")?;
                continue;
            };
            let (strength, text) = (15.0 + 85.0 * share(bytes, most), size(bytes));
            write!(
                out,
                "<td style=\"--share:{strength:.0}%\" title=\"{} to {}: {}, {text}\">{}",
                label(from),
                label(to),
                counted(count, "message"),
                if is_small { &text } else { "" }
            )?;
        }
    }
    writeln!(out, "\n</table></div>")
}
