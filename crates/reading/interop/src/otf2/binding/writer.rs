//! Writing an archive, one location at a time.
//!
//! After an error nothing is closed: the library does not survive a second failure to write.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use super::library::{Handle, Library};
use super::notes::Notes;
use super::records::{Definition, Event, Writers, c_string};

const EVENT_CHUNK_BYTES: u64 = 1 << 20;

#[repr(C)]
struct FlushCallbacks {
    before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    /// Without it, a flush leaves no event.
    after: Option<extern "C" fn()>,
}

#[repr(C)]
struct MemoryCallbacks {
    allocate: extern "C" fn(Handle, u8, u64, &mut Handle, u64) -> Handle,
    free_all: extern "C" fn(Handle, u8, u64, &mut Handle, bool),
}

extern "C" fn always_flush(_: Handle, _kind: u8, _location: u64, _: Handle, _is_last: bool) -> u8 {
    1
}

/// A writer that is refused a second chunk flushes its first. Otherwise it would gather 128 MB.
extern "C" fn one_chunk(
    _: Handle,
    _kind: u8,
    _location: u64,
    own: &mut Handle,
    bytes: u64,
) -> Handle {
    if !own.is_null() {
        return null_mut();
    }
    // SAFETY: the call takes only a number.
    *own = unsafe { libc::malloc(bytes as usize) };
    *own
}

extern "C" fn free_chunk(_: Handle, _kind: u8, _location: u64, own: &mut Handle, _is_last: bool) {
    // SAFETY: it is null or from `one_chunk`, and the writer is done with it.
    unsafe { libc::free(std::mem::take(own)) };
}

static FLUSH: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };
static MEMORY: MemoryCallbacks = MemoryCallbacks { allocate: one_chunk, free_all: free_chunk };

pub struct Archive {
    library: &'static Library,
    writers: &'static Writers,
    handle: Handle,
    attributes: Handle,
}

pub struct EventWriter<'a> {
    archive: &'a Archive,
    handle: Handle,
    location: u64,
    last_ns: u64,
    events: u64,
}

impl Archive {
    /// The anchor will be `traces.otf2` in `folder`. A group may have up to `ranks` members.
    pub fn create(folder: &Path, ranks: usize) -> io::Result<Archive> {
        let (library, writers) = (Library::get()?, Writers::get()?);
        let folder = CString::new(folder.as_os_str().as_bytes())?;
        let definition_bytes = (16 * ranks as u64).next_power_of_two().clamp(1 << 18, 1 << 24);
        let [write, posix, uncompressed] = [0, 1, 1];
        // SAFETY: the handles are checked, and the callbacks are static.
        unsafe {
            let handle = library.object((library.Archive_Open)(
                folder.as_ptr(),
                c"traces".as_ptr(),
                write,
                EVENT_CHUNK_BYTES,
                definition_bytes,
                posix,
                uncompressed,
            ))?;
            let (flush, memory) = ((&raw const FLUSH).cast(), (&raw const MEMORY).cast());
            library.check((library.Archive_SetFlushCallbacks)(handle, flush, null_mut()))?;
            library.check((library.Archive_SetMemoryCallbacks)(handle, memory, null_mut()))?;
            library.check((library.Archive_SetSerialCollectiveCallbacks)(handle))?;
            library.check((library.Archive_OpenEvtFiles)(handle))?;
            library.check((library.Archive_OpenDefFiles)(handle))?;
            let attributes = library.object((library.AttributeList_New)())?;
            Ok(Archive { library, writers, handle, attributes })
        }
    }

    pub fn location(&self, location: u64) -> io::Result<EventWriter<'_>> {
        // SAFETY: the archive is open.
        let handle = unsafe { (self.library.Archive_GetEvtWriter)(self.handle, location) };
        let handle = self.library.object(handle)?;
        Ok(EventWriter { archive: self, handle, location, last_ns: 0, events: 0 })
    }

    pub fn close<'a>(
        self,
        creator: &str,
        description: &str,
        definitions: impl Iterator<Item = &'a Definition>,
    ) -> io::Result<()> {
        let Archive { library, writers, handle, attributes } = self;
        let (creator, description) = (c_string(creator), c_string(description));
        // SAFETY: the archive is open until the last call, and no writer of events is left.
        unsafe {
            library.check((library.AttributeList_Delete)(attributes))?;
            library.check((library.Archive_CloseEvtFiles)(handle))?;
            library.check((library.Archive_CloseDefFiles)(handle))?;
            library.check((library.Archive_SetCreator)(handle, creator.as_ptr()))?;
            library.check((library.Archive_SetDescription)(handle, description.as_ptr()))?;
            let writer = library.object((library.Archive_GetGlobalDefWriter)(handle))?;
            for definition in definitions {
                library.check(definition.write(writers, writer))?;
            }
            library.check((library.Archive_Close)(handle))
        }
    }
}

impl EventWriter<'_> {
    /// OTF2 lets no time go back, so an event is never earlier than the one before.
    #[inline]
    pub fn write(&mut self, time_ns: u64, event: Event) -> io::Result<()> {
        let Archive { library, writers, attributes, .. } = *self.archive;
        (self.last_ns, self.events) = (self.last_ns.max(time_ns), self.events + 1);
        // SAFETY: the writer is open. It empties the list.
        library.check(unsafe { event.write(writers, self.handle, attributes, self.last_ns) })
    }

    pub fn parameters(
        &mut self,
        time_ns: u64,
        all: impl IntoIterator<Item = (u32, u64)>,
    ) -> io::Result<()> {
        all.into_iter().try_for_each(|(parameter, value)| {
            self.write(time_ns, Event::ParameterUnsignedInt { parameter, value })
        })
    }

    /// Adds to the next event.
    pub fn note(&mut self, mut notes: Notes) -> io::Result<()> {
        let Archive { library, attributes, .. } = *self.archive;
        // SAFETY: the list lives as long as the archive.
        unsafe {
            if let Some(context) = notes.callers {
                library
                    .check((library.AttributeList_AddCallingContextRef)(attributes, 0, context))?;
            }
            for (id, number) in (1..).zip(notes.numbers()) {
                if let Some(number) = *number {
                    library.check((library.AttributeList_AddUint64)(attributes, id, number))?;
                }
            }
        }
        Ok(())
    }

    /// Returns the number of events and the time of the last.
    pub fn close(self) -> io::Result<(u64, u64)> {
        let Archive { library, handle, .. } = *self.archive;
        // SAFETY: the writer is not used again.
        unsafe {
            library.check((library.Archive_CloseEvtWriter)(handle, self.handle))?;
            // Readers expect a file of the location's own definitions, though it has none.
            let own = library.object((library.Archive_GetDefWriter)(handle, self.location))?;
            library.check((library.Archive_CloseDefWriter)(handle, own))?;
        }
        Ok((self.events, self.last_ns))
    }
}
