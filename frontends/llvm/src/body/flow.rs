//! Blocks, and the phis that become their parameters.

use farrier_ir::{Block, Case, Entity, Function, InstBuilder, IntCond, Opcode, Value};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, OrMalformed, Result, require};
use crate::model::body::{Body, Instruction};
use crate::model::operations::{Op, Tail};
use crate::model::types::TypeId;
use crate::model::values::{Span, ValueId};
use crate::repr::{Operand, Parts};

/// Into how many branches a condition is taken apart.
const MAX_TESTS: usize = 4;

type Edge<'a> = (Block, &'a [Value]);

/// What a phi takes from one block.
#[derive(Clone, Copy, Debug)]
struct Input {
    to: u32,
    /// The phi's position in its block.
    phi: u32,
    value: ValueId,
}

/// LLVM's blocks keep their numbers.
#[derive(Debug, Default)]
pub(super) struct Flow {
    /// The blocks that can be reached, each after those that dominate it, from the end.
    postorder: Vec<u32>,
    stack: Vec<(u32, usize)>,
    /// How many edges lead to each block.
    edges_in: Vec<u32>,
    /// The blocks with phis that can be reached, in order.
    merges: Vec<u32>,
    /// For each block, its run of `inputs`, in the order of their fields.
    given: Vec<Span>,
    inputs: Vec<Input>,
    pub(super) has_indirect_branch: bool,
}

impl Flow {
    pub(super) fn postorder(&self) -> &[u32] {
        &self.postorder
    }

    fn find_order(&mut self, body: &Body) -> Result<()> {
        require(!body.blocks.is_empty() && !body.has_open_block(), "a block has no terminator")?;
        self.postorder.clear();
        self.edges_in.clear();
        self.edges_in.resize(body.blocks.len(), 0);
        self.stack.clear();
        self.stack.push((0, body.successors(0).len()));
        while let Some((block, left)) = self.stack.last_mut() {
            let Some(position) = left.checked_sub(1) else {
                self.postorder.push(*block);
                self.stack.pop();
                continue;
            };
            *left = position;
            let next = body.successors(*block)[position];
            let edges = self.edges_in.get_mut(next as usize).filter(|_| next != 0);
            let edges = edges.or_malformed("a branch leads to the entry, or to no block")?;
            *edges += 1;
            if *edges == 1 {
                self.stack.push((next, body.successors(next).len()));
            }
        }
        let ends_so = |&block: &u32| {
            body.block(block).last().is_some_and(|it| matches!(it.op, Op::IndirectBranch))
        };
        self.has_indirect_branch = self.postorder.iter().any(ends_so);
        Ok(())
    }

    /// Groups the inputs of phis by the block that gives them.
    fn group_inputs(&mut self, body: &Body) {
        self.given.clear();
        self.given.resize(body.blocks.len(), Span::default());
        for &from in
            self.merges.iter().flat_map(|&to| phis(body, to)).flat_map(|phi| body.numbers(phi))
        {
            if let Some(run) = self.given.get_mut(from as usize) {
                run.end += 1;
            }
        }
        let mut start = 0;
        for run in &mut self.given {
            start += std::mem::replace(run, Span { start, end: start }).end;
        }
        self.inputs.resize(start as usize, Input { to: 0, phi: 0, value: ValueId::NONE });
        for &to in &self.merges {
            for (phi, instruction) in (0..).zip(phis(body, to)) {
                for (&from, &value) in
                    body.numbers(instruction).iter().zip(body.operands(instruction))
                {
                    let Some(run) = self.given.get_mut(from as usize) else { continue };
                    // A phi names a block once for each edge from it.
                    if self.inputs[run.range()].last().is_none_or(|it| (it.to, it.phi) != (to, phi))
                    {
                        self.inputs[run.end as usize] = Input { to, phi, value };
                        run.end += 1;
                    }
                }
            }
        }
    }
}

pub(super) fn phis(body: &Body, block: u32) -> impl Iterator<Item = &Instruction> {
    body.block(block).iter().take_while(|instruction| matches!(instruction.op, Op::Phi))
}

impl Translator<'_> {
    pub(super) fn blocks(&mut self) -> Result<()> {
        let body = self.body;
        self.tables.flow.find_order(body)?;
        self.plan_sharing();
        self.b.function().set_rank(Function::ENTRY, 0);
        for rank in 1..body.blocks.len() as u32 {
            let block = self.b.add_block();
            self.b.function().set_rank(block, rank);
        }
        self.tables.flow.merges.clear();
        // No edge leads to the entry, which can have no phis.
        for block in 0..body.blocks.len() as u32 {
            if self.tables.flow.edges_in[block as usize] != 0 && phis(body, block).next().is_some()
            {
                self.tables.flow.merges.push(block);
                self.add_params(block)?;
            }
        }
        self.tables.flow.group_inputs(body);
        let count = self.tables.flow.postorder.len();
        (0..count).rev().try_for_each(|position| self.block(self.tables.flow.postorder[position]))
    }

    fn add_params(&mut self, to: u32) -> Result<()> {
        let (body, block) = (self.body, Block::new(to as usize));
        for instruction in phis(body, to) {
            if let Some(plain) = self.plain(instruction.ty) {
                let param = self.b.add_param(block, plain.ty);
                self.hold(instruction.result as usize, &[param]);
                continue;
            }
            let types =
                self.part_types(instruction.ty).map_err(|it| it.at(body.position(instruction)))?;
            require(instruction.ty != TypeId::VOID, BAD_OPERANDS)?;
            let params = Parts::from_iter(types.into_iter().map(|ty| self.b.add_param(block, ty)));
            self.hold(instruction.result as usize, &params);
            self.check_size()?;
        }
        Ok(())
    }

    fn block(&mut self, block: u32) -> Result<()> {
        let body = self.body;
        self.b.switch_to(Block::new(block as usize));
        let has_locations = !self.context.nodes.is_empty();
        let skipped = if block == 0 { 0 } else { phis(body, block).count() };
        let start = body.blocks[block as usize].start;
        let mut next_record = body.debug.records.partition_point(|it| it.before < start);
        for (instruction, position) in
            body.block(block)[skipped..].iter().zip(start + skipped as u32..)
        {
            if has_locations {
                self.debug_before(position, &mut next_record);
            }
            match instruction.op {
                op if op.is_terminator() => self.terminator(block, instruction),
                _ => match self.short_cut(instruction, block == 0) {
                    Ok(false) => self.instruction(instruction),
                    done => done.map(drop),
                },
            }
            .map_err(|error| error.at(body.position(instruction)))?;
            if matches!(instruction.op, Op::Call(site) if site.tail == Tail::Must) {
                break;
            }
        }
        Ok(())
    }

    /// The block that an edge leads to, and its arguments.
    pub(super) fn edge(&mut self, from: u32, to: u32) -> Result<(Block, Parts)> {
        const MISSING: &str = "a phi has no value for one of its predecessors";
        let (mut args, mut next) = (Parts::new(), None);
        for (phi, instruction) in (0..).zip(phis(self.body, to)) {
            let flow = &self.tables.flow;
            let inputs = &flow.inputs[flow.given[from as usize].range()];
            let at = next.unwrap_or_else(|| inputs.partition_point(|it| it.to < to));
            let input = inputs.get(at).filter(|it| (it.to, it.phi) == (to, phi));
            let value = input.or_malformed(MISSING)?.value;
            self.each_part(value, instruction.ty, |part| args.push(part))?;
            next = Some(at + 1);
        }
        self.spend(args.len())?;
        Ok((Block::new(to as usize), args))
    }

    fn terminator(&mut self, from: u32, instruction: &Instruction) -> Result<()> {
        let (operands, targets) = (self.body.operands(instruction), self.body.numbers(instruction));
        match (instruction.op, operands, targets) {
            (Op::Branch, [], &[to]) => self.jump(from, to)?,
            (Op::Branch, &[condition], &[yes, no]) => {
                let condition = self.condition(condition)?;
                if let Some(bit) = self.b.function().as_constant(condition) {
                    return self.jump(from, if bit != 0 { yes } else { no });
                }
                let (yes, no) = (self.edge(from, yes)?, self.edge(from, no)?);
                if let Some(holds) = self.expected_outcome(condition) {
                    self.mark_unlikely(if holds { no.0 } else { yes.0 });
                }
                self.branch(condition, (yes.0, &yes.1), (no.0, &no.1));
            }
            (Op::Switch, [operand, cases @ ..], [default, targets @ ..]) => {
                let (operand, mut all) = (self.operand(*operand)?, Vec::with_capacity(cases.len()));
                require(operand.is_integer(), BAD_OPERANDS)?;
                for (&case, &to) in cases.iter().zip(targets) {
                    all.push((self.operand(case)?, to));
                }
                require(all.iter().all(|case| case.0.repr == operand.repr), BAD_OPERANDS)?;
                self.switch(from, &operand, *default, &all)?;
            }
            (Op::IndirectBranch, &[address], [.., last]) => {
                let address = Operand::single(self.pointer_repr(), self.address(address)?);
                let mut targets = Vec::from_iter(targets.iter().copied().filter(|to| to != last));
                targets.sort_unstable();
                targets.dedup();
                let (labels, global) = (&self.context.labels, self.global as u32);
                let case = |to| (self.int(address.bits(), labels.number(global, to).into()), to);
                let cases = Vec::from_iter(targets.into_iter().map(case));
                self.switch(from, &address, *last, &cases)?;
            }
            (Op::Invoke(site), [callee, args @ ..], &[returned, pad]) => {
                self.invoke(instruction, (site, *callee, args), from, [returned, pad])?;
            }
            (Op::Resume, &[exception], _) => self.resume(exception)?,
            (Op::Return, ..) => {
                let result =
                    operands.first().map_or(Ok(Operand::void()), |&id| self.operand(id))?;
                self.give_result(&result)?;
            }
            (Op::Unreachable | Op::IndirectBranch, ..) => self.b.unreachable(),
            _ => return Err(Error::malformed(BAD_OPERANDS)),
        }
        Ok(())
    }

    /// LLVM's optimiser joins the tests of `&&` and `||`, and counts on its back end to part them.
    fn branch(&mut self, mut condition: Value, yes: Edge<'_>, no: Edge<'_>) {
        use Opcode::{And, Fcmp, Icmp, Or};
        let (block, function) = (self.b.block(), self.b.function());
        let (op, mut later) = (function[condition].op, Parts::new());
        while matches!(op, And | Or) && later.len() + 1 < MAX_TESTS {
            let is_test = |&it: &Value| matches!(function[it].op, Icmp | Fcmp | And | Or);
            let joined = &function[condition];
            if joined.op != op
                || function.block_of(condition) != Some(block)
                || !joined.args().iter().all(is_test)
            {
                break;
            }
            later.push(joined.arg(1));
            condition = joined.arg(0);
        }
        while let Some(next) = later.pop() {
            let rest = (self.add_inner_block(), &[][..]);
            let (yes, no) = if op == And { (rest, no) } else { (yes, rest) };
            self.b.branch(condition, yes, no);
            self.b.switch_to(rest.0);
            condition = next;
        }
        self.b.branch(condition, yes, no);
    }

    pub(super) fn jump(&mut self, from: u32, to: u32) -> Result<()> {
        let (block, args) = self.edge(from, to)?;
        self.b.jump(block, &args);
        Ok(())
    }

    fn switch(
        &mut self,
        from: u32,
        operand: &Operand,
        default: u32,
        cases: &[(Operand, u32)],
    ) -> Result<()> {
        if operand.bits() > 64 {
            for (case, to) in cases {
                let (is_equal, rest) =
                    (self.compare(IntCond::Eq, operand, case), self.add_inner_block());
                let (block, args) = self.edge(from, *to)?;
                self.b.branch(is_equal, (block, &args), (rest, &[]));
                self.b.switch_to(rest);
            }
            return self.jump(from, default);
        }
        let mut targets = indexmap::IndexSet::<_, rustc_hash::FxBuildHasher>::from_iter([default]);
        let case = |(case, to): &(Operand, u32)| {
            let value =
                self.b.function().as_constant(case.part()).or_malformed("a case is no constant")?;
            Ok(Case { value: value as u64, edge: targets.insert_full(*to).0 as u32 })
        };
        let cases = cases.iter().map(case).collect::<Result<Vec<_>>>()?;
        let edges =
            targets.into_iter().map(|to| self.edge(from, to)).collect::<Result<Vec<_>>>()?;
        let edges = Vec::from_iter(edges.iter().map(|(block, args)| (*block, &args[..])));
        self.b.switch(operand.part(), &edges, &cases);
        Ok(())
    }

    /// Whether `llvm.expect` has said that a condition will hold.
    fn expected_outcome(&mut self, condition: Value) -> Option<bool> {
        let (value, is_zero) = self.expectation.take()?;
        let function = self.b.function();
        let test = function[condition];
        match test.op {
            _ if condition == value => Some(!is_zero),
            Opcode::Icmp
                if test.arg(0) == value && function.as_constant(test.arg(1)) == Some(0) =>
            {
                [IntCond::Eq, IntCond::Ne]
                    .contains(&test.int_cond())
                    .then(|| is_zero == (test.int_cond() == IntCond::Eq))
            }
            _ => None,
        }
    }

    /// A block is cold if an unlikely edge is the only one that leads to it.
    fn mark_unlikely(&mut self, block: Block) {
        if self.tables.flow.edges_in[block.index()] == 1 {
            self.b.function().set_cold(block, true);
        }
    }
}
