//! A [`Host`] runs plain IR, and outlives code that goes wrong.

use std::time::Duration;

use farrier::{Error, Host, Trap};
use farrier_ir::TrapCode;

use super::Setup;

const MODULE: &str = r#"
data @cell align 8 = [zeros 8]

function @exchange(%slots: ptr) {
    %cell = symbol_addr @cell
    %old = load.i64 %cell
    mem_copy %cell, %slots, 8
    store %slots+16, %old
    ret
}

function @trap(%slots: ptr) {
    %null = load.ptr %slots
    %value = load.i32 %null+8, trap 200
    ret
}

function @recurse(%slots: ptr) {
    call @recurse(%slots)
    store.i32 %slots, 1
    ret
}

function @crash(%slots: ptr) {
    %null = load.ptr %slots
    store.i32 %null, 1, volatile
    ret
}

function @spin(%slots: ptr) {
    jump again
again:
    jump again
}
"#;

/// Loads the module, and gives the addresses of some of its symbols.
fn load<const N: usize>(setup: &Setup, host: &mut Host, names: [&str; N]) -> [u64; N] {
    let module = farrier_ir::parse(MODULE, host.target().pointer()).unwrap();
    let image = host.load(&setup.compiler.compile(&module).unwrap()).unwrap();
    names.map(|name| image.address(module.declarations.find(name).unwrap()).unwrap())
}

#[test]
fn calls_memory_and_traps_work_on_every_target() {
    for setup in Setup::each_target() {
        let mut host = Host::new(&setup.toolchain).unwrap();
        let [cell, exchange, trap, recurse] =
            load(&setup, &mut host, ["cell", "exchange", "trap", "recurse"]);
        let mut slots = [0x0807_0605_0403_0201, 0];
        // SAFETY: the functions touch only the slots and the cell, or trap.
        unsafe {
            host.write(cell, &[9; 8]).unwrap();
            assert_eq!(host.call(exchange, &mut slots).unwrap(), Ok(()), "{setup}");
            assert_eq!(slots[1], 0x0909_0909_0909_0909, "{setup}");
            assert_eq!(host.read(cell, 8).unwrap(), [1, 2, 3, 4, 5, 6, 7, 8], "{setup}");
            let code = Trap::Code(TrapCode::new(200).unwrap());
            assert_eq!(host.call(trap, &mut [0]).unwrap(), Err(code), "{setup}");
            assert_eq!(host.call(recurse, &mut [0]).unwrap(), Err(Trap::StackOverflow), "{setup}");
        }
    }
}

#[test]
fn a_crash_or_a_hang_of_a_runner_is_an_error() {
    for setup in Setup::each_target() {
        for (name, timeout, cause) in [("crash", 60_000, "SIGSEGV"), ("spin", 50, "no answer")] {
            let mut host = Host::spawn(&setup.toolchain).unwrap();
            let [function] = load(&setup, &mut host, [name]);
            host.set_timeout(Duration::from_millis(timeout));
            // SAFETY: only the runner is at risk.
            let error = unsafe { host.call(function, &mut [0]) }.unwrap_err();
            assert!(
                matches!(&error, Error::Runner(text) if text.contains(cause)),
                "{setup}: {error}"
            );
        }
    }
}
