//! Lowering: the walk that turns IR into machine instructions, and the context that an ISA works in.
//!
//! The walk goes backward, so each instruction is reached after all its uses. One whose result no
//! kept instruction reads is dropped. An ISA fuses instructions simply by looking through an operand
//! and never asking for its register.
//!
//! That is always safe for a pure operation, which is made again for whoever else asks. A load must
//! happen once, and a rule that takes one over cannot know what the rest of the walk will ask for. So
//! if a folded load's register turns out to be read, the function is lowered again without that fold.

mod calls;
mod constants;
mod control;
mod exceptions;
mod memory;
mod passing;
mod patterns;
mod renaming;
mod slots;
mod symbols;
mod tail_calls;
mod values;
mod variadic;

use farrier_ir::{
    Attribute, Block, Declarations, Function, Inst, Opcode, Slot, Symbol, Table, Type, Value,
    vector_opcodes,
};
use farrier_passes::{Loops, Order, Selection, Uses};
use farrier_regalloc::{Operand, Pool, VReg};

pub use control::{Destination, Test};
pub use memory::{Address, Base, Memory};
pub use patterns::division_traps;
use values::ValueState;

use crate::abi::{Layout, Layouts, ReturnInfo, X87_FLOATS};
use crate::isa::{Isa, Lowering};
use crate::legalise::Helper;
use crate::system::System;
use crate::value_regs::{PartsTable, ValueRegs};
use crate::vcode::{MachineInst, Op, VCode};

/// After so many rounds no load is folded, which ends them.
const FOLDING_ROUNDS: u32 = 3;

/// Where a block's entries begin. Since blocks are lowered last to first, that is also where those
/// of the next block in layout order end.
#[derive(Clone, Copy, Debug)]
struct LoweredBlock {
    insts: u32,
    edges: u32,
}

/// The memory that lowering works in.
#[derive(Debug, Default)]
pub(crate) struct LowerBuffers {
    values: Table<Value, ValueState>,
    lists: Vec<ValueRegs>,
    slot_offsets: Table<Slot, Option<i32>>,
    pool: Pool,
    /// The operands of a call, gathered while the instructions before it are emitted.
    gathered: Vec<Operand>,
    blocks: Vec<LoweredBlock>,
    /// Each edge's target, and its entries of `edge_args`.
    edges: Vec<(u32, u32, u32)>,
    edge_args: Vec<VReg>,
    /// The constants that were asked for as shared.
    shared: Vec<(u128, Type, VReg)>,
    /// The instructions that may fold no load, since it is needed in a register too. Sorted.
    unfused: Vec<Value>,
    layouts: Layouts,
}

/// What lowering reads.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub(crate) function: &'a Function,
    pub(crate) declarations: &'a Declarations,
    pub(crate) selection: &'a Selection,
    pub(crate) order: &'a Order,
    /// Without them, no block counts as being in a loop.
    pub(crate) loops: Option<&'a Loops>,
    /// Without them, every value counts as having several.
    pub(crate) uses: Option<&'a Uses>,
    pub(crate) is_for_executable: bool,
}

/// The context in which an ISA selects instructions.
pub struct Lower<'a, I: Isa> {
    /// The target.
    pub isa: &'a I,
    /// The function being lowered.
    pub function: &'a Function,
    /// The symbols that it refers to.
    pub declarations: &'a Declarations,
    selection: &'a Selection,
    order: &'a Order,
    loops: Option<&'a Loops>,
    uses: Option<&'a Uses>,
    /// How the function itself is called.
    layout: &'a Layout,
    parts: PartsTable,
    buffers: &'a mut LowerBuffers,
    code: &'a mut VCode<I::Inst>,
    /// The IR instruction being lowered.
    current: Value,
    /// False while an instruction is lowered several times over, which would repeat a folded load.
    may_fold: bool,
    is_for_executable: bool,
    /// Whether the C library does copies and fills, once one has asked.
    copies_by_library: Option<bool>,
    /// The start of this image's thread-local data, if the current block has asked for it.
    thread_local_base: Option<(VReg, Symbol)>,
    /// Where the caller wants the results that fit no register.
    result_area: Option<VReg>,
    /// The size and place, among the slots, of the room for such results of calls.
    arriving_results: Option<(u32, i32)>,
    /// Where, among the slots, variadic arguments that came in registers are kept.
    saved_arguments: Option<i32>,
    /// Holds the return address from the entry on, if that has been asked for.
    return_address: Option<VReg>,
    /// The parameters, by position, whose pointers to copies a tail call uses again.
    reused_copies: Vec<(usize, VReg)>,
}

/// Fills `code`, and says how the function returns.
pub(crate) fn lower<I: Lowering>(
    isa: &I,
    parts: PartsTable,
    input: Input<'_>,
    buffers: &mut LowerBuffers,
    code: &mut VCode<I::Inst>,
) -> ReturnInfo {
    let layout = buffers.layouts.get(isa, &parts, input.function.signature());
    buffers.unfused.clear();
    // What is rare is only found out on the way, and costs another round.
    let mut has_frame_pointer = false;
    for round in 0.. {
        buffers.reset(input.function, input.selection);
        code.clear();
        code.needs.incoming_bytes = layout.stack_bytes;
        code.needs.has_frame_pointer = has_frame_pointer;
        let Input { function, declarations, selection, order, loops, uses, is_for_executable } =
            input;
        let mut cx = Lower {
            isa,
            function,
            declarations,
            selection,
            order,
            loops,
            uses,
            layout: &layout,
            parts,
            buffers,
            code,
            current: Value::NONE,
            may_fold: round < FOLDING_ROUNDS,
            is_for_executable,
            copies_by_library: None,
            thread_local_base: None,
            result_area: None,
            arriving_results: None,
            saved_arguments: None,
            return_address: None,
            reused_copies: Vec::new(),
        };
        cx.result_area = layout.result_area.map(|_| cx.temp(isa.pointer()));
        cx.code.lacking = layout.lacking;
        cx.place_struct_params();
        cx.lower_blocks();
        if !cx.forbid_wrong_folds() && cx.code.needs.has_frame_pointer == has_frame_pointer {
            cx.hand_over(order.blocks());
            break;
        }
        has_frame_pointer = cx.code.needs.has_frame_pointer;
    }
    layout.return_info
}

impl LowerBuffers {
    fn reset(&mut self, function: &Function, selection: &Selection) {
        self.values.reset(function.value_count(), ValueState::FRESH);
        for &value in selection.with_register_facts() {
            self.values[value].has_facts = true;
        }
        self.slot_offsets.reset(function.slots().len(), None);
        self.lists.clear();
        self.pool.clear();
        self.blocks.clear();
        self.edges.clear();
        self.edge_args.clear();
        self.shared.clear();
    }
}

impl<I: Isa> Lower<'_, I> {
    /// Emits a machine instruction, after those already emitted for this IR instruction. If that
    /// one has no effect, it is dropped when it has definitions and none is read.
    #[inline(always)]
    pub fn emit(&mut self, inst: I::Inst, operands: &[Operand]) {
        self.emit_op(Op::Isa(inst), operands);
    }

    /// The same, with a last operand apart.
    #[inline(always)]
    pub fn emit_with_last(&mut self, inst: I::Inst, operands: &[Operand], last: Operand) {
        self.emit_extended(Op::Isa(inst), operands, [Some(last), None]);
    }

    /// Gives the instruction just emitted one more operand.
    #[inline]
    pub fn add_operand(&mut self, operand: Operand) {
        self.code.count_read(operand, 1);
        if let Some(last) = self.code.insts.last_mut() {
            self.buffers.pool.add_operand(&mut last.operands, operand);
        }
    }

    #[inline(always)]
    fn emit_op(&mut self, op: Op<I::Inst>, operands: &[Operand]) {
        self.emit_extended(op, operands, [None; 2]);
    }

    /// Most of what is summed up about the operands is known where this is inlined.
    #[inline(always)]
    fn emit_extended(&mut self, op: Op<I::Inst>, first: &[Operand], more: [Option<Operand>; 2]) {
        let (code, pool) = (&mut *self.code, &mut self.buffers.pool);
        first.iter().for_each(|&operand| code.count_read(operand, 1));
        let mut operands = pool.add(first);
        for operand in more {
            let Some(operand) = operand else { break };
            code.count_read(operand, 1);
            pool.add_operand(&mut operands, operand);
        }
        code.insts.push(MachineInst { op, origin: self.current, operands });
    }

    /// Turns round the instructions emitted since `start`, as all are kept last to first, and drops
    /// the dead ones.
    #[inline(never)]
    fn commit(&mut self, start: usize, may_drop: bool) {
        self.code.insts[start..].reverse();
        if !may_drop {
            return;
        }
        let mut kept = start;
        for at in start..self.code.insts.len() {
            let inst = self.code.insts[at];
            let operands = self.buffers.pool.operands(inst.operands);
            let mut defs = operands.iter().filter(|it| it.is_def()).peekable();
            if defs.peek().is_none() || defs.any(|def| self.is_used(def.value())) {
                self.code.insts[kept] = inst;
                kept += 1;
            } else {
                operands.iter().for_each(|&operand| self.code.count_read(operand, -1));
            }
        }
        self.code.insts.truncate(kept);
    }

    /// Gives the allocator the code, first block to last.
    #[inline(never)]
    fn hand_over(&mut self, order: &[Block]) {
        let (mut insts_end, mut edges_end) = (self.code.insts.len(), self.buffers.edges.len());
        for (&block, index) in order.iter().zip((0..order.len()).rev()) {
            let LoweredBlock { insts, edges } = self.buffers.blocks[index];
            self.begin_block(block);
            let VCode { function, calls, insts: all, .. } = &mut *self.code;
            for machine in all[insts as usize..insts_end].iter().rev() {
                function.add_pooled(&self.buffers.pool, machine.operands);
                if let Op::Call(site) = machine.op {
                    let convention = calls[site as usize].return_info.convention;
                    function.add_clobbers(self.isa.convention(convention).clobbers);
                }
            }
            for &(target, start, end) in &self.buffers.edges[edges as usize..edges_end] {
                function.add_edge(target, &self.buffers.edge_args[start as usize..end as usize]);
            }
            (insts_end, edges_end) = (insts as usize, edges as usize);
        }
    }
}

impl<I: Lowering> Lower<'_, I> {
    #[inline(never)]
    fn lower_blocks(&mut self) {
        if Attribute::PROTECTORS.into_iter().any(|protector| self.function.needs(protector)) {
            self.order_slots();
        }
        for &block in self.order.blocks().iter().rev() {
            self.lower_block(block);
        }
        // The entry is first in the order.
        let start = self.code.insts.len();
        self.incoming_arguments();
        self.commit(start, false);
        if self.function.debug().is_some() {
            // A debugger takes what has no location for a part of the prologue.
            self.code.insts[start..].iter_mut().for_each(|inst| inst.origin = Value::NONE);
        }
    }

    #[inline(always)]
    fn lower_block(&mut self, block: Block) {
        let (insts, edges) = (self.code.insts.len() as u32, self.buffers.edges.len() as u32);
        self.buffers.blocks.push(LoweredBlock { insts, edges });
        let function = self.function;
        for value in function.insts_backward(block) {
            let inst = &function[value];
            let is_removable = inst.is_removable();
            if self.is_skipped(value, is_removable) {
                continue;
            }
            self.current = value;
            let start = self.code.insts.len();
            self.lower_inst(block, value, inst);
            if self.code.insts.len() > start + 1 {
                let has_folded = self.code.folded.last().is_some_and(|fold| fold.0 == value);
                self.commit(start, is_removable && !has_folded);
            }
        }
        if self.thread_local_base.is_some() {
            self.define_thread_local_base();
        }
    }

    #[inline(always)]
    fn lower_inst(&mut self, block: Block, value: Value, inst: &Inst) {
        use Opcode::*;
        match inst.op {
            Load | LoadSigned => self.lower_load(value),
            Store => self.lower_store(value),
            Select => self.lower_select(value),
            TrapIf => self.lower_branch(inst.arg(0), inst.trap),
            Jump | Branch | Switch | CheckUnwind => self.lower_exit(block, value),
            LandingException | LandingSelector => self.lower_landed(value),
            SetLanding => self.lower_set_landing(value),
            Resume => self.lower_resume(value),
            Trap | Unreachable => self.emit_op(Op::Trap(inst.trap), &[]),
            CompilerFence => {}
            Return => self.lower_return(value),
            Call | CallIndirect | TailCall | TailCallIndirect => {
                self.lower_call(value);
            }
            SymbolAddr => {
                let to = self.reg(value);
                self.symbol_address(to, inst.symbol());
            }
            VaStart => self.lower_va_start(inst.arg(0)),
            StackAlloc | StackRestore => {
                self.code.needs.has_frame_pointer = true;
                I::lower(self, value);
            }
            MemCopy => self.lower_bulk_memory(value, &"memmove"),
            MemFill => self.lower_bulk_memory(value, &"memset"),
            Frem => self.call_maths(value, [&"fmodf", &"fmod"]),
            Fma if !self.isa.is_native(self.function, inst) => {
                // MinGW's functions do not round once.
                if self.isa.system() == System::Windows {
                    self.code.lacking = Some("`fma` without the features `avx` and `fma`");
                }
                self.call_maths(value, [&"fmaf", &"fma"])
            }
            X87 if !self.isa.is_native(self.function, inst) => self.code.lacking = Some(X87_FLOATS),
            Udiv | Urem | Sdiv | Srem | Sitof | Uitof | Ftosi | Ftoui | FtosiSat | FtouiSat
                if !self.isa.is_native(self.function, inst) =>
            {
                self.call_helper(Helper::of(self.function, inst), value);
            }
            #[rustfmt::skip]
            Udiv | Urem | Sdiv | Srem | Sitof | Uitof | Ftosi | Ftoui | FtosiSat
            | FtouiSat | Iadd | Isub | Imul | Umulhi | Smulhi | And | Or | Xor | Shl
            | Ushr | Sshr | Rotl | Rotr | Fshl | Fshr | Clz | Ctz | Popcnt | Bswap
            | Icmp | UaddOverflows | SaddOverflows | SsubOverflows | UmulOverflows
            | SmulOverflows | Fadd | Fsub | Fmul | Fdiv | Fmin | Fmax | Fcopysign
            | Fneg | Fabs | Fsqrt | Fceil | Ffloor | Ftrunc | Fnearest | Fcmp | Uext
            | Sext | Trunc | Bitcast | Fconvert | AtomicAdd | AtomicSub | AtomicAnd
            | AtomicOr | AtomicXor | AtomicSwap | AtomicCas | Fence | StackSave | Fma | X87
            | Prefetch | vector_opcodes!() => I::lower(self, value),
            Const | Param | Projection | Alias | High | Concat | SlotAddr | VaArg | VaStruct
            | VaPass | ObjectSize | Ineg | ReturnAddress | FrameAddress | TypeSelector => {
                unreachable!("{} has been expanded, or needs no code", inst.op)
            }
        }
    }

    fn lower_select(&mut self, value: Value) {
        let inst = &self.function[value];
        let (test, is_negated) = self.test(inst.arg(0));
        let (yes, no) = if is_negated { (2, 1) } else { (1, 2) };
        let (to, yes, no) = (self.regs(value), self.regs(inst.arg(yes)), self.regs(inst.arg(no)));
        let ty = self.parts.get(inst.ty).ty;
        let may_fold = self.may_fold;
        self.may_fold &= to.len() == 1;
        for part in 0..to.len() {
            I::select(self, to[part], ty, test, yes[part], no[part]);
        }
        self.may_fold = may_fold;
    }
}
