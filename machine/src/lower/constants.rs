//! Constants. They have registers but no definition: the allocator makes them where it wants them.

use farrier_ir::{Opcode, Type};
use farrier_regalloc::VReg;

use super::Lower;
use crate::isa::{INT, Isa};
use crate::value_regs::ValueRegs;
use crate::vcode::{Constant, VRegInfo};

/// How far back a shared constant is looked for.
const RECENT_CONSTANTS: usize = 8;

impl<I: Isa> Lower<'_, I> {
    /// A register with a constant of a type that fits one. It costs nothing until it is read.
    pub fn constant(&mut self, ty: Type, bits: u128) -> VReg {
        let widens_with_sign = I::WIDENING == Opcode::Sext || self.isa.pointer() == Type::I32;
        self.add_constant(match ty {
            Type::F32 | Type::F64 | Type::V128 => Constant::Float(ty, bits & ty.mask()),
            Type::I64 => Constant::Int(bits as i64),
            _ if widens_with_sign => Constant::Int((bits as i32).into()),
            _ => Constant::Int((bits as u32).into()),
        })
    }

    /// Like [`Self::constant`], but in the same register as recent requests for it, so that it is
    /// made once for all of them.
    #[inline]
    pub fn shared_constant(&mut self, ty: Type, bits: u128) -> VReg {
        let mut recent = self.buffers.shared.iter().rev().take(RECENT_CONSTANTS);
        if let Some(&(.., reg)) = recent.find(|it| it.0 == bits && it.1 == ty) {
            return reg;
        }
        let reg = self.constant(ty, bits);
        self.buffers.shared.push((bits, ty, reg));
        reg
    }

    pub(super) fn constant_regs(&mut self, ty: Type, mut bits: u128) -> ValueRegs {
        let (parts, mut regs) = (self.parts.get(ty), ValueRegs::EMPTY);
        for _ in 0..parts.count {
            regs.push(self.constant(parts.ty, bits));
            bits = bits.unbounded_shr(parts.ty.bits());
        }
        regs
    }

    #[inline]
    pub(super) fn add_constant(&mut self, constant: Constant) -> VReg {
        let class = if let Constant::Float(ty, _) = constant { self.isa.class(ty) } else { INT };
        let index = self.code.constants.len() as u32;
        self.code.constants.push(constant);
        self.code.vregs.push(VRegInfo { constant: index, reads: 0 });
        self.code.function.add_constant(class)
    }

    /// What a register holds, if it is a constant.
    #[inline]
    pub fn constant_in(&self, reg: VReg) -> Option<Constant> {
        self.code.constant(reg)
    }

    /// The contents of an integer register that holds a constant; see [`Constant::Int`].
    #[inline]
    pub fn int_in(&self, reg: VReg) -> Option<i64> {
        match self.constant_in(reg)? {
            Constant::Int(contents) => Some(contents),
            _ => None,
        }
    }
}
