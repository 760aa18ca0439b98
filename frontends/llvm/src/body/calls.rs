//! Calls of functions.

use farrier_ir::{Attribute, InstBuilder, IntCond, Param, Symbol, Value};
use smallvec::SmallVec;

use super::exceptions::Unwinding;
use super::{BAD_OPERANDS, Translator};
use crate::abi::{Abi, is_short_float};
use crate::error::{Error, Result, require};
use crate::intrinsic::Intrinsic;
use crate::model::globals::{Global, GlobalKind};
use crate::model::operations::{CallSite, CallingConvention, Tail};
use crate::model::types::TypeId;
use crate::model::values::{ValueId, ValueKind};
use crate::repr::{Operand, Parts, Repr, Scalar};
use crate::symbols::Mapping;
use crate::target::System;

#[derive(Clone, Copy)]
enum Callee {
    /// Its declaration has the signature of the call.
    Symbol(Symbol),
    Address(Value),
}

impl Translator<'_> {
    /// Whether it is an intrinsic such as `llvm.lifetime.start`, as are most callees before optimisation.
    #[inline]
    pub(super) fn does_nothing(&self, callee: ValueId) -> bool {
        let row = self.values(callee).rows.get(callee.row());
        let Some(ValueKind::Global(index)) = row.map(|row| row.kind) else { return false };
        matches!(
            self.context.mappings[index as usize],
            Mapping::Intrinsic(Some(Intrinsic::Nothing))
        )
    }

    #[inline]
    pub(super) fn call(
        &mut self,
        site: CallSite,
        callee: ValueId,
        args: &[ValueId],
        repr: Repr,
        unwinding: Option<&Unwinding>,
    ) -> Result<Operand> {
        let model = &self.context.model;
        let ty = model.types.function(site.ty)?;
        require(
            args.len() == ty.params.len() || (ty.is_variadic && args.len() > ty.params.len()),
            BAD_OPERANDS,
        )?;
        let kind = self.row(callee)?.kind;
        let named = match kind {
            ValueKind::Global(index) => {
                Some((&model.globals[index as usize], &self.context.mappings[index as usize]))
            }
            _ => None,
        };
        match named {
            Some((global, &Mapping::Intrinsic(known))) => {
                let unknown =
                    || Error::unsupported(format_args!("the intrinsic `{}`", global.name));
                let intrinsic = known.filter(|&it| !site.has_bundles || it == Intrinsic::Nothing);
                require(site.tail != Tail::Must, "an intrinsic is `musttail`")?;
                return self.intrinsic(
                    intrinsic.ok_or_else(unknown)?,
                    args,
                    site.attributes,
                    ty.result,
                );
            }
            Some((global, Mapping::Forbidden(_))) => {
                let name = &global.name;
                return Err(Error::unsupported(format_args!(
                    "a call of `{name}`, which has the attribute `error`,"
                )));
            }
            _ if site.convention == CallingConvention::SysV
                && self.context.system == System::Windows =>
            {
                return Err(Error::unsupported("calling convention `x86_64_sysvcc` here"));
            }
            _ if site.has_bundles => return Err(Error::unsupported("an operand bundle")),
            _ => {}
        }
        if let ValueKind::Assembly { is_intel, template, constraints } = kind {
            let bytes = &self.values(callee).bytes;
            require(site.tail != Tail::Must, "inline assembly is `musttail`")?;
            return self.assembly(
                (&bytes[template.range()], is_intel),
                &bytes[constraints.range()],
                args,
                site.attributes,
                ty.result,
            );
        }
        let (mut parts, mut unnamed) = (SmallVec::<[Value; 8]>::new(), SmallVec::<[_; 8]>::new());
        for (position, &arg) in args.iter().enumerate() {
            let named = ty.params.get(position);
            let expected = named.map_or_else(|| self.row(arg).map(|row| row.ty), |&ty| Ok(ty))?;
            if named.is_none() {
                unnamed.push(expected);
            }
            self.each_part(arg, expected, |part| parts.push(part))?;
        }
        let (declared, attributes) = match named {
            Some((&Global { ty, kind: GlobalKind::Function { attributes, .. }, .. }, mapping))
                if ty == site.ty =>
            {
                (mapping.function(), attributes)
            }
            _ => (None, site.attributes),
        };
        let is_as_declared =
            unnamed.is_empty() && !model.attributes.adds_to(site.attributes, attributes);
        let own;
        let (callee, abi) = match declared {
            Some((symbol, abi)) if is_as_declared => (Callee::Symbol(symbol), abi),
            _ => {
                own = self.context.rules().abi(ty, [site.attributes, attributes], &unnamed)?;
                match declared.filter(|(_, declared)| adds_only_scalars(&own, declared)) {
                    Some((symbol, _)) => (Callee::Symbol(symbol), &own),
                    None => (Callee::Address(self.address(callee)?), &own),
                }
            }
        };
        match site.tail {
            Tail::Must => return self.tail_call(callee, abi, &parts, ty.result),
            Tail::Never => self.b.function().add_need(Attribute::NoSiblingCalls),
            Tail::May => {}
        }
        Ok(Operand { repr, parts: self.call_by(callee, abi, &parts, unwinding)? })
    }

    #[inline]
    fn call_by(
        &mut self,
        callee: Callee,
        abi: &Abi,
        parts: &[Value],
        unwinding: Option<&Unwinding>,
    ) -> Result<Parts> {
        let sent = (!abi.is_plain).then(|| self.send(&abi.params, parts)).transpose()?;
        let args = sent.as_deref().unwrap_or(parts);
        let call = match callee {
            Callee::Symbol(symbol) => self.b.call(symbol, args),
            Callee::Address(address) => {
                let signature = self.context.declarations.intern_signature(abi.signature.clone());
                self.b.call_indirect(signature, address, args)
            }
        };
        let mut results = Parts::new();
        self.b.function().results(call).for_each(|result| results.push(result));
        if let Some(unwinding) = unwinding {
            self.check_unwind(unwinding, abi.is_plain);
        }
        if abi.is_plain { Ok(results) } else { self.receive(&abi.results, &results) }
    }

    /// It ends the block, so nothing reads what this gives.
    fn tail_call(
        &mut self,
        callee: Callee,
        abi: &Abi,
        parts: &[Value],
        result: TypeId,
    ) -> Result<Operand> {
        if abi.signature.variadic_from.is_some() {
            return Err(Error::unsupported("`musttail` with variadic arguments"));
        }
        let args = self.send(&abi.params, parts)?;
        match callee {
            Callee::Symbol(symbol) => self.b.tail_call(symbol, &args),
            Callee::Address(address) => {
                let signature = self.context.declarations.intern_signature(abi.signature.clone());
                self.b.tail_call_indirect(signature, address, &args);
            }
        }
        self.zero(result)
    }

    /// Calls a function that [`library`](crate::library) has declared, or a routine on scalars.
    pub(super) fn call_library(
        &mut self,
        name: &str,
        args: &[Operand],
        repr: Repr,
    ) -> Result<Operand> {
        let missing = || Error::unsupported(format_args!("`{name}` on these types"));
        let symbol = self.context.declarations.find(name).ok_or_else(missing)?;
        let is_scalar = |repr: Repr| matches!(repr, Repr::Scalar(_));
        require(
            args.iter().all(|arg| is_scalar(arg.repr)) && (is_scalar(repr) || repr == Repr::Void),
            BAD_OPERANDS,
        )?;
        let abi = self.context.rules().library_abi(args.iter().map(|arg| arg.repr), repr)?;
        let parts = Parts::from_iter(args.iter().flat_map(|arg| arg.parts.iter().copied()));
        let address = self.b.symbol_addr(symbol);
        Ok(Operand { repr, parts: self.call_by(Callee::Address(address), &abi, &parts, None)? })
    }

    /// ARM's runtime raises `SIGFPE` for a zero divisor, where our own division would go on.
    pub(super) fn signal_if_zero(&mut self, divisor: &Operand) -> Result<()> {
        if self.known(divisor).is_some_and(|divisor| divisor != 0) {
            return Ok(());
        }
        let is_zero = self.compare_with(IntCond::Eq, divisor, 0);
        let (signal, rest) = (self.add_inner_block(), self.add_inner_block());
        self.b.branch(is_zero, (signal, &[]), (rest, &[]));
        self.b.function().set_cold(signal, true);
        self.b.switch_to(signal);
        let args = [self.int(32, 1), self.int(32, 0)];
        self.call_library("__aeabi_idiv", &args, Repr::int(32))?;
        self.b.jump(rest, &[]);
        self.b.switch_to(rest);
        Ok(())
    }

    pub(super) fn va_arg(&mut self, list: ValueId, repr: Repr) -> Result<Operand> {
        // Only for Apple's CPUs does clang leave all scalars and vectors to this instruction.
        let takes_all = self.context.rules().packs_stack();
        let passed = match (repr, repr.bits()) {
            (Repr::Scalar(_), 32 | 64) if !(takes_all && is_short_float(repr)) => repr,
            (Repr::Scalar(Scalar::Int(_)) | Repr::Vector(..), bits @ ..=128) if takes_all => {
                Repr::int(bits.next_multiple_of(64))
            }
            _ => return Err(Error::unsupported("`va_arg` of this type")),
        };
        let list = self.address(list)?;
        let bits = Operand::single(passed, self.b.va_arg(passed.parts().0, list));
        Ok(self.reinterpret(&bits, repr))
    }
}

/// Whether a call of a variadic function needs no signature of its own.
fn adds_only_scalars(call: &Abi, declared: &Abi) -> bool {
    let is_scalar = |param: &Param| *param == param.ty.into();
    let (call, declared) = (&call.signature, &declared.signature);
    let unnamed = call.params.strip_prefix(&declared.params[..]);
    call.results == declared.results && unnamed.is_some_and(|unnamed| unnamed.iter().all(is_scalar))
}
