//! Reading and writing files. A read counts the bytes that it got, which are fewer at a file's end.

use core::ffi::c_int;

use skewline_format::mpi::{access, pattern};
use skewline_format::record::Record;
use skewline_recorder::code::AddressMap;
use skewline_sys::signal::Blocked;

use super::abi::{Handle, Status};
use super::call::{Call, Operation};
use super::communicators::{self, Communicator};
use super::function::{Position, Role};
use super::{collectives, library, startup};

#[derive(Clone, Copy)]
struct Shape {
    /// Offsets count items of this size.
    unit_bytes: i64,
    /// The file is at least this long. On a parallel file system, asking again is costly.
    size_bytes: i64,
}

/// By the id of an open file.
static SHAPES: AddressMap<Shape> = AddressMap::new();

fn shape_of(id: u32) -> Shape {
    SHAPES.get(id as usize).unwrap_or(Shape { unit_bytes: 1, size_bytes: 0 })
}

fn set_shape(id: u32, shape: Option<Shape>) {
    let _ = SHAPES.set(id as usize, shape, &Blocked::all());
}

pub fn forget(id: u32) {
    set_shape(id, None);
}

fn note_access(call: &Call, file: Option<Communicator>, kind: u32, bytes: u64) {
    call.note_rare(&Record::FileAccess { file: file.map_or(0, |file| file.id), kind, bytes });
}

fn note_meeting(call: &Call, file: Option<Communicator>, operation: Operation) {
    file.inspect(|file| collectives::note(call, file.id, pattern::LOOSE, operation));
}

#[inline(never)]
pub fn write(call: &Call, is_collective: bool) -> c_int {
    let file = communicators::of(call);
    call.run(|operation| {
        note_access(call, file, access::PUT, call.data_bytes());
        note_meeting(call, file.filter(|_| is_collective), operation);
    })
}

#[inline(never)]
pub fn reshape(call: &Call) -> c_int {
    let file = communicators::of(call);
    let result = call.run(|operation| note_meeting(call, file, operation));
    if let Some(Communicator { id, .. }) = file.filter(|_| result == 0) {
        let shape = match call.handle(Role::datatype) {
            unit @ Some(_) => {
                Shape { unit_bytes: call.bytes(1, unit).max(1) as i64, ..shape_of(id) }
            }
            None => Shape { size_bytes: 0, ..shape_of(id) },
        };
        set_shape(id, Some(shape));
    }
    result
}

#[inline(never)]
pub fn read(call: &mut Call, position: Position, is_collective: bool) -> c_int {
    let (file, wanted_bytes) = (communicators::of(call), call.data_bytes());
    if call.has(Role::status) {
        return read_with_status(call, file, wanted_bytes);
    }
    let view = file.zip(call.word(Role::file)).filter(|_| wanted_bytes > 0);
    let view = view.map(|(file, handle)| View { handle, id: file.id });
    let available = view.filter(|_| position == Position::Own).and_then(|view| {
        let offset = call.word(Role::offset).map(|word| word as i64);
        view.available_bytes(
            offset.or_else(|| view.position(library::File_get_position))?,
            wanted_bytes,
        )
    });
    let result = call.run(|operation| {
        note_access(call, file, access::GET, available.unwrap_or(wanted_bytes));
        note_meeting(call, file.filter(|_| is_collective), operation);
    });
    // Where this rank's part began is not known, only where all have got to.
    if result == 0 && position == Position::Shared && view.and_then(View::is_overrun) == Some(true)
    {
        let message = "reads at a shared file pointer passed the file's end, and count the bytes that they asked for";
        if first_time!() {
            startup::report(call.thread.process, message);
        }
    }
    result
}

fn read_with_status(call: &mut Call, file: Option<Communicator>, wanted_bytes: u64) -> c_int {
    let mut own = Status::default();
    if call.word(Role::status) == Some(call.abi.ignored_status) {
        call.replace(Role::status, own.as_mut_ptr() as usize);
    }
    let result = call.forward();
    if let Some(status) = call.pointer(Role::status).filter(|_| result == 0) {
        let mut bytes = 0;
        // SAFETY: the library has filled in the status.
        let is_told = wanted_bytes > 0
            && unsafe { library::Get_elements_x(status, call.abi.byte, &mut bytes) };
        let told = u64::try_from(bytes).ok().filter(|_| is_told);
        note_access(call, file, access::GET, told.unwrap_or(wanted_bytes).min(wanted_bytes));
    }
    call.end(result == 0);
    result
}

/// An open file, as this rank sees it.
#[derive(Clone, Copy)]
struct View {
    handle: Handle,
    id: u32,
}

impl View {
    fn position(self, ask: unsafe fn(Handle, &mut i64) -> bool) -> Option<i64> {
        let mut offset = 0;
        // SAFETY: the file is open.
        unsafe { ask(self.handle, &mut offset) }.then_some(offset)
    }

    /// Where in the file the item at `offset` starts.
    fn place(self, offset: i64) -> Option<i64> {
        let mut bytes = 0;
        // SAFETY: the file is open.
        (offset >= 0 && unsafe { library::File_get_byte_offset(self.handle, offset, &mut bytes) })
            .then_some(bytes)
    }

    /// The file's size, or a lower bound that holds the item at `offset`.
    fn size_for(self, offset: i64) -> Option<i64> {
        let mut shape = shape_of(self.id);
        if self.place(offset)?.saturating_add(shape.unit_bytes) > shape.size_bytes {
            shape.size_bytes = self.position(library::File_get_size)?;
            set_shape(self.id, Some(shape));
        }
        Some(shape.size_bytes)
    }

    /// How many of the `wanted_bytes` from `offset` on the file has. A view never runs backwards.
    fn available_bytes(self, offset: i64, wanted_bytes: u64) -> Option<u64> {
        let unit_bytes = shape_of(self.id).unit_bytes;
        let last =
            (offset >= 0).then_some(offset)?.checked_add((wanted_bytes - 1) as i64 / unit_bytes)?;
        let size_bytes = self.size_for(last)?;
        let held_bytes =
            |item| Some(size_bytes.saturating_sub(self.place(item)?).clamp(0, unit_bytes));
        if held_bytes(last)? == unit_bytes {
            return Some(wanted_bytes);
        }
        // The first item that is not whole.
        let (mut low, mut high) = (offset, last);
        while low < high {
            let middle = low.midpoint(high);
            if held_bytes(middle)? == unit_bytes { low = middle + 1 } else { high = middle }
        }
        Some(((low - offset) * unit_bytes + held_bytes(low)?) as u64)
    }

    /// Whether the shared pointer is beyond the end of the file.
    fn is_overrun(self) -> Option<bool> {
        let last = self.position(library::File_get_position_shared)? - 1;
        Some(self.place(last)? >= self.size_for(last)?)
    }
}
