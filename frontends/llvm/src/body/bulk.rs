//! `llvm.memcpy`, `llvm.memmove` and `llvm.memset`.

use farrier_ir::{Access, AccessKind, InstBuilder, Opcode, Type, Value};

use super::memory::pieces;
use super::{BAD_OPERANDS, Translator};
use crate::error::{Result, require};
use crate::intrinsic::Signed;
use crate::model::attributes::ListId;
use crate::repr::Operand;

/// A longer volatile copy is left to the C library, as LLVM leaves it.
const MAX_VOLATILE_BYTES: u128 = 256;

impl Translator<'_> {
    /// A copy, or else a fill, whose source is a byte.
    pub(super) fn bulk(
        &mut self,
        is_copy: bool,
        [to, source, count, is_volatile]: [&Operand; 4],
        attributes: ListId,
    ) -> Result<()> {
        require(source.is_integer() && count.is_integer(), BAD_OPERANDS)?;
        let count = self.resize(Signed::No, count, self.pointer.bits()).part();
        if self.known(is_volatile) == Some(0) {
            self.copy_or_fill(is_copy, to, source, count);
        } else if let Some(bytes @ ..=MAX_VOLATILE_BYTES) = self.b.function().as_constant(count) {
            let align_of = |at| self.context.model.attributes.of_param(attributes, at).align.max(1);
            let align = 1 << align_of(0).min(align_of(is_copy.into())).trailing_zeros();
            self.volatile_pieces(is_copy, to.part(), source.part(), bytes as u32, align);
        } else {
            // What has escaped before a fence is really accessed.
            let [to, source] = [to, source].map(|it| self.hide(it.clone()));
            self.copy_or_fill(is_copy, &to, &source, count);
            self.b.compiler_fence();
        }
        Ok(())
    }

    fn copy_or_fill(&mut self, is_copy: bool, to: &Operand, source: &Operand, count: Value) {
        if is_copy {
            self.b.mem_copy(to.part(), source.part(), count);
        } else {
            let byte = self.resize(Signed::No, source, 32).part();
            self.b.mem_fill(to.part(), byte, count);
        }
    }

    /// Touches each byte once, in accesses that are aligned.
    fn volatile_pieces(&mut self, is_copy: bool, to: Value, source: Value, bytes: u32, align: u32) {
        for (at, size) in pieces(bytes, align.min(self.pointer.bytes())) {
            let ty = Type::int_of_bytes(size).unwrap_or(Type::I8);
            let access = Access::of(ty).at(at as i32).of_kind(AccessKind::Volatile);
            let piece = if is_copy {
                self.b.load(ty, source, access)
            } else {
                let byte = self.convert_part(Signed::No, source, ty);
                self.with(Opcode::Imul, byte, (u128::MAX / 0xff) as i128)
            };
            self.b.store(to, piece, access);
        }
    }
}
