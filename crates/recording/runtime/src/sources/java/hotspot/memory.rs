//! Reads of the JVM's memory that cannot fault.

use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Release};

use skewline_sys::memory::CheckedReader;
use skewline_unwind::Memory;

use super::Layout;
use super::layout::Fields;

pub(super) const WORD: usize = size_of::<usize>();

/// The committed part of one of the JVM's heaps of code, which never shrinks.
#[derive(Clone, Default)]
pub(super) struct Heap {
    pub(super) code: Range<usize>,
    /// A byte for each segment: how many to go back towards the start of its block.
    pub(super) segment_map: Range<usize>,
    pub(super) segment_shift: u32,
}

/// The JVM's memory, for the length of one walk.
pub struct Jvm<'a> {
    pub(super) layout: &'a Layout,
    pub(super) fields: &'a Fields,
    pub(super) heaps: [Heap; 3],
    pub(super) interpreter: Range<usize>,
    pub(super) entry_return: usize,
    /// Apart from the rest, so that its pages stay known.
    stack: CheckedReader,
    rest: CheckedReader,
}

/// For the JVM's statics and what it hangs on them as it starts, and for nothing else.
fn word(address: usize) -> usize {
    // SAFETY: the JVM never frees these.
    unsafe { (address as *const usize).read_volatile() }
}

fn int(address: usize) -> u32 {
    // SAFETY: as for `word`.
    unsafe { (address as *const u32).read_volatile() }
}

impl Layout {
    fn heaps(&self) -> [Heap; 3] {
        let fields = &self.fields;
        let space = |space: usize| word(space + fields.space_low)..word(space + fields.space_high);
        let heap = |heap: usize| Heap {
            code: space(heap + fields.heap_memory),
            segment_map: space(heap + fields.heap_segment_map),
            segment_shift: int(heap + fields.heap_segment_shift),
        };
        if !self.has_code.load(Acquire) {
            return Default::default();
        }
        let root = word(fields.heaps);
        core::array::from_fn(|index| match self.release {
            8 if index == 0 => heap(root),
            9.. if index < int(root + fields.array_length) as usize => {
                heap(word(word(root + fields.array_data) + index * WORD))
            }
            _ => Heap::default(),
        })
    }

    /// Call this once the JVM has generated its first stub.
    pub fn note_code(&self) {
        self.has_code.store(true, Release);
    }

    /// Whether `address` is in code that the JVM has generated.
    pub fn holds(&self, address: usize) -> bool {
        self.heaps().iter().any(|heap| heap.code.contains(&address))
    }
}

impl Memory for Jvm<'_> {
    #[inline]
    fn read(&mut self, address: usize) -> Option<usize> {
        self.word(address)
    }
}

impl<'a> Jvm<'a> {
    pub fn new(layout: &'a Layout) -> Jvm<'a> {
        let reader = || CheckedReader::new(&raw const *layout as usize);
        let (fields, heaps) = (&layout.fields, layout.heaps());
        let interpreter = match word(fields.interpreter) {
            0 => 0..0,
            queue => {
                let start = word(queue + fields.queue_start);
                start..start + int(queue + fields.queue_bytes) as usize
            }
        };
        let entry_return = word(fields.entry_return);
        Jvm { layout, fields, heaps, interpreter, entry_return, stack: reader(), rest: reader() }
    }

    /// A word of a frame.
    #[inline]
    pub(super) fn slot(&mut self, base: usize, index: isize) -> Option<usize> {
        self.stack.word(base.checked_add_signed(index * WORD as isize)?)
    }

    pub fn word(&mut self, address: usize) -> Option<usize> {
        let end = address.checked_add(WORD)?;
        let mut committed = self.heaps.iter().flat_map(|heap| [&heap.code, &heap.segment_map]);
        if committed.any(|range| range.start <= address && end <= range.end) {
            // SAFETY: the word is in committed memory.
            return Some(unsafe { (address as *const usize).read_unaligned() });
        }
        self.rest.word(address)
    }

    pub(super) fn pointer(&mut self, base: usize, offset: usize) -> Option<usize> {
        self.word(base.checked_add(offset)?).filter(|&pointer| pointer != 0)
    }

    /// The aligned word around a field, shifted so that the field is lowest.
    fn narrow(&mut self, base: usize, offset: usize) -> Option<usize> {
        let address = base.checked_add(offset)?;
        Some(self.word(address - address % WORD)? >> (address % WORD * 8))
    }

    pub(super) fn byte(&mut self, base: usize, offset: usize) -> Option<u8> {
        self.narrow(base, offset).map(|value| value as u8)
    }

    pub(super) fn short(&mut self, base: usize, offset: usize) -> Option<usize> {
        self.narrow(base, offset).map(|value| usize::from(value as u16))
    }

    pub(super) fn int(&mut self, base: usize, offset: usize) -> Option<i32> {
        self.narrow(base, offset).map(|value| value as i32)
    }

    /// An `int` that is not negative.
    pub(super) fn count(&mut self, base: usize, offset: usize) -> Option<usize> {
        self.int(base, offset)?.try_into().ok()
    }

    /// A number of up to five bytes, of which one below 192 is the last. Moves `address` past it.
    pub(super) fn packed(&mut self, address: &mut usize) -> Option<u32> {
        let (unused_bytes, mut sum) = (u32::from(self.layout.release >= 20), 0u32);
        for shift in (0..30).step_by(6) {
            let byte = u32::from(self.byte(*address, 0)?);
            *address += 1;
            sum = sum.wrapping_add(byte.checked_sub(unused_bytes)? << shift);
            if byte < 192 {
                break;
            }
        }
        Some(sum)
    }
}
