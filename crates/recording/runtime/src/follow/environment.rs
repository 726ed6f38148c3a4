//! Keeping the runtime in the environment of a program that is started with a new one.

use core::cell::OnceCell;
use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use core::ptr::null;

use skewline_format::annotation::NVTX_VARIABLE;
use skewline_format::asan;
use skewline_format::files::{
    ACC_HOOK_LIBRARY, ACC_VARIABLE, DIRECTORY_VARIABLE, RUNTIME_LIBRARY, is_wrapper_library,
};
use skewline_format::gpu::INJECTION_VARIABLE;
use skewline_sys::text::{Path, Text};
use skewline_sys::{file, memory, seccomp};

use crate::real::Strings;

const PRELOAD: &str = "LD_PRELOAD";
/// The variables of CUDA's driver and of NVTX.
const INJECTIONS: [&str; 2] = [INJECTION_VARIABLE, NVTX_VARIABLE];
/// The program's 1,019, our seven, and the null.
const MAX_ENTRIES: usize = 1027;

pub fn environ() -> Strings {
    unsafe extern "C" {
        static mut environ: Strings;
    }
    // SAFETY: this only copies the pointer.
    unsafe { environ }
}

#[derive(Clone, Copy)]
pub struct Environment(Strings);

impl Environment {
    /// The program's, as it is now.
    pub fn own() -> Environment {
        Environment(environ())
    }

    /// # Safety
    /// `entries` is null, or a null-terminated array of C strings that outlives the value.
    pub unsafe fn new(entries: Strings) -> Environment {
        Environment(entries)
    }

    pub fn entries(&self) -> impl Iterator<Item = &CStr> {
        let count = if self.0.is_null() { 0 } else { usize::MAX };
        // SAFETY: see `new`.
        (0..count).map_while(|index| unsafe {
            (*self.0.add(index)).as_ref().map(|entry| CStr::from_ptr(entry))
        })
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.entries().find_map(|entry| value_of(entry, name))
    }

    /// The whole `NAME=value`.
    pub fn entry(&self, name: &str) -> Option<&CStr> {
        self.entries().find(|entry| value_of(entry, name).is_some())
    }

    pub fn preloaded(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let all = self.get(PRELOAD).unwrap_or_default().split(|byte| b": ".contains(byte));
        all.filter(|path| !path.is_empty())
    }

    fn acc_hook(&self) -> Option<&[u8]> {
        let mut tools = skewline_acc::tools::entries(self.get(ACC_VARIABLE)?);
        tools.find(|path| path.ends_with(ACC_HOOK_LIBRARY.as_bytes()))
    }

    fn preloaded_runtime(&self) -> Option<&[u8]> {
        self.preloaded().find(|path| path.ends_with(RUNTIME_LIBRARY.as_bytes()))
    }
}

fn value_of<'a>(entry: &'a CStr, name: &str) -> Option<&'a [u8]> {
    entry.to_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// Copies, because a program may write over its first environment.
struct Ours {
    directory_entry: &'static CStr,
    library: &'static CStr,
    /// The libraries of wrappers, each followed by a colon.
    wrappers: &'static CStr,
    /// The entries by which those of [`INJECTIONS`] load us; empty if one is not to.
    injections: [&'static CStr; 2],
    acc_hook: Option<&'static CStr>,
}

impl Ours {
    /// The environment of another run is that run's concern.
    fn is_another_run(&self, given: Environment) -> bool {
        given.entry(DIRECTORY_VARIABLE).is_some_and(|entry| entry != self.directory_entry)
    }

    fn missing_acc_hook(&self, given: Environment) -> Option<&CStr> {
        self.acc_hook.filter(|_| given.acc_hook().is_none() && !self.is_another_run(given))
    }

    fn missing_injections(&self, given: Environment) -> [Option<&CStr>; 2] {
        core::array::from_fn(|index| {
            let is_missing = given.get(INJECTIONS[index]).is_none() && !self.is_another_run(given);
            Some(self.injections[index]).filter(|entry| is_missing && !entry.is_empty())
        })
    }

    /// They go first, so that they stand in front of an allocator that is preloaded too.
    fn are_wrappers_misplaced(&self, given: Environment) -> bool {
        !self.is_another_run(given)
            && !given.get(PRELOAD).unwrap_or_default().starts_with(self.wrappers.to_bytes())
    }
}

struct Remembered(OnceCell<Ours>);

// SAFETY: it is set as the runtime starts, before any thread that it knows of.
unsafe impl Sync for Remembered {}

static OURS: Remembered = Remembered(OnceCell::new());

pub(super) fn remember(directory: &[u8], environment: Environment) -> Option<()> {
    let library = environment.preloaded_runtime()?;
    let keep = |text: &[u8]| memory::keep(text.iter().copied()).ok();
    let entry = |name| {
        let entry = environment.entry(name).map(CStr::to_bytes);
        keep(entry.filter(|entry| entry.ends_with(library)).unwrap_or_default())
    };
    let wrappers = environment.preloaded().filter(|path| is_wrapper_library(path));
    let directory_entry = DIRECTORY_VARIABLE.bytes().chain(*b"=").chain(directory.iter().copied());
    let ours = Ours {
        directory_entry: memory::keep(directory_entry).ok()?,
        library: keep(library)?,
        wrappers: memory::keep(wrappers.flat_map(|path| path.iter().copied().chain(*b":"))).ok()?,
        injections: [entry(INJECTIONS[0])?, entry(INJECTIONS[1])?],
        acc_hook: environment.acc_hook().and_then(keep),
    };
    OURS.0.set(ours).ok()
}

/// The path by which the runtime was loaded.
pub fn own_library() -> Option<&'static CStr> {
    OURS.0.get().map(|ours| ours.library)
}

/// Calls `launch` with `given`, or with a copy that has our variables if they are missing, or
/// lacks them if they lead nowhere.
pub(super) fn with_runtime<T>(given: Environment, launch: impl FnOnce(Strings) -> T) -> T {
    match OURS.0.get() {
        Some(ours) if !file::permits(ours.library, libc::R_OK) => without_runtime(given, launch),
        Some(ours)
            if given.get(DIRECTORY_VARIABLE).is_none()
                || given.preloaded_runtime().is_none()
                || ours.are_wrappers_misplaced(given)
                || ours.missing_acc_hook(given).is_some()
                || ours.missing_injections(given) != [None; 2]
                || lacks_asan_option(given)
                || missing_filters(given).is_some() =>
        {
            with_copy(ours, given, launch)
        }
        _ => launch(given.0),
    }
}

fn lacks_asan_option(given: Environment) -> bool {
    let options = given.get(asan::VARIABLE).unwrap_or_default();
    !options.windows(asan::OPTION.len()).any(|part| part == asan::OPTION.as_bytes())
}

/// The next image cannot ask the kernel what its seccomp filters forbid.
fn missing_filters(given: Environment) -> Option<&'static CStr> {
    let entry = seccomp::Filters::known()?.entry();
    (given.entry(seccomp::VARIABLE) != Some(entry)).then_some(entry)
}

/// The copy lives on the stack, since the child of a `vfork` could not give memory back.
#[inline(never)]
fn with_copy<T>(ours: &Ours, given: Environment, launch: impl FnOnce(Strings) -> T) -> T {
    let mut preload = Path::formatted(format_args!("{PRELOAD}="));
    preload.push(ours.wrappers.to_bytes());
    let runtime = given.preloaded_runtime().is_none().then_some(ours.library.to_bytes());
    let others = given.preloaded().filter(|path| !is_wrapper_library(path)).chain(runtime);
    for (index, path) in others.enumerate() {
        preload.push(if index == 0 { b"" } else { b":" });
        preload.push(path);
    }
    // The program then runs unmeasured, which its parent's record of it brings to light.
    if given.entries().count() + 8 > MAX_ENTRIES || preload.is_full() {
        return launch(given.0);
    }
    let directory = given.get(DIRECTORY_VARIABLE).is_none().then_some(ours.directory_entry);
    let [cuda, nvtx] = ours.missing_injections(given);
    let mut tools = Path::formatted(format_args!("{ACC_VARIABLE}="));
    let tools = ours.missing_acc_hook(given).and_then(|hook| {
        for tool in skewline_acc::tools::entries(given.get(ACC_VARIABLE).unwrap_or_default()) {
            tools.push(tool);
            tools.push(b";");
        }
        tools.push(hook.to_bytes());
        (!tools.is_full()).then(|| tools.as_c_str())
    });
    let mut options = Text::<1024>::formatted(format_args!("{}={}", asan::VARIABLE, asan::OPTION));
    given.get(asan::VARIABLE).inspect(|theirs| options.extend(b":".iter().chain(*theirs).copied()));
    let options = (lacks_asan_option(given) && !options.is_full()).then(|| options.as_c_str());
    let filters = missing_filters(given);
    let kept = given.entries().filter(|entry| {
        value_of(entry, PRELOAD).is_none()
            && tools.and(value_of(entry, ACC_VARIABLE)).is_none()
            && options.and(value_of(entry, asan::VARIABLE)).is_none()
            && filters.and(value_of(entry, seccomp::VARIABLE)).is_none()
    });
    let added = [Some(preload.as_c_str()), directory, tools, cuda, nvtx, options, filters];
    with_entries(kept.chain(added.into_iter().flatten()), launch)
}

/// After a change of user or root, the loader and libgomp would complain of our libraries on the
/// program's stderr.
#[inline(never)]
fn without_runtime<T>(given: Environment, launch: impl FnOnce(Strings) -> T) -> T {
    fn list<'a>(name: &str, separator: u8, paths: impl Iterator<Item = &'a [u8]>) -> Option<Path> {
        let (mut entry, mut before) = (Path::of(name.as_bytes()), b'=');
        for path in paths {
            entry.push(&[core::mem::replace(&mut before, separator)]);
            entry.push(path);
        }
        (before == separator).then_some(entry)
    }
    let is_theirs = |path: &&[u8]| {
        let is = |name: &str| path.ends_with(name.as_bytes());
        !(is(RUNTIME_LIBRARY) || is(ACC_HOOK_LIBRARY) || is_wrapper_library(path))
    };
    let tools = skewline_acc::tools::entries(given.get(ACC_VARIABLE).unwrap_or_default());
    let lists = [
        list(PRELOAD, b':', given.preloaded().filter(is_theirs)),
        list(ACC_VARIABLE, b';', tools.filter(is_theirs)),
    ];
    if given.entries().count() >= MAX_ENTRIES || lists.iter().flatten().any(Path::is_full) {
        return launch(given.0);
    }
    let kept = given
        .entries()
        .filter(|entry| value_of(entry, PRELOAD).or(value_of(entry, ACC_VARIABLE)).is_none());
    with_entries(kept.chain(lists.iter().flatten().map(Path::as_c_str)), launch)
}

/// There are fewer than [`MAX_ENTRIES`].
fn with_entries<'a, T>(
    entries: impl Iterator<Item = &'a CStr>,
    launch: impl FnOnce(Strings) -> T,
) -> T {
    let entries = entries.map(CStr::as_ptr).chain([null()]);
    let mut copy = [const { MaybeUninit::<*const c_char>::uninit() }; MAX_ENTRIES];
    copy.iter_mut().zip(entries).for_each(|(place, entry)| *place = MaybeUninit::new(entry));
    launch(copy.as_ptr().cast())
}
