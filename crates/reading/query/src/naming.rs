//! From the name that a user gives to the functions that have it.

use std::collections::BTreeSet;

use skewline_store::{FunctionId, Functions};

pub(crate) fn having(functions: &Functions, name: &str) -> Vec<FunctionId> {
    functions.iter().filter(|(_, function)| function.name == name).map(|(id, _)| id).collect()
}

/// Reports leave out namespaces and template arguments, so a user may too. The error names the nearest match.
pub(crate) fn whole_name(functions: &Functions, given: &str) -> Result<String, String> {
    let all = BTreeSet::from_iter(
        functions.iter().filter(|it| !it.0.is_stand_in()).map(|it| it.1.name.as_str()),
    );
    let ends_so = |name: &str| {
        name.strip_suffix(given)
            .is_some_and(|outer| outer.is_empty() || outer.ends_with("::") || outer.ends_with('.'))
    };
    let is_ending = |name: &&str| {
        let short = skewline_text::without_arguments(name, 1, 1);
        ends_so(name) || ends_so(&short) || ends_so(&short.replace("<…>", ""))
    };
    match Vec::from_iter(all.iter().copied().filter(is_ending))[..] {
        _ if all.contains(given) => Ok(given.to_owned()),
        [only] => Ok(only.to_owned()),
        [first, second, ..] => Err(format!(
            "several functions are called {given}, such as {first} and {second}; give the whole name"
        )),
        [] => {
            let likeness = |name: &str| {
                let endings = name.match_indices("::").map(|(at, _)| &name[at + 2..]).chain([name]);
                endings
                    .map(|it| {
                        strsim::normalized_damerau_levenshtein(
                            &it.to_lowercase(),
                            &given.to_lowercase(),
                        )
                    })
                    .fold(0.0, f64::max)
            };
            let nearest = all
                .into_iter()
                .map(|name| (likeness(name), name))
                .max_by(|first, second| first.0.total_cmp(&second.0));
            let hint = nearest.map(|it| format!("; the nearest is {}", it.1)).unwrap_or_default();
            Err(format!("the run has no function or region {given}{hint}"))
        }
    }
}
