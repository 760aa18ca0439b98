//! Shares work on many functions among threads.

use std::cmp::Reverse;
use std::sync::{Mutex, MutexGuard, PoisonError};

use farrier_ir::{Function, Symbol};

use crate::pass::ModuleContext;

/// The work of a batch, unless it is the last, as a count of values to scan. Less would not repay
/// handing it to a thread.
const BATCH_WORK: usize = 2000;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `job` for each item, given the work that it takes. A batch borrows its buffers from `spare`.
pub(super) fn for_each_in_batches<T: Send, S: Send + Default>(
    context: &ModuleContext<'_>,
    items: &mut [T],
    work: impl Fn(&T) -> usize,
    spare: &Mutex<Vec<S>>,
    job: impl Fn(&mut S, &mut T) + Sync,
) {
    let (mut batches, mut rest) = (Vec::new(), items);
    while !rest.is_empty() {
        let mut total = 0;
        let last = rest.iter().position(|item| {
            total += work(item);
            total >= BATCH_WORK
        });
        let batch;
        (batch, rest) = rest.split_at_mut(last.map_or(rest.len(), |last| last + 1));
        batches.push((total, Mutex::new(batch)));
    }
    // The largest start first, so that none is left running alone at the end.
    batches.sort_by_key(|&(total, _)| Reverse(total));
    (context.for_each)(batches.len(), &|index| {
        let mut buffers = lock(spare).pop().unwrap_or_default();
        lock(&batches[index].1).iter_mut().for_each(|item| job(&mut buffers, item));
        lock(spare).push(buffers);
    });
}

/// What `job` makes of each function, in their order.
pub(super) fn map_in_batches<'a, R: Send + Default, S: Send + Default>(
    context: &ModuleContext<'_>,
    functions: impl Iterator<Item = (Symbol, &'a Function)>,
    job: impl Fn(&mut S, Symbol, &Function) -> R + Sync,
) -> impl Iterator<Item = (Symbol, R)> {
    let mut items = Vec::from_iter(functions.map(|(symbol, body)| (symbol, body, R::default())));
    for_each_in_batches(
        context,
        &mut items,
        |(_, body, _)| body.value_count(),
        &Mutex::default(),
        |state, (symbol, body, result)| *result = job(state, *symbol, body),
    );
    items.into_iter().map(|(symbol, _, result)| (symbol, result))
}
