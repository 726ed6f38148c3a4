//! What a process has defined through annotations and plugins.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skewline_format::annotation::scope;
use skewline_format::record::Record;

use crate::disk::Chunk;
use crate::{Gaps, text};

/// A counter whose values come from the program or a plugin. Equal ones of different processes are
/// the same counter. The numbers are those of [`skewline_format::annotation`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Series {
    pub group: String,
    pub name: String,
    pub unit: String,
    pub scope: u32,
    pub flags: u32,
    pub exponent: i64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Annotations {
    /// By id.
    pub series: BTreeMap<u32, Series>,
    /// The chunks of the definitions stream, which also hold values. Empty without any series.
    #[serde(skip)]
    pub chunks: Vec<Chunk>,
}

impl Series {
    /// Whether it is about more than the process that reads it.
    pub fn is_shared(&self) -> bool {
        self.scope >= scope::HOST
    }
}

impl Annotations {
    pub(crate) fn define(&mut self, record: Record, gaps: &mut Gaps) {
        match record {
            Record::Series { id, name, unit, group, flags, scope, exponent } => {
                let [name, unit, group] = [name, unit, group].map(text);
                self.series.insert(id, Series { group, name, unit, scope, flags, exponent });
            }
            Record::Pause { is_paused: 1.., .. } => gaps.add(
                "paused",
                1,
                "the program paused recording: its samples there are under [paused], calls that \
                 were open count that time as their own, and MPI calls are complete",
            ),
            _ => {}
        }
    }
}
