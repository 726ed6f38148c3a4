//! Made-up tables, stacks and registers.

use skewline_unwind::{Cursor, Memory, Rule, Step, Tables};

/// The one function that [`table`] describes.
pub const FUNCTION: usize = 0x1000;
pub const STACK: usize = 0x7000_0000;

/// A header without an index, a CIE for the state after a call, and one FDE.
pub fn table(instructions: &[u8]) -> Vec<u8> {
    let header = [1, 0x1b, 0xff, 0xff, 4, 0, 0, 0];
    let cie = [0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1];
    let cie_distance = (cie.len() as u32 + 8).to_le_bytes();
    let range = [FUNCTION.to_le_bytes(), 0x100usize.to_le_bytes()].concat();
    let fde = [&cie_distance[..], &range, instructions].concat();
    let sized = |entry: &[u8]| [&(entry.len() as u32).to_le_bytes(), entry].concat();
    [header.to_vec(), sized(&cie), sized(&fde), sized(&[])].concat()
}

/// One step, by the tables in `segment`, whose header is at `header_offset`.
pub fn step(
    cursor: &mut Cursor,
    segment: &[u8],
    header_offset: usize,
    memory: &mut impl Memory,
) -> Step {
    let start = segment.as_ptr() as usize;
    // SAFETY: `segment` is borrowed for as long as the tables are used.
    let tables = unsafe { Tables::new(start + header_offset, start..start + segment.len()) };
    cursor.step(Rule::find(&tables, cursor.address()), || Some(tables), memory)
}

/// An interrupted frame in which every other register holds `rest`.
pub fn cursor(pc: usize, sp: usize, rest: usize) -> Cursor {
    // SAFETY: a context is plain data, and this one is live.
    unsafe {
        let mut context: libc::ucontext_t = std::mem::zeroed();
        context.uc_mcontext.gregs.fill(rest as i64);
        context.uc_mcontext.gregs[libc::REG_RIP as usize] = pc as i64;
        context.uc_mcontext.gregs[libc::REG_RSP as usize] = sp as i64;
        Cursor::from_context(&context)
    }
}

pub struct Reads<F>(pub F);

impl<F: FnMut(usize) -> Option<usize>> Memory for Reads<F> {
    fn read(&mut self, address: usize) -> Option<usize> {
        self.0(address)
    }
}
