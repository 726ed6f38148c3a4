//! Turns symbols into names for people.

mod clones;
mod cpp;
mod fortran;

pub(crate) use clones::original;
pub(crate) use fortran::is_main_program;

pub(crate) struct Name {
    pub name: String,
    pub signature: String,
}

impl Name {
    /// A name that is its own signature, as in every language but C++.
    pub(crate) fn plain(name: String) -> Name {
        Name { signature: name.clone(), name }
    }

    pub(crate) fn with_suffix(self, suffix: &str) -> Name {
        Name { name: self.name + suffix, signature: self.signature + suffix }
    }
}

/// Whether a symbol starts as those of C++ and Rust do.
pub(crate) fn is_encoded(symbol: &[u8]) -> bool {
    matches!(symbol, [b'_', b'Z' | b'R', ..])
}

/// Names a symbol from which [`original`] has removed the clone suffixes.
///
/// `is_fortran` is asked only about a symbol that could be either C or Fortran, as the answer
/// may take reading DWARF. It gives `None` if it cannot tell.
pub(crate) fn demangle(symbol: &str, is_fortran: impl FnOnce() -> Option<bool>) -> Name {
    // Rust goes first because its legacy symbols are valid C++ ones too.
    if is_encoded(symbol.as_bytes())
        && let Some(name) = demangle_rust(symbol)
    {
        return Name::plain(name);
    }
    // What follows a dot, such as `._omp_fn.0`, marks a function of its own and stays. The one
    // dot that is part of a name comes before gfortran's `_MOD_`, between module and submodule.
    let skipped = symbol.find("_MOD_").unwrap_or(0);
    let dot = symbol[skipped..].find('.').map_or(symbol.len(), |at| skipped + at);
    let (base, suffix) = symbol.split_at(dot);
    let name = cpp::demangle(base).or_else(|| fortran::demangle(base, is_fortran).map(Name::plain));
    name.map_or_else(|| Name::plain(symbol.to_owned()), |name| name.with_suffix(suffix))
}

fn demangle_rust(symbol: &str) -> Option<String> {
    let demangled = rustc_demangle::try_demangle(symbol).ok()?;
    Some(format!("{demangled:#}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_of(symbol: &str, is_fortran: Option<bool>) -> Name {
        demangle(original(symbol), || is_fortran)
    }

    #[test]
    fn cpp_names_lose_parameters_and_return_types() {
        for (symbol, name, signature) in [
            ("_ZN2ns4Pair7computeEii", "ns::Pair::compute", "ns::Pair::compute(int, int)"),
            ("_ZNK4Grid2atEm.isra.0.cold", "Grid::at", "Grid::at(unsigned long) const"),
            ("_Z5twiceIdET_S0_", "twice<double>", "twice<double>(double)"),
            ("_ZN4GridC2Ev", "Grid::Grid", "Grid::Grid()"),
            ("_ZN4GridD4Ev", "Grid::~Grid", "Grid::~Grid()"),
            ("_ZNKR4GridclEi", "Grid::operator()", "Grid::operator()(int) const &"),
            ("_Z4nameB5cxx11v", "name", "name[abi:cxx11]()"),
            ("_Z4callPFviE", "call", "call(void (*)(int))"),
            ("_Z4stepi._omp_fn.1", "step._omp_fn.1", "step(int)._omp_fn.1"),
            ("_ZThn16_N1B1fEi", "thunk to B::f", "thunk to B::f(int)"),
            ("_ZTv0_n24_N1BD1Ev", "thunk to B::~B", "thunk to B::~B()"),
            (
                "_ZZ3runiENKUldE_clEd",
                "run(int)::{lambda(double)#1}::operator()",
                "run(int)::{lambda(double)#1}::operator()(double) const",
            ),
        ] {
            let found = name_of(symbol, None);
            assert_eq!((found.name.as_str(), found.signature.as_str()), (name, signature));
        }
    }

    #[test]
    fn other_names_are_their_own_signatures() {
        for (symbol, is_fortran, name) in [
            ("sum.constprop.0.isra.0", None, "sum"),
            ("sum.part.0.lto_priv.0", None, "sum"),
            ("sum.cold.1", None, "sum"),
            ("sum.__uniq.1234.llvm.56", None, "sum"),
            ("nested.3", None, "nested"),
            ("main._omp_fn.0", None, "main._omp_fn.0"),
            ("main._omp_fn.0.cold", None, "main._omp_fn.0"),
            (".omp_outlined..2", None, ".omp_outlined..2"),
            ("_Znonsense", None, "_Znonsense"),
            ("i", None, "i"),
            ("_ZN4demo4work17h0123456789abcdefE.llvm.987", None, "demo::work"),
            ("_RNvCs1234_4demo4work", None, "demo::work"),
            ("__grid_MOD_sweep", None, "grid::sweep"),
            ("__grid.impl_MOD_sweep", None, "grid::sweep"),
            ("__grid_MOD_sweep._omp_fn.0", None, "grid::sweep._omp_fn.0"),
            ("grid_mp_sweep_", None, "grid::sweep"),
            ("grid_mp_sweep_", Some(false), "grid_mp_sweep_"),
            ("grid_mp_sweep_IP_row_", None, "grid::sweep::row"),
            ("_QMgridPsweep", None, "grid::sweep"),
            ("_QMgridSimplFsweepProw", None, "grid::sweep::row"),
            ("_QPsolve", None, "solve"),
            ("solve_", Some(true), "solve"),
            ("solve_", Some(false), "solve_"),
            ("solve_", None, "solve_"),
            ("MAIN__", Some(true), "MAIN__"),
        ] {
            let found = name_of(symbol, is_fortran);
            assert_eq!((found.name.as_str(), found.signature.as_str()), (name, name));
        }
    }
}
