//! C++ symbols in the Itanium encoding.

use cpp_demangle::{DemangleOptions, Symbol};

use super::Name;

pub(super) fn demangle(symbol: &str) -> Option<Name> {
    // Without this prefix the demangler would take the C function `i` for the type `int`.
    let encoding = symbol.strip_prefix("_Z")?;
    let Some(target) = thunk_target(encoding) else { return demangle_function(symbol) };
    let Name { name, signature } = demangle_function(&format!("_Z{target}"))?;
    Some(Name { name: format!("thunk to {name}"), signature: format!("thunk to {signature}") })
}

fn demangle_function(symbol: &str) -> Option<Name> {
    let options = DemangleOptions::new().no_return_type();
    let signature = Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()?;
    Some(Name { name: without_abi_tags(without_parameters(&signature)), signature })
}

/// Skips the one (`Th`) or two (`Tv`) offsets by which a thunk adjusts `this`.
fn thunk_target(encoding: &str) -> Option<&str> {
    let offsets = match encoding.get(..2)? {
        "Th" => 1,
        "Tv" => 2,
        _ => return None,
    };
    encoding.splitn(offsets + 1, '_').nth(offsets)
}

/// Cuts the last parameter list and the qualifiers after it, which spares a second demangling.
fn without_parameters(signature: &str) -> &str {
    let unqualified = signature.trim_end_matches(|c: char| c.is_lowercase() || " &".contains(c));
    if !unqualified.ends_with(')') {
        return signature;
    }
    let mut depth = 0;
    let opening = unqualified.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    opening.map_or(signature, |at| &signature[..at])
}

fn without_abi_tags(name: &str) -> String {
    let mut parts = name.split("[abi:");
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.split_once(']').map_or(part, |(_, rest)| rest))).collect()
}
