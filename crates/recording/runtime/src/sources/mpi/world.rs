//! The group of all ranks that were launched together, in whose terms members are written down.
//!
//! A group lasts only as long as the session that it came from, so each open session lends one.

use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use skewline_sys::lock::Lock;
use skewline_sys::signal::Blocked;

use super::abi::Handle;
use super::library;

/// Ranks are translated and defined this many at a time.
pub const BATCH: usize = 256;
/// In place of a session, for the time from `MPI_Init` to `MPI_Finalize`.
pub const WORLD_MODEL: Handle = Handle::MAX;

/// Sessions and their groups.
static LENDERS: Lock<[Option<(Handle, Handle)>; 64]> = Lock::new([None; _]);
/// The group in use, and how many threads are using it.
static GROUP: AtomicUsize = AtomicUsize::new(0);
static USERS: AtomicUsize = AtomicUsize::new(0);

/// Returns this process's rank and the size of the world.
pub fn join(session: Handle, world: Handle) -> Option<[u32; 2]> {
    let (mut group, mut rank, mut size, blocked) = (0, 0, 0, Blocked::all());
    let mut lenders = LENDERS.lock(&blocked);
    let place = lenders.iter_mut().find(|place| place.is_none())?;
    // SAFETY: the session has just started.
    let is_known = unsafe {
        (match session {
            WORLD_MODEL => library::Comm_group(world, &mut group),
            _ => library::Group_from_session_pset(session, c"mpi://WORLD".as_ptr(), &mut group),
        }) && library::Group_rank(group, &mut rank)
            && library::Group_size(group, &mut size)
    };
    *place = Some(is_known.then_some((session, group))?);
    GROUP.store(group, SeqCst);
    Some([rank as u32, size as u32])
}

/// For a session that is about to end. Returns whether another one is open.
pub fn leave(session: Handle) -> bool {
    let blocked = Blocked::all();
    let mut lenders = LENDERS.lock(&blocked);
    let own = lenders.iter_mut().find_map(|place| place.take_if(|(lender, _)| *lender == session));
    let other = lenders.iter().flatten().next();
    other.inspect(|&&(_, group)| GROUP.store(group, SeqCst));
    // A library may refuse to end a session whose objects are in use.
    if let Some((_, mut group)) = own.filter(|_| session != WORLD_MODEL) {
        while USERS.load(SeqCst) > 0 {
            core::hint::spin_loop();
        }
        // SAFETY: the group is ours, and no thread has it any more.
        unsafe { library::Group_free(&mut group) };
    }
    other.is_some()
}

/// Hands `each` the places of a group's members in the world or, failing that, in the `others`
/// that follow it. They are negative for those that are in none. Returns the group's size.
pub fn translate(group: Handle, others: &[Handle], mut each: impl FnMut(&[i32])) -> u32 {
    let size_of = |group| {
        let mut size = 0;
        // SAFETY: the group is valid.
        unsafe { library::Group_size(group, &mut size) };
        size
    };
    let size = size_of(group);
    USERS.fetch_add(1, SeqCst);
    let world = GROUP.load(SeqCst);
    for first in (0..size).step_by(BATCH) {
        let ranks: [i32; BATCH] = core::array::from_fn(|index| first + index as i32);
        let count = (size - first).min(BATCH as i32);
        let places_in = |other| {
            let mut places = [-1; BATCH];
            // SAFETY: both groups are valid, and both arrays have room for a batch.
            unsafe {
                library::Group_translate_ranks(
                    group,
                    count,
                    ranks.as_ptr(),
                    other,
                    places.as_mut_ptr(),
                )
            };
            places
        };
        let (mut all, mut previous, mut start) = (places_in(world), world, 0);
        let places = &mut all[..count as usize];
        for &other in others {
            if places.iter().all(|&place| place >= 0) {
                break;
            }
            (previous, start) = (other, start + size_of(previous));
            let found = places.iter_mut().zip(places_in(other));
            for (place, there) in found.filter(|(place, there)| **place < 0 && *there >= 0) {
                *place = start + there;
            }
        }
        each(places);
    }
    USERS.fetch_sub(1, SeqCst);
    size as u32
}
