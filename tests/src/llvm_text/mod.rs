//! Writes a generated module as LLVM's text, so that the interpreter is a reference for that front end.
//!
//! Value `n` is `%vn`, and block `n` is `bn`. A value that is 0 or 1 is also the `i1` named `%cn`.
//! Addresses stay integers, and become pointers where they are used.

mod arithmetic;
mod flow;
mod memory;

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use farrier_ir::{
    Attribute, Cfg, Data, Declarations, Entity, Extension, Function, Linkage, Module, ModuleSource,
    Param, Symbol, SymbolKind, Type, Value,
};

/// Writes an instruction that has no result.
macro_rules! emit {
    ($body:expr, $($text:tt)*) => { $body.line(format_args!($($text)*)) };
}

/// Writes an instruction, and gives its result, which has this type.
macro_rules! compute {
    ($body:expr, $ty:expr, $($text:tt)*) => { $body.temporary($ty, format_args!($($text)*)) };
}

/// Writes the instruction that defines an operand.
macro_rules! define {
    ($body:expr, $result:expr, $($text:tt)*) => {
        $body.line(format_args!("{} = {}", $result.name, format_args!($($text)*)))
    };
}

use {compute, define, emit};

const ATTRIBUTES: [(Attribute, &str); 5] = [
    (Attribute::AlwaysInline, "alwaysinline"),
    (Attribute::NeverInline, "noinline"),
    (Attribute::Cold, "cold"),
    (Attribute::StackProtector, "sspreq"),
    (Attribute::FramePointer, r#""frame-pointer"="all""#),
];

/// The text of a module that keeps to a [profile for LLVM](crate::generate::Profile::for_llvm).
pub fn llvm_text(module: &Module) -> String {
    let (declarations, mut text, mut intrinsics) =
        (&module.declarations, String::new(), BTreeSet::new());
    for (symbol, data) in module.data() {
        text += &variable(declarations, *symbol, data);
    }
    for (symbol, function) in module.functions() {
        let (cfg, is_boolean) = (&Cfg::of(function), vec![false; function.value_count()]);
        let (text, intrinsics) = (&mut text, &mut intrinsics);
        Body { declarations, function, cfg, text, intrinsics, is_boolean, temporaries: 0 }
            .write(symbol);
    }
    text.extend(intrinsics);
    text
}

fn linkage(declarations: &Declarations, symbol: Symbol) -> &'static str {
    match declarations.declaration(symbol) {
        declared if declared.linkage == Linkage::Local => "internal ",
        declared if declared.has(Attribute::DsoLocal) => "dso_local ",
        _ => "",
    }
}

/// Generated data is all addresses, all zeros or all bytes.
fn variable(declarations: &Declarations, symbol: Symbol, data: &Data) -> String {
    let contents = if !data.addresses.is_empty() {
        let names = data.addresses.iter().map(|it| declarations.name(it.symbol));
        format!("[{} x ptr] [{}]", names.len(), list(names.map(|name| format!("ptr @{name:?}"))))
    } else if data.is_zero() {
        format!("[{} x i8] zeroinitializer", data.size())
    } else {
        let mut escaped = String::new();
        data.bytes.iter().for_each(|byte| _ = write!(escaped, "\\{byte:02X}"));
        format!("[{} x i8] c\"{escaped}\"", data.size())
    };
    let is_constant = declarations.declaration(symbol).kind == SymbolKind::ReadOnly;
    let kind = if is_constant { "constant" } else { "global" };
    let (name, linkage) = (declarations.name(symbol), linkage(declarations, symbol));
    format!("@{name:?} = {linkage}{kind} {contents}, align {}\n", data.align)
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut text = String::new();
    for item in items {
        _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}

/// One of LLVM's scalar types, by its name.
type Scalar = &'static str;

fn scalar(ty: Type) -> Scalar {
    match ty {
        Type::F32 => "float",
        Type::F64 => "double",
        _ => ty.name(),
    }
}

fn result_type(results: &[Param]) -> String {
    match results {
        [] => "void".into(),
        [only] => scalar(only.ty).into(),
        _ => format!("{{ {} }}", list(results.iter().map(|result| scalar(result.ty)))),
    }
}

#[derive(Clone, Copy)]
enum Name<'a> {
    /// A letter for its kind, and a number.
    Local(char, usize),
    Global(&'a str),
    Constant(Type, u128),
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Local(letter, number) => write!(f, "%{letter}{number}"),
            Self::Global(name) => write!(f, "@\"{name}\""),
            Self::Constant(Type::F32, bits) => match f32::from_bits(bits as u32) {
                nan if nan.is_nan() => write!(f, "bitcast (i32 {} to float)", bits as i32),
                number => write!(f, "0x{:016X}", f64::from(number).to_bits()),
            },
            Self::Constant(Type::F64, bits) => write!(f, "0x{bits:016X}"),
            Self::Constant(ty, bits) => ty.signed(bits).fmt(f),
        }
    }
}

/// It is written with its type.
#[derive(Clone, Copy)]
struct Operand<'a> {
    ty: Scalar,
    name: Name<'a>,
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// A function that is being written.
struct Body<'a> {
    declarations: &'a Declarations,
    function: &'a Function,
    cfg: &'a Cfg,
    text: &'a mut String,
    /// The declarations that the module needs.
    intrinsics: &'a mut BTreeSet<String>,
    /// For each value, whether it has an `i1`.
    is_boolean: Vec<bool>,
    temporaries: usize,
}

impl Body<'_> {
    fn write(mut self, symbol: Symbol) {
        let (declarations, function) = (self.declarations, self.function);
        let (name, linkage) = (declarations.name(symbol), linkage(declarations, symbol));
        let result = result_type(&function.signature().results);
        let params = self.arguments(&function.signature().params, function.params(Function::ENTRY));
        // By this the front end knows that LLVM's optimiser has run.
        let mark = if function.is_optimised() { " local_unnamed_addr" } else { "" };
        _ = write!(self.text, "\ndefine {linkage}{result} @{name:?}({params}){mark}");
        for (attribute, word) in ATTRIBUTES {
            if declarations.declaration(symbol).has(attribute) {
                _ = write!(self.text, " {word}");
            }
        }
        *self.text += " {\n";
        self.cfg.order().iter().for_each(|&block| self.block(block));
        *self.text += "}\n";
    }

    fn arguments(&self, params: &[Param], values: &[Value]) -> String {
        list(params.iter().zip(values).map(|(param, &value)| {
            let Operand { ty, name } = self.operand(value);
            match param.extension {
                Extension::Sign => format!("{ty} signext {name}"),
                Extension::Zero => format!("{ty} zeroext {name}"),
                Extension::None => format!("{ty} {name}"),
            }
        }))
    }

    fn operand(&self, value: Value) -> Operand<'static> {
        let (ty, constant) = (self.function.ty(value), self.function.as_constant(value));
        let name = constant.map_or(Name::Local('v', value.index()), |it| Name::Constant(ty, it));
        Operand { ty: scalar(ty), name }
    }

    fn line(&mut self, text: fmt::Arguments<'_>) {
        _ = writeln!(self.text, "  {text}");
    }

    fn temporary(&mut self, ty: Scalar, text: fmt::Arguments<'_>) -> Operand<'static> {
        self.temporaries += 1;
        let result = Operand { ty, name: Name::Local('t', self.temporaries) };
        define!(self, result, "{text}");
        result
    }

    /// Declares an intrinsic, and gives the text of its call. `name` has its suffixes.
    fn intrinsic(&mut self, result: &str, name: &str, args: &[Operand<'_>]) -> String {
        let types = list(args.iter().map(|arg| arg.ty));
        self.intrinsics.insert(format!("declare {result} @llvm.{name}({types})\n"));
        format!("call {result} @llvm.{name}({})", list(args))
    }
}

fn number(ty: Scalar, number: u32) -> Operand<'static> {
    Operand { ty, name: Name::Constant(Type::I64, number.into()) }
}
