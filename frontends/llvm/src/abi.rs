//! LLVM's signatures as ours.
//!
//! A C front end has already split or coerced its structs. What is left is to give each scalar and
//! vector the type that travels in the same registers.

use farrier_ir::limits::MAX_SIGNATURE_VALUES;
use farrier_ir::{Aggregate, Convention, Extension, Param, Signature, Type};

use crate::error::{Error, Result, require};
use crate::features::{defined_attributes, features_of};
use crate::layout::Layouts;
use crate::model::Model;
use crate::model::attributes::{BY_VALUE, ListId, Set, Words};
use crate::model::types::{Float, FunctionType, TypeId};
use crate::repr::{Repr, Scalar};
use crate::target::{Arch, System};
use crate::unsupported;

const SIGN_EXTEND: Words = Words::of(&["signext"]);
const ZERO_EXTEND: Words = Words::of(&["zeroext"]);
const RESULT_POINTER: Words = Words::of(&["sret"]);

/// How some parts of an argument or a result travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PassMode {
    /// As they are.
    Plain,
    /// An integer of an odd width, with its sign or with zeros above it. What arrives is not trusted.
    Odd { is_signed: bool },
    /// As the low bits of this representation.
    Bits(Repr),
    /// A short vector, whose lanes are widened to fill an `f64`.
    Spread(Repr),
    /// A 16-bit float in an `f32` whose other bits are ones.
    Boxed,
    /// 128 bits as two words.
    Halves,
    /// As a struct by value.
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub(crate) repr: Repr,
    pub(crate) mode: PassMode,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Abi {
    pub(crate) signature: Signature,
    /// Together they cover the parts of the arguments, in order.
    pub(crate) params: Vec<Piece>,
    pub(crate) results: Vec<Piece>,
    /// Whether all are [`PassMode::Plain`].
    pub(crate) is_plain: bool,
}

/// What the rules depend on.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) model: &'a Model,
    pub(crate) layouts: &'a Layouts,
    pub(crate) arch: Arch,
    pub(crate) system: System,
    pub(crate) widest_vector: u32,
}

/// The arguments or the results of an [`Abi`], as they are added.
#[derive(Default)]
pub(crate) struct List {
    pieces: Vec<Piece>,
    values: Vec<Param>,
    is_results: bool,
    /// Whether the `...` has been passed.
    is_unnamed: bool,
    is_for_library: bool,
}

impl List {
    fn push(&mut self, repr: Repr, mode: PassMode, value: Param, count: u32) {
        self.pieces.push(Piece { repr, mode });
        self.values.extend(std::iter::repeat_n(value, count as usize));
    }

    /// No fewer than the float registers that the values take.
    fn float_count(&self) -> usize {
        let fields = |param: &Param| match &param.aggregate {
            Some(aggregate) => aggregate.fields.iter().filter(|field| !field.1.is_int()).count(),
            None => usize::from(!param.ty.is_int()),
        };
        self.values.iter().map(fields).sum()
    }

    fn into_abi(self, results: Self, variadic_from: Option<u32>) -> Abi {
        let is_plain =
            self.pieces.iter().chain(&results.pieces).all(|it| it.mode == PassMode::Plain);
        let mut signature = Signature::new(Convention::C, self.values, results.values);
        signature.variadic_from = variadic_from;
        Abi { signature, params: self.pieces, results: results.pieces, is_plain }
    }
}

impl Rules<'_> {
    /// Whether arguments on the stack take only their own sizes.
    pub(crate) fn packs_stack(self) -> bool {
        (self.arch, self.system) == (Arch::Aarch64, System::Apple)
    }

    /// `unnamed` are the types of the arguments after a `...`. The attributes are a call's, and its callee's.
    pub(crate) fn abi(
        self,
        ty: &FunctionType,
        attributes: [ListId; 2],
        unnamed: &[TypeId],
    ) -> Result<Abi> {
        let sets = &self.model.attributes;
        let (mut params, mut results) =
            (List::default(), List { is_results: true, ..List::default() });
        let mut variadic_from = None;
        for (position, &param) in ty.params.iter().chain(unnamed).enumerate() {
            if position == ty.params.len() {
                variadic_from = Some(params.values.len() as u32);
                params.is_unnamed = true;
            }
            self.argument(param, sets.passing(attributes, position as u32 + 1), &mut params)?;
            if params.values.len() > MAX_SIGNATURE_VALUES {
                return Err(Error::unsupported(format_args!(
                    "passing over {MAX_SIGNATURE_VALUES} values"
                )));
            }
        }
        self.result(ty.result, sets.passing(attributes, 0), &mut results)?;
        let variadic_from = variadic_from.or(ty.is_variadic.then_some(params.values.len() as u32));
        Ok(params.into_abi(results, variadic_from))
    }

    /// For a function of the C library or of the compiler's runtime. Its `i32`s are `int`s.
    pub(crate) fn library_abi(
        self,
        params: impl Iterator<Item = Repr>,
        result: Repr,
    ) -> Result<Abi> {
        let [mut list, mut results] = [false, true].map(|is_results| List {
            is_results,
            is_for_library: true,
            ..List::default()
        });
        for repr in params {
            self.leaf(repr, Extension::None, &mut list)?;
        }
        if result != Repr::Void {
            self.leaf(result, Extension::None, &mut results)?;
        }
        Ok(list.into_abi(results, None))
    }

    fn argument(self, ty: TypeId, attributes: &Set, list: &mut List) -> Result<()> {
        unsupported::check_value(attributes)?;
        let (repr, pointer) = (self.layouts.repr(ty)?, self.arch.pointer());
        if attributes.has(BY_VALUE) || attributes.has(RESULT_POINTER) {
            require(ty == TypeId::POINTER, "`byval` and `sret` are for pointers")?;
            let value = match attributes.has(BY_VALUE) {
                true => Param::by_value(self.in_memory(attributes)?, pointer),
                false => Param::result_pointer(pointer),
            };
            list.push(repr, PassMode::Plain, value, 1);
            return Ok(());
        }
        let Repr::Aggregate(_) = repr else {
            require(repr != Repr::Void, "an argument is `void`")?;
            // LLVM would pass it as a `double`, where it passes an array of one as it is.
            if self.packs_stack() && list.is_unnamed && is_short_float(repr) {
                return Err(Error::unsupported(
                    "a variadic float of under 64 bits, on this system,",
                ));
            }
            return self.leaf(repr, extension(attributes), list);
        };
        let leaves = self.layouts.leaves(&self.model.types, ty)?;
        // ARM keeps an array in registers, or on the stack, as a whole.
        let is_whole = leaves.len() > 1 || (leaves.len() == 1 && attributes.stack_align != 0);
        if is_whole && matches!(self.arch, Arch::Arm | Arch::Aarch64) {
            let value = Param::by_value(self.as_struct(ty, &leaves, attributes)?, pointer);
            list.push(repr, PassMode::Memory, value, 1);
            return Ok(());
        }
        leaves.into_iter().try_for_each(|(leaf, _)| self.leaf(leaf, Extension::None, list))
    }

    fn in_memory(self, attributes: &Set) -> Result<Aggregate> {
        let layout = self.layouts.sized(attributes.pointee)?;
        let align = if attributes.align == 0 { layout.align } else { attributes.align };
        Ok(Aggregate::opaque(layout.bytes.try_into().unwrap_or(u32::MAX), align))
    }

    fn as_struct(self, ty: TypeId, leaves: &[(Repr, u64)], attributes: &Set) -> Result<Aggregate> {
        let mut fields = Vec::new();
        for &(leaf, offset) in leaves {
            let field = match (leaf, leaf.bits()) {
                (Repr::Vector(..), 64) => Type::F64,
                (Repr::Vector(..) | Repr::Scalar(Scalar::Float(_)), 128) => Type::V128,
                (Repr::Scalar(Scalar::Float(_)), 16) => {
                    return Err(Error::unsupported("passing a struct of 16-bit floats"));
                }
                (Repr::Scalar(scalar), 32 | 64) => scalar.part_type(),
                _ => Type::I8,
            };
            fields.push((offset as u32, field));
        }
        let layout = self.layouts[ty];
        // One that does not divide the size is the least that any argument gets anyway.
        let stated =
            Some(attributes.stack_align).filter(|&it| layout.bytes.is_multiple_of(it.into()));
        let align = layout.align.max(stated.unwrap_or(0)).min(16);
        let bytes = (layout.bytes as u32).next_multiple_of(layout.align.min(16));
        let mut aggregate = Aggregate::new(bytes, align, fields);
        aggregate.member_align = align;
        Ok(aggregate)
    }

    fn result(self, ty: TypeId, attributes: &Set, list: &mut List) -> Result<()> {
        unsupported::check_value(attributes)?;
        let leaves = self.layouts.leaves(&self.model.types, ty)?;
        let is_x87 = |leaf: &(Repr, u64)| leaf.0 == Repr::float(Float::X87);
        if leaves.len() > 1 && leaves.iter().any(is_x87) {
            if leaves.len() > 2 || !leaves.iter().all(is_x87) {
                return Err(Error::unsupported("returning `x86_fp80` among other values"));
            }
            let pointer = self.arch.pointer();
            let value = Param::by_value(Aggregate::x87(2, pointer), pointer);
            list.push(self.layouts.repr(ty)?, PassMode::Memory, value, 1);
            return Ok(());
        }
        leaves.into_iter().try_for_each(|(leaf, _)| self.leaf(leaf, extension(attributes), list))
    }

    fn leaf(self, repr: Repr, extension: Extension, list: &mut List) -> Result<()> {
        use Arch::*;
        const VECTOR: Repr = Repr::Vector(Scalar::Int(64), 2);
        let (pointer, bits, (ty, count)) = (self.arch.pointer(), repr.bits(), repr.parts());
        let is_windows = self.system == System::Windows;
        let is_packed = self.packs_stack() && !list.is_results && !list.is_unnamed;
        let mode = match (repr, self.arch) {
            // GCC's runtime returns one in memory, and LLVM's in a register.
            (Repr::Scalar(Scalar::Float(Float::Quad)), _) if is_windows && list.is_for_library => {
                return Err(Error::unsupported("arithmetic on `fp128`, on Windows,"));
            }
            (Repr::Scalar(Scalar::Int(65..=128)), _) if is_windows && !list.is_for_library => {
                PassMode::Halves
            }
            (Repr::BOOL, _) if is_packed => {
                list.push(
                    repr,
                    PassMode::Bits(Repr::int(8)),
                    Param::extended(Type::I8, Extension::Zero),
                    1,
                );
                return Ok(());
            }
            (Repr::Scalar(Scalar::Float(_)), _)
                if is_packed && bits == 16 && list.float_count() >= 8 =>
            {
                return Err(Error::unsupported(
                    "a 16-bit float among the stack arguments, on this system,",
                ));
            }
            // A small struct may stand as one of these, where we take only what C has promoted.
            (Repr::Scalar(Scalar::Float(_)), X86_64 | Aarch64) if list.is_unnamed && bits <= 32 => {
                PassMode::Bits(Repr::DOUBLE)
            }
            (Repr::Scalar(_), _)
                if list.is_unnamed && matches!(ty, Type::I8 | Type::I16 | Type::F32) =>
            {
                PassMode::Bits(Repr::int(32))
            }
            (Repr::Scalar(Scalar::Int(_)), _) => {
                let is_odd = bits != ty.bits() * count;
                let odd = PassMode::Odd { is_signed: extension == Extension::Sign };
                // An odd width in an `i32` that is widened with zeros is so also as an `int`.
                let is_stated = bits == ty.bits() && bits <= 32;
                let value =
                    Param::extended(ty, if is_stated { extension } else { Extension::None });
                list.push(repr, if is_odd { odd } else { PassMode::Plain }, value, count);
                return Ok(());
            }
            (Repr::Scalar(Scalar::Float(float)), arch) => match (float, arch) {
                (Float::Single | Float::Double, _) => PassMode::Plain,
                (Float::Half | Float::Brain, X86) if list.is_results => PassMode::Bits(VECTOR),
                (Float::Half | Float::Brain, Riscv64 | Riscv32) => PassMode::Boxed,
                (Float::Half | Float::Brain, X86_64 | X86 | Aarch64 | Arm) => {
                    PassMode::Bits(Repr::SINGLE)
                }
                (Float::Quad, X86_64 | Aarch64) => PassMode::Bits(VECTOR),
                (Float::Quad, X86) if !list.is_results => PassMode::Memory,
                (Float::Quad, X86 | Arm | Riscv64 | Riscv32) => PassMode::Plain,
                (Float::X87, X86_64 | X86) => PassMode::Memory,
                (Float::X87, _) => return Err(Error::unsupported("`x86_fp80` on this target")),
            },
            (Repr::Vector(Scalar::Float(_), 1), X86_64) if list.is_unnamed && bits <= 32 => {
                PassMode::Bits(Repr::DOUBLE)
            }
            (Repr::Vector(_, 1), X86_64 | X86) if list.is_unnamed && (8..=32).contains(&bits) => {
                PassMode::Bits(Repr::int(32))
            }
            // LLVM passes it lane by lane.
            (Repr::Vector(_, 3), _)
                if bits == 24 && (is_windows || matches!(self.arch, Aarch64 | Arm)) =>
            {
                return Err(Error::unsupported("passing a vector of three bytes, on this target,"));
            }
            (Repr::Vector(lane, 1), X86_64 | X86) if bits >= 8 => {
                PassMode::Bits(Repr::Scalar(lane))
            }
            (Repr::Vector(..), _) if bits > self.widest_vector => {
                return Err(Error::unsupported(format_args!(
                    "passing a vector of {bits} bits with these target features"
                )));
            }
            (Repr::Vector(Scalar::Int(_), count @ (2 | 4 | 8)), Aarch64 | Arm) if bits < 64 => {
                PassMode::Spread(Repr::Vector(Scalar::Int(64 / count), count))
            }
            (Repr::Vector(..), _) if is_windows && bits <= 64 => PassMode::Bits(VECTOR),
            (Repr::Vector(..), X86_64 | Aarch64 | Arm) if bits <= 64 => {
                PassMode::Bits(Repr::DOUBLE)
            }
            (Repr::Vector(..), _) if bits == 128 && ty != Type::V128 => PassMode::Bits(VECTOR),
            _ => PassMode::Plain,
        };
        let (value, count) = match mode {
            PassMode::Bits(repr) => (repr.parts().0.into(), repr.parts().1),
            PassMode::Spread(_) => (Type::F64.into(), 1),
            PassMode::Halves => (Type::I64.into(), 2),
            PassMode::Boxed => (Type::F32.into(), 1),
            PassMode::Memory if list.is_results => {
                (Param::by_value(Aggregate::x87(1, pointer), pointer), 1)
            }
            PassMode::Memory => {
                let is_short = (self.arch, bits) == (X86, 80);
                let (bytes, align) = if is_short { (12, 4) } else { (16, 16) };
                (Param::by_value(Aggregate::opaque(bytes, align), pointer), 1)
            }
            PassMode::Plain | PassMode::Odd { .. } => (ty.into(), count),
        };
        list.push(repr, mode, value, count);
        Ok(())
    }
}

pub(crate) fn is_short_float(repr: Repr) -> bool {
    matches!(repr, Repr::Scalar(Scalar::Float(_))) && repr.bits() < 64
}

fn extension(attributes: &Set) -> Extension {
    match (attributes.has(SIGN_EXTEND), attributes.has(ZERO_EXTEND)) {
        (true, _) => Extension::Sign,
        (_, true) => Extension::Zero,
        _ => Extension::None,
    }
}

/// The bits of the widest vector that LLVM passes as we do. A module that states no features gets ours.
pub(crate) fn widest_vector(model: &Model, arch: Arch, features: &[String]) -> u32 {
    let any_has_avx =
        || defined_attributes(model).any(|(_, set)| features_of(set).any(|it| it == "+avx"));
    let has_feature = |name| features.iter().any(|feature| feature == name);
    match arch {
        _ if features.is_empty() => u32::MAX,
        Arch::X86 if !has_feature("sse2") => 0,
        Arch::Arm if !has_feature("neon") => 0,
        Arch::X86 | Arch::X86_64 if any_has_avx() => 128,
        _ => u32::MAX,
    }
}
