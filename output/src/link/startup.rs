//! Finds a module's constructors and destructors, which a linker would gather by their sections' names.

use super::{Compiled, Placement};
use crate::error::{Error, Result};

/// The sections from which a C library runs code in older ways.
const OLDER: [&str; 4] = [".ctors", ".dtors", ".init", ".fini"];

/// Whether a section has this name, alone or with a suffix after a dot.
pub(crate) fn is_in_family(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The pointers in the sections of a family, in a linker's order: by the number after the name,
/// and those without one last.
pub(super) fn pointers(compiled: &Compiled<'_>, family: &str) -> Vec<Placement> {
    let (mut found, size) = (Vec::new(), compiled.target().pointer_bytes() as u32);
    for (symbol, data, place) in compiled.data() {
        let section = compiled.declarations.section(symbol);
        let Some(name) = section.filter(|name| is_in_family(name, family)) else { continue };
        let priority =
            name.get(family.len() + 1..).and_then(|it| it.parse().ok()).unwrap_or(u64::MAX);
        let mut offsets =
            Vec::from_iter(data.addresses.iter().filter(|it| !it.is_relative).map(|it| it.offset));
        offsets.sort_unstable();
        found.extend(
            offsets
                .into_iter()
                .map(|by| (priority, Placement { offset: place.offset + by, size, ..place })),
        );
    }
    found.sort_by_key(|&(priority, _)| priority);
    found.into_iter().map(|(_, place)| place).collect()
}

/// Refuses start-up code that only a linker can put together.
pub(super) fn check(compiled: &Compiled<'_>) -> Result<()> {
    let declarations = compiled.declarations();
    for symbol in declarations.symbols() {
        if let Some(section) = declarations.section(symbol)
            && OLDER.iter().any(|family| is_in_family(section, family))
        {
            let name = declarations.name(symbol);
            return Err(Error::Invalid(format!(
                "{name:?} in the section {section:?} needs a linker: compile to an object or an executable"
            )));
        }
    }
    Ok(())
}
