//! Shares a module's functions among threads.
//!
//! The largest start first, so that none is left running alone at the end. Results come back in
//! source order, and so does the first error: neither depends on the number of threads.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use farrier_ir::{Declarations, ModuleSource, Symbol};
use farrier_machine::RelocTarget;
use farrier_output::Result;

use super::Compiler;
use super::stages::{Stages, Watcher};
use super::worker::Worker;

/// Less work than this does not repay waking a thread.
const WEIGHT_PER_THREAD: usize = 2000;

/// Takes a lock whose data no panic leaves half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Compiler {
    /// Lends a worker. One that met an error is not used again, since a stage stopped halfway.
    pub(super) fn with_worker<T>(&self, work: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let idle = lock(&self.workers).pop();
        let mut worker = idle.unwrap_or_else(|| Box::new(Worker::new(self)));
        let result = work(&mut worker)?;
        lock(&self.workers).push(worker);
        Ok(result)
    }

    /// Frees the memory that is kept for the next module.
    #[cfg(feature = "cli")]
    pub(crate) fn drop_workers(&self) {
        lock(&self.workers).clear();
    }

    /// Calls `work` on this thread, and on others of the pool up to so many in all.
    pub(crate) fn on_threads(&self, most: usize, work: impl Fn() + Sync) {
        let Some(pool) = self.pool.as_ref().filter(|_| most > 1) else { return work() };
        pool.in_place_scope(|scope| {
            (1..pool.current_num_threads().min(most)).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }

    /// Does `job` for each function, by its index. With an observer, it does so in order.
    pub(super) fn each_function<T: Send>(
        &self,
        source: &dyn ModuleSource,
        observer: Watcher<'_, '_>,
        job: impl Fn(&mut Worker, &mut Stages<'_, '_>, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let describe = |index| (source.function_symbol(index), source.function_weight(index));
        self.each_of(source.declarations(), source.function_count(), &describe, observer, job)
    }

    /// The same for the functions with these indices.
    pub(super) fn each_chosen<T: Send>(
        &self,
        source: &dyn ModuleSource,
        chosen: &[usize],
        observer: Watcher<'_, '_>,
        job: impl Fn(&mut Worker, &mut Stages<'_, '_>, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let describe =
            |at: usize| (source.function_symbol(chosen[at]), source.function_weight(chosen[at]));
        self.each_of(
            source.declarations(),
            chosen.len(),
            &describe,
            observer,
            |worker, stages, at| job(worker, stages, chosen[at]),
        )
    }

    /// The same for any functions. `describe` gives the symbol and the weight of each.
    pub(super) fn each_of<T: Send>(
        &self,
        declarations: &Declarations,
        count: usize,
        describe: &(dyn Fn(usize) -> (Symbol, usize) + Sync),
        mut observer: Watcher<'_, '_>,
        job: impl Fn(&mut Worker, &mut Stages<'_, '_>, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let run = |worker: &mut Worker, observer: Watcher<'_, '_>, index: usize| {
            let (symbol, _) = describe(index);
            let function = Some((RelocTarget::Symbol(symbol), declarations.name(symbol)));
            Stages::guard(self, function, observer, |stages| job(worker, stages, index))
        };
        if let (Some(pool), None) = (&self.pool, &observer) {
            let mut order: Vec<_> = (0..count).map(|at| (describe(at).1, at)).collect();
            let weight: usize = order.iter().map(|&(weight, _)| weight).sum();
            let threads = pool.current_num_threads().min(count).min(weight / WEIGHT_PER_THREAD);
            if threads > 1 {
                order.sort_unstable_by_key(|&(weight, _)| Reverse(weight));
                let queue = Queue::new(order.into_iter().map(|(_, index)| index).collect());
                self.on_threads(threads, || queue.drain(self, |worker, at| run(worker, None, at)));
                return queue.results();
            }
        }
        self.with_worker(|worker| {
            let mut results = Vec::with_capacity(count);
            for index in 0..count {
                results.push(run(worker, observer.as_deref_mut(), index)?);
            }
            Ok(results)
        })
    }
}

struct Queue<T> {
    order: Vec<usize>,
    next: AtomicUsize,
    /// The least index that has failed. Only those below it still matter.
    failed: AtomicUsize,
    results: Vec<Mutex<Option<Result<T>>>>,
}

impl<T> Queue<T> {
    fn new(order: Vec<usize>) -> Self {
        let results = order.iter().map(|_| Mutex::new(None)).collect();
        Self { order, next: AtomicUsize::new(0), failed: AtomicUsize::new(usize::MAX), results }
    }

    fn take(&self) -> Option<usize> {
        let taken = std::iter::from_fn(|| self.order.get(self.next.fetch_add(1, Relaxed)));
        taken.copied().find(|&index| index < self.failed.load(Relaxed))
    }

    fn drain(&self, compiler: &Compiler, run: impl Fn(&mut Worker, usize) -> Result<T>) {
        while let Some(mut index) = self.take() {
            let finished = compiler.with_worker(|worker| {
                loop {
                    *lock(&self.results[index]) = Some(Ok(run(worker, index)?));
                    let Some(next) = self.take() else { return Ok(()) };
                    index = next;
                }
            });
            if let Err(error) = finished {
                self.failed.fetch_min(index, Relaxed);
                *lock(&self.results[index]) = Some(Err(error));
            }
        }
    }

    fn results(self) -> Result<Vec<T>> {
        // Taken by value, they are collected in the memory that they have.
        self.results.into_iter().map_while(|result| lock(&result).take()).collect()
    }
}
