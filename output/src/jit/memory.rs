//! Pages for code. They start writable, and lose that right in the step that makes them executable.

use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

/// The size of this machine's pages.
pub(super) fn page_bytes() -> usize {
    // SAFETY: it only reads a constant of the process.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Fresh pages, unmapped on drop.
#[derive(Debug)]
pub(super) struct Pages {
    mapping: NonNull<[u8]>,
    /// The bytes left out at the start, for alignment.
    skipped: usize,
}

// SAFETY: the pages belong to this value alone, and no method writes through a shared reference.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Pages {
    /// Maps zeros, and lets `fill` write the first `size` of them, given their address.
    pub(super) fn filled<T>(
        size: usize,
        align: usize,
        fill: impl FnOnce(&mut [u8], u64) -> T,
    ) -> io::Result<(Self, T)> {
        let length = (size + align - page_bytes()).max(1);
        let permissions = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping, where the kernel likes, overlaps nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, permissions, flags, -1, 0) };
        let start = NonNull::new(start.cast::<u8>()).filter(|_| start != libc::MAP_FAILED);
        let start = start.ok_or_else(io::Error::last_os_error)?;
        let skipped = start.addr().get().next_multiple_of(align) - start.addr().get();
        let pages = Self { mapping: NonNull::slice_from_raw_parts(start, length), skipped };
        // SAFETY: these bytes are mapped and writable, and nothing else knows of them yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut(pages.base(), size) };
        let result = fill(bytes, pages.base() as u64);
        Ok((pages, result))
    }

    pub(super) fn base(&self) -> *mut u8 {
        self.mapping.as_ptr().cast::<u8>().wrapping_add(self.skipped)
    }

    pub(super) fn make_read_only(&mut self, range: Range<usize>) -> io::Result<()> {
        self.protect(range, libc::PROT_READ)
    }

    pub(super) fn make_executable(&mut self, range: Range<usize>) -> io::Result<()> {
        let (start, end) =
            (self.base().wrapping_add(range.start), self.base().wrapping_add(range.end));
        self.protect(range, libc::PROT_READ | libc::PROT_EXEC)?;
        flush_instruction_cache(start, end);
        if cfg!(any(target_arch = "aarch64", target_arch = "arm")) {
            // Where the kernel cannot, as before Linux 4.16, there is no other way.
            _ = synchronise_cores();
        }
        Ok(())
    }

    fn protect(&mut self, range: Range<usize>, permissions: libc::c_int) -> io::Result<()> {
        assert!(self.skipped + range.end <= self.mapping.len());
        let start = self.base().wrapping_add(range.start).cast();
        // SAFETY: the range lies within our mapping, to which no reference exists.
        if range.is_empty() || unsafe { libc::mprotect(start, range.len(), permissions) } == 0 {
            return Ok(());
        }
        Err(io::Error::last_os_error())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a mapping that we own.
        unsafe { libc::munmap(self.mapping.as_ptr().cast(), self.mapping.len()) };
    }
}

/// Makes every core that runs one of our threads drop the instructions that it has fetched. On ARM,
/// flushing the caches does that for this core alone.
fn synchronise_cores() -> io::Result<()> {
    // SAFETY: it changes no memory.
    let membarrier =
        |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    let barrier = || membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    let register = || membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
    if barrier() || (register() && barrier()) { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// x86 keeps its caches coherent by itself.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fn flush_instruction_cache(_: *mut u8, _: *mut u8) {}

/// Only the kernel can reach the other cores. With no flags, it has each of them run `fence.i`.
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
fn flush_instruction_cache(start: *mut u8, end: *mut u8) {
    const RISCV_FLUSH_ICACHE: libc::c_long = 259;
    // SAFETY: it changes no memory.
    unsafe { libc::syscall(RISCV_FLUSH_ICACHE, start, end, 0usize) };
}

#[cfg(not(any(
    target_arch = "x86",
    target_arch = "x86_64",
    target_arch = "riscv32",
    target_arch = "riscv64"
)))]
fn flush_instruction_cache(start: *mut u8, end: *mut u8) {
    unsafe extern "C" {
        fn __clear_cache(start: *mut u8, end: *mut u8);
    }
    // SAFETY: the range is mapped and readable, and no memory changes.
    unsafe { __clear_cache(start, end) };
}

#[test]
#[cfg(not(any(target_arch = "riscv32", target_arch = "riscv64")))]
fn cores_are_synchronised_from_the_first_call_on() {
    synchronise_cores().and_then(|()| synchronise_cores()).unwrap();
}
