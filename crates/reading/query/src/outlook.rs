//! What a summary learns from replaying the run.

use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// By the function's or region's whole name.
    Faster(String, f64),
    Balance(String),
    IdealNetwork,
}

impl std::fmt::Display for Change {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Change::Faster(name, factor) => write!(out, "faster {name}={factor}"),
            Change::Balance(name) => write!(out, "balance {name}"),
            Change::IdealNetwork => write!(out, "ideal-network"),
        }
    }
}

/// Those of the POP methodology. The first is the product of the next two, and the third of the last two.
/// Those two are not a number where no MPI call was traced.
#[derive(Clone, Copy, Serialize)]
pub struct Factors {
    pub parallel_efficiency: f64,
    pub load_balance: f64,
    pub communication_efficiency: f64,
    pub serialisation_efficiency: f64,
    pub transfer_efficiency: f64,
}

impl Factors {
    /// Each with its depth in their tree.
    pub const NAMES: [(usize, &'static str); 5] = [
        (0, "parallel efficiency"),
        (1, "load balance"),
        (1, "communication efficiency"),
        (2, "serialisation efficiency"),
        (2, "transfer efficiency"),
    ];
    /// Anything lower deserves attention.
    pub const POOR: f64 = 0.8;

    /// As it is printed, in whole percent.
    pub fn is_poor(value: f64) -> bool {
        (100.0 * value).round() < 100.0 * Factors::POOR
    }

    pub(crate) fn new(load_balance: f64, communication_efficiency: f64, transfer: f64) -> Factors {
        let transfer_efficiency = transfer.max(communication_efficiency).min(1.0);
        let (parallel_efficiency, serialisation_efficiency) = (
            load_balance * communication_efficiency,
            communication_efficiency / transfer_efficiency,
        );
        Factors {
            parallel_efficiency,
            load_balance,
            communication_efficiency,
            serialisation_efficiency,
            transfer_efficiency,
        }
    }

    /// The one that [`Factors::NAMES`] has at `index`, if it is known.
    pub fn get(&self, index: usize) -> Option<f64> {
        Some(self.values()[index]).filter(|it| !it.is_nan())
    }

    pub fn values(&self) -> [f64; 5] {
        [
            self.parallel_efficiency,
            self.load_balance,
            self.communication_efficiency,
            self.serialisation_efficiency,
            self.transfer_efficiency,
        ]
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct Efficiency {
    /// Of all working threads.
    #[serde(flatten)]
    pub all: Factors,
    pub runtime_ns: u64,
    pub ideal_runtime_ns: Option<u64>,
    pub mpi: Option<Factors>,
    pub openmp: Option<Factors>,
    pub clock_error_ns: Option<u64>,
    /// The number of those threads, and their useful time.
    #[serde(skip)]
    pub threads: usize,
    #[serde(skip)]
    pub useful_ns: u64,
}

impl Efficiency {
    pub(crate) fn of_one_thread(runtime_ns: u64) -> Efficiency {
        let all = Factors::new(1.0, 1.0, 1.0);
        Efficiency {
            all,
            runtime_ns,
            ideal_runtime_ns: Some(runtime_ns),
            mpi: None,
            openmp: None,
            clock_error_ns: None,
            threads: 1,
            useful_ns: runtime_ns,
        }
    }
}

#[derive(Default)]
pub struct Outlook {
    pub efficiency: Option<Efficiency>,
    /// The elapsed time that the findings' changes would save.
    pub(crate) gains_ns: Vec<(Change, u64)>,
}
