//! Going on with totals once the size limit has ended a process's timeline.
//!
//! A thread's window is then sealed, so that every event and record finds it full and comes here.
//! What the window holds stays in the live file.

use core::ptr::NonNull;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_format::bounds::transfer;
use skewline_format::mpi::operation_flags::PERSISTENT;
use skewline_format::mpi::request_action::START;
use skewline_format::record::Record;
use skewline_format::{Wide, chunk};
use skewline_sys::clock;
use skewline_sys::signal::Blocked;

use super::{Recording, pause};
use crate::Process;
use crate::code::{AddressMap, Writer};
use crate::output::Window;

/// What an operation sends each time that it happens.
#[derive(Clone, Copy, PartialEq)]
struct Transfer {
    kind: u32,
    communicator: u32,
    peer: u32,
    bytes: u64,
}

impl Transfer {
    /// With the operation's flags.
    fn of(record: &Record) -> Option<(Transfer, u32)> {
        let other = |bytes| Transfer { kind: transfer::OTHER, communicator: 0, peer: 0, bytes };
        Some(match *record {
            Record::Send { communicator, peer, bytes, flags, .. } => {
                (Transfer { kind: transfer::SEND, communicator, peer, bytes }, flags)
            }
            Record::Access { window, kind, peer, bytes } => {
                (Transfer { kind: transfer::ACCESS + kind, communicator: window, peer, bytes }, 0)
            }
            Record::Collective { bytes, flags, .. } => (other(bytes), flags),
            Record::FileAccess { bytes, .. } => (other(bytes), 0),
            _ => return None,
        })
    }
}

/// A process's part.
pub(crate) struct Timeline {
    has_ended: AtomicBool,
    /// By the handle of a persistent request.
    persistent: AddressMap<Transfer>,
}

impl Timeline {
    pub(crate) fn new() -> Timeline {
        pause::set_timeline_ended(false);
        Timeline { has_ended: AtomicBool::new(false), persistent: AddressMap::new() }
    }
}

/// A thread's part.
#[derive(Default)]
pub(super) struct Totals {
    is_sealed: bool,
    has_open_functions: bool,
    /// The count and bytes of transfers, by a hash of region, kind, communicator and peer.
    transfers: Writer<NonNull<[u64; 2]>>,
    /// The place and bytes of the open call's transfer, which is taken back if that fails.
    last: Option<(NonNull<[u64; 2]>, u64)>,
}

impl Totals {
    /// For a thread that begins.
    pub(super) fn reset(&mut self) {
        self.transfers.remove(&(0..usize::MAX));
        self.last = None;
    }
}

impl Process {
    /// Whether events and samples are over. The first to find that out tells all threads.
    pub(crate) fn has_ended_timeline(&self, blocked: &Blocked) -> bool {
        let is_tight = self.output.budget.is_tight();
        if is_tight && !self.timeline.has_ended.swap(true, Relaxed) {
            let (ticks, (limit_bytes, is_own)) = (clock::ticks(), self.output.budget.reached());
            pause::set_timeline_ended(true);
            self.define(
                &Record::TimelineEnd { ticks, limit_bytes, is_own: is_own.into() },
                blocked,
            );
        }
        is_tight
    }

    /// Whether a window of events or samples may be flushed. If not, the timeline has ended.
    pub(crate) fn admits(&self, window: &Window, blocked: &Blocked) -> bool {
        let bytes = chunk::HEADER_BYTES + window.used_bytes() as usize;
        self.output.budget.admits_timeline(bytes, blocked) || !self.has_ended_timeline(blocked)
    }

    /// `record` says what a persistent request sends, should it be started after the timeline's end.
    #[cold]
    pub fn remember_request(&self, request: u64, record: Option<&Record>) {
        let known = &self.timeline.persistent;
        let transfer = record.and_then(Transfer::of).map(|(transfer, _)| transfer);
        if known.get(request as usize) != transfer
            && let Err(errno) = known.set(request as usize, transfer, &Blocked::all())
        {
            self.output.fail(errno);
        }
    }
}

impl Recording {
    #[inline(always)]
    fn totals(&mut self) -> &mut Totals {
        // SAFETY: the gate admits one `Recording` at a time.
        unsafe { &mut *self.thread.totals.get() }
    }

    /// Whether this thread writes no more events. It follows its process here.
    #[inline(always)]
    pub(super) fn has_ended_timeline(&mut self) -> bool {
        if !self.totals().is_sealed && self.thread.process.timeline.has_ended.load(Relaxed) {
            self.seal();
        }
        self.totals().is_sealed
    }

    /// It lasts for the threads that take over this one's state.
    #[cold]
    pub(super) fn seal(&mut self) {
        let events = self.events();
        events.quick_bytes = 0;
        events.window.capacity_bytes = events.window.used_bytes();
        (self.totals().has_open_functions, self.totals().is_sealed) = (true, true);
    }

    /// Their exits will be ignored.
    pub(super) fn drop_open_functions(&mut self) {
        if core::mem::take(&mut self.totals().has_open_functions) {
            self.events().calls.retain(|call| !call.is_function());
        }
    }

    /// In place of an enter. False once recording has failed.
    pub(super) fn count_call(&mut self, region: u32) -> bool {
        self.totals().last = None;
        self.count(region, 1).is_some()
    }

    /// In place of a record.
    pub(super) fn count_record(&mut self, record: &Record) {
        let open = self.events().calls.top().region;
        let transfer = match *record {
            Record::Continued {} => self.count(open, -1).and(None),
            Record::Span { region, .. } => self.count(region, 1).and(None),
            Record::Failed {} => {
                let last = self.totals().last.take();
                last.inspect(|&(place, bytes)| add(place, [1, bytes].map(u64::wrapping_neg)));
                None
            }
            Record::Request { request, action: START } => {
                self.thread.process.timeline.persistent.get(request as usize)
            }
            _ => {
                Transfer::of(record).filter(|(_, flags)| flags & PERSISTENT == 0).map(|both| both.0)
            }
        };
        transfer.inspect(|&transfer| _ = self.count_transfer(open, transfer));
    }

    fn count_transfer(&mut self, region: u32, transfer: Transfer) -> Option<()> {
        let Transfer { kind, communicator, peer, bytes } = transfer;
        let fields = [region, kind, communicator, peer].map(u32::to_le_bytes);
        let key = (chunk::hash(fields.as_flattened()) >> 1) as usize | 1;
        let place = self.totals().transfers.get(key).or_else(|| {
            let (count, bytes, _blocked) = (Wide(0), Wide(0), Blocked::all());
            let place = self.add_counts(|padding| Record::CountedTransfers {
                region,
                kind,
                communicator,
                peer,
                padding,
                count,
                bytes,
            })?;
            // Without room, the next one gets another record.
            let _ = self.totals().transfers.insert(key, place);
            Some(place)
        })?;
        add(place, [1, bytes]);
        self.totals().last = Some((place, bytes));
        Some(())
    }
}

fn add(place: NonNull<[u64; 2]>, [count, bytes]: [u64; 2]) {
    // SAFETY: the fields are aligned, their window stays mapped, and only its thread writes them.
    let totals = unsafe { &mut *place.as_ptr() };
    *totals = [totals[0].wrapping_add(count), totals[1].wrapping_add(bytes)];
}
