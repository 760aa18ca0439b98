//! Makes a whole back end from an [`Isa`].

use std::sync::Arc;
use std::time::Instant;

use farrier_ir::{
    Access, AddressMode, Convention, Declarations, Function, Inst, Opcode, Signature, TargetInfo,
    Type, Value,
};
use farrier_passes::{Analyses, Loops, Selection};
use farrier_regalloc::{Allocation, Allocator};

use crate::abi::{Layout, expand_va_args};
use crate::backend::{Backend, Error, Generator, Listing, Options};
use crate::buffer::Buffer;
use crate::code::{Code, RelocTarget};
use crate::debug::Finished;
use crate::emit::{Blocks, EmitBuffers, EmitInput, emit};
use crate::frame::Frame;
use crate::isa::{Encoding, Isa, Lowering};
use crate::legalise::{Helper, Legaliser, build_helper, keep_across_second_returns};
use crate::lower::{Input, LowerBuffers, lower};
use crate::platform::Platform;
use crate::value_regs::PartsTable;
use crate::vcode::{Op, VCode};

/// The back end for an instruction set.
pub fn backend<I: Lowering + Encoding>(isa: I) -> Box<dyn Backend> {
    let (platform, parts) = (isa.platform(), PartsTable::of(&isa));
    Box::new(Machine(Arc::new(Shared { isa, platform, parts })))
}

struct Shared<I> {
    isa: I,
    platform: Platform,
    parts: PartsTable,
}

struct Machine<I>(Arc<Shared<I>>);

impl<I: Isa> TargetInfo for Machine<I> {
    #[inline]
    fn pointer(&self) -> Type {
        self.0.isa.pointer()
    }

    fn c_align(&self, ty: Type) -> u32 {
        self.0.isa.convention(Convention::C).stack_align::<I>(ty.bytes(), ty == Type::V128)
    }

    fn free_extension(&self) -> Option<Opcode> {
        (self.pointer() == Type::I64).then_some(I::WIDENING)
    }

    fn register_count(&self, ty: Type) -> u32 {
        let (isa, parts) = (&self.0.isa, self.0.parts.get(ty));
        let registers = isa.registers(false).class(isa.class(parts.ty)).registers.len();
        registers as u32 / u32::from(parts.count.max(1))
    }

    #[inline]
    fn is_native(&self, function: &Function, inst: &Inst) -> bool {
        match inst.op {
            Opcode::Ineg => self.0.isa.pointer().bytes() >= inst.ty.bytes(),
            Opcode::Frem => false,
            Opcode::SlotAddr => function.slots()[inst.slot()].align <= I::STACK_ALIGN,
            _ => self.0.isa.is_native(function, inst),
        }
    }

    fn passes_in_registers(&self, signature: &Signature) -> bool {
        Layout::new(&self.0.isa, &self.0.parts, signature).is_in_registers()
    }

    fn has_cheap_select(&self, ty: Type) -> bool {
        self.0.isa.has_cheap_select(ty)
    }

    fn has_address_mode(&self, mode: AddressMode, ty: Type, access: Access) -> bool {
        self.0.parts.has_address_mode(&self.0.isa, mode, ty, access)
    }

    fn has_memory_operands(&self) -> bool {
        I::HAS_MEMORY_OPERANDS
    }

    fn can_fold_load(&self, function: &Function, user: Value, load: Value) -> bool {
        self.0.isa.can_fold_load(function, user, load)
    }
}

impl<I: Lowering + Encoding> Backend for Machine<I> {
    fn platform(&self) -> &Platform {
        &self.0.platform
    }

    fn veneer(&self, callee: RelocTarget, is_local: bool) -> Result<Code, Error> {
        let mut code = Buffer::default();
        code.reset(0, self.0.isa.alignment().0);
        I::veneer(&mut code, callee, is_local);
        let end = code.here();
        code.finish(end)
    }

    fn generator(&self) -> Box<dyn Generator> {
        Box::new(Worker {
            machine: Self(Arc::clone(&self.0)),
            legaliser: Legaliser::default(),
            lowering: LowerBuffers::default(),
            code: VCode::default(),
            allocator: Allocator::default(),
            allocation: Allocation::default(),
            blocks: Blocks::default(),
            emission: EmitBuffers::default(),
        })
    }
}

/// One thread's buffers, stage by stage.
struct Worker<I: Isa> {
    machine: Machine<I>,
    legaliser: Legaliser,
    lowering: LowerBuffers,
    code: VCode<I::Inst>,
    allocator: Allocator,
    allocation: Allocation,
    blocks: Blocks,
    emission: EmitBuffers<I::LabelUse>,
}

impl<I: Lowering + Encoding> Worker<I> {
    fn allocate(&mut self, options: &Options) -> Result<(), Error> {
        let internal_error =
            |stage, cause: &dyn ToString| Error::Internal { stage, cause: cause.to_string() };
        let function = &self.code.function;
        let registers = self.machine.0.isa.registers(self.code.needs.reserves_frame_pointer());
        let (allocator, out) = (&mut self.allocator, &mut self.allocation);
        if options.verify {
            let verdict = allocator.allocate_checked(function, registers, &options.regalloc, out);
            return verdict.map_err(|error| internal_error("the allocation checker", &error));
        }
        let result = allocator.allocate(function, registers, &options.regalloc, out);
        result.map_err(|error| internal_error("register allocation", &error))
    }
}

impl<I: Lowering + Encoding> Generator for Worker<I> {
    fn legalise(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        analyses: &mut Analyses,
    ) {
        keep_across_second_returns(function, declarations, analyses);
        self.legaliser.run(function, declarations, &self.machine, analyses);
        if std::mem::take(&mut self.legaliser.has_met_va_args) {
            expand_va_args(&self.machine.0.isa, function, declarations, analyses);
            self.legaliser.run(function, declarations, &self.machine, analyses);
        }
    }

    fn build_helper(
        &mut self,
        helper: Helper,
        function: &mut Function,
        declarations: &Declarations,
    ) {
        build_helper(helper, function, declarations);
    }

    fn generate(
        &mut self,
        function: &Function,
        declarations: &Declarations,
        analyses: &mut Analyses,
        selection: &Selection,
        options: &Options,
    ) -> Result<Code, Error> {
        let (mut times, mut clock) = (Vec::new(), options.time_stages.then(Instant::now));
        let mut lap = |stage| {
            if let Some(start) = &mut clock {
                times.push((stage, std::mem::replace(start, Instant::now()).elapsed()));
            }
        };

        let loops = options.lowering.lay_out_loops.then(|| analyses.loops(function));
        let uses = options.lowering.fuse.then(|| analyses.uses(function));
        let order = loops.map_or_else(|| analyses.order(function), Loops::layout);
        let Shared { isa, parts, .. } = &*self.machine.0;
        let is_for_executable = options.is_for_executable;
        let input =
            Input { function, declarations, selection, order, loops, uses, is_for_executable };
        let return_info = lower(isa, *parts, input, &mut self.lowering, &mut self.code);
        if let Some(what) = self.code.lacking {
            return Err(Error::Unsupported(what));
        }
        if !declarations.calls_returning_twice(function).is_empty() {
            self.code.function.set_returns_twice();
        }
        self.code.needs.add_canary_and_record(function, isa.system());
        lap("lower");
        self.allocate(options)?;
        lap("allocate");

        let Shared { isa, platform, parts } = &*self.machine.0;
        let (code, allocation) = (&self.code, &self.allocation);
        let rules = isa.convention(return_info.convention);
        let pushed = platform.return_address_bytes.into();
        let frame = &Frame::new(isa, rules, pushed, &code.needs, allocation)?;
        let aligned = options.lowering.align_loops.then(|| analyses.loops(function));
        let input = EmitInput { function, order, aligned, code, allocation, frame, return_info };
        let emitted = emit(isa, platform, &input, &mut self.blocks, &mut self.emission)?;
        lap("encode");
        let debug = function.debug().map(|debug| {
            let (lowered, marks) = (&self.lowering, &self.blocks.marks);
            let (popped, code_bytes) =
                (return_info.popped_for_unwinders(), emitted.bytes.len() as u32);
            let finished = Finished {
                isa,
                parts,
                function,
                analyses,
                order,
                lowered,
                code,
                allocation,
                frame,
                popped,
                marks,
                code_bytes,
            };
            let described = finished.describe(debug).into();
            lap("variables");
            described
        });
        Ok(Code { frame_bytes: frame.depth(), debug, times, ..emitted })
    }

    fn listing(&self) -> Listing<'_> {
        let describe = |op: &Op<I::Inst>| match *op {
            Op::Isa(inst) => format!("{inst:?}"),
            Op::Call(site) => format!("Call {:?}", self.code.calls[site as usize].callee),
            Op::TailCall(site) => format!("TailCall {:?}", self.code.calls[site as usize].callee),
            _ => format!("{op:?}"),
        };
        Listing {
            insts: self.code.insts.iter().rev().map(|inst| describe(&inst.op)).collect(),
            function: &self.code.function,
            allocation: &self.allocation,
            register_name: Box::new(|reg| self.machine.0.isa.register_name(reg)),
        }
    }
}
