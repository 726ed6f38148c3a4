//! From `-e` and `-x` to the requests that the runtime gets.

use anyhow::{Result, bail, ensure};

use crate::runtime::Catalog;

fn name_of(request: &str) -> &str {
    request.split(['@', ':']).next().unwrap_or_default()
}

/// The last `-e` for a source holds.
pub(super) fn requests(
    catalog: &Catalog,
    enabled: &[String],
    disabled: &[String],
) -> Result<Vec<String>> {
    let sources = catalog.sources();
    let names: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
    let mut given =
        enabled.iter().map(|request| name_of(request)).chain(disabled.iter().map(String::as_str));
    if let Some(name) = given.find(|name| !names.contains(name)) {
        bail!("unknown source `{name}`; the sources are {}", names.join(", "));
    }
    for request in enabled {
        let name = name_of(request);
        ensure!(
            !disabled.iter().any(|other| other == name),
            "`{name}` is both enabled and disabled"
        );
        catalog.check(request)?;
    }
    let wanted = sources.iter().filter(|source| !disabled.contains(&source.name));
    let requests = wanted.filter_map(|source| {
        let configured = enabled.iter().rfind(|request| name_of(request) == source.name);
        configured.or(source.is_default.then_some(&source.name)).cloned()
    });
    Ok(requests.collect())
}
