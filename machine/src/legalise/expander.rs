//! The builder that every expansion writes through. It folds each instruction, and expands it in
//! turn unless it is legal, so a rule may use any operation that does not lead back to itself.
//! The depth of that recursion is bounded by the rules, not by the input.

use farrier_ir::{
    Block, Declarations, Function, Inst, InstBuilder, Opcode, Slot, SourceLocation, Type, Value,
    vector_opcodes,
};
use farrier_passes::Outcome;

use super::Legaliser;
use super::shorthand::Shorthand;

/// What a rule gives for an instruction that has no result.
pub(super) const DONE: Option<Value> = Some(Value::NONE);

/// Where instructions are written.
#[derive(Clone, Copy)]
pub(super) enum Position {
    Before(Value),
    End(Block),
}

pub(super) struct Expander<'a> {
    pub(super) function: &'a mut Function,
    declarations: &'a Declarations,
    /// The integer type of a register.
    pub(super) register: Type,
    is_native: &'a dyn Fn(&Function, &Inst) -> bool,
    pub(super) buffers: &'a mut Legaliser,
    pub(super) position: Position,
    location: Option<SourceLocation>,
    /// The last instruction written, unless something else names it already.
    pub(super) last: Value,
    /// Sixteen bytes that an expansion may use while it runs.
    pub(super) scratch: Option<Slot>,
    pub(super) has_aliases: bool,
    /// The halves of a whole have been used in its place.
    pub(super) has_split: bool,
    pub(super) outcome: Outcome,
}

impl<'a> Expander<'a> {
    #[inline]
    pub(super) fn new(
        function: &'a mut Function,
        declarations: &'a Declarations,
        register: Type,
        is_native: &'a dyn Fn(&Function, &Inst) -> bool,
        buffers: &'a mut Legaliser,
    ) -> Self {
        buffers.loops.clear();
        buffers.padded_slots.clear();
        Self {
            function,
            declarations,
            register,
            is_native,
            buffers,
            position: Position::End(Function::ENTRY),
            location: None,
            last: Value::NONE,
            scratch: None,
            has_aliases: false,
            has_split: false,
            outcome: Outcome::Unchanged,
        }
    }

    /// Replaces one of the function's own instructions, unless it is legal.
    #[inline(never)]
    pub(super) fn legalise(&mut self, value: Value) {
        self.move_before(value);
        let inst = self.function[value];
        let result = match inst.op {
            Opcode::Switch => return self.switch_by_search(value),
            Opcode::Trunc => self.truncated_sum(value).or_else(|| self.rewrite(inst)),
            _ => self.rewrite(inst),
        };
        let Some(result) = result else { return };
        self.outcome = self.outcome.max(Outcome::Values);
        if inst.ty == Type::Void {
            self.function.remove(value);
        } else if result == self.last {
            // Taking over the old number spares its users the alias.
            self.function[value] = self.function[result];
            self.function.remove(result);
        } else {
            self.function.replace(value, result);
            self.has_aliases = true;
        }
    }

    pub(super) fn move_before(&mut self, value: Value) {
        self.position = Position::Before(value);
        self.location = self.function.location(value);
        self.last = Value::NONE;
    }

    /// Writes what takes the place of `inst`; nothing, and none, if it may stand as it is.
    fn rewrite(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        if let Some(folded) = self.fold(inst) {
            return Some(folded);
        }
        match inst.op {
            always_structural!() => None,
            Const | Param | Projection | Alias | Switch | Trunc => None,
            VaArg | VaStruct | VaPass => {
                self.buffers.has_met_va_args = true;
                None
            }
            Ineg => Some(self.subtract_from(0, inst.arg(0))),
            Fcmp | Vfcmp if !inst.float_cond().is_basic() => Some(self.by_basic_conditions(inst)),
            Select => self.select_of_low_halves(inst),
            High | Concat => self.halves_within_register(inst),
            Load | LoadSigned | Store | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr
            | AtomicXor | AtomicSwap | AtomicCas => self.access(inst),
            SlotAddr => self.aligned_slot_address(inst),
            ObjectSize => Some(self.object_size_of(inst)),
            MemCopy | MemFill => self.short_bulk_memory(inst),
            Uext | Sext => self.extension(inst),
            Udiv | Urem | Sdiv | Srem => self.division(inst),
            Sitof | Uitof => self.integer_to_float(inst),
            Ftosi | Ftoui | FtosiSat | FtouiSat => self.float_to_integer(inst),
            Iadd | Isub | Imul | Umulhi | Smulhi | And | Or | Xor | Shl | Ushr | Sshr | Rotl
            | Rotr | Fshl | Fshr | Clz | Ctz | Popcnt | Bswap | Icmp | UaddOverflows
            | SaddOverflows | SsubOverflows | UmulOverflows | SmulOverflows | Fadd | Fsub
            | Fmul | Fdiv | Fmin | Fmax | Fcopysign | Fneg | Fabs | Fsqrt | Fceil | Ffloor
            | Ftrunc | Fnearest | Fcmp | Bitcast | Fconvert => self.arithmetic(inst),
            vector_opcodes!() => self.arithmetic(inst),
        }
    }

    fn arithmetic(&mut self, inst: Inst) -> Option<Value> {
        let operand = self.ty(inst.arg(0));
        let is_scalar = operand != Type::V128 && inst.ty != Type::V128;
        if is_narrow(operand) {
            return Some(self.promote(inst));
        }
        if self.is_wide(operand)
            && let Some(shorter) = self.by_known_halves(inst)
        {
            return Some(shorter);
        }
        if self.is_native(&inst) {
            None
        } else if inst.op == Opcode::Bitcast {
            Some(self.indirect_bitcast(inst))
        } else if !is_scalar {
            Some(self.by_other_vectors(inst).unwrap_or_else(|| self.scalarise(inst)))
        } else if operand.is_float() {
            self.float(inst)
        } else if self.is_wide(operand) {
            self.by_halves(inst).or_else(|| self.integer(inst))
        } else {
            self.integer(inst)
        }
    }

    pub(super) fn is_native(&self, inst: &Inst) -> bool {
        (self.is_native)(self.function, inst)
    }

    /// Whether the target has `op` with this result type and these operands.
    pub(super) fn has(&self, op: Opcode, ty: Type, operands: &[Value]) -> bool {
        self.is_native(&Inst::new(op, ty, operands))
    }

    /// Whether `ty` is an integer that takes several registers.
    pub(super) fn is_wide(&self, ty: Type) -> bool {
        ty.is_int() && ty > self.register
    }

    pub(super) fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// Writes an instruction as it is.
    pub(super) fn insert_unchanged(&mut self, inst: Inst) -> Value {
        let value = self.function.add(inst);
        self.place(value);
        value
    }

    /// Adds a block that stands, in the code, just after `neighbour`.
    pub(super) fn add_block_after(&mut self, neighbour: Block) -> Block {
        let block = self.function.add_block();
        self.function.set_rank(block, self.function.rank(neighbour));
        self.function.set_cold(block, self.function.is_cold(neighbour));
        self.outcome = Outcome::ControlFlow;
        block
    }
}

/// Whether `ty` is `i8` or `i16`.
pub(super) fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

impl InstBuilder for Expander<'_> {
    fn function(&mut self) -> &mut Function {
        self.function
    }

    fn declarations(&self) -> &Declarations {
        self.declarations
    }

    fn place(&mut self, value: Value) {
        match self.position {
            Position::Before(next) => self.function.insert_before(next, value),
            Position::End(block) => self.function.append(block, value),
        }
        if let Some(location) = self.location {
            self.function.set_location(value, location);
        }
        self.last = value;
    }

    fn insert(&mut self, inst: Inst) -> Value {
        self.rewrite(inst).unwrap_or_else(|| self.insert_unchanged(inst))
    }
}
