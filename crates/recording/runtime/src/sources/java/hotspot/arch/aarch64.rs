//! HotSpot lays its frames out in another way on aarch64, which is not read.

use skewline_unwind::Cursor;

use super::{Jvm, Layout, Place};

/// Why Java's frames are not read on this processor.
pub const LIMIT: Option<&str> =
    Some("Java's frames are not read on aarch64, so Java code has no names");

pub fn walk(
    _: &Layout,
    _: &mut Cursor,
    _: impl FnMut(&mut Jvm, Place) -> Option<()>,
) -> Option<()> {
    None
}
