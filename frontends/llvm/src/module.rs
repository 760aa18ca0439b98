//! A module that has been read, as a source of functions.

use std::cell::RefCell;

use farrier_ir::{
    Attribute, Builder, BuilderBuffers, Data, Declarations, Function, InstBuilder, ModuleSource,
    SourceError, Symbol,
};

use crate::abi::{self, Rules};
use crate::bitcode::{Bitcode, FieldBuffer};
use crate::body::{self, Tables};
use crate::data::Labels;
use crate::debug::Nodes;
use crate::definitions::Definitions;
use crate::error::{Error, Result};
use crate::features::shared_features;
use crate::layout::Layouts;
use crate::limits::MAX_INPUT_BYTES;
use crate::model::Model;
use crate::model::body::Body;
use crate::symbols::Mapping;
use crate::target::{Arch, System};
use crate::{text, unsupported};

#[derive(Debug)]
enum Bodies<'a> {
    Bitcode(Box<Bitcode<'a>>),
    Text(Vec<Body>),
}

/// What the translation of a body may look at.
#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) model: Model,
    pub(crate) arch: Arch,
    pub(crate) system: System,
    pub(crate) layouts: Layouts,
    widest_vector: u32,
    /// Whether LLVM, too, calls `libatomic` for 16 bytes, so that programs link with it.
    pub(crate) calls_wide_atomics: bool,
    /// Whether LLVM would divide by calling ARM's runtime, which on Linux signals a zero divisor.
    pub(crate) divides_in_software: bool,
    pub(crate) declarations: Declarations,
    /// One for each global.
    pub(crate) mappings: Vec<Mapping>,
    pub(crate) labels: Labels,
    pub(crate) nodes: Nodes,
}

impl Context {
    pub(crate) fn rules(&self) -> Rules<'_> {
        let Self { model, layouts, arch, system, widest_vector, .. } = self;
        Rules { model, layouts, arch: *arch, system: *system, widest_vector: *widest_vector }
    }
}

/// A module of LLVM 19 to 22.
///
/// What is wrong within a body of bitcode shows only when that is built, as an [`Error`].
#[derive(Debug)]
pub struct Module<'a> {
    context: Context,
    bodies: Bodies<'a>,
    features: Vec<String>,
    data: Vec<(Symbol, Data)>,
    /// Each function's global, body and symbol.
    functions: Vec<(usize, u32, Symbol)>,
}

impl<'a> Module<'a> {
    /// Reads bitcode, up to its bodies. The triple is for a module that names none.
    pub fn from_bitcode(bytes: &'a [u8], default_triple: &str) -> Result<Self> {
        check_size(bytes)?;
        let (model, bitcode) = Bitcode::read(bytes)?;
        Self::new(model, Bodies::Bitcode(bitcode.into()), bytes.len(), default_triple)
    }

    /// Reads text. The triple is for a module that names none.
    pub fn from_text(text: &str, default_triple: &str) -> Result<Self> {
        check_size(text.as_bytes())?;
        let (model, bodies) = text::read(text)?;
        Self::new(model, Bodies::Text(bodies), text.len(), default_triple)
    }

    /// The target that it must be compiled for, with farrier's name for the CPU.
    pub fn triple(&self) -> &str {
        &self.context.model.triple
    }

    /// The features of the CPU that all its functions may use.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.features.iter().map(String::as_str)
    }

    fn new(
        mut model: Model,
        bodies: Bodies<'a>,
        size: usize,
        default_triple: &str,
    ) -> Result<Self> {
        let triple = if model.triple.is_empty() { default_triple } else { &model.triple };
        let (arch, system) = (Arch::of(triple)?, System::of(triple));
        model.triple = arch.name().to_owned() + triple.find('-').map_or("", |at| &triple[at..]);
        unsupported::check_module(&model, arch, system)?;
        let data_layout = Some(&*model.data_layout).filter(|it| !it.is_empty());
        let layouts =
            Layouts::new(&model.types, data_layout.unwrap_or(arch.data_layout()), arch.pointer())?;
        let features = shared_features(&model);
        let widest_vector = abi::widest_vector(&model, arch, &features);
        let rules = Rules { model: &model, layouts: &layouts, arch, system, widest_vector };

        let Definitions { mut declarations, mappings, labels, data, functions } =
            Definitions::of(rules, size)?;
        let nodes = Nodes::of(&model, &mappings, &mut declarations);
        let has_wide_exchange = features.iter().any(|it| it == "cx16" || it == "zacas");
        let calls_wide_atomics = matches!(arch, Arch::X86_64 | Arch::Riscv64) && !has_wide_exchange;
        let divides_in_software = arch == Arch::Arm
            && model.triple.contains("linux")
            && !features.iter().any(|it| it == "idiv");
        let context = Context {
            model,
            arch,
            system,
            layouts,
            widest_vector,
            calls_wide_atomics,
            divides_in_software,
            declarations,
            mappings,
            labels,
            nodes,
        };
        Ok(Self { context, bodies, features, data, functions })
    }

    fn build(
        &self,
        index: usize,
        function: &mut Function,
        buffers: &mut BuilderBuffers,
    ) -> Result<()> {
        thread_local! {
            static SCRATCH: RefCell<(Body, FieldBuffer, Tables)> = RefCell::default();
        }
        let (global, body, _) = self.functions[index];
        let model = &self.context.model;
        SCRATCH.with_borrow_mut(|(scratch, fields, tables)| {
            let body = match &self.bodies {
                Bodies::Text(bodies) => &bodies[body as usize],
                Bodies::Bitcode(bitcode) => {
                    let ty = model.types.function(model.globals[global].ty)?;
                    bitcode.read_body(body, ty, model, scratch, fields)?;
                    scratch
                }
            };
            body::translate(&self.context, global, body, function, buffers, tables)
        })
    }
}

fn check_size(input: &[u8]) -> Result<()> {
    if input.len() < MAX_INPUT_BYTES {
        Ok(())
    } else {
        Err(Error::unsupported("a file of 2 GiB or more"))
    }
}

impl ModuleSource for Module<'_> {
    fn is_optimised(&self) -> bool {
        self.context.model.is_optimised
    }

    fn declarations(&self) -> &Declarations {
        &self.context.declarations
    }

    fn data(&self) -> &[(Symbol, Data)] {
        &self.data
    }

    fn function_count(&self) -> usize {
        self.functions.len()
    }

    fn function_symbol(&self, index: usize) -> Symbol {
        self.functions[index].2
    }

    fn function_weight(&self, index: usize) -> usize {
        const BYTES_PER_INSTRUCTION: usize = 4;
        let body = self.functions[index].1;
        match &self.bodies {
            Bodies::Bitcode(bitcode) => bitcode.body_bytes(body) / BYTES_PER_INSTRUCTION,
            Bodies::Text(bodies) => bodies[body as usize].instructions.len(),
        }
    }

    fn build_function(
        &self,
        index: usize,
        function: &mut Function,
        buffers: &mut BuilderBuffers,
    ) -> Result<(), SourceError> {
        let ((global, _, symbol), declarations) = (self.functions[index], self.declarations());
        let (global, declared) =
            (&self.context.model.globals[global], declarations.declaration(symbol));
        let is_optional =
            declared.has(Attribute::InlineOnly) && !declared.has(Attribute::AlwaysInline);
        match (self.build(index, function, buffers), declarations.signature_of(symbol)) {
            // Another object has the function, so a body that calls it will do.
            (Err(error), Some(signature)) if is_optional && error.is_unsupported() => {
                function.reset(signature);
                let args = function.params(Function::ENTRY).to_vec();
                let mut b = Builder::new(function, declarations, buffers);
                let call = b.call(symbol, &args);
                let results = Vec::from_iter(b.function().results(call));
                b.ret(&results);
                b.finish();
                Ok(())
            }
            (built, _) => Ok(built.map_err(|it| it.within(&global.name).at(global.position))?),
        }
    }
}
