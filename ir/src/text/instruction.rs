//! Reads one instruction, as its entry in the opcode table directs.

use super::body::Body;
use super::items;
use super::signature::{aggregate, signature};
use super::tokens::{Class, Parsed};
use crate::access::{Access, AccessKind, AliasClass, MemoryOrder};
use crate::condition::{FloatCond, IntCond};
use crate::entity::{Block, Value};
use crate::function::{Case, Clause};
use crate::inst::{Inst, NoWrap, TrapCode};
use crate::opcode::{Immediate, Opcode, TypeConstraint};
use crate::signature::{Convention, Signature};
use crate::types::{Shape, Type};
use crate::x87::X87Op;

/// A value, or the token of a constant whose type is not known yet.
#[derive(Clone, Copy)]
enum Operand {
    Typed(Value),
    Untyped(usize),
}

type Destination = (Block, Vec<Value>);

impl Body<'_, '_> {
    /// `%results = operation operands at "file":line:column`
    pub(super) fn statement(&mut self, block: Block) -> Parsed<()> {
        let start = self.tokens.at;
        let names = self.result_names()?;
        let value = self.instruction()?;
        let results = self.function.results(value);
        // One result may go unnamed. More would let a short line fill much memory.
        if names.len() != results.len() && (!names.is_empty() || results.len() > 1) {
            let cause = format!("this has {} results, and names {}", results.len(), names.len());
            return Err(self.tokens.error_at(start, cause));
        }
        names.into_iter().zip(results).try_for_each(|(name, result)| self.define(name, result))?;
        if self.function[value].op != Opcode::Const {
            self.function.append(block, value);
            self.token_map.insts.push((value, start));
            self.location(value)?;
        }
        Ok(())
    }

    fn result_names(&mut self) -> Parsed<Vec<usize>> {
        let mut names = Vec::new();
        if self.tokens.class() == Class::Value {
            self.tokens.list("=", |tokens| {
                names.push(tokens.at);
                tokens.take(Class::Value, "the name of a result").map(drop)
            })?;
        }
        Ok(names)
    }

    fn location(&mut self, value: Value) -> Parsed<()> {
        if self.tokens.eat("at") {
            let location = self.source_location()?;
            self.function.set_location(value, location);
        }
        Ok(())
    }

    /// The operation with its shape, and the type that its suffix states.
    fn mnemonic(&mut self) -> Parsed<(Inst, Option<Type>)> {
        let word = self.tokens.take(Class::Word, "an instruction")?;
        let (name, suffix) = word.split_once('.').map_or((word, None), |(a, b)| (a, Some(b)));
        let is_written =
            |op: &Opcode| !matches!(op, Opcode::Param | Opcode::Projection | Opcode::Alias);
        let Some(op) = Opcode::from_name(name).filter(is_written) else {
            return self.tokens.reject(format!("there is no operation `{name:.40}`"));
        };
        let inst = Inst::new(op, Type::Void, &[]);
        match (op.info().shapes().next(), suffix) {
            (Some(example), _) => match suffix.and_then(Shape::from_name) {
                Some(shape) => Ok((inst.with_shape(shape), None)),
                None => self.tokens.reject(format!("`{op}` needs a shape, as in `{op}.{example}`")),
            },
            (None, None) => Ok((inst, None)),
            (None, Some(suffix)) => match self.tokens.type_named(suffix) {
                Some(ty) => Ok((inst, Some(ty))),
                None => self.tokens.reject(format!("`{suffix:.40}` is no type")),
            },
        }
    }

    fn instruction(&mut self) -> Parsed<Value> {
        let start = self.tokens.at;
        let (mut inst, suffix) = self.mnemonic()?;
        let info = inst.op.info();
        match (inst.op, suffix) {
            (Opcode::Const, Some(ty)) => {
                return Ok(self.function.constant(ty, self.tokens.literal(ty)?));
            }
            (Opcode::Return, _) => return self.ret(inst),
            (op, _) if op.has_list() => return self.call(inst),
            _ => inst = self.leading_immediate(inst)?,
        }
        let (mut operands, mut offset) = (Vec::new(), 0);
        for position in 0..info.operands.len() {
            if position > 0 {
                self.tokens.expect(",")?;
            }
            operands.push(self.operand()?);
            if position == 0 && info.immediate == Immediate::Access {
                offset = self.tokens.offset()?;
            }
        }
        let Some(ty) = self.result_type(&inst, suffix, &operands) else {
            let cause = format!("`{0}` needs a type here, as in `{0}.i32`", inst.op);
            return Err(self.tokens.error_at(start, cause));
        };
        inst.ty = ty;
        self.settle_operands(&mut inst, suffix, &operands)?;
        let inst = self.trailing_immediate(inst, offset)?;
        Ok(self.function.add(inst))
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if !self.tokens.is_literal() {
            return self.named_value().map(Operand::Typed);
        }
        let untyped = Operand::Untyped(self.tokens.at);
        match self.tokens.skip_literal()? {
            Some(ty) => self.settle(untyped, Some(ty)).map(Operand::Typed),
            None => Ok(untyped),
        }
    }

    fn settle(&mut self, operand: Operand, ty: Option<Type>) -> Parsed<Value> {
        match (operand, ty) {
            (Operand::Typed(value), _) => Ok(value),
            (Operand::Untyped(at), Some(ty)) => {
                Ok(self.function.constant(ty, self.tokens.literal_at(at, ty)?))
            }
            (Operand::Untyped(at), None) => {
                Err(self.tokens.error_at(at, "this constant needs a type, as in `1:i32`"))
            }
        }
    }

    /// The type of the first operand that has one and whose kind `accepts`.
    fn type_among(
        &self,
        op: Opcode,
        operands: &[Operand],
        accepts: fn(TypeConstraint) -> bool,
    ) -> Option<Type> {
        op.info().operands.iter().zip(operands).find_map(|(&kind, operand)| match operand {
            Operand::Typed(value) if accepts(kind) => Some(self.function.ty(*value)),
            _ => None,
        })
    }

    fn result_type(&self, inst: &Inst, suffix: Option<Type>, operands: &[Operand]) -> Option<Type> {
        let half = || self.type_among(inst.op, operands, |_| true).map(Type::bytes);
        let fixed = inst.op.info().result.fixed(inst, self.tokens.pointer);
        fixed.or(suffix).or_else(|| match inst.op {
            Opcode::Concat => Type::int_of_bytes(half()? * 2),
            Opcode::High => Type::int_of_bytes(half()? / 2),
            op => self.type_among(op, operands, |kind| kind == TypeConstraint::Same),
        })
    }

    fn settle_operands(
        &mut self,
        inst: &mut Inst,
        suffix: Option<Type>,
        operands: &[Operand],
    ) -> Parsed<()> {
        let info = inst.op.info();
        // Where the table fixes the result, the suffix is for the operands that it leaves open.
        let stated = suffix.filter(|_| !info.result.is_open());
        let open = self
            .type_among(inst.op, operands, |kind| kind.is_open() || kind == TypeConstraint::First);
        if let Some(stated) = stated
            && let Some(actual) = open.or(inst.op.arity().eq(&0).then_some(inst.ty))
            && stated != actual
        {
            return self.tokens.reject(format!("the suffix says {stated}, but this is {actual}"));
        }
        for (position, (kind, &operand)) in info.operands.iter().zip(operands).enumerate() {
            let ty = kind.fixed(inst, self.tokens.pointer).or(open).or(stated);
            inst.args[position] = self.settle(operand, ty)?;
        }
        Ok(())
    }

    fn leading_immediate(&mut self, inst: Inst) -> Parsed<Inst> {
        let tokens = &mut *self.tokens;
        match inst.op.info().immediate {
            Immediate::IntCond => match tokens.eat_named(IntCond::from_name) {
                Some(cond) => Ok(inst.with_int_cond(cond)),
                None => tokens.expected("a condition, such as `eq`, `slt` or `uge`"),
            },
            Immediate::FloatCond => match tokens.eat_named(FloatCond::from_name) {
                Some(cond) => Ok(inst.with_float_cond(cond)),
                None => tokens.expected("a condition, such as `eq` or `lt`"),
            },
            Immediate::X87Op => match tokens.eat_named(X87Op::from_name) {
                Some(op) => Ok(inst.with_x87_op(op)),
                None => tokens.expected("an x87 operation, such as `add` or `to_f64`"),
            },
            Immediate::Order => {
                Ok(tokens.eat_named(MemoryOrder::from_name).map_or(inst, |it| inst.with_order(it)))
            }
            Immediate::Symbol => Ok(inst.with_symbol(items::symbol(tokens, self.declarations)?)),
            Immediate::Slot => Ok(inst.with_slot(self.named_slot()?)),
            _ => Ok(inst),
        }
    }

    fn trailing_immediate(&mut self, inst: Inst, offset: i32) -> Parsed<Inst> {
        match inst.op.info().immediate {
            Immediate::Access => self.access(inst, offset),
            Immediate::Checks => self.checks(inst),
            Immediate::NoWrap => self.no_wrap(inst),
            Immediate::Aggregate => {
                self.tokens.expect(",")?;
                let aggregate = aggregate(self.tokens)?;
                Ok(inst.with_aggregate(self.declarations.add_aggregate(aggregate)))
            }
            Immediate::LaneIndex => {
                self.tokens.expect(",")?;
                self.tokens.expect("lane")?;
                Ok(inst.with_lane(self.tokens.number("a lane")?))
            }
            Immediate::Trap => {
                if inst.op.arity() > 0 {
                    self.tokens.expect(",")?;
                }
                Ok(Inst { trap: self.trap_code()?, ..inst })
            }
            Immediate::Edges if inst.op == Opcode::Switch => self.switch(inst),
            Immediate::Edges if inst.op == Opcode::CheckUnwind => self.check_unwind(inst),
            Immediate::Edges => {
                let mut edges = Vec::new();
                for _ in 0..=inst.op.arity() {
                    if inst.op == Opcode::Branch {
                        self.tokens.expect(",")?;
                    }
                    edges.push(self.destination()?);
                }
                Ok(self.with_edges(inst, &edges))
            }
            _ => Ok(inst),
        }
    }

    fn trap_code(&mut self) -> Parsed<Option<TrapCode>> {
        match TrapCode::new(self.tokens.number("a trap code")?) {
            None => self.tokens.reject("trap codes start at 1"),
            code => Ok(code),
        }
    }

    fn checks(&mut self, inst: Inst) -> Parsed<Inst> {
        let (mut trap, mut overflow) = (None, None);
        while self.tokens.eat(",") {
            match self.tokens.step() {
                "trap" => trap = self.trap_code()?,
                "overflow" => overflow = self.trap_code()?,
                _ => return self.tokens.reject("expected `trap` or `overflow`"),
            }
        }
        Ok(inst.with_checks(trap, overflow))
    }

    fn no_wrap(&mut self, inst: Inst) -> Parsed<Inst> {
        let mut flags = NoWrap::default();
        while self.tokens.eat(",") {
            match self.tokens.step() {
                "nsw" => flags.signed = true,
                "nuw" => flags.unsigned = true,
                _ => return self.tokens.reject("expected `nsw` or `nuw`"),
            }
        }
        Ok(inst.with_no_wrap(flags))
    }

    fn access(&mut self, inst: Inst, offset: i32) -> Parsed<Inst> {
        let mut access = Access::of(self.function.accessed_type(&inst)).at(offset);
        access.kind = inst.op.usual_access_kind();
        let mut align = None;
        while self.tokens.eat(",") {
            match self.tokens.step() {
                "bytes" => access.bytes = self.tokens.number("a size")?,
                "align" => align = Some(self.tokens.number("an alignment")?),
                "class" => access.class = AliasClass(self.tokens.number("an alias class")?),
                "trap" => access.trap = self.trap_code()?,
                word if let Some(kind) = AccessKind::from_name(word) => access.kind = kind,
                word if let Some(order) = MemoryOrder::from_name(word) => {
                    access = access.ordered(order)
                }
                _ => {
                    return self.tokens.reject(
                        "expected `bytes`, `align`, `class`, `trap`, `readonly`, `volatile`, `atomic` or an order",
                    );
                }
            }
        }
        Ok(inst.with_access(access.aligned(align.unwrap_or(access.bytes))))
    }

    /// Operands up to `close`, or the line's end. Constants take the types that `expected` gives.
    fn arguments(
        &mut self,
        close: Option<&str>,
        is_variadic: bool,
        expected: impl Fn(&Self, usize) -> Option<Type>,
    ) -> Parsed<Vec<Value>> {
        let mut values = Vec::new();
        let mut has_more = !self.tokens.is_line_end() && !matches!(self.tokens.peek(), ")" | "at");
        while has_more {
            let operand = self.operand()?;
            // Any type will do for one too many, which the verifier reports.
            let surplus = (!is_variadic).then_some(Type::I128);
            values.push(self.settle(operand, expected(self, values.len()).or(surplus))?);
            has_more = self.tokens.eat(",") && self.tokens.peek() != ")";
        }
        close.map_or(Ok(()), |close| self.tokens.expect(close))?;
        Ok(values)
    }

    fn ret(&mut self, inst: Inst) -> Parsed<Value> {
        let expected = |body: &Self, at: usize| Some(body.function.signature().results.get(at)?.ty);
        let results = self.arguments(None, false, expected)?;
        Ok(self.function.add_with_list(inst, results, []))
    }

    /// `@callee(arguments)`, or `convention (types) -> types, %callee(arguments)`
    fn call(&mut self, mut inst: Inst) -> Parsed<Value> {
        let mut address = None;
        if inst.op.info().immediate == Immediate::Symbol {
            inst = self.leading_immediate(inst)?;
        } else {
            let convention = self.tokens.eat_named(Convention::from_name).unwrap_or_default();
            let signature = signature(self.tokens, convention, &mut Vec::new())?;
            inst = inst.with_signature(self.declarations.add_signature(signature));
            self.tokens.expect(",")?;
            let callee = self.operand()?;
            address = Some(self.settle(callee, Some(self.tokens.pointer))?);
        }
        let Some(callee) = self.declarations.callee_signature(&inst) else {
            return self.tokens.reject("this is data, not a function");
        };
        let is_variadic = callee.variadic_from.is_some();
        self.tokens.expect("(")?;
        let args = self.arguments(Some(")"), is_variadic, |body, at| {
            Some(body.declarations.callee_signature(&inst)?.params.get(at)?.ty)
        })?;
        let results = match self.declarations.callee_signature(&inst) {
            Some(Signature { results, .. }) if !inst.op.is_terminator() => &results[..],
            _ => &[],
        };
        let operands = address.into_iter().chain(args);
        Ok(self.function.add_with_list(inst, operands, results.iter().map(|result| result.ty)))
    }

    fn destination(&mut self) -> Parsed<Destination> {
        let block = self.named_block()?;
        if !self.tokens.eat("(") {
            return Ok((block, Vec::new()));
        }
        let expected =
            |body: &Self, at: usize| Some(body.function.ty(*body.function.params(block).get(at)?));
        Ok((block, self.arguments(Some(")"), false, expected)?))
    }

    fn with_edges(&mut self, inst: Inst, edges: &[Destination]) -> Inst {
        self.function.with_edges(inst, edges.iter().map(|(block, args)| (*block, &args[..])))
    }

    /// `returned, landing_pad, [catch @type, catch all, filter [@type], cleanup]`
    fn check_unwind(&mut self, inst: Inst) -> Parsed<Inst> {
        let returned = self.destination()?;
        self.tokens.expect(",")?;
        let edges = [returned, self.destination()?];
        self.tokens.expect(",")?;
        self.tokens.expect("[")?;
        let (declarations, mut clauses) = (&*self.declarations, Vec::new());
        self.tokens.list("]", |tokens| {
            clauses.push(match tokens.step() {
                "cleanup" => Clause::Cleanup,
                "catch" if tokens.eat("all") => Clause::CatchAll,
                "catch" => Clause::Catch(items::symbol(tokens, declarations)?),
                "filter" => {
                    let mut types = Vec::new();
                    tokens.expect("[")?;
                    tokens
                        .list("]", |it| items::symbol(it, declarations).map(|ty| types.push(ty)))?;
                    Clause::Filter(types.into())
                }
                _ => return tokens.reject("expected `catch`, `filter` or `cleanup`"),
            });
            Ok(())
        })?;
        let inst = self.with_edges(inst, &edges);
        Ok(self.function.with_clauses(inst, clauses))
    }

    /// `[1 | 2 -> block, else -> block]`
    fn switch(&mut self, inst: Inst) -> Parsed<Inst> {
        let ty = self.function.ty(inst.arg(0));
        let (mut edges, mut cases) = (vec![(Block::NONE, Vec::new())], Vec::new());
        self.tokens.expect("[")?;
        while self.tokens.peek() != "]" {
            let (values, is_default) = self.pattern(ty)?;
            if is_default && edges[0].0 != Block::NONE {
                return self.tokens.reject("a switch has one `else`");
            }
            let edge = if is_default { 0 } else { edges.len() };
            edges.resize(edges.len().max(edge + 1), (Block::NONE, Vec::new()));
            edges[edge] = self.destination()?;
            cases.extend(values.into_iter().map(|value| Case { value, edge: edge as u32 }));
            if !self.tokens.eat(",") {
                break;
            }
        }
        self.tokens.expect("]")?;
        if edges[0].0 == Block::NONE {
            return self.tokens.reject("a switch needs an `else`");
        }
        let inst = self.with_edges(inst, &edges);
        Ok(self.function.with_cases(inst, cases))
    }

    /// The values before an arrow, and whether `else` is among them.
    fn pattern(&mut self, ty: Type) -> Parsed<(Vec<u64>, bool)> {
        let (mut values, mut is_default) = (Vec::new(), false);
        let mut has_more = !self.tokens.eat("never");
        while has_more {
            match self.tokens.eat("else") {
                true => is_default = true,
                false => values.push(self.tokens.literal(ty)? as u64),
            }
            has_more = self.tokens.eat("|");
        }
        self.tokens.expect("->")?;
        Ok((values, is_default))
    }
}
