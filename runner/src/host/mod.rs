//! Runs compiled code for any target, and catches its traps.
//!
//! A [`Host`] is this process, or a runner: a small C program for the target, under qemu if need be.
//! Either does one thing, which is to call a C function with four words and a buffer. Mapping an
//! image, reading memory and all the rest are such calls, and so are written once. A round trip
//! to a runner costs more than most calls, so those that need not wait for each other go together.

mod runner;

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use farrier_ir::{Entity, Symbol, TrapCode};
use farrier_output::{Compiled, Error, Frames, Image, Resolver, Result, Target};
use farrier_toolchain::Toolchain;
use farrier_wasm::runtime::{self, ARGUMENTS};

use runner::Runner;

/// Why a call did not return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trap {
    /// An instruction with this trap code trapped.
    Code(TrapCode),
    /// The stack ran out.
    StackOverflow,
}

/// An argument of a call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Arg {
    Word(u64),
    /// The address of this place in the call's buffer, which is aligned to 16 bytes.
    Buffer(usize),
}

/// A call of a C function.
struct Request<'a> {
    function: u64,
    args: [Arg; ARGUMENTS],
    buffer: &'a mut [u8],
}

impl<'a> Request<'a> {
    fn new(function: u64, args: &[Arg], buffer: &'a mut [u8]) -> Self {
        let args = std::array::from_fn(|at| *args.get(at).unwrap_or(&Arg::Word(0)));
        Self { function, args, buffer }
    }

    /// # Safety
    /// The function must be safe to call with these arguments.
    unsafe fn call_here(&mut self) -> Outcome {
        let mut room = vec![0; self.buffer.len() + SLOT_BYTES];
        let skipped = room.as_ptr().addr().wrapping_neg() % SLOT_BYTES;
        let aligned = &mut room[skipped..][..self.buffer.len()];
        aligned.copy_from_slice(self.buffer);
        let start = aligned.as_mut_ptr().expose_provenance();
        let words = self.args.map(|arg| match arg {
            Arg::Word(word) => word as usize,
            Arg::Buffer(offset) => start + offset,
        });
        // SAFETY: as the caller has promised.
        let outcome = unsafe { runtime::call(self.function as usize, words) };
        self.buffer.copy_from_slice(aligned);
        outcome.map(|result| result as u64)
    }
}

/// A function's result, or the status of its trap.
type Outcome = Result<u64, u32>;

/// A module's image in a host. It stays until [`Host::unload`], or until the host is dropped.
#[derive(Debug)]
pub struct HostImage {
    start: u64,
    addresses: Vec<Option<u64>>,
}

impl HostImage {
    /// The address in the host of a function or data object that the module defines.
    pub fn address(&self, symbol: Symbol) -> Option<u64> {
        *self.addresses.get(symbol.index())?
    }
}

/// What must be undone of an image.
#[derive(Debug)]
struct Mapping {
    bytes: u64,
    registration: Option<u64>,
    frames: Option<KnownFrames>,
}

/// An image's unwind tables, which the host's unwinder has been told of.
#[derive(Debug)]
enum KnownFrames {
    Here { _frames: Frames },
    InRunner(u64),
}

/// A process in which code for one target runs.
#[derive(Debug)]
pub struct Host {
    target: Target,
    /// None for this process.
    runner: Option<Runner>,
    functions: HashMap<String, Option<u64>>,
    page_bytes: Option<u64>,
    mappings: HashMap<u64, Mapping>,
}

impl Host {
    /// This process if the target's code can run in it, and otherwise [a runner](Self::spawn).
    pub fn new(toolchain: &Toolchain) -> Result<Self> {
        if toolchain.target().is_host() {
            Ok(Self::with(toolchain, None))
        } else {
            Self::spawn(toolchain)
        }
    }

    /// A runner, whose crash or hang is an [`Error::Runner`]; after one, every call fails. It is
    /// built on first use, and kept in the user's cache folder. Only targets for Linux have one.
    pub fn spawn(toolchain: &Toolchain) -> Result<Self> {
        Ok(Self::with(toolchain, Some(Runner::start(toolchain, Toolchain::runner)?)))
    }

    /// A runner under qemu even if this machine could do without, on a CPU that has only the
    /// target's features.
    pub fn emulate(toolchain: &Toolchain) -> Result<Self> {
        Ok(Self::with(toolchain, Some(Runner::start(toolchain, Toolchain::emulator)?)))
    }

    fn with(toolchain: &Toolchain, runner: Option<Runner>) -> Self {
        let (functions, page_bytes, mappings) = Default::default();
        Self { target: toolchain.target().clone(), runner, functions, page_bytes, mappings }
    }

    /// The target whose code it runs.
    pub fn target(&self) -> &Target {
        &self.target
    }

    pub(crate) fn is_this_process(&self) -> bool {
        self.runner.is_none()
    }

    /// How long a runner may take over one call. It begins as two minutes.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.runner.iter_mut().for_each(|runner| runner.set_timeout(timeout));
    }

    /// The address of a function that code may import: the WebAssembly runtime's, those that back
    /// ends call, and `malloc`, `free`, `memcmp`, `memcpy`, `snprintf`, `strlen` and `strncpy`.
    pub fn find(&mut self, name: &str) -> Result<Option<u64>> {
        if let Some(&address) = self.functions.get(name) {
            return Ok(address);
        }
        let address = match &mut self.runner {
            Some(runner) => runner.find(name)?,
            None => runtime::find(name).map(|address| address as u64),
        };
        self.functions.insert(name.to_owned(), address);
        Ok(address)
    }

    /// Links a module and maps it, with no page both writable and executable.
    pub fn load(&mut self, compiled: &Compiled<'_>) -> Result<HostImage> {
        self.load_with(compiled, &mut |_| None)
    }

    /// As [`Self::load`], but imports go to `resolve` before [`Self::find`].
    pub fn load_with(
        &mut self,
        compiled: &Compiled<'_>,
        resolve: &mut Resolver<'_>,
    ) -> Result<HostImage> {
        self.map(compiled, resolve, false)
    }

    /// As [`Self::load`], and exceptions can pass through the code and land in it.
    pub(crate) fn load_unwindable(&mut self, compiled: &Compiled<'_>) -> Result<HostImage> {
        self.map(compiled, &mut |_| None, true)
    }

    fn map(
        &mut self,
        compiled: &Compiled<'_>,
        resolve: &mut Resolver<'_>,
        is_unwindable: bool,
    ) -> Result<HostImage> {
        if compiled.target().name() != self.target.name() {
            return Err(Error::Foreign(compiled.target().to_string()));
        }
        let image = Image::new(compiled, self.page_bytes()? as usize)?;
        image.refuse_constructors()?;
        let mut imports = HashMap::new();
        for name in image.imports() {
            let address =
                resolve(&name).map_or_else(|| self.find(&name), |found| Ok(Some(found)))?;
            imports.insert(name, address);
        }

        let bytes = (image.size() + image.align()) as u64;
        // SAFETY: it maps fresh pages.
        let start = allocated(unsafe { self.service("host_map", &[Arg::Word(bytes)], &mut []) }?)?;
        self.mappings.insert(start, Mapping { bytes, registration: None, frames: None });
        let base = start.next_multiple_of(image.align() as u64);
        let mut linked = image.link(base, &mut |name| *imports.get(name)?)?;
        let seal = |pages: Range<usize>, is_code: bool| {
            [base + pages.start as u64, pages.len() as u64, is_code.into()].map(Arg::Word)
        };
        let copy = [Arg::Word(base), Arg::Buffer(0), Arg::Word(linked.len() as u64)];
        // SAFETY: the image lies within those pages, and holds a table of traps there.
        let [_, sealed_text, sealed_data, registration] = unsafe {
            self.services([
                ("memcpy", &copy, &mut linked),
                ("host_seal", &seal(image.text(), true), &mut []),
                ("host_seal", &seal(image.read_only(), false), &mut []),
                ("host_register", &[Arg::Word(base + image.trap_table() as u64)], &mut []),
            ])
        }?;
        let registration = Some(allocated(registration)?);
        self.mappings.insert(start, Mapping { bytes, registration, frames: None });
        allocated(sealed_text).and(allocated(sealed_data))?;
        if is_unwindable {
            // SAFETY: the image is there, and `unmap` takes the tables back first.
            let frames = Some(unsafe { self.register_frames(compiled, &image, base) }?);
            self.mappings.insert(start, Mapping { bytes, registration, frames });
        }

        let offsets = compiled.declarations().symbols().map(|symbol| image.offset(symbol));
        let addresses = offsets.map(|offset| Some(base + offset? as u64)).collect();
        Ok(HostImage { start, addresses })
    }

    /// # Safety
    /// The image must stand at `base` until the tables are taken back.
    unsafe fn register_frames(
        &mut self,
        compiled: &Compiled<'_>,
        image: &Image<'_>,
        base: u64,
    ) -> Result<KnownFrames> {
        if self.is_this_process() {
            // SAFETY: as the caller has promised.
            let _frames = unsafe { Frames::register(compiled, image, base) }?;
            return Ok(KnownFrames::Here { _frames });
        }
        let mut table = image.frames(base)?.unwrap_or_else(|| {
            let bounds = [image.text(), image.unwind_index()].map(|part| [part.start, part.end]);
            bounds.as_flattened().iter().flat_map(|&at| (base + at as u64).to_le_bytes()).collect()
        });
        let args = [Arg::Buffer(0), Arg::Word(table.len() as u64)];
        // SAFETY: the table is as the runner's `frames.c` takes it.
        let frames = unsafe { self.service("register_frames", &args, &mut table) }?;
        allocated(frames).map(KnownFrames::InRunner)
    }

    fn page_bytes(&mut self) -> Result<u64> {
        let bytes = match self.page_bytes {
            Some(known) => known,
            // SAFETY: it takes no arguments.
            None => unsafe { self.service("host_page_bytes", &[], &mut []) }?,
        };
        Ok(*self.page_bytes.insert(bytes))
    }

    /// Frees an image of this host's.
    pub fn unload(&mut self, image: HostImage) -> Result<()> {
        self.unmap(image.start)
    }

    fn unmap(&mut self, start: u64) -> Result<()> {
        let Some(Mapping { bytes, registration, frames }) = self.mappings.remove(&start) else {
            return Ok(());
        };
        // SAFETY: `map` made them all, and only an unsafe call could use them again.
        unsafe {
            if let Some(KnownFrames::InRunner(frames)) = frames {
                self.service("unregister_frames", &[Arg::Word(frames)], &mut [])?;
            }
            drop(frames);
            let unmap = ("host_unmap", &[start, bytes].map(Arg::Word)[..], &mut [][..]);
            match registration.map(Arg::Word) {
                Some(it) => self.services([("host_unregister", &[it], &mut []), unmap]).map(drop),
                None => self.services([unmap]).map(drop),
            }
        }
    }

    /// Calls a `c` function whose one parameter points to `slots`, which it may change.
    ///
    /// # Safety
    /// In this process, the function must be safe to call so. A runner is only put at risk itself.
    pub unsafe fn call(&mut self, function: u64, slots: &mut [u128]) -> Result<Result<(), Trap>> {
        // SAFETY: as the caller has promised.
        unsafe { self.call_each(&mut [(function, slots)]) }.map(|outcomes| outcomes[0])
    }

    /// As [`Self::call`] for each function and its slots in turn. A runner's timeout is for them all.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub unsafe fn call_each(
        &mut self,
        calls: &mut [(u64, &mut [u128])],
    ) -> Result<Vec<Result<(), Trap>>> {
        let mut buffers = Vec::from_iter(calls.iter().map(|(_, slots)| slots_to_bytes(slots)));
        let requests = (calls.iter().zip(&mut buffers))
            .map(|(&(function, _), buffer)| Request::new(function, &[Arg::Buffer(0)], buffer));
        // SAFETY: as the caller has promised.
        let outcomes = unsafe { self.exchange(&mut Vec::from_iter(requests)) }?;
        for ((_, slots), buffer) in calls.iter_mut().zip(&buffers) {
            bytes_to_slots(buffer, slots);
        }
        let trap = |status| {
            let code = u8::try_from(status).ok().and_then(TrapCode::new);
            code.map_or(Trap::StackOverflow, Trap::Code)
        };
        Ok(outcomes.into_iter().map(|outcome| outcome.map(drop).map_err(trap)).collect())
    }

    /// Reads the host's memory.
    ///
    /// # Safety
    /// In this process, the bytes must be readable.
    pub unsafe fn read(&mut self, address: u64, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        let args = [Arg::Buffer(0), Arg::Word(address), Arg::Word(count as u64)];
        // SAFETY: as the caller has promised.
        unsafe { self.service("memcpy", &args, &mut bytes) }?;
        Ok(bytes)
    }

    /// Writes the host's memory.
    ///
    /// # Safety
    /// In this process, the bytes must be the caller's to write.
    pub unsafe fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let args = [Arg::Word(address), Arg::Buffer(0), Arg::Word(bytes.len() as u64)];
        // SAFETY: as the caller has promised.
        unsafe { self.service("memcpy", &args, &mut bytes.to_vec()) }.map(drop)
    }

    /// Calls a function of `host.c`'s list, which does not trap.
    ///
    /// # Safety
    /// It must be safe to call with these arguments.
    pub(crate) unsafe fn service(
        &mut self,
        name: &str,
        args: &[Arg],
        buffer: &mut [u8],
    ) -> Result<u64> {
        // SAFETY: as the caller has promised.
        unsafe { self.services([(name, args, buffer)]) }.map(|[result]| result)
    }

    /// # Safety
    /// As for [`Self::service`], whatever the earlier calls give.
    unsafe fn services<const N: usize>(
        &mut self,
        calls: [(&str, &[Arg], &mut [u8]); N],
    ) -> Result<[u64; N]> {
        let (names, mut requests) = (calls.each_ref().map(|call| call.0), Vec::new());
        for (name, args, buffer) in calls {
            let function = self.find(name)?.ok_or_else(|| Error::Undefined(name.to_owned()))?;
            requests.push(Request::new(function, args, buffer));
        }
        // SAFETY: as the caller has promised.
        let (outcomes, mut results) = (unsafe { self.exchange(&mut requests) }?, [0; N]);
        for ((name, outcome), result) in names.into_iter().zip(outcomes).zip(&mut results) {
            let stopped = |status| Error::Runner(format!("{name} stopped with status {status}"));
            *result = outcome.map_err(stopped)?;
        }
        Ok(results)
    }

    /// # Safety
    /// Each function must be safe to call with its arguments.
    unsafe fn exchange(&mut self, requests: &mut [Request<'_>]) -> Result<Vec<Outcome>> {
        match &mut self.runner {
            Some(runner) if !requests.is_empty() => runner.call(requests),
            // SAFETY: as the caller has promised.
            _ => Ok(requests.iter_mut().map(|request| unsafe { request.call_here() }).collect()),
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if self.is_this_process() {
            for start in self.mappings.keys().copied().collect::<Vec<_>>() {
                // Nothing could be done about a failure here.
                self.unmap(start).ok();
            }
        }
    }
}

pub(crate) const SLOT_BYTES: usize = size_of::<u128>();

pub(crate) fn slots_to_bytes(slots: &[u128]) -> Vec<u8> {
    slots.iter().flat_map(|slot| slot.to_le_bytes()).collect()
}

pub(crate) fn bytes_to_slots(bytes: &[u8], slots: &mut [u128]) {
    for (slot, bytes) in slots.iter_mut().zip(bytes.as_chunks().0) {
        *slot = u128::from_le_bytes(*bytes);
    }
}

/// The result of a C function that gives 0 when the system has no memory for it.
pub(crate) fn allocated(result: u64) -> Result<u64> {
    if result == 0 {
        Err(Error::Memory(std::io::ErrorKind::OutOfMemory.into()))
    } else {
        Ok(result)
    }
}
