//! The tables in which HotSpot describes its C++ types.

use core::ffi::{CStr, c_char};
use core::ops::Range;

use skewline_sys::symbol::lookup_from;
use skewline_sys::text::Text;

pub struct Tables {
    /// An address in the JVM's library.
    library: usize,
    fields: Table,
    types: Table,
    /// Where in a field's entry its own name, its offset and its static address are.
    columns: [usize; 3],
    size_column: usize,
}

struct Table {
    start: usize,
    stride: usize,
    type_column: usize,
}

/// # Safety
/// The JVM has a value of this type there.
unsafe fn at<T: Copy>(address: usize) -> T {
    // SAFETY: see above.
    unsafe { *(address as *const T) }
}

/// # Safety
/// The JVM has null or a C string's address there.
unsafe fn text_at(address: usize) -> Option<&'static CStr> {
    // SAFETY: see above.
    unsafe { at::<*const c_char>(address).as_ref().map(|text| CStr::from_ptr(text)) }
}

impl Table {
    fn entries_of(&self, name: &str) -> impl Iterator<Item = usize> {
        let entries = (self.start..).step_by(self.stride);
        // SAFETY: the last entry has no name.
        let named =
            entries.map_while(|entry| Some((entry, unsafe { text_at(entry + self.type_column) }?)));
        named.filter(move |(_, found)| found.to_bytes() == name.as_bytes()).map(|(entry, _)| entry)
    }
}

impl Tables {
    /// `None` unless `library` is an address in HotSpot.
    pub fn of(library: usize) -> Option<Tables> {
        let value = |name: &str| {
            let name = Text::<64>::formatted(format_args!("gHotSpotVM{name}"));
            // SAFETY: each of these variables is a word.
            lookup_from(library, name.as_c_str()).map(|address| unsafe { at::<usize>(address) })
        };
        let table = |start, stride, type_column| {
            Some(Table {
                start: value(start)?,
                stride: value(stride)?,
                type_column: value(type_column)?,
            })
        };
        Some(Tables {
            library,
            fields: table("Structs", "StructEntryArrayStride", "StructEntryTypeNameOffset")?,
            types: table("Types", "TypeEntryArrayStride", "TypeEntryTypeNameOffset")?,
            columns: [
                value("StructEntryFieldNameOffset")?,
                value("StructEntryOffsetOffset")?,
                value("StructEntryAddressOffset")?,
            ],
            size_column: value("TypeEntrySizeOffset")?,
        })
    }

    /// The offset of `Type::field`, or its address if it is static. Of several names with spaces
    /// between them, the first that this version has counts.
    pub(super) fn field(&self, names: &str) -> Option<usize> {
        let [name_column, offset_column, address_column] = self.columns;
        names.split(' ').find_map(|name| {
            let (owner, field) = name.rsplit_once("::")?;
            // SAFETY: every entry has these columns.
            unsafe {
                let entry = self.fields.entries_of(owner).find(|entry| {
                    text_at(entry + name_column)
                        .is_some_and(|found| found.to_bytes() == field.as_bytes())
                })?;
                Some(at::<usize>(entry + offset_column).max(at(entry + address_column)))
            }
        })
    }

    pub(super) fn size(&self, names: &str) -> Option<usize> {
        let entry = names.split(' ').find_map(|name| self.types.entries_of(name).next())?;
        // SAFETY: every entry has this column.
        Some(unsafe { at(entry + self.size_column) })
    }

    /// The major version, such as 17.
    pub(super) fn release(&self) -> Option<u32> {
        // Until then, HotSpot had version numbers of its own.
        if self.field("CodeCache::_heaps").is_none() {
            return Some(8);
        }
        // SAFETY: the variable is an `int`.
        Some(unsafe { at(self.field("Abstract_VM_Version::_vm_major_version")?) })
    }

    /// A range that holds all of the library's code, which comes before its data.
    pub(super) fn native_code(&self) -> Option<Range<usize>> {
        // SAFETY: `dladdr` fills the structure if it succeeds.
        unsafe {
            let mut info: libc::Dl_info = core::mem::zeroed();
            (libc::dladdr(self.library as *const _, &mut info) != 0)
                .then_some(info.dli_fbase as usize..self.fields.start)
        }
    }

    /// Takes an option out of those that the program can ask for, and might pass to other JVMs.
    ///
    /// # Safety
    /// The JVM is loading its agents.
    pub unsafe fn forget_option(&self, option: &CStr) -> Option<()> {
        let count = self.field("Arguments::_num_jvm_args")? as *mut u32;
        // SAFETY: the array has `count` strings, and no other thread reads it yet.
        unsafe {
            let start = core::ptr::NonNull::new(at::<*mut *const c_char>(
                self.field("Arguments::_jvm_args_array")?,
            ))?;
            let options = core::slice::from_raw_parts_mut(start.as_ptr(), *count as usize);
            let index = options.iter().rposition(|&text| CStr::from_ptr(text) == option)?;
            options[index..].rotate_left(1);
            *count -= 1;
        }
        Some(())
    }
}
