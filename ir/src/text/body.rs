//! Reads a function's blocks and slots.
//!
//! A first pass finds the labels. A block is then read only after one that leads to it, and so
//! after its dominators: each operand's type is known, in whatever order the blocks are written.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;

use super::debug::PendingBinding;
use super::items::{self, DEFAULT_ALIGN};
use super::tokens::{Class, Parsed, Tokens};
use crate::declarations::Declarations;
use crate::entity::{Block, Entity, Slot, Table, Value};
use crate::function::Function;
use crate::signature::Signature;
use crate::verify::VerifyError;

/// The first token of each block and instruction, to place the verifier's errors.
#[derive(Default)]
pub(super) struct TokenMap {
    blocks: Table<Block, usize>,
    pub(super) insts: Vec<(Value, usize)>,
}

impl TokenMap {
    pub(super) fn of(&self, error: &VerifyError) -> Option<usize> {
        let inst = self.insts.iter().find(|&&(inst, _)| Some(inst) == error.inst());
        inst.map(|&(_, at)| at).or_else(|| self.blocks.get(error.block()?).copied())
    }
}

pub(super) struct Body<'a, 't> {
    pub(super) tokens: &'a mut Tokens<'t>,
    pub(super) declarations: &'a mut Declarations,
    pub(super) function: Function,
    pub(super) token_map: TokenMap,
    pub(super) bindings: Vec<PendingBinding>,
    /// These maps keep their entries in the text's order, and grow without reading the names again.
    values: IndexMap<&'t str, Value>,
    blocks: IndexMap<&'t str, Block>,
    slots: IndexMap<&'t str, Slot>,
    /// The first token of each instruction of each block that has not been read.
    unread: Table<Block, Vec<usize>>,
    reached: BinaryHeap<Reverse<Block>>,
}

/// Reads from `{` to `}`. `params` has the token that names each parameter.
pub(super) fn function(
    tokens: &mut Tokens<'_>,
    declarations: &mut Declarations,
    signature: &Signature,
    params: &[Option<usize>],
) -> Parsed<(Function, TokenMap)> {
    let (token_map, bindings, values, blocks, slots, unread, reached) = Default::default();
    let function = Function::new(signature);
    let mut body = Body {
        tokens,
        declarations,
        function,
        token_map,
        bindings,
        values,
        blocks,
        slots,
        unread,
        reached,
    };
    for (position, name) in params.iter().enumerate() {
        if let Some(name) = *name {
            body.define(name, body.function.params(Function::ENTRY)[position])?;
        }
    }
    body.outline()?;
    for block in body.function.blocks() {
        body.reached.push(Reverse(block));
        while let Some(Reverse(block)) = body.reached.pop() {
            body.read_block(block)?;
        }
    }
    body.read_bindings()?;
    Ok((body.function, body.token_map))
}

impl Body<'_, '_> {
    /// Reads the labels and slots, and notes where the instructions are.
    fn outline(&mut self) -> Parsed<()> {
        self.token_map.blocks.push(self.tokens.at);
        let mut block = self.unread.push(Vec::new());
        self.tokens.expect("{")?;
        self.tokens.skip_blank_lines();
        while !self.tokens.eat("}") {
            let start = self.tokens.at;
            self.tokens.skip_to_line_end();
            let end = std::mem::replace(&mut self.tokens.at, start);
            if self.tokens.class() == Class::Slot {
                self.declare_slot()?;
            } else if self.tokens.text_at(end - 1) == ":" {
                block = self.label()?;
            } else if self.tokens.eat("personality") {
                self.personality()?;
            } else if self.tokens.eat("noalias") {
                self.noalias()?;
            } else {
                self.unread[block].push(start);
                self.tokens.at = end;
            }
            self.tokens.end_line()?;
        }
        Ok(())
    }

    fn personality(&mut self) -> Parsed<()> {
        if self.function.personality().is_some() {
            return self.tokens.reject("a function has one personality");
        }
        self.function.set_personality(items::symbol(self.tokens, self.declarations)?);
        Ok(())
    }

    /// `noalias %name`. Only the parameters have names yet.
    fn noalias(&mut self) -> Parsed<()> {
        let (named, params) =
            (self.values.get(self.tokens.peek()), self.function.params(Function::ENTRY));
        let Some(position) = params.iter().position(|param| Some(param) == named) else {
            return self.tokens.expected("a parameter of the function");
        };
        self.tokens.step();
        self.function.set_noalias(position as u32);
        Ok(())
    }

    /// `$name = slot 16, align 8`
    fn declare_slot(&mut self) -> Parsed<()> {
        let name = self.tokens.step();
        if self.slots.contains_key(name) {
            return self.tokens.reject(format!("`{name}` is defined twice"));
        }
        self.tokens.expect("=")?;
        self.tokens.expect("slot")?;
        let (bytes, mut align) = (self.tokens.number("a size")?, DEFAULT_ALIGN);
        if self.tokens.eat(",") {
            self.tokens.expect("align")?;
            align = self.tokens.number("an alignment")?;
        }
        self.slots.insert(name, self.function.add_slot(bytes, align));
        Ok(())
    }

    /// `name(%param: type) cold:`. Before any instruction, it names the entry.
    fn label(&mut self) -> Parsed<Block> {
        let (at, name) = (self.tokens.at, self.tokens.take(Class::Word, "the name of a block")?);
        let is_header =
            |&line: &usize| matches!(self.tokens.text_at(line), "describe" | "^" | "home");
        let is_entry = self.blocks.is_empty() && self.unread[Function::ENTRY].iter().all(is_header);
        let block = if is_entry { Function::ENTRY } else { self.function.add_block() };
        if self.blocks.insert(name, block).is_some() {
            return self.tokens.reject(format!("block `{name}` is defined twice"));
        }
        self.unread.grow(block.index() + 1, Vec::new());
        self.token_map.blocks.grow(block.index() + 1, at);
        if self.tokens.eat("(") {
            if is_entry {
                return self.tokens.reject("the entry block's parameters are the function's");
            }
            self.block_params(block)?;
        }
        self.function.set_cold(block, self.tokens.eat("cold"));
        self.tokens.expect(":")?;
        Ok(block)
    }

    fn block_params(&mut self, block: Block) -> Parsed<()> {
        let mut params = Vec::new();
        self.tokens.list(")", |tokens| {
            let name = tokens.at;
            tokens.take(Class::Value, "a parameter, such as `%x: i32`")?;
            tokens.expect(":")?;
            params.push((name, tokens.ty()?));
            Ok(())
        })?;
        for (name, ty) in params {
            let param = self.function.add_param(block, ty);
            self.define(name, param)?;
        }
        Ok(())
    }

    fn read_block(&mut self, block: Block) -> Parsed<()> {
        self.function.set_rank(block, block.0);
        for start in std::mem::take(&mut self.unread[block]) {
            self.tokens.at = start;
            if !self.debug_line(block)? {
                self.statement(block)?;
            }
            self.tokens.end_line()?;
        }
        Ok(())
    }

    /// Gives a value the name that stands at a token.
    pub(super) fn define(&mut self, at: usize, value: Value) -> Parsed<()> {
        let name = self.tokens.text_at(at);
        match self.values.insert(name, value) {
            None => Ok(()),
            Some(_) => Err(self.tokens.error_at(at, format!("`{name}` is defined twice"))),
        }
    }

    pub(super) fn named_value(&mut self) -> Parsed<Value> {
        let name = self.tokens.take(Class::Value, "a value or a constant")?;
        let unknown = || self.tokens.reject(format!("`{name}` is not defined on the way here"));
        self.values.get(name).copied().map_or_else(unknown, Ok)
    }

    pub(super) fn named_slot(&mut self) -> Parsed<Slot> {
        let name = self.tokens.take(Class::Slot, "a slot, such as `$buffer`")?;
        let unknown = || self.tokens.reject(format!("there is no slot `{name}`"));
        self.slots.get(name).copied().map_or_else(unknown, Ok)
    }

    /// The target of an edge, which may now be read.
    pub(super) fn named_block(&mut self) -> Parsed<Block> {
        let name = self.tokens.take(Class::Word, "the name of a block")?;
        let Some(&block) = self.blocks.get(name) else {
            return self.tokens.reject(format!("there is no block `{name}`"));
        };
        self.reached.push(Reverse(block));
        Ok(block)
    }
}
