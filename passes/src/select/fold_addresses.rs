//! Moves the arithmetic that gives an address into the access, as far as the target's modes allow.
//!
//! An address is taken apart step by step into a base, an index and an offset, and the last form
//! that the target accepts wins. Arithmetic at the pointer's width wraps just as an address does.
//! Narrower arithmetic under an extension does not, so it is folded only if it cannot overflow.

use farrier_ir::Opcode::{Iadd, Load, LoadSigned, Param, Shl, Store, Uext};
use farrier_ir::{AddressMode, Function, IndexMode, Inst, Type, Value};

use crate::bits::possible_bits;
use crate::walk::{Scan, operand_of, shifted, with_constant};
use crate::{Address, Context, SelectPass, Selection, define_pass};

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
        let folder = Folder { function, context };
        let (mut scan, mut has_found) = (Scan::default(), false);
        while let Some(value) =
            scan.next(function, |inst| matches!(inst.op, Load | LoadSigned | Store))
        {
            let inst = &function[value];
            if !function.block_of(value).is_some_and(|block| cfg.is_reachable(block))
                || function[inst.arg(0)].op != Iadd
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
}

impl Folder<'_> {
    /// The form of an access's address that absorbs the most, of those that the target has.
    #[inline]
    fn fold(&self, inst: &Inst, ty: Type) -> Option<Address> {
        let access = inst.access();
        let mut address = Address { base: inst.arg(0), index: None, offset: access.offset };
        let (mut forms, mut count) = ([address; MAX_STEPS], 0);
        while count < MAX_STEPS
            && let Some(next) = self.step(address)
        {
            (address, forms[count]) = (next, next);
            count += 1;
        }
        forms[..count].iter().copied().rfind(|&Address { index, offset, .. }| {
            let mode = AddressMode { index: index.map(|(_, mode)| mode), offset };
            self.context.target.has_address_mode(mode, ty, access)
        })
    }

    /// The address with one more operation absorbed.
    #[inline]
    fn step(&self, address: Address) -> Option<Address> {
        if let Some((base, constant)) = with_constant(self.function, address.base, Iadd) {
            let offset = self.add_offset(address, constant as i64)?;
            return Some(Address { base, offset, ..address });
        }
        match address.index {
            None => self.split_sum(address),
            Some((index, mode)) if mode.is_narrow => self.step_narrow(address, index, mode),
            Some((index, mode)) => self.step_index(address, index, mode),
        }
    }

    #[inline]
    fn add_offset(&self, address: Address, more: i64) -> Option<i32> {
        let sum = i64::from(address.offset).wrapping_add(more);
        if self.function.ty(address.base) == Type::I32 {
            Some(sum as i32)
        } else {
            sum.try_into().ok()
        }
    }

    #[inline]
    fn split_sum(&self, address: Address) -> Option<Address> {
        let function = self.function;
        let sum = &function[address.base];
        if sum.op != Iadd {
            return None;
        }
        let (mut base, mut index) = (sum.arg(0), sum.arg(1));
        if matches!(function[base].op, Shl | Uext) && !matches!(function[index].op, Shl | Uext) {
            std::mem::swap(&mut base, &mut index);
        }
        // A sum that is used in other blocks takes one register there, and its parts would take
        // two, unless one of them lives on anyway. A parameter mostly does.
        let is_local = |value| self.context.analyses.uses(function).is_local(function, value);
        if function[base].op != Param
            && !is_local(address.base)
            && is_local(base)
            && is_local(index)
        {
            return None;
        }
        let index = Some((index, IndexMode { shift: 0, is_narrow: false }));
        Some(Address { base, index, ..address })
    }

    #[inline]
    fn step_index(&self, address: Address, index: Value, mode: IndexMode) -> Option<Address> {
        let function = self.function;
        if let Some(narrow) = operand_of(function, index, Uext) {
            let index = Some((narrow, IndexMode { is_narrow: true, ..mode }));
            return (function.ty(narrow) == Type::I32).then_some(Address { index, ..address });
        }
        if let Some((x, constant)) = with_constant(function, index, Iadd) {
            let offset = self.add_offset(address, (constant as i64) << mode.shift)?;
            return Some(Address { index: Some((x, mode)), offset, ..address });
        }
        let (x, count) = shifted(function, index, Shl)?;
        scaled(address, x, mode, count)
    }

    /// Like [`Self::step_index`], under an extension from 32 bits.
    #[inline]
    fn step_narrow(&self, address: Address, index: Value, mode: IndexMode) -> Option<Address> {
        let function = self.function;
        let fits = |bound: u128| bound <= u32::MAX.into();
        if let Some((x, constant)) = with_constant(function, index, Iadd) {
            if !fits(possible_bits(function, x) + constant) {
                return None;
            }
            let offset = self.add_offset(address, (constant as i64) << mode.shift)?;
            return Some(Address { index: Some((x, mode)), offset, ..address });
        }
        let (x, count) = shifted(function, index, Shl)?;
        scaled(address, x, mode, count).filter(|_| fits(possible_bits(function, x) << count))
    }
}

#[inline]
fn scaled(address: Address, index: Value, mode: IndexMode, count: u32) -> Option<Address> {
    let shift = u32::from(mode.shift) + count;
    let index = Some((index, IndexMode { shift: shift as u8, ..mode }));
    (shift <= MAX_SHIFT).then_some(Address { index, ..address })
}
