//! Chooses registers by what is done with a value, whatever its type says.
//!
//! Values that edges connect form a web. A web is free if it is only loaded, stored, passed along
//! and reinterpreted, since any register can do that; none of these quiets a signalling NaN. A free
//! web takes the type on the other side of its bitcast, which then moves nothing. A free `i64` that
//! would take two integer registers takes one float register.
//!
//! Only the moves are visited, and only those of the types in question. A value has some other use
//! if they do not add up to its count of uses.

use farrier_ir::Opcode::{Bitcast, Const, Load, Store};
use farrier_ir::{AddressMode, Cfg, Function, Table, Type, Value};

use crate::define_pass;
use crate::pass::{Context, SelectPass};
use crate::selection::Selection;

define_pass! {
    /// Holds values that are only moved and reinterpreted in the registers that spare a transfer.
    InferClasses {}
    buffers {
        /// Between functions, every entry is [`Node::UNSEEN`].
        nodes: Table<Value, Node>,
        /// The values that some move defines or uses.
        members: Vec<Value>,
        casts: Vec<Value>,
    }
}

/// A node of the union-find.
#[derive(Clone, Copy, Debug)]
struct Node {
    link: Value,
    is_member: bool,
    /// Whether a move defines the value, and how many use it.
    is_moved_into: bool,
    moves: u32,
    /// This and the rest are of the whole web, and count at its root. The type whose registers hold
    /// it; void while that is open.
    held_as: Type,
    /// Whether one of its accesses is aligned too little for a float register.
    is_misaligned: bool,
    has_load: bool,
}

impl Node {
    const UNSEEN: Self = Self {
        link: Value::NONE,
        is_member: false,
        is_moved_into: false,
        moves: 0,
        held_as: Type::Void,
        is_misaligned: false,
        has_load: false,
    };
}

/// A type as a member of a set.
#[inline]
fn bit(ty: Type) -> u32 {
    1 << ty as u8
}

impl SelectPass for InferClasses {
    fn run(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        selection: &mut Selection,
    ) -> bool {
        // First, since `uses` would otherwise make an order of its own.
        let cfg = context.analyses.cfg(function);
        let index = context.analyses.opcode_index(function);
        let uses = context.analyses.uses(function);
        // What has a use stands in a reachable block.
        self.casts.clear();
        self.casts.extend(index.values([Bitcast]).filter(|&cast| uses.count(cast) != 0));
        let sides = self.casts.iter().flat_map(|&cast| [cast, function[cast].arg(0)]);
        let mut types = sides.fold(0, |types, side| types | bit(function.ty(side)));
        let has_pairs = context.target.pointer() == Type::I32;
        if has_pairs && index.values([Load]).any(|load| function.ty(load) == Type::I64) {
            types |= bit(Type::I64);
        }
        if types == 0 {
            return false;
        }

        self.nodes.grow(function.value_count(), Node::UNSEEN);
        self.join_edges(function, cfg, types);
        self.note_accesses(function, context, selection, types);
        let casts = std::mem::take(&mut self.casts);
        for &cast in &casts {
            self.member(cast).is_moved_into = true;
            self.member(function[cast].arg(0)).moves += 1;
        }
        let mut members = std::mem::take(&mut self.members);
        for &value in &members {
            let Node { is_moved_into, moves, .. } = self.nodes[value];
            if !is_moved_into || moves != uses.count(value) {
                self.web(value).held_as = function.ty(value);
            }
        }
        casts.iter().for_each(|&cast| self.agree(function, function[cast].arg(0), cast));

        let mut has_found = false;
        for &value in &members {
            let (ty, web) = (function.ty(value), *self.web(value));
            let is_pair = has_pairs && ty == Type::I64 && web.has_load && !web.is_misaligned;
            let held_as =
                if web.held_as == Type::Void && is_pair { Type::F64 } else { web.held_as };
            if held_as != Type::Void && held_as != ty {
                selection.hold_as(value, held_as);
                has_found = true;
            }
        }
        members.drain(..).for_each(|value| self.nodes[value] = Node::UNSEEN);
        (self.casts, self.members) = (casts, members);
        has_found
    }
}

impl InferClasses {
    #[inline]
    fn member(&mut self, value: Value) -> &mut Node {
        let node = &mut self.nodes[value];
        if !std::mem::replace(&mut node.is_member, true) {
            self.members.push(value);
        }
        node
    }

    fn root(&mut self, mut value: Value) -> Value {
        while let Some(link) = self.nodes[value].link.some() {
            let further = self.nodes[link].link.some().unwrap_or(link);
            self.nodes[value].link = further;
            value = further;
        }
        value
    }

    fn web(&mut self, value: Value) -> &mut Node {
        let root = self.root(value);
        &mut self.nodes[root]
    }

    /// Puts each parameter of these types in one web with its arguments. Constants suit any web.
    fn join_edges(&mut self, function: &Function, cfg: &Cfg, types: u32) {
        for &block in &cfg.order()[1..] {
            for (position, &param) in function.params(block).iter().enumerate() {
                if types & bit(function.ty(param)) == 0 {
                    continue;
                }
                self.member(param).is_moved_into = true;
                let root = self.root(param);
                for predecessor in cfg.predecessors(block) {
                    let arg = function.edge_args(predecessor.edge)[position];
                    if function[arg].op != Const {
                        self.member(arg).moves += 1;
                        let other = self.root(arg);
                        if other != root {
                            self.nodes[other].link = root;
                        }
                    }
                }
            }
        }
    }

    /// Notes the loads and stores that move a whole value of these types.
    fn note_accesses(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        selection: &Selection,
        types: u32,
    ) {
        let cfg = context.analyses.cfg(function);
        for value in context.analyses.opcode_index(function).values([Load, Store]) {
            let inst = &function[value];
            let is_reachable = function.block_of(value).is_some_and(|it| cfg.is_reachable(it));
            if !is_reachable {
                continue;
            }
            let moved = if inst.op == Load { value } else { inst.arg(1) };
            let (ty, access) = (function.ty(moved), inst.access());
            // An address mode that is chosen already suits only the type that it was chosen for.
            if types & bit(ty) == 0
                || access.is_ordered()
                || ty.bytes() != access.bytes.into()
                || selection.address(value).is_some()
            {
                continue;
            }
            if inst.op == Load {
                self.member(moved).is_moved_into = true;
                self.web(moved).has_load = true;
            } else {
                self.member(moved).moves += 1;
            }
            if access.bytes == 8 && access.align < 4 {
                // A target that needs floats aligned has no offset to spare for one that is not.
                let mode = AddressMode { index: None, offset: 8 };
                let is_misaligned = !context.target.has_address_mode(mode, Type::F64, access);
                self.web(moved).is_misaligned |= is_misaligned;
            }
        }
    }

    /// Gives the two sides of a bitcast the same registers, if one of them is still open.
    fn agree(&mut self, function: &Function, x: Value, y: Value) {
        if function[x].op == Const {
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
