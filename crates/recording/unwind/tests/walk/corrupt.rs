//! Corrupt tables, rules and stacks. A test passes if every walk ends without a panic or a fault.

use std::ptr::null_mut;

use skewline_unwind::{Memory, Rule, Step, Tables};

use crate::support::fixture::Fixture;
use crate::support::process::{OwnMemory, Process};
use crate::support::synthetic::{FUNCTION, Reads, STACK, cursor, step, table};

const STACK_WORDS: usize = 64;
const PAGE_BYTES: usize = 4096;

/// A seeded linear congruential generator.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 32) as usize % limit
    }

    /// Favours opcodes and the bytes that make numbers long.
    fn byte(&mut self) -> u8 {
        [self.below(256), self.below(0x30), self.below(0x18), 0xff, 0x80][self.below(5)] as u8
    }

    fn bytes(&mut self, limit: usize) -> Vec<u8> {
        (0..self.below(limit)).map(|_| self.byte()).collect()
    }

    /// Favours the words that keep a walk going, and those near the ends of the address space.
    fn word(&mut self, code: usize) -> usize {
        match self.below(8) {
            0..4 => code,
            4 | 5 => STACK + 8 * self.below(STACK_WORDS),
            6 => self.below(32).wrapping_sub(16),
            _ => self.below(1 << 32) << 32 | self.below(1 << 32),
        }
    }

    fn stack(&mut self, code: impl Fn(&mut Random) -> usize) -> impl Memory {
        let mut word = || {
            let code = code(self);
            self.word(code)
        };
        let words: [usize; STACK_WORDS] = std::array::from_fn(|_| word());
        Reads(move |address: usize| words.get(address.wrapping_sub(STACK) / 8).copied())
    }
}

/// Returns the number of steps taken.
fn walk(segment: &[u8], header: usize, pc: usize, rest: usize, mut memory: impl Memory) -> usize {
    let mut cursor = cursor(pc, STACK, rest);
    (0..100_000)
        .position(|_| step(&mut cursor, segment, header, &mut memory) != Step::Caller)
        .expect("the walk does not end")
}

/// A page between two that fault.
fn guarded_page() -> &'static mut [u8] {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, and never removed.
    unsafe {
        let start = libc::mmap(null_mut(), 3 * PAGE_BYTES, libc::PROT_NONE, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        let page = start.add(PAGE_BYTES);
        assert_eq!(libc::mprotect(page, PAGE_BYTES, libc::PROT_READ | libc::PROT_WRITE), 0);
        std::slice::from_raw_parts_mut(page.cast(), PAGE_BYTES)
    }
}

#[test]
fn damaged_and_truncated_tables() {
    let inside = Fixture::load("gcc -O2").chain as usize;
    let process = Process::now();
    let module = process.module(inside).unwrap();
    // SAFETY: the segment is loaded and read-only.
    let original = unsafe {
        std::slice::from_raw_parts(module.segment.start as *const u8, module.segment.len())
    };
    let (page, mut random, mut steps) = (guarded_page(), Random(1), 0);
    for _ in 0..100_000 {
        let length = original.len() - random.below(2) * random.below(original.len());
        let start = random.below(2) * (PAGE_BYTES - length);
        let copy = &mut page[start..start + length];
        copy.copy_from_slice(&original[..length]);
        for _ in 0..random.below(12) {
            let limit = [length.min(16), length, length][random.below(3)];
            copy[random.below(limit)] = random.byte();
        }
        // The tables are position-independent, so the code they describe moves with them.
        let moved = inside.wrapping_sub(module.segment.start).wrapping_add(copy.as_ptr() as usize);
        let code = |random: &mut Random| moved + 64 - random.below(1024);
        let (pc, header) = (code(&mut random), module.header - module.segment.start);
        steps += walk(copy, header, pc, STACK + 64, random.stack(code));
    }
    assert!(steps > 10_000, "only {steps} steps got past the parser");
}

#[test]
fn random_instructions_and_expressions() {
    let (mut random, mut steps) = (Random(2), 0);
    for _ in 0..200_000 {
        let mut instructions = random.bytes(8);
        if random.below(2) == 0 {
            let code = [&[0x77, 8, 0x76, 0], &random.bytes(12)[..]].concat();
            let register = random.below(18) as u8;
            let prefixes = [&[0x0f][..], &[0x10, register], &[0x16, register]];
            instructions = [prefixes[random.below(3)], &[code.len() as u8], &code].concat();
        }
        let rest = random.word(FUNCTION + 1);
        let stack = random.stack(|random| FUNCTION + 1 + random.below(64));
        steps += walk(&table(&instructions), 0, FUNCTION, rest, stack);
    }
    assert!(steps > 10_000, "only {steps} steps got past the parser");
}

#[test]
fn garbage_stacks_with_real_tables() {
    let process = Process::now();
    let span = process.module(libc::qsort as *const () as usize).unwrap().span.clone();
    let code = |random: &mut Random| span.start + random.below(span.len());
    let mut random = Random(3);
    for _ in 0..20_000 {
        let pc = code(&mut random);
        let start = cursor(pc, [STACK, random.word(pc)][random.below(2)], random.word(pc));
        let mut stack = random.stack(code);
        let mut memory = Reads(|address| match span.contains(&address) {
            true => OwnMemory.read(address),
            false => stack.read(address),
        });
        process.walk_in(start, &mut memory);
    }
}

#[test]
fn any_bits_are_a_rule() {
    let mut random = Random(4);
    for _ in 0..100_000 {
        let mut bytes: [u8; 16] = std::array::from_fn(|_| random.byte());
        bytes[..4].copy_from_slice(&[random.below(5) as u8, 0, random.below(20) as u8, 0]);
        // SAFETY: `Rule` documents that every bit pattern is valid.
        let rule = unsafe { std::mem::transmute::<[u8; 16], Rule>(bytes) };
        let mut cursor = cursor(random.word(0), random.word(0), random.word(0));
        for _ in 0..3 {
            cursor.step(rule, || None, &mut Reads(|_| Some(random.word(FUNCTION))));
        }
    }
}

#[test]
fn a_header_outside_its_segment_is_not_read() {
    let page = guarded_page().as_ptr() as usize;
    for header in [0, page - 1, page + PAGE_BYTES, usize::MAX] {
        // SAFETY: the page stays readable and unchanged.
        let tables = unsafe { Tables::new(header, page..page + PAGE_BYTES) };
        assert!(Rule::find(&tables, FUNCTION).is_unknown());
    }
}
