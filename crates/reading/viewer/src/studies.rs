//! Answers that take a pass over a whole run. Each is worked out when it is first asked for.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use skewline_model::Selection;
use skewline_query::diff::{self, Clock, Diff, Frame, Pair, Subject};
use skewline_query::outlook::Change;
use skewline_query::source::Excerpt;
use skewline_query::what_if::WhatIf;
use skewline_query::{Profile, annotate};
use skewline_store::Run;

/// A frame with less than one part in this many of both runs is left out of the flame graph.
const FINEST_PART: u64 = 4000;

type Prediction = OnceLock<Result<Value, String>>;

pub struct Studies<'a> {
    run: &'a Run,
    /// Where the sources may have moved to.
    folders: &'a [PathBuf],
    lines: OnceLock<Profile<'a>>,
    /// By the function's name.
    predictions: Mutex<FxHashMap<String, Arc<Prediction>>>,
}

impl<'a> Studies<'a> {
    pub fn new(run: &'a Run, folders: &'a [PathBuf]) -> Studies<'a> {
        Studies { run, folders, lines: OnceLock::new(), predictions: Mutex::default() }
    }

    /// A function's lines with their figures, by file. The page can name no file itself.
    pub fn source(&self, name: &str) -> Value {
        let profile = self.lines.get_or_init(|| annotate::profile(self.run, &Selection::default()));
        let file = |listing: &annotate::Listing| {
            let Excerpt { path, warning, lines, .. } =
                Excerpt::new(self.run, listing, self.folders);
            let lines = lines.into_iter().map(|(number, text)| {
                json!({ "number": number, "text": text, "margin": listing.margins.get(&number) })
            });
            let function = &self.run.functions[listing.function].name;
            json!({ "function": function, "path": path.to_string_lossy(), "warning": warning, "lines": Vec::from_iter(lines) })
        };
        annotate::listings_near(profile, name).iter().map(file).collect()
    }

    /// What the run would take if the function were twice as fast, or evenly spread.
    pub fn what_if(&self, name: &str) -> Result<Value, String> {
        let predict = || {
            let mut named = self.run.functions.iter().filter(|it| it.1.name == name);
            let is_work = named.all(|(_, it)| !it.is_mpi() && !it.is_synchronisation());
            let balance = is_work.then(|| Change::Balance(name.to_owned()));
            let changes =
                Vec::from_iter([Change::Faster(name.to_owned(), 2.0)].into_iter().chain(balance));
            let WhatIf { rows, title, assumptions, .. } =
                WhatIf::new(self.run, &Selection::default(), &changes)?;
            let rows = rows.iter().map(|it| {
                json!({ "change": it.description, "before_ns": it.before_ns, "after_ns": it.after_ns })
            });
            Ok(json!({ "title": title, "rows": Vec::from_iter(rows), "assumptions": assumptions }))
        };
        let mut all = self.predictions.lock().expect("no thread panics with the lock");
        let cell = Arc::clone(all.entry(name.to_owned()).or_default());
        drop(all);
        cell.get_or_init(predict).clone()
    }
}

/// What `skewline diff` says, and the two call trees as one.
pub fn comparison(runs: Pair<&Run>) -> Value {
    let diff = Diff::new(runs.map(Diff::profile).each_ref(), false);
    let name = |function| &diff.functions[function].name;
    let graph = |times: fn(&Frame) -> (Pair<u64>, bool)| {
        let outermost = diff.frames.iter().filter(|it| it.parent.0 == 0).flat_map(|it| times(it).0);
        let least_ns = outermost.fold(0, u64::saturating_add) / FINEST_PART;
        let shown = diff.frames.iter().filter(|it| times(it).0.iter().any(|&ns| ns > least_ns));
        Value::from_iter(shown.map(|it| {
            let ((times_ns, is_changed), name) = (times(it), name(it.function));
            json!({ "path": it.node.0, "parent": it.parent.0, "name": name, "times_ns": times_ns, "is_changed": is_changed })
        }))
    };
    // A function's row says no more than that of its only path that changed.
    let is_repeated = |it: &&diff::Change| {
        let is_its_path = |other: &diff::Change| {
            other.subject == Subject::Path
                && other.path.last() == it.path.last()
                && other.size_ns() > it.size_ns() / 10 * 9
        };
        it.subject == Subject::Function && diff.changes.iter().any(is_its_path)
    };
    let changes = diff.changes.iter().filter(|it| !is_repeated(it)).map(|it| {
        let kind = match (it.subject, it.clock) {
            (Subject::Wait(kind), _) => format!("waiting ({kind})"),
            (_, Clock::Cpu) => "CPU time".to_owned(),
            (_, Clock::Elapsed) => "elapsed".to_owned(),
        };
        let path = Vec::from_iter(it.path.iter().map(|&function| name(function)));
        json!({ "path": path, "kind": kind, "times_ns": it.time_ns })
    });
    let is_sampled = diff.totals.iter().all(|it| it.cpu_ns.is_some_and(|ns| ns > 0));
    json!({
        "elapsed_ns": diff.totals.each_ref().map(|it| it.elapsed_ns),
        "cpu": if is_sampled { graph(|it| (it.cpu_ns, it.is_changed[0])) } else { json!([]) },
        "timed": graph(|it| (it.timed_ns, it.is_changed[1])),
        "changes": Vec::from_iter(changes),
        "gaps": Vec::from_iter(diff.gaps.iter().map(|gap| gap.message)),
    })
}
