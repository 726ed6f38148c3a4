//! The few calls of MPI that carry the workers' bytes, from whichever library is installed.

use std::ffi::{c_char, c_int, c_void};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use skewline_store::Link;

use super::launcher::{LIBRARY_VARIABLE, Launch};

/// A pointer or, in MPICH, an `int`. On 64-bit little-endian Linux both are passed in a whole word.
type Handle = usize;
type Bytes = *mut u8;
type Counts = *const c_int;

/// Counts are `int`s, so more than this goes in several calls.
const PIECE_BYTES: usize = 1 << 20;

macro_rules! functions {
    ($($name:ident $symbol:literal ($($parameter:ty),*);)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        impl Functions {
            fn of(library: &Library) -> Result<Functions> {
                // SAFETY: these are the standard's signatures, and the library is never unloaded.
                Ok(unsafe { Functions { $($name: *library.get($symbol)?,)* } })
            }
        }
    };
}

// The `PMPI_` names pass by any tool that is preloaded for the user's own programs.
functions! {
    init_thread "PMPI_Init_thread" (*mut c_int, *mut *mut *mut c_char, c_int, *mut c_int);
    comm_rank "PMPI_Comm_rank" (Handle, *mut c_int);
    comm_size "PMPI_Comm_size" (Handle, *mut c_int);
    bcast "PMPI_Bcast" (Bytes, c_int, Handle, c_int, Handle);
    alltoall "PMPI_Alltoall" (Bytes, c_int, Handle, Bytes, c_int, Handle, Handle);
    alltoallv "PMPI_Alltoallv" (Bytes, Counts, Counts, Handle, Bytes, Counts, Counts, Handle, Handle);
    abort "PMPI_Abort" (Handle, c_int);
    finalize "PMPI_Finalize" ();
}

struct Constants {
    world: Handle,
    byte: Handle,
    /// `MPI_THREAD_SERIALIZED`: any thread may call, but one at a time.
    serialized: c_int,
}

impl Constants {
    fn of(library: &Library) -> Constants {
        // SAFETY: only the addresses of the two objects are taken. The function has the standard's
        // signature, and may be called before `MPI_Init`.
        unsafe {
            let address = |name| library.get::<*mut c_void>(name).ok().map(|at| *at as Handle);
            if let Some((world, byte)) =
                address("ompi_mpi_comm_world").zip(address("ompi_mpi_byte"))
            {
                return Constants { world, byte, serialized: 2 };
            }
            type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
            let (mut major, mut minor) = (-1, -1);
            if let Ok(version) = library.get::<Version>("PMPI_Abi_get_version") {
                version(&mut major, &mut minor);
            }
            match major {
                1.. => Constants { world: 0x101, byte: 0x247, serialized: 2048 },
                _ => Constants { world: 0x4400_0000, byte: 0x4c00_010d, serialized: 2 },
            }
        }
    }
}

/// `MPI_COMM_WORLD`. Its errors end the job, which is MPI's default.
pub(super) struct World {
    pub rank: usize,
    pub size: usize,
    functions: Functions,
    constants: Constants,
}

fn load(path: &Path) -> Result<(Functions, Constants)> {
    // SAFETY: it is the user's MPI, as any program of theirs would load it. Open MPI's components
    // need its symbols to be global.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }?;
    let found = (Functions::of(&library)?, Constants::of(&library));
    std::mem::forget(library);
    Ok(found)
}

impl World {
    pub fn join(launch: &Launch) -> Result<World> {
        let mut failures = Vec::new();
        let attempt = |path: std::path::PathBuf| {
            let loaded = load(&path).with_context(|| path.display().to_string());
            Some((path, loaded.map_err(|error| failures.push(format!("{error:#}"))).ok()?))
        };
        let Some((path, (functions, constants))) = launch.libraries().into_iter().find_map(attempt)
        else {
            bail!(
                "cannot load the launcher's MPI library; name it in {LIBRARY_VARIABLE} ({})",
                failures.join("; ")
            );
        };
        let (mut provided, mut rank, mut size) = (0, 0, 0);
        // SAFETY: MPI allows null arguments, and the other pointers are valid.
        let status = unsafe {
            let (count, words) = (std::ptr::null_mut(), std::ptr::null_mut());
            let status = (functions.init_thread)(count, words, constants.serialized, &mut provided);
            if status == 0 {
                (functions.comm_rank)(constants.world, &mut rank);
                (functions.comm_size)(constants.world, &mut size);
            }
            status
        };
        ensure!(status == 0, "{} does not start: MPI error {status}", path.display());
        ensure!(provided >= constants.serialized, "{} does not support threads", path.display());
        let world = World { rank: rank as usize, size: size as usize, functions, constants };
        // Each process would be a job of its own, and print the report.
        if let Some(started) = launch.size.filter(|&started| started != world.size) {
            world.leave();
            bail!(
                "{} does not belong to this launcher: it sees {size} of {started} workers; name the right library in {LIBRARY_VARIABLE}",
                path.display()
            );
        }
        Ok(world)
    }

    pub fn leave(&self) {
        // SAFETY: MPI has been started, and no call follows.
        unsafe { (self.functions.finalize)() };
    }

    pub fn abort(&self) -> ! {
        // MPICH's launcher drops what it has not yet taken from the pipe, and with it the cause.
        let deadline = Instant::now() + Duration::from_secs(10);
        while rustix::io::ioctl_fionread(std::io::stderr()).is_ok_and(|unread| unread > 0)
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(1));
        }
        // SAFETY: MPI has been started, and the handle is this library's.
        unsafe { (self.functions.abort)(self.constants.world, 1) };
        std::process::exit(1)
    }

    fn bcast(&self, from: usize, bytes: &mut [u8]) {
        let Constants { world, byte, .. } = self.constants;
        // SAFETY: all workers give the same length, and the buffer has it.
        check(unsafe {
            (self.functions.bcast)(
                bytes.as_mut_ptr(),
                bytes.len() as c_int,
                byte,
                from as c_int,
                world,
            )
        });
    }
}

fn check(status: c_int) {
    assert!(status == 0, "MPI error {status}");
}

/// Each count, and the sum of those before it.
fn layout(lengths: impl Iterator<Item = usize>) -> [Vec<c_int>; 2] {
    let counts: Vec<c_int> = lengths.map(|length| length as c_int).collect();
    let offsets = counts.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count)));
    [counts.clone(), offsets.collect()]
}

impl Link for World {
    fn exchange(&self, outgoing: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let Constants { world, byte, .. } = self.constants;
        // With the longest of its own, all workers come to the same number of calls.
        let longest = outgoing.iter().map(Vec::len).max().unwrap_or(0);
        let mut told: Vec<[usize; 2]> = outgoing.iter().map(|it| [it.len(), longest]).collect();
        let (mut heard, each) = (vec![[0usize; 2]; self.size], size_of::<[usize; 2]>() as c_int);
        let (from, to) = (told.as_mut_ptr().cast(), heard.as_mut_ptr().cast());
        // SAFETY: both lists have an entry of that size for each worker.
        check(unsafe { (self.functions.alltoall)(from, each, byte, to, each, byte, world) });
        let mut incoming: Vec<_> = heard.iter().map(|it| Vec::with_capacity(it[0])).collect();
        let piece_bytes = PIECE_BYTES.min(c_int::MAX as usize / self.size);
        for start in (0..heard.iter().map(|it| it[1]).max().unwrap_or(0)).step_by(piece_bytes) {
            let piece = |length: usize| start.min(length)..(start + piece_bytes).min(length);
            let pieces: Vec<&[u8]> = outgoing.iter().map(|it| &it[piece(it.len())]).collect();
            let [sent, sent_at] = layout(pieces.iter().map(|piece| piece.len()));
            let [due, due_at] = layout(heard.iter().map(|it| piece(it[0]).len()));
            // MPI takes two empty buffers for the same one, so each has a byte to spare.
            let mut from = [&pieces[..], &[&[0]]].concat().concat();
            let mut to = vec![0u8; due.iter().sum::<c_int>() as usize + 1];
            // SAFETY: each buffer holds its counts, which agree with those of the other workers.
            check(unsafe {
                (self.functions.alltoallv)(
                    from.as_mut_ptr(),
                    sent.as_ptr(),
                    sent_at.as_ptr(),
                    byte,
                    to.as_mut_ptr(),
                    due.as_ptr(),
                    due_at.as_ptr(),
                    byte,
                    world,
                )
            });
            for ((whole, count), at) in incoming.iter_mut().zip(due).zip(due_at) {
                whole.extend_from_slice(&to[at as usize..][..count as usize]);
            }
        }
        incoming
    }

    fn broadcast(&self, from: usize, mut bytes: Vec<u8>) -> Vec<u8> {
        let mut length = bytes.len().to_le_bytes();
        self.bcast(from, &mut length);
        bytes.resize(usize::from_le_bytes(length), 0);
        bytes.chunks_mut(PIECE_BYTES).for_each(|piece| self.bcast(from, piece));
        bytes
    }
}
