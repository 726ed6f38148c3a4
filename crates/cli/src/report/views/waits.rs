//! Who waits for whom: ranks and threads in one list.

use std::cmp::Reverse;
use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::units::{counted, duration};
use skewline_store::FunctionId;

use super::{names, who};
use crate::report::table::Table;
use crate::report::text::{self, Page};

const DEVICE: &str = "device";

/// A thread, and the path that it is on.
struct Party<'a> {
    rank: Option<u32>,
    thread: u32,
    path: &'a [FunctionId],
}

struct Row<'a> {
    kind: &'static str,
    pid: u32,
    waiter: Party<'a>,
    cause: Option<Party<'a>>,
    wait_ns: u64,
    count: u64,
}

fn rows<'a>(profile: &'a Profile) -> Vec<Row<'a>> {
    let of_ranks = profile.communication.iter().flat_map(|all| &all.waits).map(|wait| Row {
        kind: wait.kind.name(),
        pid: wait.pid,
        waiter: Party { rank: Some(wait.rank), thread: wait.thread, path: &wait.path },
        cause: Some(Party {
            rank: Some(wait.cause_rank),
            thread: wait.cause_thread,
            path: &wait.cause_path,
        }),
        wait_ns: wait.wait_ns,
        count: wait.count,
    });
    let of_threads = profile.synchronisation.waits.iter().map(|wait| {
        let rank = wait.process.rank;
        Row {
            kind: wait.kind.name(),
            pid: wait.process.pid,
            waiter: Party { rank, thread: wait.thread.number, path: &wait.path },
            cause: wait.cause.map(|cause| Party {
                rank,
                thread: cause.number,
                path: &wait.cause_path,
            }),
            wait_ns: wait.wait_ns,
            count: wait.count,
        }
    });
    let for_devices = profile.gpu.waits.iter().map(|wait| {
        let rank = wait.process.rank;
        Row {
            kind: DEVICE,
            pid: wait.process.pid,
            waiter: Party { rank, thread: wait.thread.number, path: &wait.path },
            cause: wait.cause.as_ref().map(|(cause, path)| Party {
                rank,
                thread: cause.number,
                path,
            }),
            wait_ns: wait.wait_ns,
            count: wait.count,
        }
    });
    let mut rows: Vec<Row> = of_ranks.chain(of_threads).chain(for_devices).collect();
    rows.sort_by_key(|row| Reverse(row.wait_ns));
    rows
}

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    const COLUMNS: [&str; 10] = [
        "kind",
        "rank",
        "thread",
        "path",
        "wait_ns",
        "cause_rank",
        "cause_thread",
        "cause_path",
        "count",
        "pid",
    ];
    let functions = &profile.run.functions;
    let row = |Row { kind, pid, waiter, cause, wait_ns, count }| {
        json!([
            kind,
            waiter.rank,
            waiter.thread,
            names(waiter.path, functions),
            wait_ns,
            cause.as_ref().and_then(|cause| cause.rank),
            cause.as_ref().map(|cause| cause.thread),
            cause.map(|cause| names(cause.path, functions)),
            count,
            pid
        ])
    };
    Table::new(&COLUMNS, rows(profile).into_iter().map(row))
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = rows(profile);
    if rows.is_empty() {
        return page.line("No rank or thread waited for another.");
    }
    let shown = page.limit(rows.len(), 10);
    for Row { kind, pid, waiter, cause, wait_ns, count } in &rows[..shown] {
        let name = |party: &Party| match cause {
            Some(cause) if cause.rank == waiter.rank && !std::ptr::eq(party, waiter) => {
                who(None, party.thread)
            }
            _ => who(party.rank, party.thread),
        };
        let is_plain = waiter.rank.is_some() || profile.run.processes.len() == 1;
        page.line(format!(
            "{:>9}  {}{} waits for {}: {kind}, {}",
            duration(*wait_ns),
            if is_plain { String::new() } else { format!("pid {pid} ") },
            name(waiter),
            match cause {
                _ if *kind == DEVICE => "the GPU".to_owned(),
                Some(cause) => name(cause),
                None => "an unknown thread".to_owned(),
            },
            counted(*count, "time")
        ))?;
        for (lead, party) in [("in", Some(waiter)), ("meanwhile", cause.as_ref())] {
            if let Some(party) = party {
                let path = text::path(party.path, &profile.run.functions, page.path_room());
                page.paragraph(&format!("{lead:>20} "), &path)?;
            }
        }
    }
    page.note_hidden(rows.len() - shown, "waits")
}
