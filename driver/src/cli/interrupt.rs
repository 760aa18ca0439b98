//! Puts off an interrupt while temporary files exist, so that none is left behind, and gives
//! make its tokens back before the process ends.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Once, OnceLock};

use libc::{
    SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGIO, SIGPROF, SIGPWR, SIGQUIT,
    SIGSEGV, SIGSTKFLT, SIGSYS, SIGTERM, SIGTRAP, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU, c_int,
};

use super::tokens;

/// With the real-time signals, these end a process from outside.
const INTERRUPTS: [c_int; 13] = [
    SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGVTALRM, SIGPROF, SIGUSR1, SIGUSR2, SIGXCPU,
    SIGIO, SIGPWR, SIGSTKFLT,
];
/// The thread that gets one of these cannot go on.
const CRASHES: [c_int; 5] = [SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS];
/// Rust has handlers for these, which report a stack overflow.
const BAD_ACCESSES: [c_int; 2] = [SIGSEGV, SIGBUS];

static RUST_ACTIONS: OnceLock<[(c_int, libc::sigaction); 2]> = OnceLock::new();
static GUARDS: AtomicUsize = AtomicUsize::new(0);
static PENDING: AtomicI32 = AtomicI32::new(0);

/// A guard that defers signals: while one exists, a signal that would end the process waits. A
/// second signal does not.
pub(super) struct SignalGuard(());

impl SignalGuard {
    /// None if the process is about to end.
    pub(super) fn acquire() -> Option<Self> {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(install);
        GUARDS.fetch_add(1, SeqCst);
        Some(Self(())).filter(|_| PENDING.load(SeqCst) == 0)
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        if GUARDS.fetch_sub(1, SeqCst) == 1 && PENDING.load(SeqCst) != 0 {
            die(PENDING.load(SeqCst));
        }
    }
}

fn install() {
    let real_time = libc::SIGRTMIN()..=libc::SIGRTMAX();
    // SAFETY: the handler touches only atomics, and calls only what is safe in a handler.
    unsafe {
        for signal in INTERRUPTS.into_iter().chain(CRASHES).chain(real_time) {
            if action_of(signal).sa_sigaction == libc::SIG_DFL {
                libc::signal(signal, on_signal as *const () as usize);
            }
        }
        // Past the limit on file sizes, a write then fails as it does on a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Gives the tokens back after a bad access too. Call it before any runtime takes those signals.
pub(super) fn watch_accesses() {
    for &(signal, mut action) in
        RUST_ACTIONS.get_or_init(|| BAD_ACCESSES.map(|it| (it, action_of(it))))
    {
        action.sa_sigaction = on_bad_access as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        // SAFETY: the handler calls only what is safe in a handler.
        unsafe { libc::sigaction(signal, &action, null_mut()) };
    }
}

fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and the call only fills it.
    unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action);
        action
    }
}

extern "C" fn on_signal(signal: c_int) {
    if PENDING.swap(signal, SeqCst) != 0 || CRASHES.contains(&signal) || GUARDS.load(SeqCst) == 0 {
        die(signal);
    }
}

/// A real fault comes again after the return, and then goes to Rust.
extern "C" fn on_bad_access(signal: c_int, info: &libc::siginfo_t, _: *mut libc::c_void) {
    if info.si_code <= 0 {
        return die(signal);
    }
    tokens::give_back();
    for (signal, action) in RUST_ACTIONS.get().into_iter().flatten() {
        // SAFETY: it is the action that was there before.
        unsafe { libc::sigaction(*signal, action, null_mut()) };
    }
}

/// Ends by the signal itself, so that a shell or make sees the cause.
fn die(signal: c_int) {
    tokens::give_back();
    // SAFETY: both calls are safe in a handler, and neither touches our memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
