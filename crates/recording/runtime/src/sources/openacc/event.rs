//! Reading an event, no further than its structures are valid.

use core::ffi::{CStr, c_char};
use core::mem::offset_of;

use skewline_acc::abi::construct::{DATA, DECLARE, HOST_DATA, KERNELS, SERIAL};
use skewline_acc::abi::{Arguments, DataEvent, Event, Info, event, valid};

pub struct Report<'a> {
    pub kind: i32,
    pub name: &'static CStr,
    /// It is the start or the end of a `data` or `host_data` construct.
    pub is_data_construct: bool,
    /// If not, it has no queue and no position.
    pub has_known_layout: bool,
    /// `None` if the operation is synchronous, or the runtime does not say.
    pub queue: Option<isize>,
    /// The variable or kernel; empty if it has no name.
    pub object: &'a [u8],
    pub bytes: Option<usize>,
    /// The directive's file and line.
    pub position: Option<(&'a [u8], u32)>,
    /// Where the runtime keeps the event, which is usually in the frame that the program called.
    pub address: usize,
}

macro_rules! field {
    ($start:expr, $structure:ty, $field:ident: $type:ty) => {
        valid::<_, $type>($start, offset_of!($structure, $field)).map(|field| field.read())
    };
}

impl Report<'_> {
    /// `None` for an end, or a kind that is not known.
    ///
    /// # Safety
    /// The arguments are those of a callback, and outlive the result.
    pub unsafe fn read(kind: i32, Arguments { info, details, .. }: Arguments) -> Option<Self> {
        // SAFETY: only valid fields are read, and their names are null or C strings.
        unsafe {
            let text = |name: *const c_char| name.as_ref().map(|_| CStr::from_ptr(name).to_bytes());
            // Where `acc_device_t` has 64 bits, the structure is longer and its fields lie elsewhere.
            let is_known = (*info).valid_bytes <= size_of::<Info>() as i32;
            let known = if is_known { info } else { core::ptr::null_mut() };
            let line = valid::<_, i32>(known, offset_of!(Info, lines)).map(|line| line.read());
            let line = line.and_then(|line| u32::try_from(line).ok()).filter(|&line| line != 0);
            let is_named = event::has_data(kind) || event::has_launch(kind);
            let object = field!(details, DataEvent, variable: *const c_char).filter(|_| is_named);
            let construct = field!(details, Event, construct: i32);
            Some(Report {
                kind,
                name: name(kind, construct)?,
                is_data_construct: matches!(
                    (kind, construct),
                    (event::ENTER_DATA | event::EXIT_DATA, Some(DATA | HOST_DATA))
                ),
                has_known_layout: is_known,
                queue: field!(known, Info, queue: isize)
                    .filter(|&queue| queue != skewline_acc::abi::ASYNC_SYNC),
                object: object.and_then(text).unwrap_or_default(),
                bytes: field!(details, DataEvent, bytes: usize).filter(|_| event::has_data(kind)),
                position: field!(known, Info, file: *const c_char).and_then(text).zip(line),
                address: info as usize,
            })
        }
    }
}

fn name(kind: i32, construct: Option<i32>) -> Option<&'static CStr> {
    Some(match (kind, construct) {
        (event::INIT, _) => c"acc init",
        (event::SHUTDOWN, _) => c"acc shutdown",
        (event::RUNTIME_SHUTDOWN, _) => c"acc runtime shutdown",
        (event::CREATE, _) => c"acc create",
        (event::DELETE, _) => c"acc delete",
        (event::ALLOC, _) => c"acc alloc",
        (event::FREE, _) => c"acc free",
        (event::ENTER_DATA, Some(DATA)) => c"acc data",
        (event::ENTER_DATA, Some(HOST_DATA)) => c"acc host_data",
        (event::ENTER_DATA, Some(DECLARE)) => c"acc declare",
        (event::ENTER_DATA, _) => c"acc enter data",
        (event::EXIT_DATA, Some(DATA | HOST_DATA)) => c"acc end data",
        (event::EXIT_DATA, _) => c"acc exit data",
        (event::UPDATE, _) => c"acc update",
        (event::COMPUTE, Some(KERNELS)) => c"acc kernels",
        (event::COMPUTE, Some(SERIAL)) => c"acc serial",
        (event::COMPUTE, _) => c"acc parallel",
        (event::LAUNCH, _) => c"acc launch",
        (event::UPLOAD, _) => c"acc upload",
        (event::DOWNLOAD, _) => c"acc download",
        (event::WAIT, _) => c"acc wait",
        _ => return None,
    })
}
