//! A back end as a driver sees it: no instruction set shows through.

use farrier_ir::{Declarations, Function, TargetInfo};
use farrier_passes::{Analyses, Selection};

use crate::code::{Code, RelocTarget};
use crate::legalise::Helper;
use crate::platform::Platform;
use crate::system::System;

/// One of the CPUs that an ISA crate offers.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The first part of its triples, such as `x86_64`.
    pub name: &'static str,
    /// The optional features beyond its baseline. Bit `n` of [`Features`] stands for the `n`th.
    pub features: &'static [&'static str],
    /// The features of the machine that this runs on; none if it is another CPU.
    pub host_features: fn() -> Features,
    /// The operating systems whose conventions it knows.
    pub systems: &'static [System],
    /// Makes its back end, for one of those.
    pub backend: fn(System, Features) -> Box<dyn Backend>,
}

/// A set of [`Target::features`], by position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub u32);

impl Features {
    /// Whether the feature at this position is there.
    #[inline]
    pub const fn has(self, position: u32) -> bool {
        self.0 >> position & 1 != 0
    }
}

/// From whether each feature is there, in order.
impl FromIterator<bool> for Features {
    fn from_iter<T: IntoIterator<Item = bool>>(found: T) -> Self {
        Self((0..u32::BITS).zip(found).map(|(position, has)| u32::from(has) << position).sum())
    }
}

/// A target with its features chosen. All threads share one.
pub trait Backend: TargetInfo + Send {
    /// What object files and loaders need to know.
    fn platform(&self) -> &Platform;

    /// The working memory for one thread.
    fn generator(&self) -> Box<dyn Generator>;

    /// Code that jumps to a function beyond [`Platform::call_range`]: PC-relative if it
    /// `is_local` to the image, and else through the global offset table.
    fn veneer(&self, callee: RelocTarget, is_local: bool) -> Result<Code, Error>;
}

/// Turns functions into code, one at a time, and keeps its buffers between them.
pub trait Generator: Send {
    /// Rewrites what the target lacks, and invalidates the analyses that this spoils.
    fn legalise(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        analyses: &mut Analyses,
    );

    /// Overwrites `function` with a helper's body, which is then compiled as any other.
    fn build_helper(
        &mut self,
        helper: Helper,
        function: &mut Function,
        declarations: &Declarations,
    );

    /// Selects instructions for a legalised function, allocates registers, and encodes.
    fn generate(
        &mut self,
        function: &Function,
        declarations: &Declarations,
        analyses: &mut Analyses,
        selection: &Selection,
        options: &Options,
    ) -> Result<Code, Error>;

    /// The machine instructions of the function last generated.
    fn listing(&self) -> Listing<'_>;
}

/// How to generate code.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// For lowering and the layout of blocks.
    pub lowering: LoweringOptions,
    /// For the register allocator.
    pub regalloc: farrier_regalloc::Options,
    /// Run the allocation checker.
    pub verify: bool,
    /// The code goes into an executable, not a shared library, so it may find symbols in cheaper ways.
    pub is_for_executable: bool,
    /// Fill [`Code::times`].
    pub time_stages: bool,
}

/// Which analyses lowering pays for. All are on by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoweringOptions {
    /// Count uses, so that an operation with one can become part of its user.
    pub fuse: bool,
    /// Find loops, to keep each one's blocks together and materialise its constants ahead of it.
    pub lay_out_loops: bool,
    /// Align the innermost loops, on targets that gain by it.
    pub align_loops: bool,
}

impl Default for LoweringOptions {
    fn default() -> Self {
        Self { fuse: true, lay_out_loops: true, align_loops: true }
    }
}

/// Machine instructions with their operands and places, for people to look at.
#[non_exhaustive]
pub struct Listing<'a> {
    /// Each instruction's name and immediates.
    pub insts: Vec<String>,
    /// Their operands, blocks and edges.
    pub function: &'a farrier_regalloc::Function,
    /// The registers, slots and edits.
    pub allocation: &'a farrier_regalloc::Allocation,
    /// The hardware's name for a register.
    pub register_name: Box<dyn Fn(farrier_regalloc::Reg) -> String + 'a>,
}

/// Why a function could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The function is past a stated limit.
    #[error("{what} is larger than the limit of {limit} bytes")]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// The limit.
        limit: u32,
    },
    /// The function needs something that this target does not have.
    #[error("this target has no {0}")]
    Unsupported(&'static str),
    /// A bug in the compiler.
    #[error("internal error in {stage}: {cause}")]
    Internal {
        /// The stage that found it.
        stage: &'static str,
        /// What it found.
        cause: String,
    },
}
