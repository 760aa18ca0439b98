//! Deals functions out in rounds, each function after the callees that it waits for.
//!
//! A call graph is wide at its leaves and narrow at its roots, so level by level the last rounds
//! would have work for one thread. Here the longest chains of callers go first, and the other
//! functions are kept to fill the rounds up.

use std::collections::BinaryHeap;

use farrier_ir::{Symbol, Table};

/// A round is filled up to this many times its largest function, so that threads finish together.
const FILL: usize = 3;

/// And to no fewer values than this, which repay waking a thread.
const MIN_VALUES: usize = 2000;

#[derive(Clone, Default)]
struct Function {
    /// The length of the longest chain of callers that wait for it.
    height: u32,
    values: usize,
    /// How many callees it still waits for.
    awaited: usize,
    waiters: Vec<Symbol>,
}

pub(super) struct Rounds {
    functions: Table<Symbol, Function>,
    /// With their heights.
    ready: BinaryHeap<(u32, Symbol)>,
}

impl Rounds {
    pub(super) fn new(symbol_count: usize) -> Self {
        let mut functions = Table::default();
        functions.reset(symbol_count, Function::default());
        Self { functions, ready: BinaryHeap::new() }
    }

    /// Adds a function that waits for these callees, none of which is finished. Add callers first.
    /// One that a round could not finish is added again.
    pub(super) fn add(
        &mut self,
        caller: Symbol,
        values: usize,
        callees: impl IntoIterator<Item = Symbol>,
    ) {
        let (height, mut awaited) = (self.functions[caller].height, 0);
        for callee in callees {
            let callee = &mut self.functions[callee];
            callee.height = callee.height.max(height + 1);
            callee.waiters.push(caller);
            awaited += 1;
        }
        (self.functions[caller].values, self.functions[caller].awaited) = (values, awaited);
        self.ready.extend((awaited == 0).then_some((height, caller)));
    }

    pub(super) fn finish(&mut self, callee: Symbol) {
        for symbol in std::mem::take(&mut self.functions[callee].waiters) {
            let waiter = &mut self.functions[symbol];
            waiter.awaited -= 1;
            self.ready.extend((waiter.awaited == 0).then_some((waiter.height, symbol)));
        }
    }

    /// The next round, by rising symbol, unless no function is left.
    pub(super) fn take(&mut self) -> Option<Vec<Symbol>> {
        let (greatest, _) = *self.ready.peek()?;
        let (mut round, mut total, mut wanted) = (Vec::new(), 0, MIN_VALUES);
        while let Some(&(height, symbol)) = self.ready.peek()
            && (height == greatest || total < wanted)
        {
            self.ready.pop();
            round.push(symbol);
            let values = self.functions[symbol].values;
            (total, wanted) = (total + values, wanted.max(FILL * values));
        }
        round.sort_unstable();
        Some(round)
    }
}
