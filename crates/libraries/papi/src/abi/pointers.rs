//! The caller's pointers. The header promises that each is null or valid, and these check for null.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use super::EINVAL;
use crate::status::Result;

/// A place for a result, which may hold nothing yet.
#[repr(transparent)]
pub struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    pub fn is_null(&self) -> bool {
        self.0.is_none()
    }

    pub fn set(self, value: T) -> Result<()> {
        self.0.ok_or(EINVAL)?.write(value);
        Ok(())
    }
}

impl<'a, T> From<&'a mut T> for Out<'a, T> {
    fn from(place: &'a mut T) -> Self {
        // SAFETY: the layouts are the same, and only whole values are written.
        Out(unsafe { std::ptr::from_mut(place).cast::<MaybeUninit<T>>().as_mut() })
    }
}

/// An array whose length is given elsewhere.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Array<T>(*mut T);

impl<T> Array<T> {
    pub const NULL: Self = Array(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// # Safety
    /// The header promises at least `length` elements.
    #[inline(always)]
    pub unsafe fn first<'a>(self, length: usize) -> Result<&'a mut [T]> {
        if self.is_null() {
            return Err(EINVAL.into());
        }
        // SAFETY: the caller vouches for the length.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0, length) })
    }
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(Option<&'a c_char>);

impl<'a> Text<'a> {
    pub fn as_c_str(self) -> Result<&'a CStr> {
        // SAFETY: it is the start of a C string.
        Ok(unsafe { CStr::from_ptr(self.0.ok_or(EINVAL)?) })
    }

    pub fn get(self) -> Result<Cow<'a, str>> {
        Ok(self.as_c_str()?.to_string_lossy())
    }
}

impl<'a> From<&'a CStr> for Text<'a> {
    fn from(text: &'a CStr) -> Self {
        // SAFETY: a C string has at least its terminator.
        Text(unsafe { text.as_ptr().as_ref() })
    }
}

/// A C string within a struct.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Chars<const N: usize>(pub [u8; N]);

impl<const N: usize> Chars<N> {
    /// Cuts off what does not fit.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let mut chars = [0; N];
        chars[..N - 1].iter_mut().zip(text.as_ref()).for_each(|(to, from)| *to = *from);
        Chars(chars)
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

impl<const N: usize> Default for Chars<N> {
    fn default() -> Self {
        Chars([0; N])
    }
}
