//! Fortran's strings: padded with blanks, and with their lengths after all other arguments.

use std::ffi::CString;

use crate::abi::{Array, Text};

/// Compilers pass an `int` or a `size_t`. Both take one register or stack slot.
pub type Length = i32;

pub fn with_text<T>(string: Array<u8>, length: Length, body: impl FnOnce(Text) -> T) -> T {
    // SAFETY: the compiler gives the string's length.
    let bytes = unsafe { string.first(length.max(0) as usize) }.unwrap_or_default();
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    body(CString::new(bytes.trim_ascii_end()).unwrap_or_default().as_c_str().into())
}

/// Cuts off what does not fit.
pub fn assign(string: Array<u8>, length: Length, text: &[u8]) {
    // SAFETY: the compiler gives the string's length.
    let places = unsafe { string.first(length.max(0) as usize) }.unwrap_or_default();
    places.fill(b' ');
    places.iter_mut().zip(text).for_each(|(place, byte)| *place = *byte);
}
