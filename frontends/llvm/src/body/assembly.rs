//! Inline assembly that has no instructions. Programs use it to hide values and memory from the
//! optimiser.

use farrier_ir::{Access, AccessKind, InstBuilder, Value};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, OrMalformed, Result, require};
use crate::form::{Operand, Parts};
use crate::model::types::TypeId;
use crate::model::values::ValueId;

enum Output<'a> {
    /// Its constraint, and the input that is tied to it.
    Result(&'a str, Option<Operand>),
    Memory(Value),
}

impl Translator<'_> {
    pub(super) fn assembly(
        &mut self,
        template: &[u8],
        constraints: &[u8],
        args: &[ValueId],
        ty: TypeId,
    ) -> Result<Operand> {
        if !template.trim_ascii().is_empty() {
            return Err(Error::unsupported("inline assembly"));
        }
        let constraints = String::from_utf8_lossy(constraints);
        let (leaves, mut args) = (self.leaves(ty)?, args.iter());
        let mut outputs = Vec::new();
        let constraints =
            constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'));
        for constraint in constraints {
            let is_output = constraint.starts_with('=');
            if is_output && !constraint.contains('*') {
                outputs.push(Output::Result(constraint, None));
                continue;
            }
            let input = self.operand(*args.next().or_malformed(BAD_OPERANDS)?)?;
            let input = self.hide(input);
            let digits = constraint.trim_start_matches('%').split('|').next().unwrap_or_default();
            match digits.parse().ok().and_then(|position: usize| outputs.get_mut(position)) {
                Some(Output::Result(_, tied)) => *tied = Some(input),
                Some(&mut Output::Memory(address)) => self.store_unaligned(address, &input)?,
                None if is_output => {
                    require(input.form == self.pointer_form(), BAD_OPERANDS)?;
                    outputs.push(Output::Memory(input.part()));
                }
                None => {}
            }
        }
        let results = outputs.into_iter().filter_map(|output| match output {
            Output::Result(constraint, tied) => Some((constraint, tied)),
            Output::Memory(_) => None,
        });
        self.b.compiler_fence();
        let mut parts = Parts::new();
        for ((constraint, tied), (form, _)) in results.zip(leaves) {
            match tied {
                Some(input) if input.bits() != 0 => {
                    parts.extend(self.reinterpret(&input, form).parts)
                }
                None if !constraint.contains('{') => {
                    parts.extend(std::iter::repeat_n(
                        self.b.constant(form.parts().0, 0),
                        form.parts().1 as usize,
                    ));
                }
                _ => return Err(Error::unsupported("inline assembly that reads a register")),
            }
        }
        Ok(Operand { form: self.form(ty)?, parts })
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
