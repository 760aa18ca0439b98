//! Addresses, accesses and the stack.

use farrier_ir::{Access, AccessKind, Entity, MemoryOrder, Opcode, Type, Value};

use super::{Body, Name, Operand, compute, define, emit, list, number, scalar};

/// LLVM has no order that acquires for a store, or that releases for a load.
fn order(order: MemoryOrder, reads: bool, writes: bool) -> &'static str {
    match (reads && order.acquires(), writes && order.releases()) {
        _ if order == MemoryOrder::SeqCst => "seq_cst",
        (true, true) => "acq_rel",
        (true, false) => "acquire",
        (false, true) => "release",
        (false, false) => "monotonic",
    }
}

impl<'a> Body<'a> {
    pub(super) fn slots(&mut self) {
        for (at, slot) in self.function.slots().entries().iter().enumerate() {
            emit!(self, "%s{at} = alloca [{} x i8], align {}", slot.bytes, slot.align);
        }
    }

    /// The slot or the symbol whose address this is.
    fn object(&self, address: Value) -> Option<Name<'a>> {
        let inst = self.function[address];
        match inst.op {
            Opcode::SlotAddr => Some(Name::Local('s', inst.slot().index())),
            Opcode::SymbolAddr => Some(Name::Global(self.declarations.name(inst.symbol()))),
            _ => None,
        }
    }

    /// An address as a pointer. An object with an offset, which may be scaled, is an element of it.
    pub(super) fn pointer(&mut self, address: Value) -> Operand<'a> {
        let (function, sum) = (self.function, self.function[address]);
        if let Some(name) = self.object(address) {
            return Operand { ty: "ptr", name };
        }
        let Some(object) = (sum.op == Opcode::Iadd).then(|| self.object(sum.arg(0))).flatten()
        else {
            let address = self.operand(address);
            return compute!(self, "ptr", "inttoptr {address} to ptr");
        };
        let offset = function[sum.arg(1)];
        let (index, stride) = match offset.args().get(1).and_then(|&it| function.as_constant(it)) {
            Some(count @ ..8) if offset.op == Opcode::Shl => (offset.arg(0), 1 << count),
            _ => (sum.arg(1), 1),
        };
        let index = self.operand(index);
        compute!(self, "ptr", "getelementptr [{stride} x i8], ptr {object}, {index}")
    }

    fn define_address(&mut self, value: Value, pointer: Name<'_>) {
        let result = self.operand(value);
        define!(self, result, "ptrtoint ptr {pointer} to {}", result.ty);
    }

    /// Defines an address that an instruction gives as a pointer.
    fn compute_address(&mut self, value: Value, instruction: &str) {
        let pointer = compute!(self, "ptr", "{instruction}");
        self.define_address(value, pointer.name);
    }

    fn call_for_address(&mut self, value: Value, name: &str, args: &[Operand<'_>]) {
        let call = self.intrinsic("ptr", name, args);
        self.compute_address(value, &call);
    }

    fn call_for_effect(&mut self, name: &str, args: &[Operand<'_>]) {
        let call = self.intrinsic("void", name, args);
        emit!(self, "{call}");
    }

    pub(super) fn memory(&mut self, value: Value) {
        if let Some(object) = self.object(value) {
            return self.define_address(value, object);
        }
        let (inst, word) = (self.function[value], self.declarations.pointer());
        let (zero, no) = (number("i32", 0), number("i1", 0));
        match inst.op {
            Opcode::ReturnAddress => self.call_for_address(value, "returnaddress", &[zero]),
            Opcode::FrameAddress => self.call_for_address(value, "frameaddress.p0", &[zero]),
            Opcode::StackSave => self.call_for_address(value, "stacksave.p0", &[]),
            Opcode::StackAlloc => {
                let size = self.operand(inst.arg(0));
                self.compute_address(value, &format!("alloca i8, {size}, align 16"));
            }
            Opcode::StackRestore => {
                let mark = self.pointer(inst.arg(0));
                self.call_for_effect("stackrestore.p0", &[mark]);
            }
            Opcode::Prefetch => {
                let args = [self.pointer(inst.arg(0)), zero, number("i32", 3), number("i32", 1)];
                self.call_for_effect("prefetch.p0", &args);
            }
            Opcode::MemCopy => {
                let [to, from] = [0, 1].map(|at| self.pointer(inst.arg(at)));
                let args = [to, from, self.operand(inst.arg(2)), no];
                self.call_for_effect(&format!("memmove.p0.p0.{word}"), &args);
            }
            Opcode::MemFill => {
                let (to, byte) = (self.pointer(inst.arg(0)), self.resized(inst.arg(1), Type::I8));
                let args = [to, byte, self.operand(inst.arg(2)), no];
                self.call_for_effect(&format!("memset.p0.{word}"), &args);
            }
            Opcode::Fence if inst.order() == MemoryOrder::Relaxed => {}
            Opcode::Fence => emit!(self, "fence {}", order(inst.order(), true, true)),
            Opcode::CompilerFence => emit!(self, "fence syncscope(\"singlethread\") seq_cst"),
            _ => self.access(value),
        }
    }

    fn access(&mut self, value: Value) {
        let (inst, op) = (self.function[value], self.function[value].op);
        let Access { offset, bytes, align, kind, order: wanted, .. } = inst.access();
        let mut at = self.pointer(inst.arg(0));
        if offset != 0 {
            at = compute!(self, "ptr", "getelementptr i8, {at}, i32 {offset}");
        }
        let whole = if op == Opcode::Store { self.function.ty(inst.arg(1)) } else { inst.ty };
        let part = Type::int_of_bytes(bytes.into()).filter(|_| whole.is_int()).unwrap_or(whole);
        let args = Vec::from_iter(inst.args()[1..].iter().map(|&arg| self.resized(arg, part)));
        let (kind, order) = match kind {
            AccessKind::Atomic => {
                ("atomic ", order(wanted, op != Opcode::Store, op != Opcode::Load))
            }
            AccessKind::Volatile => ("volatile ", ""),
            _ => ("", ""),
        };
        let ty = scalar(part);
        let old = match op {
            Opcode::Store => {
                return emit!(self, "store {kind}{}, {at} {order}, align {align}", args[0]);
            }
            Opcode::Load | Opcode::LoadSigned => {
                format!("load {kind}{ty}, {at} {order}, align {align}")
            }
            Opcode::AtomicCas => {
                let pair = compute!(self, "", "cmpxchg {at}, {} {order} monotonic", list(args));
                format!("extractvalue {{ {ty}, i1 }} {}, 0", pair.name)
            }
            _ => {
                let update =
                    op.info().name.strip_prefix("atomic_").expect("it is a generated access");
                format!("atomicrmw {} {at}, {} {order}", update.replace("swap", "xchg"), args[0])
            }
        };
        let result = self.operand(value);
        if part == whole {
            return define!(self, result, "{old}");
        }
        let (old, cast) =
            (compute!(self, ty, "{old}"), if op == Opcode::LoadSigned { "sext" } else { "zext" });
        define!(self, result, "{cast} {old} to {}", result.ty);
    }
}
