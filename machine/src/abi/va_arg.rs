//! Rewrites the instructions that read a `va_list` as loads, stores and selects. No block is added.

use farrier_ir::{
    Access, Aggregate, Convention, Cursor, Declarations, Function, InstBuilder, IntCond, Opcode,
    Operations, Type, Value,
};
use farrier_passes::{Analyses, Outcome};

use super::assign::stack_align;
use super::{ArgClass, ArgContext, Bank, VaList, WideRule};
use crate::isa::Isa;

/// What a saved float register takes.
pub(crate) const FLOAT_SAVE_BYTES: u32 = 16;

pub(crate) fn expand_va_args<I: Isa>(
    isa: &I,
    function: &mut Function,
    declarations: &Declarations,
    analyses: &mut Analyses,
) {
    let blocks = analyses.cfg(function).order().iter();
    let values = blocks.flat_map(|&block| function.insts(block));
    let reads_list = |&value: &Value| {
        matches!(function[value].op, Opcode::VaArg | Opcode::VaStruct | Opcode::VaPass)
    };
    for value in Vec::from_iter(values.filter(reads_list)) {
        let inst = function[value];
        let at = Cursor::before(value, function, declarations);
        let mut reader = Reader { isa, at, list: inst.arg(0), word: isa.pointer() };
        let result = match (inst.op, declarations.aggregate(inst.aggregate())) {
            (Opcode::VaStruct, Some(aggregate)) => reader.next_struct(aggregate),
            (Opcode::VaArg, _) => reader.next_scalar(inst.ty),
            _ if matches!(isa.c_rules().va_list, VaList::Pointer) => reader.field(reader.word, 0),
            _ => reader.list,
        };
        function.replace(value, result);
    }
    analyses.update(Outcome::Values);
}

struct Reader<'a, I> {
    isa: &'a I,
    at: Cursor<'a>,
    list: Value,
    word: Type,
}

impl<I: Isa> Reader<'_, I> {
    fn field(&mut self, ty: Type, offset: i32) -> Value {
        self.at.load(ty, self.list, Access::of(ty).at(offset))
    }

    fn set_field(&mut self, offset: i32, value: Value) {
        let ty = self.at.function().ty(value);
        self.at.store(self.list, value, Access::of(ty).at(offset));
    }

    fn plus(&mut self, value: Value, amount: u32) -> Value {
        let ty = self.at.function().ty(value);
        let amount = self.at.iconst(ty, amount.into());
        self.at.iadd(value, amount)
    }

    fn round_up(&mut self, value: Value, align: u32) -> Value {
        let (ty, raised) = (self.at.function().ty(value), self.plus(value, align - 1));
        let mask = self.at.iconst(ty, -i64::from(align));
        self.at.and(raised, mask)
    }

    fn next_scalar(&mut self, ty: Type) -> Value {
        let shape = Aggregate::new(ty.bytes(), ty.bytes(), [(0, ty)]);
        let address = if self.isa.c_rules().is_by_reference(ty, self.word) {
            self.next_scalar(self.word)
        } else if ty.is_int() {
            self.next(&shape, ArgClass::Integers)
        } else {
            self.next(&shape, ArgClass::Registers(vec![(0, ty)]))
        };
        self.at.load(ty, address, Access::of(ty).aligned(4))
    }

    fn next_struct(&mut self, aggregate: &Aggregate) -> Value {
        let may_use_floats = !self.isa.c_rules().unnamed_floats_as_integers;
        match self.isa.classify(aggregate, ArgContext { is_result: false, may_use_floats }) {
            _ if aggregate.bytes == 0 && !self.isa.c_rules().by_position => {
                self.at.iconst(self.word, aggregate.align.into())
            }
            ArgClass::Reference => self.next_scalar(self.word),
            arg_class => {
                let address = self.next(aggregate, arg_class);
                self.aligned(address, aggregate)
            }
        }
    }

    /// A copy of a struct, if it is more aligned than its place among the arguments.
    fn aligned(&mut self, address: Value, aggregate: &Aggregate) -> Value {
        if aggregate.align <= stack_align(self.isa, aggregate) {
            return address;
        }
        let slot = self.at.function().add_slot(aggregate.bytes, aggregate.align);
        let (copy, bytes) =
            (self.at.slot_addr(slot), self.at.iconst(self.word, aggregate.bytes.into()));
        self.at.mem_copy(copy, address, bytes);
        copy
    }

    /// The address of the next argument.
    fn next(&mut self, aggregate: &Aggregate, arg_class: ArgClass) -> Value {
        let VaList::Banks { stack_field, integers, floats } = self.isa.c_rules().va_list else {
            return self.next_on_stack(0, aggregate, None);
        };
        let word = self.word;
        let (fields, is_aligned) = match arg_class {
            ArgClass::Registers(fields) => (fields, false),
            ArgClass::Integers => {
                let offsets = (0..aggregate.bytes).step_by(word.bytes() as usize);
                let align = self.isa.c_rules().argument_align(aggregate);
                (offsets.map(|offset| (offset, word)).collect(), align > word.bytes())
            }
            ArgClass::Memory | ArgClass::Reference => {
                return self.next_on_stack(stack_field, aggregate, None);
            }
        };
        // Each bank says whether it has room, where its fields are, and how its counter would move.
        let (mut fits, mut moves) = (self.at.iconst(Type::I32, 1), Vec::new());
        let copy =
            self.at.function().add_slot(aggregate.bytes.next_multiple_of(16), I::STACK_ALIGN);
        let (copy, mut sources) = (self.at.slot_addr(copy), Vec::new());
        let closes = self.isa.convention(Convention::C).wide == WideRule::EvenPair;
        for (bank, is_int, step) in
            [(integers, true, word.bytes()), (floats, false, FLOAT_SAVE_BYTES)]
        {
            let own = Vec::from_iter(fields.iter().filter(|field| field.1.is_int() == is_int));
            if own.is_empty() {
                continue;
            }
            let old = self.field(Type::I32, bank.counter_field);
            let start = if is_aligned && closes { self.round_up(old, 2 * step) } else { old };
            let (end, limit) = (self.plus(start, own.len() as u32 * step), self.limit(bank));
            let has_room = self.at.icmp(IntCond::Sle, end, limit);
            fits = self.at.and(fits, has_room);
            moves.push((bank.counter_field, end, if closes { limit } else { old }));
            let (area, start) = (self.field(word, bank.area_field), self.at.sext(word, start));
            let first = self.at.iadd(area, start);
            sources.extend((0..).zip(own).map(|(index, &field)| (field, first, index * step)));
        }
        for (counter_field, taken, refused) in moves {
            let counter = self.at.select(fits, taken, refused);
            self.set_field(counter_field, counter);
        }
        for ((offset, ty), first, distance) in sources {
            // Where the registers are used up, the copy only reads itself.
            let saved = self.plus(first, distance);
            let from = self.at.select(fits, saved, copy);
            let bits = self.at.load(ty, from, Access::of(ty).aligned(4));
            self.at.store(copy, bits, Access::of(ty).aligned(4).at(offset as i32));
        }
        let on_stack = self.next_on_stack(stack_field, aggregate, Some(fits));
        self.at.select(fits, copy, on_stack)
    }

    fn limit(&mut self, bank: Bank) -> Value {
        self.at.iconst(Type::I32, bank.limit.into())
    }

    /// Moves the pointer in `field` past an argument, `unless` that came in registers.
    fn next_on_stack(&mut self, field: i32, aggregate: &Aggregate, unless: Option<Value>) -> Value {
        let align = stack_align(self.isa, aggregate);
        let old = self.field(self.word, field);
        let start = if align > self.word.bytes() { self.round_up(old, align) } else { old };
        let end = self.plus(start, aggregate.bytes.next_multiple_of(self.word.bytes()));
        let next = unless.map_or(end, |stays| self.at.select(stays, old, end));
        self.set_field(field, next);
        start
    }
}
