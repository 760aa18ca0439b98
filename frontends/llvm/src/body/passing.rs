//! Arguments and results, on their way between our parts and a signature's values.

use farrier_ir::{Function, InstBuilder, Opcode, Value};

use super::{BAD_OPERANDS, Translator};
use crate::abi::{Carrier, Piece};
use crate::error::{OrMalformed, Result, require};
use crate::form::{Form, Operand, Parts};
use crate::intrinsic::Signed;
use crate::model::operations::Cast;

fn take(values: &mut &[Value], form: Form, count: u32) -> Result<Operand> {
    let parts = values.split_off(..count as usize).or_malformed(BAD_OPERANDS)?;
    Ok(Operand { form, parts: Parts::from_slice(parts) })
}

impl Translator<'_> {
    fn part_count(&self, form: Form) -> u32 {
        if let Form::Aggregate(ty) = form {
            self.context.layouts[ty].part_count
        } else {
            form.parts().1
        }
    }

    /// The values that carry these parts.
    pub(super) fn send(&mut self, pieces: &[Piece], mut parts: &[Value]) -> Result<Parts> {
        let mut values = Parts::new();
        for &Piece { form, carrier } in pieces {
            let x = take(&mut parts, form, self.part_count(form))?;
            values.extend(match carrier {
                Carrier::Plain | Carrier::Odd { is_signed: false } => x.parts,
                Carrier::Odd { is_signed: true } => self.filled(Signed::Yes, &x).parts,
                Carrier::Bits(carrier) => self.reinterpret(&x, carrier).parts,
                Carrier::Spread(wide) => {
                    let spread = self.cast(Cast::Zext, &x, wide)?;
                    self.reinterpret(&spread, Form::DOUBLE).parts
                }
                Carrier::Boxed => {
                    let bits = self.reinterpret(&x, Form::int(32)).part();
                    let boxed =
                        Operand::single(Form::int(32), self.with(Opcode::Or, bits, 0xffff_0000));
                    self.with_bits(&boxed, Form::SINGLE).parts
                }
                Carrier::Memory => {
                    let bytes = if let Form::Aggregate(ty) = form {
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
        for &Piece { form, carrier } in pieces {
            let carried_as = match carrier {
                Carrier::Plain | Carrier::Odd { .. } => form,
                Carrier::Bits(carrier) => carrier,
                Carrier::Spread(_) => Form::DOUBLE,
                Carrier::Boxed => Form::SINGLE,
                Carrier::Memory => self.pointer_form(),
            };
            let x = take(&mut values, carried_as, carried_as.parts().1)?;
            parts.extend(match carrier {
                Carrier::Plain => x.parts,
                Carrier::Odd { .. } => self.normalise(x).parts,
                Carrier::Bits(_) | Carrier::Boxed => self.reinterpret(&x, form).parts,
                Carrier::Spread(wide) => {
                    let spread = self.reinterpret(&x, wide);
                    self.cast(Cast::Trunc, &spread, form)?.parts
                }
                Carrier::Memory => self.load_aligned(x.part(), form)?.parts,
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
        let mut rest = &parts[..];
        for (row, &ty) in
            model.types.function(model.globals[self.global].ty)?.params.iter().enumerate()
        {
            let count = self.context.layouts[ty].part_count as usize;
            self.hold(row, rest.split_off(..count).or_malformed(BAD_OPERANDS)?);
        }
        Ok(())
    }

    pub(super) fn give_result(&mut self, result: &Operand) -> Result<()> {
        let model = &self.context.model;
        let ty = model.types.function(model.globals[self.global].ty)?.result;
        require(result.form == self.form(ty)?, "the result has the wrong type")?;
        let values = self.send(&self.abi.results, &result.parts)?;
        self.b.ret(&values);
        Ok(())
    }
}
