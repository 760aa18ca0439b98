//! Loads modules into this process a few definitions at a time, and links them by name.

#[cfg(target_os = "linux")]
mod gdb;
mod host;
mod loaded;
mod memory;
#[cfg(target_os = "linux")]
mod perf;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use farrier_ir::{Linkage, Symbol, TrapCode};
use farrier_machine::RelocTarget;
use rustc_hash::FxHashMap;

pub use host::Frames;
pub use loaded::Loaded;

use crate::error::{Error, Result};
use crate::link::Compiled;

/// What other tools are told of compiled code. Each costs time, so all start off.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct JitOptions {
    /// Registers unwind tables, so that backtraces, panics and exceptions cross the code. Those of a
    /// module with landing pads are always registered.
    pub unwind: bool,
    /// Gives gdb the names, frames and source lines.
    pub gdb: bool,
    /// Lists the functions in `/tmp/perf-PID.map`.
    pub perf_map: bool,
}

/// An address that later modules can import.
#[derive(Debug)]
struct Binding {
    address: u64,
    /// None for a symbol of the host.
    owner: Option<Weak<Resident>>,
}

#[derive(Debug, Default)]
struct Bindings(Mutex<FxHashMap<Box<str>, Binding>>);

impl Bindings {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<Box<str>, Binding>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An address, and the module that must outlive its use.
    fn find(&self, name: &str) -> Option<(u64, Option<Arc<Resident>>)> {
        match self.lock().get(name)? {
            Binding { address, owner: Some(owner) } => Some((*address, Some(owner.upgrade()?))),
            Binding { address, owner: None } => Some((*address, None)),
        }
    }
}

/// Maps compiled modules, and links them with each other. Any thread may load one.
///
/// An import is looked for among the symbols of the [`Unit`]s that are alive and those of
/// [`Self::bind`], then in the process. Code is never writable and executable at once.
#[derive(Debug, Default)]
pub struct Loader {
    options: JitOptions,
    runs_constructors: bool,
    bindings: Arc<Bindings>,
}

impl Loader {
    /// Sets the options for the modules that follow.
    pub fn with_options(self, options: JitOptions) -> Self {
        Self { options, ..self }
    }

    /// Lets modules have constructors, which run as they are loaded, and destructors, which run just
    /// before their memory is freed. Otherwise such a module is refused.
    ///
    /// # Safety
    /// Those of every module that is loaded must be `c` functions that are safe to call then.
    pub unsafe fn with_constructors(self) -> Self {
        Self { runs_constructors: true, ..self }
    }

    /// Gives later modules a function or data of the host, at any distance, under a name.
    pub fn bind(&self, name: &str, address: *const u8) {
        self.bindings.lock().insert(name.into(), Binding { address: address as u64, owner: None });
    }

    /// Loads a module. Later ones can import all of its symbols that are not local.
    pub fn load(&self, compiled: &Compiled<'_>) -> Result<Unit> {
        let mut imported = Vec::new();
        let mut resolve = |name: &str| {
            let (address, owner) = self.bindings.find(name)?;
            imported.extend(owner);
            Some(address)
        };
        let JitOptions { unwind, gdb, perf_map } = self.options;
        let loaded = Loaded::map(compiled, &mut resolve, self.runs_constructors, unwind)?;
        if (gdb || perf_map) && !cfg!(target_os = "linux") {
            return Err(Error::Unknown("the options `gdb` and `perf_map` are for Linux".into()));
        }
        #[cfg(target_os = "linux")]
        if perf_map {
            perf::write_map(compiled, loaded.text() as u64)?;
        }
        let resident = Arc::new(Resident {
            #[cfg(target_os = "linux")]
            _debug_object: gdb
                .then(|| gdb::DebugObject::register(compiled, &loaded))
                .transpose()?,
            loaded,
            imported,
            is_constructed: AtomicBool::new(false),
        });
        let mut unit = Unit { resident, names: Vec::new(), bindings: Arc::clone(&self.bindings) };
        unit.publish(compiled)?;
        // SAFETY: there are none, unless the caller of `with_constructors` has vouched for them.
        unsafe { unit.resident.loaded.construct(&[std::ptr::null()]) };
        unit.resident.is_constructed.store(true, Ordering::Relaxed);
        Ok(unit)
    }
}

/// A module in memory. gdb forgets it before its pages go.
#[derive(Debug)]
struct Resident {
    #[cfg(target_os = "linux")]
    _debug_object: Option<gdb::DebugObject>,
    loaded: Loaded,
    imported: Vec<Arc<Resident>>,
    is_constructed: AtomicBool,
}

impl Drop for Resident {
    /// Frees a long chain of imports without recursion.
    fn drop(&mut self) {
        if *self.is_constructed.get_mut() {
            // SAFETY: as for its constructors. What it imports is still there.
            unsafe { self.loaded.destruct() };
        }
        while let Some(imported) = self.imported.pop() {
            if let Some(mut last) = Arc::into_inner(imported) {
                self.imported.append(&mut last.imported);
            }
        }
    }
}

/// The handle of a loaded module, which owns its code and data.
///
/// Dropping it frees its names at once, and its memory as soon as no unit that imports from it is
/// left. None of its code may be running then, or be called later.
#[derive(Debug)]
#[must_use = "the code is freed when its unit is dropped"]
pub struct Unit {
    resident: Arc<Resident>,
    names: Vec<Box<str>>,
    bindings: Arc<Bindings>,
}

impl Unit {
    fn publish(&mut self, compiled: &Compiled<'_>) -> Result<()> {
        let mut bindings = self.bindings.lock();
        for (reloc_target, _) in compiled.definitions() {
            let RelocTarget::Symbol(symbol) = reloc_target else { continue };
            let name = compiled.declarations().name(symbol);
            match (compiled.linkage(reloc_target), bindings.contains_key(name)) {
                (Linkage::Local, _) | (Linkage::Weak, true) => continue,
                (_, true) => return Err(Error::Redefined(name.into())),
                (_, false) => self.names.push(name.into()),
            }
            let address = self.address(symbol).map_or(0, |address| address as u64);
            let owner = Some(Arc::downgrade(&self.resident));
            bindings.insert(name.into(), Binding { address, owner });
        }
        Ok(())
    }

    /// The address of a function or data object that its module defines.
    pub fn address(&self, symbol: Symbol) -> Option<*const u8> {
        self.resident.loaded.address(symbol)
    }

    /// What a fault of the instruction at this address means. A signal handler may call it.
    pub fn trap_at(&self, address: *const u8) -> Option<TrapCode> {
        self.resident.loaded.trap_at(address)
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        let mut bindings = self.bindings.lock();
        for name in &self.names {
            // The host may have bound the name anew since.
            if bindings.get(name).is_some_and(|binding| binding.owner.is_some()) {
                bindings.remove(name);
            }
        }
    }
}
