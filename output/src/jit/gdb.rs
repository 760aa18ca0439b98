//! Tells gdb about code in memory, and takes it back when the code goes.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::jit::Loaded;
use crate::link::Compiled;
use crate::object::Object;

/// A link of the list that gdb's JIT interface lays down.
#[repr(C)]
#[derive(Debug)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    object_bytes: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

// gdb finds these two by name. They are weak, because another JIT in the process may define them.
std::arch::global_asm!(
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, STT_OBJECT",
    ".balign 8",
    "__jit_debug_descriptor: .4byte 1",
    ".zero 20",
    ".popsection",
    ".weak __jit_debug_register_code",
    ".set __jit_debug_register_code, {breakpoint}",
    breakpoint = sym breakpoint,
);

#[inline(never)]
extern "C" fn breakpoint() {
    // A body of its own keeps the optimiser from merging it with another empty function.
    std::hint::black_box("gdb stops here");
}

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

/// Changes gdb's list, under a lock, and lets gdb see the change.
fn notify(action: u32, entry: *mut Entry, change: impl FnOnce(&mut *mut Entry)) {
    static LOCK: Mutex<()> = Mutex::new(());
    let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let descriptor = &raw mut __jit_debug_descriptor;
    // SAFETY: the lock makes this our only access, and the call does nothing by itself. gdb's
    // interface has no lock for another JIT in the process to share.
    unsafe {
        change(&mut (*descriptor).first);
        ((*descriptor).action, (*descriptor).changed) = (action, entry);
        __jit_debug_register_code();
    }
}

/// An object, with symbols, frames and lines, that gdb knows of.
#[derive(Debug)]
pub(super) struct DebugObject {
    entry: *mut Entry,
    _object: Vec<u8>,
}

// SAFETY: the entry is touched only within `notify`, under its lock.
unsafe impl Send for DebugObject {}
// SAFETY: a shared reference gives no access at all.
unsafe impl Sync for DebugObject {}

impl DebugObject {
    pub(super) fn register(compiled: &Compiled<'_>, loaded: &Loaded) -> Result<Self> {
        let bytes = Object::at(compiled, loaded.sections)?.to_bytes();
        let (object, object_bytes) = (bytes.as_ptr(), bytes.len() as u64);
        let entry = Entry { next: null_mut(), previous: null_mut(), object, object_bytes };
        let entry = Box::into_raw(Box::new(entry));
        // SAFETY: every entry of the list is alive until it is unlinked, under the same lock.
        notify(ADDED, entry, |first| unsafe {
            (*entry).next = std::mem::replace(first, entry);
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
        });
        Ok(Self { entry, _object: bytes })
    }
}

impl Drop for DebugObject {
    fn drop(&mut self) {
        // SAFETY: as in `register`.
        notify(REMOVED, self.entry, |first| unsafe {
            let Entry { next, previous, .. } = *self.entry;
            *previous.as_mut().map_or(first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: it came from a box, and the list no longer has it.
        drop(unsafe { Box::from_raw(self.entry) });
    }
}
