//! `va_start`, and the registers that a function which uses it saves on entry.

use farrier_ir::{Access, Convention, Type, Value};
use farrier_regalloc::Reg;

use super::passing::Pending;
use super::{Address, Lower};
use crate::abi::{FLOAT_SAVE_BYTES, Layout, VaList};
use crate::frame::Area;
use crate::isa::{Lowering, VECTOR};
use crate::vcode::Constant;

impl<'a, I: Lowering> Lower<'a, I> {
    /// The registers for integer arguments, and those for others at their full width.
    fn argument_registers(&self) -> (&'a [Reg], impl Iterator<Item = Reg> + Clone + use<'a, I>) {
        let registers = &self.isa.convention(Convention::C).arguments;
        (&registers.integers, registers.others.iter().copied().filter(|reg| reg.class() == VECTOR))
    }

    pub(super) fn lower_va_start(&mut self, list: Value) {
        let (word, taken, list) = (self.isa.pointer(), self.layout.taken, self.reg(list));
        let (integers, floats) = self.argument_registers();
        let integer_bytes = (integers.len() as u32 * word.bytes()) as i32;
        let integers_left = integer_bytes - (taken.integers as u32 * word.bytes()) as i32;
        let c = self.isa.c_rules();
        let fields = match c.va_list {
            VaList::Pointer if c.by_position || c.unnamed_on_stack => {
                self.saved_arguments = c.by_position.then_some(0);
                vec![(0, word, Constant::Frame(Area::Incoming, taken.bytes as i32))]
            }
            VaList::Pointer => {
                let needs = &mut self.code.needs;
                needs.argument_bytes =
                    needs.incoming_bytes + (integers_left as u32).next_multiple_of(I::STACK_ALIGN);
                self.saved_arguments = Some(-integer_bytes);
                vec![(0, word, Constant::Frame(Area::Incoming, taken.bytes as i32 - integers_left))]
            }
            VaList::Banks { stack_field, integers, floats: bank } => {
                let count = floats.count() as u32;
                let float_bytes = (count * FLOAT_SAVE_BYTES) as i32;
                let floats_left = (count.saturating_sub(taken.floats) * FLOAT_SAVE_BYTES) as i32;
                let saved = self.saved_arguments;
                let start = saved
                    .unwrap_or_else(|| self.reserve_struct((integer_bytes + float_bytes) as u32));
                self.saved_arguments = Some(start);
                let end = start + integer_bytes;
                vec![
                    (stack_field, word, Constant::Frame(Area::Incoming, taken.bytes as i32)),
                    (integers.area_field, word, Constant::Frame(Area::Slots, end - integers.limit)),
                    (
                        bank.area_field,
                        word,
                        Constant::Frame(Area::Slots, end + float_bytes - bank.limit),
                    ),
                    (
                        integers.counter_field,
                        Type::I32,
                        Constant::Int((integers.limit - integers_left).into()),
                    ),
                    (
                        bank.counter_field,
                        Type::I32,
                        Constant::Int((bank.limit - floats_left).into()),
                    ),
                ]
            }
        };
        for (offset, ty, contents) in fields {
            let (contents, to) = (self.add_constant(contents), self.pointed_at(list));
            I::store(self, contents, ty, to.plus(offset as u32), Access::of(ty));
        }
    }

    /// Saves the registers that no named parameter takes, if a `va_start` has asked for them.
    pub(super) fn save_variadic_registers(&mut self, layout: &Layout, pending: &mut Pending) {
        let Some(start) = self.saved_arguments else { return };
        let has_banks = matches!(self.isa.c_rules().va_list, VaList::Banks { .. });
        let (word, (integers, floats)) = (self.isa.pointer(), self.argument_registers());
        let mut to = Address::in_frame(if has_banks { Area::Slots } else { Area::Incoming }, start);
        for (at, &reg) in integers.iter().enumerate() {
            if at >= layout.taken.integers {
                self.incoming_into(to, word, reg, pending);
            }
            to = to.plus(word.bytes());
        }
        for (at, reg) in (0..).zip(floats).filter(|&(at, _)| has_banks && at >= layout.taken.floats)
        {
            self.incoming_into(to.plus(at * FLOAT_SAVE_BYTES), Type::V128, reg, pending);
        }
    }
}
