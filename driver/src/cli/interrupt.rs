//! Puts off an interrupt while temporary files exist, so that none is left behind.

use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

static SHIELDS: AtomicUsize = AtomicUsize::new(0);
static PENDING: AtomicI32 = AtomicI32::new(0);

/// While one exists, a signal that would end the process waits. A second signal does not.
pub(super) struct Shield(());

impl Shield {
    /// None if the process is about to end.
    pub(super) fn raise() -> Option<Self> {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(install);
        SHIELDS.fetch_add(1, SeqCst);
        Some(Self(())).filter(|_| PENDING.load(SeqCst) == 0)
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        if SHIELDS.fetch_sub(1, SeqCst) == 1 && PENDING.load(SeqCst) != 0 {
            die(PENDING.load(SeqCst));
        }
    }
}

fn install() {
    // SAFETY: the handler touches only atomics, and calls only what is safe in a handler.
    unsafe {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            if libc::signal(signal, on_signal as *const () as usize) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        // Past the limit on file sizes, a write then fails as it does on a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

extern "C" fn on_signal(signal: libc::c_int) {
    if PENDING.swap(signal, SeqCst) != 0 || SHIELDS.load(SeqCst) == 0 {
        die(signal);
    }
}

/// Ends by the signal itself, so that a shell or make sees the cause.
fn die(signal: libc::c_int) {
    // SAFETY: both calls are safe in a handler, and neither touches our memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
