//! Where each version of CPython keeps what is read of it, on 64-bit Linux. Offsets are in bytes.

use core::ffi::CStr;
use core::ops::Range;

use skewline_sys::memory::read_checked;
use skewline_sys::symbol::Exports;

/// How Python frames are placed among the native ones.
#[derive(Clone)]
pub(super) enum Placing {
    /// Each has a native frame of its own, in this code.
    Evaluator(Range<usize>),
    /// Each call of the evaluator has a `cframe` on the native stack, which points to the previous one
    /// at this offset. It runs one frame, or all up to one that has a mark.
    CFrames { previous: usize, mark: Option<usize> },
    /// Each call of the evaluator has a dummy frame on the native stack, known by the owner at this offset.
    EntryFrames { owner: usize },
}

/// The way from the runtime through its interpreters to their thread states.
#[derive(Clone, Copy)]
pub(super) struct Lists {
    pub first_interpreter: usize,
    pub next_interpreter: usize,
    pub first_state: usize,
    pub next_state: usize,
    pub state_thread: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub previous: usize,
    pub code: usize,
    pub instruction: usize,
    pub locals: usize,
    /// Of the index of the thread's own copy of the code, where threads have copies.
    pub copy: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Code {
    pub first_line: usize,
    pub file: usize,
    pub name: usize,
    pub qualified_name: usize,
    pub lines: usize,
    /// The list of copies comes just before. It is 0 where a frame has an index and no pointer.
    pub instructions: usize,
}

/// The functions that are called to read a thread's name.
#[derive(Clone, Copy)]
pub(super) struct Calls {
    pub has_gil: unsafe extern "C" fn() -> i32,
    pub string: unsafe extern "C" fn(*const core::ffi::c_char) -> usize,
    pub attribute: unsafe extern "C" fn(usize, usize) -> usize,
    pub release: unsafe extern "C" fn(usize),
    pub clear_error: unsafe extern "C" fn(),
}

#[derive(Clone)]
pub(super) struct Layout {
    pub minor: u8,
    pub runtime: Range<usize>,
    pub thread_state: extern "C" fn() -> usize,
    /// Where that function may use thread-local storage, which a signal handler may not.
    pub lists: Option<Lists>,
    /// In a thread state, and in its `cframe`: the innermost frame, or the way to it.
    pub cframe: Option<usize>,
    pub innermost: (usize, bool),
    pub placing: Placing,
    pub frame: Frame,
    pub code: Code,
    pub code_type: usize,
    /// Of every object: its counts of references and its type, which comes last.
    pub header_bytes: usize,
    /// In a string's state: the lowest bit of the width of its characters.
    pub width_bit: u32,
    /// Of a string, after the object's header: one in ASCII, and any other.
    pub string_bytes: [usize; 2],
    pub calls: Calls,
}

fn word(address: usize) -> Option<usize> {
    // SAFETY: any bits will do.
    unsafe { read_checked(address) }
}

/// Versions before 3.11 do not export their number, and are known by the functions that they added.
fn minor_version(exports: &Exports) -> Option<u8> {
    match exports.find(c"Py_Version") {
        Some(version) => word(version.start).filter(|it| it >> 24 == 3).map(|it| (it >> 16) as u8),
        None if exports.find(c"Py_NewRef").is_some() => Some(10),
        None => exports.find(c"PyFrame_GetCode").map(|_| 9),
    }
}

impl Layout {
    /// `None` for a version that is not known, or a build whose objects are not as expected.
    #[allow(clippy::missing_transmute_annotations, reason = "the fields have the types")]
    pub fn of(exports: &Exports) -> Option<Layout> {
        let address = |name: &CStr| exports.find(name).map(|it| it.start);
        let (minor, runtime) = (
            minor_version(exports).filter(|it| (9..=15).contains(it))?,
            exports.find(c"_PyRuntime")?,
        );
        // From 3.13 on, the runtime starts with a table of offsets for debuggers.
        let told = |index: usize| word(runtime.start + index * size_of::<usize>());
        let is_free_threaded = minor >= 13 && told(2)? != 0;
        let more = if is_free_threaded { 16 } else { 0 };
        let has_copies = is_free_threaded && minor >= 14;
        let code_type = address(c"PyCode_Type")?;
        // A build that traces references has a longer header, and then no name here.
        // SAFETY: any bytes will do.
        (unsafe { read_checked(word(code_type + more + 24)?) } == Some(*b"code\0")).then_some(())?;
        let [previous, code, instruction, locals] = match minor {
            9 => [24, 32, 104, 360],
            10 => [24, 32, 96, 352],
            11 => [48, 32, 56, 72],
            12 | 13 => [8, 0, 56, 72],
            _ => [8, 0, 56, 80],
        };
        let [first_line, file, name, qualified_name, lines] = match minor {
            9 | 10 => [40, 104, 112, 112, 120],
            11 => [72, 112, 120, 128, 136],
            _ => [68, 112, 120, 128, 136].map(|offset| offset + more),
        };
        // They follow the fixed part, whose size the type gives.
        let instructions = if minor >= 11 { word(code_type + more + 32)? } else { 0 };
        let lists = |[next_state, state_thread]: [usize; 2]| {
            let [a, b, c, d, e] = [5, 8, 9, next_state, state_thread].map(told);
            Some(Lists {
                first_interpreter: a?,
                next_interpreter: b?,
                first_state: c?,
                next_state: d?,
                state_thread: e?,
            })
        };
        let (cframe, innermost, lists) = match minor {
            9 => (None, (24, false), None),
            10 => (Some(48), (24, false), None),
            11 => (Some(56), (8, true), None),
            12 => (Some(56), (0, true), None),
            13 => (None, (told(23)?, false), Some(lists([21, 24])?)),
            14 => (None, (told(26)?, false), Some(lists([24, 27])?)),
            _ => (None, (told(26)?, false), Some(lists([24, 30])?)),
        };
        let placing = match minor {
            9 => Placing::Evaluator(exports.find(c"_PyEval_EvalFrameDefault")?),
            10 => Placing::CFrames { previous: 8, mark: None },
            11 => Placing::CFrames { previous: 16, mark: Some(68) },
            12 | 13 => Placing::EntryFrames { owner: 70 },
            _ => Placing::EntryFrames { owner: if has_copies { 78 } else { 74 } },
        };
        // SAFETY: these are the functions' signatures in every version.
        let (thread_state, calls) = unsafe {
            use core::mem::transmute;
            let calls = Calls {
                has_gil: transmute(address(c"PyGILState_Check")?),
                string: transmute(address(c"PyUnicode_FromString")?),
                attribute: transmute(address(c"PyObject_GenericGetAttr")?),
                release: transmute(address(c"Py_DecRef")?),
                clear_error: transmute(address(c"PyErr_Clear")?),
            };
            (transmute(address(c"PyGILState_GetThisThreadState")?), calls)
        };
        Some(Layout {
            minor,
            runtime,
            thread_state,
            lists,
            cframe,
            innermost,
            placing,
            frame: Frame { previous, code, instruction, locals, copy: has_copies.then_some(72) },
            code: Code { first_line, file, name, qualified_name, lines, instructions },
            code_type,
            header_bytes: 16 + more,
            width_bit: if has_copies { 8 } else { 2 },
            string_bytes: if minor >= 12 { [24, 40] } else { [32, 56] },
            calls,
        })
    }
}
