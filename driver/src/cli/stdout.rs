//! Standard output, with no write that fails in silence.
//!
//! Before `main`, Rust puts `/dev/null` in the place of a closed descriptor. And its `Stdout` takes a
//! write to a bad one for a success.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static WAS_CLOSED: AtomicBool = AtomicBool::new(false);

// SAFETY: the loader calls what this section lists, and this needs nothing of Rust's start-up.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn look() {
        // SAFETY: it only asks about a descriptor.
        WAS_CLOSED.store(unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) } < 0, Relaxed);
    }
    look
};

/// If the process started with no standard output, makes writes to it fail again.
pub(super) fn keep_closed() {
    // A folder cannot be written to, even when it is opened anew as `/dev/stdout`.
    if WAS_CLOSED.load(Relaxed)
        && let Ok(folder) = File::open("/")
    {
        // SAFETY: both descriptors are open, and stay so.
        unsafe { libc::dup2(folder.as_raw_fd(), libc::STDOUT_FILENO) };
    }
}

pub(super) fn open() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}
