//! Accesses, brought to a type that the target can access.

use farrier_ir::{AccessKind, Inst, InstBuilder, Opcode, Operations, Type, Value};

use super::expander::{Expander, is_narrow};
use super::shorthand::{Shorthand, int_like};

impl Expander<'_> {
    pub(super) fn access(&mut self, inst: Inst) -> Option<Value> {
        let access = inst.access();
        let ty = if inst.op == Opcode::Store { self.ty(inst.arg(1)) } else { inst.ty };
        let exact = Type::int_of_bytes(access.bytes.into())?;
        let is_partial = exact.bytes() < ty.bytes();
        let is_plain = matches!(inst.op, Opcode::Load | Opcode::LoadSigned | Opcode::Store);
        let is_atomic = access.kind == AccessKind::Atomic || !is_plain;
        if self.register == Type::I64 && access.bytes > 8 && access.offset > i32::MAX - 8 {
            // The offset of its upper half would not fit. With 32-bit pointers it may wrap.
            let offset = self.constant(Type::I64, access.offset as u128);
            let mut moved = inst.with_access(access.at(0));
            moved.args_mut()[0] = self.iadd(inst.arg(0), offset);
            Some(self.insert(moved))
        } else if is_partial && self.is_wide(ty) {
            Some(self.access_as(exact.max(self.register), inst))
        } else if is_partial && ty == Type::V128 && !self.has_vector_registers() {
            Some(self.access_as(Type::I128, inst))
        } else if !is_atomic {
            None
        } else if is_narrow(ty) {
            Some(self.access_as(Type::I32, inst))
        } else if !ty.is_int() {
            Some(self.access_as(int_like(ty), inst))
        } else if self.is_native(&inst) {
            None
        } else if exact.max(Type::I32) < ty {
            Some(self.access_as(Type::I32, inst))
        } else {
            self.by_other_atomics(inst)
        }
    }

    /// The same access with values of another integer type.
    fn access_as(&mut self, ty: Type, mut inst: Inst) -> Value {
        for operand in &mut inst.args_mut()[1..] {
            *operand = match self.ty(*operand) {
                from if is_narrow(from) => self.widen_loosely(*operand),
                from if from.is_int() => self.trunc(ty, *operand),
                _ => self.bitcast(ty, *operand),
            };
        }
        let result = inst.ty;
        if result == Type::Void {
            return self.insert(inst);
        }
        let is_whole = u32::from(inst.access().bytes) == ty.bytes();
        let extension = if inst.op == Opcode::LoadSigned { Opcode::Sext } else { Opcode::Uext };
        if inst.op == Opcode::LoadSigned && is_whole {
            inst.op = Opcode::Load;
        }
        inst.ty = ty;
        let value = self.insert(inst);
        if result.is_int() {
            self.resize(extension, result, value)
        } else {
            self.bitcast(result, value)
        }
    }
}
