//! Where arguments and results go. Callers and callees both ask here, so they cannot disagree.

use std::sync::Arc;

use farrier_ir::{Signature, Type};
use farrier_regalloc::{Reg, Units};
use rustc_hash::FxHashMap;

use super::ReturnInfo;
use crate::isa::Isa;
use crate::value_regs::{MAX_PARTS, PartsTable};

/// Where one register's worth of a value is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArgLocation {
    Reg(Reg),
    /// An offset among the stack arguments, or in the memory for results.
    Memory(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PassMode {
    /// A scalar that is passed as it stands.
    Direct,
    /// One that is widened or moved to another class first.
    Scalar,
    /// A float in a register, whose bits a caller also puts in the integer register of its second place.
    Mirrored,
    /// A struct, by an index into [`Layout::structs`].
    Struct(u16),
    /// A struct or a wide scalar, by a pointer to a copy. For a result, that is [`Layout::result_area`].
    Reference,
    /// A result of so many numbers, so many bytes apart, on the x87 stack. The first is on top.
    X87 { count: u8, stride: u8 },
}

/// How one argument or result is passed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Passing {
    pub(crate) mode: PassMode,
    /// The type that a scalar's bits travel as.
    pub(crate) ty: Type,
    /// One for each register that this type takes.
    pub(crate) places: [ArgLocation; MAX_PARTS],
    /// Whether a 64-bit register may arrive with anything above the `i32` in it.
    pub(crate) is_dirty: bool,
    /// Whether it has only its own bytes in memory, and no whole word.
    pub(crate) is_packed: bool,
}

/// A struct in registers, on the stack, or both.
#[derive(Debug)]
pub(crate) struct StructLocation {
    pub(crate) bytes: u32,
    /// Each register, with the offset and type of what it holds. The last may reach past the end.
    pub(crate) registers: Vec<(u32, Type, Reg)>,
    /// The struct's bytes from the first offset on are among the stack arguments, at the second.
    pub(crate) rest: Option<(u32, u32)>,
}

/// What the arguments take, and so where further ones would go.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Taken {
    pub(crate) integers: usize,
    pub(crate) floats: u32,
    pub(crate) bytes: u32,
    pub(super) units: Units,
}

/// The places of all arguments and results of one call.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) params: Vec<Passing>,
    pub(crate) results: Vec<Passing>,
    pub(crate) structs: Vec<StructLocation>,
    /// The hidden argument, and the size of the memory that it points to.
    pub(crate) result_area: Option<(Passing, u32)>,
    pub(crate) taken: Taken,
    /// A multiple of the stack's alignment.
    pub(crate) stack_bytes: u32,
    /// The first of those, which are only room for the arguments in registers.
    pub(super) home_bytes: u32,
    /// The alignment that the stack arguments need.
    pub(crate) stack_align: u32,
    /// The parameter that the callee gives back as if it were its result.
    pub(crate) returned_param: Option<usize>,
    /// Something that the signature needs and the target lacks.
    pub(crate) lacking: Option<&'static str>,
    pub(crate) return_info: ReturnInfo,
}

/// The layouts met so far. Programs have few signatures and many calls.
#[derive(Debug, Default)]
pub(crate) struct Layouts {
    by_short_key: FxHashMap<u64, Arc<Layout>>,
    others: FxHashMap<Signature, Arc<Layout>>,
}

impl Layouts {
    /// Keeps a thread that lives long from holding on to every signature.
    const MAX_KEPT: usize = 1024;

    #[inline]
    pub(crate) fn get(
        &mut self,
        isa: &impl Isa,
        parts: &PartsTable,
        signature: &Signature,
    ) -> Arc<Layout> {
        match signature.short_key().and_then(|key| self.by_short_key.get(&key)) {
            Some(layout) => Arc::clone(layout),
            None => self.find_or_add(isa, parts, signature),
        }
    }

    #[inline(never)]
    fn find_or_add(
        &mut self,
        isa: &impl Isa,
        parts: &PartsTable,
        signature: &Signature,
    ) -> Arc<Layout> {
        if let Some(layout) = self.others.get(signature) {
            return Arc::clone(layout);
        }
        if self.by_short_key.len() + self.others.len() == Self::MAX_KEPT {
            *self = Self::default();
        }
        let layout = Arc::new(Layout::new(isa, parts, signature));
        match signature.short_key() {
            Some(key) => self.by_short_key.insert(key, Arc::clone(&layout)),
            None => self.others.insert(signature.clone(), Arc::clone(&layout)),
        };
        layout
    }
}

impl Layout {
    pub(crate) fn is_in_registers(&self) -> bool {
        self.taken.bytes <= self.home_bytes && self.result_area.is_none() && self.has_only_scalars()
    }

    /// Whether each argument is passed as a value, not as or by way of a copy of its bytes.
    pub(crate) fn has_only_scalars(&self) -> bool {
        self.params.iter().all(|it| matches!(it.mode, PassMode::Direct | PassMode::Scalar))
    }
}
