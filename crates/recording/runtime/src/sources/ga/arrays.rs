//! What a handle stands for. Each thread asks the library once, and again after any array has been
//! made, renamed or destroyed, so there is no limit on their number and a reused handle is seen.

use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use skewline_format::aggregate::ga::{FAMILY, class};
use skewline_recorder::Process;

use super::library;

const MAX_RANK: usize = 7;
const KEPT: usize = 1024;

static GENERATION: AtomicU64 = AtomicU64::new(1);

pub struct Array {
    generation: u64,
    handle: i32,
    pub subject: u32,
    pub element_bytes: i64,
    pub rank: usize,
    /// For each dimension in C's order: the first and last index that this rank holds, and the extent.
    dimensions: [[i64; 3]; MAX_RANK],
}

impl Array {
    /// The local range and the extent of the dimension at `place`, in the caller's terms.
    #[inline(always)]
    pub fn own(&self, place: usize, is_fortran: bool) -> ([i64; 2], i64) {
        let place = if is_fortran { self.rank - 1 - place } else { place };
        let ([first, last, extent], base) =
            (self.dimensions[place.min(MAX_RANK - 1)], i64::from(is_fortran));
        ([first + base, last + base], extent)
    }
}

/// All zeros at first.
pub struct Arrays([Array; KEPT]);

pub fn forget() {
    GENERATION.fetch_add(1, Relaxed);
}

/// The size of a type that the program has made, which the library does not tell.
fn registered(code: i64) -> Option<&'static AtomicI64> {
    const FIRST_TYPE: i64 = 1000;
    static SIZES: [AtomicI64; 256] = [const { AtomicI64::new(0) }; _];
    SIZES.get(code.wrapping_sub(FIRST_TYPE) as usize)
}

pub fn register_type(code: i64, bytes: i64) {
    registered(code).inspect(|size| size.store(bytes, Relaxed));
}

/// 0 if it is no type.
///
/// # Safety
/// The library is present.
pub unsafe fn size_of_type(code: i64) -> i64 {
    // SAFETY: both only look the type up.
    unsafe {
        let code = i64::from(library::pnga_type_f2c.ask([code as usize]) as i32);
        match registered(code).map(|bytes| bytes.load(Relaxed)) {
            Some(0) => (library::GAsizeof.ask([code as usize]) as i32).into(),
            bytes => bytes.unwrap_or(0),
        }
    }
}

impl Arrays {
    #[inline(always)]
    pub fn known(&self, handle: i32) -> Option<&Array> {
        let array = &self.0[handle as usize % KEPT];
        ((array.handle, array.generation) == (handle, GENERATION.load(Relaxed))).then_some(array)
    }

    /// `None` for a handle that the library will complain about.
    ///
    /// # Safety
    /// The library is present.
    #[inline(always)]
    pub unsafe fn get(&mut self, process: &Process, handle: i32) -> Option<&Array> {
        let (array, generation) = (&mut self.0[handle as usize % KEPT], GENERATION.load(Relaxed));
        if (array.handle, array.generation) != (handle, generation) {
            // SAFETY: see above.
            *array = Array { generation, ..unsafe { describe(process, handle) }? };
        }
        Some(array)
    }
}

#[cold]
unsafe fn describe(process: &Process, handle: i32) -> Option<Array> {
    let (mut code, mut rank, word) = (0i32, 0i32, handle as usize);
    let [mut extents, mut first, mut last] = [[0i64; 2 * MAX_RANK]; 3];
    // SAFETY: the handle is checked first, and each question has room for its answer.
    unsafe {
        // Before the library is initialised, it has no arrays.
        (library::GA_Valid_handle.ask([word]) as i32 != 0).then_some(())?;
        library::NGA_Inquire64.ask([
            word,
            &raw mut code as usize,
            &raw mut rank as usize,
            extents.as_mut_ptr() as usize,
        ]);
        let is_cyclic = library::GA_Total_blocks.ask([word]) as i32 > 0;
        if is_cyclic {
            last.fill(-1);
        } else {
            let own = library::GA_Pgroup_nodeid.ask([library::GA_Get_pgroup.ask([word])]);
            library::NGA_Distribution64.ask([
                word,
                own,
                first.as_mut_ptr() as usize,
                last.as_mut_ptr() as usize,
            ]);
        }
        let name = (library::GA_Inquire_name.ask([word]) as *const c_char).as_ref();
        let name = name.map_or(&[][..], |name| CStr::from_ptr(name).to_bytes());
        Some(Array {
            generation: 0,
            handle,
            subject: process.subject(
                &FAMILY,
                if is_cyclic { class::IN_BLOCKS } else { class::IN_PATCHES },
                name.trim_ascii_end(),
            )?,
            element_bytes: size_of_type(code.into()),
            rank: usize::try_from(rank).ok().filter(|&rank| rank <= MAX_RANK)?,
            dimensions: core::array::from_fn(|place| [first[place], last[place], extents[place]]),
        })
    }
}
