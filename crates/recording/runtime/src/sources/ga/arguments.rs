//! How many elements a call moves, and how many of them are the caller's own.

use super::arrays::Array;
use crate::real::Words;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    C,
    /// With indices of 64 bits.
    C64,
    /// Everything by reference; indices start at 1, and the first changes fastest.
    Fortran,
    /// As that, with each index an argument of its own.
    Fortran2d,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Whole,
    Strided,
    /// The patch may wrap around the array's edges.
    Periodic,
}

#[derive(Clone, Copy)]
pub enum List {
    Flat,
    OfPointers,
}

/// What a collective counts its data in.
#[derive(Clone, Copy)]
pub enum Item {
    Bytes(u8),
    /// Fortran's.
    Integer,
    /// The argument at this place names the type.
    TypeAt(u8),
}

/// The methods trust the arguments as far as the library does.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    words: &'a Words,
    style: Style,
    /// Indices have 64 bits.
    is_wide: bool,
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// `words` are the program's, for a function of this style.
    #[inline(always)]
    pub unsafe fn new(words: &'a Words, style: Style, integer_bytes: u8) -> Arguments<'a> {
        let is_wide = style == Style::C64 || style != Style::C && integer_bytes == 8;
        Arguments { words, style, is_wide }
    }

    #[inline(always)]
    fn is_fortran(self) -> bool {
        matches!(self.style, Style::Fortran | Style::Fortran2d)
    }

    #[inline(always)]
    fn read(self, address: usize, index: usize) -> i64 {
        // SAFETY: see `new`.
        unsafe {
            if self.is_wide {
                *(address as *const i64).add(index)
            } else {
                (*(address as *const i32).add(index)).into()
            }
        }
    }

    /// A count, or a handle, of which only the low half means anything.
    #[inline(always)]
    pub fn number(self, place: usize) -> i64 {
        match self.style {
            Style::C => (self.words[place] as i32).into(),
            Style::C64 => self.words[place] as i64,
            _ => self.read(self.words[place], 0),
        }
    }

    /// The low half of what a non-blocking call is known by.
    #[inline(always)]
    pub fn ticket(self, place: usize) -> Option<u32> {
        // SAFETY: see `new`.
        unsafe { (self.words[place] as *const u32).as_ref().copied() }
    }

    /// Of all elements and of the local ones.
    #[inline(always)]
    pub fn patch(self, array: &Array, shape: Shape) -> [i64; 2] {
        let mut counts = [1i64; 2];
        for place in 0..array.rank {
            let [low, high] = match self.style {
                Style::Fortran2d => [1, 2].map(|first| self.number((first + 2 * place).min(4))),
                _ => [1, 2].map(|list| self.read(self.words[list], place)),
            };
            let (own, extent) = array.own(place, self.is_fortran());
            let within = |[first, last]: [i64; 2]| (high.min(last) - low.max(first) + 1).max(0);
            let [all, local] = match shape {
                Shape::Whole => [within([low, high]), within(own)],
                Shape::Periodic => {
                    let shifted =
                        [-extent, 0, extent].map(|shift| within(own.map(|end| end + shift)));
                    [within([low, high]), shifted.iter().sum()]
                }
                Shape::Strided => {
                    let step = self.read(self.words[3], place).max(1);
                    let up_to =
                        |last: i64| if last < low { 0 } else { (last.min(high) - low) / step + 1 };
                    [up_to(high), (up_to(own[1]) - up_to(own[0] - 1)).max(0)]
                }
            };
            counts = [counts[0].wrapping_mul(all), counts[1].wrapping_mul(local)];
        }
        counts
    }

    #[inline(always)]
    fn is_local(self, array: &Array, index: impl Fn(usize) -> i64) -> bool {
        (0..array.rank).all(|place| {
            let ([first, last], _) = array.own(place, self.is_fortran());
            (first..=last).contains(&index(place))
        })
    }

    #[inline(always)]
    pub fn element(self, array: &Array) -> [i64; 2] {
        let index = |place: usize| match self.style {
            Style::Fortran2d => self.number((1 + place).min(2)),
            _ => self.read(self.words[1], place),
        };
        [1, self.is_local(array, index).into()]
    }

    pub fn points(self, array: &Array, list: List) -> [i64; 2] {
        let count = self.number(if self.style == Style::Fortran2d { 4 } else { 3 }).max(0);
        let index = |point: usize, place: usize| match (self.style, list) {
            (Style::Fortran2d, _) => self.read(self.words[(2 + place).min(3)], point),
            (_, List::Flat) => self.read(self.words[2], point * array.rank + place),
            (_, List::OfPointers) => {
                // SAFETY: see `new`.
                self.read(unsafe { *(self.words[2] as *const usize).add(point) }, place)
            }
        };
        [
            count,
            (0..count as usize)
                .filter(|&point| self.is_local(array, |place| index(point, place)))
                .count() as i64,
        ]
    }
}
