//! Sets glibc's allocator up for a process that lives for milliseconds.
//!
//! Faults on fresh pages take a tenth of such a run. So the heap grows once, asks for huge pages, and
//! gives nothing back. Memory that is never touched costs nothing.

use std::hint::black_box;

const HUGE_PAGE: usize = 2 << 20;
const HEAP_BYTES: libc::c_int = 64 << 20;
/// A larger block has its own mapping, which grows without being copied.
const LARGE_BLOCK: libc::c_int = 4 << 20;
/// More than the allocator has in stock at the start.
const FIRST_BLOCK: usize = 256 << 10;

/// Call it before any other thread exists.
pub(super) fn prepare() {
    // SAFETY: these only set numbers in the allocator, which no other thread is using.
    let set = |parameter, value| unsafe { libc::mallopt(parameter, value) };
    set(libc::M_MMAP_THRESHOLD, LARGE_BLOCK);
    set(libc::M_TRIM_THRESHOLD, 2 * HEAP_BYTES);
    set(libc::M_TOP_PAD, HEAP_BYTES);
    let mut first = Vec::<u8>::new();
    let has_grown = black_box(&mut first).try_reserve_exact(FIRST_BLOCK).is_ok();
    // SAFETY: with 0 it only tells where the heap ends.
    let end = unsafe { libc::sbrk(0) }.addr();
    let free = first.as_ptr().addr() + FIRST_BLOCK;
    // The allocator has written just after the block, which rules a huge page out there.
    let start = (free + 4096).next_multiple_of(HUGE_PAGE);
    if !has_grown || !(start..start + 2 * HEAP_BYTES as usize).contains(&end) {
        return;
    }
    if ask_for_huge_pages(start, end - start) {
        // Holding on to all that lies below puts later blocks into the huge pages.
        std::mem::forget(black_box((first, Vec::<u8>::with_capacity(start - free))));
    }
}

/// Call it as a further thread starts. Its own heap is aligned to its size.
pub(super) fn prepare_thread() {
    // A smaller block may be one that this thread has freed, from another's heap.
    let block = black_box(Vec::<u8>::with_capacity(4096));
    let size = HEAP_BYTES as usize;
    ask_for_huge_pages(block.as_ptr().addr() / size * size, size);
}

fn ask_for_huge_pages(start: usize, bytes: usize) -> bool {
    // SAFETY: this advice changes no contents and no rights, wherever it points.
    unsafe { libc::madvise(start as *mut _, bytes, libc::MADV_HUGEPAGE) == 0 }
}
