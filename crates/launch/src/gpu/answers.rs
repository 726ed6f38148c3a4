//! What the child process answers.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Device {
    pub device: u32,
    pub name: String,
    pub compute_capability: String,
    pub chip: String,
}

#[derive(Serialize, Deserialize)]
pub struct Counter {
    pub name: String,
    pub description: String,
    pub hardware_unit: String,
    pub unit: String,
    pub kind: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Catalog {
    pub devices: Vec<Device>,
    pub chips: Vec<(String, Vec<Counter>)>,
    /// Why the counters cannot be collected here.
    pub obstacle: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Fine,
    /// The run may go without the counters.
    Doubtful(String),
    /// The request is wrong.
    Refused(String),
}
