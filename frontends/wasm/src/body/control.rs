//! Structured control flow, with as few blocks as can be known in one pass.
//!
//! A construct gets a block for its label only when something branches to it, and a block that
//! would hold nothing but a jump is bypassed. Blocks are filled in the order of the source.

use farrier_ir::{Block, Case, Edge, Inst, InstBuilder, Opcode, Type, Value};
use wasmparser::{BlockType, BrTable, ValType};

use super::Translator;
use super::stretches::Stretch;
use crate::trap::Trap;

const NO_EDGE: u32 = u32::MAX;

/// An open `block`, `loop` or `if`, or the body itself.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    ty: BlockType,
    /// For a loop, where the loop around it starts.
    outer_loop: Option<Stretch>,
    /// Where a branch to it goes, if there has been one.
    label: Block,
    /// Where the first such branch is, or the `if` itself.
    first_source: Stretch,
    /// The number of values that such a branch carries.
    arity: u32,
    /// The operands that lie below it.
    height: u32,
    /// The edge of an `if` whose condition is false, until its target is known. Meanwhile a copy of
    /// the parameters lies on the stack at `height`.
    otherwise: Edge,
    /// The position of its edge in the `br_table` being translated.
    table_edge: u32,
}

impl<'a> Translator<'a> {
    fn params(&self, ty: BlockType) -> &'a [ValType] {
        let sections = &self.module.sections;
        match ty {
            BlockType::FuncType(ty) => sections.func_type(sections.types[ty as usize]).params(),
            _ => &[],
        }
    }

    fn results<'t>(&self, ty: &'t BlockType) -> &'t [ValType]
    where
        'a: 't,
    {
        let sections = &self.module.sections;
        match ty {
            BlockType::Empty => &[],
            BlockType::Type(ty) => std::slice::from_ref(ty),
            BlockType::FuncType(ty) => sections.func_type(sections.types[*ty as usize]).results(),
        }
    }

    /// The frame of a `block` that begins here.
    fn new_frame(&self, ty: BlockType, params: usize) -> Frame {
        Frame {
            ty,
            outer_loop: None,
            label: Block::NONE,
            first_source: Stretch::MAX,
            arity: self.results(&ty).len() as u32,
            height: (self.stacks.operands.len() - params) as u32,
            otherwise: Edge::NONE,
            table_edge: NO_EDGE,
        }
    }

    fn frame(&mut self, depth: u32) -> &mut Frame {
        let frames = &mut self.stacks.frames;
        let position = frames.len() - 1 - depth as usize;
        &mut frames[position]
    }

    fn block_with(&mut self, params: &[ValType]) -> Block {
        let block = self.builder.add_block();
        for &ty in params {
            self.builder.add_param(block, self.module.layout.value_type(ty));
        }
        block
    }

    /// The target of a branch, and where on the stack its values begin.
    fn label(&mut self, depth: u32) -> (Block, usize) {
        let Frame { ty, mut label, arity, .. } = *self.frame(depth);
        if label == Block::NONE {
            label = self.block_with(self.results(&ty));
            let here = self.stacks.stretches.current();
            let frame = self.frame(depth);
            (frame.label, frame.first_source) = (label, frame.first_source.min(here));
        }
        (label, self.stacks.operands.len().saturating_sub(arity as usize))
    }

    /// Goes on at a frame's label, whose parameters take the place of the frame's operands.
    fn enter(&mut self, Frame { label: block, height, first_source, .. }: Frame) {
        self.builder.switch_to(block);
        self.stacks.stretches.begin(first_source);
        self.forget_addresses();
        self.stacks.operands.truncate(height as usize);
        self.stacks.operands.extend_from_slice(self.builder.function().params(block));
        (self.is_reachable, self.entering_edge) = (true, Edge::NONE);
    }

    /// Goes on in a new block that only `edge` leads to, from `source`.
    fn follow(&mut self, edge: Edge, source: Stretch) {
        self.stacks.stretches.begin(source);
        let block = self.builder.add_block();
        self.builder.function().redirect(edge, block, &[]);
        self.builder.switch_to(block);
        (self.is_reachable, self.entering_edge) = (true, edge);
    }

    /// Ends the block with a jump that carries the operands from `first` up.
    fn jump(&mut self, (target, first): (Block, usize)) {
        let (block, args) = (self.builder.block(), &self.stacks.operands[first..]);
        let function = self.builder.function();
        if self.entering_edge != Edge::NONE && function.first_inst(block).is_none() {
            function.redirect(self.entering_edge, target, args);
        } else {
            self.builder.jump(target, args);
        }
        self.is_reachable = false;
    }

    /// Ends the block with a branch, and gives the edges for true and false. They have no targets.
    fn branch(&mut self) -> (Edge, Edge) {
        let (condition, is_negated) = self.pop_condition();
        let inst = Inst::new(Opcode::Branch, Type::Void, &[condition]);
        let inst = self.builder.function().with_edges(inst, [(Block::NONE, &[][..]); 2]);
        let branch = self.builder.insert(inst);
        let function = self.builder.function();
        (function.edge(branch, is_negated.into()), function.edge(branch, (!is_negated).into()))
    }

    /// Counts a construct that is opened in unreachable code.
    fn skips_frame(&mut self) -> bool {
        self.skipped_frames += u32::from(!self.is_reachable);
        !self.is_reachable
    }

    pub(super) fn open_body(&mut self, ty: u32) {
        let frame = self.new_frame(BlockType::FuncType(ty), 0);
        self.stacks.frames.push(frame);
    }

    pub(super) fn visit_block(&mut self, ty: BlockType) {
        if !self.skips_frame() {
            let frame = self.new_frame(ty, self.params(ty).len());
            self.stacks.frames.push(frame);
        }
    }

    pub(super) fn visit_loop(&mut self, ty: BlockType) {
        if self.skips_frame() {
            return;
        }
        let params = self.params(ty);
        let frame = Frame {
            outer_loop: Some(self.loop_start),
            label: self.block_with(params),
            arity: params.len() as u32,
            ..self.new_frame(ty, params.len())
        };
        self.stacks.frames.push(frame);
        // The block before a loop stays even if it is empty: invariant code goes there.
        self.builder.jump(frame.label, &self.stacks.operands[frame.height as usize..]);
        self.enter(frame);
        self.loop_start = self.stacks.stretches.current();
    }

    pub(super) fn visit_if(&mut self, ty: BlockType) {
        if self.skips_frame() {
            return;
        }
        let (taken, otherwise) = self.branch();
        let frame = self.new_frame(ty, self.params(ty).len());
        let first_source = self.stacks.stretches.current();
        self.stacks.frames.push(Frame { otherwise, first_source, ..frame });
        self.stacks.operands.extend_from_within(frame.height as usize..);
        self.follow(taken, first_source);
    }

    pub(super) fn visit_else(&mut self) {
        if self.skipped_frames > 0 {
            return;
        }
        if self.is_reachable {
            let label = self.label(0);
            self.jump(label);
        }
        let Frame { ty, height, otherwise, first_source, .. } = *self.frame(0);
        self.frame(0).otherwise = Edge::NONE;
        self.stacks.operands.truncate(height as usize + self.params(ty).len());
        self.forget_addresses();
        self.follow(otherwise, first_source);
    }

    pub(super) fn visit_end(&mut self) {
        if self.skipped_frames > 0 {
            self.skipped_frames -= 1;
            return;
        }
        let Frame { height, arity, otherwise, .. } = *self.frame(0);
        if otherwise != Edge::NONE {
            let (label, _) = self.label(0);
            let params = &self.stacks.operands[height as usize..][..arity as usize];
            self.builder.function().redirect(otherwise, label, params);
        }
        let frame = *self.frame(0);
        if let Some(outer_loop) = frame.outer_loop {
            self.loop_start = outer_loop;
        } else if frame.label != Block::NONE {
            if self.is_reachable {
                self.jump((frame.label, self.stacks.operands.len() - arity as usize));
            }
            self.enter(frame);
        }
        if self.stacks.frames.len() == 1 && self.is_reachable {
            self.visit_return();
        }
        self.stacks.frames.pop();
    }

    pub(super) fn visit_br(&mut self, depth: u32) {
        let label = self.label(depth);
        self.jump(label);
    }

    pub(super) fn visit_br_if(&mut self, depth: u32) {
        let (taken, otherwise) = self.branch();
        let (label, first) = self.label(depth);
        self.builder.function().redirect(taken, label, &self.stacks.operands[first..]);
        self.follow(otherwise, self.stacks.stretches.current());
    }

    pub(super) fn visit_br_table(&mut self, table: BrTable<'_>) {
        let index = self.pop();
        self.stacks.depths.clear();
        self.stacks.cases.clear();
        self.table_edge(table.default());
        // The validator has read the same targets without error.
        for (value, depth) in (0..).zip(table.targets().flatten()) {
            let edge = self.table_edge(depth);
            if edge != 0 {
                self.stacks.cases.push(Case { value, edge });
            }
        }
        let (_, first) = self.label(table.default());
        let super::Stacks { operands, frames, depths, cases, .. } = &mut self.stacks;
        let innermost = frames.len() - 1;
        let edges = depths.iter().map(|&depth| {
            let frame = &mut frames[innermost - depth as usize];
            frame.table_edge = NO_EDGE;
            (frame.label, &operands[first..])
        });
        let function = self.builder.function();
        let switch = function.with_edges(Inst::new(Opcode::Switch, Type::Void, &[index]), edges);
        let switch = function.with_cases(switch, cases.iter().copied());
        self.builder.insert(switch);
        self.is_reachable = false;
    }

    /// The position of the one edge that a `br_table` has for this depth.
    fn table_edge(&mut self, depth: u32) -> u32 {
        if self.frame(depth).table_edge == NO_EDGE {
            self.label(depth);
            self.frame(depth).table_edge = self.stacks.depths.len() as u32;
            self.stacks.depths.push(depth);
        }
        self.frame(depth).table_edge
    }

    pub(super) fn visit_return(&mut self) {
        let operands: &[Value] = &self.stacks.operands;
        self.builder.ret(&operands[operands.len() - self.stacks.frames[0].arity as usize..]);
        self.is_reachable = false;
    }

    pub(super) fn visit_unreachable(&mut self) {
        self.builder.trap(Trap::Unreachable.into());
        self.is_reachable = false;
    }
}
