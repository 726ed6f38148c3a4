//! The events and definitions that are used. The library's writers and its callbacks take a
//! record's fields in the same order, so one table makes both.

use std::ffi::{CString, c_char, c_int};
use std::io;

use super::library::{Handle, Library, Symbols};
use super::reader::{deliver_definition, deliver_event};

/// Our attributes of an event, for what OTF2 has no field for.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    /// The calling context from which a library's function was called.
    pub callers: Option<u32>,
    /// How many calls or samples the event stands for, if not one.
    pub count: Option<u64>,
    /// The CPU time of a sample, or the time inside folded polls.
    pub weight_ns: Option<u64>,
    /// From the first of folded polls to the last, and the idle time between them.
    pub span_ns: Option<u64>,
    pub spin_ns: Option<u64>,
}

impl Notes {
    /// Names and descriptions, by id: `callers`, and then [`Notes::numbers`].
    pub const ATTRIBUTES: [[&str; 2]; 5] = [
        ["skewline:callers", "The stack that led to the call"],
        ["skewline:count", "How many calls or samples this stands for"],
        ["skewline:weight_ns", "The time that this stands for"],
        ["skewline:span_ns", "From the first of these polls to the last"],
        ["skewline:spin_ns", "Idle time between these polls"],
    ];

    pub(super) fn numbers(&mut self) -> [&mut Option<u64>; 4] {
        [&mut self.count, &mut self.weight_ns, &mut self.span_ns, &mut self.spin_ns]
    }
}

/// # Safety
/// `first` points to `count` values, or there are none.
pub(super) unsafe fn array<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller says.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

macro_rules! records {
    (
        events { $($event:ident { $($event_field:ident: $event_type:ty),* })* }
        definitions { $($definition:ident { $($field:ident: $type:ty),* })* }
    ) => {
        #[derive(Clone, Copy)]
        pub enum Event<'a> {
            $($event { $($event_field: $event_type),* },)*
            /// Values are the 64 bits of their types.
            Metric { metric: u32, types: &'a [u8], values: &'a [u64] },
            ProgramBegin { name: u32 },
            /// Only read: one of [`PASSED_OVER`], with what it is about.
            Other { subject: &'static str },
        }

        pub enum Definition {
            $($definition { $($field: $type),* },)*
            String { id: u32, text: String },
            Group { id: u32, name: u32, kind: u8, paradigm: u8, flags: u32, members: Vec<u64> },
            MetricClass { id: u32, members: Vec<u32>, occurrence: u8, recorder: u8 },
        }

        #[allow(non_snake_case)]
        pub struct Writers {
            $($event: unsafe extern "C" fn(Handle, Handle, u64, $($event_type),*) -> c_int,)*
            $($definition: unsafe extern "C" fn(Handle, $($type),*) -> c_int,)*
        }

        impl Writers {
            pub fn bind(symbols: &Symbols) -> io::Result<Writers> {
                // SAFETY: the table has the types of version 3. No older one has all these names.
                unsafe {
                    Ok(Writers {
                        $($event: symbols.get(concat!("OTF2_EvtWriter_", stringify!($event)))?,)*
                        $($definition: symbols
                            .get(concat!("OTF2_GlobalDefWriter_Write", stringify!($definition)))?,)*
                    })
                }
            }
        }

        impl Event<'_> {
            /// # Safety
            /// `writer` is an open writer of events, and `attributes` a list of them.
            #[inline(always)]
            pub(super) unsafe fn write(
                self, library: &Library, writer: Handle, attributes: Handle, time: u64,
            ) -> c_int {
                // SAFETY: the caller vouches for the handles, and no count exceeds its array.
                unsafe {
                    match self {
                        $(Event::$event { $($event_field),* } => {
                            (library.writers.$event)(writer, attributes, time, $($event_field),*)
                        })*
                        Event::Metric { metric, types, values } => (library.EvtWriter_Metric)(
                            writer, attributes, time, metric, types.len().min(values.len()) as u8,
                            types.as_ptr(), values.as_ptr(),
                        ),
                        Event::ProgramBegin { name } => (library.EvtWriter_ProgramBegin)(
                            writer, attributes, time, name, 0, std::ptr::null(),
                        ),
                        Event::Other { .. } => 0,
                    }
                }
            }

            fn plain_callbacks() -> Vec<Callback> {
                vec![$({
                    unsafe extern "C" fn callback(
                        _location: u64, time: u64, _position: u64, user: Handle, attributes: Handle,
                        $($event_field: $event_type),*
                    ) -> c_int {
                        let event = Event::$event { $($event_field),* };
                        // SAFETY: the library hands on what the reader has registered.
                        unsafe { deliver_event(user, attributes, time, event) }
                    }
                    (stringify!($event), callback as *const ())
                },)*]
            }
        }

        impl Definition {
            /// # Safety
            /// `writer` is the open writer of global definitions.
            pub(super) unsafe fn write(&self, library: &Library, writer: Handle) -> c_int {
                // SAFETY: the caller vouches for the handle, and no count exceeds its array.
                unsafe {
                    match *self {
                        $(Definition::$definition { $($field),* } => {
                            (library.writers.$definition)(writer, $($field),*)
                        })*
                        Definition::String { id, ref text } => {
                            (library.GlobalDefWriter_WriteString)(writer, id, c_string(text).as_ptr())
                        }
                        Definition::Group { id, name, kind, paradigm, flags, ref members } => {
                            (library.GlobalDefWriter_WriteGroup)(
                                writer, id, name, kind, paradigm, flags, members.len() as u32,
                                members.as_ptr(),
                            )
                        }
                        Definition::MetricClass { id, ref members, occurrence, recorder } => {
                            (library.GlobalDefWriter_WriteMetricClass)(
                                writer, id, members.len() as u8, members.as_ptr(), occurrence, recorder,
                            )
                        }
                    }
                }
            }

            fn plain_callbacks() -> Vec<Callback> {
                vec![$({
                    unsafe extern "C" fn callback(user: Handle, $($field: $type),*) -> c_int {
                        // SAFETY: the library hands on what the reader has registered.
                        unsafe { deliver_definition(user, Definition::$definition { $($field),* }) }
                    }
                    (stringify!($definition), callback as *const ())
                },)*]
            }
        }
    };
}

records! {
    events {
        Enter { region: u32 }
        Leave { region: u32 }
        CallingContextEnter { context: u32, distance: u32 }
        CallingContextLeave { context: u32 }
        CallingContextSample { context: u32, distance: u32, generator: u32 }
        ProgramEnd { status: i64 }
        MpiSend { peer: u32, comm: u32, tag: u32, bytes: u64 }
        MpiIsend { peer: u32, comm: u32, tag: u32, bytes: u64, request: u64 }
        MpiIsendComplete { request: u64 }
        MpiIrecvRequest { request: u64 }
        MpiRecv { peer: u32, comm: u32, tag: u32, bytes: u64 }
        MpiIrecv { peer: u32, comm: u32, tag: u32, bytes: u64, request: u64 }
        MpiRequestCancelled { request: u64 }
        MpiCollectiveBegin {}
        MpiCollectiveEnd { operation: u8, comm: u32, root: u32, sent: u64, received: u64 }
        NonBlockingCollectiveRequest { request: u64 }
        NonBlockingCollectiveComplete {
            operation: u8, comm: u32, root: u32, sent: u64, received: u64, request: u64
        }
        RmaCollectiveBegin {}
        RmaCollectiveEnd { operation: u8, level: u32, window: u32, root: u32, sent: u64, received: u64 }
        RmaGroupSync { level: u32, window: u32, group: u32 }
        RmaRequestLock { window: u32, peer: u32, lock: u64, kind: u8 }
        RmaReleaseLock { window: u32, peer: u32, lock: u64 }
        RmaSync { window: u32, peer: u32, kind: u8 }
        RmaPut { window: u32, peer: u32, bytes: u64, id: u64 }
        RmaGet { window: u32, peer: u32, bytes: u64, id: u64 }
        RmaAtomic { window: u32, peer: u32, kind: u8, sent: u64, received: u64, id: u64 }
        RmaOpCompleteBlocking { window: u32, id: u64 }
    }
    definitions {
        ClockProperties { ticks_per_second: u64, offset: u64, length: u64, realtime_ns: u64 }
        Paradigm { paradigm: u8, name: u32, class: u8 }
        Attribute { id: u32, name: u32, description: u32, kind: u8 }
        SystemTreeNode { id: u32, name: u32, class: u32, parent: u32 }
        SystemTreeNodeDomain { node: u32, domain: u8 }
        LocationGroup { id: u32, name: u32, kind: u8, node: u32, creator: u32 }
        Location { id: u64, name: u32, kind: u8, events: u64, group: u32 }
        Region {
            id: u32, name: u32, canonical: u32, description: u32, role: u8, paradigm: u8, flags: u32,
            file: u32, line: u32, last_line: u32
        }
        CallingContext { id: u32, region: u32, place: u32, parent: u32 }
        InterruptGenerator { id: u32, name: u32, mode: u8, base: u8, exponent: i64, period: u64 }
        MetricMember {
            id: u32, name: u32, description: u32, kind: u8, mode: u8, value_type: u8, base: u8,
            exponent: i64, unit: u32
        }
        MetricInstance { id: u32, class: u32, recorder: u64, scope_kind: u8, scope: u64 }
        Comm { id: u32, name: u32, group: u32, parent: u32, flags: u32 }
        InterComm { id: u32, name: u32, first: u32, second: u32, common: u32, flags: u32 }
        RmaWin { id: u32, name: u32, comm: u32, flags: u32 }
    }
}

/// A record's name, and a function of the type that the library expects for it.
pub(super) type Callback = (&'static str, *const ());

/// Events whose fields are not read, by subject. Those without one add nothing to the others.
const PASSED_OVER: [(&str, &str); 6] = [
    (
        "",
        "ThreadBegin ThreadEnd CommCreate CommDestroy RmaWinCreate RmaWinDestroy MpiRequestTest \
         RmaOpTest RmaOpCompleteNonBlocking RmaOpCompleteRemote RmaAcquireLock",
    ),
    (
        "the teams, tasks and locks of threads",
        "ThreadFork ThreadJoin ThreadTeamBegin ThreadTeamEnd ThreadAcquireLock ThreadReleaseLock \
         ThreadTaskCreate ThreadTaskSwitch ThreadTaskComplete ThreadCreate ThreadWait OmpFork OmpJoin \
         OmpAcquireLock OmpReleaseLock OmpTaskCreate OmpTaskSwitch OmpTaskComplete",
    ),
    (
        "file I/O",
        "IoCreateHandle IoDestroyHandle IoDuplicateHandle IoSeek IoChangeStatusFlags IoDeleteFile \
         IoOperationBegin IoOperationTest IoOperationIssued IoOperationComplete IoOperationCancelled \
         IoAcquireLock IoReleaseLock IoTryLock",
    ),
    ("the parameters of calls", "ParameterString ParameterInt ParameterUnsignedInt"),
    ("times when the tool flushed its buffers", "BufferFlush"),
    ("times when recording was switched off or on", "MeasurementOnOff"),
];

/// Leaves out the event's fields. In C's calling conventions the caller cleans up after them.
unsafe extern "C" fn passed_over<const INDEX: usize>(
    _location: u64,
    time: u64,
    _position: u64,
    user: Handle,
    attributes: Handle,
) -> c_int {
    // SAFETY: the library hands on what the reader has registered.
    unsafe { deliver_event(user, attributes, time, Event::Other { subject: PASSED_OVER[INDEX].0 }) }
}

impl Event<'_> {
    pub(super) fn callbacks() -> Vec<Callback> {
        unsafe extern "C" fn metric(
            _location: u64,
            time: u64,
            _position: u64,
            user: Handle,
            attributes: Handle,
            metric: u32,
            count: u8,
            types: *const u8,
            values: *const u64,
        ) -> c_int {
            // SAFETY: both arrays have `count` values during the callback.
            unsafe {
                let (types, values) = (array(types, count.into()), array(values, count.into()));
                deliver_event(user, attributes, time, Event::Metric { metric, types, values })
            }
        }
        unsafe extern "C" fn program_begin(
            _location: u64,
            time: u64,
            _position: u64,
            user: Handle,
            attributes: Handle,
            name: u32,
            _count: u32,
            _arguments: *const u32,
        ) -> c_int {
            // SAFETY: the library hands on what the reader has registered.
            unsafe { deliver_event(user, attributes, time, Event::ProgramBegin { name }) }
        }
        let counters = [
            passed_over::<0>,
            passed_over::<1>,
            passed_over::<2>,
            passed_over::<3>,
            passed_over::<4>,
            passed_over::<5>,
        ];
        let mut all = Event::plain_callbacks();
        all.extend([("Metric", metric as *const ()), ("ProgramBegin", program_begin as *const ())]);
        for ((_, names), counter) in PASSED_OVER.into_iter().zip(counters) {
            all.extend(names.split(' ').map(|name| (name, counter as *const ())));
        }
        all
    }
}

impl Definition {
    pub(super) fn callbacks() -> Vec<Callback> {
        unsafe extern "C" fn string(user: Handle, id: u32, text: *const c_char) -> c_int {
            // SAFETY: the library hands on what the reader has registered, and a string.
            unsafe {
                let text = super::reader::text(text);
                deliver_definition(user, Definition::String { id, text })
            }
        }
        unsafe extern "C" fn group(
            user: Handle,
            id: u32,
            name: u32,
            kind: u8,
            paradigm: u8,
            flags: u32,
            count: u32,
            members: *const u64,
        ) -> c_int {
            // SAFETY: the array has `count` values during the callback.
            unsafe {
                let members = array(members, count as usize).to_vec();
                let group = Definition::Group { id, name, kind, paradigm, flags, members };
                deliver_definition(user, group)
            }
        }
        unsafe extern "C" fn metric_class(
            user: Handle,
            id: u32,
            count: u8,
            members: *const u32,
            occurrence: u8,
            recorder: u8,
        ) -> c_int {
            // SAFETY: the array has `count` values during the callback.
            unsafe {
                let members = array(members, count.into()).to_vec();
                let class = Definition::MetricClass { id, members, occurrence, recorder };
                deliver_definition(user, class)
            }
        }
        let mut all = Definition::plain_callbacks();
        all.extend([
            ("String", string as *const ()),
            ("Group", group as *const ()),
            ("MetricClass", metric_class as *const ()),
        ]);
        all
    }
}
