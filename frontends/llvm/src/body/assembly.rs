//! The inline assembly that stands for something which C cannot say: a barrier to the optimiser,
//! padding, or one of x86's conditional moves.

use farrier_ir::{Access, AccessKind, InstBuilder, IntCond};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, OrMalformed, Result, require};
use crate::model::attributes::ListId;
use crate::model::operations::Binary;
use crate::model::types::TypeId;
use crate::model::values::ValueId;
use crate::repr::{Operand, Parts, Repr, Scalar};

/// What the template calls `$N`.
enum Argument<'a> {
    /// With the input that is tied to it.
    Result(&'a str, Option<Operand>),
    /// The address of an output, and its type.
    Memory(Operand, TypeId),
    Input(&'a str, Operand),
    Tied,
}

fn refusal() -> Error {
    Error::unsupported("inline assembly")
}

fn is_padding_or_comment(statement: &str) -> bool {
    let in_marks = statement.strip_prefix("/*").and_then(|rest| rest.split_once("*/"));
    if statement.starts_with(['#', '@'])
        || statement.starts_with("//")
        || in_marks.is_some_and(|it| it.1.is_empty())
    {
        return true;
    }
    let (mnemonic, operands) = statement.split_once([' ', '\t']).unwrap_or((statement, ""));
    matches!(mnemonic, "" | "nop" | ".align" | ".balign" | ".p2align")
        && operands.trim().bytes().all(|byte| byte.is_ascii_digit())
}

/// What a `cmov` asks of the `cmp` before it.
fn condition(code: &str) -> Option<IntCond> {
    use IntCond::*;
    if let Some(opposite) = code.strip_prefix('n').filter(|rest| !rest.starts_with('n')) {
        return condition(opposite).map(IntCond::negated);
    }
    let codes = ["e", "z", "a", "ae", "b", "be", "g", "ge", "l", "le"];
    Some(
        [Eq, Eq, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
            [codes.iter().position(|&it| it == code)?],
    )
}

impl Translator<'_> {
    pub(super) fn assembly(
        &mut self,
        template: &[u8],
        constraints: &[u8],
        args: &[ValueId],
        attributes: ListId,
        ty: TypeId,
    ) -> Result<Operand> {
        let (template, constraints) =
            (String::from_utf8_lossy(template), String::from_utf8_lossy(constraints));
        let statements =
            template.split('\n').map(str::trim).filter(|it| !is_padding_or_comment(it));
        let statements = Vec::from_iter(statements);
        let is_barrier = statements.is_empty() || constraints.contains("~{memory}");
        let mut arguments = self.arguments(&constraints, args, attributes, is_barrier)?;
        self.conditional_moves(&statements, &mut arguments).ok_or_else(refusal)?;
        if is_barrier {
            self.b.compiler_fence();
        }
        let results = arguments.into_iter().filter_map(|argument| match argument {
            Argument::Result(constraint, value) => Some((constraint, value)),
            _ => None,
        });
        let mut parts = Parts::new();
        for ((constraint, value), (repr, _)) in results.zip(self.leaves(ty)?) {
            match value {
                Some(value) => parts.extend(self.as_output(&value, repr)?.parts),
                None if !constraint.contains('{') => {
                    parts.extend(std::iter::repeat_n(
                        self.b.constant(repr.parts().0, 0),
                        repr.parts().1 as usize,
                    ));
                }
                _ => return Err(Error::unsupported("inline assembly that reads a register")),
            }
        }
        Ok(Operand { repr: self.repr(ty)?, parts })
    }

    /// An output may be narrower or wider than the input that is tied to it.
    fn as_output(&mut self, input: &Operand, repr: Repr) -> Result<Operand> {
        if input.bits() == 0 || repr.bits() == 0 {
            Err(refusal())
        } else {
            Ok(self.reinterpret(input, repr))
        }
    }

    fn arguments<'t>(
        &mut self,
        constraints: &'t str,
        args: &[ValueId],
        attributes: ListId,
        hides: bool,
    ) -> Result<Vec<Argument<'t>>> {
        let (mut arguments, mut args) = (Vec::new(), args.iter().enumerate());
        for constraint in constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'))
        {
            let is_output = constraint.starts_with('=');
            if is_output && !constraint.contains('*') {
                arguments.push(Argument::Result(constraint, None));
                continue;
            }
            let (position, &input) = args.next().or_malformed(BAD_OPERANDS)?;
            let input = self.operand(input)?;
            let input = if hides { self.hide(input) } else { input };
            let digits = constraint.trim_start_matches('%').split('|').next().unwrap_or_default();
            let argument = match digits.parse().ok().and_then(|at: usize| arguments.get_mut(at)) {
                Some(Argument::Result(_, tied)) => {
                    *tied = Some(input);
                    Argument::Tied
                }
                Some(Argument::Memory(address, ty)) => {
                    let repr = self.repr(*ty)?;
                    require(address.repr == self.pointer_repr(), BAD_OPERANDS)?;
                    let input = self.as_output(&input, repr)?;
                    self.store_unaligned(address.part(), &input).map(|()| Argument::Tied)?
                }
                _ if is_output => Argument::Memory(
                    input,
                    self.context.model.attributes.of_param(attributes, position).pointee,
                ),
                _ => Argument::Input(constraint, input),
            };
            arguments.push(argument);
        }
        Ok(arguments)
    }

    /// Follows `cmp`, `test` and `cmov` on integers in registers. None if there is anything else.
    fn conditional_moves(
        &mut self,
        statements: &[&str],
        arguments: &mut [Argument<'_>],
    ) -> Option<()> {
        let mut compared = None;
        for statement in statements {
            let (mnemonic, operands) =
                statement.split_once([' ', '\t']).filter(|_| self.context.arch.is_x86())?;
            let position = |text: &str| text.trim().strip_prefix('$')?.parse::<usize>().ok();
            let (source, target) = operands.split_once(',')?;
            let (source, target) = (position(source)?, position(target)?);
            let read = |position: usize| match arguments.get(position)? {
                Argument::Input("r", x) | Argument::Result("=r" | "=&r", Some(x)) => {
                    Some(x.clone())
                }
                _ => None,
            };
            let (x, y) = (read(target)?, read(source)?);
            let is_word = matches!(x.repr, Repr::Scalar(Scalar::Int(bits @ (32 | 64))) if bits <= self.pointer.bits());
            (is_word && x.repr == y.repr).then_some(())?;
            match (mnemonic, &mut arguments[target]) {
                ("cmp", _) => compared = Some((x, y)),
                ("test", _) => {
                    compared = Some((self.binary(Binary::And, &x, &y), self.int(x.bits(), 0)))
                }
                (_, Argument::Result(_, value)) => {
                    let (left, right) = compared.as_ref()?;
                    let moves =
                        self.compare(condition(mnemonic.strip_prefix("cmov")?)?, left, right);
                    *value = Some(self.choose(moves, &y, &x));
                }
                _ => return None,
            }
        }
        // Nothing reads the flags afterwards.
        let wants_flags =
            |it: &Argument<'_>| matches!(it, Argument::Result(text, _) if text.contains('@'));
        (!arguments.iter().any(wants_flags)).then_some(())
    }

    /// The same value, of which no pass knows anything. What it points to has escaped.
    pub(super) fn hide(&mut self, mut x: Operand) -> Operand {
        for part in &mut x.parts {
            let (ty, address) = (self.b.function().ty(*part), self.scratch(0));
            let access = Access::of(ty).of_kind(AccessKind::Volatile);
            self.b.store(address, *part, access);
            *part = self.b.load(ty, address, access);
        }
        x
    }
}
