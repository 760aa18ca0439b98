//! The symbols and signatures that a module's functions refer to.

mod symbol;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::symbol::{Declaration, Linkage, SymbolKind};
use crate::aggregate::Aggregate;
use crate::attribute::Attribute;
use crate::debug::entries::DebugInfo;
use crate::entity::{AggregateId, Block, Entity, SigId, Symbol, Value};
use crate::function::Function;
use crate::inst::Inst;
use crate::limits::MAX_SYMBOL_ALIGN;
use crate::link_attributes::LinkAttributes;
use crate::module::Data;
use crate::opcode::Opcode;
use crate::signature::Signature;
use crate::signature_table::SignatureTable;
use crate::types::Type;

/// Object files end names with a zero byte, and give an empty one no symbol.
pub(crate) fn check_name(name: &str) -> Result<(), ModuleError> {
    if name.is_empty() || name.contains('\0') {
        Err(ModuleError::BadName(name.into()))
    } else {
        Ok(())
    }
}

/// The functions that C compilers know to return twice.
fn returns_twice(name: &str) -> bool {
    matches!(name.trim_start_matches('_'), "setjmp" | "sigsetjmp" | "qsetjmp")
        || matches!(name, "vfork" | "getcontext" | "savectx")
}

/// A declaration or definition that a module cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModuleError {
    /// The name is taken by something else.
    #[error("symbol {0:?} is declared twice, in different ways")]
    Redeclared(String),
    /// An object file cannot hold this name of a symbol, a section or a group.
    #[error("the name {0:?} is empty or holds a zero byte")]
    BadName(String),
    /// The symbol has a definition already.
    #[error("symbol {0:?} is defined twice")]
    Redefined(String),
    /// The symbol is an import, or of another kind or signature.
    #[error("the definition of {0:?} does not match its declaration")]
    Mismatch(String),
    /// The attribute is for another kind of symbol.
    #[error("symbol {0:?} cannot be `{1}`, which is for {need}", need = .1.rule().1)]
    BadAttribute(String, Attribute),
    /// No function can have this alignment.
    #[error("the alignment {1} of {0:?} is no power of two up to {MAX_SYMBOL_ALIGN}")]
    BadAlignment(String, u32),
    /// The symbol cannot stand for that target.
    #[error("symbol {0:?} cannot be this alias: {1}")]
    BadAlias(String, &'static str),
}

/// The symbols, signatures and source files that a module's functions refer to.
#[derive(Clone, Debug)]
pub struct Declarations {
    pointer: Type,
    symbols: IndexMap<Box<str>, Declaration, FxBuildHasher>,
    signatures: SignatureTable,
    aggregates: IndexSet<Aggregate, FxBuildHasher>,
    files: IndexSet<Box<str>, FxBuildHasher>,
    /// Shared with its clones, since it may be larger than all the rest.
    debug_info: Arc<DebugInfo>,
    constants: FxHashMap<Symbol, Data>,
    /// The attributes that any symbol has.
    attributes: u32,
    pub(crate) link_attributes: LinkAttributes,
}

impl Declarations {
    /// No declarations yet, for a target whose pointers are `i32` or `i64`.
    pub fn new(pointer: Type) -> Self {
        let (symbols, signatures, aggregates, files, constants, debug_info, link_attributes) =
            Default::default();
        Self {
            pointer,
            symbols,
            signatures,
            aggregates,
            files,
            constants,
            debug_info,
            attributes: 0,
            link_attributes,
        }
    }

    /// The type of addresses.
    #[inline]
    pub fn pointer(&self) -> Type {
        self.pointer
    }

    /// Names a signature. Equal signatures get one name.
    pub fn add_signature(&mut self, signature: Signature) -> SigId {
        self.signatures.add(signature)
    }

    /// The same, from any thread while bodies are built. The name may then differ from run to run.
    pub fn intern_signature(&self, signature: Signature) -> SigId {
        self.signatures.intern(signature)
    }

    /// The signature of this name.
    #[inline]
    pub fn signature(&self, id: SigId) -> &Signature {
        self.signatures.get(id).expect("a signature of this module")
    }

    /// Every signature's name, in order.
    pub fn signatures(&self) -> impl ExactSizeIterator<Item = SigId> + use<> {
        (0..self.signatures.len()).map(SigId::new)
    }

    /// Names an aggregate, for `va_struct`.
    pub fn add_aggregate(&mut self, aggregate: Aggregate) -> AggregateId {
        AggregateId::new(self.aggregates.insert_full(aggregate).0)
    }

    /// How many aggregates have names.
    pub fn aggregate_count(&self) -> usize {
        self.aggregates.len()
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
        check_name(name)?;
        let entry = self.symbols.entry(name.into());
        let symbol = Symbol::new(entry.index());
        let known = entry.or_insert(Declaration { kind, linkage, attributes: 0, bytes: 0 });
        if (known.kind, known.linkage) != (kind, linkage) {
            return Err(ModuleError::Redeclared(name.into()));
        }
        if matches!(kind, SymbolKind::Function(_))
            && linkage != Linkage::Local
            && returns_twice(name)
        {
            self.add_attribute(symbol, Attribute::ReturnsTwice)?;
        }
        Ok(symbol)
    }

    /// Gives a symbol of this module an attribute.
    pub fn add_attribute(
        &mut self,
        symbol: Symbol,
        attribute: Attribute,
    ) -> Result<(), ModuleError> {
        if !attribute.rule().0(self.declaration(symbol)) {
            return Err(ModuleError::BadAttribute(self.name(symbol).into(), attribute));
        }
        self.symbols[symbol.index()].attributes |= attribute.bit();
        self.attributes |= attribute.bit();
        Ok(())
    }

    /// Tells passes of a data object's definition: its size, for [`Opcode::ObjectSize`], and its
    /// contents if it is a small constant. A [`Module`](crate::Module) does so itself.
    pub fn describe_data(&mut self, symbol: Symbol, data: &Data) {
        /// Most that is larger is a table, or a string, that no load reads at a known place.
        const MAX_BYTES_PER_ALIGNMENT: u64 = 16;
        let (declared, bytes) = (self.declaration(symbol), data.size());
        // A program may take the objects of a section for one array.
        if self.section(symbol).is_none() {
            self.symbols[symbol.index()].bytes = bytes.try_into().unwrap_or(0);
            let is_own = declared.linkage.is_final() && declared.is_near();
            if declared.kind == SymbolKind::ReadOnly
                && (is_own || declared.has(Attribute::Odr))
                && bytes <= MAX_BYTES_PER_ALIGNMENT * u64::from(data.align.min(16))
            {
                self.constants.insert(symbol, data.clone());
            }
        }
    }

    /// The contents of read-only data, if they have been [described](Self::describe_data).
    #[inline]
    pub fn constant(&self, symbol: Symbol) -> Option<&Data> {
        self.constants.get(&symbol)
    }

    /// Whether any symbol has an attribute.
    #[inline]
    pub fn any_has(&self, attribute: Attribute) -> bool {
        self.attributes & attribute.bit() != 0
    }

    /// The calls in a function that may return twice. Once it takes the address of such a function,
    /// any indirect call may.
    #[inline]
    pub fn calls_returning_twice(&self, function: &Function) -> Vec<Value> {
        if !self.any_has(Attribute::ReturnsTwice) {
            return Vec::new();
        }
        let placed = || function.entries().filter(|row| row.2 != Block::NONE);
        let names_one = |inst: &Inst| {
            matches!(inst.op, Opcode::Call | Opcode::SymbolAddr)
                && self.declaration(inst.symbol()).has(Attribute::ReturnsTwice)
        };
        if !placed().any(|(_, inst, _)| names_one(inst)) {
            return Vec::new();
        }
        let takes_address =
            placed().any(|(_, inst, _)| inst.op == Opcode::SymbolAddr && names_one(inst));
        let returns_twice = |inst: &Inst| match inst.op {
            Opcode::Call => names_one(inst),
            Opcode::CallIndirect => takes_address,
            _ => false,
        };
        placed().filter(|row| returns_twice(row.1)).map(|row| row.0).collect()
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
            SymbolKind::Function(id) => self.signatures.get(id),
            _ => None,
        }
    }

    /// The signature of what `inst` calls, if it is a well-formed call of any kind.
    #[inline]
    pub fn callee_signature(&self, inst: &Inst) -> Option<&Signature> {
        match inst.op {
            Opcode::Call | Opcode::TailCall => self.signature_of(inst.symbol()),
            Opcode::CallIndirect | Opcode::TailCallIndirect => {
                self.signatures.get(inst.signature())
            }
            _ => None,
        }
    }

    /// Whether `inst` is a direct call that writes nothing.
    #[inline]
    pub fn only_reads(&self, inst: &Inst) -> bool {
        matches!(inst.op, Opcode::Call | Opcode::TailCall)
            && self.declaration(inst.symbol()).has(Attribute::NoWrite)
    }

    /// Whether `inst` is a call, of any kind, that an exception may leave.
    #[inline]
    pub fn may_unwind(&self, inst: &Inst) -> bool {
        match inst.op {
            Opcode::Call | Opcode::TailCall => {
                !self.declaration(inst.symbol()).has(Attribute::NoUnwind)
            }
            op => matches!(op, Opcode::CallIndirect | Opcode::TailCallIndirect),
        }
    }

    /// The types, scopes and variables that a debugger is told of.
    pub fn debug_info(&self) -> &DebugInfo {
        &self.debug_info
    }

    /// The same, to add to.
    pub fn debug_info_mut(&mut self) -> &mut DebugInfo {
        Arc::make_mut(&mut self.debug_info)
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
