//! Works out a signature's [`Layout`], by handing out registers and stack as its convention says.

use farrier_ir::{Aggregate, AggregateKind, Convention, Extension, Opcode, Param, Signature, Type};
use farrier_regalloc::Reg;

use super::layout::{ArgLocation, Layout, PassMode, Passing, StructLocation, Taken};
use super::{
    ArgClass, ArgContext, CRules, CallingConvention, PassingRegisters, ReturnInfo, WideRule,
    X87_FLOATS,
};
use crate::isa::{INT, Isa, VECTOR};
use crate::value_regs::{MAX_PARTS, PartsTable};

impl Layout {
    #[cold]
    pub(crate) fn new<I: Isa>(isa: &I, parts: &PartsTable, signature: &Signature) -> Self {
        let (rules, c) = (isa.convention(signature.convention), isa.c_rules());
        let is_c = match signature.convention {
            Convention::C => true,
            Convention::Fast => false,
        };
        let no_registers = PassingRegisters::default();
        let named = signature.variadic_from.map(|named| named as usize);
        let may_use_floats = !(named.is_some() && c.named_floats_as_integers);
        let mut assigner = Assigner {
            isa,
            parts,
            rules,
            c: if is_c { c } else { CRules::default() },
            is_c,
            has_one_result: signature.results.len() == 1,
            is_variadic: named.is_some(),
            registers: &rules.results,
            context: ArgContext { is_result: true, may_use_floats },
            wide: rules.wide,
            taken: Taken::default(),
            structs: Vec::new(),
            stack_align: I::STACK_ALIGN,
            lacking: None,
        };
        let results =
            Vec::from_iter(signature.results.iter().map(|result| assigner.assign(result)));
        let overflow = std::mem::take(&mut assigner.taken).bytes;
        let is_on_stack = named.is_some() && c.variadic_on_stack;
        assigner.registers = if is_on_stack { &no_registers } else { &rules.arguments };
        assigner.context.is_result = false;

        let in_memory = results.first().is_some_and(|result| result.mode == PassMode::Reference);
        let mut result_area = in_memory.then(|| (assigner.result_pointer(), 0));
        let (listed, unnamed) = signature.params.split_at(named.unwrap_or(signature.params.len()));
        let mut params = Vec::from_iter(listed.iter().map(|param| assigner.assign(param)));
        if overflow > 0 {
            result_area = Some((assigner.scalar(isa.pointer()), overflow));
        }
        assigner.context.may_use_floats = !c.unnamed_floats_as_integers;
        assigner.wide = c.unnamed_wide.unwrap_or(rules.wide);
        if named.is_some() && c.unnamed_on_stack {
            let bytes = assigner.taken.bytes.next_multiple_of(isa.pointer().bytes());
            assigner.taken = Taken { bytes, ..Taken::default() };
            (assigner.registers, assigner.c.packs_stack) = (&no_registers, false);
        }
        params.extend(unnamed.iter().map(|param| assigner.assign(param)));

        let Assigner { taken, structs, stack_align, lacking, .. } = assigner;
        let homes = if is_c { home_bytes(isa) } else { 0 };
        let stack_bytes = taken.bytes.max(homes).next_multiple_of(I::STACK_ALIGN);
        let result_pointer = signature.result_pointer();
        let starts_with_pointer = in_memory || result_pointer == Some(0);
        let is_float_in_register =
            |it: &&Passing| it.ty.is_float() && matches!(it.places[0], ArgLocation::Reg(_));
        let return_info = ReturnInfo {
            convention: signature.convention,
            float_result: results.iter().find(is_float_in_register).map(|result| result.ty),
            pops: match signature.convention {
                Convention::Fast => stack_bytes,
                Convention::C if starts_with_pointer && c.pops_result_pointer => {
                    isa.pointer().bytes()
                }
                Convention::C => 0,
            },
        };
        let returned_param = result_pointer.filter(|_| c.returns_result_pointer);
        Self {
            params,
            results,
            structs,
            result_area,
            taken,
            stack_bytes,
            home_bytes: homes,
            stack_align,
            returned_param,
            lacking,
            return_info,
        }
    }
}

/// Hands out registers and memory to one list of values.
struct Assigner<'a, I> {
    isa: &'a I,
    parts: &'a PartsTable,
    rules: &'a CallingConvention,
    c: CRules,
    is_c: bool,
    has_one_result: bool,
    is_variadic: bool,
    registers: &'a PassingRegisters,
    context: ArgContext,
    wide: WideRule,
    taken: Taken,
    structs: Vec<StructLocation>,
    stack_align: u32,
    lacking: Option<&'static str>,
}

impl<'a, I: Isa> Assigner<'a, I> {
    fn assign(&mut self, param: &Param) -> Passing {
        match &param.aggregate {
            Some(aggregate) => self.aggregate(aggregate, self.context),
            None if param.is_result_pointer => self.result_pointer(),
            None if self.is_by_reference(param.ty) => self.reference(),
            None => {
                let passing = self.scalar(param.ty);
                let is_direct = passing.ty == param.ty
                    && (param.ty.bytes() >= 4 || param.extension == Extension::None);
                let mode = match passing.mode {
                    PassMode::Scalar if is_direct => PassMode::Direct,
                    mode => mode,
                };
                let is_in_register = matches!(passing.places[0], ArgLocation::Reg(_));
                Passing {
                    mode,
                    is_dirty: is_in_register && self.leaves_upper_half(param),
                    ..passing
                }
            }
        }
    }

    /// Where C widens an `i32` with its sign, that holds only for one that it knows as an integer,
    /// and not for a part of a struct.
    fn leaves_upper_half(&self, param: &Param) -> bool {
        let is_widened = param.extension == Extension::Sign
            || (param.extension == Extension::Zero && param.ty < Type::I32);
        let is_in_doubt = self.is_c && I::WIDENING == Opcode::Sext && !is_widened;
        let is_half = self.parts.get(param.ty).ty == Type::I32 && self.isa.pointer() == Type::I64;
        is_half && (self.rules.leaves_upper_half || is_in_doubt)
    }

    /// C never has its one result in registers and memory at once.
    fn is_by_reference(&self, ty: Type) -> bool {
        let words = (ty.bytes() / self.isa.pointer().bytes()) as usize;
        let has_registers = self.registers.others.iter().any(|reg| reg.class() == VECTOR);
        match ty {
            Type::I128 if self.is_result_in_vector() => false,
            Type::V128 if has_registers && self.context.may_use_floats => false,
            _ if self.context.is_result => {
                self.is_c && self.has_one_result && words > self.registers.integers.len()
            }
            _ => self.c.is_by_reference(ty, self.isa.pointer()),
        }
    }

    fn is_result_in_vector(&self) -> bool {
        self.c.wide_result_in_vector && self.context.is_result && self.has_one_result
    }

    fn is_by_position(&self) -> bool {
        self.c.by_position && !self.context.is_result
    }

    /// For a scalar of a word at most.
    fn at_next_position(&mut self, ty: Type) -> Passing {
        let (word, PassingRegisters { integers, others }) =
            (self.isa.pointer().bytes(), self.registers);
        let (home, mut passing) = (self.take_memory(word, word), unplaced(ty));
        let position = (home / word) as usize;
        self.taken.integers = integers.len().min(position + 1);
        let own = if ty.is_int() { integers.get(position) } else { others.get(position) };
        passing.places[0] = own.map_or(ArgLocation::Memory(home), |&reg| ArgLocation::Reg(reg));
        if let Some(&mirror) = integers.get(position).filter(|_| self.is_variadic && !ty.is_int()) {
            (passing.mode, passing.places[1]) = (PassMode::Mirrored, ArgLocation::Reg(mirror));
        }
        passing
    }

    fn reference(&mut self) -> Passing {
        let word = self.isa.pointer();
        let pointer = if self.context.is_result { unplaced(word) } else { self.scalar(word) };
        Passing { mode: PassMode::Reference, ..pointer }
    }

    /// Whether, under this rule, integers may start in registers and end on the stack.
    fn may_split(&self, wide: WideRule) -> bool {
        wide == WideRule::Split || (self.c.splits_structs && self.taken.bytes == 0)
    }

    fn result_pointer(&mut self) -> Passing {
        let ty = self.isa.pointer();
        match self.c.result_pointer {
            Some(reg) => self.place(ty, &[reg]),
            None => self.scalar(ty),
        }
    }

    fn scalar(&mut self, mut ty: Type) -> Passing {
        if self.is_by_position() {
            return self.at_next_position(ty);
        }
        if ty == Type::I128 && self.is_result_in_vector() {
            ty = Type::V128;
        }
        if self.isa.class(self.parts.get(ty).ty) != INT {
            if self.context.may_use_floats {
                if let Some(&[reg]) = self.take_floats(ty, 1) {
                    return self.place(ty, &[reg]);
                }
                let integers_left = self.taken.integers < self.registers.integers.len();
                if !(integers_left && self.rules.floats_overflow_to_integers) {
                    return self.place(ty, &[]);
                }
            }
            ty = Type::int_of_bytes(ty.bytes()).unwrap_or(ty);
        }
        let count = usize::from(self.parts.get(ty).count);
        let registers = self.take_integers(count, count > 1, self.may_split(self.wide));
        self.place(ty, registers)
    }

    /// Takes consecutive registers for floats or vectors of one class, all or none.
    fn take_floats(&mut self, ty: Type, count: usize) -> Option<&'a [Reg]> {
        let (file, class) = (self.isa.registers(false), self.isa.class(ty));
        let mut classes = self.registers.others.chunk_by(|a, b| a.class() == b.class());
        let of_class = classes.find(|regs| regs[0].class() == class)?;
        let is_free = |reg: &Reg| !file.units(*reg).overlaps(self.taken.units);
        let run = of_class.windows(count).find(|run| run.iter().all(is_free));
        // Under this rule, once a value has gone to memory, no later one takes a register.
        let closed = self.rules.wide.closes_registers().then_some(of_class);
        for &reg in run.or(closed).unwrap_or_default() {
            self.taken.units = self.taken.units | file.units(reg);
            self.taken.floats += 1;
        }
        run
    }

    /// Takes the registers for `count` words: all, none, or if it `may_split`, those that are left.
    fn take_integers(&mut self, count: usize, is_aligned: bool, may_split: bool) -> &'a [Reg] {
        let (all, next) = (&self.registers.integers, &mut self.taken.integers);
        if is_aligned && self.wide == WideRule::EvenPair {
            *next = next.next_multiple_of(2).min(all.len());
        }
        let left = &all[*next..];
        let used = if left.len() >= count || may_split { count.min(left.len()) } else { 0 };
        *next += if used < count && self.wide != WideRule::Whole { left.len() } else { used };
        &left[..used]
    }

    fn take_memory(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.taken.bytes.next_multiple_of(align);
        let unit = if self.is_packed() { 1 } else { self.isa.pointer().bytes() };
        self.taken.bytes = offset + bytes.next_multiple_of(unit);
        offset
    }

    fn is_packed(&self) -> bool {
        self.c.packs_stack && !self.context.is_result
    }

    /// Puts a value's first parts in `registers`, and the rest in memory.
    fn place(&mut self, ty: Type, registers: &[Reg]) -> Passing {
        let parts = self.parts.get(ty);
        let mut places = [ArgLocation::Memory(0); MAX_PARTS];
        for (part, place) in places.iter_mut().enumerate().take(parts.count.into()) {
            *place = registers.get(part).map(|&reg| ArgLocation::Reg(reg)).unwrap_or_else(|| {
                let own = self.rules.stack_align::<I>(ty.bytes(), ty == Type::V128);
                let bytes = parts.ty.bytes().min(ty.bytes());
                ArgLocation::Memory(self.take_memory(bytes, if part == 0 { own } else { 1 }))
            });
        }
        Passing { places, is_packed: self.is_packed(), ..unplaced(ty) }
    }

    fn aggregate(&mut self, aggregate: &Aggregate, context: ArgContext) -> Passing {
        let (word, bytes) = (self.isa.pointer(), aggregate.bytes);
        if let AggregateKind::X87(count) = aggregate.kind
            && self.c.has_x87
            && !self.c.by_position
        {
            let mode = PassMode::X87 { count: count as u8, stride: (bytes / count) as u8 };
            return Passing { mode, ..unplaced(word) };
        }
        self.lacking = self.lacking.or(lacking(&self.c, aggregate));
        // The size of each member, in a struct of floats that finds no registers.
        let mut element = None;
        let (registers, passed) = match self.isa.classify(aggregate, context) {
            ArgClass::Memory if context.is_result => return self.reference(),
            ArgClass::Reference if self.c.by_position => return self.reference(),
            ArgClass::Registers(fields) if self.is_by_position() => {
                let ty = fields[0].1;
                let (registers, rest) = match self.at_next_position(ty).places[0] {
                    ArgLocation::Reg(reg) => (vec![(0, ty, reg)], None),
                    ArgLocation::Memory(home) => (Vec::new(), Some((0, home))),
                };
                return self.add_struct(StructLocation { bytes, registers, rest });
            }
            _ if bytes == 0 => (Vec::new(), 0),
            ArgClass::Reference => return self.reference(),
            ArgClass::Memory => (Vec::new(), 0),
            ArgClass::Registers(fields) => match self.take_for_fields(&fields) {
                Some(registers) => (registers, bytes),
                None if self.rules.floats_overflow_to_integers && context.may_use_floats => {
                    return self
                        .aggregate(aggregate, ArgContext { may_use_floats: false, ..context });
                }
                None => {
                    element = fields.first().map(|field| field.1.bytes());
                    (Vec::new(), 0)
                }
            },
            ArgClass::Integers => {
                // The rule for wide integers after a `...` only aligns a struct.
                let may_split = self.may_split(self.rules.wide);
                let count = bytes.div_ceil(word.bytes()) as usize;
                let taken = self.take_integers(
                    count,
                    self.c.argument_align(aggregate) > word.bytes(),
                    may_split,
                );
                let registers = (0..).zip(taken).map(|(at, &reg)| (at * word.bytes(), word, reg));
                (registers.collect(), taken.len() as u32 * word.bytes())
            }
        };
        let align = if passed == 0 { stack_align(self.isa, aggregate) } else { 1 };
        self.stack_align = self.stack_align.max(align);
        let (unit, align) = match element {
            _ if !self.is_packed() => (1, align),
            Some(element) => (element, element),
            None => (word.bytes(), align.max(word.bytes())),
        };
        let rest = (passed < bytes)
            .then(|| (passed, self.take_memory((bytes - passed).next_multiple_of(unit), align)));
        self.add_struct(StructLocation { bytes, registers, rest })
    }

    fn add_struct(&mut self, location: StructLocation) -> Passing {
        self.structs.push(location);
        let mode = PassMode::Struct(self.structs.len() as u16 - 1);
        Passing { mode, ..unplaced(self.isa.pointer()) }
    }

    fn take_for_fields(&mut self, fields: &[(u32, Type)]) -> Option<Vec<(u32, Type, Reg)>> {
        let floats = Vec::from_iter(fields.iter().map(|field| field.1).filter(|ty| !ty.is_int()));
        let integers = fields.len() - floats.len();
        if self.taken.integers + integers > self.registers.integers.len() {
            return None;
        }
        let floats =
            floats.first().map_or(Some(&[][..]), |&ty| self.take_floats(ty, floats.len()))?;
        let (mut floats, mut integers) =
            (floats.iter(), self.take_integers(integers, false, false).iter());
        let with_register = |&(offset, ty): &(u32, Type)| {
            Some((offset, ty, *if ty.is_int() { integers.next() } else { floats.next() }?))
        };
        fields.iter().map(with_register).collect()
    }
}

/// For what has no places of its own.
fn unplaced(ty: Type) -> Passing {
    Passing {
        mode: PassMode::Scalar,
        ty,
        places: [ArgLocation::Memory(0); MAX_PARTS],
        is_dirty: false,
        is_packed: false,
    }
}

/// The room that every `c` call leaves on the stack for its arguments in registers.
pub(crate) fn home_bytes(isa: &impl Isa) -> u32 {
    let registers = isa.convention(Convention::C).arguments.integers.len() as u32;
    if isa.c_rules().by_position { registers * isa.pointer().bytes() } else { 0 }
}

fn lacking(c: &CRules, aggregate: &Aggregate) -> Option<&'static str> {
    match aggregate.kind {
        AggregateKind::X87(_) if !c.has_x87 => Some(X87_FLOATS),
        _ if aggregate.align > 16 && !c.aligns_opaque => {
            Some("arguments that are aligned to over 16 bytes")
        }
        _ => None,
    }
}

/// The alignment of a struct among the stack arguments.
pub(super) fn stack_align<I: Isa>(isa: &I, aggregate: &Aggregate) -> u32 {
    if aggregate.kind == AggregateKind::Opaque && isa.c_rules().aligns_opaque {
        return aggregate.align;
    }
    let align = isa.c_rules().argument_align(aggregate);
    let has_vector =
        aggregate.fields.iter().any(|field| field.1 == Type::V128 && field.0 % 16 == 0);
    let is_packed = aggregate.member_align.min(align) < 16;
    isa.convention(Convention::C).stack_align::<I>(align, has_vector && !is_packed)
}
