//! OpenACC's events by call path, queue, and variable or kernel.

use std::io;

use skewline_query::{Profile, views};
use skewline_text::units::{count, duration, size};

use crate::page::{self, Page, shortened};

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = views::openacc(profile);
    if rows.is_empty() {
        return page.line("The run has no OpenACC events.");
    }
    let (object_room, path_room) = (page.room(16), page.room(page.width.saturating_sub(52)));
    page.list(
        (&rows, 40, "events"),
        &[">time", ">calls", ">bytes", ">queue", "object", "event"],
        |row| {
            let queue =
                |queue: i64| if queue == -1 { "default".to_owned() } else { queue.to_string() };
            vec![
                duration(row.total_ns),
                count(row.calls),
                row.bytes.map(size).unwrap_or_default(),
                row.queue.map(queue).unwrap_or_default(),
                shortened(row.object.unwrap_or_default(), object_room),
                page::path(&row.path, &profile.run.functions, path_room),
            ]
        },
    )
}
