//! Which bytes an access touches, and whether two can touch the same. Unknown means that they can.

use farrier_ir::{AliasClass, Effect, Function, Inst, Opcode, Slot, Symbol, Value};

use crate::walk::{operand_of, with_constant};

/// What an address is counted from. Equal roots are the same address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Root {
    Slot(Slot),
    Symbol(Symbol),
    Pointer(Value),
    /// A sum, which is rarely shared as one value. The flag says that the index is widened first.
    Indexed(Value, Value, bool),
}

/// A range of bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    root: Root,
    /// Wraps at 32 bits, so that one rule serves both widths of pointer.
    offset: i32,
    pub(crate) bytes: u8,
    pub(crate) class: AliasClass,
}

impl Place {
    /// The bytes of a load or store.
    #[inline]
    pub(crate) fn of(function: &Function, inst: &Inst) -> Self {
        let access = inst.access();
        let (mut base, mut offset) = (inst.arg(0), access.offset);
        if let Some((x, more)) = with_constant(function, base, Opcode::Iadd)
            && let Ok(sum) = (i128::from(offset) + function.ty(x).signed(more)).try_into()
        {
            (base, offset) = (x, sum);
        }
        let address = &function[base];
        let root = match address.op {
            Opcode::SlotAddr => Root::Slot(address.slot()),
            Opcode::SymbolAddr => Root::Symbol(address.symbol()),
            Opcode::Iadd => {
                let narrow = operand_of(function, address.arg(1), Opcode::Uext);
                Root::Indexed(address.arg(0), narrow.unwrap_or(address.arg(1)), narrow.is_some())
            }
            _ => Root::Pointer(base),
        };
        Self { root, offset, bytes: access.bytes, class: access.class }
    }

    /// Whether the two start at the same address.
    #[inline]
    pub(crate) fn starts_with(&self, other: &Self) -> bool {
        self.offset == other.offset && self.root == other.root
    }

    #[inline]
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let ahead = other.offset.wrapping_sub(self.offset);
        self.class.may_overlap(other.class)
            && match (self.root, other.root) {
                (a, b) if a == b => -i32::from(other.bytes) < ahead && ahead < self.bytes.into(),
                (Root::Slot(_), Root::Slot(_) | Root::Symbol(_)) => false,
                (Root::Symbol(_), Root::Slot(_)) => false,
                _ => true,
            }
    }
}

/// A set of alias classes. Classes may share a bit, which errs on the safe side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Classes(u64);

impl Classes {
    pub(crate) const ALL: Self = Self(u64::MAX);

    #[inline]
    fn of(class: AliasClass) -> Self {
        if class == AliasClass::ANY { Self::ALL } else { Self(1 << (class.0 % 64)) }
    }

    /// The memory that may be different after an instruction. After a volatile or atomic access,
    /// another thread's writes may show.
    #[inline]
    pub(crate) fn changed_by(inst: &Inst) -> Self {
        match inst.op.effect() {
            Effect::Read if inst.access().is_ordered() => Self::ALL,
            Effect::Write if is_plain_store(inst) => Self::of(inst.access().class),
            Effect::Write => Self::ALL,
            _ => Self(0),
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    #[inline]
    pub(crate) fn may_overlap(self, class: AliasClass) -> bool {
        self.0 & Self::of(class).0 != 0
    }
}

/// Whether it is a store that is neither volatile nor atomic.
#[inline]
pub(crate) fn is_plain_store(inst: &Inst) -> bool {
    inst.op == Opcode::Store && !inst.access().is_ordered()
}

/// Whether it is a load that is neither volatile nor atomic.
#[inline]
pub(crate) fn is_plain_load(inst: &Inst) -> bool {
    inst.op.effect() == Effect::Read && !inst.access().is_ordered()
}
