//! Puts off an interrupt while temporary files exist, so that none is left behind, and gives
//! make its tokens back before the process ends.

use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

use libc::{SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

use super::tokens;

/// The signals by which a user, a limit or a lack of memory ends a process.
const FATAL: [libc::c_int; 9] =
    [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT];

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
        for signal in FATAL {
            let before = libc::signal(signal, on_signal as *const () as usize);
            if before != libc::SIG_DFL {
                libc::signal(signal, before);
            }
        }
        // Past the limit on file sizes, a write then fails as it does on a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

extern "C" fn on_signal(signal: libc::c_int) {
    // `abort` does not wait.
    if PENDING.swap(signal, SeqCst) != 0 || signal == SIGABRT || SHIELDS.load(SeqCst) == 0 {
        die(signal);
    }
}

/// Ends by the signal itself, so that a shell or make sees the cause.
fn die(signal: libc::c_int) {
    tokens::give_back();
    // SAFETY: both calls are safe in a handler, and neither touches our memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
