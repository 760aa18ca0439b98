//! Sets glibc's allocator up for a process that lives for milliseconds.
//!
//! The heap grows once and gives nothing back. Memory that is never touched costs nothing. It has huge
//! pages, since one of those costs less than a hundred small ones, and every run needs more than that.

const HEAP_BYTES: libc::c_int = 64 << 20;
/// A larger block has its own mapping, which grows without being copied.
const LARGE_BLOCK: libc::c_int = 4 << 20;
/// More than the allocator has in hand when the process starts.
const GROWING_BYTES: usize = 256 << 10;
/// Nearly every run uses this much. Without huge pages, one request is cheaper than a fault on each page.
const FIRST_BYTES: usize = 768 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;
const PAGE_BYTES: usize = 4 << 10;

/// Call it before any other thread exists.
pub(in crate::cli) fn prepare() {
    // SAFETY: these only set numbers in the allocator, which no other thread is using.
    let set = |parameter, value| unsafe { libc::mallopt(parameter, value) };
    set(libc::M_MMAP_THRESHOLD, LARGE_BLOCK);
    set(libc::M_TRIM_THRESHOLD, 2 * HEAP_BYTES);
    set(libc::M_TOP_PAD, HEAP_BYTES);
    // A block that is never used fills the heap up to its first huge page.
    let mut filler = Vec::<u8>::new();
    if filler.try_reserve_exact(GROWING_BYTES).is_ok() {
        let start = ask_for_huge_pages(filler.as_mut_ptr(), GROWING_BYTES + PAGE_BYTES);
        // SAFETY: this advice changes no contents and no permissions. Where it fails, pages come by
        // faults.
        unsafe { libc::madvise(start.cast(), FIRST_BYTES, libc::MADV_POPULATE_WRITE) };
        _ = filler.try_reserve_exact(start.addr() - filler.as_ptr().addr());
        std::hint::black_box(filler.leak());
    }
}

/// Each other thread has a heap of its own. It starts on small pages, since the thread may get no work.
pub(in crate::cli) fn prepare_thread() {
    // A small block might come from the thread's cache of freed ones, and so from another heap.
    let mut block = std::hint::black_box(Vec::with_capacity(PAGE_BYTES));
    ask_for_huge_pages(block.as_mut_ptr(), FIRST_BYTES);
}

/// Gives the first huge page, which is at least `skipped` bytes into the heap.
fn ask_for_huge_pages(heap: *mut u8, skipped: usize) -> *mut u8 {
    let start = heap.map_addr(|address| (address + skipped).next_multiple_of(HUGE_PAGE_BYTES));
    let bytes = HEAP_BYTES as usize - 2 * HUGE_PAGE_BYTES;
    // SAFETY: this advice changes no contents and no permissions.
    unsafe { libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE) };
    start
}
