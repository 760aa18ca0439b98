//! The verifier. What it accepts, every pass may assume and every target must compile.
//!
//! It takes near-linear time, and never panics, however a function was put together.

pub(crate) mod debug;
mod error;
mod exceptions;
mod flow;
mod form;
mod operation;
pub(crate) mod signature;
mod symbols;

pub use self::error::VerifyError;
use self::symbols::{existing_symbols, reference};
use crate::declarations::{Declarations, SymbolKind};
use crate::entity::Entity;
use crate::function::Function;
use crate::limits::{MAX_ALIGN, MAX_FRAME_BYTES};
use crate::module::{Module, ModuleSource};
use crate::opcode::Immediate;
use crate::types::Type;

/// Nothing, or the cause of an error.
type Checked = Result<(), String>;

/// Gives up with a formatted cause unless the condition holds.
macro_rules! require {
    ($condition:expr, $($cause:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($cause)*).into());
        }
    };
}
use require;

/// Checks the reachable blocks of a function.
pub fn verify_function(
    function: &Function,
    declarations: &Declarations,
) -> Result<(), VerifyError> {
    if let Some(builder_error) = function.builder_error() {
        return Err(String::from(builder_error).into());
    }
    pointer(declarations.pointer())?;
    signature::of_body(function.signature(), declarations.pointer())?;
    slots(function)?;
    debug::function(function, declarations)?;
    exceptions::personality(function, declarations)?;
    flow::verify(function, declarations).map_err(|error| error.describe(function, declarations))
}

/// Checks a module's declarations and data, and every function of it.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let declarations = &module.declarations;
    let exists = existing_symbols(module);
    verify_data(module)?;
    for (symbol, function) in module.functions() {
        let within = |error: VerifyError| error.within(symbol, declarations);
        if declarations.signature_of(symbol) != Some(function.signature()) {
            return Err(within(String::from("the signature is not the declared one").into()));
        }
        verify_function(function, declarations).map_err(within)?;
        if let Some(personality) = function.personality() {
            reference(declarations, &exists, personality).map_err(|cause| within(cause.into()))?;
        }
        for block in function.reachable_blocks() {
            for value in function.insts(block) {
                let inst = &function[value];
                let own = (inst.op.info().immediate == Immediate::Symbol).then(|| inst.symbol());
                for symbol in own.into_iter().chain(exceptions::types(function, value)) {
                    reference(declarations, &exists, symbol).map_err(|cause| {
                        let error = VerifyError::at(cause, block, Some(value));
                        within(error.describe(function, declarations))
                    })?;
                }
            }
        }
    }
    Ok(())
}

/// Checks all of a module but the bodies of its functions, which need not have been built.
pub fn verify_data(module: &dyn ModuleSource) -> Result<(), VerifyError> {
    let declarations = module.declarations();
    pointer(declarations.pointer())?;
    declarations.signatures().try_for_each(|id| signature::verify(declarations.signature(id)))?;
    for symbol in declarations.symbols() {
        if let SymbolKind::Function(id) = declarations.declaration(symbol).kind {
            require!(id.index() < declarations.signatures().len(), "{id} is not declared");
        }
    }
    debug::entries(declarations)?;
    symbols::verify(module)
}

pub(crate) fn pointer(ty: Type) -> Checked {
    require!(matches!(ty, Type::I32 | Type::I64), "a pointer is an i32 or an i64, not {ty}");
    Ok(())
}

fn alignment(align: u32, limit: u32) -> Checked {
    require!(
        align.is_power_of_two() && align <= limit,
        "the alignment {align} is no power of two up to {limit}"
    );
    Ok(())
}

fn slots(function: &Function) -> Checked {
    let mut total = 0;
    for slot in function.slots().entries() {
        alignment(slot.align, MAX_ALIGN)?;
        total += u64::from(slot.bytes) + u64::from(slot.align) - 1;
    }
    require!(total <= MAX_FRAME_BYTES, "the slots take over {MAX_FRAME_BYTES} bytes");
    Ok(())
}
