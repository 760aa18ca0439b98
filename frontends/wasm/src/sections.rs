//! Reads and validates everything in a module but its function bodies.
//!
//! This is the serial part of a compilation, so a body costs only a note of where it is.

use std::ops::Range;

use indexmap::IndexSet;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, Export, ExternalKind, FuncType, FunctionBody,
    GlobalType, KnownCustom, MemoryType, Name, Operator, Parser, Payload, TableType, TypeRef,
    ValidPayload, Validator, ValidatorResources,
};

use crate::error::Error;
use crate::features::FEATURES;

pub(crate) const PAGE_BYTES: u64 = 1 << 16;

/// A constant expression.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Constant {
    /// A number, a vector, or the null reference.
    Bits(u128),
    Function(u32),
    Global(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Import<'a> {
    pub(crate) module: &'a str,
    pub(crate) name: &'a str,
    pub(crate) kind: ExternalKind,
    /// Its number among the things of its kind.
    pub(crate) index: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Global {
    pub(crate) ty: GlobalType,
    /// An import has none.
    pub(crate) initial: Option<Constant>,
}

/// What instantiation does with a segment.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mode {
    Passive,
    Declared,
    Active { destination: u32, offset: Constant },
}

/// A valid module, but for its bodies. Each list of things begins with the imported ones.
#[derive(Default)]
pub(crate) struct Sections<'a> {
    /// The function types, each once. A position here is a *signature*.
    pub(crate) signatures: IndexSet<FuncType>,
    /// The signature of each entry of the type section.
    pub(crate) types: Vec<u32>,
    pub(crate) imports: Vec<Import<'a>>,
    /// Each function's entry in the type section.
    pub(crate) functions: Vec<u32>,
    pub(crate) imported_functions: u32,
    pub(crate) tables: Vec<TableType>,
    pub(crate) imported_tables: u32,
    pub(crate) memory: Option<MemoryType>,
    pub(crate) imports_memory: bool,
    pub(crate) globals: Vec<Global>,
    /// Sorted by name.
    pub(crate) exports: Vec<Export<'a>>,
    pub(crate) start: Option<u32>,
    /// Each element segment, with its part of `items`.
    pub(crate) elements: Vec<(Mode, Range<usize>)>,
    pub(crate) items: Vec<Constant>,
    pub(crate) data: Vec<(Mode, &'a [u8])>,
    pub(crate) bodies: Vec<FunctionBody<'a>>,
    /// What validating a body needs; none without bodies.
    pub(crate) resources: Option<ValidatorResources>,
    /// From the name section, unchecked.
    pub(crate) function_names: Vec<(u32, &'a str)>,
}

impl<'a> Sections<'a> {
    pub(crate) fn read(binary: &'a [u8]) -> Result<Self, Error> {
        let mut sections = Self::default();
        let mut validator = Validator::new_with_features(FEATURES);
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        for payload in parser.parse_all(binary) {
            let payload = payload?;
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                sections.resources.get_or_insert(function.resources);
                sections.bodies.push(body);
            } else {
                sections.note(payload)?;
            }
        }
        sections.exports.sort_unstable_by_key(|export| export.name);
        Ok(sections)
    }

    pub(crate) fn signature_of(&self, function: u32) -> u32 {
        self.types[self.functions[function as usize] as usize]
    }

    pub(crate) fn func_type(&self, signature: u32) -> &FuncType {
        &self.signatures[signature as usize]
    }

    /// The functions that the host may call.
    pub(crate) fn entry_points(&self) -> impl Iterator<Item = u32> {
        let exported = self.exports.iter().filter(|export| export.kind == ExternalKind::Func);
        exported.map(|export| export.index).chain(self.start)
    }

    /// Takes in a section that the validator has accepted.
    fn note(&mut self, payload: Payload<'a>) -> Result<(), Error> {
        match payload {
            Payload::TypeSection(types) => {
                for ty in types.into_iter_err_on_gc_types() {
                    self.types.push(self.signatures.insert_full(ty?).0 as u32);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.note_import(import?);
                }
                self.imported_functions = self.functions.len() as u32;
                self.imported_tables = self.tables.len() as u32;
                self.imports_memory = self.memory.is_some();
            }
            Payload::FunctionSection(types) => {
                for ty in types {
                    self.functions.push(ty?);
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    self.tables.push(table?.ty);
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    self.memory = Some(memory?);
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let wasmparser::Global { ty, init_expr } = global?;
                    self.globals.push(Global { ty, initial: Some(constant(&init_expr)?) });
                }
            }
            Payload::ExportSection(exports) => {
                self.exports = exports.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(elements) => {
                for element in elements {
                    self.note_element(element?)?;
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.note_data(segment?)?;
                }
            }
            Payload::CustomSection(section) => self.note_names(section.as_known()),
            _ => {}
        }
        Ok(())
    }

    fn note_import(&mut self, wasmparser::Import { module, name, ty }: wasmparser::Import<'a>) {
        fn add<T>(list: &mut Vec<T>, item: T) -> u32 {
            list.push(item);
            list.len() as u32 - 1
        }
        let (kind, index) = match ty {
            TypeRef::Func(ty) => (ExternalKind::Func, add(&mut self.functions, ty)),
            TypeRef::Table(ty) => (ExternalKind::Table, add(&mut self.tables, ty)),
            TypeRef::Global(ty) => {
                (ExternalKind::Global, add(&mut self.globals, Global { ty, initial: None }))
            }
            TypeRef::Memory(ty) => {
                self.memory = Some(ty);
                (ExternalKind::Memory, 0)
            }
            TypeRef::Tag(_) | TypeRef::FuncExact(_) => unreachable!("the validator refuses these"),
        };
        self.imports.push(Import { module, name, kind, index });
    }

    fn note_element(&mut self, element: wasmparser::Element<'a>) -> Result<(), Error> {
        let mode = match element.kind {
            ElementKind::Passive => Mode::Passive,
            ElementKind::Declared => Mode::Declared,
            ElementKind::Active { table_index, offset_expr } => Mode::Active {
                destination: table_index.unwrap_or(0),
                offset: constant(&offset_expr)?,
            },
        };
        let first = self.items.len();
        match element.items {
            ElementItems::Functions(functions) => {
                for function in functions {
                    self.items.push(Constant::Function(function?));
                }
            }
            ElementItems::Expressions(_, expressions) => {
                for expression in expressions {
                    self.items.push(constant(&expression?)?);
                }
            }
        }
        self.elements.push((mode, first..self.items.len()));
        Ok(())
    }

    fn note_data(&mut self, segment: wasmparser::Data<'a>) -> Result<(), Error> {
        let mode = match segment.kind {
            DataKind::Passive => Mode::Passive,
            DataKind::Active { memory_index, offset_expr } => {
                Mode::Active { destination: memory_index, offset: constant(&offset_expr)? }
            }
        };
        self.data.push((mode, segment.data));
        Ok(())
    }

    /// A damaged custom section does not make a module invalid: reading stops at the damage.
    fn note_names(&mut self, section: KnownCustom<'a>) {
        let KnownCustom::Name(subsections) = section else { return };
        for subsection in subsections.into_iter().map_while(Result::ok) {
            if let Name::Function(names) = subsection {
                let names = names.into_iter().map_while(Result::ok);
                self.function_names.extend(names.map(|naming| (naming.index, naming.name)));
            }
        }
    }
}

/// With [`FEATURES`], a valid constant expression is one operator.
fn constant(expression: &ConstExpr<'_>) -> Result<Constant, Error> {
    let (operator, offset) = expression.get_operators_reader().read_with_offset()?;
    Ok(match operator {
        Operator::I32Const { value } => Constant::Bits((value as u32).into()),
        Operator::I64Const { value } => Constant::Bits((value as u64).into()),
        Operator::F32Const { value } => Constant::Bits(value.bits().into()),
        Operator::F64Const { value } => Constant::Bits(value.bits().into()),
        Operator::V128Const { value } => Constant::Bits(value.into()),
        Operator::RefNull { .. } => Constant::Bits(0),
        Operator::RefFunc { function_index } => Constant::Function(function_index),
        Operator::GlobalGet { global_index } => Constant::Global(global_index),
        _ => return Err(Error::new(offset, "this constant expression is not supported")),
    })
}
