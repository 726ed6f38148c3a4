//! Adding our agent to the options of a JVM as it is created.
//!
//! `JAVA_TOOL_OPTIONS` would do that too. But the JVM announces the variable on stderr, where
//! scripts look for its version, and fails to start wherever the variable outlives the library.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_recorder::Process;
use skewline_sys::file::File;
use skewline_sys::{memory, symbol};

use super::hotspot::Tables;
use crate::follow::lookups::{Dlsym, Lookup, real_dlsym};
use crate::follow::{Environment, environ};

/// The JVM finds `Agent_OnLoad_skewline` in the process, and so loads no file.
pub(super) const OPTION: &CStr = c"-agentlib:skewline";
const CREATE: &CStr = c"JNI_CreateJavaVM";

type Create = unsafe extern "C" fn(*mut c_void, *mut c_void, *const Arguments) -> c_int;

/// `JavaVMOption`.
#[derive(Clone, Copy)]
#[repr(C)]
struct VmOption {
    text: *const c_char,
    extra: usize,
}

/// `JavaVMInitArgs`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Arguments {
    version: c_int,
    count: c_int,
    options: *const VmOption,
    ignores_unknown: u8,
}

/// What the program would have got from `dlsym`.
static FOUND: AtomicUsize = AtomicUsize::new(0);

/// Launchers open the JVM and look the function up.
pub fn answer_to(lookup: Lookup) -> Option<Dlsym> {
    lookup.is_for(CREATE).then_some(find_create)
}

unsafe extern "C" fn find_create(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the program's own call.
    let found = match unsafe { real_dlsym()(handle, name) } {
        // Our export must not make a program believe that it has a JVM.
        found if found != 0 && symbol::is_ours(found) => real_create(),
        found => found,
    };
    if found == 0 || !super::measured().is_some_and(|process| takes_agent(process, found)) {
        return found;
    }
    FOUND.store(found, Relaxed);
    create_found as *const () as usize
}

/// Only HotSpot does. A native image of GraalVM has the same function, but all its code has symbols.
fn takes_agent(process: &Process, create: usize) -> bool {
    let is_hotspot = Tables::of(create).is_some();
    if !is_hotspot && symbol::is_beside(create, c"JVM_CurrentTimeMillis") {
        super::report_unmeasured(process, "this JVM is not HotSpot, so its Java code has no names");
    }
    is_hotspot
}

unsafe extern "C" fn create_found(
    vm: *mut c_void,
    env: *mut c_void,
    given: *const Arguments,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe { create(FOUND.load(Relaxed), vm, env, given) }
}

/// For a program that is linked with the JVM.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(
    vm: *mut c_void,
    env: *mut c_void,
    given: *const Arguments,
) -> c_int {
    const JNI_ERR: c_int = -1;
    match real_create() {
        0 => JNI_ERR,
        // SAFETY: the program's own call.
        real => unsafe { create(real, vm, env, given) },
    }
}

/// Any other way of looking it up would lead through our own `dlsym`. 0 sets `dlerror`.
fn real_create() -> usize {
    // SAFETY: the name is a C string.
    let next = || unsafe { real_dlsym()(libc::RTLD_NEXT, CREATE.as_ptr()) };
    symbol::sole_definition(CREATE).unwrap_or_else(next)
}

unsafe fn create(real: usize, vm: *mut c_void, env: *mut c_void, given: *const Arguments) -> c_int {
    // SAFETY: `real` is a `JNI_CreateJavaVM`, and the arguments are meant for it.
    unsafe {
        let ours = given.as_ref().and_then(|given| with_agent(real, given));
        transmute::<usize, Create>(real)(vm, env, ours.as_ref().map_or(given, |ours| ours))
    }
}

/// # Safety
/// `given` is valid for `JNI_CreateJavaVM`.
unsafe fn with_agent(real: usize, given: &Arguments) -> Option<Arguments> {
    /// Before this version, the structure was another.
    const JNI_1_2: c_int = 0x1_0002;
    let process = super::measured().filter(|_| given.version >= JNI_1_2)?;
    takes_agent(process, real).then_some(())?;
    let count = usize::try_from(given.count).ok()?;
    // SAFETY: there are `count` options, each with a C string; the environment is only read.
    unsafe {
        let theirs = (0..count).map(|index| *given.options.add(index));
        let environment = Environment::new(environ());
        let variables = ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"].map(|name| environment.entry(name));
        let texts = theirs.clone().map(|option| CStr::from_ptr(option.text));
        if texts.chain(variables.into_iter().flatten()).any(writes_archive) {
            let message = "a JVM that writes a class data archive refuses agents, so its Java code has no names";
            super::report_unmeasured(process, message);
            return None;
        }
        let options = memory::zeroed_words(2 * (count + 1)).ok()?.as_mut_ptr().cast::<VmOption>();
        let ours = VmOption { text: OPTION.as_ptr(), extra: 0 };
        theirs
            .chain([ours])
            .enumerate()
            .for_each(|(index, option)| options.add(index).write(option));
        Some(Arguments { count: given.count + 1, options, ..*given })
    }
}

/// Whether any of these options, or of those in a file that one names, has the JVM dump its classes.
fn writes_archive(options: &CStr) -> bool {
    const SIGNS: [&[u8]; 7] = [
        b"Xshare:dump",
        b"+DumpSharedSpaces",
        b"ArchiveClassesAtExit",
        b"+AutoCreateSharedArchive",
        b"+RecordDynamicDumpInfo",
        b"AOTCacheOutput",
        b"AOTConfiguration",
    ];
    let has_sign = |text: &[u8]| {
        SIGNS.iter().any(|sign| text.windows(sign.len()).any(|window| window == *sign))
    };
    let in_file = |prefix: &[u8]| {
        let path =
            CStr::from_bytes_with_nul(options.to_bytes_with_nul().strip_prefix(prefix)?).ok()?;
        // Opening a pipe would take it from the JVM.
        skewline_sys::file::status(path).ok().filter(|status| status.st_size > 0)?;
        memory::map_file(&File::open(path, libc::O_RDONLY).ok()?).ok()
    };
    let files = [&b"-XX:VMOptionsFile="[..], b"-XX:Flags="].into_iter().filter_map(in_file);
    files.chain([options.to_bytes()]).any(has_sign)
}
