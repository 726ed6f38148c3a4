//! A counter as the command hands it to the runtime, which looks up no names.
//!
//! The manifest's line is `PERIOD UNIT PARTS NAME`. `PERIOD` is 0 for a counter that is read and
//! not sampled, `UNIT` may be empty, and `PARTS` are separated by `;`.

use core::fmt;

/// No run has more counters, nor all of them together more parts.
pub const MAX_PARTS: usize = 16;

/// A counter is the sum of its parts, each times its `factor`. The fields from `kind` on are for
/// `perf_event_attr`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Part {
    pub factor: i64,
    /// Parts that are read and have the same number here share one of the kernel's counters.
    pub place: u32,
    /// On a processor with several kinds of core, the PMU of the only kind on which it counts; else 0.
    pub cores: u32,
    pub kind: u32,
    pub config: [u64; 3],
    pub breakpoint_kind: u32,
    pub excludes_user: bool,
    pub excludes_kernel: bool,
}

impl fmt::Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Part {
            factor,
            place,
            cores,
            kind,
            config: [first, second, third],
            breakpoint_kind,
            ..
        } = self;
        let [user, kernel] = [self.excludes_user, self.excludes_kernel].map(u8::from);
        write!(
            out,
            "{factor},{place},{cores},{kind},{first},{second},{third},{breakpoint_kind},{user},{kernel}"
        )
    }
}

impl Part {
    fn parse(text: &str) -> Option<Part> {
        let mut fields = text.split(',');
        let factor = fields.next()?.parse().ok()?;
        let mut number = || fields.next()?.parse::<u64>().ok();
        Some(Part {
            factor,
            place: number()? as u32,
            cores: number()? as u32,
            kind: number()? as u32,
            config: [number()?, number()?, number()?],
            breakpoint_kind: number()? as u32,
            excludes_user: number()? != 0,
            excludes_kernel: number()? != 0,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub period: u64,
    pub unit: &'a str,
    pub parts: &'a str,
    pub name: &'a str,
}

impl fmt::Display for Request<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {} {}", self.period, self.unit, self.parts, self.name)
    }
}

impl<'a> Request<'a> {
    pub fn parse(line: &'a str) -> Option<Request<'a>> {
        let mut fields = line.splitn(4, ' ');
        Some(Request {
            period: fields.next()?.parse().ok()?,
            unit: fields.next()?,
            parts: fields.next()?,
            name: fields.next()?,
        })
    }

    pub fn parts(self) -> impl Iterator<Item = Part> {
        self.parts.split(';').filter_map(Part::parse)
    }
}
