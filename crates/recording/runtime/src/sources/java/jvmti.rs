//! The few functions of JNI and JVMTI that the agent calls, by their places in the tables.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute;
use core::ptr::null_mut;

/// A `jobject` or a `jfieldID`, which is valid where the JVM says so.
pub(super) type Handle = *mut c_void;

macro_rules! interface {
    ($interface:ident { $($place:literal $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)* }) => {
        /// Only the JVM makes one.
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub(super) struct $interface(*const *const usize);

        impl $interface {$(
            pub(super) unsafe fn $name(self, $($argument: $type),*) -> $result {
                // SAFETY: the table has this function here; the caller keeps its contract.
                unsafe {
                    let function: unsafe extern "C" fn(Self, $($type),*) -> $result =
                        transmute(*(*self.0).add($place));
                    function(self, $($argument),*)
                }
            }
        )*}
    };
}

interface!(Vm {
    6 get_env(env: *mut Jvmti, version: c_int) -> c_int;
});

interface!(Jni {
    6 find_class(name: *const c_char) -> Handle;
    17 exception_clear() -> ();
    23 delete_local_ref(object: Handle) -> ();
    26 ensure_local_capacity(count: c_int) -> c_int;
    94 get_field_id(class: Handle, name: *const c_char, descriptor: *const c_char) -> Handle;
    101 get_long_field(object: Handle, field: Handle) -> usize;
});

// The specification numbers these from 1.
interface!(Jvmti {
    1 set_event_notification_mode(mode: c_int, event: c_int, thread: Handle) -> c_int;
    3 get_all_threads(count: *mut c_int, threads: *mut *mut Handle) -> c_int;
    8 get_thread_info(thread: Handle, info: *mut ThreadInfo) -> c_int;
    17 get_current_thread(thread: *mut Handle) -> c_int;
    46 deallocate(memory: *mut c_void) -> c_int;
    121 set_event_callbacks(callbacks: *const usize, bytes: c_int) -> c_int;
    141 add_capabilities(bits: *const u128) -> c_int;
});

#[repr(C)]
pub(super) struct ThreadInfo {
    name: *mut c_char,
    priority: c_int,
    is_daemon: u8,
    group: Handle,
    class_loader: Handle,
}

/// An event's number, and the bit of the capability that it needs.
#[derive(Clone, Copy)]
pub(super) struct Event(usize, Option<u32>);

impl Event {
    pub(super) const VM_INIT: Event = Event(50, None);
    pub(super) const VM_DEATH: Event = Event(51, None);
    pub(super) const THREAD_START: Event = Event(52, None);
    pub(super) const THREAD_END: Event = Event(53, None);
    pub(super) const METHOD_ENTRY: Event = Event(65, Some(24));
    pub(super) const METHOD_EXIT: Event = Event(66, Some(25));
    pub(super) const NATIVE_METHOD_BIND: Event = Event(67, Some(30));
    pub(super) const COMPILED_METHOD_LOAD: Event = Event(68, Some(27));
    pub(super) const DYNAMIC_CODE_GENERATED: Event = Event(70, None);
    pub(super) const MONITOR_WAIT: Event = Event(73, Some(28));
    pub(super) const MONITOR_WAITED: Event = Event(74, Some(28));
    pub(super) const MONITOR_CONTENDED_ENTER: Event = Event(75, Some(28));
    pub(super) const MONITOR_CONTENDED_ENTERED: Event = Event(76, Some(28));
    pub(super) const GARBAGE_COLLECTION_START: Event = Event(81, Some(31));
    pub(super) const GARBAGE_COLLECTION_FINISH: Event = Event(82, Some(31));
}

impl Vm {
    /// An address in the JVM's library.
    pub(super) fn address(self) -> usize {
        // SAFETY: the table has at least this many functions.
        unsafe { *(*self.0).add(6) }
    }

    pub(super) fn jvmti(self) -> Option<Jvmti> {
        const VERSION_1_0: c_int = 0x3001_0000;
        let mut jvmti = Jvmti(core::ptr::null());
        // SAFETY: the place is valid.
        (unsafe { self.get_env(&mut jvmti, VERSION_1_0) } == 0).then_some(jvmti)
    }
}

impl Jvmti {
    /// False if the JVM has refused any of the events.
    ///
    /// # Safety
    /// Each callback has the signature of its event, or leaves out arguments at the end.
    pub(super) unsafe fn listen(
        self,
        wanted: impl Iterator<Item = (Event, *const ())> + Clone,
    ) -> bool {
        const FIRST: usize = 50;
        let (mut callbacks, mut capabilities) = ([0; 33], 0);
        for (Event(number, capability), callback) in wanted.clone() {
            callbacks[number - FIRST] = callback as usize;
            capabilities |= capability.map_or(0, |bit| 1 << bit);
        }
        // SAFETY: both arguments have the layouts of the specification, and are copied.
        unsafe {
            self.add_capabilities(&capabilities) == 0
                && self.set_event_callbacks(callbacks.as_ptr(), size_of_val(&callbacks) as c_int)
                    == 0
                && wanted.into_iter().all(|(Event(number, _), _)| {
                    self.set_event_notification_mode(1, number as c_int, null_mut()) == 0
                })
        }
    }

    /// # Safety
    /// `jni` is the calling thread's, and `thread` is a reference to a thread.
    pub(super) unsafe fn with_thread_name(
        self,
        jni: Jni,
        thread: Handle,
        body: impl FnOnce(&[u8]),
    ) {
        // SAFETY: on success the JVM has filled the structure, and what it holds is ours to free.
        unsafe {
            let mut info: ThreadInfo = core::mem::zeroed();
            if self.get_thread_info(thread, &mut info) == 0 && !info.name.is_null() {
                body(CStr::from_ptr(info.name).to_bytes());
                self.deallocate(info.name.cast());
                jni.delete_local_ref(info.group);
                jni.delete_local_ref(info.class_loader);
            }
        }
    }
}
