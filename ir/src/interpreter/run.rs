//! One call from the host: a stack of frames, stepped an instruction at a time.

use rustc_hash::FxHashMap;

use super::{CODE_STRIDE, Interpreter, Stop, exceptions, x87};
use crate::attribute::Attribute;
use crate::entity::{Edge, Entity, Symbol, Value};
use crate::evaluate::{Fault, evaluate, wraps};
use crate::function::Function;
use crate::inst::Inst;
use crate::opcode::{Effect, Opcode};
use crate::signature::{Param, Signature};
use crate::types::Type;
use crate::x87::X87Op;

/// The values that all frames may hold together, and what a frame counts for without any.
const MAX_VALUES: usize = 1 << 24;
const FRAME_VALUES: usize = 8;

/// The addresses that no real machine maps.
const NULL_PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
struct Frame<'a> {
    symbol: Symbol,
    function: &'a Function,
    /// The instruction that is running.
    at: Value,
    /// Where its values start in `Run::values`, constants too. The addresses of its slots follow them.
    base: usize,
    /// The memory's mark before its slots.
    mark: usize,
    /// The memory's mark after its slots and the copies of its arguments.
    fixed_end: usize,
    /// The address of its variadic arguments, each in a cell of 16 bytes.
    variadic: u64,
}

const CELL_BYTES: u8 = 16;

/// Frame addresses fall from here. No memory is behind them.
const STACK_TOP: u64 = 0xf000_0000;

struct Run<'r, 'a> {
    interpreter: &'r mut Interpreter<'a>,
    frames: Vec<Frame<'a>>,
    values: Vec<u128>,
    /// Arguments or results on their way.
    passed: Vec<u128>,
    /// The type of each exception that has been thrown.
    thrown: FxHashMap<u64, u64>,
    /// The exception and selector that have landed, until the next call or return.
    landed: Option<[u128; 2]>,
}

pub(super) fn call(
    interpreter: &mut Interpreter<'_>,
    symbol: Symbol,
    args: Vec<u128>,
) -> Result<Vec<u128>, Stop> {
    let (frames, values, thrown, landed) = Default::default();
    let mut run = Run { interpreter, frames, values, passed: args, thrown, landed };
    run.enter(symbol, None)?;
    while let Some(mut frame) = run.frames.last().copied() {
        let stepped = match run.run_to_transfer(&mut frame).and_then(|()| run.transfer(frame)) {
            Err(Stop::Exception { exception, ty }) => run.unwind(exception, ty),
            other => other,
        };
        stepped.map_err(|stop| match stop {
            Stop::Misuse(cause) => {
                let name = run.interpreter.module.declarations.name(frame.symbol);
                Stop::Misuse(format!("`{}` in {name:?}: {cause}", frame.function[frame.at].op))
            }
            other => other,
        })?;
    }
    Ok(run.passed)
}

const OUTSIDE: Fault = Fault::Misuse("the bytes are not within one object that allows this");
const NO_UNWIND: Fault = Fault::Misuse("an exception leaves a `no_unwind` function");
const NOT_LANDED: Fault = Fault::Misuse("no exception has landed since the last call");

impl<'a> Run<'_, 'a> {
    fn get(&self, frame: Frame<'_>, value: Value) -> u128 {
        self.values[frame.base + value.index()]
    }

    fn pass(&mut self, frame: Frame<'_>, values: &[Value]) {
        self.passed.clear();
        for &value in values {
            self.passed.push(self.get(frame, value));
        }
    }

    /// Gives `values` of the innermost frame what was passed, and goes on at `next`.
    fn receive(&mut self, values: impl Iterator<Item = Value>, next: Option<Value>) {
        if let (Some(frame), Some(next)) = (self.frames.last_mut(), next) {
            for (value, &bits) in values.zip(&self.passed) {
                self.values[frame.base + value.index()] = bits;
            }
            frame.at = next;
        }
    }

    fn burn(&mut self, fuel: u64) -> Result<(), Stop> {
        self.interpreter.fuel = self.interpreter.fuel.checked_sub(fuel).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }

    /// Runs the innermost frame up to its next call or terminator.
    fn run_to_transfer(&mut self, frame: &mut Frame<'a>) -> Result<(), Stop> {
        loop {
            self.burn(1)?;
            let inst = &frame.function[frame.at];
            if inst.op.has_list() || inst.op.is_terminator() {
                self.frames.last_mut().into_iter().for_each(|own| own.at = frame.at);
                return Ok(());
            }
            let bits = self.compute(*frame, inst, self.operands(*frame, inst))?;
            self.values[frame.base + frame.at.index()] = bits & inst.ty.mask();
            frame.at = frame.function.next_inst(frame.at).expect("a terminator ends the block");
        }
    }

    fn operands(&self, frame: Frame<'_>, inst: &Inst) -> [u128; 3] {
        std::array::from_fn(|at| inst.args().get(at).map_or(0, |&arg| self.get(frame, arg)))
    }

    /// Runs a call or a terminator.
    fn transfer(&mut self, frame: Frame<'a>) -> Result<(), Stop> {
        let (function, inst) = (frame.function, &frame.function[frame.at]);
        let operands = self.operands(frame, inst);
        match inst.op {
            Opcode::Jump | Opcode::CheckUnwind => self.follow(frame, function.edge(frame.at, 0)),
            Opcode::Resume => {
                let exception = operands[0] as u64;
                let ty = *self.thrown.get(&exception).ok_or(Fault::Misuse("it was not thrown"))?;
                return Err(Stop::Exception { exception, ty });
            }
            Opcode::Branch => {
                self.follow(frame, function.edge(frame.at, (operands[0] == 0).into()))
            }
            Opcode::Switch => {
                let cases = function.cases(frame.at);
                let case = cases.binary_search_by_key(&(operands[0] as u64), |case| case.value);
                let position = case.map_or(0, |case| cases[case].edge as usize);
                self.follow(frame, function.edge(frame.at, position));
            }
            Opcode::Trap => return Err(Fault::of(inst.trap, "a trap has no code").into()),
            Opcode::Unreachable => return Err(Fault::Misuse("it has been reached").into()),
            Opcode::Return if self.has(frame.symbol, Attribute::NoReturn) => {
                return Err(Fault::Misuse("the function is `no_return`").into());
            }
            Opcode::Return => {
                self.pass(frame, function.args(frame.at));
                let result = self.read_struct(function.signature().results.first(), 0)?;
                self.leave(frame);
                self.pass_copy(result, 0)?;
                self.complete_call();
            }
            _ => self.call(frame, inst)?,
        }
        Ok(())
    }

    fn has(&self, function: Symbol, attribute: Attribute) -> bool {
        self.interpreter.module.declarations.declaration(function).has(attribute)
    }

    /// Leaves frames until one has a landing pad for the exception.
    fn unwind(&mut self, exception: u64, ty: u64) -> Result<(), Stop> {
        self.thrown.insert(exception, ty);
        while let Some(&frame) = self.frames.last() {
            let Interpreter { module, addresses, variation, .. } = &*self.interpreter;
            let (function, inst) = (frame.function, &frame.function[frame.at]);
            if inst.op != Opcode::Resume && !module.declarations.may_unwind(inst) {
                return Err(NO_UNWIND.into());
            }
            let is_thrown = |&symbol: &Symbol| addresses[symbol] == ty;
            if let Some(check) = function.unwind_check(frame.at)
                && let Some(selector) =
                    exceptions::selector(function.clauses(check), is_thrown, *variation)
            {
                self.landed = Some([exception.into(), selector.into()]);
                self.follow(frame, function.edge(check, 1));
                return Ok(());
            }
            if self.has(frame.symbol, Attribute::NoUnwind) {
                return Err(NO_UNWIND.into());
            }
            self.leave(frame);
        }
        Err(Stop::Exception { exception, ty })
    }

    fn follow(&mut self, frame: Frame<'_>, edge: Edge) {
        let (function, target) = (frame.function, frame.function.target(edge));
        self.pass(frame, function.edge_args(edge));
        self.receive(function.params(target).iter().copied(), function.first_inst(target));
    }

    fn call(&mut self, frame: Frame<'_>, inst: &Inst) -> Result<(), Stop> {
        let (callee, args) = match (inst.op, frame.function.args(frame.at)) {
            (Opcode::CallIndirect | Opcode::TailCallIndirect, [address, args @ ..]) => {
                (self.function_at(self.get(frame, *address) as u64, inst)?, args)
            }
            (_, args) => (inst.symbol(), args),
        };
        self.pass(frame, args);
        self.landed = None;
        let signature = self.interpreter.module.declarations.callee_signature(inst);
        if inst.op.is_terminator() {
            // Structs may lie in the frame that goes. Their copies go with the callee's.
            let params = signature.iter().flat_map(|it| &it.params).enumerate();
            let structs = params.map(|(position, param)| self.read_struct(Some(param), position));
            let structs = structs.collect::<Result<Vec<_>, _>>()?;
            self.leave(frame);
            structs
                .into_iter()
                .enumerate()
                .try_for_each(|(at, bytes)| self.pass_copy(bytes, at))?;
            let depth = self.frames.len();
            self.enter(callee, signature)?;
            self.frames.get_mut(depth).into_iter().for_each(|own| own.mark = frame.mark);
            return Ok(());
        }
        self.enter(callee, signature)
    }

    /// The bytes and alignment of what is passed at `position`, if `param` makes it a struct.
    fn read_struct(
        &self,
        param: Option<&Param>,
        position: usize,
    ) -> Result<Option<(Vec<u8>, u32)>, Fault> {
        let Some(aggregate) = param.and_then(|param| param.aggregate.as_ref()) else {
            return Ok(None);
        };
        let bytes =
            self.interpreter.memory.bytes(self.passed[position] as u64, aggregate.bytes.into());
        let bytes = bytes.or((aggregate.bytes == 0).then_some(&[]));
        Ok(Some((bytes.ok_or(OUTSIDE)?.to_vec(), aggregate.align)))
    }

    /// Passes a new copy of such a struct in its place.
    fn pass_copy(&mut self, original: Option<(Vec<u8>, u32)>, position: usize) -> Result<(), Stop> {
        if let Some((bytes, align)) = original {
            self.passed[position] = self.allocate_with(&bytes, align)?;
        }
        Ok(())
    }

    fn allocate_with(&mut self, bytes: &[u8], align: u32) -> Result<u128, Stop> {
        let (size, address) = (bytes.len() as u64, self.allocate(bytes.len() as u64, align)?);
        self.interpreter
            .memory
            .bytes_mut(address as u64, size)
            .ok_or(OUTSIDE)?
            .copy_from_slice(bytes);
        Ok(address)
    }

    fn pointer_bytes(&self) -> u8 {
        self.interpreter.module.declarations.pointer().bytes() as u8
    }

    /// A list of variadic arguments is the address of the next cell.
    fn next_variadic(&mut self, list: u64) -> Result<u128, Fault> {
        let (word, memory) = (self.pointer_bytes(), &mut self.interpreter.memory);
        let cell = memory.read(list, word).ok_or(OUTSIDE)?;
        memory.write(list, word, cell + u128::from(CELL_BYTES)).ok_or(OUTSIDE)?;
        memory.read(cell as u64, CELL_BYTES).ok_or(Fault::Misuse("no variadic argument is left"))
    }

    fn function_at(&self, address: u64, call: &Inst) -> Result<Symbol, Fault> {
        let Interpreter { module, addresses, .. } = &self.interpreter;
        let index = address.wrapping_sub(self.interpreter.code_base) / CODE_STRIDE;
        let symbol = Symbol::new(index as usize);
        let is_callable = addresses.get(symbol) == Some(&address)
            && (module
                .declarations
                .callee_signature(call)
                .zip(module.declarations.signature_of(symbol)))
            .is_some_and(|(stated, actual)| stated.can_call(actual));
        is_callable.then_some(symbol).ok_or(Fault::Misuse("no function of this signature is there"))
    }

    fn enter(&mut self, symbol: Symbol, called_as: Option<&Signature>) -> Result<(), Stop> {
        let module = self.interpreter.module;
        let target = module.declarations.alias(symbol).map_or(symbol, |alias| alias.0);
        let Some(function) = module.function(target) else {
            return self.call_host(symbol);
        };
        if target != symbol
            && module.declarations.signature_of(symbol) != Some(function.signature())
        {
            return Err(Fault::Misuse("the alias has another signature than its target").into());
        }
        let (base, mark) = (self.values.len(), self.interpreter.memory.mark());
        if base + function.value_count() + self.frames.len() * FRAME_VALUES > MAX_VALUES {
            return Err(Stop::OutOfMemory);
        }
        let initial = |inst: &Inst| if inst.op == Opcode::Const { inst.bits() } else { 0 };
        self.values.extend(function.table().iter().map(initial));
        for slot in function.slots().entries() {
            let address = self.allocate(slot.bytes.into(), slot.align)?;
            self.values.push(address);
        }
        let signature = function.signature();
        for (position, param) in called_as.unwrap_or(signature).params.iter().enumerate() {
            self.pass_copy(self.read_struct(Some(param), position)?, position)?;
        }
        let mut variadic = 0;
        if signature.variadic_from.is_some() {
            let cells =
                self.passed[signature.params.len()..].iter().flat_map(|bits| bits.to_le_bytes());
            variadic = self.allocate_with(&Vec::from_iter(cells), CELL_BYTES.into())? as u64;
        }
        let (at, fixed_end) = (Value::NONE, self.interpreter.memory.mark());
        self.frames.push(Frame { symbol, function, at, base, mark, fixed_end, variadic });
        let entry = Function::ENTRY;
        self.receive(function.params(entry).iter().copied(), function.first_inst(entry));
        Ok(())
    }

    fn call_host(&mut self, symbol: Symbol) -> Result<(), Stop> {
        let Interpreter { module, memory, hosts, .. } = &mut *self.interpreter;
        let undefined =
            |cause| Stop::Misuse(format!("{:?} {cause}", module.declarations.name(symbol)));
        let host = hosts[symbol].as_mut().ok_or_else(|| undefined("is not bound"))?;
        self.passed = host(memory, &self.passed)?;
        let results = module.declarations.signature_of(symbol).map_or(&[][..], |s| &s.results);
        if results.len() != self.passed.len() {
            return Err(undefined("gave the wrong number of results"));
        }
        self.passed.iter_mut().zip(results).for_each(|(bits, result)| *bits &= result.ty.mask());
        self.complete_call();
        Ok(())
    }

    fn leave(&mut self, frame: Frame<'_>) {
        self.frames.pop();
        self.landed = None;
        self.values.truncate(frame.base);
        self.interpreter.memory.release(frame.mark);
    }

    /// Completes the call that the innermost frame waits on.
    fn complete_call(&mut self) {
        if let Some(&Frame { function, at, .. }) = self.frames.last() {
            self.receive(function.results(at), function.next_inst(at));
        }
    }

    fn allocate(&mut self, size: u64, align: u32) -> Result<u128, Stop> {
        self.burn(size / 256)?;
        let junk = 0xa5 ^ self.interpreter.variation;
        Ok(self.interpreter.memory.allocate(size, align, junk).ok_or(Stop::OutOfMemory)?.into())
    }

    fn compute(
        &mut self,
        frame: Frame<'_>,
        inst: &Inst,
        operands: [u128; 3],
    ) -> Result<u128, Stop> {
        let (function, word) = (frame.function, self.pointer_bytes());
        let memory = &mut self.interpreter.memory;
        Ok(match inst.op {
            Opcode::SymbolAddr => self.interpreter.addresses[inst.symbol()].into(),
            Opcode::SlotAddr => {
                self.values[frame.base + function.value_count() + inst.slot().index()]
            }
            Opcode::StackAlloc => self.allocate(operands[0] as u64, 16)?,
            Opcode::StackSave => memory.mark() as u128,
            Opcode::StackRestore => {
                let own = frame.fixed_end..=memory.mark();
                let mark = usize::try_from(operands[0]).ok().filter(|mark| own.contains(mark));
                memory.release(mark.ok_or(Fault::Misuse("this is no live mark of this call"))?);
                0
            }
            Opcode::Fence | Opcode::CompilerFence | Opcode::Prefetch => 0,
            Opcode::LandingException => self.landed.ok_or(NOT_LANDED)?[0],
            Opcode::LandingSelector => self.landed.ok_or(NOT_LANDED)?[1],
            Opcode::SetLanding => {
                self.landed = Some([operands[0], operands[1]]);
                0
            }
            Opcode::TypeSelector => {
                exceptions::type_selector(inst.symbol(), self.interpreter.variation).into()
            }
            Opcode::ReturnAddress => self.return_address().into(),
            Opcode::FrameAddress => (STACK_TOP
                - 16 * self.frames.len() as u64
                - 16 * u64::from(self.interpreter.variation))
            .into(),
            Opcode::X87 => self.x87(inst.x87_op(), operands).map(|()| 0)?,
            Opcode::VaStart => memory
                .write(operands[0] as u64, word, frame.variadic.into())
                .map(|()| 0)
                .ok_or(OUTSIDE)?,
            Opcode::VaArg | Opcode::VaStruct => self.next_variadic(operands[0] as u64)?,
            Opcode::VaPass => operands[0],
            Opcode::ObjectSize => inst.ty.mask(),
            Opcode::MemCopy | Opcode::MemFill => {
                self.copy_or_fill(inst.op, operands).map(|()| 0)?
            }
            op if matches!(op.effect(), Effect::Read | Effect::Write) => {
                self.access(inst, operands)?
            }
            _ => {
                let ty = inst.args().first().map_or(Type::Void, |&first| function.ty(first));
                let (bits, variation) =
                    (evaluate(inst, ty, &operands)?, self.interpreter.variation);
                match variation {
                    0 => bits,
                    _ if wraps(inst, operands[0], operands[1]) => bits ^ u128::from(variation),
                    _ => self.vary_nans(inst, bits),
                }
            }
        })
    }

    /// An address that differs from call to call of one caller, and is no function's.
    fn return_address(&self) -> u64 {
        let caller = self.frames.iter().rev().nth(1);
        let place = caller.map_or(0, |it| (it.symbol.index() << 12) as u64 + it.at.index() as u64);
        self.interpreter.code_base + 2 * place + 1
    }

    fn x87(&mut self, op: X87Op, [to, x, y]: [u128; 3]) -> Result<(), Fault> {
        let memory = &mut self.interpreter.memory;
        let read = |at: u128| memory.read(at as u64, op.operand_bytes()).ok_or(OUTSIDE);
        let result = x87::evaluate(op, read(x)?, if op.is_binary() { read(y)? } else { 0 });
        memory.write(to as u64, op.result_bytes(), result).ok_or(OUTSIDE)
    }

    fn vary_nans(&self, inst: &Inst, mut bits: u128) -> u128 {
        let variation = u128::from(self.interpreter.variation);
        let Some(ty) = inst.arbitrary_nan_type() else { return bits };
        let infinity = if ty == Type::F32 { 0xff << 23 } else { 0x7ff << 52 };
        for shift in (0..inst.ty.bits()).step_by(ty.bits() as usize) {
            if bits >> shift & ty.mask() >> 1 > infinity {
                bits |= (variation | (variation & 1) << (ty.bits() - 1)) << shift;
            }
        }
        bits
    }

    fn copy_or_fill(&mut self, op: Opcode, operands: [u128; 3]) -> Result<(), Stop> {
        let [to, source, size] = operands.map(|operand| operand as u64);
        let memory = &mut self.interpreter.memory;
        match op {
            _ if size == 0 => {}
            Opcode::MemFill => memory.bytes_mut(to, size).ok_or(OUTSIDE)?.fill(source as u8),
            _ => {
                let bytes = memory.bytes(source, size).ok_or(OUTSIDE)?.to_vec();
                memory.bytes_mut(to, size).ok_or(OUTSIDE)?.copy_from_slice(&bytes);
            }
        }
        self.burn(size / 256)
    }

    fn access(&mut self, inst: &Inst, [base, x, y]: [u128; 3]) -> Result<u128, Fault> {
        let (access, pointer) = (inst.access(), self.interpreter.module.declarations.pointer());
        let address = (base.wrapping_add_signed(access.offset.into()) & pointer.mask()) as u64;
        if !address.is_multiple_of(access.align.into()) {
            return Err(Fault::Misuse("the address is less aligned than the access says"));
        }
        let is_sure_to_fault = self.interpreter.variation == 0 || address < NULL_PAGE_BYTES;
        let fault = access.trap.filter(|_| is_sure_to_fault).map_or(OUTSIDE, Fault::Trap);
        let memory = &mut self.interpreter.memory;
        let old = memory.read(address, access.bytes).ok_or(fault)?;
        let unused = 128 - 8 * u32::from(access.bytes);
        let new = match inst.op {
            Opcode::Load => return Ok(old),
            Opcode::LoadSigned => return Ok(((old << unused) as i128 >> unused) as u128),
            Opcode::AtomicAdd => old.wrapping_add(x),
            Opcode::AtomicSub => old.wrapping_sub(x),
            Opcode::AtomicAnd => old & x,
            Opcode::AtomicOr => old | x,
            Opcode::AtomicXor => old ^ x,
            Opcode::AtomicCas if old << unused == x << unused => y,
            Opcode::AtomicCas => old,
            _ => x,
        };
        memory.write(address, access.bytes, new).ok_or(fault)?;
        Ok(old)
    }
}
