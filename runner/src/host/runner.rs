//! This side of the socket to a runner. `runner.c` in the WebAssembly runtime is the other.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use farrier_output::{Error, Result, System};
use farrier_toolchain::Toolchain;
use farrier_wasm::runtime::ARGUMENTS;

use super::{Arg, Outcome, Request, SLOT_BYTES};
use crate::cache::{Artifact, Built};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// In `runner.c`'s `struct request`: the offsets of `status` and of `buffer`.
const STATUS_OFFSET: usize = (ARGUMENTS + 3) * size_of::<u64>();
const BUFFER_OFFSET: usize = (STATUS_OFFSET + 2 * size_of::<u64>()).next_multiple_of(SLOT_BYTES);

cfg_select! {
    unix => {
        type Socket = std::os::unix::net::UnixStream;

        /// Our end of a socket, and the runner's.
        fn connect() -> io::Result<(Socket, Stdio)> {
            Socket::pair().map(|(ours, theirs)| (ours, std::os::fd::OwnedFd::from(theirs).into()))
        }
    }
    _ => {
        type Socket = std::net::TcpStream;

        /// No program for Linux can inherit a socket here.
        fn connect() -> io::Result<(Socket, Stdio)> {
            Err(ErrorKind::Unsupported.into())
        }
    }
}

#[derive(Debug)]
pub(super) struct Runner {
    process: Child,
    socket: Socket,
    /// The address of the function that finds the others.
    finder: u64,
    timeout: Duration,
}

impl Runner {
    /// `launch` gives the command for an executable.
    pub(super) fn start(
        toolchain: &Toolchain,
        launch: fn(&Toolchain, &Path) -> Result<Command>,
    ) -> Result<Self> {
        let target = toolchain.target();
        if target.system() != System::Linux {
            let cause =
                format!("code for {target} can be called only by a farrier that runs there");
            return Err(Error::Unknown(cause));
        }
        let executable = Built::find_or_make(toolchain, Artifact::Runner)?;
        let cannot_start = |cause| Error::Runner(format!("it cannot start: {cause}"));
        let (ours, theirs) = connect().map_err(cannot_start)?;
        // The command holds their end, and goes at once: only so does a crash end our reads.
        let process =
            (launch(toolchain, &executable.path)?.stdin(theirs).spawn()).map_err(cannot_start)?;
        let mut runner = Self { process, socket: ours, finder: 0, timeout: DEFAULT_TIMEOUT };
        runner.set_timeout(DEFAULT_TIMEOUT);
        let mut finder = [0; size_of::<u64>()];
        runner.socket.read_exact(&mut finder).map_err(|cause| runner.explain(cause))?;
        runner.finder = u64::from_le_bytes(finder);
        Ok(runner)
    }

    pub(super) fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
        // Only a time of zero is refused.
        self.socket.set_read_timeout(Some(timeout.max(Duration::from_nanos(1)))).ok();
    }

    pub(super) fn find(&mut self, name: &str) -> Result<Option<u64>> {
        let mut text = format!("{name}\0").into_bytes();
        let outcomes = self.call(&mut [Request::new(self.finder, &[Arg::Buffer(0)], &mut text)])?;
        Ok(outcomes[0].ok().filter(|&address| address != 0))
    }

    /// Makes one call or more, in one round trip.
    pub(super) fn call(&mut self, requests: &mut [Request<'_>]) -> Result<Vec<Outcome>> {
        let bytes: usize = requests.iter().map(encoded_bytes).sum();
        let mut message = Vec::with_capacity(size_of::<u64>() + bytes);
        message.extend((bytes as u64).to_le_bytes());
        requests.iter().for_each(|request| encode(request, &mut message));
        let sent = self.socket.write_all(&message);
        let answered = sent.and_then(|()| self.socket.read_exact(&mut message[..bytes]));
        answered.map_err(|cause| self.explain(cause))?;
        let mut rest = &message[..];
        let decode = |request: &mut Request<'_>| {
            let (words, _) = rest[STATUS_OFFSET..].as_chunks();
            let [status, result] = [words[0], words[1]].map(u64::from_le_bytes);
            request.buffer.copy_from_slice(&rest[BUFFER_OFFSET..][..request.buffer.len()]);
            rest = &rest[encoded_bytes(request)..];
            if status == 0 { Ok(result) } else { Err(status as u32) }
        };
        Ok(requests.iter_mut().map(decode).collect())
    }

    /// Ends a runner that no longer answers, and says what became of it.
    fn explain(&mut self, cause: io::Error) -> Error {
        let status = self.stop();
        Error::Runner(match (cause.kind(), status) {
            (ErrorKind::WouldBlock | ErrorKind::TimedOut, _) => {
                format!("it gave no answer in {:?}", self.timeout)
            }
            (_, Ok(status)) => format!("it ended with {status}"),
            (_, Err(_)) => cause.to_string(),
        })
    }

    fn stop(&mut self) -> io::Result<std::process::ExitStatus> {
        self.process.kill()?;
        self.process.wait()
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // Nothing could be done about a failure here.
        self.stop().ok();
    }
}

fn encoded_bytes(request: &Request<'_>) -> usize {
    BUFFER_OFFSET + request.buffer.len().next_multiple_of(SLOT_BYTES)
}

fn encode(request: &Request<'_>, message: &mut Vec<u8>) {
    let (start, bytes, mut in_buffer) = (message.len(), encoded_bytes(request), 0u64);
    message.extend(request.function.to_le_bytes());
    for (position, arg) in request.args.into_iter().enumerate() {
        let word = match arg {
            Arg::Word(word) => word,
            Arg::Buffer(offset) => {
                in_buffer |= 1 << position;
                offset as u64
            }
        };
        message.extend(word.to_le_bytes());
    }
    message.extend(in_buffer.to_le_bytes());
    message.extend(((bytes - BUFFER_OFFSET) as u64).to_le_bytes());
    message.resize(start + BUFFER_OFFSET, 0);
    message.extend_from_slice(request.buffer);
    message.resize(start + bytes, 0);
}
