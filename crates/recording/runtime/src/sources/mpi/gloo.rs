//! PyTorch's collectives on gloo, as the non-blocking collectives of MPI that they are like.
//!
//! A thread hands a piece of work to its process group, whose own threads carry it out, and waits for
//! it later. Those two calls are recorded. Only exported functions are used, and the layout of no
//! object of PyTorch's. A version in which one of them has another name or signature is not recorded.

use core::ffi::CStr;
use core::mem::transmute;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_format::Ids;
use skewline_format::mpi::{GLOO_WORLD, list, pattern, request_action};
use skewline_format::record::Record;
use skewline_format::region::{self, Paradigm, Role};
use skewline_recorder::{Construct, PerThread, Process, Recording, Thread};
use skewline_sys::arch::ReturnAddress;
use skewline_sys::lock::Lock;
use skewline_sys::memory::{self, Vector};
use skewline_sys::signal::Blocked;
use skewline_sys::symbol::{Bindings, c_name, lookup_beside};

use super::function::Kind;
use super::startup::{abi_for, report};

/// By PyTorch's `OpType`. A root is not known, so a rank may have needed any other's arrival.
fn operation(kind: u8) -> (&'static CStr, u32) {
    match kind {
        0 => (c"gloo broadcast", pattern::LOOSE),
        1 | 2 | 18 => (c"gloo all_reduce", pattern::ALL),
        3 => (c"gloo reduce", pattern::LOOSE),
        4..=6 | 20 => (c"gloo all_gather", pattern::ALL),
        7 => (c"gloo gather", pattern::LOOSE),
        8 => (c"gloo scatter", pattern::LOOSE),
        9 | 16 | 19 => (c"gloo reduce_scatter", pattern::ALL),
        10 | 11 => (c"gloo all_to_all", pattern::LOOSE),
        15 => (c"gloo barrier", pattern::BARRIER),
        _ => (c"gloo collective", pattern::LOOSE),
    }
}

/// The `OpType`s of work that only stands for other work.
const PLACEHOLDERS: [u8; 2] = [17, 100];

/// What we call. A tensor's handle is its address, and a result of 0 is a success.
struct Library {
    items: unsafe extern "C" fn(tensor: usize, &mut i64) -> i32,
    item_type: unsafe extern "C" fn(tensor: usize, &mut i32) -> i32,
    item_bytes: unsafe extern "C" fn(item_type: i32) -> usize,
    /// It is negative outside a backward pass.
    graph_task: unsafe extern "C" fn() -> i32,
}

#[derive(Clone, Copy)]
struct Group {
    address: usize,
    /// 0 unless all ranks are its members.
    communicator: u32,
    is_defined: bool,
}

struct World {
    library: &'static Library,
    /// This rank, and the number of ranks.
    place: [u32; 2],
    groups: Vector<Group>,
    communicators: u32,
    /// The work that backward passes have begun, and that nobody has waited for.
    gradients: Vector<usize>,
    /// Likewise all other work.
    unawaited: Vector<usize>,
}

/// The work that the thread has made last, until it is handed to gloo.
#[derive(Clone, Copy)]
struct Made {
    work: usize,
    kind: u8,
    bytes: u64,
}

static IS_ON: AtomicBool = AtomicBool::new(false);
/// A process group has been made, and one of them has been used.
static HAS_GROUPS: AtomicBool = AtomicBool::new(false);
static HAS_WORLD: AtomicBool = AtomicBool::new(false);
/// From the first process group on, which has all ranks.
static WORLD: Lock<Option<World>> = Lock::new(None);
// SAFETY: zeros stand for no work.
static MADE: PerThread<Made> = unsafe { PerThread::new() };

/// A child that is forked from a rank is no rank.
pub fn enable() -> Result<(), &'static str> {
    IS_ON.store(!HAS_GROUPS.load(Relaxed), Relaxed);
    HAS_WORLD.store(false, Relaxed);
    MADE.reserve()
}

pub fn has_world() -> bool {
    HAS_WORLD.load(Relaxed)
}

fn with_world<T>(body: impl FnOnce(&mut World, &Blocked) -> T) -> Option<T> {
    (IS_ON.load(Relaxed) && HAS_GROUPS.load(Relaxed)).then_some(())?;
    let blocked = Blocked::all();
    WORLD.lock(&blocked).as_mut().map(|world| body(world, &blocked))
}

/// Exports each of the functions as `$body`, in which `$real()` makes the real call.
macro_rules! wrappers {
    ($($name:ident => |$words:ident, $real:ident, $address:ident| $body:expr;)*) => {
        const WRAPPED: &[&CStr] = &[$(c_name(concat!(stringify!($name), "\0"))),*];
        $(const _: () = {
            skewline_sys::export_with_return_address!($name => wrapper);

            unsafe extern "C" fn wrapper(a: usize, b: usize, c: usize, d: usize, e: usize, from: ReturnAddress) -> usize {
                type Real = unsafe extern "C" fn(usize, usize, usize, usize, usize) -> usize;
                static REAL: Bindings = Bindings::NONE;
                let ($words, name) = ([a, b, c, d, e], const { c_name(concat!(stringify!($name), "\0")) });
                let $address = REAL.address_for(name, from.get());
                // SAFETY: the program's own call. A function ignores the words beyond its own.
                unsafe {
                    let $real = || transmute::<usize, Real>($address)(a, b, c, d, e);
                    $body
                }
            }
        };)*
    };
}

wrappers! {
    // c10d::Backend::Backend(rank, size)
    _ZN4c10d7BackendC2Eii => |words, real, address| {
        add_group(words[0], [words[1] as u32, words[2] as u32], address);
        real()
    };
    // c10d::Work::Work(rank, kind, title, inputs)
    _ZN4c10d4WorkC2EiNS_6OpTypeEPKcRKSt8optionalISt6vectorIN2at6TensorESaIS7_EEE => |words, real, _address| {
        note_work(words[0], words[2] as u8, words[4] as *const Inputs);
        real()
    };
    // c10d::ProcessGroupGloo::enqueue(work)
    _ZN4c10d16ProcessGroupGloo7enqueueEN3c1013intrusive_ptrINS0_9AsyncWorkENS1_6detail34intrusive_target_default_null_typeIS3_EEEE => |words, real, _address| {
        let is_entered = enter_start(words[0], *(words[1] as *const usize), words.as_ptr() as usize);
        leave_after(real, is_entered)
    };
    // c10d::Work::wait(timeout)
    _ZN4c10d4Work4waitENSt6chrono8durationIlSt5ratioILl1ELl1000EEEE => |words, real, _address| {
        leave_after(real, enter_wait(Some(words[0]), words.as_ptr() as usize))
    };
    // c10d::Reducer::finalize_backward()
    _ZN4c10d7Reducer17finalize_backwardEv => |words, real, _address| {
        leave_after(real, enter_wait(None, words.as_ptr() as usize))
    };
}

impl Library {
    fn beside(address: usize) -> Option<Library> {
        let find = |name| lookup_beside(address, name);
        WRAPPED.iter().all(|name| find(name).is_some()).then_some(())?;
        // SAFETY: the first three are of PyTorch's stable interface, and the last name gives its arguments.
        #[allow(clippy::missing_transmute_annotations, reason = "the fields have the types")]
        unsafe {
            Some(Library {
                items: transmute(find(c"aoti_torch_get_numel")?),
                item_type: transmute(find(c"aoti_torch_get_dtype")?),
                item_bytes: transmute(find(c"aoti_torch_dtype_element_size")?),
                graph_task: transmute(find(c"_ZN5torch8autograd25get_current_graph_task_idEv")?),
            })
        }
    }

    /// # Safety
    /// `tensor` is a tensor's address.
    unsafe fn bytes(&self, tensor: usize) -> u64 {
        let (mut items, mut item_type) = (0, 0);
        // SAFETY: see above. The first two catch what they throw.
        unsafe {
            let is_known = (self.items)(tensor, &mut items) == 0
                && (self.item_type)(tensor, &mut item_type) == 0;
            if is_known && items > 0 {
                items as u64 * (self.item_bytes)(item_type) as u64
            } else {
                0
            }
        }
    }
}

fn add_group(address: usize, place: [u32; 2], in_library: usize) -> Option<()> {
    crate::start::ensure_started();
    IS_ON.load(Relaxed).then_some(())?;
    if !HAS_GROUPS.load(Relaxed) {
        let (library, (groups, gradients, unawaited)) =
            (memory::leak(Library::beside(in_library)?).ok()?, Default::default());
        WORLD.lock(&Blocked::all()).get_or_insert(World {
            library,
            place,
            groups,
            communicators: 0,
            gradients,
            unawaited,
        });
        HAS_GROUPS.store(true, Relaxed);
    }
    with_world(|world, _| {
        // All ranks make such groups in the same order.
        let has_all = place[1] == world.place[1];
        world.communicators += u32::from(has_all);
        let communicator = if has_all { world.communicators } else { 0 };
        let _ = world.groups.push(Group { address, communicator, is_defined: false });
    })
}

/// A `std::optional<std::vector<at::Tensor>>`. A tensor is one pointer.
#[repr(C)]
struct Inputs {
    start: usize,
    end: usize,
    capacity: usize,
    is_present: u8,
}

fn report_other_work(process: &Process) {
    let message = "PyTorch's sends, its receives and its collectives on other backends than gloo are not recorded, so waiting in them counts as useful time";
    if first_time!() {
        report(process, message);
    }
}

/// # Safety
/// `inputs` are those of the work.
unsafe fn note_work(work: usize, kind: u8, inputs: *const Inputs) -> Option<()> {
    let (library, thread) = (with_world(|world, _| world.library)?, Thread::current()?);
    (!PLACEHOLDERS.contains(&kind)).then_some(())?;
    // SAFETY: see above. The vector is read only if it is there.
    let bytes = unsafe {
        let tensors = if (*inputs).is_present == 0 { 0..0 } else { (*inputs).start..(*inputs).end };
        tensors.step_by(size_of::<usize>()).map(|tensor| library.bytes(tensor)).sum()
    };
    (MADE.of(thread)?.replace(Made { work, kind, bytes }).work != 0)
        .then(|| report_other_work(thread.process))
}

fn report_unawaited(process: &Process) {
    let message = "some of PyTorch's collectives were waited for through a future, or not at all, so waiting for them is not among the waits between ranks, and the efficiencies may be too high";
    if first_time!() {
        report(process, message);
    }
}

pub fn finish() {
    if has_world() && with_world(|world, _| !world.unawaited.is_empty()) == Some(true) {
        Thread::registered().inspect(|thread| report_unawaited(thread.process));
    }
    let has_other = |thread: &&Thread| MADE.of(thread).is_some_and(|made| made.get().work != 0);
    Thread::registered().filter(has_other).inspect(|thread| report_other_work(thread.process));
}

/// # Safety
/// `anchor` lies in the wrapper's frame.
unsafe fn enter(name: &'static CStr, role: Role, anchor: usize) -> Option<Recording> {
    let mut recording = Recording::for_event()?;
    (!recording.is_in_wrapped_call()).then_some(())?;
    let construct = Construct { flags: region::flags(Paradigm::Mpi, role), place: 0 };
    // SAFETY: see above.
    let region = unsafe { recording.construct_region(name, anchor, construct) }?;
    recording.enter_call(region, anchor);
    Some(recording)
}

/// No destructor may be needed here, since the call throws if a peer has gone.
fn leave_after(real: impl FnOnce() -> usize, is_entered: Option<()>) -> usize {
    let result = real();
    is_entered.and_then(|()| Recording::if_free()).iter_mut().for_each(Recording::exit_wait);
    result
}

impl World {
    /// Defines the world and the group at their first use, since a group may be another backend's.
    fn communicator(&mut self, address: usize, process: &Process, blocked: &Blocked) -> u32 {
        let [rank, ranks] = self.place;
        if !HAS_WORLD.swap(true, Relaxed) {
            process.define(&Record::MpiWorld { rank, ranks, job: GLOO_WORLD.as_bytes() }, blocked);
        }
        let Some(group) = self.groups.iter_mut().rfind(|it| it.address == address) else {
            return 0;
        };
        let id = group.communicator;
        if id != 0 && !core::mem::replace(&mut group.is_defined, true) {
            let (parent, tag, flags, since_ticks, until_ticks) = (0, id.into(), 0, 0, 0);
            process.define(
                &Record::Communicator { id, parent, tag, flags, since_ticks, until_ticks },
                blocked,
            );
            let runs = Ids::Plain(&[0, 1, ranks]);
            process.define(&Record::Members { communicator: id, list: list::LOCAL, runs }, blocked);
        }
        id
    }
}

/// # Safety
/// `anchor` lies in the wrapper's frame.
unsafe fn enter_start(group: usize, work: usize, anchor: usize) -> Option<()> {
    let (library, thread) = (with_world(|world, _| world.library)?, Thread::current()?);
    let (process, none) = (thread.process, Made { work: 0, kind: u8::MAX, bytes: 0 });
    let made = Some(MADE.of(thread)?.replace(none)).filter(|it| it.work == work).unwrap_or(none);
    if !has_world() && abi_for(Kind::Init).is_some() {
        let message = "PyTorch's collectives are not recorded in a process that has started MPI";
        if first_time!() {
            report(process, message);
        }
        return None;
    }
    // SAFETY: it only reads a variable of the thread's.
    let is_in_backward = unsafe { (library.graph_task)() } >= 0;
    let (communicator, is_forgotten) = with_world(|world, blocked| {
        /// No program has this much under way at once.
        const MOST_UNAWAITED: usize = 4096;
        let is_forgotten =
            world.unawaited.len() >= MOST_UNAWAITED || world.unawaited.contains(&work);
        let _ = match is_in_backward {
            true => world.gradients.push(work),
            false if is_forgotten => Ok(()),
            false => world.unawaited.push(work),
        };
        (world.communicator(group, process, blocked), is_forgotten)
    })?;
    if is_forgotten {
        report_unawaited(process);
    }
    let ((name, pattern), request, bytes) = (operation(made.kind), work as u64, made.bytes);
    // SAFETY: see above.
    let mut recording = unsafe { enter(name, Role::Function, anchor) }?;
    // Earlier work at this address may never have been waited for.
    recording.note(|| Record::Request { request, action: request_action::FREE });
    if communicator == 0 {
        let message = "the members of a PyTorch group that lacks some ranks are not known, so its collectives have no bytes, and waiting in them counts as transfer";
        if first_time!() {
            report(process, message);
        }
    } else {
        recording.note(|| Record::Collective {
            communicator,
            pattern,
            root: -1,
            bytes,
            request,
            flags: 0,
        });
    }
    Some(())
}

/// For one piece of work, or else for all that the backward pass has begun.
///
/// # Safety
/// `anchor` lies in the wrapper's frame.
unsafe fn enter_wait(work: Option<usize>, anchor: usize) -> Option<()> {
    has_world().then_some(())?;
    let name = if work.is_some() { c"gloo wait" } else { c"gloo wait for gradients" };
    // SAFETY: see above.
    let mut recording = unsafe { enter(name, Role::Completion, anchor) }?;
    let mut note = |&it: &usize| {
        recording.note(|| Record::Request { request: it as u64, action: request_action::AWAIT })
    };
    let all = with_world(|world, _| match work {
        Some(work) => {
            for all in [&mut world.gradients, &mut world.unawaited] {
                all.iter().position(|&it| it == work).inspect(|&at| all.swap_remove(at));
            }
            Vector::new()
        }
        None => core::mem::take(&mut world.gradients),
    });
    work.iter().chain(all.iter().flat_map(|it| it.iter())).for_each(&mut note);
    Some(())
}
