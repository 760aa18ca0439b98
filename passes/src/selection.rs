//! What the pre-selection analyses (`select`) found, for lowering. They run on legal IR that no
//! longer changes, so nothing here goes stale. An empty table gives right code too.

use farrier_ir::{AddressMode, Entity, Function, IndexMode, Inst, Opcode, Table, Type, Value};

/// The parts of a memory access's address. They replace its address operand and its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// A pointer. If it is a `slot_addr`, the frame's own register serves.
    pub base: Value,
    /// An index, and how it is added.
    pub index: Option<(Value, IndexMode)>,
    /// The whole constant part.
    pub offset: i32,
}

impl Address {
    /// An access's address if it is a parameter plus an index, as WebAssembly's nearly all are. If the
    /// target has that mode, lowering takes it with no pass.
    #[inline]
    pub fn base_plus_index(function: &Function, access: &Inst) -> Option<Self> {
        let sum = &function[access.arg(0)];
        if sum.op != Opcode::Iadd || function[sum.arg(0)].op != Opcode::Param {
            return None;
        }
        let (index, is_narrow) = match &function[sum.arg(1)] {
            wide if wide.op == Opcode::Uext && function.ty(wide.arg(0)) == Type::I32 => {
                (wide.arg(0), true)
            }
            constant if constant.op == Opcode::Const => return None,
            _ => (sum.arg(1), false),
        };
        let index = Some((index, IndexMode { shift: 0, is_narrow }));
        Some(Self { base: sum.arg(0), index, offset: access.access().offset })
    }

    /// Its form, without the values.
    #[inline]
    pub fn mode(&self) -> AddressMode {
        AddressMode { index: self.index.map(|(_, mode)| mode), offset: self.offset }
    }
}

/// Where a load may happen in place of its own position, with no difference to be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The load's only use.
    pub user: Value,
    /// The only use of `user`, if the load may wait until just before that too: the branch that a
    /// compare fuses with, or the store that writes a sum back.
    pub outer: Option<Value>,
}

#[derive(Clone, Copy, Debug)]
enum Entry {
    Nothing,
    Access(u32),
    Copy(Value),
}

/// Side tables for one function.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    entries: Table<Value, Entry>,
    accesses: Vec<(Option<Address>, Option<Fold>)>,
    types: Table<Value, Type>,
    with_register_facts: Vec<Value>,
}

impl Selection {
    /// Forgets everything, and keeps the memory.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.accesses.clear();
        self.types.clear();
        self.with_register_facts.clear();
    }

    /// The values that have a [`Self::copy_source`] or are [held as](Self::held_as) another type.
    #[inline]
    pub fn with_register_facts(&self) -> &[Value] {
        &self.with_register_facts
    }

    #[inline]
    fn access(&self, access: Value) -> Option<&(Option<Address>, Option<Fold>)> {
        match self.entries.get(access)? {
            Entry::Access(at) => Some(&self.accesses[*at as usize]),
            _ => None,
        }
    }

    #[inline(always)]
    fn access_mut(&mut self, access: Value) -> &mut (Option<Address>, Option<Fold>) {
        if access.index() >= self.entries.len() {
            self.make_room(access);
        }
        if let Entry::Access(at) = self.entries[access] {
            return &mut self.accesses[at as usize];
        }
        self.entries[access] = Entry::Access(self.accesses.len() as u32);
        self.accesses.push_mut((None, None))
    }

    /// Accesses mostly come by rising number, so the entries grow well ahead of them.
    #[cold]
    fn make_room(&mut self, access: Value) {
        self.entries.grow(access.index() + 64, Entry::Nothing);
    }

    /// The folded address of a load or store.
    #[inline]
    pub fn address(&self, access: Value) -> Option<Address> {
        self.access(access)?.0
    }

    /// Sets [`Self::address`].
    #[inline]
    pub fn set_address(&mut self, access: Value, address: Address) {
        self.access_mut(access).0 = Some(address);
    }

    /// Where a load may become a memory operand. If it does not, it stays where it is.
    #[inline]
    pub fn fold(&self, load: Value) -> Option<Fold> {
        self.access(load)?.1
    }

    /// Sets [`Self::fold`].
    #[inline]
    pub fn set_fold(&mut self, load: Value, fold: Fold) {
        self.access_mut(load).1 = Some(fold);
    }

    /// The value whose registers already hold a block parameter, or the result of a `trunc`, `uext`
    /// or `sext`. The two share them.
    #[inline]
    pub fn copy_source(&self, value: Value) -> Option<Value> {
        match self.entries.get(value)? {
            Entry::Copy(source) => Some(*source),
            _ => None,
        }
    }

    /// Sets [`Self::copy_source`]. The source dominates the copy, and is no constant.
    #[inline]
    pub fn set_copy_source(&mut self, value: Value, source: Value) {
        self.entries.grow(value.index() + 1, Entry::Nothing);
        self.entries[value] = Entry::Copy(source);
        self.with_register_facts.push(value);
    }

    /// The type, of the same size, whose registers hold a value in place of its own type's.
    #[inline]
    pub fn held_as(&self, value: Value) -> Option<Type> {
        self.types.get(value).copied().filter(|&ty| ty != Type::Void)
    }

    /// Sets [`Self::held_as`] for a whole-value load, a block parameter or a bitcast.
    ///
    /// Its uses may be only whole-value stores, bitcasts, and edges to parameters that are held the
    /// same way. None of those accesses is atomic. Constants adapt by themselves.
    #[inline]
    pub fn hold_as(&mut self, value: Value, ty: Type) {
        self.types.grow(value.index() + 1, Type::Void);
        self.types[value] = ty;
        self.with_register_facts.push(value);
    }
}
