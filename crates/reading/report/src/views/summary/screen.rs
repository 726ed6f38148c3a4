//! What the sections of the summary share.

use std::io;

use skewline_query::Profile;
use skewline_query::summary::Summary;

use crate::page::Page;

pub(crate) struct Screen<'a, 'b> {
    pub profile: &'a Profile<'a>,
    pub summary: &'a Summary,
    pub page: &'a mut Page<'b>,
}

impl Screen<'_, '_> {
    pub fn section(&mut self, title: &str) -> io::Result<()> {
        self.page.line("")?;
        self.page.line(title)
    }
}
