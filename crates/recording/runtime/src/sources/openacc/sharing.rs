//! Passing events on to the tools of `--acc-tool`. Each has a dispatcher of its own, so that its
//! toggles and its `tool_info` concern no other.

use core::ffi::{c_char, c_void};
use core::mem::offset_of;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use skewline_acc::abi::{Arguments, Callback, Event, Lookup, Register, event, valid};
use skewline_acc::{Dispatcher, tools};
use skewline_format::manifest::{self, MAX_ACC_TOOLS};
use skewline_recorder::Process;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Path;

static REFERENCES: AtomicU32 = AtomicU32::new(0);
static DISPATCHERS: [Dispatcher; MAX_ACC_TOOLS] = [const { Dispatcher::new(&REFERENCES) }; _];

/// A tool is known only by the function that it calls.
extern "C" fn request<const TOOL: usize, const IS_ON: bool>(
    event: i32,
    callback: Option<Callback>,
    kind: i32,
) {
    DISPATCHERS[TOOL].request(IS_ON, event, callback, kind);
}

macro_rules! requests {
    ($($tool:literal)*) => { [$([request::<$tool, true>, request::<$tool, false>]),*] };
}

const REQUESTS: [[Register; 2]; MAX_ACC_TOOLS] = requests!(0 1 2 3 4 5 6 7);

extern "C" fn find_nothing(_: *const c_char) -> *const c_void {
    core::ptr::null()
}

/// Once, however many OpenACC runtimes the process has.
pub fn load_tools(process: &Process, lookup: Option<Lookup>) {
    static ARE_LOADED: AtomicBool = AtomicBool::new(false);
    if ARE_LOADED.swap(true, Relaxed) {
        return;
    }
    let libraries = process.config.manifest.values(manifest::ACC_TOOL);
    for (library, [register, unregister]) in libraries.zip(REQUESTS) {
        let mut path = Path::new();
        path.extend(manifest::unescape(library));
        // SAFETY: the user has named the library as a tool of this interface.
        match unsafe { tools::open(path.as_c_str()) } {
            // SAFETY: as above.
            Ok(start) => unsafe { start(register, unregister, lookup.or(Some(find_nothing))) },
            Err(reason) => process.report_gap(
                "acc-tool-failed",
                1,
                format_args!(
                    "--acc-tool {} was not loaded: {}",
                    path.as_bytes().escape_ascii(),
                    reason.as_bytes().escape_ascii()
                ),
                &Blocked::all(),
            ),
        }
    }
}

/// The tools that hear of an event, from its start to its end.
#[derive(Clone, Copy)]
pub struct Listeners {
    /// A bit for each.
    tools: u32,
    tool_infos: [usize; MAX_ACC_TOOLS],
}

impl Listeners {
    pub fn now() -> Listeners {
        let all = if REFERENCES.load(Relaxed) == 0 { &[] } else { &DISPATCHERS[..] };
        let tools = all.iter().rfold(0, |tools, tool| tools << 1 | u32::from(tool.is_on()));
        Listeners { tools, tool_infos: [0; _] }
    }

    /// # Safety
    /// The arguments are those of a callback for `kind`.
    pub unsafe fn notify(&mut self, kind: i32, arguments: Arguments) {
        if self.tools == 0 {
            return;
        }
        // SAFETY: see above.
        unsafe {
            let mut unused = 0;
            let slot = valid(arguments.details, offset_of!(Event, tool_info));
            let slot: *mut usize = slot.unwrap_or(&raw mut unused);
            // The tools of `ACC_PROFLIB` share what was there.
            let theirs = *slot;
            for turn in 0..MAX_ACC_TOOLS {
                let tool = if event::is_end(kind) { MAX_ACC_TOOLS - 1 - turn } else { turn };
                if self.tools & 1 << tool != 0 {
                    *slot = self.tool_infos[tool];
                    DISPATCHERS[tool].dispatch(kind, arguments);
                    self.tool_infos[tool] = *slot;
                }
            }
            *slot = theirs;
        }
    }
}
