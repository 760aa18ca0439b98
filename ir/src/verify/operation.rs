//! The rules about one instruction, whose operands are known to exist and whose [form] has passed.

use super::signature::{self, addresses_are, aggregate, argument, is_on_scalars, variadic_type};
use super::{Checked, exceptions, form, require};
use crate::condition::IntCond;
use crate::declarations::Declarations;
use crate::entity::{Entity, Value};
use crate::function::Function;
use crate::inst::Inst;
use crate::opcode::{Immediate, Opcode};
use crate::signature::{Convention, Param};
use crate::types::Type;

/// If not, there is only its source location for [`verify`] to look at.
#[inline(always)]
pub(super) fn has_more_than_a_form(inst: &Inst) -> bool {
    /// For each opcode, the least immediate that needs a look.
    static LIMITS: [u64; 256] = {
        use Opcode::*;
        let (mut limits, mut at) = ([0; 256], 0);
        while at < Opcode::ALL.len() {
            limits[at] = match Opcode::ALL[at] {
                Iadd | Isub | Imul | And | Or | Xor | Shl | Ushr | Sshr | Select | Uext | Sext
                | Trunc | Load | Store => u64::MAX,
                Icmp => IntCond::ALL.len() as u64,
                _ => 0,
            };
            at += 1;
        }
        limits
    };
    inst.immediate >= LIMITS[inst.op as usize]
}

#[inline]
pub(super) fn intact(function: &Function, value: Value) -> Checked {
    require!(function.is_intact(value), "it lacks its list, condition, edges or cases");
    Ok(())
}

#[inline]
pub(super) fn verify(function: &Function, declarations: &Declarations, value: Value) -> Checked {
    let inst = &function[value];
    let info = inst.op.info();
    if let Some(location) = function.location(value) {
        super::debug::location(function, declarations, location)?;
    }
    require!(
        !inst.op.is_terminator() || function.next_inst(value).is_none(),
        "instructions follow this terminator"
    );
    if inst.op.has_list() {
        return call_or_return(function, declarations, value);
    }
    intact(function, value)?;
    match info.immediate {
        _ if inst.op.is_about_exceptions() => {
            return exceptions::operation(function, declarations, value);
        }
        Immediate::Edges => return edges(function, value),
        Immediate::LaneIndex => {
            require!(
                u32::from(inst.lane()) < inst.shape.lanes(),
                "{} has no such lane",
                inst.shape
            );
        }
        Immediate::Symbol => {
            let is_declared = inst.symbol().index() < declarations.symbols().len();
            require!(is_declared, "the symbol is not declared");
        }
        Immediate::Aggregate => match declarations.aggregate(inst.aggregate()) {
            Some(declared) => aggregate(declared).and_then(|()| argument(declared))?,
            None => return Err("the struct is not declared".into()),
        },
        _ if inst.op == Opcode::VaArg => variadic_type(inst.ty)?,
        _ if inst.op == Opcode::VaStart => {
            require!(function.signature().variadic_from.is_some(), "this function has no `...`");
        }
        Immediate::Slot => {
            require!(function.slots().get(inst.slot()).is_some(), "there is no such slot");
        }
        Immediate::Trap => {
            require!(inst.trap.is_some(), "it needs a trap code");
        }
        _ => {}
    }
    if inst.op == Opcode::Shuffle {
        let mask = function.as_constant(inst.arg(2));
        require!(
            mask.is_some_and(|mask| mask.to_le_bytes().iter().all(|&byte| byte < 32)),
            "the mask must be a constant with every byte below 32"
        );
    }
    Ok(())
}

#[inline]
fn edges(function: &Function, value: Value) -> Checked {
    let (inst, count) = (&function[value], function.edges(value).len());
    if inst.op != Opcode::Switch {
        require!(count == inst.op.arity() + 1, "`{}` cannot have {count} edges", inst.op);
        return Ok(());
    }
    let ty = function.ty(inst.arg(0));
    require!(ty.bits() <= 64, "a switch cannot be on {ty}");
    require!(count > 0, "a switch needs a default edge");
    let mut previous = None;
    for case in function.cases(value) {
        require!(
            previous.replace(case.value) < Some(case.value),
            "case {} comes twice",
            case.value
        );
        require!(u128::from(case.value) <= ty.mask(), "case {} is no {ty}", case.value);
        require!((case.edge as usize) < count, "case {} has no edge", case.value);
    }
    Ok(())
}

fn types(params: &[Param]) -> impl ExactSizeIterator<Item = Type> {
    params.iter().map(|param| param.ty)
}

/// Whether a list of values has exactly these types. `noun` is what each is called.
pub(super) fn values_match(
    function: &Function,
    noun: &str,
    values: &[Value],
    types: impl ExactSizeIterator<Item = Type>,
) -> Checked {
    require!(
        values.len() == types.len(),
        "expected {} {noun}s, found {}",
        types.len(),
        values.len()
    );
    for (position, (&value, wanted)) in values.iter().zip(types).enumerate() {
        let ty = function.ty(value);
        require!(ty == wanted, "{noun} {} must be {wanted}, not {ty}", position + 1);
    }
    Ok(())
}

#[inline(never)]
fn call_or_return(function: &Function, declarations: &Declarations, value: Value) -> Checked {
    let (inst, own, mut args) = (&function[value], function.signature(), function.args(value));
    let results = function.results(value).map(|result| function.ty(result));
    form::trap_code(inst)?;
    require!(!inst.op.is_terminator() || results.len() == 0, "a terminator has no result");
    if inst.op == Opcode::Return {
        return values_match(function, "result", args, types(&own.results));
    }
    let Some(callee) = declarations.callee_signature(inst) else {
        return Err("it calls no declared function or signature".into());
    };
    if !is_on_scalars(callee) {
        signature::verify(callee)?;
        addresses_are(callee, declarations.pointer())?;
    }
    if inst.op.info().immediate == Immediate::Signature {
        let (address, pointer) = (args.split_off_first(), declarations.pointer());
        let is_pointer = address.is_some_and(|&address| function.ty(address) == pointer);
        require!(is_pointer, "the address must be {pointer}");
    }
    if callee.variadic_from.is_some() {
        let further = args.split_off(callee.params.len()..).unwrap_or_default();
        further.iter().try_for_each(|&arg| variadic_type(function.ty(arg)))?;
    }
    values_match(function, "argument", args, types(&callee.params))?;
    if inst.op.is_terminator() {
        require!(own.convention == callee.convention, "a tail call stays within one convention");
        if own.convention == Convention::C {
            require!(
                own == callee || own.has_sibling(callee),
                "a tail call between `c` functions needs the same signature, or only scalars and the same results"
            );
            require!(own.variadic_from.is_none(), "a variadic function cannot make a tail call");
        }
        require!(
            types(&own.results).eq(types(&callee.results)),
            "the callee's results are not this function's"
        );
    } else {
        require!(results.eq(types(&callee.results)), "its results are not the callee's");
    }
    Ok(())
}
