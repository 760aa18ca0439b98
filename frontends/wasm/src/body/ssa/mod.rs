//! Turns locals into SSA values as they are read, with no analysis of the finished function.
//!
//! Each local has a history: its definitions in the source's order. The last one before a read
//! gives its value, unless
//!
//! - it does not dominate the read. Then the value is that on entry to the read's first dominator
//!   after it: whatever the edges to that block bring, as a parameter if they differ.
//! - a loop around the read starts after it, and may write the local later. Then the value is a
//!   *guess*: a parameter of the header, which is replaced if the loop turns out to keep the value.
//!
//! What is found joins the history. Parameters are quadratic at worst, so the work has a budget.

use farrier_ir::{Function, Inst, Opcode, Type, Value};

use super::stretches::{ENTRY, Source, Sources, Stretch, Stretches};

/// The steps that a body may take, for each of its bytes and in any case. Compiled C takes less
/// than one for each byte.
const STEPS_PER_BYTE: usize = 16;
const FREE_STEPS: usize = 100_000;
/// How many definitions are moved up in a history for the cost of a step.
const MOVES_PER_STEP: usize = 64;

/// A value on entry to a stretch, or after the writes in it.
#[derive(Clone, Copy)]
struct Definition {
    /// Twice the stretch, and one more for a write.
    moment: u32,
    value: Value,
}

impl Definition {
    #[inline]
    fn stretch(self) -> Stretch {
        self.moment / 2
    }
}

#[derive(Clone, Copy)]
struct Guess {
    local: u32,
    header: Stretch,
    value: Value,
}

/// A stretch whose edges are being followed back.
#[derive(Clone, Copy)]
struct Merge {
    stretch: Stretch,
    rest: Sources,
    /// Its first row of `Ssa::incoming`.
    first: usize,
}

#[derive(Clone, Copy)]
struct Parameter {
    stretch: Stretch,
    value: Value,
    /// Its first row of `Ssa::arguments`, where it has one for each edge.
    first: u32,
}

#[derive(Default)]
pub(super) struct Ssa {
    /// Those past `count` are kept for their memory.
    histories: Vec<Vec<Definition>>,
    count: usize,
    /// The guesses at open loops, outermost first, and at closed ones.
    open_guesses: Vec<Guess>,
    closed_guesses: Vec<Guess>,
    merges: Vec<Merge>,
    incoming: Vec<Value>,
    /// These wait for the function's end, so that each list in it is made in one piece.
    parameters: Vec<Parameter>,
    arguments: Vec<Value>,
    budget: usize,
}

impl Ssa {
    /// Starts a body of this size.
    pub(super) fn reset(&mut self, bytes: usize) {
        self.count = 0;
        self.parameters.clear();
        self.arguments.clear();
        self.budget = FREE_STEPS + bytes * STEPS_PER_BYTE;
    }

    /// Whether the budget ran out. Values are wrong from then on, though of the right types.
    pub(super) fn has_given_up(&self) -> bool {
        self.budget == 0
    }

    /// Adds the next local, with its value on entry.
    #[inline]
    pub(super) fn add(&mut self, value: Value) {
        if self.count == self.histories.len() {
            self.histories.push(Vec::new());
        }
        let history = &mut self.histories[self.count];
        history.clear();
        history.push(Definition { moment: 2 * ENTRY + 1, value });
        self.count += 1;
    }

    #[inline]
    pub(super) fn set(&mut self, stretches: &Stretches, local: u32, value: Value) {
        let (history, moment) = (&mut self.histories[local as usize], 2 * stretches.current() + 1);
        let kept = history.len() - usize::from(history[history.len() - 1].moment == moment);
        history.truncate(kept);
        history.push(Definition { moment, value });
    }

    #[inline]
    pub(super) fn get(
        &mut self,
        function: &mut Function,
        stretches: &Stretches,
        local: u32,
    ) -> Value {
        let history = &self.histories[local as usize];
        let (last, here) = (history[history.len() - 1], stretches.current());
        if (last.stretch() >= stretches.open_loop()) & stretches.dominates(last.stretch(), here) {
            return last.value;
        }
        self.get_slowly(function, stretches, local)
    }

    #[inline(never)]
    fn get_slowly(&mut self, function: &mut Function, stretches: &Stretches, local: u32) -> Value {
        let value = self.find(function, stretches, local, stretches.current());
        self.settle_guesses(function, stretches);
        function.resolve_and_shorten(value)
    }

    /// Settles the guesses at a loop that has just been closed.
    pub(super) fn end_loop(
        &mut self,
        function: &mut Function,
        stretches: &Stretches,
        header: Stretch,
    ) {
        while let Some(guess) = self.open_guesses.pop_if(|guess| guess.header == header) {
            self.closed_guesses.push(guess);
        }
        self.settle_guesses(function, stretches);
    }

    #[inline]
    fn settle_guesses(&mut self, function: &mut Function, stretches: &Stretches) {
        while let Some(Guess { local, header, value }) = self.closed_guesses.pop() {
            // Each would still follow every edge to its header.
            if self.has_given_up() {
                continue;
            }
            let is_last = |last: &mut Definition| last.moment == 2 * header;
            let kept = if self.histories[local as usize].pop_if(is_last).is_some() {
                Some(self.find(function, stretches, local, header - 1))
            } else {
                for source in stretches.each(stretches.sources(header)) {
                    let found = self.find(function, stretches, local, source.stretch);
                    self.incoming.push(found);
                }
                self.only_incoming(function, 0, value)
            };
            match kept {
                Some(kept) if !self.has_given_up() => function.replace(value, kept),
                _ => self.add_parameter(header, value, 0),
            }
            self.incoming.clear();
        }
    }

    /// A local's value after the writes in a stretch. It follows only edges that lead forward, depth
    /// first, so it meets no stretch that it is still at work on.
    fn find(
        &mut self,
        function: &mut Function,
        stretches: &Stretches,
        local: u32,
        stretch: Stretch,
    ) -> Value {
        let mut found = self.look(function, stretches, local, stretch);
        while let Some(merge) = self.merges.last_mut() {
            self.incoming.extend(found);
            found = match stretches.first(merge.rest) {
                Some(Source { stretch, rest, .. }) => {
                    merge.rest = rest;
                    self.look(function, stretches, local, stretch)
                }
                None => Some(self.finish_merge(function, local)),
            };
        }
        found.expect("every merge is finished")
    }

    /// The value if the history tells it. If not, a merge has been begun.
    #[inline]
    fn look(
        &mut self,
        function: &mut Function,
        stretches: &Stretches,
        local: u32,
        stretch: Stretch,
    ) -> Option<Value> {
        let history = &self.histories[local as usize];
        let count = count_before(history, 2 * stretch + 2);
        let (last, next) = (history[count - 1], history.get(count).map(|next| next.stretch()));
        let mut header = stretches.header(stretch);
        while self.spend(1) && header > last.stretch() {
            if stretches.may_repeat_after(header, next.unwrap_or(Stretch::MAX)) {
                let value = placeholder(function, function.ty(last.value));
                let is_open = header == stretches.open_loop();
                let list = if is_open { &mut self.open_guesses } else { &mut self.closed_guesses };
                list.push(Guess { local, header, value });
                self.remember(local, header, value);
                return Some(value);
            }
            header = stretches.outer(header);
        }
        if stretches.dominates(last.stretch(), stretch) || self.has_given_up() {
            return Some(function.resolve_and_shorten(last.value));
        }
        let stretch = stretches.first_dominator_after(last.stretch(), stretch);
        let (rest, first) = (stretches.sources(stretch), self.incoming.len());
        self.merges.push(Merge { stretch, rest, first });
        None
    }

    #[inline]
    fn finish_merge(&mut self, function: &mut Function, local: u32) -> Value {
        let Merge { stretch, first, .. } = self.merges.pop().expect("a merge has been begun");
        let value = self.only_incoming(function, first, Value::NONE).unwrap_or_else(|| {
            let value = placeholder(function, function.ty(self.incoming[first]));
            self.add_parameter(stretch, value, first);
            value
        });
        self.incoming.truncate(first);
        self.remember(local, stretch, value);
        value
    }

    /// The one value, other than the parameter's own, that comes in by every edge.
    #[inline]
    fn only_incoming(&self, function: &mut Function, first: usize, own: Value) -> Option<Value> {
        let incoming =
            self.incoming[first..].iter().map(|&value| function.resolve_and_shorten(value));
        let mut others = incoming.filter(|&value| value != own);
        others.next().filter(|&value| others.all(|other| other == value))
    }

    #[inline]
    fn add_parameter(&mut self, stretch: Stretch, value: Value, first_incoming: usize) {
        self.parameters.push(Parameter { stretch, value, first: self.arguments.len() as u32 });
        self.arguments.extend_from_slice(&self.incoming[first_incoming..]);
    }

    /// Puts a value on entry to a stretch into the history.
    #[inline]
    fn remember(&mut self, local: u32, stretch: Stretch, value: Value) {
        let (history, moment) = (&mut self.histories[local as usize], 2 * stretch);
        let place = count_before(history, moment);
        history.insert(place, Definition { moment, value });
        let moved = history.len() - place;
        self.spend(moved / MOVES_PER_STEP);
    }

    /// Says whether there is any budget left.
    #[inline]
    fn spend(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps);
        self.budget > 0
    }

    /// Gives the blocks their parameters, and the edges their arguments.
    pub(super) fn finish(&mut self, function: &mut Function, stretches: &Stretches) {
        self.parameters.sort_unstable_by_key(|parameter| (parameter.stretch, parameter.first));
        for group in self.parameters.chunk_by(|a, b| a.stretch == b.stretch) {
            let stretch = group[0].stretch;
            for parameter in group {
                function.attach_param(stretches.block(stretch), parameter.value);
            }
            for (at, source) in stretches.each(stretches.sources(stretch)).enumerate() {
                let argument = |it: &Parameter| self.arguments[it.first as usize + at];
                function.extend_edge_args(source.edge, group.iter().map(argument));
            }
        }
    }
}

/// The number of definitions before a moment. Mostly that is all, or all but one.
#[inline]
fn count_before(history: &[Definition], moment: u32) -> usize {
    match history {
        [.., last] if last.moment < moment => history.len(),
        [.., previous, _] if previous.moment < moment => history.len() - 1,
        _ => history.partition_point(|definition| definition.moment < moment),
    }
}

#[inline]
fn placeholder(function: &mut Function, ty: Type) -> Value {
    function.add(Inst::new(Opcode::Param, ty, &[]))
}
