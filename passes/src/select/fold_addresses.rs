//! Moves the arithmetic that gives an address into the access, as far as the target's modes allow.
//!
//! An address is taken apart step by step into a base, an index and an offset, and the furthest
//! form that the target accepts wins. Arithmetic at the pointer's width wraps just as an address does.
//! Narrower arithmetic under an extension does not, so it is folded only if it cannot overflow.
//! A [base plus an index](Address::base_plus_index) with nothing more to fold is left to lowering.

use farrier_ir::Opcode::{Iadd, Load, LoadSigned, Param, Shl, Store, Uext};
use farrier_ir::{Function, IndexMode, Inst, Type, Value};

use crate::bits::possible_bits;
use crate::define_pass;
use crate::matchers::{shifted, with_constant};
use crate::pass::{Context, SelectPass};
use crate::selection::{Address, Selection};
use crate::target::has_index;

/// How many operations one address may absorb.
const MAX_STEPS: usize = 6;

/// No target scales an index by more than the size of a vector.
const MAX_SHIFT: u32 = 4;

define_pass! {
    /// Folds sums, shifts and constants into the address modes of loads and stores.
    FoldAddresses {}
}

impl SelectPass for FoldAddresses {
    fn run(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        selection: &mut Selection,
    ) -> bool {
        let cfg = context.analyses.cfg(function);
        let (pointer, has_index) = (context.target.pointer(), has_index(context.target, false, 0));
        let folder = Folder { function, context, pointer, has_index };
        let mut has_found = false;
        for value in context.analyses.opcode_index(function).values([Load, LoadSigned, Store]) {
            let inst = &function[value];
            if !function.block_of(value).is_some_and(|block| cfg.is_reachable(block))
                || !folder.may_gain(inst)
            {
                continue;
            }
            let moved = if inst.op == Store { inst.arg(1) } else { value };
            let ty = selection.held_as(moved).unwrap_or(function.ty(moved));
            if let Some(address) = folder.fold(inst, ty) {
                selection.set_address(value, address);
                has_found = true;
            }
        }
        has_found
    }
}

struct Folder<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    pointer: Type,
    has_index: bool,
}

impl Folder<'_> {
    /// Whether there is more to absorb than lowering finds by itself.
    #[inline]
    fn may_gain(&self, inst: &Inst) -> bool {
        match Address::base_plus_index(self.function, inst) {
            Some(mut address) => self.has_index && self.step(&mut address).is_some(),
            None => self.function[inst.arg(0)].op == Iadd,
        }
    }

    /// The form of an access's address that absorbs the most, of those that the target has.
    #[inline]
    fn fold(&self, inst: &Inst, ty: Type) -> Option<Address> {
        let access = inst.access();
        let mut limit = MAX_STEPS;
        loop {
            let mut address = Address { base: inst.arg(0), index: None, offset: access.offset };
            let mut steps = 0;
            while steps < limit && self.step(&mut address).is_some() {
                steps += 1;
            }
            limit = steps.checked_sub(1)?;
            if self.context.target.has_address_mode(address.mode(), ty, access) {
                return Some(address);
            }
        }
    }

    /// Absorbs one more operation, if there is one.
    #[inline(always)]
    fn step(&self, address: &mut Address) -> Option<()> {
        if let Some((base, constant)) = with_constant(self.function, address.base, Iadd) {
            address.offset = self.add_offset(address.offset, constant as i64)?;
            address.base = base;
        } else if let Some((index, mode)) = &mut address.index {
            self.step_index(index, mode, &mut address.offset)?;
        } else {
            let (base, index) = self.split_sum(address.base)?;
            address.base = base;
            address.index = Some((index, IndexMode { shift: 0, is_narrow: false }));
        }
        Some(())
    }

    #[inline]
    fn add_offset(&self, offset: i32, more: i64) -> Option<i32> {
        let sum = i64::from(offset).wrapping_add(more);
        if self.pointer == Type::I32 { Some(sum as i32) } else { sum.try_into().ok() }
    }

    #[inline(always)]
    fn split_sum(&self, value: Value) -> Option<(Value, Value)> {
        let (function, sum) = (self.function, &self.function[value]);
        if sum.op != Iadd || !self.has_index {
            return None;
        }
        let (base, index) = (sum.arg(0), sum.arg(1));
        // A sum that is used in other blocks takes one register there, and its parts would take
        // two, unless one of them lives on anyway. A parameter mostly does.
        let is_local = |value| self.context.analyses.locality(function).is_local(value);
        let is_shared = || self.context.analyses.uses(function).count(value) > 1;
        match function[base].op {
            Param => Some((base, index)),
            _ if is_shared() && !is_local(value) && is_local(base) && is_local(index) => None,
            Shl | Uext if !matches!(function[index].op, Shl | Uext) => Some((index, base)),
            _ => Some((base, index)),
        }
    }

    #[inline(always)]
    fn step_index(&self, index: &mut Value, mode: &mut IndexMode, offset: &mut i32) -> Option<()> {
        let (function, inst) = (self.function, &self.function[*index]);
        let is_narrow = mode.is_narrow;
        let may_wrap = |bound: &dyn Fn(u128) -> u128| {
            is_narrow && bound(possible_bits(function, inst.arg(0))) > u32::MAX.into()
        };
        match inst.op {
            Uext if !is_narrow && function.ty(inst.arg(0)) == Type::I32 => mode.is_narrow = true,
            Iadd => {
                let constant = function.as_constant(inst.arg(1))?;
                if may_wrap(&|most| most + constant) {
                    return None;
                }
                *offset = self.add_offset(*offset, (constant as i64) << mode.shift)?;
            }
            Shl => {
                let (_, count) = shifted(function, *index, Shl)?;
                if u32::from(mode.shift) + count > MAX_SHIFT || may_wrap(&|most| most << count) {
                    return None;
                }
                mode.shift += count as u8;
            }
            _ => return None,
        }
        *index = inst.arg(0);
        Some(())
    }
}
