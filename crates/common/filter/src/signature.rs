//! Reconciles the two ways to write a C++ function.
//!
//! GCC tells Score-P `double Grid::at(const Cell&, int)`, where a demangler writes
//! `Grid::at(Cell const&, int)`.

/// Rewrites a pattern that has a parameter list as a demangler would, and without spaces.
pub(crate) fn normalise_pattern(pattern: &str) -> Option<String> {
    let pattern = pattern.replace("\\ ", " ");
    let parameters = pattern.find('(')?;
    let pattern = &pattern[name_start(&pattern[..parameters])..];
    Some(move_const_behind_types(pattern).replace(' ', ""))
}

/// Where the name begins, after any return type.
fn name_start(head: &str) -> usize {
    // `operator new` has a space of its own.
    let head = head.find("operator").map_or(head, |at| &head[..at + 1]);
    let mut depth = 0;
    let mut start = 0;
    for (at, c) in head.char_indices() {
        match c {
            '<' => depth += 1,
            '>' => depth -= 1,
            // Dropping the type from `void *(int)` would widen the pattern to every function.
            ' ' if depth == 0 && head[at + 1..].starts_with(is_name_char) => start = at + 1,
            _ => {}
        }
    }
    start
}

fn move_const_behind_types(pattern: &str) -> String {
    let mut moved = String::new();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once("const ") {
        moved.push_str(before);
        let leads_type = before.trim_end().ends_with(['(', ',']);
        let (type_name, after) = after.split_at(if leads_type { type_length(after) } else { 0 });
        moved.push_str(type_name);
        moved.push_str("const");
        rest = after;
    }
    moved + rest
}

fn type_length(text: &str) -> usize {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth <= 0 && !(is_name_char(c) || matches!(c, ' ' | ':' | '>'))
    });
    end.unwrap_or(text.len())
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
