//! Folded stacks, from which flame graphs are drawn: a line for each call path.

use std::io::{self, Write};

use skewline_query::Profile;
use skewline_query::summary::Basis;

/// Each line ends in the nanoseconds of its path, without callees.
pub fn write(profile: &Profile, basis: Basis, out: &mut dyn Write) -> io::Result<()> {
    let (tree, functions) = (&profile.tree, &profile.run.functions);
    // The format has no escapes.
    let plain = |character: char| match character {
        ';' => ':',
        _ if character.is_control() => ' ',
        _ => character,
    };
    let (mut path, mut ends) = (String::new(), Vec::new());
    for (node, depth) in tree.in_order(&tree.totals(), functions) {
        ends.truncate(depth);
        path.truncate(ends.last().copied().unwrap_or(0));
        path.extend((depth > 0).then_some(';'));
        path.extend(functions[tree[node].function].name.chars().map(plain));
        ends.push(path.len());
        match basis.ns(tree[node].own) {
            0 => {}
            ns => writeln!(out, "{path} {ns}")?,
        }
    }
    Ok(())
}
