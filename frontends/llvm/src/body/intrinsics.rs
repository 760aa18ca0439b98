//! Calls of intrinsics.

use farrier_ir::{InstBuilder, IntCond, Opcode, TrapCode, Type};
use smallvec::SmallVec;

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, OrMalformed, Result, require};
use crate::intrinsic::{Intrinsic, Signed};
use crate::model::attributes::ListId;
use crate::model::operations::Binary;
use crate::model::types::{Float, TypeId};
use crate::model::values::ValueId;
use crate::repr::{Operand, Parts, Repr, Scalar};
use crate::target_intrinsic::TargetIntrinsic;

/// The code of `llvm.trap`.
const TRAP: TrapCode = TrapCode::new(1).unwrap();

impl Translator<'_> {
    #[inline]
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ValueId],
        attributes: ListId,
        ty: TypeId,
    ) -> Result<Operand> {
        match intrinsic {
            Intrinsic::Nothing if ty == TypeId::VOID => Ok(Operand::void()),
            Intrinsic::Nothing => self.zero(ty),
            Intrinsic::TypeSelector => {
                self.type_selector(*args.first().or_malformed(BAD_OPERANDS)?)
            }
            Intrinsic::Identity => self.operand(*args.first().or_malformed(BAD_OPERANDS)?),
            _ => {
                let args = args
                    .iter()
                    .map(|&arg| self.operand(arg))
                    .collect::<Result<SmallVec<[_; 4]>>>()?;
                require(
                    args.iter().all(|arg| arg.repr.lane().is_some())
                        || intrinsic == Intrinsic::IsConstant,
                    BAD_OPERANDS,
                )?;
                self.with_operands(intrinsic, &args, attributes, ty)
            }
        }
    }

    fn with_operands(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Operand],
        attributes: ListId,
        ty: TypeId,
    ) -> Result<Operand> {
        let repr = self.repr(ty)?;
        let part = match (intrinsic, args) {
            (Intrinsic::Lanewise(operation), _) => return self.lanewise(operation, args, repr),
            (Intrinsic::ArmHint, [number]) => {
                // Other code may be waiting for that event.
                const SEV: u128 = 4;
                return match self.b.function().as_constant(number.parts[0]) {
                    Some(SEV) | None => Err(Error::unsupported("the hint `sev`")),
                    Some(_) => Ok(Operand::void()),
                };
            }
            (Intrinsic::Reduce(operation), _) => return self.reduce(operation, args),
            (Intrinsic::WithOverflow(op, signed), [x, y]) if x.repr == y.repr => {
                return Ok(Operand { repr, parts: self.checked(op, signed, x, y)? });
            }
            (Intrinsic::Several(stem), [x]) => {
                return Ok(Operand { repr, parts: self.several(stem, x)? });
            }
            (Intrinsic::Expect, [x, expected, ..]) => {
                self.expectation = self.known(expected).map(|expected| (x.part(), expected == 0));
                return Ok(x.clone());
            }
            (Intrinsic::FirstTrue, [mask, _]) if let Repr::Scalar(Scalar::Int(bits)) = repr => {
                if mask.repr.lane() != Some(Scalar::BOOL) {
                    return Err(Error::unsupported("`llvm.experimental.cttz.elts` of this type"));
                }
                let lanes = self.bits_of(mask);
                let position = self.count(Opcode::Ctz, &lanes);
                return Ok(self.resize(Signed::No, &position, bits));
            }
            (Intrinsic::Target(intrinsic), _) => {
                return match intrinsic {
                    TargetIntrinsic::X86(intrinsic) => self.x86(intrinsic, args, repr),
                    TargetIntrinsic::Neon(intrinsic) => self.neon(intrinsic, args, repr),
                    TargetIntrinsic::Scalar(it) => self.call_library(&it.symbol_name(), args, repr),
                };
            }
            (Intrinsic::LoadRelative, [table, offset]) => return self.load_relative(table, offset),
            (Intrinsic::ClearCache, _) => {
                return self.call_library("__clear_cache", args, Repr::Void);
            }
            (Intrinsic::ObjectSize, [address, wants_least, ..])
                if let Repr::Scalar(Scalar::Int(bits)) = repr =>
            {
                require(address.repr == self.pointer_repr(), BAD_OPERANDS)?;
                let mut size = Operand::single(address.repr, self.b.object_size(address.part()));
                if self.known(wants_least) != Some(0) {
                    let (is_unknown, zero) =
                        (self.compare_with(IntCond::Eq, &size, -1), self.int(size.bits(), 0));
                    size = self.choose(is_unknown, &zero, &size);
                }
                return Ok(self.resize(Signed::Yes, &size, bits));
            }
            (Intrinsic::IsConstant, [x]) => {
                let is_constant =
                    x.parts.iter().all(|&part| self.b.function().as_constant(part).is_some());
                return Ok(self.int(1, is_constant.into()));
            }
            (Intrinsic::StackSave, []) => self.b.stack_save(),
            (Intrinsic::ReturnAddress | Intrinsic::FrameAddress, [depth]) => {
                match self.known(depth) {
                    Some(0) if intrinsic == Intrinsic::ReturnAddress => self.b.return_address(),
                    Some(0) => self.b.frame_address(),
                    _ => {
                        return Err(Error::unsupported(
                            "the address of a caller's frame or return",
                        ));
                    }
                }
            }
            _ => return self.effect(intrinsic, args, attributes).map(|()| Operand::void()),
        };
        Ok(Operand::single(self.pointer_repr(), part))
    }

    fn effect(&mut self, intrinsic: Intrinsic, args: &[Operand], attributes: ListId) -> Result<()> {
        match (intrinsic, args) {
            (Intrinsic::Copy | Intrinsic::Fill, [to, source, count, is_volatile]) => {
                let is_copy = intrinsic == Intrinsic::Copy;
                self.bulk(is_copy, [to, source, count, is_volatile], attributes)?;
            }
            (Intrinsic::Prefetch, [address, ..]) => self.b.prefetch(address.part()),
            (Intrinsic::StackRestore, [mark]) => self.b.stack_restore(mark.part()),
            (Intrinsic::VaStart, [list]) => self.b.va_start(list.part()),
            (Intrinsic::VaCopy, [to, from]) => {
                let bytes = self.context.arch.va_list_bytes(self.context.system);
                let bytes = self.b.constant(self.pointer, bytes.into());
                self.b.mem_copy(to.part(), from.part(), bytes);
            }
            (Intrinsic::Trap, _) => self.trap(),
            _ => return Err(Error::malformed(BAD_OPERANDS)),
        }
        Ok(())
    }

    /// The parts of a result, and then those of whether it overflowed.
    fn checked(&mut self, op: Binary, signed: Signed, x: &Operand, y: &Operand) -> Result<Parts> {
        let Some(lane @ Scalar::Int(_)) = x.repr.lane() else {
            return Err(Error::malformed(BAD_OPERANDS));
        };
        let lanes = self.unpack(x).into_iter().zip(self.unpack(y));
        let (results, flags): (Vec<_>, Vec<_>) = lanes
            .map(|(x, y)| self.with_overflow(op, signed, &x, &y))
            .map(|(result, overflows)| (result, Operand::boolean(overflows)))
            .unzip();
        let both = match x.repr {
            Repr::Vector(..) => [self.pack(lane, &results), self.pack(Scalar::BOOL, &flags)],
            _ => [results[0].clone(), flags[0].clone()],
        };
        Ok(both.into_iter().flat_map(|it| it.parts).collect())
    }

    /// `frexp`, `modf` or `sincos`.
    fn several(&mut self, stem: &str, x: &Operand) -> Result<Parts> {
        if !matches!(x.repr, Repr::Scalar(Scalar::Float(float)) if !matches!(float, Float::Half | Float::Brain))
        {
            return Err(Error::unsupported(format_args!("`llvm.{stem}` of this type")));
        }
        let [first, second] =
            [0, 16].map(|offset| Operand::single(self.pointer_repr(), self.scratch(offset)));
        let result = match stem {
            "sincos" => {
                self.math(None, stem, &[x.clone(), first.clone(), second.clone()], Repr::Void)?;
                self.load_aligned(first.part(), x.repr)?
            }
            _ => self.math(None, stem, &[x.clone(), second.clone()], x.repr)?,
        };
        let other =
            self.load_aligned(second.part(), if stem == "frexp" { Repr::int(32) } else { x.repr })?;
        Ok(Parts::from_slice(&[result.part(), other.part()]))
    }

    /// `llvm.trap`, after which the block goes on.
    pub(super) fn trap(&mut self) {
        let always = self.b.constant(Type::I32, 1);
        self.b.trap_if(always, TRAP);
    }
}
