//! Asking for counter plugins, and passing on their warnings.

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use skewline_format::plugin::{Request, WARNING_PREFIX};
use skewline_sys::signal::Blocked;

use skewline_text::warn;

pub(super) struct Plugins {
    /// The `-e` options, with those that the environment stands for.
    pub enabled: Vec<String>,
    /// What the environment asks for in vain.
    pub problems: Vec<String>,
}

impl Plugins {
    pub fn gather(enabled: &[String], disabled: &[String]) -> Result<Plugins> {
        let mut plugins = Plugins { enabled: enabled.to_vec(), problems: Vec::new() };
        if !disabled.iter().any(|name| name == "plugin") {
            plugins.add_vampirtrace();
            plugins.add_scorep();
        }
        // The program may start others in another directory.
        for text in &mut plugins.enabled {
            if let Some(Request { library, metric }) =
                Request::parse(text).filter(|request| request.library.contains('/'))
            {
                let path = std::path::absolute(library)?;
                let path = path.to_str().filter(|path| !path.contains(':')).with_context(|| {
                    format!("-e {text}: its path has a colon or is not UTF-8; use LD_LIBRARY_PATH")
                })?;
                *text = format!("plugin:{path}:{metric}");
            }
        }
        Ok(plugins)
    }

    fn add_vampirtrace(&mut self) {
        const VARIABLE: &str = "VT_PLUGIN_CNTR_METRICS";
        for item in items(VARIABLE, ":") {
            match item
                .split_once('_')
                .filter(|(name, metric)| !name.is_empty() && !metric.is_empty())
            {
                Some((name, metric)) => self.enabled.push(format!("plugin:{name}:{metric}")),
                None => self.problems.push(format!("`{item}` in {VARIABLE} is not PLUGIN_METRIC")),
            }
        }
    }

    fn add_scorep(&mut self) {
        let separators = env::var("SCOREP_METRIC_PLUGINS_SEP").unwrap_or_else(|_| ",".to_owned());
        for name in items("SCOREP_METRIC_PLUGINS", &separators) {
            let variable = format!("SCOREP_METRIC_{}", name.to_uppercase());
            let metrics = items(&variable, &separators);
            if metrics.is_empty() {
                self.problems.push(format!("the plugin `{name}` has no metrics in {variable}"));
            }
            self.enabled.extend(metrics.iter().map(|metric| format!("plugin:{name}:{metric}")));
        }
    }
}

fn items(variable: &str, separators: &str) -> Vec<String> {
    let value = env::var_os(variable).unwrap_or_default();
    let value = value.to_string_lossy();
    let all = value.split(|character| separators.contains(character));
    all.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Prints each warning that the runtime has left, unless any `skewline` of the job has before.
pub(super) fn print_warnings(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if let Some(key) = entry.file_name().to_string_lossy().strip_prefix(WARNING_PREFIX)
            && let Some(line) = fs::read(entry.path()).unwrap_or_default().strip_suffix(b"\n")
            && File::create_new(directory.join(format!(".warned-{key}"))).is_ok()
        {
            warn(String::from_utf8_lossy(line));
        }
    }
}

/// Prints warnings while `body` runs, so that a long run can still be stopped. Most come at its start.
pub(super) fn printing_warnings<T>(directory: &Path, body: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_until_the_end, end) = mpsc::channel::<()>();
        // Signals must keep coming to the thread that passes them on.
        let blocked = Blocked::all();
        scope.spawn(move || {
            let mut rest = Duration::from_millis(100);
            while end.recv_timeout(rest) == Err(RecvTimeoutError::Timeout) {
                print_warnings(directory);
                rest = (2 * rest).min(Duration::from_secs(60));
            }
        });
        drop(blocked);
        body()
    })
}
