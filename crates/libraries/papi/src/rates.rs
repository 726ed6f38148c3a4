//! The rate calls. Each thread has one meter, which restarts when it is asked for other events.

use skewline_counters::{EventSet, Options};

use crate::abi::*;
use crate::per_thread::PerThread;
use crate::sets::counting::value_of;
use crate::status::{Result, require, status};
use crate::timers::{PAPI_get_real_nsec, PAPI_get_virt_nsec};
use crate::{events, library};

struct Meter {
    codes: Vec<i32>,
    set: EventSet,
    real_ns: i64,
    cpu_ns: i64,
}

static METER: PerThread<Meter> = PerThread::new();

/// What has happened since the last call.
#[derive(Default)]
struct Interval {
    real_ns: i64,
    cpu_ns: i64,
    counts: [i64; 3],
}

fn take_meter() -> Option<Meter> {
    METER.with(|meter| Ok(meter.take())).ok().flatten()
}

/// Whether there was a meter.
pub fn stop() -> bool {
    take_meter().is_some()
}

impl Meter {
    /// The events after the first `needed` are left out if they do not open.
    fn start(codes: &[i32], needed: usize) -> Result<Meter> {
        library::reach(LOW_LEVEL_INITED);
        let mut set = EventSet::new(Options::default());
        for (index, &code) in codes.iter().enumerate() {
            let added = events::event(code).and_then(|event| Ok(set.add(event)?));
            if index < needed {
                added?;
            }
        }
        set.start()?;
        Ok(Meter {
            codes: codes.into(),
            set,
            real_ns: PAPI_get_real_nsec(),
            cpu_ns: PAPI_get_virt_nsec(),
        })
    }

    fn lap(&mut self) -> Result<Interval> {
        let mut counts = [0; 3];
        self.set.take_with(|index, count| counts[index] = value_of(count, false))?;
        let lap = |last: &mut i64, now| now - std::mem::replace(last, now);
        Ok(Interval {
            real_ns: lap(&mut self.real_ns, PAPI_get_real_nsec()),
            cpu_ns: lap(&mut self.cpu_ns, PAPI_get_virt_nsec()),
            counts,
        })
    }
}

fn measure(codes: &[i32], needed: usize, real_s: Out<f32>, cpu_s: Out<f32>) -> Result<Interval> {
    require(!real_s.is_null() && !cpu_s.is_null(), EINVAL)?;
    let (interval, meter) =
        match take_meter().filter(|meter| meter.codes == codes && meter.set.is_running()) {
            Some(mut meter) => (meter.lap()?, meter),
            None => (Interval::default(), Meter::start(codes, needed)?),
        };
    METER.with(|place| Ok(place.replace(meter)))?;
    real_s.set(interval.real_ns as f32 / 1e9)?;
    cpu_s.set(interval.cpu_ns as f32 / 1e9)?;
    Ok(interval)
}

fn ratio(above: i64, below: i64) -> f32 {
    if below == 0 { 0.0 } else { (above as f64 / below as f64) as f32 }
}

fn per_microsecond(
    code: i32,
    real_s: Out<f32>,
    cpu_s: Out<f32>,
    count: Out<i64>,
    rate: Out<f32>,
) -> Result<()> {
    let Interval { cpu_ns, counts: [events, ..], .. } = measure(&[code], 1, real_s, cpu_s)?;
    count.set(events).and(rate.set(1000.0 * ratio(events, cpu_ns)))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_flips_rate(
    code: i32,
    real_s: Out<f32>,
    cpu_s: Out<f32>,
    count: Out<i64>,
    rate: Out<f32>,
) -> i32 {
    status(|| {
        require(matches!(code, FP_INS | VEC_SP | VEC_DP), ENOEVNT)?;
        per_microsecond(code, real_s, cpu_s, count, rate)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_flops_rate(
    code: i32,
    real_s: Out<f32>,
    cpu_s: Out<f32>,
    count: Out<i64>,
    rate: Out<f32>,
) -> i32 {
    status(|| {
        require(matches!(code, FP_OPS | SP_OPS | DP_OPS), ENOEVNT)?;
        per_microsecond(code, real_s, cpu_s, count, rate)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_ipc(
    real_s: Out<f32>,
    cpu_s: Out<f32>,
    count: Out<i64>,
    per_cycle: Out<f32>,
) -> i32 {
    status(|| {
        let [instructions, cycles, _] = measure(&[TOT_INS, TOT_CYC], 2, real_s, cpu_s)?.counts;
        count.set(instructions).and(per_cycle.set(ratio(instructions, cycles)))
    })
}

/// A code of 0 stands for instructions. `nominal` is 0 where the processor does not count it.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_epc(
    code: i32,
    real_s: Out<f32>,
    cpu_s: Out<f32>,
    nominal: Out<i64>,
    cycles: Out<i64>,
    count: Out<i64>,
    per_cycle: Out<f32>,
) -> i32 {
    status(|| {
        let codes = [if code == 0 { TOT_INS } else { code }, TOT_CYC, REF_CYC];
        let counts = measure(&codes, 2, real_s, cpu_s)?.counts;
        [count, cycles, nominal]
            .into_iter()
            .zip(counts)
            .try_for_each(|(place, value)| place.set(value))?;
        per_cycle.set(ratio(counts[0], counts[1]))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_rate_stop() -> i32 {
    status(|| require(stop(), ENOEVNT))
}
