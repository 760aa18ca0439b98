//! Blocks, phis and calls.

use farrier_ir::{Block, Edge, Effect, Entity, Function, Opcode, Predecessor, Value};

use super::{Body, Name, compute, define, emit, list, result_type};

impl Body<'_> {
    pub(super) fn block(&mut self, block: Block) {
        let function = self.function;
        *self.text += &format!("b{}:\n", block.index());
        if block == Function::ENTRY {
            self.slots()
        } else {
            self.phis(block)
        }
        for value in function.insts(block) {
            let op = function[value].op;
            match op.effect() {
                _ if op.has_list() && op != Opcode::Return => self.call(value),
                Effect::Terminator => self.terminator(value),
                Effect::Pure | Effect::MayTrap if !op.info().operands.is_empty() => {
                    self.arithmetic(value)
                }
                _ => self.memory(value),
            }
        }
    }

    fn phis(&mut self, block: Block) {
        for (position, &param) in self.function.params(block).iter().enumerate() {
            let input = |&Predecessor { block, edge, .. }: &Predecessor| {
                let value = self.operand(self.function.edge_args(edge)[position]).name;
                let from = self.own_block(block, edge).unwrap_or(label(block));
                format!("[ {value}, {from} ]")
            };
            let inputs = list(self.cfg.predecessors(block).iter().map(input));
            let result = self.operand(param);
            define!(self, result, "phi {} {inputs}", result.ty);
        }
    }

    /// A phi tells blocks apart and not edges, so an edge that may have a twin gets a block.
    fn own_block(&self, from: Block, edge: Edge) -> Option<Name<'static>> {
        let (function, to) = (self.function, self.function.target(edge));
        let terminator = function.last_inst(from)?;
        let may_have_twin = function[terminator].op == Opcode::Switch
            || function.edges(terminator).any(|it| it != edge && function.target(it) == to);
        (may_have_twin && !function.params(to).is_empty()).then(|| Name::Local('e', edge.index()))
    }

    fn terminator(&mut self, value: Value) {
        let (function, inst) = (self.function, self.function[value]);
        let from = function.block_of(value).expect("it stands in a block");
        let labels = Vec::from_iter(
            function
                .edges(value)
                .map(|edge| self.own_block(from, edge).unwrap_or(label(function.target(edge)))),
        );
        match inst.op {
            Opcode::Jump => emit!(self, "br label {}", labels[0]),
            Opcode::Branch => {
                let condition = self.condition(inst.arg(0));
                emit!(self, "br {condition}, label {}, label {}", labels[0], labels[1]);
            }
            Opcode::Switch => {
                let (x, ty) = (self.operand(inst.arg(0)), function.ty(inst.arg(0)));
                emit!(self, "switch {x}, label {} [", labels[0]);
                for case in function.cases(value) {
                    let (key, to) = (ty.signed(case.value.into()), labels[case.edge as usize]);
                    emit!(self, "  {} {key}, label {to}", x.ty);
                }
                emit!(self, "]");
            }
            Opcode::Return => self.ret(function.args(value)),
            Opcode::Unreachable => emit!(self, "unreachable"),
            op => panic!("a profile for LLVM has no `{op}`"),
        }
        for edge in function.edges(value) {
            if let Some(Name::Local(letter, number)) = self.own_block(from, edge) {
                *self.text += &format!("{letter}{number}:\n");
                emit!(self, "br label {}", label(function.target(edge)));
            }
        }
    }

    fn ret(&mut self, values: &[Value]) {
        let ty = result_type(&self.function.signature().results);
        let mut whole = String::from(if values.is_empty() { "" } else { "poison" });
        for (position, &value) in values.iter().enumerate() {
            let part = self.operand(value);
            whole = match values.len() {
                1 => part,
                _ => compute!(self, "", "insertvalue {ty} {whole}, {part}, {position}"),
            }
            .name
            .to_string();
        }
        emit!(self, "ret {ty} {whole}");
    }

    fn call(&mut self, value: Value) {
        let (function, inst) = (self.function, self.function[value]);
        let signature = self.declarations.callee_signature(&inst).expect("it is a call");
        let (callee, args) = match (inst.op, function.args(value)) {
            (Opcode::CallIndirect | Opcode::TailCallIndirect, [address, args @ ..]) => {
                (self.pointer(*address).name, args)
            }
            (_, args) => (Name::Global(self.declarations.name(inst.symbol())), args),
        };
        let (ty, is_tail) = (result_type(&signature.results), inst.op.is_terminator());
        let (args, kind) =
            (self.arguments(&signature.params, args), if is_tail { "musttail " } else { "" });
        let call = format!("{kind}call {ty} {callee}({args})");
        match signature.results.len() {
            0 if is_tail => emit!(self, "{call}\n  ret void"),
            0 => emit!(self, "{call}"),
            1 if !is_tail => define!(self, self.operand(value), "{call}"),
            _ => {
                let whole = compute!(self, "", "{call}").name;
                if is_tail {
                    return emit!(self, "ret {ty} {whole}");
                }
                for (position, result) in function.results(value).enumerate() {
                    define!(self, self.operand(result), "extractvalue {ty} {whole}, {position}");
                }
            }
        }
    }
}

fn label(block: Block) -> Name<'static> {
    Name::Local('b', block.index())
}
