//! Two passes and an analysis, made only of what `farrier-passes` makes public.
//!
//! [`InlineAccessors`] brings the loads and stores of getters and setters into their callers.
//! [`ThreadLoads`] then removes a load after a merge from those paths that have just stored its value.

mod available_stores;
mod inline_accessors;
mod thread_loads;

pub use available_stores::AvailableStores;
use farrier_passes::Registrar;
pub use inline_accessors::InlineAccessors;
pub use thread_loads::ThreadLoads;

/// Lets pipelines name the passes. `farrier::Registry` is a registrar.
pub fn register(registrar: &mut impl Registrar) {
    registrar.module_pass::<InlineAccessors>();
    registrar.function_pass::<ThreadLoads>();
}
