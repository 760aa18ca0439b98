//! Tells the unwinder, gdb and perf about code in memory, and takes it back when the code goes.

use std::fmt::Write as _;
use std::fs::OpenOptions;
use std::io::Write as _;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::jit::Loaded;
use crate::link::Compiled;
use crate::object::{Object, frames_in_memory};

unsafe extern "C" {
    fn __register_frame(fde: *const u8);
    fn __deregister_frame(fde: *const u8);
    fn _Unwind_Find_FDE(address: *const u8, bases: *mut [usize; 3]) -> *const u8;
}

/// Call-frame information that the process's unwinder knows of.
///
/// Given one FDE, libgcc takes all that follow it, and LLVM's libunwind takes it alone. Which of them
/// is linked shows in whether the last function is known after the first was registered.
#[derive(Debug)]
pub(super) struct Frames {
    table: Vec<u8>,
    /// The offsets of the FDEs that were registered.
    registered: Vec<usize>,
}

impl Frames {
    /// The unwinder of 32-bit ARM takes tables from the dynamic loader alone.
    const CAN_REGISTER: bool = !cfg!(target_arch = "arm");

    pub(super) fn register(compiled: &Compiled<'_>, text: u64) -> Result<Self> {
        let (table, mut registered) = (frames_in_memory(compiled, text)?, Vec::new());
        if Self::CAN_REGISTER
            && let Some(last) = compiled.functions().last()
        {
            let last = (text + u64::from(last.offset)) as *const u8;
            // SAFETY: it only searches the unwinder's tables, and fills in the three addresses.
            let knows_all = || unsafe { !_Unwind_Find_FDE(last, &mut [0; 3]).is_null() };
            for offset in fdes(&table) {
                if registered.len() == 1 && knows_all() {
                    break;
                }
                // SAFETY: the table is well formed, has its end mark, and stays until it is taken
                // back.
                unsafe { __register_frame(table.as_ptr().wrapping_add(offset)) };
                registered.push(offset);
            }
        }
        Ok(Self { table, registered })
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        if Self::CAN_REGISTER {
            for &offset in self.registered.iter().rev() {
                // SAFETY: this FDE was registered, once.
                unsafe { __deregister_frame(self.table.as_ptr().wrapping_add(offset)) };
            }
        }
    }
}

/// The offset of each FDE. An entry starts with its length, and then a word that is 0 in a CIE.
fn fdes(table: &[u8]) -> impl Iterator<Item = usize> {
    let word = |at: usize| Some(u32::from_ne_bytes(*table.get(at..)?.first_chunk()?) as usize);
    let entries = std::iter::successors(Some(0), move |&at| Some(at + 4 + word(at)?));
    entries.filter(move |&at| word(at + 4).is_some_and(|to_cie| to_cie != 0))
}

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
        let bytes = Object::at(compiled, Some(loaded.sections))?.to_bytes();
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

/// Adds the functions to the file in which perf looks for this process's generated code.
pub(super) fn write_perf_map(compiled: &Compiled<'_>, text: u64) -> Result<()> {
    let mut lines = String::new();
    for function in compiled.functions() {
        let (start, size) = (text + u64::from(function.offset), function.code.bytes.len());
        let name = compiled.name(function.reloc_target);
        _ = writeln!(lines, "{start:x} {size:x} {}", name.escape_debug());
    }
    let path = PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
    // Anyone can guess the name, and could have put a link there.
    let file =
        OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(Error::at(&path))
}
