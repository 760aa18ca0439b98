//! Arguments and results, on their way between our parts and a signature's values.

use farrier_ir::{Function, InstBuilder, Opcode, Operations, Type, Value};

use super::{BAD_OPERANDS, Translator};
use crate::abi::{PassMode, Piece};
use crate::error::{OrMalformed, Result, require};
use crate::intrinsic::Signed;
use crate::model::attributes::Words;
use crate::model::globals::GlobalKind;
use crate::model::operations::Cast;
use crate::model::types::TypeId;
use crate::repr::{Operand, Parts, Repr};

const NO_ALIAS: Words = Words::of(&["noalias"]);

fn take(values: &mut &[Value], repr: Repr, count: u32) -> Result<Operand> {
    let parts = values.split_off(..count as usize).or_malformed(BAD_OPERANDS)?;
    Ok(Operand { repr, parts: Parts::from_slice(parts) })
}

impl Translator<'_> {
    fn part_count(&self, repr: Repr) -> u32 {
        if let Repr::Aggregate(ty) = repr {
            self.context.layouts[ty].part_count
        } else {
            repr.parts().1
        }
    }

    /// The values that carry these parts.
    pub(super) fn send(&mut self, pieces: &[Piece], mut parts: &[Value]) -> Result<Parts> {
        let mut values = Parts::new();
        for &Piece { repr, mode } in pieces {
            let x = take(&mut parts, repr, self.part_count(repr))?;
            values.extend(match mode {
                PassMode::Plain | PassMode::Odd { is_signed: false } => x.parts,
                PassMode::Odd { is_signed: true } => self.filled(Signed::Yes, &x).parts,
                PassMode::Bits(mode) => self.reinterpret(&x, mode).parts,
                PassMode::Spread(wide) => {
                    let spread = self.cast(Cast::Zext, &x, wide)?;
                    self.reinterpret(&spread, Repr::DOUBLE).parts
                }
                PassMode::Halves => Parts::from_slice(&[
                    self.b.trunc(Type::I64, x.part()),
                    self.b.high(Type::I64, x.part()),
                ]),
                PassMode::Boxed => {
                    let bits = self.reinterpret(&x, Repr::int(32)).part();
                    let boxed =
                        Operand::single(Repr::int(32), self.with(Opcode::Or, bits, 0xffff_0000));
                    self.with_bits(&boxed, Repr::SINGLE).parts
                }
                PassMode::Memory => {
                    let bytes = if let Repr::Aggregate(ty) = repr {
                        self.context.layouts[ty].bytes
                    } else {
                        16
                    };
                    let slot = self.b.function().add_slot((bytes as u32).next_multiple_of(16), 16);
                    let address = self.b.slot_addr(slot);
                    self.store_aligned(address, &x)?;
                    Parts::from_slice(&[address])
                }
            });
        }
        require(parts.is_empty(), BAD_OPERANDS).map(|()| values)
    }

    /// The parts that these values carry.
    pub(super) fn receive(&mut self, pieces: &[Piece], mut values: &[Value]) -> Result<Parts> {
        let mut parts = Parts::new();
        for &Piece { repr, mode } in pieces {
            let passed_as = match mode {
                PassMode::Plain | PassMode::Odd { .. } => repr,
                PassMode::Bits(mode) => mode,
                PassMode::Spread(_) => Repr::DOUBLE,
                PassMode::Halves => Repr::int(64),
                PassMode::Boxed => Repr::SINGLE,
                PassMode::Memory => self.pointer_repr(),
            };
            let x = take(&mut values, passed_as, passed_as.parts().1)?;
            parts.extend(match mode {
                PassMode::Plain => x.parts,
                PassMode::Odd { .. } => self.normalise(x).parts,
                PassMode::Bits(_) | PassMode::Boxed => self.reinterpret(&x, repr).parts,
                PassMode::Halves => {
                    let high = take(&mut values, passed_as, 1)?;
                    let whole = Operand::single(repr, self.b.concat(x.part(), high.part()));
                    self.normalise(whole).parts
                }
                PassMode::Spread(wide) => {
                    let spread = self.reinterpret(&x, wide);
                    self.cast(Cast::Trunc, &spread, repr)?.parts
                }
                PassMode::Memory => self.load_aligned(x.part(), repr)?.parts,
            });
        }
        Ok(parts)
    }

    pub(super) fn receive_arguments(&mut self) -> Result<()> {
        let mut parts = Parts::from_slice(self.b.function().params(Function::ENTRY));
        if !self.abi.is_plain {
            parts = self.receive(&self.abi.params, &parts)?;
        }
        let model = &self.context.model;
        let (global, mut rest) = (&model.globals[self.global], &parts[..]);
        for (row, &ty) in model.types.function(global.ty)?.params.iter().enumerate() {
            if let GlobalKind::Function { attributes, .. } = global.kind
                && (self.abi.is_plain && ty == TypeId::POINTER)
                && model.attributes.of_param(attributes, row).has(NO_ALIAS)
            {
                self.b.function().set_noalias((parts.len() - rest.len()) as u32);
            }
            let count = self.context.layouts[ty].part_count as usize;
            self.hold(row, rest.split_off(..count).or_malformed(BAD_OPERANDS)?);
        }
        Ok(())
    }

    pub(super) fn give_result(&mut self, result: &Operand) -> Result<()> {
        let model = &self.context.model;
        let ty = model.types.function(model.globals[self.global].ty)?.result;
        require(result.repr == self.repr(ty)?, "the result has the wrong type")?;
        let sent = (!self.abi.is_plain).then(|| self.send(&self.abi.results, &result.parts));
        self.b.ret(sent.transpose()?.as_ref().unwrap_or(&result.parts));
        Ok(())
    }
}
