//! NVIDIA's driver. Its results are 0 for success, as CUPTI's are.

use core::ffi::CStr;

use crate::tracing::Context;

pub const LIBRARY: &CStr = c"libcuda.so.1";

crate::functions! {
    Functions {
        init = cuInit(u32);
        version = cuDriverGetVersion(*mut i32);
        count = cuDeviceGetCount(*mut i32);
        get = cuDeviceGet(*mut i32, i32);
        name = cuDeviceGetName(*mut u8, i32, i32);
        attribute = cuDeviceGetAttribute(*mut i32, i32, i32);
        retain = cuDevicePrimaryCtxRetain(*mut Context, i32);
        set_current = cuCtxSetCurrent(Context);
    }
}

/// Of a device.
pub mod attribute {
    /// These two are its compute capability.
    pub const MAJOR: i32 = 75;
    pub const MINOR: i32 = 76;
    /// Known from CUDA 12.3 on.
    pub const IS_UNDER_MPS: i32 = 133;
}
