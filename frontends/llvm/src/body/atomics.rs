//! Atomic operations. Those on 16 bytes call the C library's `libatomic`.

use farrier_ir::{Access, InstBuilder, IntCond, MemoryOrder, Opcode, Value};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, Result, require};
use crate::intrinsic::{Lanewise, Signed};
use crate::model::operations::{Binary, Memory, Ordering, Update};
use crate::model::values::ValueId;
use crate::repr::{Operand, Parts, Repr};

/// An aligned integer in memory.
#[derive(Clone, Copy)]
struct Cell {
    address: Value,
    repr: Repr,
    order: MemoryOrder,
}

impl Cell {
    fn access(self) -> Option<Access> {
        (self.repr.bits() <= 64).then(|| Access::of(self.repr.parts().0).ordered(self.order))
    }
}

fn order(ordering: Ordering) -> MemoryOrder {
    match ordering {
        Ordering::Unordered | Ordering::Monotonic => MemoryOrder::Relaxed,
        Ordering::Acquire => MemoryOrder::Acquire,
        Ordering::Release => MemoryOrder::Release,
        Ordering::AcquireRelease => MemoryOrder::AcquireRelease,
        Ordering::SeqCst => MemoryOrder::SeqCst,
    }
}

impl Translator<'_> {
    fn cell(
        &mut self,
        address: ValueId,
        repr: Repr,
        align: u32,
        ordering: Option<Ordering>,
    ) -> Result<Cell> {
        let bits = repr.bits();
        if !matches!(bits, 8 | 16 | 32 | 64 | 128) || (1..bits / 8).contains(&align) {
            return Err(Error::unsupported("an atomic access of an odd size or alignment"));
        }
        if bits == 128 && !self.context.calls_wide_atomics {
            return Err(Error::unsupported("an atomic access of 16 bytes for this CPU"));
        }
        let order = ordering.map_or(MemoryOrder::SeqCst, order);
        Ok(Cell { address: self.address(address)?, repr: Repr::int(bits), order })
    }

    /// Calls `libatomic`, with sequential consistency for each of so many orders.
    fn call_atomic(
        &mut self,
        name: &str,
        cell: Cell,
        args: &[Operand],
        orders: usize,
        result: Repr,
    ) -> Result<Operand> {
        const SEQ_CST: i128 = 5;
        let (address, order) =
            (Operand::single(self.pointer_repr(), cell.address), self.int(32, SEQ_CST));
        self.call_library(name, &[&[address], args, &vec![order; orders]].concat(), result)
    }

    fn read(&mut self, cell: Cell) -> Result<Operand> {
        match cell.access() {
            Some(access) => Ok(Operand::single(
                cell.repr,
                self.b.load(cell.repr.parts().0, cell.address, access),
            )),
            None => self.call_atomic("__atomic_load_16", cell, &[], 1, cell.repr),
        }
    }

    /// Gives the old value.
    fn exchange(&mut self, cell: Cell, expected: &Operand, new: &Operand) -> Result<Operand> {
        if let Some(access) = cell.access() {
            let old = self.b.atomic_cas(cell.address, expected.part(), new.part(), access);
            return Ok(Operand::single(cell.repr, old));
        }
        let old = Operand::single(self.pointer_repr(), self.scratch(0));
        self.store_aligned(old.part(), expected)?;
        self.call_atomic(
            "__atomic_compare_exchange_16",
            cell,
            &[old.clone(), new.clone()],
            2,
            Repr::Void,
        )?;
        self.load_aligned(old.part(), cell.repr)
    }

    pub(super) fn atomic_load(
        &mut self,
        address: ValueId,
        repr: Repr,
        align: u32,
        ordering: Ordering,
    ) -> Result<Operand> {
        let cell = self.cell(address, repr, align, Some(ordering))?;
        let bits = self.read(cell)?;
        Ok(self.with_bits(&bits, repr))
    }

    pub(super) fn atomic_store(
        &mut self,
        address: ValueId,
        x: &Operand,
        align: u32,
        ordering: Ordering,
    ) -> Result<()> {
        let (cell, bits) = (self.cell(address, x.repr, align, Some(ordering))?, self.bits_of(x));
        match cell.access() {
            Some(access) => self.b.store(cell.address, bits.part(), access),
            None => _ = self.call_atomic("__atomic_store_16", cell, &[bits], 1, Repr::Void)?,
        }
        Ok(())
    }

    pub(super) fn exchange_instruction(
        &mut self,
        address: ValueId,
        [expected, new]: [ValueId; 2],
        memory: Memory,
        failure: Ordering,
    ) -> Result<Parts> {
        let (expected, new) = (self.operand(expected)?, self.operand(new)?);
        let mut cell = self.cell(address, new.repr, memory.align, memory.ordering)?;
        require(expected.repr == cell.repr && new.repr == cell.repr, BAD_OPERANDS)?;
        cell.order = match (cell.order, order(failure)) {
            (_, MemoryOrder::SeqCst) => MemoryOrder::SeqCst,
            (MemoryOrder::Relaxed, MemoryOrder::Acquire) => MemoryOrder::Acquire,
            (MemoryOrder::Release, MemoryOrder::Acquire) => MemoryOrder::AcquireRelease,
            (success, _) => success,
        };
        let old = self.exchange(cell, &expected, &new)?;
        Ok(Parts::from_slice(&[old.part(), self.compare(IntCond::Eq, &old, &expected)]))
    }

    pub(super) fn update(
        &mut self,
        update: Update,
        address: ValueId,
        x: ValueId,
        memory: Memory,
    ) -> Result<Operand> {
        let x = self.operand(x)?;
        let cell = self.cell(address, x.repr, memory.align, memory.ordering)?;
        let op = match update {
            Update::Xchg => Some(Opcode::AtomicSwap),
            Update::Add => Some(Opcode::AtomicAdd),
            Update::Sub => Some(Opcode::AtomicSub),
            Update::And => Some(Opcode::AtomicAnd),
            Update::Or => Some(Opcode::AtomicOr),
            Update::Xor => Some(Opcode::AtomicXor),
            _ => None,
        };
        if let Some((op, access)) = op.zip(cell.access()) {
            let bits = self.bits_of(&x).part();
            let old =
                Operand::single(cell.repr, self.b.atomic_update(op, cell.address, bits, access));
            return Ok(self.with_bits(&old, x.repr));
        }
        let (retry, done) = (self.add_inner_block(), self.add_inner_block());
        let first = self.read(Cell { order: MemoryOrder::Relaxed, ..cell })?;
        self.b.jump(retry, &first.parts);
        self.b.switch_to(retry);
        let expected = Operand::single(cell.repr, self.b.add_param(retry, cell.repr.parts().0));
        let old = self.with_bits(&expected, x.repr);
        let new = self.updated(update, old.clone(), x)?;
        let new = self.bits_of(&new);
        let found = self.exchange(cell, &expected, &new)?;
        let is_done = self.compare(IntCond::Eq, &found, &expected);
        self.b.branch(is_done, (done, &[]), (retry, &found.parts));
        self.b.switch_to(done);
        Ok(old)
    }

    /// What an update writes.
    fn updated(&mut self, update: Update, old: Operand, x: Operand) -> Result<Operand> {
        use Update::*;
        let is_integer = x.is_integer();
        let operation = match update {
            Xchg => return Ok(x),
            Add | Fadd => Lanewise::Binary(Binary::Add),
            Sub | Fsub => Lanewise::Binary(Binary::Sub),
            And => Lanewise::Binary(Binary::And),
            Or => Lanewise::Binary(Binary::Or),
            Xor => Lanewise::Binary(Binary::Xor),
            Max => Lanewise::Pick(IntCond::Sgt),
            Min => Lanewise::Pick(IntCond::Slt),
            Umax => Lanewise::Pick(IntCond::Ugt),
            Umin => Lanewise::Pick(IntCond::Ult),
            UsubSat => Lanewise::Saturating(Binary::Sub, Signed::No),
            Fmax => Lanewise::Number(Opcode::Fmax, "fmax"),
            Fmin => Lanewise::Number(Opcode::Fmin, "fmin"),
            Fmaximum => Lanewise::Float(Opcode::Fmax, "fmaximum"),
            Fminimum => Lanewise::Float(Opcode::Fmin, "fminimum"),
            Nand if is_integer => {
                let both = self.binary(Binary::And, &old, &x);
                return Ok(self.binary_with(Binary::Xor, &both, -1));
            }
            Nand | UincWrap | UdecWrap | UsubCond => {
                return Err(Error::unsupported(format_args!("`atomicrmw {update}`")));
            }
        };
        let repr = x.repr;
        self.lanewise(operation, &[old, x], repr)
    }

    pub(super) fn fence(&mut self, ordering: Ordering, is_single_thread: bool) -> Operand {
        if is_single_thread {
            self.b.compiler_fence()
        } else {
            self.b.fence_ordered(order(ordering))
        }
        Operand::void()
    }
}
