//! A counter's value. Whole ones stay exact.

use serde::{Deserialize, Serialize};
use skewline_format::annotation::series_flags::{BINARY, SIGNED, TYPE, UNSIGNED};
use skewline_store::Series;

/// All values of one counter are of one variant.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    pub(crate) fn of(series: &Series, bits: u64) -> Number {
        let number = match series.flags & TYPE {
            SIGNED => Number::Whole((bits as i64).into()),
            UNSIGNED => Number::Whole(bits.into()),
            _ => Number::Real(f64::from_bits(bits)),
        };
        let base: f64 = if series.flags & BINARY == 0 { 10.0 } else { 2.0 };
        // Dividing keeps 1234 with an exponent of -3 at 1.234.
        let factor = base.powi(series.exponent.unsigned_abs().min(2000) as i32);
        match series.exponent {
            0 => number,
            1.. => Number::Real(number.real() * factor),
            _ => Number::Real(number.real() / factor),
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Number::Whole(value) => value as f64,
            Number::Real(value) => value,
        }
    }

    pub fn plus(self, other: Number) -> Number {
        match (self, other) {
            (Number::Whole(first), Number::Whole(second)) => Number::Whole(first + second),
            _ => Number::Real(self.real() + other.real()),
        }
    }

    pub fn minus(self, other: Number) -> Number {
        self.plus(match other {
            Number::Whole(value) => Number::Whole(-value),
            Number::Real(value) => Number::Real(-value),
        })
    }
}
