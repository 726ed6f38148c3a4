//! What aarch64's instructions mean. Each is one word, and the few kinds that matter are told by their bits.

use std::ops::Range;

use object::elf::{self, RelocationType};

use super::{Data, Lead, Processor};
use crate::code::{Arithmetic, Flow, Table};

const BTI_C: u32 = 0xd503_245f;
const NOP: u32 = 0xd503_201f;

pub(super) struct Aarch64;

#[derive(Clone, Copy)]
struct Instruction {
    word: u32,
    address: u64,
}

fn decode(code: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    let words = code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
    words.zip((start..u64::MAX - 4).step_by(4)).map(|(word, address)| Instruction { word, address })
}

impl Instruction {
    fn is(self, mask: u32, value: u32) -> bool {
        self.word & mask == value
    }

    fn bits(self, low: u32, width: u32) -> u32 {
        self.word >> low & ((1 << width) - 1)
    }

    fn signed(self, low: u32, width: u32) -> i64 {
        ((self.bits(low, width) << (32 - width)) as i32 >> (32 - width)).into()
    }

    fn register(self, low: u32) -> usize {
        self.bits(low, 5) as usize
    }

    fn flow(self) -> Flow {
        let target = |low, width| self.address.wrapping_add_signed(4 * self.signed(low, width));
        match self.word {
            NOP => Flow::Nothing,
            _ if self.is(0xfc00_0000, 0x9400_0000) => Flow::Call(target(0, 26)),
            _ if self.is(0xfc00_0000, 0x1400_0000) => Flow::Jump(target(0, 26)),
            // b.cond, cbz and cbnz; then tbz and tbnz
            _ if self.is(0xff00_0000, 0x5400_0000) || self.is(0x7e00_0000, 0x3400_0000) => {
                Flow::Branch(target(5, 19))
            }
            _ if self.is(0x7e00_0000, 0x3600_0000) => Flow::Branch(target(5, 14)),
            // br; then ret, brk and udf
            _ if self.is(0xfeff_f000, 0xd61f_0000) => Flow::Computed,
            _ if self.is(0xffff_f000, 0xd65f_0000) || self.is(0xffe0_001f, 0xd420_0000) => {
                Flow::End
            }
            ..0x1_0000 => Flow::End,
            _ => Flow::Next,
        }
    }

    /// Moves, comparisons and conversions are no work. SVE's ordered sum is, but takes one number at a time.
    fn vector_bits(self) -> Option<u32> {
        let multiplies_by_element = matches!(self.bits(12, 4), 1 | 5 | 9);
        let is_scalar = self.is(0x7f20_0c00, 0x1e20_0800)
            || self.is(0x7f00_0000, 0x1f00_0000)
            || self.is(0xff3f_fc00, 0x1e21_c000)
            || self.is(0xff00_0400, 0x5f00_0000) && multiplies_by_element
            || self.is(0xff3f_e000, 0x6518_2000);
        let is_neon = self.is(0x9f20_c400, 0x0e20_c400) && !matches!(self.bits(11, 3), 4 | 5)
            || self.is(0x9f60_c400, 0x0e40_0400) && !matches!(self.bits(11, 3), 4 | 5)
            || self.is(0xbf00_0400, 0x0f00_0000) && multiplies_by_element
            || self.is(0xbfbf_fc00, 0x2ea1_f800)
            || self.is(0xbf20_c400, 0x2e00_c400);
        let is_sve = self.is(0xff20_0000, 0x6520_0000)
            || self.is(0xff20_6000, 0x6500_0000)
            || self.is(0xff3f_e000, 0x650d_a000)
            || self.is(0xff20_0000, 0x6420_0000)
            || self.is(0xff20_8000, 0x6400_0000);
        match () {
            () if is_scalar => Some(0),
            () if is_neon => Some(64 << self.bits(30, 1)),
            () => is_sve.then_some(Arithmetic::SCALABLE),
        }
    }
}

/// The addresses that registers were last given, in the order of the instructions.
#[derive(Default)]
struct Addresses([Option<u64>; 32]);

impl Addresses {
    fn follow(&mut self, it: Instruction) {
        let distance = it.signed(5, 19) << 2 | i64::from(it.bits(29, 2));
        self.0[it.register(0)] = match () {
            // adr, adrp and add
            () if it.is(0x9f00_0000, 0x1000_0000) => it.address.checked_add_signed(distance),
            () if it.is(0x9f00_0000, 0x9000_0000) => {
                (it.address & !0xfff).checked_add_signed(distance << 12)
            }
            () if it.is(0xffc0_0000, 0x9100_0000) => {
                self.0[it.register(5)].and_then(|page| page.checked_add(it.bits(10, 12).into()))
            }
            // movz and movk
            () if it.is(0xdf80_0000, 0xd280_0000) => {
                let kept = if it.bits(29, 1) == 1 { self.0[it.register(0)] } else { Some(0) };
                kept.map(|rest| rest | u64::from(it.bits(5, 16)) << (16 * it.bits(21, 2)))
            }
            () => return,
        };
    }

    /// Where an `ldr` of a whole register reads.
    fn slot(&self, it: Instruction) -> Option<u64> {
        let page = self.0[it.register(5)].filter(|_| it.is(0xffc0_0000, 0xf940_0000))?;
        page.checked_add(8 * u64::from(it.bits(10, 12)))
    }
}

/// A switch loads an entry of its table, adds that to the address of a case, and jumps to the sum.
#[derive(Default)]
struct Switches {
    addresses: Addresses,
    /// The bound that a value was compared with, and the table as far as it is known. Each has its address.
    compared: Option<(usize, u64)>,
    table: Option<(Table, u64)>,
}

impl Switches {
    /// The instructions of one switch lie within so many bytes.
    const NEAR: u64 = 48;

    fn follow(&mut self, it: Instruction) -> Option<Table> {
        let is_near = |address| it.address - address < Switches::NEAR;
        let first = self.addresses.0[it.register(5)];
        self.addresses.follow(it);
        if it.is(0x7fc0_001f, 0x7100_001f) {
            self.compared = Some((it.bits(10, 12) as usize, it.address));
        } else if it.is(0x3f20_0c00, 0x3820_0800) && it.bits(22, 2) != 0 {
            let table = Table {
                address: first?,
                entry_bytes: 1 << it.bits(30, 2),
                is_signed: it.bits(23, 1) == 1,
                base: 0,
                shift: 0,
                entries: self.compared.filter(|it| is_near(it.1)).map(|it| it.0 + 1),
            };
            self.table = Some((table, it.address));
        } else if it.is(0xffc0_0000, 0x8b00_0000) {
            let (table, is_extended) = (&mut self.table.as_mut()?.0, it.bits(21, 1) == 1);
            (table.base, table.shift) = (first?, it.bits(10, 3));
            table.is_signed |= is_extended && it.bits(15, 1) == 1;
        } else if it.flow() == Flow::Computed {
            return self.table.take().filter(|it| is_near(it.1) && it.0.base != 0).map(|it| it.0);
        }
        None
    }
}

impl Processor for Aarch64 {
    fn flows(&self, code: &[u8], address: u64) -> Vec<(Flow, u64)> {
        let mut switches = Switches::default();
        let flow =
            |it: Instruction| (switches.follow(it).map_or(it.flow(), Flow::Switch), it.address + 4);
        decode(code, address).map(flow).collect()
    }

    fn arithmetic(&self, code: &[u8]) -> Vec<Arithmetic> {
        let widths = decode(code, 0).filter_map(Instruction::vector_bits);
        widths
            .map(|vector_bits| Arithmetic { vector_bits, is_baseline: vector_bits <= 128 })
            .collect()
    }

    fn call_before(&self, code: &[u8], address: u64) -> Option<u64> {
        match decode(code.last_chunk::<4>()?, address.checked_sub(3)?).next()?.flow() {
            Flow::Call(target) => Some(target),
            _ => None,
        }
    }

    fn main_from(&self, entry: &[u8], address: u64, word_at: Data) -> Option<u64> {
        const MOST_INSTRUCTIONS: usize = 32;
        let (all, mut addresses) =
            (|| decode(entry, address).take(MOST_INSTRUCTIONS), Addresses::default());
        for it in all().take_while(|it| !matches!(it.flow(), Flow::Call(_))) {
            match addresses.slot(it) {
                Some(slot) => addresses.0[it.register(0)] = word_at(slot),
                None => addresses.follow(it),
            }
        }
        let given = addresses.0[0].filter(|&it| it != 0)?;
        // Without position independence, it is a jump just after the entry.
        let mut stub = all()
            .skip_while(|it| it.address != given)
            .skip_while(|it| [NOP, BTI_C].contains(&it.word));
        Some(if let Some(Flow::Jump(main)) = stub.next().map(Instruction::flow) {
            main
        } else {
            given
        })
    }

    fn stubs(&self, code: &[u8], address: u64) -> Vec<(Range<u64>, Lead)> {
        let (mut all, mut addresses, mut start) = (Vec::new(), Addresses::default(), address);
        let mut slot = None;
        for it in decode(code, address) {
            slot = addresses.slot(it).or(slot);
            addresses.follow(it);
            match it.flow() {
                Flow::Nothing if start == it.address => start += 4,
                Flow::Computed => {
                    let range = std::mem::replace(&mut start, it.address + 4)..start;
                    all.extend(slot.take().map(|address| (range, Lead::Slot { address })));
                }
                _ => {}
            }
        }
        all
    }

    fn slot_relocations(&self) -> [RelocationType; 3] {
        [elf::R_AARCH64_JUMP_SLOT, elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_IRELATIVE]
    }
}

#[test]
fn only_arithmetic_has_a_width() {
    const SCALABLE: Option<u32> = Some(Arithmetic::SCALABLE);
    let cases = [
        (0x1e62_2820, Some(0)),   // fadd d0, d1, d2
        (0x1e22_0820, Some(0)),   // fmul s0, s1, s2
        (0x1e62_1820, Some(0)),   // fdiv d0, d1, d2
        (0x1f42_0c20, Some(0)),   // fmadd d0, d1, d2, d3
        (0x1e61_c020, Some(0)),   // fsqrt d0, d1
        (0x5fc2_1820, Some(0)),   // fmla d0, d1, v2.d[1]
        (0x65d8_2020, Some(0)),   // fadda d0, p0, d0, z1.d
        (0x0e22_d420, Some(64)),  // fadd v0.2s, v1.2s, v2.2s
        (0x4e62_d420, Some(128)), // fadd v0.2d, v1.2d, v2.2d
        (0x4e22_cc20, Some(128)), // fmla v0.4s, v1.4s, v2.4s
        (0x6e62_fc20, Some(128)), // fdiv v0.2d, v1.2d, v2.2d
        (0x4fc2_1820, Some(128)), // fmla v0.2d, v1.2d, v2.d[1]
        (0x6ee1_f820, Some(128)), // fsqrt v0.2d, v1.2d
        (0x6e42_1c20, Some(128)), // fmul v0.8h, v1.8h, v2.8h
        (0x6ec2_cc20, Some(128)), // fcmla v0.2d, v1.2d, v2.2d, 90
        (0x65c2_0020, SCALABLE),  // fadd z0.d, z1.d, z2.d
        (0x65c2_8020, SCALABLE),  // fmul z0.d, p0/m, z0.d, z1.d
        (0x65e2_0020, SCALABLE),  // fmla z0.d, p0/m, z1.d, z2.d
        (0x64f2_0020, SCALABLE),  // fmla z0.d, z1.d, z2.d[1]
        (0x65cd_a020, SCALABLE),  // fsqrt z0.d, p0/m, z1.d
        (0x1e60_4020, None),      // fmov d0, d1
        (0x1e61_2000, None),      // fcmp d0, d1
        (0x1e62_0c20, None),      // fcsel d0, d1, d2, eq
        (0x9e78_0020, None),      // fcvtzs x0, d1
        (0x4e61_d820, None),      // scvtf v0.2d, v1.2d
        (0x6e62_e420, None),      // fcmge v0.2d, v1.2d, v2.2d
        (0x4ee2_8420, None),      // add v0.2d, v1.2d, v2.2d
        (0x4fa2_8020, None),      // mul v0.4s, v1.4s, v2.s[1]
        (0x65c2_4031, None),      // fcmgt p1.d, p0/z, z1.d, z2.d
        (0x65d6_a020, None),      // scvtf z0.d, p0/m, z1.d
        (0x04e2_0020, None),      // add z0.d, z1.d, z2.d
        (0x8b02_0020, None),      // add x0, x1, x2
    ];
    for (word, expected) in cases {
        assert_eq!(Instruction { word, address: 0 }.vector_bits(), expected, "{word:x}");
    }
}

#[test]
fn the_switches_of_both_compilers_are_found() {
    let gcc = [
        0x7100_081f, // cmp w0, 2
        0x1000_0801, // adr x1, .+256
        0x3860_4820, // ldrb w0, [x1, w0, uxtw]
        0x1000_0061, // adr x1, .+12
        0x8b20_8820, // add x0, x1, w0, sxtb 2
        0xd61f_0000, // br x0
    ];
    let clang = [
        0x7100_081f, // cmp w0, 2
        0x1000_0809, // adr x9, .+256
        0x1000_008a, // adr x10, .+16
        0x7868_792b, // ldrh w11, [x9, x8, lsl 1]
        0x8b0b_094a, // add x10, x10, x11, lsl 2
        0xd61f_0140, // br x10
    ];
    let table = Table {
        address: 0x1104,
        entry_bytes: 1,
        is_signed: true,
        base: 0x1018,
        shift: 2,
        entries: Some(3),
    };
    for (words, table) in
        [(gcc, table), (clang, Table { entry_bytes: 2, is_signed: false, ..table })]
    {
        let flows = Aarch64.flows(words.map(u32::to_le_bytes).as_flattened(), 0x1000);
        assert!(flows[5].0 == Flow::Switch(table), "{words:x?}");
    }
}
