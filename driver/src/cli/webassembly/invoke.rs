//! `run --invoke`: an export's arguments and results, as text.

use std::ffi::{OsStr, OsString};

use farrier_output::{Error, Result, unknown};
use farrier_runner::{ExportType, Module, ValType};

/// A call that suits its function.
pub(super) struct Invocation {
    /// The arguments, with room for the results.
    pub(super) values: Vec<u128>,
    results: Vec<ValType>,
}

impl Invocation {
    pub(super) fn new(module: &Module<'_>, name: &str, args: &[OsString]) -> Result<Self> {
        let functions = || {
            module.exports().filter_map(|(name, ty)| match ty {
                ExportType::Function(params, results) => Some((name, params, results)),
                _ => None,
            })
        };
        let Some((_, params, results)) = functions().find(|function| function.0 == name) else {
            let names = functions().map(|it| it.0).filter(|it| !it.contains(char::is_control));
            return Err(Error::Unknown(unknown("exported function", name, names)));
        };
        if args.len() != params.len() {
            let types = Vec::from_iter(params.iter().map(ValType::to_string)).join(", ");
            let cause = format!("`{name}` takes ({types}), and is given {} after `--`", args.len());
            return Err(Error::Invalid(cause));
        }
        let parse = |(&ty, arg): (_, &OsString)| {
            parse(ty, arg).ok_or_else(|| Error::Invalid(format!("{arg:?} is no {ty}")))
        };
        let mut values = params.iter().zip(args).map(parse).collect::<Result<Vec<_>>>()?;
        values.resize(params.len().max(results.len()), 0);
        Ok(Self { values, results: results.into() })
    }

    /// A line for each result.
    pub(super) fn results(&self) -> String {
        let line = |(&ty, &bits): (&ValType, &u128)| match ty {
            ValType::I32 => format!("{}\n", bits as i32),
            ValType::I64 => format!("{}\n", bits as i64),
            ValType::F32 => format!("{}\n", f32::from_bits(bits as u32)),
            ValType::F64 => format!("{}\n", f64::from_bits(bits as u64)),
            ValType::V128 => format!("{bits:#034x}\n"),
            ValType::Ref(_) if bits as usize == 0 => "null\n".into(),
            ValType::Ref(_) => "reference\n".into(),
        };
        self.results.iter().zip(&self.values).map(line).collect()
    }
}

fn parse(ty: ValType, text: &OsStr) -> Option<u128> {
    let text = text.to_str()?;
    match ty {
        ValType::I32 => integer(text, 32),
        ValType::I64 => integer(text, 64),
        ValType::V128 => integer(text, 128),
        ValType::F32 => text.parse().ok().map(|it| f32::to_bits(it).into()),
        ValType::F64 => text.parse().ok().map(|it| f64::to_bits(it).into()),
        ValType::Ref(ty) => (ty.is_nullable() && text == "null").then_some(0),
    }
}

/// Signed or unsigned, in decimal or after `0x`.
fn integer(text: &str, bits: u32) -> Option<u128> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    let (size, mask) = (u128::from_str_radix(digits, radix).ok()?, u128::MAX >> (128 - bits));
    match text.starts_with('-') {
        true => (size <= 1 << (bits - 1)).then(|| size.wrapping_neg() & mask),
        false => (size <= mask).then_some(size),
    }
}
