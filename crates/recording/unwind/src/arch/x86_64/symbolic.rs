//! Running instructions without their data: each register holds a formula in those at the start.
//!
//! Only what can move a stack pointer or restore a register is followed. A register that an instruction
//! changes without naming it needs no care, since correct code does not rely on it afterwards.

use yaxpeax_x86::long_mode::{Instruction, Opcode, Operand, RegSpec, register_class};

/// Registers are numbered as in the instructions, which differs from DWARF.
pub const RSP: u8 = 4;
pub const RBP: u8 = 5;
/// A prologue's stores come first, so the later ones may be dropped.
const MOST_STORES: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Register(u8),
    /// The word that lay at that offset from the register.
    Loaded(u8, i32),
    /// The word that lay at the second offset from such a word.
    LoadedTwice(u8, i32, i32),
    /// Known only to be the same wherever this number occurs, like a realigned stack pointer.
    Other(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    pub origin: Origin,
    pub offset: i32,
}

impl Value {
    pub fn of(origin: Origin) -> Value {
        Value { origin, offset: 0 }
    }

    pub fn plus(self, more: i32) -> Value {
        Value { offset: self.offset.wrapping_add(more), ..self }
    }
}

pub struct State {
    registers: [Value; 16],
    /// Addresses, and what has been written there.
    stores: [Option<(Value, Value)>; MOST_STORES],
    others: u32,
}

fn whole_register(operand: &Operand) -> Option<u8> {
    match operand {
        Operand::Register { reg } if reg.class() == register_class::Q => Some(reg.num()),
        _ => None,
    }
}

pub fn immediate(operand: &Operand) -> Option<i32> {
    match *operand {
        Operand::ImmediateI8 { imm } => Some(imm.into()),
        Operand::ImmediateI32 { imm } => Some(imm),
        Operand::ImmediateI64 { imm } => imm.try_into().ok(),
        _ => None,
    }
}

impl State {
    pub fn new() -> State {
        let registers = core::array::from_fn(|number| Value::of(Origin::Register(number as u8)));
        State { registers, stores: [None; _], others: 0 }
    }

    pub fn get(&self, register: u8) -> Value {
        self.registers.get(usize::from(register)).copied().unwrap_or(Value::of(Origin::Other(0)))
    }

    fn set(&mut self, register: u8, value: Option<Value>) {
        let value = value.unwrap_or_else(|| self.other());
        self.registers.get_mut(usize::from(register)).into_iter().for_each(|it| *it = value);
    }

    pub fn forget(&mut self, register: u8) {
        self.set(register, None);
    }

    fn other(&mut self) -> Value {
        self.others = self.others.wrapping_add(1);
        Value::of(Origin::Other(self.others))
    }

    fn address(&self, operand: &Operand) -> Option<Value> {
        let (base, offset): (RegSpec, _) = match *operand {
            Operand::MemDeref { base } => (base, 0),
            Operand::Disp { base, disp } => (base, disp),
            _ => return None,
        };
        (base.class() == register_class::Q).then(|| self.get(base.num()).plus(offset))
    }

    fn load(&self, address: Value) -> Option<Value> {
        let stored = self.stores.iter().flatten().find(|store| store.0 == address);
        stored.map(|store| store.1).or(match address.origin {
            Origin::Register(base) => Some(Value::of(Origin::Loaded(base, address.offset))),
            Origin::Loaded(base, first) => {
                Some(Value::of(Origin::LoadedTwice(base, first, address.offset)))
            }
            _ => None,
        })
    }

    fn store(&mut self, address: Value, value: Option<Value>) {
        let value = value.unwrap_or_else(|| self.other());
        let place = self.stores.iter_mut().find(|it| it.is_none_or(|store| store.0 == address));
        place.into_iter().for_each(|place| *place = Some((address, value)));
    }

    fn read(&self, operand: &Operand) -> Option<Value> {
        let held = whole_register(operand).map(|register| self.get(register));
        held.or_else(|| self.load(self.address(operand)?))
    }

    fn write(&mut self, operand: &Operand, value: Option<Value>) {
        match *operand {
            _ if let Some(register) = whole_register(operand) => self.set(register, value),
            Operand::Register { reg } if reg.class() == register_class::D => {
                self.set(reg.num(), None)
            }
            _ if let Some(address) = self.address(operand).filter(|_| value.is_some()) => {
                self.store(address, value)
            }
            _ => {}
        }
    }

    fn push(&mut self, value: Option<Value>) {
        self.set(RSP, Some(self.get(RSP).plus(-8)));
        self.store(self.get(RSP), value);
    }

    fn pop(&mut self) -> Option<Value> {
        let top = self.get(RSP);
        self.set(RSP, Some(top.plus(8)));
        self.load(top)
    }

    /// For any instruction that goes on to the next.
    pub fn run(&mut self, instruction: &Instruction) {
        let operand = |index| match index < instruction.operand_count() {
            true => instruction.operand(index),
            false => Operand::Nothing,
        };
        let first = operand(0);
        let sum = |state: &State, sign: i32| {
            let value = state.get(whole_register(&first)?);
            Some(value.plus(immediate(&operand(1))?.wrapping_mul(sign)))
        };
        match instruction.opcode() {
            Opcode::CMP | Opcode::TEST | Opcode::BT | Opcode::NOP | Opcode::CALL => {}
            Opcode::MOV => self.write(&first, self.read(&operand(1))),
            Opcode::LEA => self.write(&first, self.address(&operand(1))),
            Opcode::ADD => self.write(&first, sum(self, 1)),
            Opcode::SUB => self.write(&first, sum(self, -1)),
            Opcode::XCHG => {
                let values = [&first, &operand(1)].map(|it| self.read(it));
                self.write(&first, values[1]);
                self.write(&operand(1), values[0]);
            }
            Opcode::PUSH | Opcode::PUSHF => self.push(self.read(&first)),
            Opcode::POP | Opcode::POPF => {
                let value = self.pop();
                self.write(&first, value);
            }
            Opcode::LEAVE => {
                self.set(RSP, Some(self.get(RBP)));
                let value = self.pop();
                self.set(RBP, value);
            }
            Opcode::ENTER => self.set(RSP, None),
            _ => self.write(&first, None),
        }
    }
}
