//! The rules about signatures, and the structs that they pass by value.

use super::{Checked, alignment, require};
use crate::aggregate::{Aggregate, AggregateKind};
use crate::limits::{MAX_AGGREGATE_BYTES, MAX_ALIGN, MAX_SIGNATURE_BYTES, MAX_SIGNATURE_VALUES};
use crate::signature::{Convention, Extension, Param, Signature};
use crate::types::Type;

pub(crate) fn verify(signature: &Signature) -> Checked {
    let Signature { convention, params, results, .. } = signature;
    require!(
        params.len().max(results.len()) <= MAX_SIGNATURE_VALUES,
        "a signature has at most {MAX_SIGNATURE_VALUES} parameters, and as many results"
    );
    match convention {
        Convention::C => by_value(signature)?,
        Convention::Fast => {
            require!(
                signature.is_plain(),
                "only the `c` convention passes structs or variadic arguments"
            );
        }
    }
    result_pointer(signature)?;
    let named = signature.variadic_from.map_or(params.len(), |named| named as usize);
    require!(named <= params.len(), "the `...` stands past the last parameter");
    params[named..].iter().try_for_each(|param| variadic_type(param.ty))?;
    for param in params.iter().chain(results) {
        param.aggregate.as_deref().map_or(Ok(()), aggregate)?;
        require!(param.ty != Type::Void, "a parameter or result cannot be void");
        require!(
            param.extension == Extension::None || param.ty.is_int(),
            "`{}` is for integers, not {}",
            param.extension,
            param.ty
        );
    }
    Ok(())
}

/// Whether a signature is one of the many that plainly pass [`verify`] and [`addresses_are`].
#[inline]
pub(super) fn is_on_scalars(Signature { params, results, variadic_from, .. }: &Signature) -> bool {
    let is_scalar = |Param { ty, extension, aggregate, is_result_pointer }: &Param| {
        let is_value = if *extension == Extension::None { *ty != Type::Void } else { ty.is_int() };
        is_value && aggregate.is_none() && !is_result_pointer
    };
    let passes = |list: &[Param]| list.len() <= MAX_SIGNATURE_VALUES && list.iter().all(is_scalar);
    variadic_from.is_none() && passes(params) && passes(results)
}

fn result_pointer(signature: &Signature) -> Checked {
    let all = signature.params.iter().chain(&signature.results);
    let count = all.filter(|param| param.is_result_pointer).count();
    if count == 0 {
        return Ok(());
    }
    let is_named = |&at: &usize| signature.variadic_from.is_none_or(|named| at < named as usize);
    let param = signature.result_pointer().filter(is_named).map(|at| &signature.params[at]);
    require!(
        count == 1 && param.is_some_and(|param| *param == Param::result_pointer(param.ty)),
        "a result pointer is the first or second named parameter, and there is one at most"
    );
    require!(
        signature.convention == Convention::C && signature.results.is_empty(),
        "only a `c` function with no results has a result pointer"
    );
    Ok(())
}

/// The rules about where structs may stand in a signature.
fn by_value(Signature { params, results, .. }: &Signature) -> Checked {
    let mut total = 0;
    for passed in params.iter().filter_map(|param| param.aggregate.as_deref()) {
        argument(passed)?;
        total += u64::from(passed.bytes);
    }
    require!(
        total <= MAX_SIGNATURE_BYTES,
        "a signature passes at most {MAX_SIGNATURE_BYTES} bytes by value"
    );
    for returned in results.iter().filter_map(|result| result.aggregate.as_deref()) {
        require!(results.len() == 1, "a struct must be the only result");
        require!(
            returned.kind != AggregateKind::Opaque,
            "a result cannot be opaque: pass a result pointer"
        );
    }
    Ok(())
}

pub(super) fn argument(passed: &Aggregate) -> Checked {
    require!(
        !matches!(passed.kind, AggregateKind::X87(_)),
        "only a result can be `x87`: an argument is opaque"
    );
    Ok(())
}

pub(super) fn aggregate(aggregate: &Aggregate) -> Checked {
    let &Aggregate { bytes, align, member_align, ref fields, kind, .. } = aggregate;
    require!(
        bytes <= MAX_AGGREGATE_BYTES,
        "a struct passed by value has at most {MAX_AGGREGATE_BYTES} bytes, not {bytes}"
    );
    match kind {
        AggregateKind::Fields => {}
        AggregateKind::Opaque => {
            require!(
                *aggregate == Aggregate::opaque(bytes, align),
                "an opaque struct has only a size and an alignment"
            );
            return alignment(align, MAX_ALIGN);
        }
        AggregateKind::X87(count) => {
            require!(matches!(count, 1 | 2), "an x87 result has one or two numbers, not {count}");
        }
    }
    require!(
        align.is_power_of_two() && align <= 16 && bytes.is_multiple_of(align),
        "a struct's alignment is a power of two up to 16 that divides its size"
    );
    for &(offset, ty) in fields {
        let is_within = u64::from(offset) + u64::from(ty.bytes()) <= bytes.into();
        require!(
            ty != Type::Void && is_within,
            "the field `{offset}: {ty}` is not within its struct"
        );
    }
    require!(
        member_align.is_power_of_two() && member_align <= 16,
        "the alignment of a struct's members is a power of two up to 16"
    );
    Ok(())
}

/// C widens the others.
pub(super) fn variadic_type(ty: Type) -> Checked {
    require!(
        !matches!(ty, Type::Void | Type::I8 | Type::I16 | Type::F32),
        "a variadic argument cannot be {ty}: widen it to i32 or f64"
    );
    Ok(())
}

/// What the signature of a function's own body must also be.
pub(super) fn of_body(own: &Signature, pointer: Type) -> Checked {
    verify(own)?;
    addresses_are(own, pointer)?;
    let ends_there = own.variadic_from.is_none_or(|named| named as usize == own.params.len());
    require!(ends_there, "a function has no parameters after its `...`");
    Ok(())
}

pub(super) fn addresses_are(signature: &Signature, pointer: Type) -> Checked {
    for param in signature.params.iter().chain(&signature.results) {
        let is_address = param.aggregate.is_some() || param.is_result_pointer;
        require!(
            !is_address || param.ty == pointer,
            "a struct is passed by its address, which is {pointer}"
        );
        if let Some(result @ &Aggregate { kind: AggregateKind::X87(count), .. }) =
            param.aggregate.as_deref()
        {
            require!(
                *result == Aggregate::x87(count, pointer),
                "the x87 result is not laid out for pointers of {pointer}"
            );
        }
    }
    Ok(())
}
