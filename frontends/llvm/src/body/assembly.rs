//! The inline assembly that stands for something which C cannot say: a barrier to the optimiser,
//! padding, one of x86's conditional moves, or an instruction that has a [routine](crate::routines).

use farrier_ir::{Access, AccessKind, InstBuilder, IntCond};

use super::{BAD_OPERANDS, Translator};
use crate::abi::Rules;
use crate::error::{Error, OrMalformed, Result, require};
use crate::intrinsic::Signed;
use crate::model::attributes::ListId;
use crate::model::operations::Binary;
use crate::model::types::TypeId;
use crate::model::values::ValueId;
use crate::repr::{Operand, Parts, Repr, Scalar};
use crate::routines::{self, Fixed};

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

/// The register that a constraint such as `={ax}` or `{rax}` names.
fn register(constraint: &str) -> Option<&str> {
    let name = constraint.trim_start_matches(['=', '&']).strip_prefix('{')?.strip_suffix('}')?;
    Some(name.strip_prefix(['r', 'e']).filter(|rest| rest.ends_with(['x', 'i'])).unwrap_or(name))
}

/// A template that comes down to one instruction.
#[derive(Clone, Copy)]
struct Lone {
    fixed: &'static Fixed,
    /// The argument that gets what the instruction leaves in `rbx`, which LLVM keeps for itself.
    rbx: Option<usize>,
    ends_in_trap: bool,
}

impl Lone {
    fn among(statements: &[&str], rules: Rules<'_>) -> Option<Self> {
        // The operands of a `mov` or an `xchg`, in either syntax.
        let with_rbx = |statement: &str| {
            let (before, after) = statement.split_once(',')?;
            let own = [before, after].into_iter().find_map(|it| it.split_once("${"))?.1;
            own.strip_suffix(":q}")?.parse().ok().filter(|_| statement.contains("rbx"))
        };
        let (statement, rbx, ends_in_trap) = match *statements {
            [statement] => (statement, None, false),
            [statement, "ud2" | "brk #0x1" | "unimp"] => (statement, None, true),
            [save, "cpuid", restore]
                if (save == restore
                    || save.starts_with("mov ${")
                    || save.starts_with("movq %rbx"))
                    && restore.starts_with("xchg")
                    && with_rbx(save) == with_rbx(restore) =>
            {
                ("cpuid", Some(with_rbx(save)?), false)
            }
            _ => return None,
        };
        let name = match statement {
            "svc 0" | "svc #0" => "svc",
            "int $$3" | "int $$0x3" | "int 3" => "int3",
            other => other,
        };
        let fixed =
            routines::fixed(rules.arch, rules.system).iter().find(|it| it.routine.name == name)?;
        Some(Self { fixed, rbx, ends_in_trap })
    }
}

impl Translator<'_> {
    pub(super) fn assembly(
        &mut self,
        (template, is_intel): (&[u8], bool),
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
        let lone = Lone::among(&statements, self.context.rules());
        // A call is a barrier as it is.
        let is_barrier =
            lone.is_none() && (statements.is_empty() || constraints.contains("~{memory}"));
        let mut arguments = self.arguments(&constraints, args, attributes, is_barrier)?;
        match lone {
            Some(lone) => self.lone_instruction(lone, &mut arguments)?,
            None if is_intel && !statements.is_empty() => {
                return Err(Error::unsupported("inline assembly in Intel's syntax"));
            }
            None => self.conditional_moves(&statements, &mut arguments).ok_or_else(refusal)?,
        }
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

    fn lone_instruction(&mut self, lone: Lone, arguments: &mut [Argument<'_>]) -> Result<()> {
        let (fixed, word) = (lone.fixed, self.pointer_repr());
        let position = |names: &[&str], name| names.iter().position(|&it| it == name);
        let mut inputs = vec![None; fixed.inputs.len()];
        for (at, argument) in arguments.iter().enumerate() {
            let (constraint, x) = match argument {
                Argument::Input(constraint, x) | Argument::Result(constraint, Some(x)) => {
                    (constraint, x)
                }
                Argument::Result(..) | Argument::Tied => continue,
                Argument::Memory(..) => return Err(refusal()),
            };
            let is_word = matches!(x.repr, Repr::Scalar(Scalar::Int(bits)) if bits <= word.bits());
            let name = register(constraint).filter(|_| is_word && lone.rbx != Some(at));
            let index = name.and_then(|name| position(fixed.inputs, name)).ok_or_else(refusal)?;
            inputs[index] = Some(self.resize(Signed::No, x, word.bits()).part());
        }
        let outputs = self.call_fixed(fixed, &inputs)?;
        for (at, argument) in arguments.iter_mut().enumerate() {
            let Argument::Result(constraint, value) = argument else { continue };
            let name = if lone.rbx == Some(at) {
                "bx"
            } else {
                register(constraint).ok_or_else(refusal)?
            };
            if let Some(index) = position(fixed.outputs, name) {
                *value = Some(Operand::single(word, outputs[index]));
            } else if fixed.clobbers.contains(&name) {
                *value = Some(self.int(word.bits(), 0));
            }
        }
        if lone.ends_in_trap {
            self.trap();
        }
        Ok(())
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
