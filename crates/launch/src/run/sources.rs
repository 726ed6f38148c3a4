//! From `-e` and `-x` to the requests that the runtime gets.

use anyhow::{Result, bail, ensure};

use crate::runtime::Catalog;

fn name_of(request: &str) -> &str {
    skewline_format::manifest::split_request(request).0
}

/// What a request is about: a source, or one of the things that it can be asked for.
fn subject_of(request: &str) -> &str {
    // A plugin's metric may be any text.
    if name_of(request) == "plugin" {
        return request;
    }
    request.rsplit_once('@').map_or(request, |(subject, _)| subject)
}

/// The last `-e` about a subject holds.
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
    let is_last = |&(index, request): &(usize, &String)| {
        enabled[index + 1..].iter().all(|later| subject_of(later) != subject_of(request))
    };
    let requests = wanted.flat_map(|source| {
        let given = enabled.iter().enumerate().filter(is_last).map(|(_, request)| request);
        let own: Vec<_> =
            given.filter(|request| name_of(request) == source.name).cloned().collect();
        if own.is_empty() && source.is_default { vec![source.name.clone()] } else { own }
    });
    Ok(requests.collect())
}
