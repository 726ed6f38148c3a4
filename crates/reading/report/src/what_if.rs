//! Predictions as text.

use std::io;

use skewline_query::what_if::WhatIf;
use skewline_text::units::{duration, percent};

use crate::page::{Page, shortened};

pub fn write_text(all: &WhatIf, page: &mut Page) -> io::Result<()> {
    let Some(first) = all.rows.first() else {
        page.line("None of the usual changes would save even 1% of the elapsed time.")?;
        return page.gaps(&all.gaps);
    };
    let time = &all.title;
    page.paragraph(
        "",
        &format!("The {time} is {}. With a change, it would be:", duration(first.before_ns)),
    )?;
    page.line("")?;
    let room = page.room(page.width - 32);
    page.list((&all.rows, usize::MAX, "changes"), &[">elapsed", ">saved", "", "change"], |row| {
        let (difference_ns, sign) = (
            row.before_ns.abs_diff(row.after_ns),
            if row.after_ns > row.before_ns { "-" } else { "" },
        );
        let part = format!("{:>5}", format!("{sign}{}", percent(difference_ns, row.before_ns)));
        vec![
            duration(row.after_ns),
            format!("{sign}{}", duration(difference_ns)),
            part,
            shortened(&row.description, room),
        ]
    })?;
    page.line("")?;
    page.line("This assumes:")?;
    all.assumptions.iter().try_for_each(|text| page.paragraph("  - ", text))?;
    page.gaps(&all.gaps)
}
