//! Chooses registers by what is done with a value, whatever its type says.
//!
//! Values that edges connect form a web. A web is free if it is only loaded, stored, passed along
//! and reinterpreted, since any register can do that; none of these quiets a signalling NaN. A free
//! web takes the type on the other side of its bitcast, which then moves nothing. A free `i64` that
//! would take two integer registers takes one float register.

use farrier_ir::{AddressMode, Function, Inst, Opcode, Table, TargetInfo, Type, Value};

use crate::{Context, SelectPass, Selection, define_pass};

define_pass! {
    /// Holds values that are only moved and reinterpreted in the registers that spare a transfer.
    InferClasses {}
    buffers {
        webs: Table<Value, Web>,
        /// The loads, parameters and bitcasts.
        members: Vec<Value>,
    }
}

/// A node of the union-find. The other fields count at a root.
#[derive(Clone, Copy, Debug)]
struct Web {
    link: Value,
    /// The type whose registers hold it; void while that is open.
    held_as: Type,
    /// Whether one of its accesses would be awkward with a float register.
    shuns_floats: bool,
    has_load: bool,
}

impl SelectPass for InferClasses {
    fn run(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        selection: &mut Selection,
    ) -> bool {
        let has_pairs = context.target.pointer() == Type::I32;
        let is_of_interest = |inst: &Inst| match inst.op {
            Opcode::Load => inst.ty == Type::I64 && has_pairs,
            op => op == Opcode::Bitcast,
        };
        if !function.table().iter().any(is_of_interest) {
            return false;
        }
        self.find_webs(function, context, selection);
        let members = std::mem::take(&mut self.members);
        for &cast in members.iter().filter(|&&value| function[value].op == Opcode::Bitcast) {
            self.agree(function, function[cast].arg(0), cast);
        }
        let mut has_found = false;
        for &value in &members {
            let (ty, web) = (function.ty(value), *self.web(value));
            let is_pair = has_pairs && ty == Type::I64 && web.has_load && !web.shuns_floats;
            let held_as =
                if web.held_as == Type::Void && is_pair { Type::F64 } else { web.held_as };
            if held_as != Type::Void && held_as != ty {
                selection.hold_as(value, held_as);
                has_found = true;
            }
        }
        self.members = members;
        has_found
    }
}

impl InferClasses {
    fn root(&mut self, mut value: Value) -> Value {
        while let Some(link) = self.webs[value].link.some() {
            let further = self.webs[link].link.some().unwrap_or(link);
            self.webs[value].link = further;
            value = further;
        }
        value
    }

    fn web(&mut self, value: Value) -> &mut Web {
        let root = self.root(value);
        &mut self.webs[root]
    }

    /// The value must be in its own type's registers.
    fn fix(&mut self, function: &Function, value: Value) {
        self.web(value).held_as = function.ty(value);
    }

    fn find_webs(&mut self, function: &Function, context: &Context<'_>, selection: &Selection) {
        let cfg = context.analyses.cfg(function);
        let open =
            Web { link: Value::NONE, held_as: Type::Void, shuns_floats: false, has_load: false };
        self.webs.reset(function.value_count(), open);
        self.members.clear();
        for edge in cfg.order().iter().flat_map(|&block| function.successors(block)) {
            let params = function.params(function.target(edge));
            for (&param, &arg) in params.iter().zip(function.edge_args(edge)) {
                let (param, arg_root) = (self.root(param), self.root(arg));
                if param != arg_root && function[arg].op != Opcode::Const {
                    self.webs[arg_root].link = param;
                }
            }
        }
        function.params(Function::ENTRY).iter().for_each(|&param| self.fix(function, param));
        for &block in cfg.order() {
            self.members.extend_from_slice(function.params(block));
            for value in function.insts(block) {
                // An address mode that is chosen already suits only the type that it was chosen for.
                let is_open = selection.address(value).is_none();
                self.visit(function, context.target, value, is_open);
            }
        }
    }

    #[inline]
    fn visit(&mut self, function: &Function, target: &dyn TargetInfo, value: Value, is_open: bool) {
        let inst = &function[value];
        let moved = match inst.op {
            Opcode::Bitcast => return self.members.push(value),
            Opcode::Load => Some(value),
            Opcode::Store => Some(inst.arg(1)),
            _ => None,
        };
        let is_whole = |&moved: &Value| {
            let access = inst.access();
            !access.is_ordered() && function.ty(moved).bytes() == access.bytes.into()
        };
        let Some(moved) = moved.filter(is_whole).filter(|_| is_open) else {
            function.args(value).iter().for_each(|&arg| self.fix(function, arg));
            return function.results(value).for_each(|result| self.fix(function, result));
        };
        self.fix(function, inst.arg(0));
        let access = inst.access();
        if access.bytes == 8 && access.align < 4 {
            // A target that needs floats aligned has no offset to spare for one that is not.
            let mode = AddressMode { index: None, offset: 8 };
            self.web(moved).shuns_floats |= !target.has_address_mode(mode, Type::F64, access);
        }
        if moved == value {
            self.web(moved).has_load = true;
            self.members.push(value);
        }
    }

    /// Gives the two sides of a bitcast the same registers, if one of them is still open.
    fn agree(&mut self, function: &Function, x: Value, y: Value) {
        if function[x].op == Opcode::Const {
            return;
        }
        let held_as = match (self.web(x).held_as, self.web(y).held_as) {
            (Type::Void, Type::Void) => function.ty(x),
            (Type::Void, fixed) | (fixed, _) => fixed,
        };
        for side in [x, y] {
            let web = self.web(side);
            if web.held_as == Type::Void {
                web.held_as = held_as;
            }
        }
    }
}
