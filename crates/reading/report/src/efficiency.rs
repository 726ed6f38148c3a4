//! The efficiencies as a tree, with the poor ones marked.

use std::io;

use skewline_query::outlook::Factors;

use crate::page::Page;

/// Each factor's depth in the tree, its name, and its value in each column.
pub(crate) type Row = (usize, &'static str, Vec<Option<f64>>);

pub(crate) fn rows(columns: &[Option<Factors>]) -> Vec<Row> {
    let row = |(index, (depth, name))| {
        (depth, name, columns.iter().map(|it| it.and_then(|it| it.get(index))).collect())
    };
    let all = Factors::NAMES.into_iter().enumerate().map(row);
    all.filter(|row: &Row| row.2.iter().any(Option::is_some)).collect()
}

/// `above` has further rows for the top.
pub(crate) fn write(
    headings: &[String],
    mut above: Vec<Vec<String>>,
    rows: &[Row],
    page: &mut Page,
) -> io::Result<()> {
    let goes_on = |index: usize, depth: usize| {
        rows[index + 1..].iter().take_while(|it| it.0 >= depth).any(|it| it.0 == depth)
    };
    for (index, (depth, name, values)) in rows.iter().enumerate() {
        let branch = |level| match (level == *depth, goes_on(index, level)) {
            (true, true) => "├ ",
            (true, false) => "└ ",
            (false, true) => "│ ",
            (false, false) => "  ",
        };
        let cell = |value: &Option<f64>| {
            value
                .map(|it| {
                    format!(
                        "{:.0}% {}",
                        100.0 * it,
                        if Factors::is_poor(it) { "poor" } else { "    " }
                    )
                })
                .unwrap_or_default()
        };
        above.push(
            [format!("  {}{name}", String::from_iter((1..=*depth).map(branch)))]
                .into_iter()
                .chain(values.iter().map(cell))
                .collect(),
        );
    }
    let headings = Vec::from_iter(
        headings
            .iter()
            .enumerate()
            .map(|(index, it)| if index == 0 { it.clone() } else { format!(">{it}     ") }),
    );
    page.grid(&Vec::from_iter(headings.iter().map(String::as_str)), &above)
}
