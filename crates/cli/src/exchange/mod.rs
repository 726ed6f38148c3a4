//! `skewline export` and `skewline import`.

pub mod export;
pub mod import;
mod staging;
mod watch;

use skewline_store::Gaps;

fn warn_of(gaps: &Gaps) {
    gaps.iter().for_each(skewline_text::warn);
}
