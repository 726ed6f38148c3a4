//! One set of functions for two runs, which may be of different builds.
//!
//! Modules, files and lines take no part, since a rebuild may change them all. A name that holds a
//! place or parameters keeps them only if both runs have it so.

use rustc_hash::{FxHashMap, FxHashSet};
use skewline_store::{Function, FunctionId, Functions};

use super::change::Pair;

pub(super) struct Names {
    pub functions: Functions,
    /// By each run's own ids.
    joint: Pair<Vec<FunctionId>>,
}

impl Names {
    pub fn new(runs: Pair<&Functions>) -> Names {
        let names: Pair<FxHashSet<&str>> =
            runs.map(|run| run.iter().map(|(_, function)| function.name.as_str()).collect());
        let modules: Pair<FxHashSet<&str>> = runs
            .map(|run| run.iter().filter_map(|(_, function)| function.module.as_deref()).collect());
        let (mut functions, mut ids) = (Functions::default(), FxHashMap::default());
        let joint = [0, 1].map(|side| {
            let join = |(_, function): (_, &Function)| {
                let name = match names[1 - side].contains(function.name.as_str()) {
                    true => function.name.clone(),
                    false => lasting_name(function, &names[1 - side], &modules[1 - side]),
                };
                *ids.entry((name, function.is_annotation()))
                    .or_insert_with_key(|(name, _)| functions.intern_name(name, function))
            };
            runs[side].iter().map(join).collect()
        });
        Names { functions, joint }
    }

    pub fn joint(&self, side: usize, function: FunctionId) -> FunctionId {
        self.joint[side][function.0 as usize]
    }
}

/// For a function whose name the other run lacks. The sets are the other run's.
fn lasting_name(function: &Function, names: &FxHashSet<&str>, modules: &FxHashSet<&str>) -> String {
    let name = function.name.as_str();
    if function.is_annotation() {
        return name.to_owned();
    }
    if let Some((module, _)) = name.rsplit_once("+0x") {
        return match modules.contains(module) {
            true => format!("[unnamed code in {module}]"),
            false => "[unnamed code]".to_owned(),
        };
    }
    if let Some((construct, _)) = name.split_once(" @") {
        return construct.to_owned();
    }
    // A run shows parameters only if it has seen several overloads.
    let without_parameters = name.match_indices('(').map(|(end, _)| &name[..end]);
    without_parameters.rev().find(|plain| names.contains(plain)).unwrap_or(name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_and_parameters_that_differ_are_dropped() {
        let (names, modules) = (FxHashSet::from_iter(["Grid::at"]), FxHashSet::from_iter(["lmp"]));
        for (name, lasting) in [
            ("lmp+0x11b0", "[unnamed code in lmp]"),
            ("lmp-old+0x11b0", "[unnamed code]"),
            ("omp parallel @heat.c:12", "omp parallel"),
            ("Grid::at(unsigned long) const", "Grid::at"),
            ("Grid::fill(double)", "Grid::fill(double)"),
        ] {
            let function = Function { name: name.to_owned(), ..Function::default() };
            assert_eq!(lasting_name(&function, &names, &modules), lasting);
        }
    }
}
