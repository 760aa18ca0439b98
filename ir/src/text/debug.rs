//! Reads debug information: a module's entries, and the lines of a body that are no instructions.

use super::body::Body;
use super::tokens::{Class, Parsed, Tokens};
use crate::debug::entries::{DebugKey, DebugTag, DebugValue};
use crate::debug::lists::Anchor;
use crate::debug::variables::{Binding, Bound, DebugOperator, DebugStep, Fragment, VariablePart};
use crate::declarations::Declarations;
use crate::entity::{Block, DebugEntry, Entity, InlinedCall};
use crate::function::SourceLocation;
use crate::verify;

impl Tokens<'_> {
    /// `!12`
    fn entry(&mut self) -> Parsed<DebugEntry> {
        self.expect("!")?;
        Ok(DebugEntry::new(
            self.number::<u32>("the number of a debug entry")?.min(u32::MAX - 1) as usize
        ))
    }

    /// `^3`, or nothing.
    fn inlined_call(&mut self) -> Parsed<InlinedCall> {
        if !self.eat("^") {
            return Ok(InlinedCall::NONE);
        }
        Ok(InlinedCall::new(self.number::<u32>("the number of a call")?.min(u32::MAX - 1) as usize))
    }

    fn signed(&mut self) -> Parsed<i64> {
        let is_negative = self.eat("-");
        let magnitude = i128::from(self.number::<u64>("a number of 64 bits")?);
        let number = if is_negative { -magnitude } else { magnitude };
        number.try_into().or_else(|_| self.reject("this is no signed number of 64 bits"))
    }
}

/// Reads the entries, which start at these tokens, once the symbols are known.
pub(super) fn entries(
    tokens: &mut Tokens<'_>,
    declarations: &mut Declarations,
    starts: &[usize],
) -> Parsed<()> {
    for (number, &start) in starts.iter().enumerate() {
        tokens.at = start;
        if tokens.entry()?.index() != number {
            return tokens
                .reject(format!("debug entries are numbered in order: this is !{number}"));
        }
        entry(tokens, declarations)?;
        tokens.end_line()?;
    }
    for ((id, described), &start) in declarations.debug_info().entries().zip(starts) {
        verify::debug::entry(declarations, id, described)
            .map_err(|it| tokens.error_at(start, it))?;
    }
    Ok(())
}

/// `= member in !2 (name "x", type !1)`
fn entry(tokens: &mut Tokens<'_>, declarations: &mut Declarations) -> Parsed<()> {
    tokens.expect("=")?;
    let Some(tag) = tokens.eat_named(DebugTag::from_name) else {
        return tokens.expected("a tag, such as `base_type`");
    };
    let parent = tokens.eat("in").then(|| tokens.entry()).transpose()?;
    let mut properties = Vec::new();
    if tokens.eat("(") {
        tokens.list(")", |tokens| {
            let Some(key) = tokens.eat_named(DebugKey::from_name) else {
                return tokens.expected("a property, such as `name`");
            };
            value(tokens, declarations, key).map(|value| properties.push((key, value)))
        })?;
    }
    declarations.debug_info_mut().add(tag, parent, properties);
    Ok(())
}

fn value(
    tokens: &mut Tokens<'_>,
    declarations: &mut Declarations,
    key: DebugKey,
) -> Parsed<DebugValue> {
    Ok(match (tokens.class(), tokens.peek()) {
        _ if key == DebugKey::DeclFile => {
            declarations.add_file(&tokens.text("the name of a file, in quotes")?).into()
        }
        (Class::String, _) => tokens.text("a text")?.as_str().into(),
        (Class::Number, _) => DebugValue::Number(tokens.number("a number of 64 bits")?),
        (Class::Symbol, _) => match declarations.find(&tokens.symbol_name()?) {
            Some(symbol) => symbol.into(),
            None => return tokens.reject("there is no such symbol"),
        },
        (_, "!") => tokens.entry()?.into(),
        (_, "-" | "+") => {
            tokens.eat("+");
            tokens.signed()?.into()
        }
        _ => DebugValue::Flag,
    })
}

/// A binding whose value may be defined later, and whose edge is.
pub(super) struct PendingBinding {
    block: Block,
    anchor: Anchor,
    start: usize,
}

impl Body<'_, '_> {
    /// `"file.c":12:5 in !3 ^0`, after `at`.
    pub(super) fn source_location(&mut self) -> Parsed<SourceLocation> {
        let file = self.declarations.add_file(&self.tokens.text("the name of a file, in quotes")?);
        self.tokens.expect(":")?;
        let line = self.tokens.number("a line")?;
        let column = if self.tokens.eat(":") { self.tokens.number("a column")? } else { 0 };
        let location = SourceLocation::new(file, line, column);
        if !self.tokens.eat("in") {
            return Ok(location);
        }
        Ok(location.within(self.tokens.entry()?, self.tokens.inlined_call()?))
    }

    /// Reads a line of debug information, or notes it for later. False if this is none.
    pub(super) fn debug_line(&mut self, block: Block) -> Parsed<bool> {
        let (start, word) = (self.tokens.at, self.tokens.peek());
        if !matches!(word, "describe" | "^" | "home" | "bind") {
            return Ok(false);
        }
        if word != "describe" && self.function.debug().is_none() {
            return Err(self.tokens.error_at(start, "`describe` must come first"));
        }
        if self.tokens.eat("describe") {
            self.function.describe(self.tokens.entry()?, self.tokens.pointer);
        } else if self.tokens.eat("home") {
            let slot = self.named_slot()?;
            let home = self.variable_part()?;
            if let Some(debug) = self.function.debug_mut() {
                debug.homes_mut().push((slot, home));
            }
        } else if self.tokens.eat("bind") {
            let anchor = self.function.anchor_at_end(block);
            self.bindings.push(PendingBinding { block, anchor, start: self.tokens.at });
            self.tokens.skip_to_line_end();
        } else {
            self.call_line()?;
        }
        Ok(true)
    }

    /// `^0 = inlined at "file.c":3:9 in !2`
    fn call_line(&mut self) -> Parsed<()> {
        let (start, named) = (self.tokens.at, self.tokens.inlined_call()?);
        ["=", "inlined", "at"].into_iter().try_for_each(|word| self.tokens.expect(word))?;
        let location = self.source_location()?;
        match self.function.debug_mut().map(|debug| debug.add_call(location)) {
            Some(call) if call != named => {
                let cause = format!("inlined calls are numbered in order: this is {call}");
                Err(self.tokens.error_at(start, cause))
            }
            _ => Ok(()),
        }
    }

    /// `(plus 8, deref) as address !4 ^0 [0, 8]`
    fn variable_part(&mut self) -> Parsed<VariablePart> {
        let (tokens, mut steps) = (&mut *self.tokens, Vec::new());
        if tokens.eat("(") {
            tokens.list(")", |tokens| {
                steps.push(match tokens.eat_named(DebugOperator::from_name) {
                    Some(operator) => DebugStep::Apply(operator, tokens.signed()?),
                    None if tokens.eat("deref") => DebugStep::Deref,
                    None => return tokens.expected("`deref`, or an operator such as `plus`"),
                });
                Ok(())
            })?;
        }
        tokens.expect("as")?;
        let is_address = tokens.eat("address");
        let mut part =
            VariablePart { steps, is_address, ..VariablePart::value_of(tokens.entry()?) };
        part.variable.call = tokens.inlined_call()?;
        if tokens.eat("[") {
            let start = tokens.number("an offset")?;
            tokens.expect(",")?;
            part.fragment = Fragment { start, end: tokens.number("an offset")? };
            tokens.expect("]")?;
        }
        Ok(part)
    }

    fn bound(&mut self) -> Parsed<Bound> {
        if self.tokens.eat("unknown") {
            return Ok(Bound::Unknown);
        }
        if !self.tokens.is_literal() {
            return self.named_value().map(Bound::Value);
        }
        let start = self.tokens.at;
        match self.tokens.skip_literal()? {
            Some(ty) => Ok(Bound::Constant(ty, self.tokens.literal_at(start, ty)? as u64)),
            None => self.tokens.reject("a variable's constant states its type, as in `5:i32`"),
        }
    }

    /// `bind %x as !4`, perhaps `on 1` of the edges of its block's terminator.
    pub(super) fn read_bindings(&mut self) -> Parsed<()> {
        for PendingBinding { block, mut anchor, start } in std::mem::take(&mut self.bindings) {
            self.tokens.at = start;
            let (bound, part) = (self.bound()?, self.variable_part()?);
            if matches!(anchor, Anchor::After(last) if self.function[last].op.is_terminator()) {
                return Err(self.tokens.error_at(start - 1, "this follows its block's terminator"));
            }
            if self.tokens.eat("on") {
                match self.function.successors(block).nth(self.tokens.number("an edge's position")?)
                {
                    Some(edge) => anchor = Anchor::Edge(edge),
                    None => return self.tokens.reject("the block has no such edge"),
                }
            }
            self.tokens.end_line()?;
            self.function.bind(anchor, Binding { part, bound });
        }
        Ok(())
    }
}
