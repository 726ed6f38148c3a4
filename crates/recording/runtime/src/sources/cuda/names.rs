//! Which of CUDA's functions are recorded, and what each does. CUPTI supplies the names, so a
//! function of a later release is recorded too.

use core::cell::UnsafeCell;
use core::ffi::CStr;

use skewline_cupti::tracing::{Tracing, domain};
use skewline_format::gpu;

/// CUDA 13.0 has about 800 in the driver, and 500 in the runtime.
const IDS: usize = 1536;
/// Functions that only ask or note something. Frameworks call them many times for each kernel, and
/// programs spin on the queries, so they are left to the samples.
const UNRECORDED: [&str; 16] = [
    "Get",
    "Query",
    "PeekAtLastError",
    "CallConfiguration",
    "SetCurrent",
    "PushCurrent",
    "PopCurrent",
    "IsCapturing",
    "ExchangeStreamCaptureMode",
    "Occupancy",
    "ElapsedTime",
    "SetAttribute",
    "CanAccessPeer",
    "cudaRegister",
    "cudaUnregister",
    "cudaInitModule",
];

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Effect {
    None,
    /// It destroys a context, and with it the records that CUPTI has not yet fetched.
    Resets,
    /// From here on, launches may go into a graph and not to the GPU.
    BeginsCapture,
    EndsCapture,
    AllocatesManaged,
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    name: [u8; 58],
    pub effect: Effect,
    pub is_runtime: bool,
    /// Of [`gpu::call_flags`].
    pub flags: u32,
}

impl Function {
    pub fn name(&'static self) -> &'static CStr {
        CStr::from_bytes_until_nul(&self.name).unwrap_or_default()
    }
}

/// It lies in this library, as the recorder demands of names, and costs nothing until it is filled.
struct Table(UnsafeCell<[[Function; IDS]; 2]>);

// SAFETY: an entry is written once, before its callback is enabled.
unsafe impl Sync for Table {}

static TABLE: Table = Table(UnsafeCell::new(
    [[Function { name: [0; _], effect: Effect::None, is_runtime: false, flags: 0 }; IDS]; 2],
));

fn entry(domain: u32, id: u32) -> Option<*mut Function> {
    let index = usize::from(domain == domain::RUNTIME) * IDS + id as usize;
    ((id as usize) < IDS).then(|| TABLE.0.get().cast::<Function>().wrapping_add(index))
}

/// `None` unless it is recorded. Another user of CUPTI may have enabled more.
#[inline]
pub(super) fn function(domain: u32, id: u32) -> Option<&'static Function> {
    // SAFETY: the entry lies in the table.
    Some(unsafe { &*entry(domain, id)? }).filter(|function| function.name[0] != 0)
}

/// Fills the table and enables its callbacks. Call it once.
pub(super) fn choose(
    cupti: &Tracing,
    enable: impl Fn(u32, u32) -> skewline_cupti::Result<()>,
) -> skewline_cupti::Result<()> {
    for domain in [domain::DRIVER, domain::RUNTIME] {
        // CUPTI names some functions that no longer exist, so only refusing them all is an error.
        let mut outcome = Err(skewline_cupti::Status::NO_MORE);
        for id in 1..IDS as u32 {
            if let (Some(entry), Some(function)) = (entry(domain, id), describe(cupti, domain, id))
            {
                // SAFETY: the entry lies in the table, and no callback reads it yet.
                unsafe { entry.write(function) };
                outcome = outcome.or(enable(domain, id));
            }
        }
        outcome?;
    }
    Ok(())
}

fn describe(cupti: &Tracing, domain: u32, id: u32) -> Option<Function> {
    let mut symbol = core::ptr::null();
    // SAFETY: CUPTI checks the id, and gives a constant string or null.
    let symbol = unsafe {
        (cupti.callback_name)(domain, id, &mut symbol).ok().ok()?;
        CStr::from_ptr(symbol.as_ref()?)
    };
    let name = gpu::call_name(symbol.to_str().ok()?)
        .filter(|name| !UNRECORDED.iter().any(|part| name.contains(part)))?;
    let effect = match name {
        "cudaDeviceReset" | "cudaThreadExit" | "cuCtxDestroy" | "cuDevicePrimaryCtxReset" => {
            Effect::Resets
        }
        "cudaMallocManaged" | "cuMemAllocManaged" => Effect::AllocatesManaged,
        _ if name.contains("StreamBegin") && name.contains("apture") => Effect::BeginsCapture,
        _ if name.contains("StreamEndCapture") => Effect::EndsCapture,
        _ => Effect::None,
    };
    let is_runtime = domain == domain::RUNTIME;
    let mut function = Function { name: [0; _], effect, is_runtime, flags: gpu::flags_of(name) };
    let length = name.len().min(function.name.len() - 1);
    function.name[..length].copy_from_slice(&name.as_bytes()[..length]);
    Some(function)
}
