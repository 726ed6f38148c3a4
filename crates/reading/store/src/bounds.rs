//! How the cost of a run was bounded, and what it was.

use serde::{Deserialize, Serialize};
use skewline_format::bounds::{DEFAULT_HOT_CALLS, DEFAULT_HOT_NS};
use skewline_format::manifest;
use skewline_format::record::Record;

use crate::Directory;
use crate::disk::Chunk;

/// What the manifest says.
#[derive(Clone, Copy)]
pub struct Settings {
    /// With `--keep-all`, these two are the defaults.
    pub hot_calls: u64,
    pub hot_ns: u64,
    /// How long a timer's interrupt stops a thread; 0 if that is not known.
    pub interrupt_ns: u64,
}

impl Settings {
    pub(crate) fn of(directory: &Directory) -> Settings {
        let number = |key| directory.values(key).first()?.parse().ok();
        Settings {
            hot_calls: number(manifest::HOT_CALLS).unwrap_or(DEFAULT_HOT_CALLS),
            hot_ns: number(manifest::HOT_NS).unwrap_or(DEFAULT_HOT_NS),
            interrupt_ns: number(manifest::INTERRUPT_NS).unwrap_or(0),
        }
    }
}

/// A process's.
#[derive(Default, Serialize, Deserialize)]
pub struct Bounds {
    /// The counts streams of all threads; it may hold bundles.
    #[serde(with = "crate::portable::last_chunk")]
    pub counts: Vec<Chunk>,
    pub timeline_end: Option<TimelineEnd>,
    pub costs: Option<Costs>,
    /// The regions whose polls were not all timed.
    pub estimated: Vec<u32>,
    /// All that its threads were seen to use, after the timeline's end too.
    pub cpu_ns: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TimelineEnd {
    pub ticks: u64,
    pub limit_bytes: u64,
    /// The limit is the process's, and not the run's.
    pub is_own: bool,
    /// Samples and the times of wrapped calls cover the rest, and tails its last moments.
    pub goes_on: bool,
}

/// As in the record.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Costs {
    pub event_ticks: u64,
    pub count_ticks: u64,
    pub file_ticks: u64,
    pub sample_ticks: u64,
    pub skipped_samples: u64,
}

impl Bounds {
    pub(crate) fn define(&mut self, record: Record) {
        match record {
            Record::TimelineEnd { ticks, limit_bytes, is_own, goes_on } => {
                self.timeline_end = Some(TimelineEnd {
                    ticks,
                    limit_bytes,
                    is_own: is_own != 0,
                    goes_on: goes_on != 0,
                })
            }
            Record::Costs {
                event_ticks,
                count_ticks,
                file_ticks,
                sample_ticks,
                skipped_samples,
            } => {
                self.costs = Some(Costs {
                    event_ticks,
                    count_ticks,
                    file_ticks,
                    sample_ticks,
                    skipped_samples,
                })
            }
            Record::Estimated { region } => self.estimated.push(region),
            _ => {}
        }
    }

    /// The timeline's end, if more than counts were recorded after it.
    pub fn tail_ticks(&self) -> Option<u64> {
        self.timeline_end.filter(|end| end.goes_on).map(|end| end.ticks)
    }

    /// As the next, for samples.
    pub fn within_samples(&self, ticks: u64) -> u64 {
        self.tail_ticks().map_or(self.within_timeline(ticks), |_| ticks)
    }

    /// `ticks`, or the timeline's end if that is earlier.
    pub fn within_timeline(&self, ticks: u64) -> u64 {
        self.timeline_end.map_or(ticks, |end| end.ticks.min(ticks))
    }
}
