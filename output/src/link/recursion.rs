//! Refuses a module that defines a function of the compiler's runtime with the very operation that
//! is compiled to a call of it.

use farrier_machine::{RelocClass, RelocTarget};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Compiled;
use crate::error::{Error, Result};

pub(super) fn check(compiled: &Compiled<'_>) -> Result<()> {
    let references = compiled.functions.iter().flat_map(|function| &function.code.relocations);
    let is_own = |&library: &RelocTarget| {
        // The guard is data, and a failure that is protected itself calls itself only if that fails.
        matches!(library, RelocTarget::Library(_))
            && ![RelocTarget::STACK_GUARD, RelocTarget::STACK_FAILURE].contains(&library)
            && compiled.layout.place(compiled.canonical(library)).is_some()
    };
    let own = IndexSet::<_, FxBuildHasher>::from_iter(
        references.map(|it| it.reloc_target).filter(is_own),
    );
    if own.is_empty() {
        return Ok(());
    }
    let bodies =
        FxHashMap::from_iter(compiled.functions.iter().map(|it| (it.reloc_target, &it.code)));
    let body_of = |reloc_target| match compiled.canonical(reloc_target) {
        RelocTarget::Symbol(own) if let Some((target, _)) = compiled.declarations.alias(own) => {
            RelocTarget::Symbol(target)
        }
        other => other,
    };
    for library in own {
        let mut reached = IndexSet::<_, FxBuildHasher>::from_iter([body_of(library)]);
        let (name, mut done) = (compiled.name(library), 0);
        if !bodies.contains_key(&reached[0]) {
            return Err(Error::Invalid(format!(
                "{name:?} is data, but compiled code calls a function of that name"
            )));
        }
        while let Some(&caller) = reached.get_index(done) {
            let references = bodies.get(&caller).into_iter().flat_map(|code| &code.relocations);
            for call in references.filter(|it| it.kind.class == RelocClass::Call) {
                if call.reloc_target == library {
                    let caller = compiled.name(caller);
                    return Err(Error::Invalid(format!(
                        "{name:?} would call itself: an operation in {caller:?} is compiled to a call of it"
                    )));
                }
                reached.insert(body_of(call.reloc_target));
            }
            done += 1;
        }
    }
    Ok(())
}
