//! Calls, tail calls, returns and incoming arguments.
//!
//! Each is one machine instruction with fixed operands, so the allocator makes the moves. Values
//! that travel in memory are stored before it or loaded after it, by ordinary instructions.

use std::mem::take;

use farrier_ir::{Convention, Extension, Function, Opcode, Param, Signature, Type, Value};
use farrier_regalloc::{Operand, VReg};
use smallvec::SmallVec;

use super::Lower;
use super::memory::frame_access;
use crate::abi::{Layout, Passing, Place};
use crate::vcode::{CallSite, Op};
use crate::{Address, Area, Callee, Constant, Helper, Lowering, Referent, ValueRegs};

/// Work on an incoming value that must wait for the instruction that defines it.
enum Afterwards {
    Load { to: VReg, ty: Type, offset: u32 },
    ClearUpperHalf { to: VReg, from: VReg },
    Reinterpret { to: (ValueRegs, Type), from: (ValueRegs, Type) },
}

type Pending = SmallVec<[Afterwards; 4]>;

impl<I: Lowering> Lower<'_, I> {
    pub(super) fn receive_arguments(&mut self) {
        let layout = take(&mut self.buffers.own_layout);
        let convention = self.function.signature().convention;
        let mut pending = Pending::new();
        for (&param, passing) in self.function.params(Function::ENTRY).iter().zip(&layout.params) {
            self.receive(param, passing, convention, &mut pending);
        }
        if let (Some(pointer), Some((passing, _))) = (self.result_area, &layout.result_area) {
            self.receive_regs(ValueRegs::from_iter([pointer]), passing, &mut pending);
        }
        self.emit_gathered(Op::Arguments);
        self.finish_receiving(pending, Address::in_frame(Area::Incoming, 0));
        self.buffers.own_layout = layout;
    }

    pub(super) fn lower_return(&mut self, value: Value) {
        let layout = take(&mut self.buffers.own_layout);
        let memory = Address::at(self.result_area.unwrap_or(VReg::NONE), 0);
        let declared = &self.function.signature().results;
        self.send_all(self.function.args(value), declared, &layout.results, memory);
        self.emit_gathered(Op::Return);
        self.buffers.own_layout = layout;
    }

    pub(super) fn lower_call(&mut self, value: Value) {
        let (inst, mut args) = (self.inst(value), self.function.args(value));
        let Some(signature) = self.declarations.callee_signature(inst) else { return };
        let callee = if matches!(inst.op, Opcode::Call | Opcode::TailCall) {
            let referent = Referent::Symbol(inst.symbol());
            let is_near = self.declarations.declaration(inst.symbol()).linkage.is_final();
            if is_near { Callee::Near(referent) } else { Callee::Far(referent) }
        } else {
            let address = self.reg(args[0]);
            args = &args[1..];
            Callee::Indirect(address)
        };
        if inst.op.is_terminator() {
            self.tail_call(callee, signature, args);
        } else {
            self.call(callee, signature, args, self.function.results(value));
        }
    }

    pub(super) fn call_helper(&mut self, helper: Helper, value: Value) {
        let callee = Callee::Near(Referent::Helper(helper));
        self.call(callee, &helper.signature(), self.function.args(value), [value]);
    }

    /// Calls a C function whose parameters and result have the types of these values.
    pub fn call_library(&mut self, name: &'static &str, args: &[Value], result: Option<Value>) {
        let types =
            |values: &[Value]| values.iter().map(|&value| self.ty(value)).collect::<Vec<_>>();
        let signature = Signature::new(Convention::C, types(args), types(result.as_slice()));
        self.call(Callee::Far(Referent::Library(name)), &signature, args, result);
    }

    /// Like [`Self::call_library`], for integers that are in registers but are no values.
    pub fn call_library_with(
        &mut self,
        name: &'static &str,
        args: &[(ValueRegs, Type)],
        result: Option<(ValueRegs, Type)>,
    ) {
        let params = args.iter().map(|arg| arg.1);
        let signature = Signature::new(Convention::C, params, result.map(|result| result.1));
        let callee = Callee::Far(Referent::Library(name));
        let (layout, site) = self.begin_call(callee, &signature, Operand::read);
        for (arg, passing) in args.iter().zip(&layout.params) {
            self.send_regs(arg.0, passing, Address::in_frame(Area::Outgoing, 0));
        }
        let mut pending = Pending::new();
        for ((regs, _), passing) in result.into_iter().zip(&layout.results) {
            regs.iter().for_each(|reg| self.code.vregs[reg.index()].is_used = true);
            self.receive_regs(regs, passing, &mut pending);
        }
        self.finish_call(site, layout, pending, 0);
    }

    fn call(
        &mut self,
        callee: Callee<VReg>,
        signature: &Signature,
        args: &[Value],
        results: impl IntoIterator<Item = Value>,
    ) {
        let (layout, site) = self.begin_call(callee, signature, Operand::read);
        let outgoing = Address::in_frame(Area::Outgoing, 0);
        self.send_all(args, &signature.params, &layout.params, outgoing);
        let mut area = 0;
        if let Some((passing, bytes)) = &layout.result_area {
            area = self.reserve(*bytes, I::STACK_ALIGN);
            let pointer = self.add_constant(Constant::Frame(Area::Slots, area));
            self.send_regs(ValueRegs::from_iter([pointer]), passing, outgoing);
        }
        let mut pending = Pending::new();
        for (result, passing) in results.into_iter().zip(&layout.results) {
            self.receive(result, passing, signature.convention, &mut pending);
        }
        self.finish_call(site, layout, pending, area);
    }

    /// `area` is where, among the slots, the results that fit no register arrive.
    #[inline]
    fn finish_call(&mut self, site: u32, layout: Layout, pending: Pending, area: i32) {
        self.emit_gathered(Op::Call(site));
        self.finish_receiving(pending, Address::in_frame(Area::Slots, area));
        let needs = &mut self.code.needs;
        needs.makes_calls = true;
        needs.outgoing_bytes = needs.outgoing_bytes.max(layout.stack_bytes);
        self.buffers.callee_layout = layout;
    }

    /// The callee's stack arguments end where this function's own did, and overwrite them: those
    /// were all loaded on entry.
    fn tail_call(&mut self, callee: Callee<VReg>, signature: &Signature, args: &[Value]) {
        let target = self.isa.convention(signature.convention).tail_target;
        let (layout, site) =
            self.begin_call(callee, signature, |at| Operand::read(at).fixed(target));
        let needs = &mut self.code.needs;
        needs.tail_call_bytes = needs.tail_call_bytes.max(layout.stack_bytes);
        let start = needs.incoming_bytes as i32 - layout.stack_bytes as i32;
        let incoming = Address::in_frame(Area::Incoming, start);
        self.send_all(args, &signature.params, &layout.params, incoming);
        if let (Some(pointer), Some((passing, _))) = (self.result_area, &layout.result_area) {
            self.send_regs(ValueRegs::from_iter([pointer]), passing, incoming);
        }
        self.emit_gathered(Op::TailCall(site));
        self.buffers.callee_layout = layout;
    }

    #[inline]
    fn begin_call(
        &mut self,
        callee: Callee<VReg>,
        signature: &Signature,
        operand: impl FnOnce(VReg) -> Operand,
    ) -> (Layout, u32) {
        let mut layout = take(&mut self.buffers.callee_layout);
        layout.compute(self.isa, &self.parts, signature);
        let callee = callee.map(|address| self.buffers.gathered.push(operand(address)));
        self.code.calls.push(CallSite { callee, returning: layout.returning(signature) });
        (layout, self.code.calls.len() as u32 - 1)
    }

    fn emit_gathered(&mut self, op: Op<I::Inst>) {
        let mut operands = take(&mut self.buffers.gathered);
        self.emit_op(op, &operands);
        operands.clear();
        self.buffers.gathered = operands;
    }

    #[inline]
    fn send_all(&mut self, values: &[Value], params: &[Param], passings: &[Passing], to: Address) {
        for ((&value, param), passing) in values.iter().zip(params).zip(passings) {
            let mut regs = self.regs(value);
            if param.extension != Extension::None && param.ty.bytes() < 4 {
                let wide = self.temps(Type::I32);
                let signed = param.extension == Extension::Sign;
                I::extend(self, wide.first(), regs.first(), param.ty, signed);
                regs = wide;
            }
            if passing.ty != param.ty {
                let bits = self.temps(passing.ty);
                self.reinterpret((bits, passing.ty), (regs, param.ty));
                regs = bits;
            }
            self.send_regs(regs, passing, to);
        }
    }

    #[inline]
    fn send_regs(&mut self, regs: ValueRegs, passing: &Passing, memory: Address) {
        for (&reg, place) in regs.iter().zip(passing.places) {
            match place {
                Place::Reg(to) => self.buffers.gathered.push(Operand::read(reg).fixed(to)),
                Place::Memory(offset) => {
                    // An integer fills its word, as some ABIs ask.
                    let ty = self.parts.get(passing.ty).ty;
                    let ty = if ty.is_int() { self.isa.pointer() } else { ty };
                    I::store(self, reg, ty, memory.plus(offset), frame_access::<I>(ty).aligned(4));
                }
            }
        }
    }

    #[inline]
    fn receive(&mut self, value: Value, passing: &Passing, how: Convention, pending: &mut Pending) {
        if !self.is_needed(value) {
            return;
        }
        let (regs, ty) = (self.regs(value), self.function.ty(value));
        let is_dirty = self.isa.convention(how).leaves_upper_half
            && self.parts.get(ty).ty == Type::I32
            && matches!(passing.places[0], Place::Reg(_));
        if !is_dirty && passing.ty == ty {
            return self.receive_regs(regs, passing, pending);
        }
        let raw = self.temps(passing.ty);
        raw.iter().for_each(|reg| self.code.vregs[reg.index()].is_used = true);
        self.receive_regs(raw, passing, pending);
        pending.push(if is_dirty {
            Afterwards::ClearUpperHalf { to: regs.first(), from: raw.first() }
        } else {
            Afterwards::Reinterpret { to: (regs, ty), from: (raw, passing.ty) }
        });
    }

    #[inline]
    fn receive_regs(&mut self, regs: ValueRegs, passing: &Passing, pending: &mut Pending) {
        let ty = self.parts.get(passing.ty).ty;
        for (&to, place) in regs.iter().zip(passing.places) {
            match place {
                _ if !self.is_used(to) => {}
                Place::Reg(from) => self.buffers.gathered.push(Operand::write(to).fixed(from)),
                Place::Memory(offset) => pending.push(Afterwards::Load { to, ty, offset }),
            }
        }
    }

    #[inline]
    fn finish_receiving(&mut self, pending: Pending, memory: Address) {
        for work in pending {
            match work {
                Afterwards::Load { to, ty, offset } => {
                    let access = frame_access::<I>(ty).aligned(4);
                    I::load(self, to, ty, false, memory.plus(offset), access);
                }
                Afterwards::ClearUpperHalf { to, from } => {
                    I::extend(self, to, from, Type::I32, false)
                }
                Afterwards::Reinterpret { to, from } => self.reinterpret(to, from),
            }
        }
    }
}
