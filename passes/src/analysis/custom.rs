//! The analyses that other crates add.

use std::any::Any;
use std::cell::OnceCell;

use farrier_ir::Function;

use super::{Analyses, Cached};
use crate::pass::Outcome;

/// An analysis of one function, which [`Analyses::get`] computes on demand and caches.
///
/// ```
/// use farrier_ir::Function;
/// use farrier_passes::{Analyses, Analysis, Outcome};
///
/// #[derive(Default)]
/// struct DeepestLoop(u32);
///
/// impl Analysis for DeepestLoop {
///     const INVALIDATED_BY: Outcome = Outcome::ControlFlow;
///
///     fn compute(&mut self, function: &Function, analyses: &Analyses) {
///         let loops = analyses.loops(function);
///         self.0 = loops.headers().iter().map(|&header| loops.depth(header)).max().unwrap_or(0);
///     }
/// }
/// ```
pub trait Analysis: Default + Send + 'static {
    /// The least change that makes it stale. Every greater one does so too.
    const INVALIDATED_BY: Outcome;

    /// Overwrites `self`, which is the default or an earlier result whose memory can be reused.
    /// It may ask for other analyses, but for none that asks for this one.
    fn compute(&mut self, function: &Function, analyses: &Analyses);
}

/// The cache of an [`Analysis`] of any type.
trait AnyCached: Any + Send {
    fn update(&mut self, outcome: Outcome);
}

impl<A: Analysis> AnyCached for Cached<A> {
    fn update(&mut self, outcome: Outcome) {
        if outcome >= A::INVALIDATED_BY {
            self.invalidate();
        }
    }
}

/// A linked list, since it must grow while its entries are borrowed.
#[derive(Default)]
pub(super) struct CustomCaches(OnceCell<Box<(Box<dyn AnyCached>, Self)>>);

impl CustomCaches {
    pub(super) fn find_or_add<A: Analysis>(&self) -> &Cached<A> {
        let mut list = self;
        loop {
            let new = || Box::new((Box::new(Cached::<A>::default()) as _, Self::default()));
            let (cached, rest) = &**list.0.get_or_init(new);
            match (&**cached as &dyn Any).downcast_ref() {
                Some(cached) => return cached,
                None => list = rest,
            }
        }
    }

    #[inline]
    pub(super) fn update(&mut self, outcome: Outcome) {
        let mut list = self;
        while let Some(entry) = list.0.get_mut() {
            entry.0.update(outcome);
            list = &mut entry.1;
        }
    }
}
