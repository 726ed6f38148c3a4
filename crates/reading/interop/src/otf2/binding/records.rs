//! The events and definitions that are used. The library's writers and its callbacks take a
//! record's fields in the same order, so one table makes both.

use std::ffi::{CStr, CString, c_char, c_int};
use std::io;
use std::sync::OnceLock;

use super::constants::value_type;
use super::library::{Handle, Library};
use super::notes::Notes;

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
            library: &'static Library,
            $($event: unsafe extern "C" fn(Handle, Handle, u64, $($event_type),*) -> c_int,)*
            $($definition: unsafe extern "C" fn(Handle, $($type),*) -> c_int,)*
        }

        impl Writers {
            pub fn get() -> io::Result<&'static Writers> {
                static WRITERS: OnceLock<io::Result<Writers>> = OnceLock::new();
                let bound = WRITERS.get_or_init(|| Writers::bind(Library::get()?));
                bound.as_ref().map_err(|error| io::Error::other(error.to_string()))
            }

            fn bind(library: &'static Library) -> io::Result<Writers> {
                let symbols = &library.symbols;
                // SAFETY: the table has the types of version 3. No older one has all these names.
                unsafe {
                    Ok(Writers {
                        library,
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
                self, writers: &Writers, writer: Handle, attributes: Handle, time: u64,
            ) -> c_int {
                let library = writers.library;
                // SAFETY: the caller vouches for the handles, and no count exceeds its array.
                unsafe {
                    match self {
                        $(Event::$event { $($event_field),* } => {
                            (writers.$event)(writer, attributes, time, $($event_field),*)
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
            pub(super) unsafe fn write(&self, writers: &Writers, writer: Handle) -> c_int {
                let library = writers.library;
                // SAFETY: the caller vouches for the handle, and no count exceeds its array.
                unsafe {
                    match *self {
                        $(Definition::$definition { $($field),* } => {
                            (writers.$definition)(writer, $($field),*)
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
        ParameterUnsignedInt { parameter: u32, value: u64 }
        ThreadFork { model: u8, threads: u32 }
        ThreadTeamBegin { comm: u32 }
        ThreadAcquireLock { model: u8, lock: u32, order: u32 }
        ThreadReleaseLock { model: u8, lock: u32, order: u32 }
        ThreadCreate { comm: u32, sequence: u64 }
        ThreadBegin { comm: u32, sequence: u64 }
        ThreadWait { comm: u32, sequence: u64 }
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
        Parameter { id: u32, name: u32, kind: u8 }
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

pub const PARAMETERS: &str = "the parameters of calls";

/// Events whose fields are not read, by subject. Those without one add nothing to the others.
const PASSED_OVER: [(&str, &str); 6] = [
    (
        "",
        "ThreadEnd ThreadJoin ThreadTeamEnd ThreadTaskCreate ThreadTaskSwitch ThreadTaskComplete \
         CommCreate CommDestroy RmaWinCreate RmaWinDestroy MpiRequestTest \
         RmaOpTest RmaOpCompleteNonBlocking RmaOpCompleteRemote RmaAcquireLock",
    ),
    (
        "the teams, tasks and locks of OpenMP in OTF2's first notation",
        "OmpFork OmpJoin OmpAcquireLock OmpReleaseLock OmpTaskCreate OmpTaskSwitch OmpTaskComplete",
    ),
    (
        "file I/O",
        "IoCreateHandle IoDestroyHandle IoDuplicateHandle IoSeek IoChangeStatusFlags IoDeleteFile \
         IoOperationBegin IoOperationTest IoOperationIssued IoOperationComplete IoOperationCancelled \
         IoAcquireLock IoReleaseLock IoTryLock",
    ),
    (PARAMETERS, "ParameterString ParameterInt"),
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
                let text = self::text(text);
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

pub(super) struct Listener<'a> {
    pub library: &'static Library,
    /// Returns false to stop the reading.
    pub each: &'a mut dyn FnMut(u64, Event, Notes) -> bool,
    pub events: u64,
}

/// # Safety
/// `text` is null or a string.
pub(super) unsafe fn text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: as the caller says.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// # Safety
/// `user` is what [`Reader::definitions`] has registered.
pub(super) unsafe fn deliver_definition(user: Handle, definition: Definition) -> c_int {
    // SAFETY: that list is used by nothing else during the reading.
    unsafe { &mut *user.cast::<Vec<Definition>>() }.push(definition);
    0
}

/// # Safety
/// `user` is what [`Reader::events`] has registered, and `attributes` are those of the event.
pub(super) unsafe fn deliver_event(
    user: Handle,
    attributes: Handle,
    time: u64,
    event: Event,
) -> c_int {
    // SAFETY: the listener is used by nothing else during the reading.
    let Listener { library, each, events } = unsafe { &mut *user.cast::<Listener>() };
    let mut notes = Notes::default();
    // SAFETY: the list is valid during the callback, and a value has eight bytes.
    unsafe {
        for index in 0..(library.AttributeList_GetNumberOfElements)(attributes) {
            let (mut id, mut kind, mut bits) = (0, 0, 0);
            let get = library.AttributeList_GetAttributeByIndex;
            get(attributes, index, &mut id, &mut kind, &mut bits);
            notes.last_number =
                (kind == value_type::UINT64).then_some((id, bits)).or(notes.last_number);
            match (id as usize, kind) {
                (0, value_type::CALLING_CONTEXT) => notes.callers = Some(bits as u32),
                (id @ 1..=4, value_type::UINT64) => *notes.numbers()[id - 1] = Some(bits),
                _ => {}
            }
        }
    }
    *events += 1;
    c_int::from(!each(time, event, notes))
}
