//! Reading an archive, one location at a time.
//!
//! The library trusts its input. Only a process that may crash should use this.

use std::ffi::{CString, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::library::{Handle, Library};
use super::notes::Notes;
use super::records::{Callback, Definition, Event, Listener, text};

pub struct Reader {
    library: &'static Library,
    handle: Handle,
    event_callbacks: Handle,
}

impl Reader {
    pub fn open(anchor: &Path) -> io::Result<Reader> {
        let (library, path) = (Library::get()?, CString::new(anchor.as_os_str().as_bytes())?);
        // SAFETY: the handles are checked, and the callbacks are those of events.
        unsafe {
            let handle = library.object((library.Reader_Open)(path.as_ptr()))?;
            let event_callbacks = library.object((library.EvtReaderCallbacks_New)())?;
            let reader = Reader { library, handle, event_callbacks };
            library.check((library.Reader_SetSerialCollectiveCallbacks)(handle))?;
            reader.register("Evt", event_callbacks, Event::callbacks())?;
            Ok(reader)
        }
    }

    /// # Safety
    /// `table` and `callbacks` are of the `family` of records.
    unsafe fn register(
        &self,
        family: &str,
        table: Handle,
        callbacks: Vec<Callback>,
    ) -> io::Result<()> {
        type Setter = unsafe extern "C" fn(Handle, *const ()) -> c_int;
        callbacks.into_iter().try_for_each(|(name, callback)| {
            let name = format!("OTF2_{family}ReaderCallbacks_Set{name}Callback");
            // SAFETY: all setters take a table and a function.
            self.library
                .check(unsafe { self.library.symbols.get::<Setter>(&name)?(table, callback) })
        })
    }

    fn heading(&self, get: unsafe extern "C" fn(Handle, &mut *mut c_char) -> c_int) -> String {
        let mut copy = std::ptr::null_mut();
        // SAFETY: the getters leave null or a string from `malloc`.
        unsafe {
            let _ = self.library.check(get(self.handle, &mut copy));
            let text = text(copy);
            libc::free(copy.cast());
            text
        }
    }

    pub fn creator(&self) -> String {
        self.heading(self.library.Reader_GetCreator)
    }

    pub fn description(&self) -> String {
        self.heading(self.library.Reader_GetDescription)
    }

    pub fn definitions(&self) -> io::Result<Vec<Definition>> {
        let (Reader { library, handle, .. }, mut all) = (self, Vec::<Definition>::new());
        // SAFETY: the handles are checked, and the list outlives the reading.
        unsafe {
            let reader = library.object((library.Reader_GetGlobalDefReader)(*handle))?;
            let table = library.object((library.GlobalDefReaderCallbacks_New)())?;
            self.register("GlobalDef", table, Definition::callbacks())?;
            let user = (&raw mut all).cast();
            let code = (library.Reader_RegisterGlobalDefCallbacks)(*handle, reader, table, user);
            (library.GlobalDefReaderCallbacks_Delete)(table);
            library.check(code)?;
            library.check((library.Reader_ReadAllGlobalDefinitions)(*handle, reader, &mut 0))?;
        }
        Ok(all)
    }

    /// Comes before any events are read.
    pub fn select(&self, locations: impl Iterator<Item = u64>) -> io::Result<()> {
        let Reader { library, handle, .. } = self;
        // SAFETY: the reader is open.
        unsafe {
            for location in locations {
                library.check((library.Reader_SelectLocation)(*handle, location))?;
            }
            library.check((library.Reader_OpenDefFiles)(*handle))?;
            library.check((library.Reader_OpenEvtFiles)(*handle))
        }
    }

    /// Hands `each` at most so many events, until it returns false. The location's own definitions,
    /// which it need not have, map its ids and its clock. Returns how many are of no known kind.
    pub fn events(
        &self,
        location: u64,
        most: u64,
        each: &mut dyn FnMut(u64, Event, Notes) -> bool,
    ) -> io::Result<u64> {
        let &Reader { library, handle, event_callbacks } = self;
        let (mut listener, mut read) = (Listener { library, each, events: 0 }, 0);
        // SAFETY: the handles are checked, and the listener outlives their readers.
        unsafe {
            let events = library.object((library.Reader_GetEvtReader)(handle, location))?;
            let mut read_all = || {
                if let Ok(own) = library.object((library.Reader_GetDefReader)(handle, location)) {
                    let code = (library.Reader_ReadAllLocalDefinitions)(handle, own, &mut 0);
                    (library.Reader_CloseDefReader)(handle, own);
                    library.check(code)?;
                }
                let (register, user) = (library.Reader_RegisterEvtCallbacks, &raw mut listener);
                library.check(register(handle, events, event_callbacks, user.cast()))?;
                library.check((library.Reader_ReadLocalEvents)(handle, events, most, &mut read))
            };
            let result = read_all();
            result.and(library.check((library.Reader_CloseEvtReader)(handle, events)))?;
        }
        if read >= most {
            return Err(io::Error::other("it has no proper end"));
        }
        Ok(read.saturating_sub(listener.events))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // SAFETY: neither is used again.
        unsafe {
            (self.library.EvtReaderCallbacks_Delete)(self.event_callbacks);
            (self.library.Reader_Close)(self.handle);
        }
    }
}
