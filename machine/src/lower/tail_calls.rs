//! Tail calls. The callee's arguments take the place of this function's own, since its frame goes.

use farrier_ir::{Convention, Function, Signature, Value};
use farrier_regalloc::{Operand, VReg};

use super::{Address, Lower};
use crate::abi::{Layout, PassMode};
use crate::frame::Area;
use crate::isa::Lowering;
use crate::value_regs::ValueRegs;
use crate::vcode::{Callee, Op};

impl<I: Lowering> Lower<'_, I> {
    /// The callee's stack arguments end where this function's own did, and overwrite them: the
    /// scalars among those were all loaded on entry.
    pub(super) fn tail_call(
        &mut self,
        callee: Callee<VReg>,
        signature: &Signature,
        args: &[Value],
    ) {
        let target = self.isa.convention(signature.convention).tail_target;
        let callee = callee.map(|address| I::as_tail_target(self, address, signature.convention));
        let (layout, site) =
            self.begin_call(callee, signature, args, |at| Operand::read(at).fixed(target));
        let is_other =
            signature.convention == Convention::C && signature != self.function.signature();
        if is_other && !layout.is_in_registers() {
            self.code.lacking = Some("registers for all that such a tail call passes");
            self.buffers.gathered.clear();
            return self.emit_op(Op::Trap(None), &[]);
        }
        let needs = &mut self.code.needs;
        needs.argument_bytes = needs.argument_bytes.max(layout.stack_bytes);
        let start = needs.incoming_bytes as i32 - layout.stack_bytes as i32;
        let incoming = Address::in_frame(Area::Incoming, start);
        if layout.has_only_scalars() {
            self.pass_outgoing(args, &signature.params, &layout.params, &layout, incoming);
        } else {
            self.outgoing_with_copies(args, &layout, incoming);
        }
        if let (Some(pointer), Some((passing, _))) = (self.result_area, &layout.result_area) {
            self.outgoing_regs(ValueRegs::from_iter([pointer]), passing, incoming);
        }
        self.emit_gathered(Op::TailCall(site));
    }

    /// For a `c` callee, whose signature is this function's. A struct may lie where another
    /// argument is about to go, so all are set aside first.
    fn outgoing_with_copies(&mut self, args: &[Value], layout: &Layout, incoming: Address) {
        let params = &self.function.signature().params;
        let copies = Vec::from_iter((0..args.len()).map(|at| self.set_aside(args[at], at, layout)));
        for (at, copy) in copies.into_iter().enumerate() {
            let passing = &layout.params[at];
            match (passing.mode, copy) {
                (PassMode::Struct(index), Some(copy)) => {
                    self.outgoing_struct(copy, &layout.structs[usize::from(index)], incoming)
                }
                (_, Some(copy)) => {
                    let bytes =
                        params[at].aggregate.as_ref().map_or(params[at].ty.bytes(), |it| it.bytes);
                    let own = self.own_copy(at);
                    self.copy_bytes(Address::at(own, 0), self.pointed_at(copy), bytes);
                    self.outgoing_regs(ValueRegs::from_iter([own]), passing, incoming);
                }
                (_, None) => self.pass_outgoing(
                    &args[at..=at],
                    &params[at..=at],
                    &layout.params[at..=at],
                    layout,
                    incoming,
                ),
            }
        }
    }

    /// The address of an argument's bytes where no other overwrites them, unless it is a plain scalar.
    fn set_aside(&mut self, arg: Value, at: usize, layout: &Layout) -> Option<VReg> {
        let Some(aggregate) = &self.function.signature().params[at].aggregate else {
            return (layout.params[at].mode == PassMode::Reference).then(|| self.stored_copy(arg));
        };
        let (pointer, own) = (self.reg(arg), self.function.params(Function::ENTRY)[at]);
        Some(if arg == own { pointer } else { self.padded_copy(pointer, aggregate.bytes) })
    }

    /// The pointer by which this function got a parameter. What it points to outlives the frame.
    fn own_copy(&mut self, at: usize) -> VReg {
        if self.function.signature().params[at].aggregate.is_some() {
            return self.reg(self.function.params(Function::ENTRY)[at]);
        }
        self.reused_copy(at).unwrap_or_else(|| {
            let pointer = self.temp(self.isa.pointer());
            self.reused_copies.push((at, pointer));
            pointer
        })
    }

    #[inline]
    pub(super) fn reused_copy(&self, at: usize) -> Option<VReg> {
        self.reused_copies.iter().find(|copy| copy.0 == at).map(|copy| copy.1)
    }
}
