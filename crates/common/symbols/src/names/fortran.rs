//! Fortran symbols. Each compiler has its own scheme, and all write names in lower case.

pub(crate) fn is_main_program(symbol: &str) -> bool {
    matches!(symbol, "MAIN__" | "MAIN_" | "_QQmain")
}

pub(super) fn demangle(symbol: &str, is_fortran: impl FnOnce() -> Option<bool>) -> Option<String> {
    gfortran(symbol).or_else(|| flang(symbol)).or_else(|| underscored(symbol, is_fortran))
}

/// `__module_MOD_procedure`, where the module may be followed by `.submodule`.
fn gfortran(symbol: &str) -> Option<String> {
    let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
    let module = module.split('.').next().filter(|module| is_identifier(module))?;
    Some(format!("{module}::{procedure}"))
}

/// `_Q`, then names tagged `M` (module), `S` (submodule), `F` (host) and `P` (procedure).
fn flang(symbol: &str) -> Option<String> {
    let mut rest = symbol.strip_prefix("_Q")?;
    let mut path = Vec::new();
    loop {
        let (tag, after) = rest.split_at_checked(1)?;
        let (name, after) = after.split_at(after.find(char::is_uppercase).unwrap_or(after.len()));
        match tag {
            "P" if after.is_empty() && is_identifier(name) => {
                path.push(name);
                return Some(path.join("::"));
            }
            // A main program hosts procedures under an empty name.
            "M" | "F" => path.extend(Some(name).filter(|name| !name.is_empty())),
            "S" => {}
            _ => return None,
        }
        rest = after;
    }
}

/// `procedure_`, and Intel's `module_mp_procedure_` and `host_IP_procedure_`.
fn underscored(symbol: &str, is_fortran: impl FnOnce() -> Option<bool>) -> Option<String> {
    let name = symbol.strip_suffix('_')?.replacen("_mp_", "::", 1).replace("_IP_", "::");
    // Intel's separators are evidence enough by themselves; a trailing underscore is not.
    let is_procedure =
        name.split("::").all(is_identifier) && is_fortran().unwrap_or_else(|| name.contains("::"));
    is_procedure.then_some(name)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'$'))
}
