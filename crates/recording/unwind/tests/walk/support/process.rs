//! The part of an unwinder that the crate leaves to its caller.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;

use skewline_unwind::{Cursor, Memory, Rule, Step, Tables};

thread_local!(pub static INFERS: Cell<bool> = const { Cell::new(false) });

pub struct Module {
    pub span: Range<usize>,
    pub header: usize,
    pub segment: Range<usize>,
}

/// The modules that were loaded when this was made.
pub struct Process(Vec<Module>);

#[derive(Debug)]
pub struct Walk {
    pub path: Vec<usize>,
    pub last: Step,
    pub guessed: bool,
    /// Steps that needed the tables again.
    pub full_steps: usize,
}

impl Process {
    pub fn now() -> Process {
        let mut modules = Vec::<Module>::new();
        // SAFETY: `add_module` expects this type behind its pointer.
        unsafe { libc::dl_iterate_phdr(Some(add_module), (&raw mut modules).cast()) };
        Process(modules)
    }

    pub fn module(&self, address: usize) -> Option<&Module> {
        self.0.iter().find(|module| module.span.contains(&address))
    }

    pub fn tables(&self, address: usize) -> Option<Tables> {
        // SAFETY: the tests unload nothing.
        self.module(address).map(|m| unsafe { Tables::new(m.header, m.segment.clone()) })
    }

    pub fn rule(&self, address: usize) -> Rule {
        self.tables(address).map_or(Rule::UNKNOWN, |tables| Rule::find(&tables, address))
    }

    /// As the recorder does it.
    fn rule_at(&self, cursor: &Cursor) -> Rule {
        match (self.rule(cursor.address()), self.module(cursor.address())) {
            (Rule::UNKNOWN, Some(module)) if INFERS.get() => {
                Rule::infer(cursor, module.span.clone(), &mut OwnMemory)
            }
            (rule, _) => rule,
        }
    }

    pub fn walk(&self, cursor: Cursor) -> Walk {
        self.walk_in(cursor, &mut OwnMemory)
    }

    pub fn walk_in(&self, mut cursor: Cursor, memory: &mut impl Memory) -> Walk {
        let (mut path, mut full_steps) = (Vec::new(), 0);
        loop {
            let address = cursor.address();
            path.push(address);
            assert!(path.len() < 10_000, "the walk does not end");
            let tables = || {
                full_steps += 1;
                self.tables(address)
            };
            match cursor.step(self.rule_at(&cursor), tables, memory) {
                Step::Caller => {}
                last => return Walk { path, last, guessed: cursor.guessed(), full_steps },
            }
        }
    }
}

unsafe extern "C" fn add_module(info: *mut libc::dl_phdr_info, _: usize, to: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid description, and `Process::now` passes its list.
    let (base, headers, modules) = unsafe {
        let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
        ((*info).dlpi_addr, headers, &mut *to.cast::<Vec<Module>>())
    };
    let ranges = |kind| {
        headers.iter().filter(move |header| header.p_type == kind).map(move |header| {
            let start = base.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        })
    };
    let loads = || ranges(libc::PT_LOAD);
    let header = ranges(libc::PT_GNU_EH_FRAME).next().map_or(0, |range| range.start);
    modules.push(Module {
        span: loads().next().unwrap().start..loads().next_back().unwrap().end,
        header,
        segment: loads().find(|load| load.contains(&header)).unwrap_or_default(),
    });
    0
}

/// Reads through the kernel, which reports a bad address and does not fault.
pub struct OwnMemory;

impl Memory for OwnMemory {
    fn read(&mut self, address: usize) -> Option<usize> {
        let mut word = 0usize;
        let to = libc::iovec { iov_base: (&raw mut word).cast(), iov_len: 8 };
        let from = libc::iovec { iov_base: address as *mut c_void, iov_len: 8 };
        // SAFETY: only `word` is written.
        let bytes = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
        (bytes == 8).then_some(word)
    }
}

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, exact: *mut c_int) -> usize;
}

/// The current stack according to libgcc, in the convention of `Cursor::address`.
#[inline(never)]
pub fn libgcc_path() -> Vec<usize> {
    unsafe extern "C" fn visit(context: *mut c_void, path: *mut c_void) -> c_int {
        let mut exact = 0;
        // SAFETY: libgcc passes its context and the argument given below.
        unsafe {
            let pc = _Unwind_GetIPInfo(context, &mut exact);
            if pc != 0 {
                (*path.cast::<Vec<usize>>()).push(pc - usize::from(exact == 0));
            }
        }
        0
    }
    let mut path = Vec::new();
    // SAFETY: `visit` expects this type behind its pointer.
    unsafe { _Unwind_Backtrace(visit, (&raw mut path).cast()) };
    path
}

/// Walks the current stack, which must agree with libgcc and reach its root without a guess.
#[inline(never)]
pub fn checked_walk() -> Walk {
    let walk = Process::now().walk(Cursor::here());
    // The two walks leave this function at different places, and libgcc's has one more frame.
    assert_eq!(walk.path[1..], libgcc_path()[2..]);
    assert_eq!((walk.last, walk.guessed), (Step::End, false));
    walk
}
