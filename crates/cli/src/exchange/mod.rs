//! `skewline export` and `skewline import`.

pub mod export;
pub mod import;
mod staging;
mod watch;

use skewline_store::Gaps;
use skewline_text::units::count;

fn warn_of(gaps: &Gaps) {
    for gap in gaps.iter() {
        let is_counted = gap.count == 1 || gap.message.contains(&count(gap.count));
        let times = if is_counted { String::new() } else { format!(" (×{})", count(gap.count)) };
        skewline_text::warn(format_args!("{}: {}{times}", gap.kind, gap.message));
    }
}
