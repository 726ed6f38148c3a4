//! Finding the library, and its errors.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io;
use std::sync::OnceLock;

/// Any of the library's objects.
pub type Handle = *mut c_void;

/// Upstream's names, and Debian's.
const NAMES: [&str; 4] =
    ["libotf2.so.10", "libopen-trace-format2.so.10", "libotf2.so", "libopen-trace-format2.so"];

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub struct Library {
            pub symbols: Symbols,
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Library {
            fn bind(symbols: Symbols) -> io::Result<Library> {
                Ok(Library {
                    // SAFETY: the table has the types of version 3, and [`load`](super::load) refuses an older one.
                    $($name: unsafe { symbols.get(concat!("OTF2_", stringify!($name)))? },)*
                    symbols,
                })
            }
        }
    };
}

type ErrorCallback =
    extern "C" fn(Handle, *const c_char, u64, *const c_char, c_int, *const c_char, Handle) -> c_int;

functions! {
    Error_RegisterCallback(ErrorCallback, Handle) -> Handle;
    Error_GetDescription(c_int) -> *const c_char;

    AttributeList_New() -> Handle;
    AttributeList_Delete(Handle) -> c_int;
    AttributeList_AddUint64(Handle, u32, u64) -> c_int;
    AttributeList_AddCallingContextRef(Handle, u32, u32) -> c_int;
    AttributeList_GetNumberOfElements(Handle) -> u32;
    AttributeList_GetAttributeByIndex(Handle, u32, &mut u32, &mut u8, &mut u64) -> c_int;

    Archive_Open(*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Handle;
    Archive_SetFlushCallbacks(Handle, *const c_void, Handle) -> c_int;
    Archive_SetMemoryCallbacks(Handle, *const c_void, Handle) -> c_int;
    Archive_SetSerialCollectiveCallbacks(Handle) -> c_int;
    Archive_SetCreator(Handle, *const c_char) -> c_int;
    Archive_SetDescription(Handle, *const c_char) -> c_int;
    Archive_OpenEvtFiles(Handle) -> c_int;
    Archive_OpenDefFiles(Handle) -> c_int;
    Archive_GetEvtWriter(Handle, u64) -> Handle;
    Archive_GetDefWriter(Handle, u64) -> Handle;
    Archive_GetGlobalDefWriter(Handle) -> Handle;
    Archive_CloseEvtWriter(Handle, Handle) -> c_int;
    Archive_CloseDefWriter(Handle, Handle) -> c_int;
    Archive_CloseEvtFiles(Handle) -> c_int;
    Archive_CloseDefFiles(Handle) -> c_int;
    Archive_Close(Handle) -> c_int;
    EvtWriter_Metric(Handle, Handle, u64, u32, u8, *const u8, *const u64) -> c_int;
    EvtWriter_ProgramBegin(Handle, Handle, u64, u32, u32, *const u32) -> c_int;
    GlobalDefWriter_WriteString(Handle, u32, *const c_char) -> c_int;
    GlobalDefWriter_WriteGroup(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> c_int;
    GlobalDefWriter_WriteMetricClass(Handle, u32, u8, *const u32, u8, u8) -> c_int;

    Reader_Open(*const c_char) -> Handle;
    Reader_SetSerialCollectiveCallbacks(Handle) -> c_int;
    Reader_GetCreator(Handle, &mut *mut c_char) -> c_int;
    Reader_GetDescription(Handle, &mut *mut c_char) -> c_int;
    Reader_GetGlobalDefReader(Handle) -> Handle;
    Reader_RegisterGlobalDefCallbacks(Handle, Handle, Handle, Handle) -> c_int;
    Reader_ReadAllGlobalDefinitions(Handle, Handle, &mut u64) -> c_int;
    Reader_SelectLocation(Handle, u64) -> c_int;
    Reader_OpenDefFiles(Handle) -> c_int;
    Reader_OpenEvtFiles(Handle) -> c_int;
    Reader_GetDefReader(Handle, u64) -> Handle;
    Reader_GetEvtReader(Handle, u64) -> Handle;
    Reader_ReadAllLocalDefinitions(Handle, Handle, &mut u64) -> c_int;
    Reader_RegisterEvtCallbacks(Handle, Handle, Handle, Handle) -> c_int;
    Reader_ReadLocalEvents(Handle, Handle, u64, &mut u64) -> c_int;
    Reader_CloseDefReader(Handle, Handle) -> c_int;
    Reader_CloseEvtReader(Handle, Handle) -> c_int;
    Reader_Close(Handle) -> c_int;
    GlobalDefReaderCallbacks_New() -> Handle;
    GlobalDefReaderCallbacks_Delete(Handle) -> ();
    EvtReaderCallbacks_New() -> Handle;
    EvtReaderCallbacks_Delete(Handle) -> ();
}

pub struct Symbols(libloading::Library);

impl Symbols {
    /// # Safety
    /// `Function` is the type of the function with this name.
    pub unsafe fn get<Function: Copy>(&self, name: &str) -> io::Result<Function> {
        // SAFETY: the caller vouches for the type, and a library that is used is never unloaded.
        let symbol = unsafe { self.0.get::<Function>(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|_| {
            io::Error::other(format!("this libotf2 lacks {name}; version 3 is needed"))
        })
    }
}

thread_local! {
    /// The first error since the last check. It is the cause, and not all of them are returned.
    static FIRST_ERROR: Cell<c_int> = const { Cell::new(0) };
}

extern "C" fn note_error(
    _user: Handle,
    _file: *const c_char,
    _line: u64,
    _function: *const c_char,
    code: c_int,
    _format: *const c_char,
    _arguments: Handle,
) -> c_int {
    // Warnings are negative.
    if code > 0 && FIRST_ERROR.get() == 0 {
        FIRST_ERROR.set(code);
    }
    code
}

impl Library {
    pub fn get() -> io::Result<&'static Library> {
        static LIBRARY: OnceLock<io::Result<Library>> = OnceLock::new();
        let loaded = LIBRARY.get_or_init(Library::load);
        loaded.as_ref().map_err(|error| io::Error::other(error.to_string()))
    }

    fn load() -> io::Result<Library> {
        // SAFETY: libotf2 does nothing when it is loaded.
        let open = |name: &&str| unsafe { libloading::Library::new(*name) }.ok();
        let found = NAMES.iter().find_map(open).ok_or_else(|| {
            io::Error::other(
                "libotf2 3 was not found; install it (Debian: libopen-trace-format2-10), or add \
                 its folder to LD_LIBRARY_PATH",
            )
        })?;
        let library = Library::bind(Symbols(found))?;
        // SAFETY: the callback reads none of its pointers.
        unsafe { (library.Error_RegisterCallback)(note_error, std::ptr::null_mut()) };
        Ok(library)
    }

    /// For the result of a call that returns an error code.
    pub fn check(&self, code: c_int) -> io::Result<()> {
        match (FIRST_ERROR.take(), code) {
            (0, 0) => Ok(()),
            (0, code) | (code, _) => {
                // SAFETY: any code has a description, which is a constant string.
                let text = unsafe { CStr::from_ptr((self.Error_GetDescription)(code)) };
                Err(io::Error::other(format!("libotf2 says: {}", text.to_string_lossy())))
            }
        }
    }

    /// For the result of a call that returns an object.
    pub fn object(&self, handle: Handle) -> io::Result<Handle> {
        let noted = self.check(0);
        if handle.is_null() {
            return noted.and(Err(io::Error::other("libotf2 gives no reason")));
        }
        Ok(handle)
    }
}
