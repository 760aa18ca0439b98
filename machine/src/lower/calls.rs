//! Calls, returns and incoming arguments.
//!
//! Each is one machine instruction with fixed operands, so the allocator makes the moves. Values
//! that travel in memory are stored before it or loaded after it, by ordinary instructions.

use std::mem::take;
use std::sync::Arc;

use farrier_ir::{Convention, Function, Linkage, Opcode, Param, Signature, Type, Value};
use farrier_regalloc::{Operand, VReg};
use smallvec::SmallVec;

use super::passing::{Deferred, Pending};
use super::{Address, Lower};
use crate::abi::{Layout, PassMode};
use crate::code::RelocTarget;
use crate::frame::Area;
use crate::isa::Lowering;
use crate::legalise::Helper;
use crate::system::System;
use crate::value_regs::ValueRegs;
use crate::vcode::{CallSite, Callee, Constant, Op};

impl<I: Lowering> Lower<'_, I> {
    pub(super) fn incoming_arguments(&mut self) {
        let layout = self.layout;
        let mut pending = Pending::new();
        for (at, (&param, passing)) in
            self.function.params(Function::ENTRY).iter().zip(&layout.params).enumerate()
        {
            match self.reused_copy(at) {
                Some(pointer) => self.incoming_by_reference(param, pointer, passing, &mut pending),
                None => self.incoming_value(param, passing, layout, &mut pending),
            }
        }
        if let (Some(pointer), Some((passing, _))) = (self.result_area, &layout.result_area) {
            self.incoming_regs(ValueRegs::from_iter([pointer]), passing, &mut pending);
        }
        self.save_variadic_registers(layout, &mut pending);
        self.incoming_return_address(&mut pending);
        self.emit_gathered(Op::Arguments);
        let declared = &self.function.signature().params;
        for (&param, declared) in self.function.params(Function::ENTRY).iter().zip(declared) {
            self.place_if_overaligned(param, declared);
        }
        self.finish_incoming(pending, Address::in_frame(Area::Incoming, 0));
    }

    fn incoming_return_address(&mut self, pending: &mut Pending) {
        let (Some(to), ty) = (self.return_address, self.isa.pointer()) else { return };
        if let Some(link) = I::LINK {
            self.code.needs.reloads_link = I::CANARY_TAKES_LINK;
            return self.buffers.gathered.push(Operand::write(to).fixed(link));
        }
        // It has moved down if the room for arguments has grown.
        let needs = &self.code.needs;
        let depth = needs.argument_bytes.saturating_sub(needs.incoming_bytes) + ty.bytes();
        pending.push(Deferred::Load { to, ty, offset: depth.wrapping_neg() });
    }

    #[inline(never)]
    pub(super) fn lower_return(&mut self, value: Value) {
        let layout = self.layout;
        let (values, declared) = (self.function.args(value), &self.function.signature().results);
        let area = self.result_area.unwrap_or(VReg::NONE);
        if layout.results.first().is_some_and(|passing| passing.mode == PassMode::Reference) {
            match &declared[0].aggregate {
                Some(aggregate) => {
                    let from = self.reg(values[0]);
                    self.copy_bytes(Address::at(area, 0), self.pointed_at(from), aggregate.bytes);
                }
                None => self.store_whole(values[0], Address::at(area, 0)),
            }
            if self.isa.c_rules().returns_result_pointer {
                self.give_back(area);
            }
        } else if let Some(at) = layout.returned_param {
            let pointer = self.reg(self.function.params(Function::ENTRY)[at]);
            self.give_back(pointer);
        } else {
            self.pass_outgoing(values, declared, &layout.results, layout, Address::at(area, 0));
        }
        self.emit_gathered(Op::Return);
    }

    fn give_back(&mut self, result_pointer: VReg) {
        let first = self.isa.convention(Convention::C).results.integers[0];
        self.buffers.gathered.push(Operand::read(result_pointer).fixed(first));
    }

    #[inline(never)]
    pub(super) fn lower_call(&mut self, value: Value) {
        let (inst, mut args) = (self.inst(value), self.function.args(value));
        let Some(signature) = self.declarations.callee_signature(inst) else { return };
        let callee = if matches!(inst.op, Opcode::Call | Opcode::TailCall) {
            self.direct(inst.symbol())
        } else {
            let address = args[0];
            args = &args[1..];
            self.indirect(address)
        };
        if inst.op.is_terminator() {
            self.tail_call(callee, signature, args);
        } else {
            signature.results.first().inspect(|first| self.place_if_overaligned(value, first));
            self.call(callee, signature, args, self.function.results(value));
        }
    }

    /// A module's own copy or fill may well be written with the operation that would call it, and
    /// the C library's may call one another.
    pub(super) fn lower_bulk_memory(&mut self, value: Value, name: &'static &str) {
        let (inst, declarations) = (self.inst(value), self.declarations);
        let by_library = *self.copies_by_library.get_or_insert_with(|| {
            let own =
                ["memcpy", "memmove", "memset"].into_iter().filter_map(|it| declarations.find(it));
            own.map(|it| declarations.declaration(it).linkage)
                .all(|it| matches!(it, Linkage::Import | Linkage::Local))
        });
        if by_library {
            self.call_library(name, inst.args(), None);
        } else {
            self.call_helper(Helper::of(self.function, inst), value);
        }
    }

    fn indirect(&mut self, address: Value) -> Callee<VReg> {
        let inst = self.inst(address);
        if inst.op == Opcode::SymbolAddr && self.declarations.signature_of(inst.symbol()).is_some()
        {
            return self.direct(inst.symbol());
        }
        Callee::Indirect(self.reg(address))
    }

    /// Calls the C function that does an operation on `f32`, or the one for `f64`.
    pub(super) fn call_maths(&mut self, value: Value, [single, double]: [&'static &str; 2]) {
        let inst = self.inst(value);
        let name = if inst.ty == Type::F32 { single } else { double };
        if self.isa.system() == System::Bare && self.declarations.find(name).is_none() {
            self.code.lacking = Some(match inst.op {
                Opcode::Fma => "maths library: for `fma`, the module must declare `fma` or `fmaf`",
                _ => "maths library: for `frem`, the module must declare `fmod` or `fmodf`",
            });
        }
        self.call_library(name, inst.args(), Some(value));
    }

    pub(super) fn call_helper(&mut self, helper: Helper, value: Value) {
        let callee = Callee::Near(RelocTarget::Helper(helper));
        self.call(callee, &helper.signature(), self.function.args(value), [value]);
    }

    /// Calls a C function whose parameters and result have the types of these values.
    pub(super) fn call_library(
        &mut self,
        name: &'static &str,
        args: &[Value],
        result: Option<Value>,
    ) {
        let mut held = |&value: &Value| (self.regs(value), self.ty(value));
        let args: SmallVec<[_; 3]> = args.iter().map(&mut held).collect();
        let result = result.as_ref().map(held);
        self.call_library_with(name, &args, result);
    }

    /// Calls a library function with integers that are in registers but are no values.
    pub fn call_library_with(
        &mut self,
        name: &'static &str,
        args: &[(ValueRegs, Type)],
        result: Option<(ValueRegs, Type)>,
    ) {
        let params = args.iter().map(|arg| arg.1);
        let signature = Signature::new(Convention::C, params, result.map(|result| result.1));
        self.call_with(Callee::Far(RelocTarget::Library(name)), &signature, args, result);
    }

    /// Copies memory by a loop: to, from, count. It may come amid the arguments of another call.
    pub fn call_copy_helper(&mut self, args: [VReg; 3]) {
        let (word, outer) = (self.isa.pointer(), take(&mut self.buffers.gathered));
        let (helper, args) =
            (Helper::copy(word), args.map(|reg| (ValueRegs::from_iter([reg]), word)));
        self.call_with(Callee::Near(RelocTarget::Helper(helper)), &helper.signature(), &args, None);
        self.buffers.gathered = outer;
    }

    fn call_with(
        &mut self,
        callee: Callee<VReg>,
        signature: &Signature,
        args: &[(ValueRegs, Type)],
        result: Option<(ValueRegs, Type)>,
    ) {
        let (layout, site) = self.begin_call(callee, signature, &[], Operand::read);
        for (arg, passing) in args.iter().zip(&layout.params) {
            self.outgoing_regs(arg.0, passing, Address::in_frame(Area::Outgoing, 0));
        }
        let mut pending = Pending::new();
        for ((regs, _), passing) in result.into_iter().zip(&layout.results) {
            self.mark_used(&regs);
            self.incoming_regs(regs, passing, &mut pending);
        }
        self.finish_call(site, &layout, pending, 0);
    }

    fn call(
        &mut self,
        callee: Callee<VReg>,
        signature: &Signature,
        args: &[Value],
        results: impl IntoIterator<Item = Value>,
    ) {
        let (layout, site) = self.begin_call(callee, signature, args, Operand::read);
        let old_stack = (layout.stack_align > I::STACK_ALIGN).then(|| {
            self.code.needs.has_frame_pointer = true;
            I::align_stack(self, layout.stack_align)
        });
        let outgoing = Address::in_frame(Area::Outgoing, 0);
        self.pass_outgoing(args, &signature.params, &layout.params, &layout, outgoing);
        if let Some(count) = signature.variadic_from.and_then(|_| self.isa.c_rules().float_count) {
            let used = self.constant(Type::I32, layout.taken.floats.into());
            self.buffers.gathered.push(Operand::read(used).fixed(count));
        }
        let (mut pending, mut pointer, mut area) = (Pending::new(), None, 0);
        for (result, passing) in results.into_iter().zip(&layout.results) {
            match passing.mode {
                PassMode::Reference if signature.results[0].aggregate.is_some() => {
                    pointer = Some(self.reg(result));
                }
                PassMode::Reference => {
                    let room = self.room_for_results(self.function.ty(result).bytes());
                    let room =
                        *pointer.insert(self.add_constant(Constant::Frame(Area::Slots, room)));
                    pending.push(Deferred::Dereference { to: result, pointer: room });
                }
                _ => self.incoming_value(result, passing, &layout, &mut pending),
            }
        }
        if let Some((passing, bytes)) = &layout.result_area {
            let pointer = pointer.unwrap_or_else(|| {
                area = self.room_for_results(*bytes);
                self.add_constant(Constant::Frame(Area::Slots, area))
            });
            self.outgoing_regs(ValueRegs::from_iter([pointer]), passing, outgoing);
        }
        self.finish_call(site, &layout, pending, area);
        // The tail calls of a `fast` callee move the return address, above which SEH ends its frame.
        let loses_stack = self.isa.system().unwinds_by_prologues()
            && signature.convention == Convention::Fast
            && !matches!(callee, Callee::Near(RelocTarget::Helper(_)));
        self.code.needs.has_frame_record |= loses_stack;
        if self.function.unwind_check(self.current).is_some() {
            if loses_stack {
                self.code.needs.has_frame_pointer = true;
                self.landed();
            }
            let site = &mut self.code.calls[site as usize];
            (site.is_checked, site.realigns_stack) = (true, old_stack.is_some());
            site.saves_stack = loses_stack;
        }
        old_stack.into_iter().for_each(|old| I::restore_stack(self, old));
    }

    /// They are loaded right after the call, so all calls share the room.
    fn room_for_results(&mut self, bytes: u32) -> i32 {
        if let Some((room, offset)) = self.arriving_results
            && room >= bytes
        {
            return offset;
        }
        let room = bytes.next_power_of_two();
        let offset = self.reserve(room, I::STACK_ALIGN);
        self.arriving_results = Some((room, offset));
        offset
    }

    /// `area` is where, among the slots, the results that fit no register arrive.
    #[inline]
    fn finish_call(&mut self, site: u32, layout: &Layout, pending: Pending, area: i32) {
        self.emit_gathered(Op::Call(site));
        if !pending.is_empty() {
            self.finish_incoming(pending, Address::in_frame(Area::Slots, area));
        }
        let needs = &mut self.code.needs;
        needs.makes_calls = true;
        // ARM's unwinder resumes by the rule of the call that threw, so one rule must hold throughout.
        needs.has_frame_pointer |= I::HAS_ARM_EXCEPTIONS
            && layout.return_info.pops > 0
            && self.function.personality().is_some();
        needs.outgoing_bytes = needs.outgoing_bytes.max(layout.stack_bytes);
    }

    #[inline]
    pub(super) fn begin_call(
        &mut self,
        callee: Callee<VReg>,
        signature: &Signature,
        args: &[Value],
        operand: impl FnOnce(VReg) -> Operand,
    ) -> (Arc<Layout>, u32) {
        let layout = match args.get(signature.params.len()..) {
            Some(further @ [_, ..]) => {
                let mut whole = signature.clone();
                whole.params.extend(further.iter().map(|&arg| Param::from(self.function.ty(arg))));
                self.buffers.layouts.get(self.isa, &self.parts, &whole)
            }
            _ => self.buffers.layouts.get(self.isa, &self.parts, signature),
        };
        if layout.lacking.is_some() {
            self.code.lacking = layout.lacking;
        }
        let callee = callee.map(|address| self.buffers.gathered.push(operand(address)));
        self.code.calls.push(CallSite::new(callee, layout.return_info));
        (layout, self.code.calls.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn emit_gathered(&mut self, op: Op<I::Inst>) {
        let mut operands = take(&mut self.buffers.gathered);
        self.emit_op(op, &operands);
        operands.clear();
        self.buffers.gathered = operands;
    }
}
