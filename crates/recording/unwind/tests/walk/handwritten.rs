//! Tables that compilers seldom write, with known answers.

use skewline_unwind::Step;

use crate::support::synthetic::{FUNCTION, Reads, STACK, cursor, step, table};

/// What every register but rsp and rip holds.
const REST: usize = STACK + 0x1000;

/// The caller's pc and stack pointer, in a memory where each word holds its address, low bit flipped.
fn caller(instructions: &[u8], pc_offset: usize) -> Option<(usize, usize)> {
    let mut cursor = cursor(FUNCTION + pc_offset, STACK, REST);
    let outcome = step(&mut cursor, &table(instructions), 0, &mut Reads(|a| Some(a ^ 1)));
    (outcome == Step::Caller).then(|| (cursor.address() + 1, cursor.stack_pointer()))
}

fn cfa(instructions: &[u8], pc_offset: usize) -> Option<usize> {
    caller(instructions, pc_offset).map(|(_, sp)| sp)
}

#[test]
fn remembered_rows_nest() {
    // Remember, offset 16, remember, offset 24, then advance and restore twice.
    let instructions = [0x0a, 0x0e, 16, 0x0a, 0x0e, 24, 0x41, 0x0b, 0x41, 0x0b];
    assert_eq!([0, 1, 2].map(|pc| cfa(&instructions, pc)), [24, 16, 8].map(|n| Some(STACK + n)));
    assert_eq!(cfa(&[0x0b], 0), None);
    assert_eq!(cfa(&[0x0a; 100], 0), None);
}

#[test]
fn a_frame_larger_than_the_compact_form() {
    assert_eq!(cfa(&[0x0e, 0x80, 0x80, 0x80, 0x80, 0x10], 0), Some(STACK + (1 << 32)));
}

#[test]
fn a_register_replaces_an_expression() {
    assert_eq!(cfa(&[0x0f, 1, 0x30, 0x0d, 3], 0), Some(REST + 8));
}

#[test]
fn a_return_address_in_a_register_as_in_vfork() {
    assert_eq!(caller(&[0x0e, 0, 0x09, 16, 5], 0), Some((REST, STACK)));
}

#[test]
fn a_caller_saved_register_serves_only_the_innermost_frame() {
    let tables = table(&[0x0c, 10, 8]);
    let mut cursor = cursor(FUNCTION, STACK, REST);
    let mut memory = Reads(|_| Some(FUNCTION + 9));
    assert_eq!(step(&mut cursor, &tables, 0, &mut memory), Step::Caller);
    assert_eq!(step(&mut cursor, &tables, 0, &mut memory), Step::Lost);
}

#[test]
fn an_undefined_or_zero_return_address_is_the_end() {
    for (instructions, word) in [(&[0x07, 16][..], None), (&[], Some(0))] {
        let mut cursor = cursor(FUNCTION, STACK, REST);
        assert_eq!(step(&mut cursor, &table(instructions), 0, &mut Reads(|_| word)), Step::End);
    }
}

#[test]
fn no_progress_is_lost() {
    let mut cursor = cursor(FUNCTION, STACK, REST);
    let mut memory = Reads(|_| Some(FUNCTION));
    assert_eq!(step(&mut cursor, &table(&[0x0e, 0]), 0, &mut memory), Step::Lost);
}

#[test]
fn a_cycle_of_frame_pointers_is_lost() {
    let tables = table(&[0x0c, 6, 16, 0x86, 2]);
    let mut cursor = cursor(FUNCTION, STACK, REST);
    let mut memory = Reads(|a| Some(if a % 16 == 0 { a ^ 0x100 } else { FUNCTION + 9 }));
    assert!((0..100).any(|_| step(&mut cursor, &tables, 0, &mut memory) == Step::Lost));
}

#[test]
fn expressions() {
    let cases: [(&[u8], Option<isize>); 16] = [
        (&[0x37, 0x32, 0x1c], Some(5)),                    // 7 - 2
        (&[0x37, 0x1f, 0x32, 0x1b], Some(-3)),             // -7 / 2
        (&[0x37, 0x34, 0x1d], Some(3)),                    // 7 % 4
        (&[0x38, 0x1f, 0x31, 0x26], Some(-4)),             // -8 >> 1
        (&[0x31, 0x08, 64, 0x24, 0x23, 9], Some(9)),       // (1 << 64) + 9
        (&[0x31, 0x1f, 0x31, 0x2d], Some(1)),              // -1 < 1
        (&[0x31, 0x35, 0x16, 0x1c], Some(4)),              // swap, minus
        (&[0x31, 0x32, 0x39, 0x17, 0x1c, 0x1e], Some(-9)), // rot, minus, mul
        (&[0x33, 0x34, 0x14, 0x1e], Some(12)),             // over, mul
        (&[0x0a, 0x34, 0x12, 0x94, 1], Some(0x35)),        // one byte at 0x1234
        (&[0x35, 0x31, 0x28, 1, 0, 0x36], Some(5)),        // a branch taken
        (&[0x35, 0x30, 0x28, 1, 0, 0x36], Some(6)),        // a branch not taken
        (&[0x31, 0x30, 0x1b], None),                       // 1 / 0
        (&[0x2f, 0xfd, 0xff], None),                       // an endless loop
        (&[0x31, 0x2f, 0xfc, 0xff], None),                 // endless pushes
        (&[0x22], None),                                   // too few operands
    ];
    for (code, expected) in cases {
        // The expression's value becomes the return address.
        let instructions = [&[0x16, 16, code.len() as u8], code].concat();
        assert_eq!(caller(&instructions, 0).map(|(pc, _)| pc as isize), expected, "{code:x?}");
    }
}
