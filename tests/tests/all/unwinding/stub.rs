//! Steps through a program under qemu, by gdb's remote protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

pub(super) struct Stub {
    qemu: Child,
    stream: BufReader<UnixStream>,
}

impl Stub {
    pub(super) fn start(mut emulator: Command, socket: &Path) -> Self {
        let mut qemu = emulator.env("QEMU_GDB", socket).spawn().unwrap();
        let stream = loop {
            match UnixStream::connect(socket) {
                Ok(stream) => break BufReader::new(stream),
                Err(cause) => assert!(qemu.try_wait().unwrap().is_none(), "{cause}"),
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        let mut stub = Self { qemu, stream };
        // Only then does qemu give single registers.
        stub.ask("qXfer:features:read:target.xml:0,fff");
        stub
    }

    fn ask(&mut self, request: &str) -> String {
        let sum = request.bytes().fold(0, u8::wrapping_add);
        self.stream.get_mut().write_all(format!("+${request}#{sum:02x}").as_bytes()).unwrap();
        let mut reply = Vec::new();
        self.stream.skip_until(b'$').unwrap();
        self.stream.read_until(b'#', &mut reply).unwrap();
        self.stream.read_exact(&mut [0; 2]).unwrap();
        reply.pop();
        String::from_utf8(reply).unwrap()
    }

    /// The low 64 bits of what a request gives.
    fn number(&mut self, request: &str) -> u64 {
        let reply = self.ask(request);
        assert!(reply.len() >= 8, "{request}: {reply}");
        u64::from_str_radix(&format!("{reply:0<16.16}"), 16).unwrap().swap_bytes()
    }

    pub(super) fn run_to(&mut self, address: u64) {
        self.ask(&format!("Z0,{address:x},4"));
        assert!(self.ask("c").starts_with("T05"));
        self.ask(&format!("z0,{address:x},4"));
    }

    pub(super) fn step(&mut self) {
        let reply = self.ask("s");
        assert!(reply.starts_with("T05"), "{reply}");
    }

    pub(super) fn register(&mut self, number: u16) -> u64 {
        self.number(&format!("p{number:x}"))
    }

    /// Changes the low 32 bits.
    pub(super) fn set_register(&mut self, number: u16, low: u32) {
        let old = self.ask(&format!("p{number:x}"));
        assert_eq!(self.ask(&format!("P{number:x}={:08x}{}", low.swap_bytes(), &old[8..])), "OK");
    }

    pub(super) fn memory(&mut self, address: u64, bytes: u32) -> u64 {
        self.number(&format!("m{address:x},{bytes}"))
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        _ = self.qemu.kill();
        _ = self.qemu.wait();
    }
}
