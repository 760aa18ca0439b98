//! C structs and unions, as far as passing them by value needs to know them.

use std::fmt;

use crate::target::TargetInfo;
use crate::types::Type;

/// What decides how an [`Aggregate`] is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AggregateKind {
    /// Its layout, by the platform's rules for C.
    Fields,
    /// See [`Aggregate::opaque`].
    Opaque,
    /// See [`Aggregate::x87`], whose count this holds.
    X87(u32),
}

/// The shape of a C object: its size, its alignment, and the scalars in it with all nesting removed.
///
/// Build one as C would lay it out, from [`Self::scalar`] up, or state any layout with [`Self::new`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Aggregate {
    /// The size, with padding.
    pub bytes: u32,
    /// The alignment: a power of two, up to 16 unless it is opaque.
    pub align: u32,
    /// The alignment of its most aligned member, by which ARM places it among arguments. It is less
    /// than `align` if that was [declared for the whole](Self::aligned).
    pub member_align: u32,
    /// Each scalar's offset and type, in order. Of a large one, ABIs ask only whether it has an aligned vector, so
    /// just the first of those is kept.
    pub fields: Vec<(u32, Type)>,
    /// Whether it is a union or has one within, which some ABIs treat apart.
    pub has_union: bool,
    /// What decides how it is passed.
    pub kind: AggregateKind,
}

impl Aggregate {
    /// No ABI looks at the layout of an aggregate larger than this.
    const MAX_INSPECTED_BYTES: u32 = 64;

    /// A struct with this layout, whose members are no more aligned than their types ask.
    pub fn new(bytes: u32, align: u32, fields: impl IntoIterator<Item = (u32, Type)>) -> Self {
        let mut fields = Vec::from_iter(fields);
        let member_align = implied_member_align(align, &fields);
        fields.sort_unstable();
        fields.dedup();
        if bytes > Self::MAX_INSPECTED_BYTES {
            fields = Vec::from_iter(
                fields.into_iter().find(|field| field.1 == Type::V128 && field.0 % 16 == 0),
            );
        }
        Self { bytes, align, member_align, fields, has_union: false, kind: AggregateKind::Fields }
    }

    /// An argument that a C front end has already sent to memory, as LLVM's `byval`. On x86 and
    /// AArch64 it is on the stack whatever its size, on ARM32 it goes as any struct of integers,
    /// and on RISC-V by a pointer to a copy. Only x86 takes an alignment over 16.
    pub fn opaque(bytes: u32, align: u32) -> Self {
        Self { kind: AggregateKind::Opaque, ..Self::new(bytes, align, []) }
    }

    /// A result of one or two `long double`s, which x86 returns on the x87 stack.
    pub fn x87(count: u32, pointer: Type) -> Self {
        let (each, align) = if pointer == Type::I64 { (16, 16) } else { (12, 4) };
        Self { kind: AggregateKind::X87(count), ..Self::new(count.saturating_mul(each), align, []) }
    }

    /// The same struct with an alignment declared for the whole, as by `__attribute__((aligned))`.
    pub fn aligned(self, align: u32) -> Self {
        let align = align.max(self.align);
        let bytes = self.bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        Self { bytes, align, ..self }
    }

    /// One scalar, aligned as the target's C aligns it within a struct.
    pub fn scalar(ty: Type, target: &dyn TargetInfo) -> Self {
        Self::new(ty.bytes(), target.c_align(ty), [(0, ty)])
    }

    /// A struct of these members, and the offset of each.
    pub fn of_struct(members: &[Self]) -> (Self, Vec<u32>) {
        let mut end = 0u32;
        let place = |member: &Self| {
            let offset = end.checked_next_multiple_of(member.align).unwrap_or(u32::MAX);
            end = offset.saturating_add(member.bytes);
            offset
        };
        let offsets = Vec::from_iter(members.iter().map(place));
        (Self::holding(end, offsets.iter().copied().zip(members)), offsets)
    }

    /// A union of these members.
    pub fn of_union(members: &[Self]) -> Self {
        let largest = members.iter().map(|member| member.bytes).max().unwrap_or(0);
        Self { has_union: true, ..Self::holding(largest, members.iter().map(|member| (0, member))) }
    }

    /// An array of `count` of these.
    pub fn array(&self, count: u32) -> Self {
        let inspected = 0..count.min(Self::MAX_INSPECTED_BYTES);
        let elements = inspected.map(|index| (index.saturating_mul(self.bytes), self));
        let array = Self::holding(self.bytes.saturating_mul(count), elements);
        // An empty one is aligned too, as C's flexible array members are.
        Self { align: self.align, member_align: self.align, ..array }
    }

    /// Sizes saturate, for the verifier to refuse.
    fn holding<'a>(end: u32, members: impl Iterator<Item = (u32, &'a Self)> + Clone) -> Self {
        let align = members.clone().map(|(_, member)| member.align).max().unwrap_or(1);
        let has_union = members.clone().any(|(_, member)| member.has_union);
        let fields = members.flat_map(|(start, member)| {
            member.fields.iter().map(move |&(offset, ty)| (start.saturating_add(offset), ty))
        });
        let bytes = end.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        Self { has_union, member_align: align, ..Self::new(bytes, align, fields) }
    }
}

fn implied_member_align(align: u32, fields: &[(u32, Type)]) -> u32 {
    fields.iter().map(|field| field.1.bytes()).max().map_or(align, |largest| largest.min(align))
}

/// As in the text form: `struct 16 align 8 [0: f64, 8: i32]`.
impl fmt::Display for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.kind {
            AggregateKind::Opaque => {
                return write!(f, "opaque {} align {}", self.bytes, self.align);
            }
            AggregateKind::X87(count) => return write!(f, "x87 {count}"),
            AggregateKind::Fields if self.has_union => "union",
            AggregateKind::Fields => "struct",
        };
        let fields =
            Vec::from_iter(self.fields.iter().map(|(offset, ty)| format!("{offset}: {ty}")));
        write!(f, "{word} {} align {} ", self.bytes, self.align)?;
        if self.member_align != implied_member_align(self.align, &self.fields) {
            write!(f, "member_align {} ", self.member_align)?;
        }
        write!(f, "[{}]", fields.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_array_aligns_its_struct() {
        let [byte, long] =
            [Type::I8, Type::I64].map(|ty| Aggregate::new(ty.bytes(), ty.bytes(), [(0, ty)]));
        let (whole, offsets) = Aggregate::of_struct(&[byte, long.array(0)]);
        assert_eq!((whole.bytes, whole.align, offsets), (8, 8, vec![0, 8]));
    }
}
