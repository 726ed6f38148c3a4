//! `libskewline_acc.so`. Each function's contract is in `include/skewline_acc.h` or in OpenACC.

#![no_std]

// `cargo test` and clippy build with unwinding, which needs the standard library.
#[cfg(not(panic = "abort"))]
extern crate std;

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::{null, null_mut};
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

use skewline_acc::abi::{self, Api, Arguments, Callback, DataEvent, Event, Info, event};
use skewline_acc::{Dispatcher, List, ThreadWord, tools};
use skewline_sys::text::{Path, Text};

#[repr(C)]
struct Scope {
    info: Info,
    api: Api,
    construct: i32,
}

#[unsafe(export_name = "skewline_acc_references")]
static REFERENCES: AtomicU32 = AtomicU32::new(0);
static DISPATCHER: Dispatcher = Dispatcher::new(&REFERENCES);
static OUTERMOST_SCOPE: ThreadWord = ThreadWord::new(None);
static QUERIES: List<(Text<128>, AtomicPtr<c_void>)> = List::new();

extern "C" fn request<const IS_ON: bool>(event: i32, callback: Option<Callback>, kind: i32) {
    DISPATCHER.request(IS_ON, event, callback, kind);
}

unsafe extern "C" fn lookup(name: *const c_char) -> *const c_void {
    // SAFETY: a name is a C string.
    let name = unsafe { text(name) };
    let query = QUERIES.iter().find(|(known, _)| Some(known.as_bytes()) == name);
    query.map_or(null(), |(_, function)| function.load(Acquire))
}

/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: see above.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

#[unsafe(no_mangle)]
extern "C" fn acc_prof_register(event: i32, callback: Option<Callback>, kind: i32) {
    request::<true>(event, callback, kind);
}

#[unsafe(no_mangle)]
extern "C" fn acc_prof_unregister(event: i32, callback: Option<Callback>, kind: i32) {
    request::<false>(event, callback, kind);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_prof_lookup(name: *const c_char) -> *const c_void {
    // SAFETY: the contracts are the same.
    unsafe { lookup(name) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_acc_open(own: *mut Scope, construct: i32) -> *mut Scope {
    if own.is_null() || !DISPATCHER.is_on() {
        return null_mut();
    }
    if let outer @ 1.. = OUTERMOST_SCOPE.get() {
        return outer as *mut Scope;
    }
    let info = Info {
        event: event::NONE,
        valid_bytes: size_of::<Info>() as i32,
        version: abi::VERSION,
        device_type: 0,
        device_number: -1,
        thread_id: -1,
        queue: abi::ASYNC_SYNC,
        mapped_queue: abi::ASYNC_SYNC,
        file: null(),
        function: null(),
        lines: [-1; 4],
    };
    let valid_bytes = size_of::<Api>() as i32;
    let api = Api { device_api: 0, valid_bytes, device_type: 0, vendor: -1, handles: [0; 3] };
    // SAFETY: the caller gives room for a scope.
    unsafe { own.write(Scope { info, api, construct }) };
    // Should this fail, nested calls have scopes of their own.
    OUTERMOST_SCOPE.set(own as usize);
    own
}

#[unsafe(no_mangle)]
extern "C" fn skewline_acc_close(own: *mut Scope) {
    if OUTERMOST_SCOPE.get() == own as usize {
        OUTERMOST_SCOPE.set(0);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_acc_prepare(
    scope: *const Scope,
    event: i32,
    details: *mut DataEvent,
) {
    if scope.is_null() || details.is_null() {
        return;
    }
    let is_long = event::has_data(event) || event::has_launch(event);
    let valid_bytes = if is_long { size_of::<DataEvent>() } else { size_of::<Event>() } as i32;
    // SAFETY: the scope is open, and `acc_event_info` has the size of its largest member.
    unsafe {
        let construct = (*scope).construct;
        let head = Event { event, valid_bytes, construct, implicit: 0, tool_info: 0 };
        details.write(DataEvent { head, variable: null(), bytes: 0, addresses: [0; 2] });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_acc_dispatch(scope: *mut Scope, event: i32, details: *mut Event) {
    if scope.is_null() || details.is_null() {
        return;
    }
    // SAFETY: the scope is open and the details are prepared.
    unsafe {
        let (info, api) = (&raw mut (*scope).info, &raw mut (*scope).api);
        // A callback may call the runtime, whose events share the scope with the interrupted one.
        let interrupted = (&raw mut (*info).event).replace(event);
        (*details).event = event;
        DISPATCHER.dispatch(event, Arguments { info, details, api });
        (*info).event = interrupted;
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_acc_offer(name: *const c_char, function: *mut c_void) -> c_int {
    // SAFETY: a name is a C string.
    let name = unsafe { text(name) }.map(Text::of).filter(|name| !name.is_full());
    let query = name.and_then(|name| {
        let is_same = |(known, _): &(Text<128>, _)| known.as_bytes() == name.as_bytes();
        QUERIES.find_or_add(is_same, || (name, AtomicPtr::default()))
    });
    query.map(|(_, place)| place.store(function, Release)).map_or(-1, |()| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_acc_load(
    libraries: *const c_char,
    complain: Option<unsafe extern "C" fn(*const c_char, *const c_char)>,
) -> c_int {
    let mut failures = 0;
    // SAFETY: the list is a C string, and names tools that keep to the interface.
    unsafe {
        for library in tools::entries(text(libraries).unwrap_or_default()).map(Path::of) {
            match tools::open(library.as_c_str()) {
                Ok(start) => start(request::<true>, request::<false>, Some(lookup)),
                Err(reason) => {
                    failures += 1;
                    if let Some(complain) = complain {
                        complain(library.as_c_str().as_ptr(), reason.as_c_str().as_ptr());
                    }
                }
            }
        }
    }
    failures
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `abort` may be called anywhere.
    unsafe { libc::abort() }
}
