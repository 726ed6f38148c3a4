//! The modules that the loader has loaded. Looking at them takes one of its locks.

use core::ffi::{CStr, c_int, c_void};

use libc::{Elf64_Phdr, dl_phdr_info};

/// One of them, which stays loaded while it is being shown.
#[repr(transparent)]
pub struct Module(dl_phdr_info);

impl core::ops::Deref for Module {
    type Target = dl_phdr_info;

    fn deref(&self) -> &dl_phdr_info {
        &self.0
    }
}

impl Module {
    /// Empty for the program.
    pub fn path(&self) -> &CStr {
        // SAFETY: the loader gives each a name.
        unsafe { CStr::from_ptr(self.dlpi_name) }
    }

    pub fn segments(&self) -> &[Elf64_Phdr] {
        // SAFETY: the loader keeps them mapped.
        unsafe { core::slice::from_raw_parts(self.dlpi_phdr, self.dlpi_phnum.into()) }
    }
}

/// The first answer that `ask` gives, starting with the program. It may not call the loader.
pub fn find_map<T, F: FnMut(&Module) -> Option<T>>(ask: F) -> Option<T> {
    unsafe extern "C" fn visit<T, F: FnMut(&Module) -> Option<T>>(
        module: *mut dl_phdr_info,
        _: usize,
        pair: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader keeps the module mapped meanwhile, and `pair` is the one below.
        let (module, (ask, answer)) =
            unsafe { (&*module.cast(), &mut *pair.cast::<(F, Option<T>)>()) };
        *answer = ask(module);
        answer.is_some().into()
    }
    let mut pair = (ask, None);
    // SAFETY: the callback fits its argument.
    unsafe { libc::dl_iterate_phdr(Some(visit::<T, F>), (&raw mut pair).cast()) };
    pair.1
}

/// Shows all to `visit`, which may not call the loader either.
pub fn for_each(mut visit: impl FnMut(&Module)) {
    find_map(|module| {
        visit(module);
        None::<()>
    });
}
