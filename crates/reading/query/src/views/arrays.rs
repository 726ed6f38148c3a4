//! The operations of Global Arrays by array and line.

use std::cmp::Reverse;

use skewline_format::aggregate::ga::{self, FAMILY, class};

use crate::aggregates::{Values, add, latency_period};
use crate::profile::Profile;
use crate::row;
use crate::table::{Names, object};

/// What one-sided calls add up to.
#[derive(Clone, Copy)]
pub struct Traffic {
    /// Those that move data.
    pub operations: u64,
    /// Those that wait for a non-blocking one, or test it.
    pub waits: u64,
    pub bytes: u64,
    /// Held by the calling rank. `None` for an array that is dealt out in blocks.
    pub local_bytes: Option<u64>,
    pub latency_ns: u64,
}

impl Traffic {
    fn new(values: &Values, class: u32) -> Traffic {
        let value = |place: usize| values[place].max(0) as u64;
        Traffic {
            operations: value(ga::ONE_SIDED_OPS).saturating_sub(value(ga::WAITS)),
            waits: value(ga::WAITS),
            bytes: value(ga::BYTES),
            local_bytes: (class == class::IN_PATCHES).then_some(value(ga::LOCAL_BYTES)),
            latency_ns: value(ga::LATENCY),
        }
    }

    pub fn remote_bytes(self) -> Option<u64> {
        self.local_bytes.map(|local| self.bytes.saturating_sub(local))
    }

    fn cost(self) -> Reverse<(u64, u64)> {
        Reverse((self.latency_ns, self.bytes))
    }
}

row! {
    /// The calls from one line on one path.
    pub struct ArraySite<'a> {
        path: Names<'a>,
        file: Option<&'a str>,
        line: Option<u32>,
        operations: u64,
        bytes: u64,
        latency_ns: u64,
        local_bytes: Option<u64>,
        remote_bytes: Option<u64>,
        waits: u64,
        ;
        traffic: Traffic,
    }
}

impl serde::Serialize for ArraySite<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        object(self).serialize(to)
    }
}

row! {
    pub struct ArrayRow<'a> {
        name: &'a str,
        operations: u64,
        bytes: u64,
        latency_ns: u64,
        is_estimate: bool,
        local_bytes: Option<u64>,
        remote_bytes: Option<u64>,
        waits: u64,
        /// The costliest first.
        sites: Vec<ArraySite<'a>>,
        ;
        traffic: Traffic,
    }
}

/// The array with the most latency first.
pub fn arrays<'a>(profile: &'a Profile) -> Vec<ArrayRow<'a>> {
    let (mut rows, is_estimate) = (Vec::new(), latency_period(profile.run).is_some());
    for (name, subject) in profile.aggregates.subjects(&FAMILY) {
        let (mut sums, mut sites) = (Values::default(), Vec::new());
        for ((node, position), values) in
            subject.sites.iter().filter(|(_, it)| it[ga::ONE_SIDED_OPS] > 0)
        {
            add(&mut sums, *values);
            let traffic @ Traffic { operations, waits, bytes, local_bytes, latency_ns } =
                Traffic::new(values, subject.class);
            let (file, line) = position.as_ref().map(|(file, line)| (&**file, *line)).unzip();
            let (path, remote_bytes) =
                (profile.names(profile.tree.path(*node)), traffic.remote_bytes());
            sites.push(ArraySite {
                path,
                file,
                line,
                operations,
                bytes,
                latency_ns,
                local_bytes,
                remote_bytes,
                waits,
                traffic,
            });
        }
        sites.sort_by_key(|site| site.traffic.cost());
        let traffic @ Traffic { operations, waits, bytes, local_bytes, latency_ns } =
            Traffic::new(&sums, subject.class);
        let remote_bytes = traffic.remote_bytes();
        rows.push(ArrayRow {
            name,
            operations,
            bytes,
            latency_ns,
            is_estimate,
            local_bytes,
            remote_bytes,
            waits,
            sites,
            traffic,
        });
    }
    rows.sort_by_key(|row| row.traffic.cost());
    rows
}
