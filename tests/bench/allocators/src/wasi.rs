//! As much of WASI as the corpus needs: arguments, output and exit. Other calls fail.

use std::io::Write;

use wasmtime::{Caller, Extern, Linker, Module, Result, Store, Val, bail};

const WASI: &str = "wasi_snapshot_preview1";
const BAD_DESCRIPTOR: i32 = 8;

type Host<'a> = Caller<'a, Vec<String>>;

/// The program's memory and arguments.
fn state<'a>(host: &'a mut Host) -> (&'a mut [u8], &'a mut Vec<String>) {
    let memory = host.get_export("memory").and_then(Extern::into_memory);
    memory.expect("a WASI command exports its memory").data_and_store_mut(host)
}

fn store(memory: &mut [u8], address: u32, word: usize) {
    memory[address as usize..][..4].copy_from_slice(&(word as u32).to_le_bytes());
}

fn load(memory: &[u8], address: u32) -> usize {
    u32::from_le_bytes(std::array::from_fn(|byte| memory[address as usize + byte])) as usize
}

fn args_sizes_get(mut host: Host, count: u32, bytes: u32) -> i32 {
    let (memory, arguments) = state(&mut host);
    store(memory, count, arguments.len());
    store(memory, bytes, arguments.iter().map(|argument| argument.len() + 1).sum());
    0
}

fn args_get(mut host: Host, pointers: u32, text: u32) -> i32 {
    let (memory, arguments) = state(&mut host);
    let mut next = text as usize;
    for (index, argument) in (0..).zip(arguments) {
        store(memory, pointers + 4 * index, next);
        memory[next..][..=argument.len()].copy_from_slice(format!("{argument}\0").as_bytes());
        next += argument.len() + 1;
    }
    0
}

fn fd_write(mut host: Host, _: u32, vectors: u32, count: u32, written: u32) -> Result<i32> {
    let (memory, mut total) = (state(&mut host).0, 0);
    for vector in (0..count).map(|index| vectors + 8 * index) {
        let bytes = &memory[load(memory, vector)..][..load(memory, vector + 4)];
        std::io::stdout().write_all(bytes)?;
        total += bytes.len();
    }
    store(memory, written, total);
    Ok(0)
}

fn proc_exit(status: i32) -> Result<()> {
    bail!("the program gave up with status {status}")
}

pub fn run(module: &Module, arguments: Vec<String>) -> Result<()> {
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        let Some(signature) = import.ty().func().cloned() else { continue };
        linker.func_new(import.module(), import.name(), signature, |_, _, results| {
            results.fill(Val::I32(BAD_DESCRIPTOR));
            Ok(())
        })?;
    }
    linker.func_wrap(WASI, "args_sizes_get", args_sizes_get)?;
    linker.func_wrap(WASI, "args_get", args_get)?;
    linker.func_wrap(WASI, "fd_write", fd_write)?;
    linker.func_wrap(WASI, "proc_exit", proc_exit)?;
    let mut store = Store::new(module.engine(), arguments);
    let instance = linker.instantiate(&mut store, module)?;
    instance.get_typed_func::<(), ()>(&mut store, "_start")?.call(&mut store, ())
}
