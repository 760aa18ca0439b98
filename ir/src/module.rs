//! Modules: the symbols and signatures that functions refer to, data objects, and bodies.

use std::error::Error;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::entity::named_enum;
use crate::{
    Aggregate, AggregateId, BuilderBuffers, Entity, Function, Inst, Opcode, SigId, Signature,
    Symbol, Type,
};

named_enum! {
    /// Who defines a symbol, and who sees it.
    #[non_exhaustive]
    Linkage {
        /// Defined elsewhere.
        Import "import",
        /// Defined here, and seen only here.
        Local "local",
        /// Defined here, and seen by the other objects of the same executable or library.
        Hidden "hidden",
        /// Defined here, and seen by all. This module's own references always reach this definition.
        Export "export",
        /// Defined here, unless another object defines it.
        Weak "weak",
    }
}

impl Linkage {
    /// Whether references are sure to reach this module's definition, with no indirection.
    #[inline]
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Import | Self::Weak)
    }
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A function of this signature.
    Function(SigId),
    /// Data that is never written.
    ReadOnly,
    /// Writable data.
    Writable,
    /// Writable data of which each thread has its own copy.
    ThreadLocal,
}

/// What is known of a symbol without its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Declaration {
    /// What it names.
    pub kind: SymbolKind,
    /// Who defines and sees it.
    pub linkage: Linkage,
}

/// A declaration or definition that a module cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModuleError {
    /// The name is taken by something else.
    #[error("symbol {0:?} is declared twice, in different ways")]
    Redeclared(String),
    /// Object files end names with a zero byte, and give an empty one no symbol.
    #[error("symbol name {0:?} is empty or holds a zero byte")]
    BadName(String),
    /// The symbol has a definition already.
    #[error("symbol {0:?} is defined twice")]
    Redefined(String),
    /// The symbol is an import, or of another kind or signature.
    #[error("the definition of {0:?} does not match its declaration")]
    Mismatch(String),
}

/// The symbols, signatures and source files that a module's functions refer to.
#[derive(Clone, Debug)]
pub struct Declarations {
    pointer: Type,
    symbols: IndexMap<Box<str>, Declaration, FxBuildHasher>,
    signatures: IndexSet<Signature, FxBuildHasher>,
    aggregates: IndexSet<Aggregate, FxBuildHasher>,
    files: IndexSet<Box<str>, FxBuildHasher>,
}

impl Declarations {
    /// No declarations yet, for a target whose pointers are `i32` or `i64`.
    pub fn new(pointer: Type) -> Self {
        let (symbols, signatures, aggregates, files) = Default::default();
        Self { pointer, symbols, signatures, aggregates, files }
    }

    /// The type of addresses.
    #[inline]
    pub fn pointer(&self) -> Type {
        self.pointer
    }

    /// Names a signature. Equal signatures get one name.
    pub fn add_signature(&mut self, signature: Signature) -> SigId {
        SigId::new(self.signatures.insert_full(signature).0)
    }

    /// The signature of this name.
    #[inline]
    pub fn signature(&self, id: SigId) -> &Signature {
        &self.signatures[id.index()]
    }

    /// Every signature's name, in order.
    pub fn signatures(&self) -> impl ExactSizeIterator<Item = SigId> + use<> {
        (0..self.signatures.len()).map(SigId::new)
    }

    /// Names an aggregate, for `va_struct`.
    pub fn add_aggregate(&mut self, aggregate: Aggregate) -> AggregateId {
        AggregateId::new(self.aggregates.insert_full(aggregate).0)
    }

    /// The aggregate of this name, if it is one of this module's.
    pub fn aggregate(&self, id: AggregateId) -> Option<&Aggregate> {
        self.aggregates.get_index(id.index())
    }

    /// Declares a symbol. Declaring it again in the same way gives the same one.
    pub fn declare(
        &mut self,
        name: &str,
        linkage: Linkage,
        kind: SymbolKind,
    ) -> Result<Symbol, ModuleError> {
        if name.is_empty() || name.contains('\0') {
            return Err(ModuleError::BadName(name.into()));
        }
        let declaration = Declaration { kind, linkage };
        let entry = self.symbols.entry(name.into());
        let symbol = Symbol::new(entry.index());
        if *entry.or_insert(declaration) == declaration {
            Ok(symbol)
        } else {
            Err(ModuleError::Redeclared(name.into()))
        }
    }

    /// Declares a function.
    pub fn declare_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: Signature,
    ) -> Result<Symbol, ModuleError> {
        let signature = self.add_signature(signature);
        self.declare(name, linkage, SymbolKind::Function(signature))
    }

    /// Every symbol, in order of declaration.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol> + use<> {
        (0..self.symbols.len()).map(Symbol::new)
    }

    /// The symbol of this name.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.symbols.get_index_of(name).map(Symbol::new)
    }

    /// The name of a symbol of this module.
    #[inline]
    pub fn name(&self, symbol: Symbol) -> &str {
        self.symbols.get_index(symbol.index()).expect("a symbol of this module").0
    }

    /// The declaration of a symbol of this module.
    #[inline]
    pub fn declaration(&self, symbol: Symbol) -> Declaration {
        self.symbols[symbol.index()]
    }

    /// The signature of a symbol, if it is a function of this module.
    #[inline]
    pub fn signature_of(&self, symbol: Symbol) -> Option<&Signature> {
        match self.symbols.get_index(symbol.index())?.1.kind {
            SymbolKind::Function(id) => self.signatures.get_index(id.index()),
            _ => None,
        }
    }

    /// The signature of what `inst` calls, if it is a well-formed call of any kind.
    #[inline]
    pub fn callee_signature(&self, inst: &Inst) -> Option<&Signature> {
        match inst.op {
            Opcode::Call | Opcode::TailCall => self.signature_of(inst.symbol()),
            Opcode::CallIndirect | Opcode::TailCallIndirect => {
                self.signatures.get_index(inst.signature().index())
            }
            _ => None,
        }
    }

    /// Numbers a source file, for [`SourceLocation`](crate::SourceLocation).
    pub fn add_file(&mut self, path: &str) -> u32 {
        self.files.insert_full(path.into()).0 as u32
    }

    /// The source file of this number.
    pub fn file(&self, number: u32) -> Option<&str> {
        self.files.get_index(number as usize).map(|path| &**path)
    }

    /// The source files, by number.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &str> {
        self.files.iter().map(|path| &**path)
    }
}

/// A pointer within a data object, filled in when the module is linked or loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataAddress {
    /// Where it stands, within [`Data::bytes`].
    pub offset: u32,
    /// What it points to.
    pub symbol: Symbol,
    /// Added to that symbol's address.
    pub addend: i32,
}

/// The contents of a data object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Data {
    /// The first bytes.
    pub bytes: Vec<u8>,
    /// The number of zeros that follow them. An object of these alone takes no room in a file.
    pub zeros: u32,
    /// The alignment: a power of two.
    pub align: u32,
    /// The pointers among the bytes.
    pub addresses: Vec<DataAddress>,
}

impl Data {
    /// These bytes.
    pub fn new(bytes: impl Into<Vec<u8>>, align: u32) -> Self {
        Self { bytes: bytes.into(), zeros: 0, align, addresses: Vec::new() }
    }

    /// This many zeros.
    pub fn zeroed(zeros: u32, align: u32) -> Self {
        Self { zeros, ..Self::new([], align) }
    }
}

/// Why a [`ModuleSource`] could not give a function.
pub type SourceError = Box<dyn Error + Send + Sync>;

/// A module whose bodies are made on demand, on any thread, so that they never all exist at once.
pub trait ModuleSource: Sync {
    /// The symbols and signatures.
    fn declarations(&self) -> &Declarations;

    /// The data objects that it defines.
    fn data(&self) -> &[(Symbol, Data)];

    /// The number of functions that it defines.
    fn function_count(&self) -> usize;

    /// The symbol of one of those functions.
    fn function_symbol(&self, index: usize) -> Symbol;

    /// Roughly how much work that function is, so that the largest can start first.
    fn function_weight(&self, index: usize) -> usize;

    /// Overwrites `function` with that function's body.
    fn build_function(
        &self,
        index: usize,
        function: &mut Function,
        buffers: &mut BuilderBuffers,
    ) -> Result<(), SourceError>;

    /// Whether it can give nothing that the verifier would refuse, so that a compiler need not ask.
    fn is_always_valid(&self) -> bool {
        false
    }
}

/// Declarations with their definitions, all in memory.
#[derive(Clone, Debug)]
pub struct Module {
    /// The symbols and signatures.
    pub declarations: Declarations,
    functions: IndexMap<Symbol, Function, FxBuildHasher>,
    data: Vec<(Symbol, Data)>,
    defined: IndexSet<Symbol, FxBuildHasher>,
}

impl Module {
    /// An empty module for a target whose pointers are `i32` or `i64`.
    pub fn new(pointer: Type) -> Self {
        Self::declaring(Declarations::new(pointer))
    }

    /// A module with these declarations and no definitions yet.
    pub fn declaring(declarations: Declarations) -> Self {
        let (functions, data, defined) = Default::default();
        Self { declarations, functions, data, defined }
    }

    fn define(&mut self, symbol: Symbol, matches: bool) -> Result<(), ModuleError> {
        let name = || self.declarations.name(symbol).to_owned();
        if !matches || self.declarations.declaration(symbol).linkage == Linkage::Import {
            return Err(ModuleError::Mismatch(name()));
        }
        if self.defined.insert(symbol) { Ok(()) } else { Err(ModuleError::Redefined(name())) }
    }

    /// Gives a declared function its body.
    pub fn define_function(&mut self, symbol: Symbol, body: Function) -> Result<(), ModuleError> {
        self.define(symbol, self.declarations.signature_of(symbol) == Some(body.signature()))?;
        self.functions.insert(symbol, body);
        Ok(())
    }

    /// Gives a declared data object its contents.
    pub fn define_data(&mut self, symbol: Symbol, data: Data) -> Result<(), ModuleError> {
        self.define(symbol, self.declarations.signature_of(symbol).is_none())?;
        self.data.push((symbol, data));
        Ok(())
    }

    /// The body of a function.
    pub fn function(&self, symbol: Symbol) -> Option<&Function> {
        self.functions.get(&symbol)
    }

    /// The functions, in order of definition.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = (Symbol, &Function)> {
        self.functions.iter().map(|(&symbol, function)| (symbol, function))
    }

    /// The functions, to be changed, and the declarations that they refer to.
    pub fn functions_mut(
        &mut self,
    ) -> (&Declarations, impl ExactSizeIterator<Item = (Symbol, &mut Function)>) {
        (&self.declarations, self.functions.iter_mut().map(|(&symbol, body)| (symbol, body)))
    }

    /// Drops the bodies that `keep` refuses. Their declarations stay.
    pub fn retain_functions(&mut self, mut keep: impl FnMut(Symbol) -> bool) {
        self.functions.retain(|&symbol, _| keep(symbol) || !self.defined.swap_remove(&symbol));
    }
}

impl ModuleSource for Module {
    fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    fn data(&self) -> &[(Symbol, Data)] {
        &self.data
    }

    fn function_count(&self) -> usize {
        self.functions.len()
    }

    fn function_symbol(&self, index: usize) -> Symbol {
        self.functions.keys()[index]
    }

    fn function_weight(&self, index: usize) -> usize {
        self.functions[index].value_count()
    }

    fn build_function(
        &self,
        index: usize,
        function: &mut Function,
        _: &mut BuilderBuffers,
    ) -> Result<(), SourceError> {
        function.clone_from(&self.functions[index]);
        Ok(())
    }
}
