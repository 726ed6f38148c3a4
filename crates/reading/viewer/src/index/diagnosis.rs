//! What the summary says of the whole run, in terms of rows.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    pub row: usize,
    /// The row that it waits for.
    pub cause: Option<usize>,
    pub from_ns: u64,
    pub to_ns: u64,
}

impl Place {
    pub fn length_ns(&self) -> u64 {
        self.to_ns.saturating_sub(self.from_ns)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub finding: String,
    pub cost_ns: u64,
    pub advice: String,
    /// The function to look at.
    pub function: Option<String>,
    /// The worst case, in the culprit's row.
    pub place: Option<Place>,
    /// The waits that follow from that, each for the row of the one before.
    pub chain: Vec<Place>,
}

#[derive(Serialize, Deserialize)]
pub struct Factor {
    pub depth: usize,
    pub name: String,
    /// One for each of the efficiency's columns, with whether it is poor.
    pub values: Vec<(f64, bool)>,
}

#[derive(Serialize, Deserialize)]
pub struct Efficiency {
    pub columns: Vec<String>,
    pub factors: Vec<Factor>,
}

#[derive(Serialize, Deserialize)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    pub gaps: Vec<String>,
    pub efficiency: Option<Efficiency>,
    /// A sentence or two.
    pub overhead: Option<String>,
    /// By the row of a thread: how long it waits, and how long its work makes others wait.
    pub waiting_ns: Vec<u64>,
    pub caused_ns: Vec<u64>,
}
